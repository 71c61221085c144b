//! `replacements`: copies one field into others.

mod embedded;
pub mod field_path;

use forelook_yaml::Value;

use self::field_path::Matcher;
use crate::context::Context;
use crate::error::{Error, Result, each, fail};
use crate::fields::{self, Rules, Shape};
use crate::id::{Gvk, Id, NO_NAMESPACE};
use crate::index::{Facet, Query};
use crate::resource::Resource;
use crate::resources::Resources;
use crate::scalar::{self, Scalar, Tag};
use crate::selector::Selector;
use crate::{Layer, shapes};

const DEFAULT_PATH: &str = "metadata.name";

/// The list `replacements` of a kustomization or a plugin.
pub fn apply_all(layer: &Layer, fields: &Value, resources: &mut Resources) -> Result<()> {
    each(fields, "replacements", |entry| {
        let path = entry["path"].text();
        if path.is_empty() {
            return apply(entry, resources, layer.context);
        }
        if entry.get("source").is_some() || !entry["targets"].items().is_empty() {
            fail!("a replacement has either a `path` or a `source` and `targets`");
        }
        let file = layer.read(path).map_err(|error| error.in_field("path"))?;
        apply_file(file.parse()?, resources, layer.context).map_err(|error| error.at(&file.site))
    })
}

fn apply_file(mut content: Value, resources: &mut Resources, context: &Context) -> Result<()> {
    if content.as_list().is_none() {
        fields::check(&mut content, shapes::REPLACEMENT, Rules::PLUGIN)?;
        return apply(&content, resources, context);
    }
    fields::check(&mut content, Shape::List(&shapes::REPLACEMENT), Rules::PLUGIN)?;
    let mut replacements = content.items().iter().enumerate();
    replacements.try_for_each(|(index, replacement)| {
        apply(replacement, resources, context).map_err(|error| error.in_field(index))
    })
}

fn apply(replacement: &Value, resources: &mut Resources, context: &Context) -> Result<()> {
    let mut source = match (replacement.get("source"), replacement["sourceValue"].as_str()) {
        (Some(fields), None) => Source::find(fields, resources).map_err(|error| error.in_field("source"))?,
        (None, Some(text)) => Source { value: Scalar::plain(text, Tag::Open).to_value(), place: None },
        _ => fail!("a replacement needs either a `source` or a `sourceValue`"),
    };
    if replacement["targets"].items().is_empty() {
        fail!("a replacement needs `targets`");
    }
    each(replacement, "targets", |target| write_targets(&mut source, target, resources, context))
}

struct Source {
    value: Value,
    /// The slot and path, if kustomize holds the field itself and so sees what targets write to it.
    place: Option<(usize, Vec<String>)>,
}

impl Source {
    fn find(fields: &Value, resources: &mut Resources) -> Result<Self> {
        let slot = select_source(fields, resources)?;
        let resource = &resources[slot];
        let path = Some(fields["fieldPath"].text()).filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PATH);
        let steps = field_path::split(path);
        let value =
            read_field(resource, &steps).map_err(|error| resource.blame(error.below(path)).in_field("fieldPath"))?;
        let Some((delimiter, index)) = delimiter(&fields["options"]) else {
            return Ok(Self { value, place: Some((slot, steps)) });
        };
        let Some(whole) = Scalar::of(&value) else {
            fail!("a `delimiter` needs a scalar, but `{path}` is {}", value.kind())
        };
        match usize::try_from(index).ok().and_then(|index| whole.text.split(delimiter).nth(index)) {
            Some(part) => Ok(Self { value: Scalar { text: part.into(), ..whole.clone() }.to_value(), place: None }),
            None => {
                Err(resource
                    .blame(Error::new(format_args!("`{path}` has no part {index} when split at `{delimiter}`"))))
            }
        }
    }

    fn see_write_to(&mut self, written: usize, resources: &Resources) {
        if let Some((slot, steps)) = self.place.as_ref().filter(|(slot, _)| *slot == written)
            && let Ok(value) = read_field(&resources[*slot], steps)
        {
            self.value = value;
        }
    }
}

fn read_field(resource: &Resource, steps: &[String]) -> Result<Value> {
    let has_history = matches!(steps, [first, rest @ ..] if first == "metadata" && rest.first().is_none_or(|second| second == "annotations"));
    let object = if has_history { &resource.value_with_history() } else { &resource.value };
    match field_path::find(object, steps)? {
        Some(value) if !scalar::is_null_or_empty(value) => Ok(scalar::detached(value)),
        _ => fail!("this field is missing or empty"),
    }
}

fn select_source(source: &Value, resources: &mut Resources) -> Result<usize> {
    let (gvk, name, namespace) = (Gvk::from_fields(source), source["name"].text(), source["namespace"].text());
    let is_selected = |id: Id| {
        let id = Id { cluster_scoped: false, ..id };
        gvk.selects_id(id)
            && (name.is_empty() || id.name == name)
            && (namespace.is_empty() || id.effective_namespace() == namespace)
    };
    let in_namespace = Some(namespace).filter(|namespace| !["", "default", NO_NAMESPACE].contains(namespace));
    let mut slots = match (name, gvk.kind.as_str()) {
        ("", "") => resources.slots(),
        ("", kind) => resources.matching(|| Query::Has(Facet::Kind.key(kind))),
        _ => resources.ever_named(name, in_namespace),
    };
    slots.retain(|&slot| resources[slot].ids().any(is_selected));
    match slots[..] {
        [slot] => Ok(slot),
        [] => fail!("the source of this replacement matches no object"),
        [first, second, ..] => fail!(
            "the source of this replacement matches both {} and {}",
            resources[first].id(),
            resources[second].id()
        ),
    }
}

fn delimiter(options: &Value) -> Option<(&str, i64)> {
    Some((options["delimiter"].text(), options["index"].as_int().unwrap_or(0)))
        .filter(|(delimiter, _)| !delimiter.is_empty())
}

fn write_targets(source: &mut Source, target: &Value, resources: &mut Resources, context: &Context) -> Result<()> {
    let Some(select) = target.get("select") else { fail!("a target needs `select`") };
    let select = Selector::new(select).map_err(|error| error.in_field("select"))?;
    let rejects = target["reject"].items().iter().map(Selector::new).collect::<Result<Vec<_>>>()?;
    let is_rejected = |resource: &Resource| {
        let by_id = |reject: &Selector| reject.tests_id() && reject.matches_any_id(resource);
        rejects.iter().any(|reject| by_id(reject) || (reject.tests_metadata() && reject.matches_metadata(resource)))
    };
    let mut paths: Vec<&str> = target["fieldPaths"].items().iter().map(Value::text).collect();
    if paths.is_empty() {
        paths.push(DEFAULT_PATH);
    }
    let paths: Vec<(&str, Vec<String>)> = paths.into_iter().map(|path| (path, field_path::split(path))).collect();
    for slot in select.candidates(resources) {
        let resource = &resources[slot];
        if !select.matches_any_id(resource) || !select.matches_metadata(resource) || is_rejected(resource) {
            continue;
        }
        for (index, (path, steps)) in paths.iter().enumerate() {
            let write = |resource: &mut Resource| {
                write(&mut resource.value, steps, &source.value, &target["options"], context)
                    .map_err(|error| error.about(format_args!("field `{path}`")))
            };
            resources.edit(slot, context, write).map_err(|error| error.in_field(index).in_field("fieldPaths"))?;
            source.see_write_to(slot, resources);
        }
    }
    Ok(())
}

fn write(object: &mut Value, steps: &[String], value: &Value, options: &Value, context: &Context) -> Result<()> {
    let create = Some(value).filter(|_| options["create"] == Value::Bool(true));
    crate::limits::check_nesting(steps.len())?;
    if embedded::write(object, steps, value, create, &context.budget)? {
        return Ok(());
    }
    let visit = &mut |place: &mut Value| {
        context.budget.spend_on(value, steps.len())?;
        context.budget.spend(2 * scalar::text(place).len())?;
        match delimiter(options) {
            Some((delimiter, index)) => set_part(place, &scalar::text_unless_null(value), delimiter, index)?,
            None => set(place, value),
        }
        Ok(())
    };
    if (Matcher { create, visit }).run(object, steps)? == 0 {
        fail!(
            "it does not exist{}",
            if create.is_some() { " and cannot be created" } else { "; `options: {create: true}` would add it" }
        );
    }
    Ok(())
}

/// A scalar keeps its type and takes only the text, which for a map or a list is empty.
fn set(place: &mut Value, value: &Value) {
    *place = match Scalar::of(place) {
        Some(old) => Scalar { text: scalar::text(value), link: old.link.after_write(), ..old }.to_value(),
        None => value.clone(),
    };
}

/// An index before the start or past the end adds a part there.
fn set_part(place: &mut Value, part: &str, delimiter: &str, index: i64) -> Result<()> {
    if !scalar::is_scalar(place) {
        fail!("a `delimiter` needs a scalar, but there is {}", place.kind());
    }
    let old = scalar::text(place);
    let joined = match usize::try_from(index).map(|index| old.split(delimiter).nth(index)) {
        Err(_) => [part, delimiter, &old].concat(),
        Ok(None) => [&old, delimiter, part].concat(),
        Ok(Some(replaced)) => {
            let start = replaced.as_ptr().addr() - old.as_ptr().addr();
            [&old[..start], part, &old[start + replaced.len()..]].concat()
        }
    };
    set(place, &joined.into());
    Ok(())
}

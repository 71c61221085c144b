//! `patches`, `patchesStrategicMerge` and `patchesJson6902`: reads each patch and finds what it is for.

mod json;
pub mod merge;
mod merge_distinct;
mod merge_list;

use forelook_yaml::{Dialect, Map, Value};

use crate::context::Context;
use crate::error::{Error, Result, fail};
use crate::loader::File;
use crate::resource::{self, INTERNAL, Resource};
use crate::resources::Resources;
use crate::selector::Selector;
use crate::{Layer, manifest, round_trip, scalar};

const ALLOW_NAME_CHANGE: &str = "internal.config.kubernetes.io/allowNameChange";
const ALLOW_KIND_CHANGE: &str = "internal.config.kubernetes.io/allowKindChange";

enum Source<'a> {
    Inline(&'a str),
    File(File),
}

impl<'a> Source<'a> {
    fn new(layer: &Layer, path: &str, inline: &'a str) -> Result<Self> {
        match (path, inline) {
            ("", "") => fail!("a patch needs either a `path` or its text"),
            ("", _) => Ok(Self::Inline(inline)),
            (_, "") => layer.read(path).map(Self::File).map_err(|error| error.in_field("path")),
            _ => fail!("a patch cannot have both a `path` and its text"),
        }
    }

    fn objects(&self, layer: &Layer) -> Result<Vec<Resource>> {
        match self {
            Self::Inline(text) => manifest::read_inline(text, layer.site(), layer.context),
            Self::File(file) => manifest::read_file(file, layer.context),
        }
    }

    /// `None` if the text is not a list, and so not a JSON patch at all.
    fn operations(&self) -> Result<Option<Value>> {
        let parse = |text: &str| match text.starts_with('[') {
            true => forelook_yaml::json::parse(text),
            false => forelook_yaml::parse(text, Dialect::Kubernetes),
        };
        let mut operations = match self {
            Self::Inline(text) => parse(text).map_err(|error| Error::syntax(&error, &Default::default()).inline())?,
            Self::File(file) => parse(&file.text()?).map_err(|error| Error::syntax(&error, &file.site))?,
        };
        round_trip::settle(&mut operations)?;
        let is_operation = |item: &Value| matches!(item, Value::Map(_) | Value::Null);
        Ok(operations.as_list().is_some_and(|items| items.iter().all(is_operation)).then_some(operations))
    }
}

fn select(fields: &Value, resources: &mut Resources) -> Result<Option<Vec<usize>>> {
    let selector = fields.get("target").map(Selector::new).transpose().map_err(|error| error.in_field("target"))?;
    Ok(selector.map(|selector| selector.select(resources)))
}

/// An entry of `patches`, which may be of either sort.
pub fn apply(layer: &Layer, fields: &Value, resources: &mut Resources) -> Result<()> {
    let source = Source::new(layer, fields["path"].text(), fields["patch"].text().trim())?;
    let mut patches = match source.objects(layer) {
        Ok(patches) => patches,
        Err(not_objects) => {
            let Some(operations) = source.operations()? else { return Err(not_objects) };
            let Some(slots) = select(fields, resources)? else { fail!("a JSON patch needs a `target`") };
            return apply_operations(&operations, slots, true, resources, layer.context);
        }
    };
    for (option, mark) in [("allowNameChange", ALLOW_NAME_CHANGE), ("allowKindChange", ALLOW_KIND_CHANGE)] {
        if fields["options"][option] == Value::Bool(true) {
            for patch in &mut patches {
                patch.set_string_map("annotations", patch.string_map("annotations"));
                patch.annotate(mark, "enabled");
            }
        }
    }
    match (&patches[..], select(fields, resources)?) {
        ([patch], Some(slots)) => merge_into_all(patch, slots, resources, layer.context),
        ([_, _, ..], Some(_)) => fail!("a patch with a `target` must be a single document"),
        _ => patches.iter().try_for_each(|patch| {
            let slot = addressee(patch, resources)?;
            resources.edit(slot, layer.context, |resource| merge_into(resource, patch, layer.context))
        }),
    }
}

/// An entry of `patchesJson6902`.
pub fn apply_json(layer: &Layer, fields: &Value, text_field: &str, resources: &mut Resources) -> Result<()> {
    if fields["target"]["name"].text().is_empty() {
        fail!("this JSON patch needs a `target` with a `name`");
    }
    let operations = Source::new(layer, fields["path"].text(), fields[text_field].text())?.operations()?;
    let Some(operations) = operations.filter(|operations| !operations.items().is_empty()) else {
        fail!("expected a list of JSON patch operations");
    };
    let slots = select(fields, resources)?.unwrap_or_default();
    apply_operations(&operations, slots, false, resources, layer.context)
}

/// `patchesStrategicMerge`, whose entries are paths or patches. A plugin may have more in its field `patches`.
pub fn apply_strategic(
    layer: &Layer,
    fields: &Value,
    list: &str,
    inline: &str,
    resources: &mut Resources,
) -> Result<()> {
    let mut count = 0;
    let mut apply_all = |patches: Vec<Resource>| {
        count += patches.len();
        patches
            .iter()
            .try_for_each(|patch| merge_into_all(patch, vec![addressee(patch, resources)?], resources, layer.context))
    };
    crate::error::each(fields, list, |entry| match layer.inline_objects(entry.text())? {
        Some(patches) => apply_all(patches),
        None => apply_all(manifest::read_file(&layer.read(entry.text())?, layer.context)?),
    })?;
    apply_all(Source::Inline(inline).objects(layer)?)?;
    if count == 0 {
        return Err(Error::new("these patches are all empty").in_field(list));
    }
    Ok(())
}

fn addressee(patch: &Resource, resources: &mut Resources) -> Result<usize> {
    // An inline patch has the site of its kustomization, where the entry is the better place to point at.
    let is_inline = crate::kustomization::FILE_NAMES.iter().any(|name| patch.site.file.ends_with(name));
    resources.only_one_identified_as(patch.id()).map_err(|error| if is_inline { error } else { error.at(&patch.site) })
}

fn merge_into_all(patch: &Resource, slots: Vec<usize>, resources: &mut Resources, context: &Context) -> Result<()> {
    // On this path kustomize turns the patch's labels and annotations into strings, so a null deletes neither.
    let mut patch = patch.clone();
    for field in ["labels", "annotations"] {
        patch.set_string_map(field, patch.string_map(field));
    }
    for slot in slots {
        resource::set_field(patch.value.make_map(), "apiVersion", &resources[slot].id().api_version())?;
        resources.edit(slot, context, |resource| merge_into(resource, &patch, context))?;
    }
    resources.check_unique()
}

fn merge_into(resource: &mut Resource, patch: &Resource, context: &Context) -> Result<()> {
    let (may_rename, may_change_kind) = (patch.is_marked(ALLOW_NAME_CHANGE), patch.is_marked(ALLOW_KIND_CHANGE));
    if may_rename || may_change_kind {
        resource.remember_id();
    }
    context.budget.spend_on(&patch.value, 0)?;
    merge::merge(&mut resource.value, patch.value.clone(), &context.openapi)?;
    if resource.is_deleted() {
        return Ok(());
    }
    // Until it is refreshed, the resource still gives the identity that it had before.
    let id = resource.id();
    let [kind, name, namespace] = [id.kind, id.name, id.namespace].map(forelook_yaml::Str::from);
    if !may_change_kind {
        resource::set_field(resource.value.make_map(), "kind", &kind)?;
    }
    if !may_rename {
        resource.set_metadata("name", &name)?;
    }
    resource.set_metadata("namespace", &namespace)
}

fn apply_operations(
    operations: &Value,
    slots: Vec<usize>,
    remember: bool,
    resources: &mut Resources,
    context: &Context,
) -> Result<()> {
    let patch_one = |resource: &mut Resource| {
        if remember {
            resource.remember_id();
        }
        if operations.items().iter().any(|operation| operation["from"].text().starts_with("/metadata")) {
            resource.value = resource.value_with_history();
        }
        let annotations = resource.value["metadata"]["annotations"].entries().iter();
        let internal: Map = annotations.filter(|(key, _)| key.starts_with(INTERNAL)).cloned().collect();
        round_trip::settle(&mut resource.value)?;
        json::apply(&mut resource.value, operations.items(), &context.budget)?;
        round_trip::spell_as_yaml(&mut resource.value);
        let mut annotations = resource.string_map("annotations");
        for (key, value) in internal {
            annotations.insert(key, scalar::detached(&value));
        }
        resource.set_string_map("annotations", annotations);
        Ok(())
    };
    slots.into_iter().try_for_each(|slot| resources.edit(slot, context, patch_one))
}

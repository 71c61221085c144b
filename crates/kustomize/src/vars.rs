//! `vars`: `$(NAME)` in certain fields stands for a field of some object.

use std::collections::BTreeMap;

use forelook_golang::float;
use forelook_object::split_api_version;
use forelook_yaml::{Str, Value};

use crate::context::Context;
use crate::error::{Error, Result, Site, fail};
use crate::field_spec::{Create, FieldSpec};
use crate::id::Id;
use crate::replacement::field_path;
use crate::resource::Resource;
use crate::resources::Resources;
use crate::scalar::{self, Scalar, Tag};

#[derive(Debug)]
struct Var {
    field_path: Str,
    site: Site,
    index: usize,
}

#[derive(Debug, Default)]
pub struct Vars(BTreeMap<Str, Var>);

impl Vars {
    /// Binds each var to its object now, so that it stays with it through later renames.
    pub fn declare(&mut self, fields: &Value, site: &Site, resources: &mut Resources, context: &Context) -> Result<()> {
        let mut indexes = 0..;
        crate::error::each(fields, "vars", |var| {
            let (name, object) = (Str::from(var["name"].text()), &var["objref"]);
            let (group, version) = match split_api_version(object["apiVersion"].text()) {
                (_, "") => (object["group"].text(), object["version"].text()),
                ("", version) => (object["group"].text(), version),
                both => both,
            };
            let [kind, object_name, namespace] = ["kind", "name", "namespace"].map(|field| object[field].text());
            let wanted = Id { group, version, kind, name: object_name, namespace, cluster_scoped: false };
            let is_wanted =
                |id: Id| if namespace.is_empty() { id.has_type_and_name_of(wanted) } else { id.is_same(wanted) };
            let mut slots = resources.ever_named(object_name, None);
            slots.retain(|&slot| resources[slot].ids().any(is_wanted));
            match slots[..] {
                [] => {}
                [slot] => resources.edit(slot, context, |resource| {
                    resource.vars.push(name.clone());
                    Ok(())
                })?,
                _ => fail!("var `{name}` could mean {} objects; give `objref` a namespace", slots.len()),
            }
            let field_path =
                Some(var["fieldref"]["fieldPath"].text()).filter(|path| !path.is_empty()).unwrap_or("metadata.name");
            self.add(
                name,
                Var { field_path: field_path.into(), site: site.clone(), index: indexes.next().unwrap_or_default() },
            )
        })
    }

    fn add(&mut self, name: Str, var: Var) -> Result<()> {
        match self.0.insert(name.clone(), var) {
            Some(first) => Err(Error::new(format_args!("var `{name}` is declared twice"))
                .with_note("it is first declared", &first.site)),
            None => Ok(()),
        }
    }

    pub fn append(&mut self, other: Self) -> Result<()> {
        other.0.into_iter().try_for_each(|(name, var)| self.add(name, var))
    }

    pub fn resolve(&self, resources: &mut [Resource], specs: &[FieldSpec], context: &Context) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let owners: BTreeMap<&Str, &Resource> =
            resources.iter().flat_map(|resource| resource.vars.iter().map(move |name| (name, resource))).collect();
        let mut values = BTreeMap::new();
        for (name, var) in &self.0 {
            let value = read(owners.get(name).copied(), &var.field_path).map_err(|error| {
                error.about(format_args!("var `{name}`")).in_field(var.index).in_field("vars").at(&var.site)
            })?;
            values.extend(value.map(|value| (name.as_str(), value)));
        }
        let expander = Expander { values, context };
        for resource in resources {
            let expanded = specs.iter().try_for_each(|spec| expander.expand_in(resource, spec));
            expanded.map_err(|error| error.in_object(resource.id(), &resource.site))?;
            resource.refresh(context);
        }
        Ok(())
    }
}

/// `None` for a map or a list, which is never substituted.
fn read(owner: Option<&Resource>, path: &str) -> Result<Option<Value>> {
    let Some(owner) = owner else { fail!("no object in the build is the one that `objref` names") };
    let steps: Vec<String> = field_path::split(path).iter().flat_map(|step| split_index(step)).collect();
    let Some(value) = field_path::find(&owner.value, &steps)? else { fail!("{} has no field `{path}`", owner.id()) };
    let Some(Scalar { text, tag, .. }) = Scalar::of(value) else { return Ok(None) };
    let typed = match tag {
        Tag::Int => text.parse().ok().map(Value::Int),
        Tag::Float => text.parse().ok().map(Value::Float),
        Tag::Bool => text.to_lowercase().parse().ok().map(Value::Bool),
        _ => Some(text.as_ref().into()),
    };
    typed
        .map(Some)
        .ok_or_else(|| Error::new(format_args!("`{path}` of {} is not written as a plain decimal number", owner.id())))
}

/// `ports[0]` is two steps.
fn split_index(step: &str) -> Vec<String> {
    match step.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((field, index)) if index.parse::<usize>().is_ok() => vec![field.into(), index.into()],
        _ => vec![step.into()],
    }
}

struct Expander<'a> {
    values: BTreeMap<&'a str, Value>,
    context: &'a Context<'a>,
}

impl Expander<'_> {
    fn expand_in(&self, resource: &mut Resource, spec: &FieldSpec) -> Result<()> {
        if spec.gvk.selects(resource.gvk()) {
            spec.visit_any_kind(&mut resource.value, Create::Nothing, &mut |place| self.expand_field(place))?;
            resource.spread_writes();
        }
        Ok(())
    }

    fn expand_field(&self, place: &mut Value) -> Result<()> {
        match place {
            Value::Map(map) => map.iter_mut().try_for_each(|(_, value)| self.expand_scalar(value).map(drop)),
            Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| match self.expand_scalar(item)? {
                true => Ok(()),
                false => fail!("with `vars` in use, each item of this list must be a string"),
            }),
            _ => self.expand_scalar(place).map(drop),
        }
    }

    /// Whether `place` held a string. A reference that is the whole string brings its own type.
    fn expand_scalar(&self, place: &mut Value) -> Result<bool> {
        let Some(old) = Scalar::of(place).filter(|scalar| matches!(scalar.tag, Tag::Str | Tag::Open)) else {
            return Ok(false);
        };
        let whole =
            old.text.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')')).and_then(|name| self.values.get(name));
        let new = match whole.and_then(Scalar::of) {
            Some(value) => value,
            None => Scalar::plain(self.expand(&old.text)?, Tag::Str),
        };
        let link = if new.text == old.text { old.link } else { old.link.after_write() };
        *place = Scalar { link, ..new }.to_value();
        Ok(true)
    }

    /// `$$` is a dollar sign, and an unknown reference stays as it is.
    fn expand(&self, mut rest: &str) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let Some((name, following)) = after.strip_prefix('(').and_then(|inner| inner.split_once(')')) else {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let text = match self.values.get(name) {
                Some(Value::Float(number)) => float::shortest_g(*number).into(),
                Some(value) => scalar::text(value),
                None => format!("$({name})").into(),
            };
            self.context.budget.spend(text.len())?;
            expanded.push_str(&text);
            rest = following;
        }
        Ok(expanded + rest)
    }
}

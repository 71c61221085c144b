//! Field specs: which fields of which kinds a transformer visits, such as `spec/template/metadata/labels`.

use forelook_yaml::{List, Map, Str, Value};

use crate::error::{Result, fail};
use crate::id::Gvk;
use crate::limits;
use crate::resource::Resource;
use crate::scalar::{self, Scalar, Tag};

/// What to put where a spec with `create` finds nothing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Create {
    Nothing,
    Map,
    Scalar,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FieldSpec {
    pub gvk: Gvk,
    pub path: Str,
    pub create: bool,
}

pub type Visit<'a> = &'a mut dyn FnMut(&mut Value) -> Result<()>;

impl FieldSpec {
    pub fn list(specs: &Value) -> Vec<Self> {
        let spec = |fields: &Value| Self {
            gvk: Gvk::from_fields(fields),
            path: fields["path"].text().into(),
            create: fields["create"] == Value::Bool(true),
        };
        specs.items().iter().map(spec).collect()
    }

    /// Visits the fields of `resource` that this spec names, if it applies to its kind.
    pub fn visit(&self, resource: &mut Resource, create: Create, visit: Visit) -> Result<()> {
        if self.gvk.selects(resource.gvk()) { self.visit_any_kind(&mut resource.value, create, visit) } else { Ok(()) }
    }

    pub fn visit_any_kind(&self, object: &mut Value, create: Create, visit: Visit) -> Result<()> {
        let path = self.path.strip_prefix('/').unwrap_or(&self.path);
        if path.len() > limits::NESTING {
            limits::check_nesting(path.matches('/').count())?;
        }
        let create = if self.create { create } else { Create::Nothing };
        walk(object, Some(path), create, visit).map_err(|error| error.about(format_args!("field `{path}`")))
    }
}

/// Adds each of `incoming` unless one of `specs` has the same path and is for the same or a narrower kind.
pub fn merge(specs: &mut Vec<FieldSpec>, incoming: &[FieldSpec]) -> Result<()> {
    for spec in incoming {
        match specs.iter().find(|known| known.path == spec.path && spec.gvk.selects(&known.gvk)) {
            Some(known) if known.create != spec.create => {
                fail!("two field specs for `{}` disagree on `create`", spec.path)
            }
            Some(_) => {}
            None => specs.push(spec.clone()),
        }
    }
    Ok(())
}

/// Splits off the first field. `\/` is a slash inside a field's name.
fn first_field(path: &str) -> (&str, Option<&str>) {
    let bytes = path.as_bytes();
    match (0..bytes.len()).find(|&at| bytes[at] == b'/' && (at == 0 || bytes[at - 1] != b'\\')) {
        Some(slash) => (&path[..slash], Some(&path[slash + 1..])),
        None => (path, None),
    }
}

fn walk(value: &mut Value, path: Option<&str>, create: Create, visit: Visit) -> Result<()> {
    let Some(path) = path else { return visit(value) };
    match value {
        Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| walk(item, Some(path), create, visit)),
        Value::Map(map) => walk_map(map, path, create, visit),
        _ if scalar::is_null(value) => Ok(()),
        _ => fail!("expected a map or a list above `{}`, found a scalar", first_field(path).0),
    }
}

fn walk_map(map: &mut Map, path: &str, create: Create, visit: Visit) -> Result<()> {
    let (field, rest) = first_field(path);
    let (field, is_list) = field.strip_suffix("[]").map_or((field, false), |field| (field, true));
    if !field.starts_with(|c: char| c.is_ascii_alphabetic()) && is_list_step(field) {
        fail!("`{field}` is not a field name; a field spec passes through lists by itself");
    }
    let unescaped = field.contains('\\').then(|| field.replace("\\/", "/"));
    let field = unescaped.as_deref().unwrap_or(field);
    let creates = create != Create::Nothing && !is_list;
    let Some(child) = (if creates { Some(map.entry(field)) } else { map.get_mut(field) }) else { return Ok(()) };
    if scalar::is_null(child) {
        if is_list {
            *child = Value::List(List::new());
        } else if creates && (rest.is_some() || create == Create::Map) {
            *child = Value::Map(Map::new());
        } else if creates {
            *child = Scalar::plain(scalar::text(child), Tag::Str).to_value();
        }
    }
    walk(child, rest, create, visit)
}

fn is_list_step(field: &str) -> bool {
    matches!(field, "" | "-" | "*") || field.parse::<i64>().is_ok() || (field.starts_with('[') && field.ends_with(']'))
}

//! Finds fields in a Unit's objects, and changes them in its text.

use forelook_object::schema::{self, Shape};
use forelook_object::{FieldPath, ObjectId, Step};
use forelook_yaml::Value;

use crate::{Format, Place};

/// A field's new value, or `None` to remove it.
pub(crate) type Edit = (FieldPath, Option<Value>);

/// The documents of a text, each with what a [`Place`] calls it.
pub(crate) fn resources(format: Format, text: &str) -> Result<Vec<(String, Value)>, String> {
    let values = forelook_merge::parse(format, text).map_err(|error| error.to_string())?;
    let are_several = values.len() > 1;
    let named = |(value, number)| {
        let ObjectId { group, kind, namespace, name } = ObjectId::of(&value);
        let resource = match format {
            _ if !are_several => String::new(),
            Format::Kubernetes => format!("{group}/{kind}/{namespace}/{name}"),
            _ => format!("document {number}"),
        };
        (resource, value)
    };
    Ok(values.into_iter().zip(1..).map(named).collect())
}

/// The text after the edits that `plan` asks for in each document.
pub(crate) fn edit(format: Format, text: &str, plan: impl Fn(&Value) -> Vec<Edit>) -> Result<String, String> {
    let mut edited = text.to_owned();
    // By position, since an edit may change an object's identity.
    for ((_, document), number) in resources(format, text)?.into_iter().zip(1..) {
        for (path, value) in plan(&document) {
            if at(&document, &path) != value.as_ref() {
                let place = Place { resource: format!("document {number}"), path };
                edited = forelook_merge::set(format, &edited, &place, value.as_ref()).map_err(|it| it.to_string())?;
            }
        }
    }
    Ok(edited)
}

/// The value at a path that [`find`] could have given.
pub(crate) fn at<'v>(document: &'v Value, path: &FieldPath) -> Option<&'v Value> {
    path.0.iter().try_fold(document, |value, step| match step {
        Step::Field(name) => value.get(name),
        Step::Index(index) => value.items().get(*index),
        Step::Item(keys) => value.items().iter().find(|item| keys.iter().all(|(key, text)| item[key].text() == text)),
    })
}

/// `path` followed by plain field names, such as `resources.limits`.
pub(crate) fn below(path: &FieldPath, dotted: &str) -> FieldPath {
    FieldPath([path.0.clone(), FieldPath::of_fields(dotted.split('.')).0].concat())
}

/// The paths of those scalars that pass `test`. A list item is picked by its name if that is its key, so that the
/// path outlasts changes to the list, unless the name is the very scalar.
pub(crate) fn find(document: &Value, test: &impl Fn(&Value) -> bool) -> Vec<FieldPath> {
    let shape = schema::shape(document["apiVersion"].text(), document["kind"].text());
    let mut found = Vec::new();
    walk(document, shape, &mut Vec::new(), test, &mut found);
    found
}

fn walk(
    value: &Value,
    shape: &Shape,
    steps: &mut Vec<Step>,
    test: &impl Fn(&Value) -> bool,
    found: &mut Vec<FieldPath>,
) {
    match value {
        Value::Map(map) => {
            for (key, entry) in map {
                steps.push(Step::Field(key.clone()));
                walk(entry, shape.field(key), steps, test, found);
                steps.pop();
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                let name = &item["name"];
                let is_unique = || items.iter().filter(|other| other["name"] == *name).count() == 1;
                let is_keyed = shape.list_keys() == ["name"] && name.as_str().is_some() && !test(name) && is_unique();
                steps.push(if is_keyed {
                    Step::Item(vec![("name".into(), name.text().into())])
                } else {
                    Step::Index(index)
                });
                walk(item, shape.items(), steps, test, found);
                steps.pop();
            }
        }
        scalar if test(scalar) => found.push(FieldPath(steps.clone())),
        _ => {}
    }
}

/// Edits that give `new` to these very fields of `document`, which are told apart by their addresses.
pub(crate) fn replace(document: &Value, fields: &[&Value], new: &str) -> Vec<Edit> {
    let paths = find(document, &|value| fields.iter().any(|field| std::ptr::eq(*field, value)));
    paths.into_iter().map(|path| (path, Some(new.into()))).collect()
}

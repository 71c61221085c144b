//! Rendered manifests, as a producer of their own.

use forelook_object::{FieldPattern, Object, ObjectId, Origin, Producer, State, flatten_lists, stand_ins};
use forelook_render::replace_ciphertexts;
use forelook_yaml::{Dialect, Value};

/// The objects in `text`, under the name of its file. An error names the line.
pub fn read_manifests(file: &str, text: &str) -> Result<Producer, String> {
    let mut objects = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for document in parse(text).map_err(|error| error.to_string())? {
        line += text[counted..document.offset].matches('\n').count();
        counted = document.offset;
        let mut values = Vec::new();
        // `forelook build -o json` prints an array.
        let listed = document.value.as_list().unwrap_or(std::slice::from_ref(&document.value));
        listed.iter().for_each(|value| flatten_lists(value.clone(), &mut |value| values.push(value)));
        for mut value in values.into_iter().filter(|value| !value.is_null()) {
            let metadata = &value["metadata"];
            let name = metadata.get("name").unwrap_or(&metadata["generateName"]);
            if value["apiVersion"].text().starts_with("kustomize.config.k8s.io/")
                || value.get("resources").is_some_and(|_| name.is_null())
            {
                return Err("it is a kustomization; pipe `forelook kustomize DIR` into `forelook plan -`".into());
            }
            if [&value["apiVersion"], &value["kind"], name].iter().any(|field| field.text().is_empty()) {
                return Err(format!("line {line}: an object needs an apiVersion, a kind and a name"));
            }
            replace_ciphertexts(&mut value);
            let rerolled = take_stand_ins(&mut value);
            objects.push(Object {
                origin: Some(Origin { file: file.into(), line: Some(line) }),
                rerolled,
                ..value.into()
            });
        }
    }
    Ok(manifests(file, objects))
}

/// The producer of objects that are applied as they are.
pub fn manifests(name: &str, objects: Vec<Object>) -> Producer {
    Producer {
        id: ObjectId::new("", "Manifest", "", name),
        declaration: Object::default(),
        state: State::Rendered,
        children: Vec::new(),
        objects: objects.into(),
        release: None,
        changed_files: Vec::new(),
    }
}

/// As kubectl reads it: JSON if it looks so, which allows escapes that YAML does not.
fn parse(text: &str) -> Result<Vec<forelook_yaml::Document>, forelook_yaml::Error> {
    match text.trim_start().starts_with(['{', '[']).then(|| forelook_yaml::json::parse(text)) {
        Some(Ok(value)) => Ok(vec![forelook_yaml::Document { value, offset: 0 }]),
        _ => forelook_yaml::parse_all(text, Dialect::Kubernetes),
    }
}

/// Removes the annotation by which `forelook build` names stand-ins, and gives the object with nulls in their place.
fn take_stand_ins(object: &mut Value) -> Option<Value> {
    let paths = object["metadata"]["annotations"].get(stand_ins::ANNOTATION)?.clone();
    object.get_mut("metadata")?.get_mut("annotations")?.make_map().remove(stand_ins::ANNOTATION);
    let mut twin = object.clone();
    paths.text().split(',').flat_map(str::parse::<FieldPattern>).for_each(|path| path.remove_from(&mut twin));
    restore_keys(&mut twin, object);
    Some(twin)
}

fn restore_keys(twin: &mut Value, object: &Value) {
    match (twin, object) {
        (Value::List(twins), Value::List(items)) if twins.len() == items.len() => {
            twins.make_mut().iter_mut().zip(items).for_each(|(twin, item)| restore_keys(twin, item));
        }
        (twin, Value::Map(map)) => {
            map.iter().for_each(|(key, value)| restore_keys(twin.make_map().entry(key.clone()), value))
        }
        _ => {}
    }
}

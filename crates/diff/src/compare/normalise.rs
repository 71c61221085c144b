//! Brings an object to the form that is compared, in which spellings that the cluster cannot tell apart are equal.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use forelook_object::{Object, ObjectId, Secrecy, decode_base64};
use forelook_yaml::Value;
use sha2::{Digest, Sha256};

use super::noise::remove_attributes;

/// Annotations in which deployment tools keep a copy of the whole object.
const COPY_ANNOTATIONS: [&str; 4] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
];

pub fn normalise(object: &Object, id: &ObjectId) -> Object {
    let mut object = object.clone();
    let other = if let Secrecy::DiffersFrom(other) = &mut object.secrecy { Some(other) } else { None };
    for value in [Some(&mut object.value), object.encrypted.as_mut(), other].into_iter().flatten() {
        settle_scalars(value);
        if id.namespace.is_empty() && value["metadata"].get("namespace").is_some() {
            value.make_map().entry("metadata").make_map().remove("namespace");
        }
        match (id.group.as_str(), id.kind.as_str()) {
            ("", "Secret") => normalise_secret(value),
            ("", "ConfigMap") => digest_binary_data(value),
            _ => {}
        }
    }
    object
}

fn has_loose_scalar(value: &Value) -> bool {
    match value {
        Value::Map(map) => map.values().any(has_loose_scalar),
        Value::List(items) => items.iter().any(has_loose_scalar),
        other => matches!(other, Value::Float(_) | Value::Verbatim(_)),
    }
}

/// JSON has one kind of number, and a NaN would differ from itself.
pub fn settle_scalars(value: &mut Value) {
    if !has_loose_scalar(value) {
        return;
    }
    if matches!(value, Value::Verbatim(_)) {
        value.settle();
    }
    match value {
        Value::Map(map) => map.iter_mut().for_each(|(_, entry)| settle_scalars(entry)),
        Value::List(items) => items.make_mut().iter_mut().for_each(settle_scalars),
        Value::Float(number) if number.is_nan() => *value = ".nan".into(),
        Value::Float(number) if *number == (*number as i64) as f64 => *value = Value::Int(*number as i64),
        _ => {}
    }
}

fn normalise_secret(secret: &mut Value) {
    remove_attributes(secret, "annotations", &|key, _| COPY_ANNOTATIONS.contains(&key));
    fold_string_data(secret);
}

/// Moves a Secret's `stringData` into `data`, as the API server does.
pub fn fold_string_data(secret: &mut Value) {
    if secret["stringData"].as_map().is_none() || !matches!(secret["data"], Value::Map(_) | Value::Null) {
        return;
    }
    let clear = secret.make_map().remove("stringData").unwrap_or_default();
    let encoded = clear.entries().iter().map(|(key, value)| match value {
        Value::Str(text) if !text.starts_with("ENC[") => (key.clone(), BASE64.encode(text.as_bytes()).into()),
        other => (key.clone(), other.clone()),
    });
    let data: forelook_yaml::Map = secret["data"].entries().iter().cloned().chain(encoded).collect();
    secret.make_map().insert("data", data);
}

fn digest_binary_data(config_map: &mut Value) {
    let Some(Value::Map(files)) = config_map.get_mut("binaryData") else { return };
    for (_, content) in files.iter_mut().filter(|(_, content)| !content.text().starts_with("ENC[")) {
        let bytes = decode_base64(content.text()).unwrap_or_else(|| content.text().into());
        *content = format!("<redacted binary data: {} bytes sha256:{}>", bytes.len(), short_digest(&bytes)).into();
    }
}

pub fn short_digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

//! Encrypted values become placeholders, because ciphertext would break the templates that it reached.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use forelook_yaml::Value;

use crate::secrecy::placeholder;

const CIPHERTEXT: &str = "ENC[AES256_GCM,";

/// Replaces every ciphertext in `object`. If it had any, gives the object as it was, less its `sops` block.
pub fn replace_ciphertexts(object: &mut Value) -> Option<Value> {
    let is_secret = object["kind"].text() == "Secret" && object["apiVersion"].text() == "v1";
    let is_encrypted_whole = object["sops"].get("mac").is_some();
    // A generator puts an encrypted file, or the values of an encrypted `.env` file, into `data`.
    let holds_ciphertext = |value: &Value| {
        let decoded = forelook_object::decode_base64(value.text()).unwrap_or_default();
        value.text().starts_with("ENC[") || memchr::memmem::find(&decoded, CIPHERTEXT.as_bytes()).is_some()
    };
    let has_encrypted_data = is_secret && object["data"].entries().iter().any(|(_, value)| holds_ciphertext(value));
    if !is_encrypted_whole && !has_encrypted_data {
        return None;
    }
    object.make_map().remove("sops");
    if has_encrypted_data && object["data"].get("sops_mac").is_some() {
        object.make_map().entry("data").make_map().retain(|key, _| !key.starts_with("sops_"));
    }
    let encrypted = object.clone();
    if has_encrypted_data {
        for (key, value) in object.make_map().entry("data").make_map().iter_mut() {
            if holds_ciphertext(value) {
                *value = BASE64_STANDARD.encode(placeholder(key)).into();
            }
        }
    }
    replace(object, "");
    Some(encrypted)
}

fn replace(value: &mut Value, key: &str) {
    match value {
        Value::Str(text) if text.starts_with("ENC[") => *value = placeholder(key).into(),
        Value::List(items) => items.make_mut().iter_mut().for_each(|item| replace(item, key)),
        Value::Map(map) => map.iter_mut().for_each(|(key, value)| replace(value, key)),
        _ => {}
    }
}

//! The keys of a ConfigMap or Secret, from what the repository and the user say of it.

use forelook_object::decode_base64;
use forelook_yaml::{Map, Value, json};

use super::index::Standing;
use crate::secrecy::{is_placeholder, placeholder};

/// A value that cannot be known is a placeholder.
#[derive(Debug, Default)]
pub(crate) struct Data {
    pub entries: Map,
    /// Whether the cluster's copy may have keys that cannot be listed here.
    pub is_open: bool,
}

/// Key by key, the repository beats what was supplied, except where it has only a placeholder.
pub(super) fn merged(provided: Option<(Standing, &Value)>, supplied: Option<&Value>) -> Option<Data> {
    let mut data = match provided {
        Some((Standing::Promised, maker)) => promised_data(maker),
        Some((_, object)) => Data { entries: entries(object), is_open: false },
        // One that is supplied with no keys only says that it exists.
        None => Data { entries: Map::new(), is_open: entries(supplied?).is_empty() },
    };
    for (key, value) in supplied.map(entries).unwrap_or_default() {
        if data.entries.get(&key).is_none_or(|known| is_placeholder(known.text())) {
            data.entries.insert(key, value);
        }
    }
    Some(data)
}

/// The `data` of a ConfigMap, or the decoded `data` and `stringData` of a Secret.
pub fn entries(object: &Value) -> Map {
    let is_secret = object["kind"].text() == "Secret";
    let text = |value: &Value| match value {
        Value::Str(_) => value.clone(),
        Value::Null => "".into(),
        other => json::to_string(other, json::Format::COMPACT).into(),
    };
    let decoded = |value: &Value| {
        Some(String::from_utf8(decode_base64(value.text())?).unwrap_or_else(|error| {
            // Values that were saved as UTF-16 reach Flux's YAML reader as they are, and it takes them. They must be
            // text here already, to be traced as secrets.
            let bytes = error.as_bytes();
            forelook_yaml::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes)).into_owned()
        }))
    };
    let stored = object["data"].entries().iter().map(|(key, value)| match is_secret {
        true => (key.clone(), decoded(value).unwrap_or_else(|| placeholder(key)).into()),
        false => (key.clone(), text(value)),
    });
    stored.chain(object["stringData"].entries().iter().map(|(key, value)| (key.clone(), text(value)))).collect()
}

/// The keys of the Secret that a controller would make from `maker`.
fn promised_data(maker: &Value) -> Data {
    let spec = &maker["spec"];
    let keys_of = |map: &'_ Value| map.entries().iter().map(|(key, _)| key.to_string()).collect::<Vec<_>>();
    let (keys, is_open) = match maker["kind"].text() {
        "ExternalSecret" => {
            let template = &spec["target"]["template"];
            let is_open = template["mergePolicy"].text() == "Merge" || !template["templateFrom"].items().is_empty();
            match keys_of(&template["data"]) {
                templated if !templated.is_empty() => (templated, is_open),
                _ => {
                    let listed = spec["data"].items().iter().map(|entry| entry["secretKey"].text().to_owned());
                    (listed.collect(), is_open || !spec["dataFrom"].items().is_empty())
                }
            }
        }
        "SealedSecret" => ([keys_of(&spec["encryptedData"]), keys_of(&spec["template"]["data"])].concat(), false),
        _ => (Vec::new(), true),
    };
    Data { entries: keys.iter().map(|key| (key.as_str(), placeholder(key).into())).collect(), is_open }
}

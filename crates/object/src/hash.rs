//! The suffix that kustomize gives the name of a generated ConfigMap or Secret.

use forelook_yaml::json::{self, Format};
use forelook_yaml::{Map, Value};
use sha2::{Digest, Sha256};

/// The hexadecimal digits, with those that could spell words replaced.
const DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";

/// Ten characters that depend on the object's data and, for a Secret, its type, but not on its name.
pub fn content_hash(object: &Value) -> String {
    let field = |name| (name, object.get(name).cloned().unwrap_or_else(|| "".into()));
    let mut hashed = Map::from([field("kind"), ("name", "".into()), field("data")]);
    let is_secret = object["kind"].text() == "Secret";
    if is_secret {
        hashed.insert("type", field("type").1);
    }
    let more_data = if is_secret { "stringData" } else { "binaryData" };
    if let Value::Map(more) = &object[more_data] {
        hashed.insert(more_data, more.clone());
    }
    let digest = Sha256::digest(json::to_string(&hashed.into(), Format::COMPACT));
    digest[..5]
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| char::from(DIGITS[usize::from(digit)]))
        .collect()
}

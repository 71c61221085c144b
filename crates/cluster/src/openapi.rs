//! The schemas that a server publishes.

use forelook_yaml::Value;

use crate::reply::parse;
use crate::request::{Request, api_path};
use crate::tasks::{concurrently, in_background};
use crate::{Client, Error, ErrorKind};

impl Client {
    /// For each API version, the `components.schemas` of its OpenAPI 3 document, without descriptions.
    pub fn openapi(&self, api_versions: &[&str]) -> Vec<Result<Value, Error>> {
        let _span = tracing::info_span!("cluster.schemas", documents = api_versions.len()).entered();
        let fetch = async |api_version: &&str| {
            let request = Request::get(["openapi", "v3"].into_iter().chain(api_path(api_version)))?;
            let document = self.transport.send(&request).await?.text()?;
            in_background(move || schemas(&document)).await
        };
        self.runtime.block_on(concurrently(api_versions.iter().map(fetch)))
    }
}

fn schemas(document: &str) -> Result<Value, Error> {
    let text = member(document, "components").and_then(|components| member(components, "schemas"));
    let mut schemas = parse(text.ok_or_else(|| Error::new(ErrorKind::Other, "the OpenAPI document has no schemas"))?)?;
    schemas.make_map().iter_mut().for_each(|(_, schema)| drop_descriptions(schema));
    Ok(schemas)
}

/// Follows only keywords that hold schemas, since a field or a default may be called `description` too.
fn drop_descriptions(schema: &mut Value) {
    let Some(schema) = schema.as_map_mut() else { return };
    schema.remove("description");
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Map(fields)) => fields.iter_mut().for_each(|(_, field)| drop_descriptions(field)),
            ("allOf" | "anyOf" | "oneOf", Value::List(parts)) => {
                parts.make_mut().iter_mut().for_each(drop_descriptions)
            }
            ("items" | "additionalProperties" | "not", inner) => drop_descriptions(inner),
            _ => {}
        }
    }
}

/// The text of one member of a JSON object. Most of a document is `paths`, which this passes over unparsed.
fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let bytes = object.as_bytes();
    let (mut at, mut depth, mut last_string, mut start) = (0, 0, 0..0, None);
    loop {
        match bytes.get(at)? {
            b'"' => {
                let first = at + 1;
                at = first;
                loop {
                    at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
                    if bytes[at] == b'"' {
                        break;
                    }
                    at += 2;
                }
                last_string = first..at;
            }
            b':' if depth == 1 && object[last_string.clone()] == *key => start = Some(at + 1),
            b',' | b'}' if depth == 1 && start.is_some() => return Some(&object[start?..at]),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

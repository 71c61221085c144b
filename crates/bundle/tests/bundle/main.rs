//! Bundles, from files to parts, links and edits.

mod bindings;
mod config_maps;
mod functions;
mod links;
mod names;
mod refusals;
mod splitting;

use forelook_bundle::{Bundle, Error, File, Part, split};
use forelook_yaml::{Dialect, Value};

fn file(name: &str, content: impl Into<Vec<u8>>) -> File {
    File { name: name.into(), shown: format!("in/{name}"), content: content.into() }
}

fn upload(name: &str, content: impl Into<Vec<u8>>) -> Result<Bundle, Error> {
    split(&[file(name, content)], "shop", false)
}

fn parts(name: &str, content: impl Into<Vec<u8>>) -> Vec<Part> {
    upload(name, content).unwrap().parts
}

fn refusal(name: &str, content: impl Into<Vec<u8>>) -> String {
    upload(name, content).unwrap_err().to_string()
}

/// An object's text. `kind` is such as `apps/v1/Deployment`, and `name` is `name` or `namespace/name`.
fn object(kind: &str, name: &str, rest: &str) -> String {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    let metadata = match name.split_once('/') {
        Some((namespace, name)) => format!("  name: {name}\n  namespace: {namespace}"),
        None => format!("  name: {name}"),
    };
    let end = if rest.is_empty() { "" } else { "\n" };
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n{metadata}\n{rest}{end}")
}

fn deployment(name: &str, labels: &str, pod: &str) -> String {
    let template = format!("spec:\n  template:\n    metadata:\n      labels: {{{labels}}}\n    spec: {{{pod}}}");
    object("apps/v1/Deployment", name, &template)
}

fn value(text: &str) -> Value {
    forelook_yaml::parse(text, Dialect::Kubernetes).unwrap()
}

//! `--supply`: objects that exist only in the cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, bail};
use forelook_object::{ObjectId, flatten_lists, schema};
use forelook_yaml::{Dialect, Value};

use crate::input;

/// A later object replaces an earlier one of the same identity.
pub fn read(files: &[PathBuf]) -> anyhow::Result<BTreeMap<ObjectId, Value>> {
    let mut supplied = BTreeMap::new();
    // In a variable, several files are separated as in `PATH`.
    let files = files
        .iter()
        .flat_map(|file| if file.exists() { vec![file.clone()] } else { std::env::split_paths(file).collect() });
    for file in files.filter(|file| !file.as_os_str().is_empty()) {
        let text = input::read_text(&file).context("invalid --supply")?;
        for document in forelook_yaml::parse_all(&text, Dialect::Kubernetes).with_context(|| input::name_of(&file))? {
            let mut objects = Vec::new();
            flatten_lists(document.value, &mut |object| objects.extend((!object.is_null()).then_some(object)));
            for object in objects {
                let id = ObjectId::of(&object);
                let needs_namespace = id.group.contains("fluxcd.")
                    || schema::scope(&id.group, &id.kind) == Some(schema::Scope::Namespaced);
                if [object["apiVersion"].text(), &id.kind, &id.name].contains(&"")
                    || (needs_namespace && id.namespace.is_empty())
                {
                    let line = forelook_yaml::position(&text, document.offset).line;
                    bail!(
                        "{}: line {line}: a supplied object needs an apiVersion, a kind, a name and a namespace",
                        input::name_of(&file)
                    );
                }
                supplied.insert(id, object);
            }
        }
    }
    Ok(supplied)
}

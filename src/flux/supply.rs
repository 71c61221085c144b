//! `--supply`: objects that exist only in the cluster.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, bail};
use forelook_object::{ObjectId, flatten_lists, schema};
use forelook_yaml::{Dialect, Value};

/// A later object replaces an earlier one of the same identity.
pub fn read(files: &[PathBuf]) -> anyhow::Result<BTreeMap<ObjectId, Value>> {
    let mut supplied = BTreeMap::new();
    // In a variable, several files are separated as in `PATH`.
    let files = files
        .iter()
        .flat_map(|file| if file.exists() { vec![file.clone()] } else { std::env::split_paths(file).collect() });
    for file in files.filter(|file| !file.as_os_str().is_empty()) {
        let mut bytes = Vec::new();
        match file.to_str() {
            Some("-") => _ = std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?,
            _ => bytes = fs_err::read(&file).context("invalid --supply")?,
        }
        let text = forelook_yaml::decode(&bytes).with_context(|| file.display().to_string())?;
        for document in
            forelook_yaml::parse_all(&text, Dialect::Kubernetes).with_context(|| file.display().to_string())?
        {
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
                        file.display()
                    );
                }
                supplied.insert(id, object);
            }
        }
    }
    Ok(supplied)
}

//! Where the objects go: standard output, a file, or a file each.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use forelook_kustomize::Built;
use forelook_object::schema::{self, Scope};

use crate::output;

const CHUNK_BYTES: usize = 64 << 10;

pub fn objects(objects: &[Built], destination: Option<&Path>) -> anyhow::Result<()> {
    match destination {
        Some(directory) if directory.is_dir() => write_one_file_each(objects, directory),
        Some(file) => {
            let mut file = fs_err::File::create(file)?;
            write_stream(objects, |text| Ok(file.write_all(text.as_bytes())?))
        }
        None => write_stream(objects, |text| output::print(text)),
    }
}

/// Reuses one buffer: fresh memory for the whole output costs more than writing it does.
fn write_stream(objects: &[Built], mut write: impl FnMut(&str) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut stream = String::new();
    for (index, object) in objects.iter().enumerate() {
        stream.push_str(if index == 0 { "" } else { "---\n" });
        forelook_yaml::write_yaml(&mut stream, &object.value);
        if stream.len() >= CHUNK_BYTES {
            write(&stream)?;
            stream.clear();
        }
    }
    write(&stream)
}

/// Names start with the namespace only if there are several.
fn write_one_file_each(objects: &[Built], directory: &Path) -> anyhow::Result<()> {
    let names: Vec<(Option<&str>, String)> = objects.iter().map(namespace_and_file_name).collect();
    let namespaces: BTreeSet<&str> = names.iter().filter_map(|(namespace, _)| *namespace).collect();
    for (object, (namespace, name)) in objects.iter().zip(names) {
        let prefix = namespace.filter(|_| namespaces.len() > 1).map(|namespace| format!("{namespace}_"));
        let name = (prefix.unwrap_or_default() + &name).to_lowercase();
        // Windows would take what follows a colon for a hidden stream of another file.
        let is_plain = !name.contains(|c| std::path::is_separator(c) || (cfg!(windows) && c == ':'));
        anyhow::ensure!(is_plain, "`{name}` cannot be the name of a file");
        fs_err::write(directory.join(name), forelook_yaml::to_yaml(&object.value))?;
    }
    Ok(())
}

fn namespace_and_file_name(Built { value, .. }: &Built) -> (Option<&str>, String) {
    let (api_version, kind, metadata) = (value["apiVersion"].text(), value["kind"].text(), &value["metadata"]);
    let (group, version) = forelook_object::split_api_version(api_version);
    let namespace = match (schema::as_kustomize_knows(group, version, kind), metadata["namespace"].text()) {
        (Some((Scope::Cluster, _)), _) => None,
        (_, "") => Some("default"),
        (_, namespace) => Some(namespace),
    };
    let parts: Vec<&str> = [group, version, kind].into_iter().filter(|part| !part.is_empty()).collect();
    (namespace, format!("{}_{}.yaml", parts.join("_"), metadata["name"].text()))
}

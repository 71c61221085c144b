//! The files of an upload: from disk, standard input and registries.

use std::path::Path;

use anyhow::ensure;
use forelook_bundle::is_uploaded;
use forelook_store::commands::{Upload, UploadFile};

use crate::input;
use crate::source_options::SourceOptions;

pub fn is_bundle(input: &str) -> bool {
    input.starts_with("oci://")
}

/// Adds them to the upload, and gives each bundle's reference and digest.
pub fn read(inputs: &[String], sources: &SourceOptions, upload: &mut Upload) -> anyhow::Result<Vec<(String, String)>> {
    ensure!(inputs.iter().filter(|input| *input == "-").count() <= 1, "standard input can be read only once");
    let mut pulled = Vec::new();
    for typed in inputs {
        let path = Path::new(typed);
        if is_bundle(typed) {
            let bundle = sources.sources()?.pull_bundle(typed, false)?;
            pulled.push((typed.clone(), bundle.digest.clone()));
            upload.add_bundle(typed, bundle);
        } else if typed != "-" && path.is_dir() {
            for name in forelook_tree::Files::directory(path).walk("")?.into_iter().filter(|name| is_uploaded(name)) {
                upload.files.push(file(&path.join(&name), name)?);
            }
        } else {
            let name =
                if typed == "-" { "stdin.yaml".into() } else { path.file_name().unwrap_or_default().to_string_lossy() };
            upload.files.push(file(path, name.into())?);
        }
    }
    Ok(pulled)
}

fn file(at: &Path, path: String) -> anyhow::Result<UploadFile> {
    Ok(UploadFile { path, shown: input::name_of(at), content: input::read(at)? })
}

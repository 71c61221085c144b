//! The files of an upload: from disk, standard input and registries.

use std::path::Path;

use anyhow::ensure;
use forelook_bundle::is_uploaded;
use forelook_store::commands::UploadFile;

use crate::input;
use crate::source_options::SourceOptions;

#[derive(Default)]
pub struct Inputs {
    pub files: Vec<UploadFile>,
    /// Each bundle's reference and digest.
    pub pulled: Vec<(String, String)>,
}

pub fn read(inputs: &[String], is_client_pull: bool, sources: &SourceOptions) -> anyhow::Result<Inputs> {
    let is_bundle = |input: &String| input.starts_with("oci://");
    ensure!(
        is_client_pull || inputs.len() == 1 || !inputs.iter().any(is_bundle),
        "an oci:// input must be the only input, unless --client-pull is given"
    );
    ensure!(inputs.iter().filter(|input| *input == "-").count() <= 1, "standard input can be read only once");
    let mut read = Inputs::default();
    for typed in inputs {
        let path = Path::new(typed);
        if is_bundle(typed) {
            let bundle = sources.sources()?.pull_bundle(typed, false)?;
            let files = bundle.files.into_iter().filter(|(path, _)| is_uploaded(path));
            let file = |(path, content): (String, forelook_tree::Bytes)| UploadFile {
                shown: format!("{typed}: {path}"),
                path,
                content: content.to_vec(),
            };
            read.files.extend(files.map(file));
            read.pulled.push((typed.clone(), bundle.digest));
        } else if typed != "-" && path.is_dir() {
            for name in forelook_tree::Files::directory(path).walk("")?.into_iter().filter(|name| is_uploaded(name)) {
                read.files.push(file(&path.join(&name), name)?);
            }
        } else {
            let name =
                if typed == "-" { "stdin.yaml".into() } else { path.file_name().unwrap_or_default().to_string_lossy() };
            read.files.push(file(path, name.into())?);
        }
    }
    Ok(read)
}

fn file(at: &Path, path: String) -> anyhow::Result<UploadFile> {
    Ok(UploadFile { path, shown: input::name_of(at), content: input::read(at)? })
}

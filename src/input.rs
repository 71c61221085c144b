//! A file that is named on the command line, where `-` is standard input.

use std::io::Read;
use std::path::Path;

use anyhow::Context;

pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "stdin".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    if path != Path::new("-") {
        return Ok(fs_err::read(path)?);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
    Ok(bytes)
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    Ok(forelook_yaml::decode(&read(path)?).with_context(|| name_of(path))?.into_owned())
}

//! `-o FORMAT[=FILE]`, by which one run writes several formats.

use std::path::PathBuf;

use anyhow::bail;

#[derive(Debug, Clone)]
pub struct Destination<Format> {
    pub format: Format,
    /// `None` is standard output.
    pub file: Option<PathBuf>,
}

impl<Format: Copy> Destination<Format> {
    pub fn parse(text: &str, formats: &[(&str, Format)]) -> Result<Self, String> {
        let (name, file) = text.split_once('=').unwrap_or((text, "-"));
        match formats.iter().find(|(known, _)| *known == name) {
            None => {
                Err(format!("the formats are {}", Vec::from_iter(formats.iter().map(|(name, _)| *name)).join(", ")))
            }
            Some(_) if file.is_empty() => Err("expected a file name after `=`".into()),
            Some(&(_, format)) => Ok(Self { format, file: (file != "-").then(|| file.into()) }),
        }
    }
}

pub fn check_distinct<'d, Format: 'd>(all: impl IntoIterator<Item = &'d Destination<Format>>) -> anyhow::Result<()> {
    let mut taken = std::collections::BTreeSet::new();
    match all.into_iter().map(|destination| &destination.file).find(|file| !taken.insert(*file)) {
        Some(Some(file)) => bail!("two formats would be written to {}", file.display()),
        Some(None) => bail!("only one format can go to standard output; write the others with -o FORMAT=FILE"),
        None => Ok(()),
    }
}

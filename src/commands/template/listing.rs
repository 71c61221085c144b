//! Which documents are written, and where.

use std::collections::BTreeMap;
use std::path::Path;

use forelook_golang::glob::Glob;
use forelook_golang::path;
use forelook_golang::unicode::trim_end;
use forelook_helm::{Manifest, Rendered};

use crate::output;

const SOURCE: &str = "# Source: ";

#[derive(clap::Args)]
#[group(id = "output-flags")]
pub struct Args {
    /// Show only what these templates give, such as `templates/*.yaml`
    #[arg(short, long, value_name = "PATTERN")]
    show_only: Vec<String>,

    /// Include the files under `crds/`
    #[arg(long)]
    include_crds: bool,

    /// Leave out hooks
    #[arg(long)]
    no_hooks: bool,

    /// Leave out test hooks
    #[arg(long)]
    skip_tests: bool,

    /// Write a file for each template under this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "show_only")]
    output_dir: Option<String>,

    /// With --output-dir, put the files in a folder named after the release
    #[arg(long)]
    release_name: bool,
}

/// A template's name, and one document from it.
type Document<'r> = (&'r str, &'r [u8]);

fn framed((source, text): Document<'_>) -> [&[u8]; 6] {
    [b"---\n", SOURCE.as_bytes(), source.as_bytes(), b"\n", text, b"\n"]
}

fn document(manifest: &Manifest) -> Document<'_> {
    (&manifest.template, &manifest.text)
}

impl Args {
    pub fn write(&self, rendered: &Rendered, release: &str) -> anyhow::Result<()> {
        let crds =
            rendered.crds.iter().filter(|_| self.include_crds).map(|file| (file.path.as_str(), &file.content[..]));
        let manifests = rendered.manifests.iter().map(document);
        let hooks =
            rendered.hooks.iter().filter(|hook| !(self.no_hooks || (self.skip_tests && hook.is_test()))).map(document);
        if let Some(folder) = self.output_dir.as_ref().filter(|folder| !folder.is_empty()) {
            let own_folder = if self.release_name { path::join(folder, release) } else { folder.clone() };
            return write_files(
                crds.map(|crd| (folder, crd)).chain(manifests.chain(hooks).map(|one| (&own_folder, one))),
            );
        }
        let mut pieces = Vec::from_iter(crds.chain(manifests).flat_map(framed));
        // Helm trims the end of all that comes before the hooks.
        while pieces.pop_if(|last| trim_end(last, char::is_whitespace).is_empty()).is_some() {}
        pieces.last_mut().into_iter().for_each(|last| *last = trim_end(last, char::is_whitespace));
        pieces.push(b"\n");
        pieces.extend(hooks.flat_map(framed));
        if self.show_only.is_empty() { output::print_pieces(&pieces) } else { self.show_chosen(&pieces.concat()) }
    }

    /// Like Helm, this splits the finished text again, and so misses all but the first document of a CRD file.
    fn show_chosen(&self, text: &[u8]) -> anyhow::Result<()> {
        let documents = Vec::from_iter(Manifest::split(text).filter_map(|text| Some((source_in_chart(text)?, text))));
        let mut pieces: Vec<&[u8]> = Vec::new();
        for pattern in &self.show_only {
            let (glob, before) = (Glob::new(pattern)?, pieces.len());
            pieces.extend(
                documents
                    .iter()
                    .filter(|(source, _)| glob.matches(source))
                    .flat_map(|(_, text)| [b"---\n", *text, b"\n"]),
            );
            anyhow::ensure!(pieces.len() > before, "no output comes from a template that matches `{pattern}`");
        }
        output::print_pieces(&pieces)
    }
}

/// The path in a document's source line, without the chart's name.
fn source_in_chart(document: &[u8]) -> Option<&str> {
    let mut lines = document.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
    lines.find_map(|line| Some(line.split_once(SOURCE)?.1.split_once('/')?.1))
}

fn write_files<'r>(documents: impl Iterator<Item = (&'r String, Document<'r>)>) -> anyhow::Result<()> {
    let (mut files, mut log) = (BTreeMap::<String, Vec<u8>>::new(), String::new());
    for (folder, document) in documents {
        let path = format!("{folder}/{}", document.0);
        log += &format!("wrote {path}\n");
        files.entry(path).or_default().extend(framed(document).concat());
    }
    for (path, content) in files {
        Path::new(&path).parent().map(fs_err::create_dir_all).transpose()?;
        fs_err::write(path, content)?;
    }
    output::print(log + "\n")
}

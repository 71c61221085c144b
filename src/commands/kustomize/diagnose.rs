//! A failed build as a message, with an excerpt where that is safe.

use forelook_kustomize::Location;
use forelook_tree::Files;

use crate::diagnostic::{Diagnostic, Place};

/// Of a long chain of bases, the innermost say the most.
const MAX_NOTES: usize = 8;

pub fn diagnose(error: &forelook_kustomize::Error, files: &Files) -> Diagnostic {
    let shown =
        |file: &str| if files.kind(file).is_ok_and(|kind| kind.is_some()) { files.origin(file) } else { file.into() };
    let place =
        error.location().map(|at| Place { file: shown(&at.file), line: Some(at.line), excerpt: excerpt(at, files) });
    let notes = error.notes().iter().take(MAX_NOTES);
    let notes = notes.map(|note| format!("{} at {}:{}", note.text, shown(&note.location.file), note.location.line));
    Diagnostic { message: error.message().into(), place, notes: notes.collect() }
}

/// The file's text and the rest of the line at `at`, unless that could show a secret.
fn excerpt(at: &Location, files: &Files) -> Option<(String, std::ops::Range<usize>)> {
    let text = forelook_yaml::decode(&files.read(&at.file).ok()?).ok()?.into_owned();
    let line_start: usize = text.split_inclusive('\n').take(at.line - 1).map(str::len).sum();
    let line = text[line_start..].lines().next()?;
    let has_secret_object = text.lines().any(|line| line.contains("kind") && line.contains("Secret"));
    let is_yaml =
        at.file.ends_with("Kustomization") || [".yaml", ".yml", ".json"].iter().any(|end| at.file.ends_with(end));
    if !is_yaml
        || has_secret_object
        || (text.contains("secretGenerator") && (line.contains('=') || text.contains("literals")))
    {
        return None;
    }
    let start = line.char_indices().nth(at.column - 1).map_or(line.len(), |(offset, _)| offset);
    let span = line_start + start..line_start + line.len();
    Some((text, span))
}

//! Errors and warnings on standard error, with the lines that they are about.

use std::io::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// A message about a place. Return it from a command, as any other error, to have it shown with its excerpt.
#[derive(Debug, Default)]
pub struct Diagnostic {
    pub message: String,
    pub place: Option<Place>,
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Place {
    pub file: String,
    pub line: Option<usize>,
    /// The file's text, and the bytes to point at. Leave it out where the text could hold a secret.
    pub excerpt: Option<(String, Range<usize>)>,
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn print(&self, level: Level) {
        let mut group = Group::with_title(level.primary_title(&self.message));
        match &self.place {
            Some(Place { file, excerpt: Some((text, span)), .. }) => {
                let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end.max(span.start));
                group = group.element(Snippet::source(text).path(file).annotation(AnnotationKind::Primary.span(span)));
            }
            Some(Place { file, line: Some(line), .. }) => group = group.element(Origin::path(file).line(*line)),
            Some(Place { file, .. }) => group = group.element(Origin::path(file)),
            None => {}
        }
        // Unlike titles and excerpts, notes are not cleaned of control characters by the renderer.
        let notes = self.notes.iter().map(|note| Level::NOTE.message(annotate_snippets::normalize_untrusted_str(note)));
        _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group.elements(notes)]));
    }
}

pub fn print_error(error: &anyhow::Error) {
    match error.downcast_ref::<Diagnostic>() {
        Some(diagnostic) => diagnostic.print(Level::ERROR),
        None => Diagnostic::new(format!("{error:#}")).print(Level::ERROR),
    }
}

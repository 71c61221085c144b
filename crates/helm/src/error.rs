//! Why a chart could not be loaded or rendered.

use std::fmt;
use std::ops::Range;

use forelook_tree::Bytes;

#[derive(Debug, Clone)]
pub struct Error {
    /// A template's `fail` or `required` can put values in it.
    pub message: String,
    pub place: Option<Box<Place>>,
    /// The path that was nil, the chain of includes, each way in which values miss their schema.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Place {
    /// A template is named as Helm names it, after its chart: `web/charts/db/templates/service.yaml`.
    pub file: String,
    /// The text that `span` is in.
    pub text: Bytes,
    pub span: Range<usize>,
    /// The text is the file's output rather than the file, and so can hold secrets.
    pub is_output: bool,
}

impl Place {
    /// Counted from 1.
    pub fn line(&self) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text[..self.span.start.min(self.text.len())]).count()
    }
}

impl Error {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), place: None, notes: Vec::new() }
    }

    pub(crate) fn at(self, file: &str, text: &Bytes, offset: usize) -> Self {
        let place = Place { file: file.into(), text: text.clone(), span: offset..offset, is_output: false };
        Self { place: Some(Box::new(place)), ..self }
    }

    /// Invalid YAML in a document that starts at `start`.
    pub(crate) fn yaml(error: &forelook_yaml::Error, file: &str, text: &Bytes, start: usize) -> Self {
        Self::new(format!("invalid YAML: {}", error.message())).at(file, text, start + error.offset())
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

impl From<forelook_tree::Error> for Error {
    fn from(error: forelook_tree::Error) -> Self {
        Self::new(error)
    }
}

impl From<forelook_template::Error> for Error {
    fn from(error: forelook_template::Error) -> Self {
        let mut notes = Vec::from_iter(error.nil_path().map(|path| format!("`{path}` is not set")));
        // The text given to `tpl` usually comes from values. It is no file, and may be secret.
        let (inside_tpl, trace) = error.trace().split_at(error.trace().iter().take_while(|at| at.is_in_tpl()).count());
        notes.extend(inside_tpl.iter().map(|at| format!("on line {} of the text given to `tpl`", at.line())));
        notes.extend(
            trace.first().and_then(|at| at.definition.as_ref()).map(|name| format!("in the template {name:?}")),
        );
        notes.extend(trace.iter().skip(1).map(|caller| format!("included from {caller}")));
        if error.omitted_callers() > 0 {
            notes.insert(notes.len() - 1, format!("… and {} more calls", error.omitted_callers()));
        }
        let place = trace.first().map(|at| {
            Box::new(Place { file: at.file.clone(), text: at.source.clone(), span: at.span.clone(), is_output: false })
        });
        Self { message: error.message().into(), place, notes }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place.as_deref() {
            Some(place) if place.is_output => write!(f, "{}, line {} of its output: ", place.file, place.line())?,
            Some(place) => write!(f, "{}:{}: ", place.file, place.line())?,
            None => {}
        }
        f.write_str(&self.message)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}

impl std::error::Error for Error {}

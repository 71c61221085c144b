//! What went wrong in a template, and how the render got there.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;

use crate::syntax::Span;

pub(crate) const TPL_FILE: &str = "<tpl>";
/// Callers beyond this many are counted rather than kept.
const MAX_TRACE: usize = 12;

#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone, Default)]
struct Details {
    message: String,
    is_limit: bool,
    nil_path: Option<String>,
    /// The place in the template that is being left, until that template adds its name.
    span: Option<Span>,
    trace: Vec<Location>,
    omitted_callers: usize,
}

/// A place in a template's source.
#[derive(Debug, Clone)]
pub struct Location {
    pub file: String,
    /// The `define` that the place is in.
    pub definition: Option<String>,
    pub source: Bytes,
    pub span: Range<usize>,
}

impl Location {
    /// Whether the source is a text that was given to `tpl`, rather than a file.
    pub fn is_in_tpl(&self) -> bool {
        self.file == TPL_FILE
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.source[..self.span.start]).count()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line())?;
        self.definition.as_ref().map_or(Ok(()), |name| write!(f, " (in {name:?})"))
    }
}

impl Error {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), ..Details::default() }))
    }

    #[cold]
    pub(crate) fn limit(which: String) -> Self {
        let mut error = Self::new(format!("limit exceeded on {which}"));
        error.0.is_limit = true;
        error
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether one of the [`limits`](crate::limits) was passed. Functions that hide errors must not hide these.
    pub fn is_limit(&self) -> bool {
        self.0.is_limit
    }

    /// The path from the template's data, such as `.Values.image`, that was nil where it must not be.
    pub fn nil_path(&self) -> Option<&str> {
        self.0.nil_path.as_deref()
    }

    /// Where it went wrong, and then each call that led there.
    pub fn trace(&self) -> &[Location] {
        &self.0.trace
    }

    /// How many calls are left out before the last of the [`trace`](Self::trace).
    pub fn omitted_callers(&self) -> usize {
        self.0.omitted_callers
    }

    /// Whether the error comes straight from a function, with no place yet.
    pub(crate) fn is_unplaced(&self) -> bool {
        self.0.span.is_none() && self.0.trace.is_empty()
    }

    pub(crate) fn prefixed(mut self, prefix: impl fmt::Display) -> Self {
        self.0.message = format!("{prefix}: {}", self.0.message);
        self
    }

    pub(crate) fn with_nil_path(mut self, path: Option<String>) -> Self {
        self.0.nil_path = path;
        self
    }

    /// Places the error in the current template, unless it has a more exact place already.
    #[cold]
    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Adds the template that the error is leaving to the trace.
    #[cold]
    pub fn within(mut self, file: &str, definition: Option<&[u8]>, source: &Bytes) -> Self {
        if self.0.trace.len() == MAX_TRACE {
            self.0.trace.pop();
            self.0.omitted_callers += 1;
        }
        let span = self.0.span.take().map_or(0..0, Span::range);
        let definition = definition.map(|name| String::from_utf8_lossy(name).into_owned());
        self.0.trace.push(Location { file: file.into(), definition, source: source.clone(), span });
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.trace().first() {
            write!(f, "{place}: ")?;
        }
        f.write_str(self.message())?;
        if let Some(path) = self.nil_path() {
            write!(f, "\n  {path} is not set")?;
        }
        self.trace().iter().skip(1).try_for_each(|caller| write!(f, "\n  called from {caller}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

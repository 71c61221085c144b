//! What went wrong, and where.

use std::fmt::{self, Display};

use forelook_yaml::{Node, Str, parse_nodes, position};

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::error::Error::new(format_args!($($message)*))) };
}
pub(crate) use fail;

/// Where a YAML document starts. The file is a path in the tree, or the URL of something remote.
#[derive(Debug, Clone, Default)]
pub struct Site {
    pub file: Str,
    pub line: usize,
}

/// A place in a file. Both counts start at 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// Keys and indexes below the document at `line`, until [`Error::locate`] has turned them into a position.
    fields: Vec<String>,
}

impl Location {
    fn new(site: &Site, fields: Vec<String>) -> Self {
        Self { file: site.file.to_string(), line: site.line.max(1), column: 1, fields }
    }

    /// Moves down `fields` as far as the file has them.
    fn refine(&mut self, text: &str) -> Option<()> {
        let fields = std::mem::take(&mut self.fields);
        let documents = parse_nodes(text).ok()?;
        let mut node = documents.iter().find(|document| position(text, document.span.start).line >= self.line)?;
        let mut offset = node.span.start;
        for field in fields {
            let Some((start, child)) = child(node, &field) else { break };
            (offset, node) = (start, child);
        }
        let found = position(text, offset);
        (self.line, self.column) = (found.line, found.column);
        Some(())
    }
}

fn child<'a>(node: &'a Node, field: &str) -> Option<(usize, &'a Node)> {
    match node.entry(field) {
        Some((key, value)) => Some((key.span.start, value)),
        None => node.items().get(field.parse::<usize>().ok()?).map(|item| (item.span.start, item)),
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Another place that bears on an error. It reads as "{text} at {location}".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub text: &'static str,
    pub location: Location,
}

/// Why a build failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Details {
    message: String,
    location: Option<Location>,
    notes: Vec<Note>,
    /// The way from the enclosing configuration down to the field at fault, while the error travels up.
    fields: Vec<String>,
    /// Likewise within the object that was being changed.
    object_fields: Vec<String>,
}

impl Error {
    #[cold]
    pub(crate) fn new(message: impl Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), ..Details::default() }))
    }

    /// A syntax error in a text that starts at `site`.
    pub(crate) fn syntax(error: &forelook_yaml::Error, site: &Site) -> Self {
        let (mut located, at) = (Self::new(error.message()), error.position());
        let location = Location::new(site, Vec::new());
        located.0.location = Some(Location { line: location.line + at.line - 1, column: at.column, ..location });
        located
    }

    /// The cause, without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    pub fn file(&self) -> Option<&str> {
        self.location().map(|location| location.file.as_str())
    }

    pub fn line(&self) -> Option<usize> {
        self.location().map(|location| location.line)
    }

    /// The objects involved, then the kustomizations that led here, innermost first.
    pub fn notes(&self) -> &[Note] {
        &self.0.notes
    }

    /// The fault lies in this field or item of the configuration at hand.
    pub(crate) fn in_field(mut self, field: impl Display) -> Self {
        self.0.fields.insert(0, field.to_string());
        self
    }

    /// The fault lies in this field of the object at hand.
    pub(crate) fn below(mut self, field: &str) -> Self {
        self.0.object_fields.insert(0, field.into());
        self
    }

    pub(crate) fn about(mut self, subject: impl Display) -> Self {
        let field = std::mem::take(&mut self.0.object_fields).join(".").replace(".[", "[");
        let separator = if field.is_empty() { "" } else { ": " };
        self.0.message = format!("{subject}: {field}{separator}{}", self.0.message);
        self
    }

    /// Places the error at the object's own field, in the file that declares it.
    pub(crate) fn in_object(mut self, subject: impl Display, site: &Site) -> Self {
        self.0.fields = self.0.object_fields.clone();
        self.about(subject).at(site)
    }

    /// Places the error in the document at `site`, or notes that document if the error has a place already.
    pub(crate) fn at(mut self, site: &Site) -> Self {
        let location = Location::new(site, std::mem::take(&mut self.0.fields));
        match &self.0.location {
            _ if site.file.is_empty() => {}
            None => self.0.location = Some(location),
            Some(_) if location.fields.is_empty() => {}
            Some(_) => self.0.notes.push(Note { text: "included", location }),
        }
        self
    }

    /// For an error in a text that is a field's value: its line within that text becomes part of the message.
    pub(crate) fn inline(mut self) -> Self {
        match self.0.location.take() {
            Some(location) => self.about(format_args!("line {} of the inline text", location.line)),
            None => self,
        }
    }

    pub(crate) fn with_note(mut self, text: &'static str, site: &Site) -> Self {
        if !site.file.is_empty() {
            self.0.notes.push(Note { text, location: Location::new(site, Vec::new()) });
        }
        self
    }

    /// Finds the lines of fields. It is put off until here so that a build that succeeds tracks no positions.
    pub(crate) fn locate(mut self, read: impl Fn(&str) -> Option<String>) -> Self {
        let Details { location, notes, .. } = &mut *self.0;
        let locations = location.iter_mut().chain(notes.iter_mut().map(|note| &mut note.location));
        for location in locations.filter(|location| !location.fields.is_empty()) {
            read(&location.file).and_then(|text| location.refine(&text));
        }
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.location() {
            Some(location) => write!(f, "{location}: {}", self.message()),
            None => f.write_str(self.message()),
        }
    }
}

impl std::error::Error for Error {}

/// Runs `action` on each item of the list `field`, so that an error points at the item.
pub fn each<'a>(
    fields: &'a forelook_yaml::Value,
    field: &str,
    mut action: impl FnMut(&'a forelook_yaml::Value) -> Result<()>,
) -> Result<()> {
    let mut items = fields[field].items().iter().enumerate();
    items.try_for_each(|(index, item)| action(item).map_err(|error| error.in_field(index).in_field(field)))
}

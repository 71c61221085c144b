//! A YAML file read field by field, so that every complaint has a place. None of them quotes a value.

use std::fmt::Display;

use forelook_object::{Failure, Origin};
use forelook_tree::{Files, Kind, path};
use forelook_yaml::{Dialect, Node, Str, Value};

use crate::failure;

/// The directory that relative paths start from.
#[derive(Clone)]
pub(crate) struct Folder {
    pub files: Files,
    pub path: String,
}

impl Folder {
    pub fn at(&self, path: &str) -> Self {
        Self { files: self.files.clone(), path: path.into() }
    }

    /// Where the path in `field` leads, whether or not anything is there.
    pub fn join(&self, field: &Field) -> Result<String, Failure> {
        let relative = field.required_text()?;
        if relative.starts_with('/') {
            return Err(field.problem("must be a relative path"));
        }
        path::join(&self.path, &relative).ok_or_else(|| Failure {
            notes: vec!["a project's root is its Git work tree, or what --project-root names".into()],
            ..field.problem(format_args!("leads outside the root: `{relative}`"))
        })
    }

    /// Where the path in `field` leads, which must exist.
    pub fn find(&self, field: &Field) -> Result<(String, Kind), Failure> {
        let path = self.join(field)?;
        let kind = self.files.kind(&path).and_then(|kind| kind.ok_or_else(|| self.files.not_found(&path)));
        Ok((path, kind.map_err(|error| field.failure(error))?))
    }

    pub fn holds(&self, path: &str) -> bool {
        self.files.kind(path) != Ok(None)
    }

    pub fn read(&self, path: &str) -> Result<Text, Failure> {
        let (file, bytes) = (Str::from(self.files.origin(path)), self.files.read(path).map_err(failure)?);
        let mut text = Text { file, content: String::new(), has_own_lines: true };
        text.content = forelook_yaml::decode(&bytes).map_err(|error| text.invalid(&error))?.into_owned();
        Ok(text)
    }
}

/// The content of a file, or what it gave as a template.
pub(crate) struct Text {
    pub file: Str,
    pub content: String,
    /// Whether a line of `content` is that line of the file, as far as can be told.
    pub has_own_lines: bool,
}

impl Text {
    pub fn failure_on(&self, line: usize, message: impl ToString) -> Failure {
        let origin = Some(Origin { file: self.file.clone(), line: self.has_own_lines.then_some(line) });
        let notes = (!self.has_own_lines).then(|| format!("on line {line} of what the template gives"));
        Failure { origin, notes: Vec::from_iter(notes), ..failure(message) }
    }

    fn failure_at(&self, offset: usize, message: impl ToString) -> Failure {
        self.failure_on(forelook_yaml::position(&self.content, offset).line, message)
    }

    fn invalid(&self, error: &forelook_yaml::Error) -> Failure {
        self.failure_on(error.position().line, format_args!("invalid YAML: {}", error.message()))
    }

    pub fn parse(self) -> Result<Document, Failure> {
        let all = forelook_yaml::parse_all(&self.content, Dialect::Kubernetes).map_err(|error| self.invalid(&error))?;
        let nodes = forelook_yaml::parse_nodes(&self.content).map_err(|error| self.invalid(&error))?;
        let mut documents = all.into_iter().zip(nodes).filter(|(document, _)| !document.value.is_null());
        let (value, node) = documents.next().map(|(document, node)| (document.value, node)).unzip();
        match documents.next() {
            Some((second, _)) => Err(self.failure_at(second.offset, "a second YAML document starts here")),
            None => Ok(Document { text: self, value: value.unwrap_or_default(), node }),
        }
    }
}

pub(crate) struct Document {
    text: Text,
    value: Value,
    node: Option<Node>,
}

impl Document {
    pub fn root(&self) -> Field<'_> {
        let (node, path) = (self.node.as_ref(), String::new());
        Field { text: &self.text, value: &self.value, node, offset: node.map_or(0, |node| node.span.start), path }
    }
}

/// A value in a [`Document`]. One that is absent is null, and has its parent's place.
#[derive(Clone)]
pub(crate) struct Field<'d> {
    pub value: &'d Value,
    text: &'d Text,
    node: Option<&'d Node>,
    offset: usize,
    path: String,
}

impl<'d> Field<'d> {
    pub fn failure(&self, message: impl ToString) -> Failure {
        self.text.failure_at(self.offset, message)
    }

    /// A failure whose message has this field as its subject.
    pub fn problem(&self, predicate: impl Display) -> Failure {
        match self.path.as_str() {
            "" => self.failure(format_args!("the file {predicate}")),
            path => self.failure(format_args!("`{path}` {predicate}")),
        }
    }

    pub fn origin(&self) -> Option<Origin> {
        self.failure("").origin
    }

    fn is_not(&self, wanted: &str) -> Failure {
        self.problem(format_args!("must be {wanted}, not {}", self.value.kind()))
    }

    fn child(&self, key: &str, value: &'d Value) -> Self {
        let entry = self.node.and_then(|node| node.entry(key));
        let path = if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) };
        let offset = entry.map_or(self.offset, |(key, _)| key.span.start);
        Self { value, text: self.text, node: entry.map(|(_, node)| node), offset, path }
    }

    /// As in Go's `encoding/json`, the case of a key does not matter.
    pub fn get(&self, key: &str) -> Self {
        let found = self.value.entries().iter().rfind(|(name, _)| name.eq_ignore_ascii_case(key));
        found.map_or_else(|| self.child(key, &Value::Null), |(name, value)| self.child(name, value))
    }

    pub fn entries(&self) -> Result<Vec<(&'d Str, Self)>, Failure> {
        match self.value {
            Value::Null | Value::Map(_) => {
                Ok(self.value.entries().iter().map(|(key, value)| (key, self.child(key, value))).collect())
            }
            _ => Err(self.is_not("a map")),
        }
    }

    /// The entries whose keys are not among the words in `known`.
    pub fn keys_but(&self, known: &[&str]) -> Result<Vec<Self>, Failure> {
        let is_known =
            |key: &str| known.iter().flat_map(|words| words.split(' ')).any(|word| word.eq_ignore_ascii_case(key));
        Ok(self.entries()?.into_iter().filter(|(key, _)| !is_known(key)).map(|(_, field)| field).collect())
    }

    pub fn items(&self) -> Result<Vec<Self>, Failure> {
        let item = |(index, value)| {
            let node: Option<&Node> = self.node.and_then(|node| node.items().get(index));
            let offset = node.map_or(self.offset, |node| node.span.start);
            Self { value, text: self.text, node, offset, path: format!("{}[{index}]", self.path) }
        };
        match self.value {
            Value::Null | Value::List(_) => Ok(self.value.items().iter().enumerate().map(item).collect()),
            _ => Err(self.is_not("a list")),
        }
    }

    pub fn flag(&self) -> Result<Option<bool>, Failure> {
        match self.value {
            Value::Null | Value::Bool(_) => Ok(self.value.as_bool()),
            _ => Err(self.is_not("true or false")),
        }
    }

    pub fn is_true(&self) -> Result<bool, Failure> {
        Ok(self.flag()? == Some(true))
    }

    /// A scalar as it was written. Null is empty.
    pub fn spelling(&self) -> Result<Str, Failure> {
        match self.value {
            Value::Null | Value::Str(_) => Ok(self.value.text().into()),
            Value::List(_) | Value::Map(_) => Err(self.is_not("a string")),
            _ => Ok(self.node.and_then(Node::text).map_or_else(|| printed(self.value), Str::from)),
        }
    }

    /// tazuna turns a number or a boolean into text, and would make `1.1` of `1.10`.
    pub fn text(&self) -> Result<Str, Failure> {
        let spelling = self.spelling()?;
        if matches!(self.value, Value::Null | Value::Str(_)) || spelling == printed(self.value) {
            return Ok(spelling);
        }
        Err(self.problem(format_args!("is read as {}, which loses its spelling; quote it", self.value.kind())))
    }

    pub fn required_text(&self) -> Result<Str, Failure> {
        Some(self.text()?).filter(|text| !text.is_empty()).ok_or_else(|| self.problem("is required"))
    }

    pub fn texts(&self) -> Result<Vec<Str>, Failure> {
        self.items()?.iter().map(Self::text).collect()
    }

    /// One of `choices`, or empty if it is absent.
    pub fn choice(&self, choices: &[&str]) -> Result<Str, Failure> {
        let chosen = Some(self.text()?).filter(|text| text.is_empty() || choices.contains(&text.as_str()));
        chosen.ok_or_else(|| self.problem(format_args!("must be `{}`", choices.join("` or `"))))
    }

    pub fn required_choice(&self, choices: &[&str]) -> Result<Str, Failure> {
        self.required_text().and_then(|_| self.choice(choices))
    }
}

fn printed(scalar: &Value) -> Str {
    forelook_yaml::to_yaml(scalar).trim_end().into()
}

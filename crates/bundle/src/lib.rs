//! Rendered files as the parts of a Space, the links between them, and functions that edit them.

mod bindings;
mod config_map;
mod documents;
mod fields;
mod formats;
pub mod functions;
pub mod links;
mod lists;
mod names;
mod split;
mod storable;

use std::fmt;

pub use bindings::{bindings, placeholders, provided};
pub use config_map::{follow_config_map, hashed_like, render_config_map};
pub use documents::plain_lines;
pub use forelook_merge::{Format, Place};
use forelook_object::ObjectId;
use forelook_yaml::Value;
pub use formats::{format_of_file, format_of_toolchain, is_uploaded, toolchain};
pub use names::{MAX_SLUG_LENGTH, identity, slug};
pub use split::{MAX_PART_SIZE, split};
pub use storable::check_storable;

/// One file of an upload.
#[derive(Debug, Clone)]
pub struct File {
    /// Its base name, or its path within the directory or archive that was given.
    pub name: String,
    /// How errors name it: the path as typed.
    pub shown: String,
    pub content: Vec<u8>,
}

/// What an upload holds, in the order of its files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Bundle {
    pub parts: Vec<Part>,
    pub skipped_secrets: Vec<ObjectId>,
    pub notes: Vec<String>,
}

/// What one Unit is made from.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// What finds its Unit again in a later upload.
    pub identity: String,
    /// The file's name, or the template's if Helm left a `# Source:` comment. Empty for a created Namespace.
    pub file: String,
    pub shown: String,
    pub line: usize,
    pub format: Format,
    pub text: String,
    /// Null for [`PartKind::AppConfig`].
    pub value: Value,
    pub kind: PartKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PartKind {
    Resource,
    AppConfig,
    /// An annotated ConfigMap, which is the part's value; the text is its content. [`render_config_map`] makes a
    /// ConfigMap of the two fields and that text again.
    ConfigMapData {
        arguments: Vec<String>,
        template: String,
    },
    /// Describes something in the store. Only a Space's slug may be empty.
    Entity {
        entity_type: String,
        slug: String,
    },
}

/// Why an upload is refused. It never quotes a value of a Secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Error {}

impl File {
    fn error(&self, line: impl Into<Option<usize>>, message: impl Into<String>) -> Error {
        Error { file: self.shown.clone(), line: line.into(), message: message.into() }
    }
}

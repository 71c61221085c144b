//! What a step asked of its files, so that the same can be asked of another revision.

use std::sync::{Arc, Mutex, PoisonError};

use crate::changes::{is_same_content, paired};
use crate::{Files, Kind, Tree, path};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    Kind,
    Content,
    Listing,
}

type Read = (Box<str>, Question);

/// Collects reads; see [`Files::recorded_by`].
#[derive(Debug, Clone, Default)]
pub struct Recorder(Arc<Mutex<Vec<Read>>>);

impl Recorder {
    pub(crate) fn record(&self, question: Question, path: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((path.into(), question));
    }

    /// What has been read so far.
    pub fn take(&self) -> Reads {
        let mut reads = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        reads.sort_unstable();
        reads.dedup();
        Reads(reads)
    }
}

/// Each file read, directory listed and path looked for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reads(Vec<Read>);

impl Reads {
    /// Each read as a digit for its question, its path, and a NUL.
    pub fn to_text(&self) -> String {
        self.0.iter().flat_map(|(path, question)| [["0", "1", "2"][*question as usize], path, "\0"]).collect()
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let read = |text: &str| {
            let (digit, path) = text.split_at_checked(1)?;
            Some((
                path.into(),
                *[Question::Kind, Question::Content, Question::Listing].get(digit.parse::<usize>().ok()?)?,
            ))
        };
        text.split_terminator('\0').map(read).collect::<Option<_>>().map(Self)
    }

    /// The files whose content was read.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, question)| *question == Question::Content).map(|(path, _)| &**path)
    }

    /// Every path that was asked about.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| &**path)
    }

    /// All that `files` says to these reads, if it can name each file's content without giving it.
    /// Equal answers mean that whatever made the reads would do exactly the same again.
    pub fn answers(&self, files: &Files) -> Option<Vec<u8>> {
        let (tree, mut answers) = (&**files.tree(), Vec::new());
        for (path, question) in &self.0 {
            let kind = tree.kind(path).ok()?;
            answers.push(kind.map_or(0, |kind| kind as u8 + 1));
            match (question, kind) {
                (Question::Content, Some(Kind::File | Kind::Symlink)) => {
                    answers.extend(tree.content_id(path)?.0.as_bytes());
                }
                (Question::Listing, Some(Kind::Directory)) => {
                    for entry in tree.list(path).ok()?.iter() {
                        answers.push(entry.kind as u8 + 1);
                        answers.extend(entry.name.bytes().chain([0]));
                    }
                    answers.push(0);
                }
                _ => {}
            }
        }
        Some(answers)
    }

    /// The paths, in order, for which `other` would give another answer than `read` did.
    /// With none, whatever made these reads would do exactly the same on `other`.
    pub fn differences(&self, read: &Files, other: &Files) -> Vec<String> {
        self.differences_among(read, other, |_| true)
    }

    /// Like [`Self::differences`], where only the paths that `may_differ` need to be asked about.
    pub fn differences_among(&self, read: &Files, other: &Files, may_differ: impl Fn(&str) -> bool) -> Vec<String> {
        if Arc::ptr_eq(read.tree(), other.tree()) {
            return Vec::new();
        }
        let (read, other) = (&**read.tree(), &**other.tree());
        let mut differences = Vec::new();
        for (path, question) in self.0.iter().filter(|(path, _)| may_differ(path)) {
            // The kind of each path is asked before its content, so a difference there is already listed.
            let is_same_kind = read.kind(path) == other.kind(path);
            match question {
                Question::Kind if !is_same_kind => differences.push(path.to_string()),
                Question::Content if is_same_kind && !is_same_content(read, other, path) => {
                    differences.push(path.to_string());
                }
                Question::Listing if is_same_kind => differences.extend(unshared_entries(read, other, path)),
                _ => {}
            }
        }
        differences.sort_unstable();
        differences.dedup();
        differences
    }
}

fn unshared_entries(one: &dyn Tree, other: &dyn Tree, directory: &str) -> Vec<String> {
    let (Ok(one), Ok(other)) = (one.list(directory), other.list(directory)) else { return vec![directory.into()] };
    if one == other {
        return Vec::new();
    }
    paired(&one, &other).filter(|(_, [a, b])| a != b).map(|(name, _)| path::child(directory, name)).collect()
}

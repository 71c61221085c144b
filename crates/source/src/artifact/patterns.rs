//! Ignore rules as go-git matches them, which is not quite as Git does: each path is judged alone, so a file can be
//! included again although its directory is excluded, and `a/**` matches `a` itself.

use forelook_golang::glob::Glob;

pub const IGNORE_FILE: &str = ".sourceignore";

const SPECIAL: [char; 4] = ['*', '?', '[', '\\'];

pub struct Rule {
    pub is_exception: bool,
    is_for_directories: bool,
    /// Whether it has a `/`, and so is matched from its own directory and not against each name.
    is_anchored: bool,
    parts: Vec<Part>,
    text: String,
    /// What to call the place that it comes from.
    place: String,
    line: usize,
}

enum Part {
    Empty,
    AnyDepth,
    Name(String),
    /// `*` and then plain text, as most of the default rules are.
    Ending(String),
    Glob(Glob),
    /// A malformed pattern matches nothing.
    Never,
}

impl Part {
    fn parse(text: &str, is_anchored: bool) -> Self {
        match text {
            "" => Self::Empty,
            "**" if is_anchored => Self::AnyDepth,
            _ if is_anchored && text.contains("**") => Self::Never,
            _ if text.strip_prefix('*').is_some_and(|rest| !rest.contains(SPECIAL)) => Self::Ending(text[1..].into()),
            _ if text.contains(SPECIAL) => Glob::new(text).map_or(Self::Never, Self::Glob),
            _ => Self::Name(text.into()),
        }
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Name(expected) => expected == name,
            Self::Ending(ending) => name.ends_with(ending),
            Self::Glob(glob) => glob.matches(name),
            Self::Empty | Self::AnyDepth | Self::Never => false,
        }
    }
}

pub fn parse(text: &str, place: &str) -> Vec<Rule> {
    let lines = text.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line)).zip(1..);
    let rules = lines.filter(|(text, _)| !text.starts_with('#') && !text.trim().is_empty());
    rules.map(|(text, line)| Rule::parse(text, place, line)).collect()
}

/// The last rule that matches the path of these `names`, which is the one that decides.
pub fn last_match<'r>(rules: &'r [Rule], names: &[&str], is_directory: bool) -> Option<&'r Rule> {
    rules.iter().rev().find(|rule| rule.matches(names, is_directory))
}

impl Rule {
    fn parse(text: &str, place: &str, line: usize) -> Self {
        let pattern = text.strip_prefix('!').unwrap_or(text);
        let pattern = if pattern.ends_with("\\ ") { pattern } else { pattern.trim_end_matches(' ') };
        let name = pattern.strip_suffix('/').unwrap_or(pattern);
        let is_anchored = name.contains('/');
        Self {
            is_exception: text.starts_with('!'),
            is_for_directories: pattern.ends_with('/'),
            is_anchored,
            parts: name.split('/').map(|part| Part::parse(part, is_anchored)).collect(),
            text: text.trim_end().into(),
            place: place.into(),
            line,
        }
    }

    /// `names` start at the rule's own directory. A rule that matches a directory matches all that is under it.
    fn matches(&self, names: &[&str], is_directory: bool) -> bool {
        let mut names = names.iter();
        let mut has_matched = false;
        let mut may_skip = !self.is_anchored;
        for part in &self.parts {
            match part {
                Part::Empty => may_skip = false,
                Part::AnyDepth => may_skip = true,
                // The first name that fits is taken, and there is no going back.
                _ if std::mem::take(&mut may_skip) && names.any(|name| part.matches(name)) => has_matched = true,
                _ if names.next().is_some_and(|name| part.matches(name)) => has_matched = true,
                _ => return false,
            }
        }
        has_matched && (is_directory || !self.is_for_directories || names.next().is_some())
    }

    pub fn describe(&self) -> String {
        match self.place.as_str() {
            "" => format!("Flux's default rule `{}`", self.text),
            place => format!("the rule `{}` on line {} of {place}", self.text, self.line),
        }
    }
}

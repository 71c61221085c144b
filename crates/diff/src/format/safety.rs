//! Keeps text from a repository from acting as anything but text.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, and those that hide text or change its direction.
pub fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{feff}')
        || matches!(character, '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

/// Makes untrusted text one line that can neither steer a terminal nor give a command to a CI runner.
///
/// ```
/// assert_eq!(forelook_diff::terminal_safe("a\u{1b}[2J\nb"), r"a\u{1b}[2J\nb");
/// ```
pub fn terminal_safe(text: &str) -> Cow<'_, str> {
    let is_escaped = |character| character != '\t' && is_active(character);
    let mut safe = Cow::Borrowed(text);
    if text.contains(is_escaped) {
        let mut escaped = String::with_capacity(text.len());
        for character in text.chars() {
            if is_escaped(character) { escaped.extend(character.escape_default()) } else { escaped.push(character) }
        }
        safe = escaped.into();
    }
    // GitHub and Azure runners obey these anywhere in a line, and GitHub obeys `::` at its start.
    for (command, defused) in [("##[", r"##\["), ("##vso[", r"##vso\[")] {
        if safe.contains(command) {
            safe = safe.replace(command, defused).into();
        }
    }
    if safe.trim_start().starts_with("::") { safe.replacen("::", r"\::", 1).into() } else { safe }
}

/// Appends a line that is safe on a terminal and that cannot end a code fence around the report.
pub fn push_line(out: &mut String, line: &str) {
    let line = terminal_safe(line);
    let content = line.trim_start_matches(' ');
    let indentation = line.len() - content.len();
    let is_fence = indentation < 4 && (content.starts_with("```") || content.starts_with("~~~"));
    _ = writeln!(out, "{}{}{content}", &line[..indentation], if is_fence { "\\" } else { "" });
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AnnotationLevel {
    Notice,
    Warning,
    Error,
}

/// A workflow command, without its line break, that GitHub shows beside `file` and `line`.
pub fn github_annotation(
    level: AnnotationLevel,
    title: &str,
    message: &str,
    file: Option<&str>,
    line: Option<usize>,
) -> String {
    let data =
        |text: &str| text.lines().map(|line| terminal_safe(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A");
    let property = |name: &str, text: &str| format!("{name}={}", data(text).replace(':', "%3A").replace(',', "%2C"));
    let place = file.into_iter().map(|file| property("file", file)).chain(file.and(line).map(|n| format!("line={n}")));
    let properties: Vec<_> = place.chain([property("title", title)]).collect();
    let level = match level {
        AnnotationLevel::Notice => "notice",
        AnnotationLevel::Warning => "warning",
        AnnotationLevel::Error => "error",
    };
    format!("::{level} {}::{}", properties.join(","), data(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_annotation_cannot_be_ended_or_given_properties_by_its_text() {
        let annotation =
            github_annotation(AnnotationLevel::Error, "a::b", "50%\n::error::x\u{1b}", Some("a,line=9.yaml"), Some(3));
        assert_eq!(annotation, r"::error file=a%2Cline=9.yaml,line=3,title=a%3A%3Ab::50%25%0A\::error::x\u{1b}");
    }

    #[test]
    fn runner_commands_and_direction_marks_are_defused() {
        assert_eq!(terminal_safe("  ::add-mask::x"), r"  \::add-mask::x");
        assert_eq!(terminal_safe("a ##[error]b\u{202e}"), r"a ##\[error]b\u{202e}");
        assert!(matches!(terminal_safe("plain → text\twith a tab"), Cow::Borrowed(_)));
    }
}

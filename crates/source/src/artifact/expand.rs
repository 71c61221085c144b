//! An ArtifactGenerator's `pathPattern`, which repeats its artifacts for each directory that matches.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use forelook_golang::regex::{self, Regex};
use forelook_tree::{Files, Kind, path};
use forelook_yaml::Value;

use super::generate::{invalid, locate};
use crate::Error;

/// Names captured from a directory's path, as in `apps/{app}`.
type Captures = BTreeMap<String, String>;

/// An entry of `spec.artifacts` with its placeholders filled in.
#[derive(Debug, PartialEq)]
pub struct Expanded {
    /// To hand to [`generate`](super::generate).
    pub artifact: Value,
    /// The captures in lower case, which become labels of the ExternalArtifact.
    pub labels: BTreeMap<String, String>,
}

/// The artifacts that an ArtifactGenerator's `spec` asks for. With no `pathPattern` they are as written.
pub fn expand<A: Borrow<str> + Ord>(spec: &Value, sources: &BTreeMap<A, Files>) -> Result<Vec<Expanded>, Error> {
    let (pattern, artifacts) = (spec["pathPattern"].text(), spec["artifacts"].items());
    if pattern.is_empty() {
        return Ok(artifacts
            .iter()
            .map(|artifact| Expanded { artifact: artifact.clone(), labels: Captures::new() })
            .collect());
    }
    let each_directory = || {
        let (source, pattern) = locate(pattern, sources)?;
        let (mut expanded, mut names) = (Vec::new(), BTreeSet::new());
        for captures in matching_directories(source, pattern)? {
            for artifact in artifacts {
                let one = instantiate(artifact, &captures)?;
                if !names.insert(one.artifact["name"].text().to_owned()) {
                    return Err(invalid(format!("two artifacts would be named `{}`", one.artifact["name"].text())));
                }
                expanded.push(one);
            }
        }
        Ok(expanded)
    };
    each_directory().map_err(|error| invalid(format!("cannot expand the `pathPattern` `{pattern}`: {error}")))
}

fn matching_directories(source: &Files, pattern: &str) -> Result<Vec<Captures>, Error> {
    let mut found = vec![(String::new(), Captures::new())];
    let mut declared = BTreeSet::new();
    for segment in pattern.split('/') {
        let matcher = compile(segment, &mut declared)?;
        for (directory, outer) in std::mem::take(&mut found) {
            for entry in source.list(&directory)?.iter().filter(|entry| entry.kind == Kind::Directory) {
                let Some(matched) = matcher.captures(&entry.name) else { continue };
                let own = matcher.capture_names().flatten().map(|name| (name.to_owned(), matched[name].to_owned()));
                found.push((path::child(&directory, &entry.name), outer.clone().into_iter().chain(own).collect()));
            }
        }
    }
    Ok(found.into_iter().map(|(_, captures)| captures).collect())
}

fn compile(segment: &str, declared: &mut BTreeSet<String>) -> Result<Regex, Error> {
    let literal = |text: &str| text.chars().map(|next| format!("\\x{{{:x}}}", u32::from(next))).collect();
    let expression = replace(segment, literal, |name| {
        let is_new = declared.insert(name.into());
        if is_new && is_label(name) {
            Ok(format!("(?P<{name}>[^/]+)"))
        } else {
            Err(invalid(format!("`{{{name}}}` is used twice or cannot name a label")))
        }
    })?;
    regex::compile(&format!("^{expression}$")).map_err(invalid)
}

fn instantiate(artifact: &Value, captures: &Captures) -> Result<Expanded, Error> {
    let labels: Captures = captures.iter().map(|(name, value)| (name.clone(), value.to_lowercase())).collect();
    if let Some(value) = labels.values().find(|value| !is_label(value)) {
        return Err(invalid(format!("`{value}` cannot be a label's value")));
    }
    let fill = |parent: &mut Value, field: &str, values: &Captures| {
        let value_of =
            |name: &str| values.get(name).cloned().ok_or_else(|| invalid(format!("it does not capture `{{{name}}}`")));
        replace(parent[field].text(), str::to_owned, value_of).map(|filled| parent.make_map().insert(field, filled))
    };
    let mut artifact = artifact.clone();
    fill(&mut artifact, "name", &labels)?;
    for operation in artifact.make_map().entry("copy").make_list().make_mut() {
        fill(operation, "from", captures)?;
        fill(operation, "to", captures)?;
    }
    let name = artifact["name"].text();
    if name.len() > 253 || !name.split('.').all(|part| is_word(part, "-") && part == part.to_lowercase()) {
        return Err(invalid(format!("`{name}` cannot be an object's name")));
    }
    Ok(Expanded { artifact, labels })
}

/// Rewrites each `{NAME}` of a template, and each stretch of text between them.
fn replace(
    template: &str,
    text: impl Fn(&str) -> String,
    mut placeholder: impl FnMut(&str) -> Result<String, Error>,
) -> Result<String, Error> {
    let (mut replaced, mut rest) = (String::new(), template);
    while let Some(brace) = rest.find(['{', '}']) {
        let is_name = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_')
        };
        let enclosed =
            rest[brace..].strip_prefix('{').and_then(|rest| rest.split_once('}')).filter(|(name, _)| is_name(name));
        let (name, after) = enclosed.ok_or_else(|| invalid(format!("`{template}` has a malformed placeholder")))?;
        replaced += &(text(&rest[..brace]) + &placeholder(name)?);
        rest = after;
    }
    Ok(replaced + &text(rest))
}

fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_word(text, "-_.")
}

/// Letters and digits, with any of `inner` between them.
fn is_word(text: &str, inner: &str) -> bool {
    let is_plain = |next: char| next.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|next| is_plain(next) || inner.contains(next))
}

//! Finding one chart in an index that may list thousands.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use forelook_golang::semver::Version;
use forelook_tree::Bytes;
use forelook_yaml::{Keep, Value, json};
use url::Url;

use crate::once::OnceMap;
use crate::{Chart, Dialect, Error, digest, versions};

/// One pass over the lines finds each chart's section, and only the sections asked for are parsed.
pub struct Index {
    url: Url,
    text: String,
    sections: HashMap<String, Range<usize>>,
    charts: OnceMap<String, Result<Arc<[Entry]>, Error>>,
}

/// One version of a chart.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub version: String,
    pub url: String,
    pub digest: Option<String>,
    created: Option<jiff::Timestamp>,
}

const ENTRY_FIELDS: Keep = Keep::Keys(&[
    ("created", Keep::All),
    ("digest", Keep::All),
    ("name", Keep::All),
    ("type", Keep::All),
    ("urls", Keep::All),
    ("version", Keep::All),
]);

impl Index {
    pub fn new(url: &Url, content: Bytes) -> Result<Self, Error> {
        let text = String::from_utf8(content.into()).map_err(|_| Error::corrupt(url, "the index is not text"))?;
        Ok(Self { url: url.clone(), sections: sections(&text).unwrap_or_default(), text, charts: OnceMap::default() })
    }

    /// The version spelt exactly as asked, or else the highest in range. Of equals, Flux takes the newest and
    /// Helm the first.
    pub fn find(&self, chart: &Chart) -> Result<Entry, Error> {
        let entries = self.charts.get(chart.name.clone(), || self.entries(&chart.name))?;
        let mut best: Vec<_> = entries.iter().filter(|entry| entry.version == chart.version).take(1).collect();
        if best.is_empty() {
            let version_of = |entry: &&Entry| versions::parse(&entry.version, chart.dialect);
            best = versions::highest(self.url.as_str(), &chart.version, entries.iter(), version_of)?;
        }
        let Chart { name, version, .. } = chart;
        match best.into_iter().rev().max_by_key(|entry| entry.created.filter(|_| chart.dialect == Dialect::Flux)) {
            Some(entry) if entry.url.is_empty() => {
                Err(Error::not_found(&self.url, format!("it gives no URL for {name} {}", entry.version)))
            }
            Some(entry) => Ok(entry.clone()),
            None => {
                let error =
                    Error::not_found(&self.url, format!("the chart `{name}` has no version matching `{version}`"));
                let highest = entries.iter().max_by_key(|entry| Version::parse(&entry.version).ok());
                Err(Error { hint: highest.map(|entry| format!("its highest version is {}", entry.version)), ..error })
            }
        }
    }

    fn entries(&self, name: &str) -> Result<Arc<[Entry]>, Error> {
        let chart = [(name, ENTRY_FIELDS)];
        let section = self
            .sections
            .get(name)
            .map(|range| forelook_yaml::parse_pruned(&self.text[range.clone()], &Keep::Keys(&chart)));
        let charts = match section {
            Some(Ok(charts)) if charts.get(name).is_some() => charts,
            // JSON, an unusual layout, an alias to another section, or no such chart.
            _ => {
                let keep = [("apiVersion", Keep::All), ("entries", Keep::Keys(&chart))];
                let whole = forelook_yaml::parse_pruned(&self.text, &Keep::Keys(&keep))
                    .or_else(|error| json::parse(&self.text).map_err(|_| error));
                let whole = whole
                    .map_err(|error| Error::corrupt(&self.url, format!("the index is not valid YAML: {error}")))?;
                if whole["apiVersion"].text().is_empty() {
                    return Err(Error::invalid(&self.url, "it is not a Helm index: it has no `apiVersion`"));
                }
                whole["entries"].clone()
            }
        };
        let versions =
            charts.get(name).ok_or_else(|| Error::not_found(&self.url, format!("it has no chart named `{name}`")))?;
        Ok(versions.items().iter().filter_map(Entry::read).collect())
    }
}

impl Entry {
    /// Helm and Flux drop an entry that is not valid.
    fn read(entry: &Value) -> Option<Self> {
        let version = match &entry["version"] {
            Value::Int(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            other => other.text().into(),
        };
        let is_valid = !entry["name"].is_null()
            && matches!(entry["type"].text(), "" | "application" | "library")
            && Version::parse(&version).is_ok();
        let digest = format!("sha256:{}", entry["digest"].text().trim_start_matches("sha256:").to_lowercase());
        is_valid.then(|| Self {
            version,
            url: entry["urls"].items().first().map_or("", Value::text).into(),
            digest: digest::is_valid(&digest).then_some(digest),
            created: entry["created"].text().parse().ok(),
        })
    }
}

/// Where each chart's key and versions are, if the index is block YAML with an `apiVersion`.
fn sections(text: &str) -> Option<HashMap<String, Range<usize>>> {
    let mut sections = HashMap::default();
    let mut open: Option<(&str, usize)> = None;
    let (mut in_entries, mut has_api_version, mut key_indent) = (false, false, None);
    let mut next = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let start = std::mem::replace(&mut next, end + 1);
        let line = &text[start..end];
        let indent = line
            .bytes()
            .take(key_indent.map_or(usize::MAX, |indent| indent + 1))
            .take_while(|byte| *byte == b' ')
            .count();
        if key_indent.is_some_and(|key_indent| indent > key_indent) {
            continue;
        }
        let content = line[indent..].trim_ascii_end();
        if content.is_empty() || content.starts_with('#') || content == "-" || content.starts_with("- ") {
            continue;
        }
        sections.extend(open.take().map(|(name, from)| (name.to_owned(), from..start)));
        if indent == 0 {
            if content == "---" && (has_api_version || key_indent.is_some()) {
                break;
            }
            in_entries = content == "entries:";
            has_api_version |= content.starts_with("apiVersion: ");
        } else if in_entries {
            if indent != *key_indent.get_or_insert(indent) {
                return None;
            }
            let (key, _) = content.split_once(':')?;
            open = Some((key.trim_matches(['"', '\'']), start));
        }
    }
    sections.extend(open.map(|(name, from)| (name.to_owned(), from..text.len())));
    has_api_version.then_some(sections)
}

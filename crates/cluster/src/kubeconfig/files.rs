//! Kubeconfig files, read and merged as kubectl does.
//!
//! kube's own reader has another YAML parser. It also takes `""` for a value where Go sees none, and refuses the whole
//! file for a fault in an entry that is not used.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use forelook_yaml::{Dialect, Value};

/// Of two files that set the same thing, the first counts.
pub(super) struct Files(pub Vec<File>);

pub(super) struct File {
    pub content: Value,
    /// Where its relative paths start.
    pub folder: PathBuf,
}

/// A context, a cluster or a user.
pub(super) struct Entry<'f> {
    pub fields: &'f Value,
    pub folder: &'f Path,
}

impl File {
    pub fn read(path: &Path) -> Result<Self, String> {
        let unreadable = |cause: &str| format!("cannot read the kubeconfig {}: {cause}", path.display());
        let bytes = std::fs::read(path).map_err(|error| unreadable(&error.to_string()))?;
        let text = forelook_yaml::decode(&bytes).map_err(|error| unreadable(error.message()))?;
        // The parser's own message may quote a password.
        let documents = forelook_yaml::parse_all(&text, Dialect::Kubernetes)
            .map_err(|error| unreadable(&format!("its YAML is invalid at line {}", error.position().line)))?;
        let content = documents.into_iter().next().map(|document| document.value).unwrap_or_default();
        if !content.is_null() && (content.as_map().is_none() || !matches!(content["kind"].text(), "" | "Config")) {
            return Err(unreadable("it is another kind of file"));
        }
        Ok(Self { content, folder: path.parent().unwrap_or(path).into() })
    }
}

impl Files {
    pub fn current_context(&self) -> Option<&str> {
        self.0.iter().map(|file| file.content["current-context"].text()).find(|name| !name.is_empty())
    }

    pub fn context_names(&self) -> BTreeSet<&str> {
        let contexts = self.0.iter().flat_map(|file| file.content["contexts"].items());
        contexts.map(|context| context["name"].text()).collect()
    }

    /// `kind` is `context`, `cluster` or `user`.
    pub fn entry(&self, kind: &str, name: &str) -> Result<Option<Entry<'_>>, String> {
        for File { content, folder } in &self.0 {
            let all = content[format!("{kind}s").as_str()].items();
            match Vec::from_iter(all.iter().filter(|entry| entry["name"].text() == name))[..] {
                [] => {}
                [entry] => return Ok(Some(Entry { fields: &entry[kind], folder })),
                _ => return Err(format!("the kubeconfig has the {kind} {name:?} twice")),
            }
        }
        Ok(None)
    }
}

impl Entry<'_> {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields[key].as_str().filter(|text| !text.is_empty())
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.fields[key].is_true()
    }

    /// The content of the file that `key` names.
    pub fn file(&self, key: &str) -> Result<Option<Vec<u8>>, String> {
        let read = |path: PathBuf| {
            std::fs::read(&path).map_err(|error| format!("cannot read its {key} {}: {error}", path.display()))
        };
        self.text(key).map(|path| read(self.folder.join(path))).transpose()
    }

    /// What `KEY-data` holds, or else the file that `KEY` names.
    pub fn data_or_file(&self, key: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(data) = self.text(&format!("{key}-data")) else { return self.file(key) };
        // `base64` wraps its lines, and Go passes over their ends.
        let decoded = BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
        decoded.map(Some).map_err(|_| format!("its {key}-data is not base64"))
    }
}

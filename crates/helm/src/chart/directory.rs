//! The files of a chart's folder, less what `.helmignore` excludes.

use forelook_golang::glob::Glob;
use forelook_tree::{Files, Kind, path};

use super::File;
use super::load::Loader;
use crate::Error;

const IGNORE_FILE: &str = ".helmignore";
const HIDDEN_TEMPLATES: &str = "templates/.?*";
/// Links are followed, so a folder can hold itself.
const MAX_FOLDER_DEPTH: usize = 64;

pub(super) fn read(files: &Files, root: &str, loader: &mut Loader) -> Result<Vec<File>, Error> {
    files.kind(root)?.ok_or_else(|| files.not_found(root))?;
    let metadata = path::child(root, "Chart.yaml");
    if files.kind(&metadata)?.is_none() {
        return Err(Error::new(format!("not a chart: {}", files.not_found(&metadata))));
    }
    let ignore_file = path::child(root, IGNORE_FILE);
    let text = files.kind(&ignore_file)?.map(|_| files.read(&ignore_file)).transpose()?.unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let lines = text.trim_start_matches('\u{FEFF}').lines().map(str::trim).chain([HIDDEN_TEMPLATES]).zip(1..);
    let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(|(line, number)| {
        Rule::parse(line).map_err(|problem| Error::new(format!("{}:{number}: {problem}", files.origin(&ignore_file))))
    });
    let mut walk = Walk { files, root, rules: rules.collect::<Result<_, _>>()?, loader, found: Vec::new() };
    walk.folder("", 0)?;
    Ok(walk.found)
}

struct Walk<'w> {
    files: &'w Files,
    root: &'w str,
    rules: Vec<Rule>,
    loader: &'w mut Loader,
    found: Vec<File>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &str, depth: usize) -> Result<(), Error> {
        if depth > MAX_FOLDER_DEPTH {
            return Err(Error::new(format!("limit exceeded on folder nesting: more than {MAX_FOLDER_DEPTH} levels")));
        }
        let location = if folder.is_empty() { self.root.into() } else { path::child(self.root, folder) };
        for entry in self.files.list(&location)?.iter() {
            let (relative, full) = (path::child(folder, &entry.name), path::child(&location, &entry.name));
            let kind = match entry.kind {
                Kind::Symlink => self.files.kind(&full)?.ok_or_else(|| self.files.not_found(&full))?,
                kind => kind,
            };
            if self.rules.iter().any(|rule| rule.excludes(&relative, kind == Kind::Directory)) {
                continue;
            }
            if kind == Kind::Directory {
                self.loader.admit(relative.clone(), Default::default())?;
                self.folder(&relative, depth + 1)?;
            } else {
                self.found.push(self.loader.admit(relative, self.files.read(&full)?)?);
            }
        }
        Ok(())
    }
}

struct Rule {
    glob: Glob,
    is_negated: bool,
    is_for_folders: bool,
    is_whole_path: bool,
}

impl Rule {
    fn parse(line: &str) -> Result<Self, String> {
        if line.contains("**") {
            return Err("Helm does not support `**` here".into());
        }
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let bare = pattern.strip_suffix('/').unwrap_or(pattern);
        Ok(Self {
            glob: Glob::new(bare.strip_prefix('/').unwrap_or(bare)).map_err(|error| error.to_string())?,
            is_negated: pattern != line,
            is_for_folders: bare != pattern,
            is_whole_path: bare.contains('/'),
        })
    }

    /// Unlike in Git, `!` brings nothing back: it excludes all that does not match.
    fn excludes(&self, relative: &str, is_folder: bool) -> bool {
        let subject = if self.is_whole_path { relative } else { path::file_name(relative) };
        ((is_folder || !self.is_for_folders) && self.glob.matches(subject)) != self.is_negated
    }
}

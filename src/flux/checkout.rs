//! Finds the root of the repository that a directory is in, and its files.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use forelook_render::discovery;
use forelook_tree::git::Repository;
use forelook_tree::{Files, path};

use super::settings;

pub struct Checkout {
    /// What `spec.path` is relative to.
    pub root: PathBuf,
    pub files: Files,
    /// The directory that was asked for, in `files`.
    pub directory: String,
    pub git: Option<Repository>,
    /// Where `root` is in the Git repository.
    pub prefix: String,
}

impl Checkout {
    pub fn around(directory: &Path) -> anyhow::Result<Self> {
        let real = std::fs::canonicalize(directory)
            .with_context(|| format!("cannot open the path `{}`", directory.display()))?;
        if !real.is_dir() {
            bail!("the path `{}` is not a directory; name the one that Flux is pointed at", directory.display());
        }
        let git = Repository::enclosing(&real)?;
        let work_tree = git.as_ref().and_then(Repository::work_tree).map(std::fs::canonicalize).transpose()?;
        let mut candidates =
            real.ancestors().take_while(|above| work_tree.as_ref().is_none_or(|top| above.starts_with(top)));
        let marked = candidates
            .find(|above| Some(*above) != work_tree.as_deref() && settings::marks_root(&Files::directory(above), ""));
        let root = marked.or(work_tree.as_deref()).unwrap_or_else(|| likely_root(&real)).to_owned();
        let inside = |outer: &Path, inner: &Path| path::from_native(inner.strip_prefix(outer).unwrap_or(Path::new("")));
        let prefix = work_tree.as_deref().map(|top| inside(top, &root)).unwrap_or_default();
        let directory = inside(&root, &real);
        let Some(committable) = git.as_ref().map(Repository::checkout_files).transpose()? else {
            return Ok(Self { files: Files::directory(&root), root, directory, git, prefix });
        };
        // A copy of a repository in an ignored folder, such as a CI job's second checkout, is read as it is.
        if committable.kind(&path::child(&prefix, &directory))?.is_none() {
            let root = marked.unwrap_or_else(|| likely_root(&real)).to_owned();
            let files = Files::directory(&root);
            return Ok(Self { directory: inside(&root, &real), root, files, git: None, prefix: String::new() });
        }
        let files = committable.subtree(&prefix);
        Ok(Self { root, files, directory, git, prefix })
    }

    /// The other copy of this repository that `directory` is in.
    pub fn counterpart(&self, directory: &Path) -> anyhow::Result<Self> {
        let mut other = Self::around(directory)?;
        let real = other.root.join(&other.directory);
        // Outside Git, the same way down from its root says more than a guess does.
        if other.git.is_none() && !self.directory.is_empty() && real.ends_with(&self.directory) {
            other.root = real.ancestors().nth(self.directory.split('/').count()).unwrap_or(&real).to_owned();
            (other.files, other.directory) = (Files::directory(&other.root), self.directory.clone());
        }
        Ok(other)
    }

    /// The same root in another commit. A change that moved it would seem to find everything broken already.
    pub fn root_in(&self, commit: &Files) -> anyhow::Result<Files> {
        let asked = path::child(&self.prefix, &self.directory);
        let marked = path::ancestors(&asked).find(|above| settings::marks_root(commit, above)).unwrap_or_default();
        if marked != self.prefix && commit.kind(&self.prefix)?.is_some() {
            bail!(
                "the change adds, moves or removes `root: true` in {}, so it cannot be compared with its base",
                settings::FILE
            );
        }
        Ok(commit.subtree(&self.prefix))
    }

    pub fn has_commit(&self) -> bool {
        self.git.as_ref().is_some_and(|git| git.resolve("HEAD").is_some())
    }

    pub fn remotes(&self) -> Vec<String> {
        self.git.iter().flat_map(Repository::remotes).flat_map(|(_, urls)| urls).collect()
    }
}

/// Outside Git, the root is the nearest directory from which a path declared in `entry` leads somewhere.
fn likely_root(entry: &Path) -> &Path {
    let paths = discovery::declared_paths(&Files::directory(entry), "");
    entry
        .ancestors()
        .find(|above| paths.iter().any(|path| !path.is_empty() && above.join(path).is_dir()))
        .unwrap_or(entry)
}

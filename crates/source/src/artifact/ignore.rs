//! What is left of a tree once Flux's ignore rules have been applied.

use std::sync::{Arc, LazyLock, OnceLock};

use forelook_tree::{Bytes, Changes, ContentId, Error, Files, Kind, Listing, Memo, Tree, path};

use super::patterns::{self, IGNORE_FILE, Rule, last_match};

static VERSION_CONTROL: LazyLock<Vec<Rule>> = LazyLock::new(|| built_in(".git/ .gitignore .gitmodules .gitattributes"));

/// These apply only to a source that has no rule of its own anywhere.
static DEFAULTS: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    built_in(
        "*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml \
         appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml \
         **/.goreleaser.yml **/.sops.yaml **/.flux.yaml",
    )
});

fn built_in(rules: &str) -> Vec<Rule> {
    patterns::parse(&rules.replace(' ', "\n"), "")
}

/// Whether `changes` touch an ignore file, or `files` has one that is a link and so may lead to any changed file.
pub fn might_change_ignore_rules(changes: &Changes, files: &Files) -> Result<bool, Error> {
    Ok(changes.files().iter().any(|file| path::file_name(file) == IGNORE_FILE)
        || any_ignore_file(&**files.tree(), |_, kind| Ok(kind == Kind::Symlink))?)
}

/// Whether the ignore file of any directory `passes`.
fn any_ignore_file(tree: &dyn Tree, passes: impl Fn(&str, Kind) -> Result<bool, Error>) -> Result<bool, Error> {
    let mut pending = vec![String::new()];
    while let Some(directory) = pending.pop() {
        for entry in tree.list(&directory)?.iter() {
            if entry.kind == Kind::Directory && &*entry.name != ".git" {
                pending.push(path::child(&directory, &entry.name));
            } else if &*entry.name == IGNORE_FILE && passes(&directory, entry.kind)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

#[derive(Clone, Copy, PartialEq)]
pub enum IgnoreFiles {
    Everywhere,
    /// As in a bucket, which also has no built-in rules and no directories of its own.
    RootOnly,
    Unread,
}

pub struct Ignoring {
    files: Files,
    ignore_files: IgnoreFiles,
    from_spec: Vec<Rule>,
    scopes: Memo<Option<Arc<Scope>>>,
    has_own_rules: OnceLock<Result<bool, Error>>,
    /// For each excluded directory that was asked about, whether something in it is included again.
    is_revived: Memo<bool>,
    kinds: Memo<Option<Kind>>,
}

/// The rules of one ignore file, and those of the directories above it.
struct Scope {
    /// How many names lead to its directory.
    depth: usize,
    rules: Vec<Rule>,
    outer: Option<Arc<Scope>>,
}

impl Ignoring {
    pub fn view(files: Files, ignore_files: IgnoreFiles, spec_ignore: &str) -> Files {
        let from_spec = patterns::parse(spec_ignore, "`spec.ignore`");
        let (scopes, is_revived, kinds) = Default::default();
        Files::new(Self { files, ignore_files, from_spec, scopes, has_own_rules: OnceLock::new(), is_revived, kinds })
    }

    fn tree(&self) -> &dyn Tree {
        &**self.files.tree()
    }

    fn rules_in(&self, directory: &str) -> Result<Vec<Rule>, Error> {
        let file = path::child(directory, IGNORE_FILE);
        let is_read = self.ignore_files == IgnoreFiles::Everywhere
            || (self.ignore_files == IgnoreFiles::RootOnly && directory.is_empty());
        if !is_read || self.tree().kind(&file)?.is_none() || self.files.kind(&file) != Ok(Some(Kind::File)) {
            return Ok(Vec::new());
        }
        Ok(patterns::parse(&String::from_utf8_lossy(&self.files.read(&file)?), &format!("`{}`", self.origin(&file))))
    }

    fn scope(&self, directory: &str) -> Result<Option<Arc<Scope>>, Error> {
        self.scopes.get(directory, || {
            let outer = if directory.is_empty() { None } else { self.scope(path::parent(directory))? };
            let rules = self.rules_in(directory)?;
            Ok(if rules.is_empty() {
                outer
            } else {
                Some(Arc::new(Scope { depth: path::ancestors(directory).count() - 1, rules, outer }))
            })
        })
    }

    /// The one question that takes a walk of the whole tree. It is asked only about what a default rule matches.
    fn has_own_rules(&self) -> Result<bool, Error> {
        let search = || any_ignore_file(self.tree(), |directory, _| Ok(!self.rules_in(directory)?.is_empty()));
        self.has_own_rules
            .get_or_init(|| if self.ignore_files == IgnoreFiles::Unread { Ok(false) } else { search() })
            .clone()
    }

    /// Applies `tell` to the rule that excludes `path`, if one does.
    fn excluded_by<T>(&self, path: &str, kind: Kind, tell: impl Fn(&Rule) -> T) -> Result<Option<T>, Error> {
        let is_directory = kind == Kind::Directory;
        let innermost = self.scope(path::parent(path))?;
        let mut scopes = std::iter::successors(innermost.as_deref(), |scope| scope.outer.as_deref());
        let names: Vec<&str> = path.split('/').collect();
        let in_files = || scopes.find_map(|scope| last_match(&scope.rules, &names[scope.depth..], is_directory));
        let mut rule = last_match(&self.from_spec, &names, is_directory).or_else(in_files);
        if rule.is_none() && self.ignore_files != IgnoreFiles::RootOnly {
            rule = last_match(&VERSION_CONTROL, &names, is_directory);
            if rule.is_none() && innermost.is_none() && self.from_spec.is_empty() {
                rule = last_match(&DEFAULTS, &names, is_directory);
                if rule.is_some() && self.has_own_rules()? {
                    rule = None;
                }
            }
        }
        Ok(rule.filter(|rule| !rule.is_exception).map(tell))
    }

    fn is_kept(&self, path: &str, kind: Kind) -> Result<bool, Error> {
        let is_bucket = self.ignore_files == IgnoreFiles::RootOnly;
        let is_included = || Ok(self.excluded_by(path, kind, |_| ())?.is_none());
        match kind {
            Kind::Symlink => Ok(false),
            Kind::File => Ok(!(is_bucket && path == IGNORE_FILE) && is_included()?),
            Kind::Directory if !is_bucket && is_included()? => Ok(true),
            Kind::Directory => self.is_revived.get(path, || {
                super::any_entry(&self.tree().list(path)?, path, &|child, kind| self.is_kept(child, kind))
            }),
        }
    }
}

impl Tree for Ignoring {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        self.kinds.get(path, || match self.tree().kind(path)? {
            Some(kind) if path.is_empty() || self.is_kept(path, kind)? => Ok(Some(kind)),
            _ => Ok(None),
        })
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.tree().read(path)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        super::retain_entries(self.tree().list(directory)?, directory, &|child, kind| self.is_kept(child, kind))
    }

    fn may_have_links(&self) -> bool {
        false
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        self.tree().content_id(path)
    }

    fn origin(&self, path: &str) -> String {
        self.tree().origin(path)
    }

    fn why_absent(&self, path: &str) -> Option<String> {
        match self.tree().kind(path).ok()? {
            None => self.tree().why_absent(path),
            Some(Kind::Symlink) => Some(super::left_out_as_link(&self.origin(path))),
            Some(kind) if self.is_kept(path, kind).ok()? => None,
            Some(kind) => self.excluded_by(path, kind, |rule| format!("it is excluded by {}", rule.describe())).ok()?,
        }
    }
}

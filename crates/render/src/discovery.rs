//! Finds the clusters of a repository: the directories that Flux is pointed at.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use forelook_kustomize::FILE_NAMES;
use forelook_object::ObjectId;
use forelook_source::artifact::{self, Rules};
use forelook_tree::path::ancestors;
use forelook_tree::{ContentId, Files, Kind, path};
use forelook_yaml::{Dialect, Value};
use rayon::prelude::*;

use crate::kinds::ProducerKind;

/// What one file says about where Flux looks.
#[derive(Debug, Clone, Default)]
struct Clues {
    /// Each Kustomization's identity and path.
    kustomizations: Vec<(ObjectId, String)>,
    /// The `sync.path` of a FluxInstance, or of the values of its chart.
    synced: Vec<String>,
    /// What a kustomization file refers to.
    references: Vec<String>,
}

/// Remembers each file's clues, so that looking at a second revision costs only what differs.
#[derive(Default)]
pub struct Finder(Mutex<HashMap<String, (ContentId, Clues)>>);

/// Whether `.krmignore` in `directory` keeps a path below it out of a scan.
pub(crate) fn scan_filter(files: &Files, directory: &str) -> impl Fn(&str) -> bool + use<> {
    let content = files.read(&path::child(directory, ".krmignore")).ok();
    let patterns = content.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    let view = patterns.map(|ignore| artifact::view(&files.subtree(directory), &Rules { ignore, ..Rules::default() }));
    let directory = directory.to_owned();
    move |file| view.as_ref().zip(path::strip(&directory, file)).is_some_and(|(view, file)| view.kind(file) == Ok(None))
}

impl Finder {
    /// The entries of the clusters in or below `directory`. With no sign of any, that is the directory itself.
    pub fn entries(&self, files: &Files, directory: &str) -> Result<Vec<String>, forelook_tree::Error> {
        let is_ignored = scan_filter(files, directory);
        let is_candidate = |file: &String| is_yaml(file) && !is_ignored(file);
        // A directory that itself holds a kustomization or a Flux object was meant as the entry.
        let own = files
            .list(directory)?
            .iter()
            .filter(|entry| entry.kind == Kind::File)
            .map(|entry| path::child(directory, &entry.name))
            .collect::<Vec<_>>();
        let is_entry = |file: &String| {
            FILE_NAMES.contains(&path::file_name(file)) || !self.clues(files, file).kustomizations.is_empty()
        };
        if own.iter().filter(|file| is_candidate(file)).any(is_entry) && !directory.is_empty() {
            return Ok(vec![directory.into()]);
        }
        let all = files.walk(directory)?;
        let clues: Vec<(String, Clues)> = all
            .into_par_iter()
            .filter(is_candidate)
            .map(|file| (self.clues(files, &file), file))
            .map(|(clues, file)| (file, clues))
            .collect();
        let is_directory = |path: &str| files.kind(path) == Ok(Some(Kind::Directory));
        let entries = Survey::new(&clues, &is_directory).entries(directory);
        Ok(if entries.is_empty() { vec![directory.into()] } else { entries.into_iter().collect() })
    }

    fn clues(&self, files: &Files, file: &str) -> Clues {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = known().get(file).cloned();
        if let Some((_, clues)) = earlier.filter(|(id, _)| files.tree().content_id(file) == Some(*id)) {
            return clues;
        }
        let clues = read_clues(files, file).unwrap_or_default();
        let content = files.tree().content_id(file);
        known().extend(content.map(|id| (file.to_owned(), (id, clues.clone()))));
        clues
    }
}

/// The paths of the Kustomizations declared in or below `directory`.
pub fn declared_paths(files: &Files, directory: &str) -> Vec<String> {
    files.walk(directory).unwrap_or_default().iter().flat_map(|file| paths_in(files, file)).collect()
}

/// The paths of the Kustomizations declared in `file`.
pub(crate) fn paths_in(files: &Files, file: &str) -> impl Iterator<Item = String> + use<> {
    let clues = is_yaml(file).then(|| read_clues(files, file)).flatten();
    clues.unwrap_or_default().kustomizations.into_iter().map(|(_, path)| path)
}

pub(crate) fn is_yaml(file: &str) -> bool {
    file.ends_with(".yaml") || file.ends_with(".yml")
}

fn read_clues(files: &Files, file: &str) -> Option<Clues> {
    let bytes = files.read(file).ok()?;
    let text = forelook_yaml::decode(&bytes).ok()?;
    let is_kustomization_file = FILE_NAMES.contains(&path::file_name(file));
    let has = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    if !is_kustomization_file && !has("kustomize.toolkit.fluxcd.io/v") && !has(" sync:") {
        return None;
    }
    let mut clues = Clues::default();
    // Each document is read alone, so that a broken one hides no other; the render reports it.
    for document in text.split("\n---") {
        let value = forelook_yaml::parse(document, Dialect::Kubernetes).unwrap_or_default();
        let (id, spec) = (ObjectId::of(&value), &value["spec"]);
        if ProducerKind::of(&id) == Some(ProducerKind::Kustomization) {
            clues.kustomizations.extend(path::join("", spec["path"].text()).map(|path| (id, path)));
        } else if is_kustomization_file {
            let listed = ["resources", "components", "bases", "patchesStrategicMerge"]
                .into_iter()
                .flat_map(|field| value[field].items());
            let patches = value["patches"].items().iter().map(|patch| &patch["path"]);
            let listed = listed.chain(patches).filter(|entry| !entry.text().is_empty());
            clues.references.extend(listed.filter_map(|entry| path::join(path::parent(file), entry.text())));
        } else {
            let instances: [&Value; 3] = [
                if id.kind == "FluxInstance" { spec } else { &Value::Null },
                &spec["values"]["instance"],
                &value["instance"],
            ];
            clues
                .synced
                .extend(instances.iter().filter_map(|instance| path::join("", instance["sync"]["path"].as_str()?)));
        }
    }
    Some(clues)
}

#[derive(Default)]
struct Survey<'c> {
    /// Each Kustomization's file, identity and path.
    declared: Vec<(&'c str, &'c ObjectId, &'c str)>,
    /// For each path that is built, the files that declare it so.
    built: BTreeMap<&'c str, Vec<&'c str>>,
    /// What a kustomization refers to outside its own directory.
    borrowed: BTreeSet<&'c str>,
    synced: BTreeSet<&'c str>,
    /// By directory, all that its kustomization refers to.
    references: HashMap<&'c str, &'c [String]>,
}

impl<'c> Survey<'c> {
    fn new(clues: &'c [(String, Clues)], is_directory: &dyn Fn(&str) -> bool) -> Self {
        let mut survey = Self::default();
        for (file, clues) in clues {
            if !clues.references.is_empty() {
                survey.references.insert(path::parent(file), &clues.references);
            }
            for (id, path) in &clues.kustomizations {
                survey.declared.push((file, id, path));
                // The root of a source is usually that of another repository.
                if is_directory(path) && (!path.is_empty() || id.name == "flux-system") {
                    survey.built.entry(path).or_default().push(file);
                }
            }
            survey.borrowed.extend(
                clues
                    .references
                    .iter()
                    .filter(|target| !path::contains(path::parent(file), target))
                    .map(String::as_str),
            );
            survey.synced.extend(clues.synced.iter().filter(|path| is_directory(path)).map(String::as_str));
        }
        survey
    }

    /// Whether the kustomization in `directory` leads to `file`.
    fn leads_to(&self, directory: &str, file: &str) -> bool {
        let (mut pending, mut seen) = (vec![directory], BTreeSet::new());
        while let Some(next) = pending.pop() {
            let references = self.references.get(next).into_iter().copied().flatten().map(String::as_str);
            pending.extend(references.filter(|target| seen.insert(*target)));
        }
        seen.contains(file)
    }

    /// Whether something declared outside it builds `path` or a directory above it.
    fn is_reached(&self, path: &str) -> bool {
        ancestors(path).any(|above| {
            let is_built_from_outside =
                self.built.get(above).is_some_and(|files| files.iter().any(|file| !path::contains(above, file)));
            is_built_from_outside || self.borrowed.contains(above)
        })
    }

    fn entries(&self, scope: &str) -> BTreeSet<String> {
        let is_telling =
            |directory: &&str| directory.split('/').any(|name| matches!(name, "clusters" | "cluster" | "flux"));
        let has_usual_root =
            self.declared.iter().any(|(_, id, path)| id.name == "flux-system" && self.built.contains_key(path));
        // A Kustomization that applies its own declaration, or an instance's sync, names an entry outright.
        let is_bootstrap = |(file, id, path): &&(&str, &ObjectId, &str)| {
            self.built.contains_key(path)
                && match id.name == "flux-system" {
                    true => path::contains(path, file) || self.leads_to(path, file),
                    false => {
                        path::contains(path, file) && !self.is_reached(file) && (!has_usual_root || is_telling(path))
                    }
                }
        };
        let anchors =
            self.declared.iter().filter(is_bootstrap).map(|(.., path)| *path).chain(self.synced.iter().copied());
        let anchors: BTreeSet<&str> = anchors.filter(|path| path::contains(scope, path)).collect();
        // Otherwise an entry shows only by declaring Kustomizations that nothing leads to.
        let is_loose = |file: &&str| !self.is_reached(file) && !ancestors(file).any(|above| anchors.contains(above));
        let mut loose: BTreeSet<&str> =
            topmost(&self.declared.iter().map(|(file, ..)| *file).filter(is_loose).map(path::parent).collect());

        if !anchors.is_empty() {
            loose.retain(|directory| {
                anchors.iter().any(|anchor| path::parent(anchor) == path::parent(directory))
                    && !self.has_target(directory)
            });
            return topmost(&anchors).into_iter().chain(loose).map(String::from).collect();
        }
        if loose.iter().any(is_telling) {
            loose.retain(is_telling);
        }
        // Directories whose Kustomizations never share a name are parts of one cluster.
        let mut owners: HashMap<&ObjectId, &str> = HashMap::default();
        let mut parts = self
            .declared
            .iter()
            .filter_map(|(file, id, _)| Some((*id, ancestors(file).find(|above| loose.contains(above))?)));
        let is_one_cluster = parts.all(|(id, part)| *owners.entry(id).or_insert(part) == part);
        let common = loose
            .first()
            .and_then(|first| ancestors(first).find(|above| loose.iter().all(|other| path::contains(above, other))));
        let whole = [Some(scope).filter(|scope| !scope.is_empty()), common]
            .into_iter()
            .flatten()
            .find(|directory| !self.has_target(directory));
        match whole.filter(|whole| is_one_cluster && path::file_name(whole) != "clusters") {
            Some(whole) => BTreeSet::from([whole.into()]),
            None => loose.into_iter().map(String::from).collect(),
        }
    }

    /// Whether a Kustomization builds something in `directory`.
    fn has_target(&self, directory: &str) -> bool {
        self.built.keys().any(|built| path::contains(directory, built))
    }
}

fn topmost<'p>(paths: &BTreeSet<&'p str>) -> BTreeSet<&'p str> {
    paths.iter().copied().filter(|path| !ancestors(path).skip(1).any(|above| paths.contains(above))).collect()
}

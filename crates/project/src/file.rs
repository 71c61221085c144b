//! The project file: its includes, the rules for its list of Manifests, and which of them are selected.

use std::collections::BTreeMap;

use forelook_object::Failure;
use forelook_yaml::{Dialect, Str, Value};

use crate::context::Context;
use crate::document::{Document, Field, Folder};
use crate::{GROUP, failure, template};

const SPEC_KEYS: &str = "manifests minimumSupportedTazunaVersion environments providers tests tfstates \
    context_matches context_match_mode contextMatches contextMatchMode serverMatches clusterUID";
const MANIFEST_KEYS: &str =
    "name description type path tags dependsOn includes tests kustomize helmfile oras genesisSecret";

/// Whether `text` is meant as a project file rather than as Kubernetes objects. It need not be a valid one.
pub fn is_project(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}');
    let first = forelook_yaml::parse(text, Dialect::Kubernetes).unwrap_or_default();
    if first["metadata"].is_null() && !first["spec"]["manifests"].is_null() {
        return true;
    }
    // A template need not be YAML until it is expanded.
    let top_level = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
    match first["kind"].as_str().or_else(|| top_level("kind:")) {
        Some(kind) => kind.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\'']) == "Tazuna",
        None => top_level("spec:").is_some() && top_level("metadata:").is_none(),
    }
}

pub(crate) struct Project {
    root: Document,
    /// For each entry of the root's `manifests`, the files that take its place.
    included: Vec<Vec<Document>>,
}

pub(crate) struct Manifest<'p> {
    pub name: Str,
    pub field: Field<'p>,
}

impl Project {
    pub fn read(folder: &Folder, file: &str, context: &Context) -> Result<Self, Failure> {
        let read = |file: &str| {
            let document = template::project(folder.read(file)?, &context.options.environment)?.parse()?;
            let top = document.root();
            top.get("apiVersion").choice(&[&format!("{GROUP}/v1")])?;
            top.get("kind").choice(&["Tazuna"])?;
            context.expect_keys(&top, "apiVersion kind metadata spec")?;
            context.expect_keys(&top.get("spec"), SPEC_KEYS)?;
            Ok(document)
        };
        let root: Document = read(file)?;
        let listed = root.root().get("spec").get("manifests");
        if listed.items()?.is_empty() {
            return Err(listed.problem("must list at least one Manifest"));
        }
        let include = |include: &Field| read(&folder.find(&include.get("path"))?.0);
        let includes = |entry: &Field| entry.get("includes").items()?.iter().map(include).collect();
        let included = listed.items()?.iter().map(includes).collect::<Result<_, Failure>>()?;
        Ok(Self { root, included })
    }

    fn manifests(&self, context: &Context) -> Result<Vec<Manifest<'_>>, Failure> {
        fn listed(document: &Document) -> Result<Vec<Field<'_>>, Failure> {
            document.root().get("spec").get("manifests").items()
        }
        let mut fields = Vec::new();
        for (entry, included) in listed(&self.root)?.into_iter().zip(&self.included) {
            fields.extend(included.is_empty().then_some(entry));
            for document in included {
                let manifests = listed(document)?;
                if manifests.is_empty() {
                    context.warn("EmptyInclude", document.root().problem("is included, and lists no Manifest"));
                }
                fields.extend(manifests);
            }
        }
        let manifest = |field| {
            context.expect_keys(&field, MANIFEST_KEYS)?;
            if !field.get("includes").items()?.is_empty() {
                return Err(field.get("includes").problem("is not allowed in a file that is itself included"));
            }
            Ok(Manifest { name: field.get("name").text()?, field })
        };
        fields.into_iter().map(manifest).collect()
    }

    /// The Manifests to render, in file order.
    pub fn select(&self, context: &Context) -> Result<Vec<Manifest<'_>>, Failure> {
        let (manifests, options) = (self.manifests(context)?, context.options);
        check_names(&manifests, context);
        check_dependencies(&manifests)?;
        let environments = self.root.root().get("spec").get("environments");
        let is_declared = environments.value.is_null() || environments.value.get(&options.environment).is_some();
        if !is_declared && !options.environment.is_empty() {
            context.warn("UnknownEnvironment", environments.problem(format_args!("has no `{}`", options.environment)));
        }
        let (mut selected, mut unmatched) = (Vec::new(), options.tags.clone());
        for manifest in manifests {
            let tags = manifest.field.get("tags").texts()?;
            let is_carried = |wanted: &String| tags.iter().any(|tag| tag == wanted);
            unmatched.retain(|wanted| !is_carried(wanted));
            if !options.tags.is_empty() && !options.tags.iter().any(is_carried) {
                continue;
            }
            if manifest.name.is_empty() {
                context.warn("NamelessManifest", manifest.field.problem("has no name, and is skipped"));
            } else if manifest.field.get("type").value != &Value::from("genesissecret") {
                selected.push(manifest);
            }
        }
        for tag in unmatched {
            context.warn("UnusedTag", failure(format_args!("no Manifest has the tag `{tag}`")));
        }
        Ok(selected)
    }
}

fn check_names(manifests: &[Manifest], context: &Context) {
    let mut seen = std::collections::BTreeSet::new();
    for Manifest { name, field } in manifests.iter().filter(|manifest| !manifest.name.is_empty()) {
        let problem = match name.as_str() {
            _ if !seen.insert(name) => "is used twice",
            "_metadata" => "is reserved",
            _ if name.chars().all(|next| next.is_ascii_alphanumeric() || "_-".contains(next)) => continue,
            _ => "may hold only letters, digits, `_` and `-`",
        };
        context.warn("InvalidManifestName", field.get("name").failure(format_args!("the name `{name}` {problem}")));
    }
}

/// `dependsOn` orders nothing here, but tazuna applies nothing while it is wrong.
fn check_dependencies(manifests: &[Manifest]) -> Result<(), Failure> {
    let mut waiting = BTreeMap::new();
    for Manifest { name, field } in manifests {
        let field = field.get("dependsOn");
        let needed = field.texts()?;
        if let Some(unknown) = needed.iter().find(|needed| manifests.iter().all(|other| other.name != **needed)) {
            return Err(field.problem(format_args!("names `{unknown}`, which is no Manifest")));
        }
        waiting.insert(name, (field, needed));
    }
    loop {
        let is_ready = |needed: &[Str]| needed.iter().all(|needed| !waiting.contains_key(needed));
        let ready = Vec::from_iter(waiting.iter().filter(|(_, (_, needed))| is_ready(needed)).map(|(name, _)| *name));
        match waiting.first_key_value() {
            None => return Ok(()),
            Some((_, (field, _))) if ready.is_empty() => {
                let names = Vec::from_iter(waiting.keys().map(|name| name.as_str())).join(", ");
                return Err(field.problem(format_args!("leads into a cycle, which holds up {names}")));
            }
            Some(_) => ready.into_iter().for_each(|name| _ = waiting.remove(name)),
        }
    }
}

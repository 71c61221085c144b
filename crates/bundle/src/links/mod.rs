//! Which objects of a bundle depend on which.

mod cycles;
mod selectors;

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use forelook_object::schema::{self, Scope};
use forelook_object::{Reference, all_references, api_group};
use forelook_yaml::Value;

use crate::names::{is_core, name_of, namespace_of};

/// `from` depends on `to`. Both are indexes into the objects.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// `reference:<apiVersion>/<Kind>`, `selector` or `crd`.
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inferred {
    /// Without cycles, one for a pair, in order of `from` and `to`.
    pub links: Vec<Edge>,
    /// Each dropped edge with the cycle that it closed, which runs from its `to` to its `from`.
    pub broken: Vec<(Edge, Vec<usize>)>,
    /// What an object names that is not there, such as `v1/Secret "token"`.
    pub unresolved: Vec<(usize, String)>,
}

/// Why there is an edge, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Selector,
    Definition,
    Namespace,
    CrossScopeReference,
    Reference,
}

/// In a cycle the least is dropped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    cause: Cause,
    from: usize,
    to: usize,
}

/// `namespace` is that of the release. Values that are no Kubernetes objects get no links.
pub fn infer(objects: &[&Value], namespace: &str) -> Inferred {
    let index = Index::new(objects, namespace);
    let mut candidates = selectors::candidates(objects, &index.homes);
    let mut unresolved = Vec::new();
    for from in 0..objects.len() {
        let mut missing = index.follow(from, &mut candidates);
        missing.sort();
        missing.dedup();
        unresolved.extend(missing.into_iter().map(|target| (from, target)));
    }
    candidates.retain(|it| it.from != it.to);
    candidates.sort_unstable_by_key(|it| (it.from, it.to, Reverse(it.cause)));
    candidates.dedup_by_key(|it| (it.from, it.to));
    let broken = cycles::break_all(objects.len(), &mut candidates);
    let edge = |Candidate { cause, from, to }| {
        let reason = match cause {
            Cause::Selector => "selector".into(),
            Cause::Definition => "crd".into(),
            _ => format!("reference:{}/{}", objects[to]["apiVersion"].text(), objects[to]["kind"].text()),
        };
        Edge { from, to, reason }
    };
    Inferred {
        links: candidates.into_iter().map(edge).collect(),
        broken: broken.into_iter().map(|(candidate, cycle)| (edge(candidate), cycle)).collect(),
        unresolved,
    }
}

struct Index<'v> {
    objects: &'v [&'v Value],
    /// The namespace of each object; empty if it has none, or none is known.
    homes: Vec<&'v str>,
    /// By group, kind and name, and then by namespace.
    named: HashMap<(&'v str, &'v str, &'v str), HashMap<&'v str, usize>>,
    /// The CRD of each group and kind.
    definitions: HashMap<(&'v str, &'v str), (usize, Scope)>,
}

impl<'v> Index<'v> {
    fn new(objects: &'v [&'v Value], release: &'v str) -> Self {
        let definitions: HashMap<_, _> = (objects.iter().enumerate())
            .filter_map(|(at, object)| schema::defined_by(object).map(|(kind, scope)| (kind, (at, scope))))
            .collect();
        let release = if release.is_empty() { only_namespace(objects) } else { release };
        let home = |object: &&'v Value| match definitions.get(&(api_group(object), object["kind"].text())) {
            Some((_, Scope::Cluster)) => "",
            _ if object["kind"].is_null() => "",
            _ => namespace_of(object, release),
        };
        let homes: Vec<_> = objects.iter().map(home).collect();
        let mut named: HashMap<_, HashMap<_, _>> = HashMap::default();
        for (at, object) in objects.iter().enumerate() {
            named.entry((api_group(object), object["kind"].text(), name_of(object))).or_default().insert(homes[at], at);
        }
        Self { objects, homes, named, definitions }
    }

    /// Adds an edge for each object that `from` names, and returns what it names in vain.
    fn follow(&self, from: usize, edges: &mut Vec<Candidate>) -> Vec<String> {
        let (object, home) = (self.objects[from], self.homes[from]);
        let mut link = |cause, to: &usize| edges.push(Candidate { cause, from, to: *to });
        let namespace = |name| self.named.get(&("", "Namespace", name)).and_then(|found| found.get(""));
        let definition = self.definitions.get(&(api_group(object), object["kind"].text()));
        definition.into_iter().for_each(|(to, _)| link(Cause::Definition, to));
        // A missing Namespace is not reported: the platform usually provides it.
        namespace(home).into_iter().for_each(|to| link(Cause::Namespace, to));
        let mut missing = Vec::new();
        for reference in all_references(object).iter().filter(|it| !it.name.text().is_empty()) {
            let Reference { group, version, kind, name, holder, .. } = *reference;
            namespace(holder["namespace"].text()).into_iter().for_each(|to| link(Cause::Namespace, to));
            let wanted = reference.namespace_or(home);
            let found = self.named.get(&(group, kind, name.text()));
            let targets: Vec<_> = match found {
                // It grants access to that name in any namespace.
                Some(found) if object["kind"].text() == "ClusterRole" => found.values().collect(),
                _ => found.and_then(|found| found.get(wanted).or(found.get(""))).into_iter().collect(),
            };
            if targets.is_empty() && !is_built_in(kind, name.text()) {
                let kind: Vec<_> = [group, version, kind].into_iter().filter(|it| !it.is_empty()).collect();
                missing.push(format!("{} \"{}\"", kind.join("/"), name.text()));
            }
            for to in targets {
                link(if self.homes[*to] == home { Cause::Reference } else { Cause::CrossScopeReference }, to);
            }
        }
        missing
    }
}

/// Charts state the namespace of some objects only. If those agree, the rest are taken to be there too.
fn only_namespace<'v>(objects: &[&'v Value]) -> &'v str {
    let stated = objects.iter().map(|it| if is_core(it, "Namespace") { name_of(it) } else { namespace_of(it, "") });
    let stated: HashSet<_> = stated.filter(|name| !name.is_empty()).collect();
    stated.iter().next().filter(|_| stated.len() == 1).copied().unwrap_or_default()
}

/// Whether every cluster has it.
fn is_built_in(kind: &str, name: &str) -> bool {
    match kind {
        "ClusterRole" => matches!(name, "admin" | "cluster-admin" | "edit" | "view") || name.starts_with("system:"),
        "ConfigMap" => matches!(name, "extension-apiserver-authentication" | "kube-root-ca.crt"),
        "PriorityClass" => name.starts_with("system-"),
        "Role" => name == "extension-apiserver-authentication-reader",
        "ServiceAccount" => name == "default",
        _ => false,
    }
}

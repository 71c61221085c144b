//! Permissions that a change grants.

use std::collections::{BTreeMap, BTreeSet};

use forelook_object::Producer;
use forelook_yaml::Value;

use super::{Examiner, MOST_NAMED};
use crate::compare::delta::Delta;
use crate::compare::roster::shown_id;
use crate::format::words::{first_lines, some_of};
use crate::report::{Consequence, ConsequenceKind, Status};

impl Examiner<'_, '_> {
    /// `deltas` are those of `producer`.
    pub(super) fn permissions(&mut self, producer: &Producer, deltas: &[Delta]) {
        let (mut subjects, mut details) = (Vec::new(), Vec::new());
        for delta in deltas.iter().filter(|it| it.id.group == "rbac.authorization.k8s.io" && it.caveat.is_none()) {
            let [old, Some(new)] = delta.objects.each_ref().map(Option::as_deref) else { continue };
            let old = old.unwrap_or(&Value::Null);
            let grant = if delta.id.kind.ends_with("Binding") {
                new_subjects(delta, old, new)
            } else {
                new_rules(delta, old, new)
            };
            subjects.extend(grant.is_some().then(|| delta.id.clone()));
            details.extend(grant);
        }
        if let Some(first) = subjects.first() {
            let consequence =
                Consequence::new(ConsequenceKind::Rbac, first, format!("{} widens access", shown_id(producer)));
            self.report(Consequence { subjects, ..consequence.with(first_lines(details, MOST_NAMED)) });
        }
    }
}

fn new_subjects(delta: &Delta, old: &Value, new: &Value) -> Option<String> {
    let role = |binding: &Value| format!("{} {}", binding["roleRef"]["kind"].text(), binding["roleRef"]["name"].text());
    let names = |binding: &Value| -> BTreeSet<String> {
        let name = |subject: &Value| match (subject["kind"].text(), subject["name"].text()) {
            ("ServiceAccount", name) => {
                format!("ServiceAccount {}/{name}", subject["namespace"].as_str().unwrap_or(&delta.id.namespace))
            }
            (kind, name) => format!("{kind} {name}"),
        };
        binding["subjects"].items().iter().map(name).collect()
    };
    let before = if role(old) == role(new) { names(old) } else { BTreeSet::new() };
    let gained: Vec<_> = names(new).into_iter().filter(|name| !before.contains(name)).collect();
    let scope = match delta.id.kind.as_str() {
        "RoleBinding" => format!("in namespace {}", delta.id.namespace),
        _ => "in the whole cluster".into(),
    };
    (!gained.is_empty()).then(|| format!("{} is granted to {} {scope}", role(new), some_of(&gained, 3)))
}

fn new_rules(delta: &Delta, old: &Value, new: &Value) -> Option<String> {
    let aggregations = |role: &Value| -> BTreeSet<String> {
        let labels = role["metadata"]["labels"].entries().iter().filter(|(_, value)| value.text() == "true");
        labels.filter_map(|(key, _)| Some(key.split_once("aggregate-to-")?.1.to_owned())).collect()
    };
    let joined: Vec<_> = aggregations(new).difference(&aggregations(old)).cloned().collect();
    if !joined.is_empty() {
        return Some(format!("{} is aggregated to {}", delta.id, joined.join(", ")));
    }
    // A new role grants nothing until it is bound, and its binding is reported.
    if delta.status() == Status::Added {
        return None;
    }
    let mut verbs_by_target: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    let previous = old["rules"].items();
    for rule in new["rules"].items().iter().filter(|rule| !previous.contains(rule)) {
        for target in targets(rule) {
            for verb in
                texts(&rule["verbs"]).filter(|verb| !previous.iter().any(|old| allows(old, &target, verb, rule)))
            {
                verbs_by_target.entry(target.to_string()).or_default().insert(verb);
            }
        }
    }
    let mut targets_by_verbs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    verbs_by_target.into_iter().for_each(|(target, verbs)| targets_by_verbs.entry(verbs).or_default().push(target));
    let grant = |(verbs, targets): (BTreeSet<&str>, Vec<String>)| {
        format!("{} on {}", Vec::from_iter(verbs).join(", "), some_of(&targets, MOST_NAMED))
    };
    let mut grants: Vec<_> = targets_by_verbs.into_iter().map(grant).collect();
    let selectors = |role: &Value| role["aggregationRule"]["clusterRoleSelectors"].items().to_vec();
    if selectors(new).iter().any(|selector| !selectors(old).contains(selector)) {
        grants.push("the rules of further roles".into());
    }
    (!grants.is_empty()).then(|| format!("{} gains {}", delta.id, grants.join("; ")))
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.items().iter().map(Value::text)
}

enum Target<'r> {
    Resource { group: &'r str, resource: &'r str },
    Url(&'r str),
}

impl std::fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Resource { group: "", resource: name } | Self::Url(name) => f.write_str(name),
            Self::Resource { group, resource } => write!(f, "{group}/{resource}"),
        }
    }
}

fn targets(rule: &Value) -> impl Iterator<Item = Target<'_>> {
    let in_group = |group| texts(&rule["resources"]).map(move |resource| Target::Resource { group, resource });
    texts(&rule["apiGroups"]).flat_map(in_group).chain(texts(&rule["nonResourceURLs"]).map(Target::Url))
}

/// Whether `old` already allows a verb on a target, for all the names that `new` allows it for.
fn allows(old: &Value, target: &Target, verb: &str, new: &Value) -> bool {
    let lists = |field, wanted: &str| texts(&old[field]).any(|listed| listed == "*" || listed == wanted);
    let (old_names, new_names) = (old["resourceNames"].items(), new["resourceNames"].items());
    let covers_names =
        old_names.is_empty() || !new_names.is_empty() && new_names.iter().all(|it| old_names.contains(it));
    lists("verbs", verb)
        && match target {
            Target::Resource { group, resource } => {
                lists("apiGroups", group) && lists("resources", resource) && covers_names
            }
            Target::Url(url) => texts(&old["nonResourceURLs"])
                .any(|listed| listed == *url || listed.strip_suffix('*').is_some_and(|start| url.starts_with(start))),
        }
}

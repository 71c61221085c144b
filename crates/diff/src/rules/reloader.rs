//! The ConfigMaps and Secrets for which Stakater's Reloader restarts a workload.

use std::collections::BTreeMap;

use forelook_object::{ObjectId, references};
use forelook_yaml::Value;

use crate::compare::delta::Delta;

const RELOADER: &str = "reloader.stakater.com";

/// The changed ConfigMaps and Secrets.
type Configs<'d, 'c> = BTreeMap<&'d ObjectId, &'d Delta<'c>>;

pub fn watched_by<'d, 'c>(workload: &Value, configs: &Configs<'d, 'c>) -> Vec<&'d Delta<'c>> {
    let holders = [workload, &workload["spec"]["template"]].map(|holder| &holder["metadata"]["annotations"]);
    let Some(annotations) = holders.iter().find(|it| it.entries().iter().any(|(key, _)| key.contains(RELOADER))) else {
        return Vec::new();
    };
    let is_set = |annotations: &Value, key: String| annotations[&key].text() == "true";
    let is_marked = |config: &Delta, name| {
        is_set(&config.latest.object.value["metadata"]["annotations"], format!("{RELOADER}/{name}"))
    };
    let listed = |key: String| annotations[&key].text().split(',').map(str::trim).filter(|name| !name.is_empty());
    let (used, namespace) = (references(workload), workload["metadata"]["namespace"].text());
    let mut watched = Vec::new();
    for (kind, prefix) in [("ConfigMap", "configmap"), ("Secret", "secret")] {
        let is_automatic = |config: &&Delta| {
            is_set(annotations, format!("{RELOADER}/auto"))
                || is_set(annotations, format!("{prefix}.{RELOADER}/auto"))
                || is_set(annotations, format!("{RELOADER}/search")) && is_marked(config, "match")
        };
        let is_excluded = |config: &Delta| {
            is_marked(config, "ignore")
                || listed(format!("{prefix}s.exclude.{RELOADER}/reload")).any(|name| name == config.latest.id.name)
        };
        let own = used.iter().filter(|id| id.kind == kind && id.namespace == namespace);
        let automatic = own.filter_map(|id| configs.get(id).copied()).filter(is_automatic);
        let named = listed(format!("{prefix}.{RELOADER}/reload"))
            .flat_map(|pattern| matching(&ObjectId::new("", kind, namespace, pattern), configs));
        watched.extend(automatic.chain(named).filter(|config| !is_excluded(config)));
    }
    watched
}

/// The name in `pattern` is a regular expression, though most are plain names, which need no search.
fn matching<'d, 'c>(pattern: &ObjectId, configs: &Configs<'d, 'c>) -> Vec<&'d Delta<'c>> {
    let is_plain = pattern.name.chars().all(|next| next.is_ascii_alphanumeric() || next == '-');
    let expression = (!is_plain).then(|| forelook_golang::regex::compile(&format!("^{}$", pattern.name)));
    let Some(Ok(expression)) = expression else { return configs.get(pattern).copied().into_iter().collect() };
    let is_match = |id: &ObjectId| {
        (&id.kind, &id.namespace) == (&pattern.kind, &pattern.namespace)
            && (id.name == pattern.name || expression.is_match(&id.name))
    };
    configs.iter().filter(|(id, _)| is_match(id)).map(|(_, config)| *config).collect()
}

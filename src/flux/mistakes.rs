//! A command that was aimed at nothing: the wrong directory, name or namespace. It must not pass as a success.

use std::collections::BTreeSet;

use anyhow::bail;
use forelook_diff::ProducerFilter;
use forelook_object::{Producer, State};
use forelook_render::{Rendering, discovery};
use forelook_tree::path;

use super::{Project, RenderedCluster, problems};

/// The files that mark a directory as another command's, each with what to say of it.
const OTHER_INPUTS: [(&str, &str); 2] = [
    ("Chart.yaml", "a Helm chart, which `forelook template` renders"),
    ("tazuna.yaml", "a tazuna project, which `forelook build -f` and `forelook plan -f` read"),
];

pub fn check(project: &Project, clusters: &[RenderedCluster], filter: &ProducerFilter) -> anyhow::Result<()> {
    let sides = || clusters.iter().flat_map(|cluster| cluster.base.iter().chain([&cluster.head]));
    let producers = || sides().flat_map(|side| &side.producers);
    let has_failure = || producers().any(is_failed);
    if let [cluster] = clusters {
        check_entry(project, cluster)?;
    }
    if let Some(name) = &filter.name
        && !producers().any(|producer| filter.matches(&producer.id))
    {
        if has_failure() {
            problems::print_failures(project, clusters, &|_, _| true);
        }
        let unnamed = ProducerFilter { name: None, ..filter.clone() };
        let names = producers().filter(|producer| unnamed.matches(&producer.id)).map(|producer| &*producer.id.name);
        let advice = match closest(name, names) {
            _ if name.contains('/') => "; give a namespace with -n, and a directory with -p".into(),
            Some(meant) => format!("; did you mean `{meant}`?"),
            None => String::new(),
        };
        let place = filter.namespace.as_ref().map(|name| format!(" in the namespace `{name}`")).unwrap_or_default();
        bail!("there is no {} named `{name}`{place}{advice}", filter.kind.as_deref().unwrap_or("producer"));
    }
    if let Some(namespace) = &filter.namespace
        && !has_failure()
        && !producers().any(|producer| producer.id.namespace == *namespace)
    {
        let used = Vec::from_iter(BTreeSet::from_iter(producers().map(|producer| &producer.id.namespace)));
        bail!(
            "--namespace chooses producers, such as Kustomizations, and there is none in `{namespace}`; they are in {}",
            problems::some_of(&used)
        );
    }
    Ok(())
}

fn is_failed(producer: &Producer) -> bool {
    matches!(producer.state, State::Failed(_))
}

/// Refuses a directory that renders to nothing on either side, and says so if it is another command's input.
fn check_entry(project: &Project, cluster: &RenderedCluster) -> anyhow::Result<()> {
    let sides = || cluster.base.iter().chain([&cluster.head]);
    if !sides().all(|side: &Rendering| side.producers.iter().all(is_failed)) {
        return Ok(());
    }
    let (files, entry) = (&project.checkout.files, cluster.head.entry());
    let shown = project.checkout.root.join(entry).components().as_path().display().to_string();
    let has = |name: &str| files.kind(&path::child(entry, name)).is_ok_and(|kind| kind.is_some());
    if let Some((_, what)) = OTHER_INPUTS.iter().find(|(name, _)| has(name))
        && !forelook_kustomize::FILE_NAMES.iter().any(|name| has(name))
        && discovery::declared_paths(files, entry).is_empty()
    {
        bail!("`{shown}` is no Flux repository but {what}");
    }
    if sides().all(|side| side.producers.is_empty()) {
        bail!("there are no manifests in `{shown}`; run forelook in a Flux repository, or name one with -p");
    }
    Ok(())
}

fn closest<'n>(given: &str, names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let (distance, name) = names.map(|name| (strsim::damerau_levenshtein(given, name), name)).min()?;
    (distance * 3 <= name.len()).then_some(name)
}

//! The HelmRepositories whose credentials source-controller uses for the dependencies of a chart in a directory.

use forelook_object::{Failure, ObjectId, Secrecy};
use forelook_source::flux::chart_request;
use forelook_source::{Chart, Dialect, Request, Target};
use forelook_tree::path;
use forelook_yaml::Value;

use super::kinds::SOURCE;
use super::source::{Remote, Source};
use crate::graph::inputs::Inputs;

/// Without one of these, a HelmRepository says nothing that its URL does not.
const ACCESS_FIELDS: [&str; 3] = ["secretRef", "certSecretRef", "insecure"];

/// By URL, each with a request that names no chart yet. One that is broken fails only the charts that need it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct ChartRepositories(Vec<(String, Result<Remote, Failure>)>);

impl ChartRepositories {
    /// Those in `namespace` that the chart in `directory` of `source` may need.
    pub fn plan(source: &Source, directory: &str, namespace: &str, inputs: &mut Inputs) -> Self {
        let needed = remote_dependencies(source, directory, inputs);
        if needed.as_ref().is_some_and(Vec::is_empty) {
            return Self::default();
        }
        let (world, pattern) = (inputs.world, ObjectId::new(SOURCE, "HelmRepository", namespace, ""));
        // To look at one that holds a secret value would make the whole release secret.
        let declared = world.index.matching(&pattern).filter(|(_, it)| it.object.secrecy == Secrecy::None);
        inputs.lookups.asked.push(pattern);
        let mut repositories = Vec::new();
        for (id, repository) in declared.map(|(id, provided)| (id, &provided.object.value)) {
            let url = normalised(repository["spec"]["url"].text());
            if ACCESS_FIELDS.iter().any(|field| !repository["spec"][*field].is_null())
                && needed.as_ref().is_none_or(|needed| needed.contains(&url))
            {
                let remote = Remote::plan(id, repository, inputs, |secrets| chart_request(repository, "", "", secrets));
                repositories.push((url, remote));
            }
        }
        Self(repositories)
    }

    /// A dependency's `request` as Flux makes it.
    pub fn remote(&self, request: Request) -> Result<Remote, Failure> {
        let Target::Chart(chart) = &request.target else { return Ok(Remote::new(request)) };
        let url = normalised(&chart.repository);
        let target = Target::Chart(Chart { dialect: Dialect::Flux, ..chart.clone() });
        let mut remote = match self.0.iter().find(|(own, _)| *own == url) {
            Some((_, remote)) => remote.clone()?,
            None => Remote::new(request),
        };
        remote.request.target = target;
        Ok(remote)
    }
}

/// The URLs that the chart declares, or `None` if it would take a download to know.
fn remote_dependencies(source: &Source, directory: &str, inputs: &Inputs) -> Option<Vec<String>> {
    if !source.requests().is_empty() {
        return None;
    }
    let files = source.open(&mut inputs.renderer.context(&inputs.world.revision)).ok();
    let read = |name: &str| -> Option<Value> {
        let content = files.as_ref()?.read(&path::child(directory, name)).ok()?;
        forelook_yaml::parse(&forelook_yaml::decode(&content).ok()?, forelook_yaml::Dialect::Kubernetes).ok()
    };
    let documents: Vec<_> = ["Chart.yaml", "requirements.yaml"].into_iter().filter_map(read).collect();
    let urls = documents.iter().flat_map(|it| it["dependencies"].items()).map(|it| it["repository"].text());
    Some(urls.filter(|url| !url.is_empty() && !url.starts_with("file://")).map(normalised).collect())
}

fn normalised(url: &str) -> String {
    url.trim_end_matches('/').into()
}

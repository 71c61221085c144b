//! What the repository tells of the cluster's controllers and APIs.

use std::sync::Arc;

use forelook_golang::semver::{Constraint, Version};
use forelook_object::ObjectId;
use forelook_yaml::Value;

use super::kinds::{HELM, OPERATOR};
use super::lookup::Findable;
use crate::Options;
use crate::graph::index::Index;

/// The minor versions of Flux 2 whose behaviour is known.
const KNOWN_MINORS: std::ops::RangeInclusive<u64> = 0..=9;
const FIRST_WITH_STRICT_SUBSTITUTION: u64 = 9;
const FIRST_WITH_HELM_4: u64 = 8;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Profile {
    /// The minor version of Flux 2.
    flux_minor: Option<u64>,
    pub is_strict: bool,
    pub releases: Arc<ReleaseProfile>,
}

/// What every HelmRelease of a cluster is rendered with.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct ReleaseProfile {
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    pub has_all_api_versions: bool,
    pub has_helm_4: bool,
    pub post_renders_hooks: bool,
    pub enables_dns: bool,
    pub tracks_chart_digests: bool,
    pub findable: Findable,
}

/// Whether an object can say something about the profile.
pub(crate) fn is_evidence(id: &ObjectId) -> bool {
    match id.kind.as_str() {
        "Deployment" => matches!(id.name.as_str(), "kustomize-controller" | "helm-controller"),
        "HelmRelease" => id.name == "flux-instance",
        kind => matches!(kind, "FluxInstance" | "CustomResourceDefinition"),
    }
}

impl Profile {
    pub fn find(index: &Index, options: &Options) -> Self {
        let all = |group: &str, kind: &str| index.matching(&ObjectId::new(group, kind, "", ""));
        // What a chart emits is left out, since the chart may not be rendered.
        let declared = |group, kind| {
            let found = all(group, kind).filter(|(id, provided)| is_evidence(id) && provided.by.kind != "HelmRelease");
            found.map(|(_, provided)| &provided.object.value)
        };
        let instances = declared(OPERATOR, "FluxInstance").map(|instance| &instance["spec"]);
        let instances: Vec<&Value> = instances
            .chain(declared(HELM, "HelmRelease").map(|release| &release["spec"]["values"]["instance"]))
            .collect();
        let controllers: Vec<&Value> = declared("apps", "Deployment").collect();
        let versions = instances.iter().map(|instance| instance["distribution"]["version"].text());
        let labels =
            controllers.iter().map(|controller| controller["metadata"]["labels"]["app.kubernetes.io/version"].text());
        let flux_minor =
            options.flux_version.as_deref().into_iter().chain(versions).chain(labels).find_map(newest_minor);
        let gate = |name: &str| {
            let is_set_to = |state: bool| {
                let setting = format!("{name}={state}");
                instances
                    .iter()
                    .chain(&controllers)
                    .any(|value| crate::secrecy::any_text(value, &|text| text.contains(&setting)))
            };
            [true, false].into_iter().find(|state| is_set_to(*state))
        };
        let mut api_versions = options.api_versions.clone();
        if options.infers_api_versions {
            api_versions.extend(forelook_object::schema::stable_kinds().filter(|_| !options.has_all_api_versions));
            let crds = all("apiextensions.k8s.io", "CustomResourceDefinition");
            let apis = crds.flat_map(|(_, provided)| served_apis(&provided.object.value));
            let known: foldhash::HashSet<_> = options.api_versions.iter().collect();
            api_versions.extend(apis.filter(|api| !known.contains(api)));
        }
        let is_strict_by_default = flux_minor.is_some_and(|minor| minor >= FIRST_WITH_STRICT_SUBSTITUTION);
        let has_helm_4 = flux_minor.is_none_or(|minor| minor >= FIRST_WITH_HELM_4);
        let releases = ReleaseProfile {
            has_helm_4,
            kube_version: options.kube_version.clone(),
            api_versions,
            has_all_api_versions: options.has_all_api_versions,
            post_renders_hooks: has_helm_4 && gate("UseHelm3Defaults") != Some(true),
            enables_dns: options.enables_dns,
            findable: Findable::among(&options.supplied),
            tracks_chart_digests: !options.ignores_chart_digests && gate("DisableChartDigestTracking") != Some(true),
        };
        let is_strict = options
            .strict_substitutions
            .or_else(|| gate("StrictPostBuildSubstitutions"))
            .unwrap_or(is_strict_by_default);
        Self { flux_minor, is_strict, releases: Arc::new(releases) }
    }

    pub fn assumptions(&self, options: &Options, has_releases: bool) -> Vec<String> {
        let flux = self.flux_minor.map_or("Flux of unknown version".into(), |minor| format!("Flux 2.{minor}"));
        let mut assumptions =
            vec![format!("{flux}, with {} substitution", if self.is_strict { "strict" } else { "lenient" })];
        if has_releases {
            let kubernetes = options.kube_version.as_deref().unwrap_or(forelook_helm::DEFAULT_KUBE_VERSION);
            let apis = match (options.infers_api_versions, options.api_versions.is_empty()) {
                (true, _) => "and the CRDs in the render",
                (false, true) => "only",
                (false, false) => "and those given",
            };
            let hooks = if self.releases.post_renders_hooks { "" } else { " not" };
            // Only a plan has the cluster's whole list, and it knows the rest too.
            if !options.has_all_api_versions {
                assumptions.extend([
                    format!("Kubernetes {}, with its built-in APIs {apis}", kubernetes.trim_start_matches('v')),
                    format!("every release is a first install by Helm 4.2, with hooks{hooks} post-rendered"),
                ]);
            }
            assumptions.extend(
                self.flux_minor
                    .filter(|minor| *minor < FIRST_WITH_HELM_4)
                    .map(|_| format!("{flux} uses Helm 3, whose treatment of null values is taken to be Helm 4's")),
            );
        }
        assumptions
    }
}

/// The newest Flux 2 that a version or range such as `2.x` allows.
pub(super) fn newest_minor(version: &str) -> Option<u64> {
    if let Ok(exact) = Version::parse(version) {
        return (exact.major == 2).then_some(exact.minor);
    }
    let range = Constraint::parse(version).ok().filter(|_| !version.is_empty())?;
    KNOWN_MINORS.rev().find(|minor| Version::parse(&format!("2.{minor}.99")).is_ok_and(|latest| range.matches(&latest)))
}

/// `group/version` and `group/version/Kind` for each version that a CRD serves.
fn served_apis(definition: &Value) -> Vec<String> {
    let spec = &definition["spec"];
    let served = spec["versions"].items().iter().filter(|version| version["served"].as_bool() != Some(false));
    let apis = served.map(|version| format!("{}/{}", spec["group"].text(), version["name"].text()));
    apis.flat_map(|api| [format!("{api}/{}", spec["names"]["kind"].text()), api]).collect()
}

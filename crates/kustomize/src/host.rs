//! What a build needs from outside its tree.

use forelook_tree::{Bytes, Files};
use forelook_yaml::Str;

use crate::GitBase;

/// An entry of `helmCharts`, with its values files read.
#[derive(Debug, Clone)]
pub struct HelmChart<'a> {
    pub files: &'a Files,
    /// The directory among `files` that holds `Chart.yaml`.
    pub directory: &'a str,
    /// Empty if the release is to get a generated name.
    pub release_name: &'a str,
    pub name_template: &'a str,
    pub namespace: &'a str,
    /// The name and content of each values file, lowest priority first.
    pub values: Vec<(Str, Bytes)>,
    pub api_versions: Vec<&'a str>,
    pub kube_version: &'a str,
    pub include_crds: bool,
    pub skip_hooks: bool,
    pub skip_tests: bool,
}

/// A chart that is not in the tree.
#[derive(Debug, Clone, Copy)]
pub struct ChartPull<'a> {
    /// A Helm repository, or an `oci://` registry path.
    pub repository: &'a str,
    pub name: &'a str,
    /// A version or a range. Empty for the latest.
    pub version: &'a str,
    /// Pre-releases count as the latest.
    pub devel: bool,
}

/// Each method refuses unless it is implemented. An error is a message for the user.
pub trait Host {
    /// The content at an `http` or `https` URL.
    fn remote_file(&self, _url: &str) -> Result<Vec<u8>, String> {
        Err("remote files are not available here".into())
    }

    /// The whole repository that holds a remote base.
    fn git_repository(&self, _base: &GitBase) -> Result<Files, String> {
        Err("remote bases are not available here".into())
    }

    /// Whether `helmCharts` may be used.
    fn allows_helm(&self) -> bool {
        false
    }

    /// The files of a chart's archive, which has the chart in a directory of its name.
    fn pull_chart(&self, _chart: ChartPull) -> Result<Files, String> {
        Err("chart repositories are not available here".into())
    }

    /// What `helm template` would print.
    fn render_chart(&self, _chart: &HelmChart) -> Result<String, String> {
        Err("charts cannot be rendered here".into())
    }
}

/// A host with no network and no Helm.
#[derive(Debug, Clone, Copy)]
pub struct LocalOnly;

impl Host for LocalOnly {}

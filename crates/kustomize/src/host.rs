//! What a build needs from outside its tree.

use forelook_tree::Files;
use forelook_yaml::Value;

use crate::GitBase;

/// An entry of `helmCharts`, with its values files read.
#[derive(Debug, Clone)]
pub struct HelmChart<'a> {
    pub name: &'a str,
    pub source: ChartSource<'a>,
    /// Empty if the release is to get a generated name.
    pub release_name: &'a str,
    pub name_template: &'a str,
    pub namespace: &'a str,
    /// Lowest priority first, like `-f` files.
    pub values: Vec<Value>,
    pub api_versions: Vec<&'a str>,
    pub kube_version: &'a str,
    pub include_crds: bool,
    pub skip_hooks: bool,
    pub skip_tests: bool,
}

#[derive(Debug, Clone)]
pub struct ChartSource<'a> {
    pub files: &'a Files,
    pub directory: &'a str,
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

    /// The files of a chart, and the directory among them that holds `Chart.yaml`.
    fn pull_chart(&self, _chart: ChartPull) -> Result<(Files, String), String> {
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

//! What a render depends on besides the chart and the values.

use forelook_tree::Bytes;
use forelook_yaml::Map;

use crate::KubeVersion;

#[derive(Debug, Clone)]
pub struct Options {
    pub release_name: String,
    pub namespace: String,
    pub is_upgrade: bool,
    pub revision: i64,
    pub kube_version: KubeVersion,
    /// Added to Helm's built-in list, as `group/version` or `group/version/Kind`.
    pub api_versions: Vec<String>,
    /// `api_versions` is a cluster's whole list, and replaces the built-in one.
    pub has_all_api_versions: bool,
    pub skip_schema_validation: bool,
    /// With a seed, the clock is fixed and everything random is a predictable stand-in that must not be applied.
    /// Without, the clock, the entropy and the key types are real.
    pub seed: Option<u64>,
    /// With a seed, fixes the clock at another time, to show what depends on it.
    pub has_other_clock: bool,
    /// Fills in [`Manifest::object`](crate::Manifest::object).
    pub parse_objects: bool,
    /// Fills in [`Rendered::values_read`](crate::Rendered::values_read).
    pub record_reads: bool,
}

impl Options {
    /// A first install, rendered deterministically.
    pub fn new(release_name: impl Into<String>, namespace: impl Into<String>) -> Self {
        Self {
            release_name: release_name.into(),
            namespace: namespace.into(),
            is_upgrade: false,
            revision: 1,
            kube_version: KubeVersion::default(),
            api_versions: Vec::new(),
            has_all_api_versions: false,
            skip_schema_validation: false,
            seed: Some(0),
            has_other_clock: false,
            parse_objects: false,
            record_reads: false,
        }
    }
}

/// The arguments of a template's `lookup`. An empty name asks for a list, and an empty namespace for all.
#[derive(Debug, Clone, Copy)]
pub struct Lookup<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

/// What a render asks of the world. The defaults are those of having no cluster and no network.
pub trait Host {
    /// The object, or a list object with `items`, or `None` if there is no such thing.
    fn lookup(&self, _request: Lookup) -> Result<Option<Map>, String> {
        Ok(None)
    }

    /// The JSON document at an `http` or `https` URL that a schema refers to.
    fn fetch_schema(&self, _url: &str) -> Result<Bytes, String> {
        Err("there is no network access".into())
    }

    /// An address for `getHostByName`. Helm gives `""` unless told to use DNS.
    fn resolve_name(&self, _name: &str) -> Result<String, String> {
        Ok(String::new())
    }
}

/// A [`Host`] with all the defaults.
pub struct NoHost;

impl Host for NoHost {}

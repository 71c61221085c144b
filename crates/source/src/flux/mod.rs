//! Flux's source objects as requests.

mod reader;
mod secret;

use std::collections::BTreeMap;
use std::time::Duration;

use forelook_yaml::Value;
pub(crate) use reader::{Reader, text};
pub(crate) use secret::Keys;

pub use crate::address::is_same_repository;
pub use crate::kinds::FluxKind;
use crate::{Chart, Dialect, Error, Request, TagFilter, Tags, Target, oci};

/// Gives the readable keys of a Secret in the source's namespace, or `None` if it is absent or unreadable. The user's
/// own set-up then stands in for it.
pub type Secrets<'s> = dyn FnMut(&str) -> Option<BTreeMap<String, Vec<u8>>> + 's;

/// What a source of a [`FluxKind`] fetches.
pub fn request(source: &Value, secrets: &mut Secrets) -> Result<Request, Error> {
    let name = source["kind"].text();
    let kind = FluxKind::named(name).ok_or_else(|| Error::invalid("", format!("a {name} is not a source of files")))?;
    let (target, access) = (kind.read)(&mut Reader::new(source, secrets))?;
    Ok(Request { target, access, interval: interval(&source["spec"]) })
}

/// A chart of a HelmRepository, by version or range.
pub fn chart_request(repository: &Value, chart: &str, version: &str, secrets: &mut Secrets) -> Result<Request, Error> {
    let spec = &repository["spec"];
    let mut reader = Reader::new(repository, secrets);
    let is_oci = spec["type"].text() == "oci";
    if !is_oci && reader.url.starts_with("oci://") {
        return Err(Error::invalid(reader.url, "a HelmRepository with an oci:// URL needs `type: oci`"));
    }
    reader.require_scheme(if is_oci { &["oci"] } else { &["https", "http"] })?;
    let mut access = reader.access()?;
    if let Some(keys) = reader.keys("secretRef") {
        // Before `certSecretRef` existed, certificates were in this Secret.
        if spec["certSecretRef"].is_null() {
            access.tls = keys.tls()?;
        }
        access.credentials = if is_oci { keys.docker_config() } else { None };
        if access.credentials.is_none() {
            access.credentials = keys.pair("username", "password")?;
        }
    }
    let chart =
        Chart { repository: reader.url.into(), name: chart.into(), version: version.into(), dialect: Dialect::Flux };
    Ok(Request { target: Target::Chart(chart), access, interval: interval(spec) })
}

/// The tags that a ResourceSetInputProvider lists.
pub fn tags_request(provider: &Value, secrets: &mut Secrets) -> Result<Request, Error> {
    let spec = &provider["spec"];
    let mut reader = Reader::new(provider, secrets);
    let access = oci::registry_access(&mut reader)?;
    let field = |key| text(&spec["filter"], key).map(String::from);
    let filter = TagFilter {
        include: field("includeTag"),
        exclude: field("excludeTag"),
        range: field("semver"),
        limit: input_limit(spec),
    };
    let every = text(&provider["metadata"]["annotations"], "fluxcd.controlplane.io/reconcileEvery");
    let interval = every.and_then(parse_duration).unwrap_or(Duration::from_secs(600));
    Ok(Request { target: Target::Tags(Tags { url: reader.url.into(), filter }), access, interval })
}

/// How many input sets a ResourceSetInputProvider exports at most.
pub fn input_limit(spec: &Value) -> usize {
    spec["filter"]["limit"].as_int().filter(|limit| *limit > 0).map_or(100, |limit| limit as usize)
}

/// An object's `spec.interval`, or Flux's default for a HelmRepository, the one kind that may leave it out.
pub fn interval(spec: &Value) -> Duration {
    text(spec, "interval").map_or(Duration::from_secs(60), |text| parse_duration(text).unwrap_or_default())
}

/// A duration as Go writes it, such as `1h30m` or `1.5h`, that is not negative.
pub fn parse_duration(text: &str) -> Option<Duration> {
    forelook_golang::duration::parse(text)?.try_into().ok().map(Duration::from_nanos)
}

//! Artifacts and charts in OCI registries.

mod auth;
mod logins;
mod push;
mod registry;
mod tags;
mod target;

use forelook_golang::regex;
use forelook_golang::semver::Version;
pub use registry::{Intent, Memory, Repository, is_host, is_tag, split_host};
pub use tags::{TagFilter, Tags};
pub use target::{Oci, OciRef, from_flux, registry_access};

use crate::fetcher::{Download, Fetcher};
use crate::{Access, Chart, Dialect, Error, Revision, versions};

pub const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const LEGACY_CHART_LAYER: &str = "application/tar+gzip";

fn fetch_artifact(fetcher: &Fetcher, artifact: &Oci, access: &Access) -> Result<Download, Error> {
    let Oci { url, reference, media_type, has_one_layer } = artifact;
    let repository = Repository::new(fetcher, url, access)?;
    let (reference, is_tag) = match reference {
        OciRef::Digest(digest) => (digest.clone(), false),
        OciRef::Tag(tag) => (tag.clone(), true),
        OciRef::Semver { range, filter } => {
            let filter =
                filter.as_deref().map(regex::compile).transpose().map_err(|error| Error::invalid(url, error))?;
            let tags = repository.tags()?;
            let candidates = tags.iter().filter(|tag| filter.as_ref().is_none_or(|filter| filter.is_match(tag)));
            let is_chart = media_type.as_deref() == Some(CHART_LAYER);
            let version_of = |tag: &&String| {
                versions::parse(&if is_chart { version_in(tag) } else { tag.to_string() }, Dialect::Flux)
            };
            (first_tag(url, range, versions::highest(url, range, candidates, version_of)?)?, true)
        }
    };
    let media_types: Vec<&str> = media_type.as_deref().into_iter().collect();
    pull(&repository, &reference, is_tag.then(|| reference.clone()), &media_types, *has_one_layer)
}

pub fn fetch_chart(fetcher: &Fetcher, chart: &Chart, access: &Access) -> Result<Download, Error> {
    let (name, digest) = chart.name.split_once('@').map_or((&*chart.name, None), |(name, digest)| (name, Some(digest)));
    let (name, tag) = name.split_once(':').map_or((name, None), |(name, tag)| (name, Some(version_in(tag))));
    let url = format!("{}/{name}", chart.repository.trim_end_matches('/'));
    let repository = Repository::new(fetcher, &url, access)?;
    let version = match tag {
        Some(tag) if chart.version.is_empty() || chart.version == tag => Some(tag),
        Some(tag) => {
            return Err(Error::invalid(url, format!("the tag {tag} and the version {} differ", chart.version)));
        }
        None if digest.is_some() && chart.version.is_empty() => None,
        None if versions::parse(&chart.version, chart.dialect).is_some() => Some(chart.version.clone()),
        None => {
            // Helm's client, which Flux uses here, lists only strict versions: `v1.2.3` is not one.
            let version_of = |tag: &&String| Version::parse_strict(&version_in(tag)).ok();
            let tags = repository.tags()?;
            let best = versions::highest(&url, &chart.version, tags.iter(), version_of)?;
            Some(version_in(&first_tag(&url, &chart.version, best)?))
        }
    };
    let tag = version.as_ref().map(|version| version.replace('+', "_"));
    if let (Some(tag), Some(digest)) = (&tag, digest)
        && repository.manifest(tag).is_ok_and(|manifest| manifest.digest != digest)
    {
        return Err(Error::invalid(url, format!("the tag {tag} does not have the digest {digest}")));
    }
    let reference = digest.or(tag.as_deref()).unwrap_or_default();
    pull(&repository, reference, version, &[CHART_LAYER, LEGACY_CHART_LAYER], false)
}

/// A chart that an `index.yaml` places in a registry. Helm follows such an entry, and Flux does not.
pub fn fetch_listed_chart(
    fetcher: &Fetcher,
    chart: &Chart,
    url: &str,
    version: &str,
    access: &Access,
) -> Result<Download, Error> {
    match url.rsplit_once('/').filter(|_| chart.dialect == Dialect::Helm) {
        Some((repository, name)) => {
            let listed = Chart {
                repository: repository.into(),
                name: name.into(),
                version: version.into(),
                dialect: Dialect::Helm,
            };
            fetch_chart(fetcher, &listed, access)
        }
        None => Err(Error::invalid(
            url,
            "the repository's index places the chart in a registry, which Flux does not follow",
        )
        .hint("declare the registry as a HelmRepository with `type: oci`, or as an OCIRepository")),
    }
}

/// A tag cannot hold `+`, so Helm writes `_`.
fn version_in(tag: &str) -> String {
    tag.replace('_', "+")
}

fn first_tag(url: &str, range: &str, tags: Vec<&String>) -> Result<String, Error> {
    tags.first().map(|tag| tag.to_string()).ok_or_else(|| Error::not_found(url, format!("no tag matches `{range}`")))
}

/// Downloads the first layer that has one of `media_types`, or the very first if none is given.
fn pull(
    repository: &Repository,
    reference: &str,
    tag: Option<String>,
    media_types: &[&str],
    has_one_layer: bool,
) -> Result<Download, Error> {
    let manifest = repository.manifest(reference)?;
    let image = repository.image(&manifest)?;
    let mut layers = image.content["layers"].items().iter();
    if has_one_layer && layers.len() > 1 {
        return Err(Error::invalid(&repository.url, format!("`{reference}` has {} layers, not one", layers.len())));
    }
    let layer = layers.find(|layer| media_types.is_empty() || media_types.contains(&layer["mediaType"].text()));
    let layer = layer.ok_or_else(|| {
        let of_type = media_types.first().map(|wanted| format!(" of the type {wanted}")).unwrap_or_default();
        Error::invalid(&repository.url, format!("`{reference}` has no layer{of_type}"))
    })?;
    let digest = layer["digest"].text();
    let revision = Revision { digest: digest.into(), manifest_digest: Some(manifest.digest), tag, commit: None };
    Ok((revision, repository.blob(digest)?))
}

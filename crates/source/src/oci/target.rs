//! What to fetch from a registry, and how an OCIRepository says it.

use crate::address::host_of;
use crate::fetcher::{Download, Fetcher};
use crate::flux::{Reader, text};
use crate::kinds::Fetchable;
use crate::{Access, Error, Revision, Target};

/// One layer of an OCI artifact.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Oci {
    /// `oci://HOST/REPOSITORY`.
    pub url: String,
    pub reference: OciRef,
    /// The media type of the layer to take. With none, the first layer is taken.
    pub media_type: Option<String>,
    /// Refuses an artifact that has more layers.
    pub has_one_layer: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum OciRef {
    Tag(String),
    /// The highest version in `range`, among the tags that the regular expression `filter` matches.
    Semver {
        range: String,
        filter: Option<String>,
    },
    Digest(String),
}

impl Fetchable for Oci {
    fn location(&self) -> String {
        self.url.clone()
    }

    fn selection(&self) -> String {
        match &self.reference {
            OciRef::Tag(text) | OciRef::Digest(text) | OciRef::Semver { range: text, filter: None } => text.clone(),
            OciRef::Semver { range, filter: Some(filter) } => format!("{range} matching {filter}"),
        }
    }

    fn identity(&self) -> String {
        format!("oci {:?}", (&self.reference, &self.media_type, self.has_one_layer))
    }

    fn is_pinned(&self) -> bool {
        matches!(self.reference, OciRef::Digest(_))
    }

    fn download(&self, fetcher: &Fetcher, access: &Access, _: Option<&Revision>) -> Result<Download, Error> {
        super::fetch_artifact(fetcher, self, access)
    }
}

pub fn from_flux(reader: &mut Reader) -> Result<(Target, Access), Error> {
    let access = registry_access(reader)?;
    let [digest, semver, filter, tag] = reader.reference(["digest", "semver", "semverFilter", "tag"])?;
    let reference = digest.map(OciRef::Digest).or(semver.map(|range| OciRef::Semver { range, filter }));
    let reference = reference.unwrap_or_else(|| OciRef::Tag(tag.unwrap_or_else(|| "latest".into())));
    let media_type = text(&reader.spec["layerSelector"], "mediaType").map(String::from);
    Ok((Target::Oci(Oci { url: reader.url.into(), reference, media_type, has_one_layer: false }), access))
}

pub fn registry_access(reader: &mut Reader) -> Result<Access, Error> {
    reader.require_scheme(&["oci"])?;
    let mut access = reader.access()?;
    access.insecure |= is_local_registry(host_of(reader.url));
    access.credentials = reader.keys("secretRef").and_then(|keys| keys.docker_config());
    Ok(access)
}

/// Flux's registry client allows plain HTTP to these without being told to.
fn is_local_registry(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_private =
        name.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_private() || address.is_loopback());
    is_private || matches!(name, "localhost" | "[::1]") || name.ends_with(".localhost")
}

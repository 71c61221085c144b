//! Bundles of configuration files in OCI registries.
//!
//! ```
//! use forelook_source::testing::Registry;
//! use forelook_source::{Settings, Sources, bundle};
//!
//! let server = Registry::default().serve();
//! let (sources, repository) = (Sources::new(Settings::default()), format!("oci://{}/web", server.host()));
//! let image = bundle::pack("web", &[("a.yaml".into(), "a: 1\n")]);
//! sources.push_bundle(&repository, &["v1", "latest"], &image)?;
//!
//! let pulled = sources.pull_bundle(&repository, true)?;
//! assert_eq!((pulled.digest, pulled.files), (image.digest, vec![("a.yaml".into(), "a: 1\n".into())]));
//! # Ok::<(), forelook_source::Error>(())
//! ```

mod gzip;
mod layers;
mod pack;
mod reference;

use forelook_tree::Bytes;
pub use pack::pack;

use self::reference::Reference;
use crate::address::printable;
use crate::oci::{Intent, Repository};
use crate::{Error, ErrorKind, Sources};

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

/// The annotation that gives a layer a file name.
const TITLE: &str = "org.opencontainers.image.title";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pulled {
    /// Of the manifest.
    pub digest: String,
    /// Sorted by path.
    pub files: Vec<(String, Bytes)>,
}

/// All that a registry must hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// Of the manifest, whose type is [`MANIFEST_TYPE`].
    pub digest: String,
    pub manifest: Bytes,
    /// Each after its digest.
    pub blobs: Vec<(String, Bytes)>,
}

/// Checks the form `oci://HOST/REPOSITORY[:TAG][@DIGEST]`.
pub fn check_reference(reference: &str) -> Result<(), Error> {
    Reference::parse(reference).map(drop)
}

impl Sources {
    /// The tag defaults to `latest`. Nothing is taken from the cache or left in it, since a bundle may hold Secrets.
    pub fn pull_bundle(&self, reference: &str, is_anonymous: bool) -> Result<Pulled, Error> {
        let Reference { repository, tag, digest } = Reference::parse(reference)?;
        let pull = || {
            let intent = if is_anonymous { Intent::AnonymousPull } else { Intent::Pull };
            let repository = self.open(repository, intent)?;
            let manifest = repository.manifest(digest.or(tag).unwrap_or("latest"))?;
            let files = layers::files(&repository, &repository.image(&manifest)?.content)?;
            Ok(Pulled { digest: manifest.digest, files })
        };
        pull().map_err(with_own_hint)
    }

    /// Sends the blobs that the repository lacks, then moves the tags in their order. With no tag, the image is known
    /// by its digest alone.
    pub fn push_bundle(&self, repository: &str, tags: &[&str], image: &Image) -> Result<(), Error> {
        let reference = Reference::parse(repository)?;
        let push = || {
            if reference.repository != repository {
                return Err(Error::invalid("", "the repository must have no tag or digest"));
            }
            tags.iter().try_for_each(|tag| reference::check_tag(tag)).map_err(|cause| Error::invalid("", cause))?;
            let target = self.open(repository, Intent::Push)?;
            image.blobs.iter().try_for_each(|(digest, content)| target.put_blob(digest, content))?;
            let names = if tags.is_empty() { &[image.digest.as_str()] } else { tags };
            names.iter().try_for_each(|name| target.put_manifest(name, MANIFEST_TYPE, &image.manifest))
        };
        push().map_err(with_own_hint).map_err(|error| {
            let cause = format!("cannot push to {}: {}", printable(repository), error.cause);
            Error { url: String::new(), cause, ..error }
        })
    }

    fn open(&self, repository: &str, intent: Intent) -> Result<Repository<'_>, Error> {
        if self.settings().offline {
            let error = Error::new(ErrorKind::Offline, repository, "a bundle needs its registry");
            return Err(error.hint("run without --offline"));
        }
        Repository::named_by_user(self.fetcher(), repository, intent)
    }
}

/// The usual advice speaks of the cache and of a Flux source's fields, and a bundle has neither.
fn with_own_hint(error: Error) -> Error {
    let reworded =
        |hint: &str| hint.replace(", or use --offline if the cache has it", "").replace("`certSecretRef` or ", "");
    Error { hint: error.hint.as_deref().map(reworded), ..error }
}

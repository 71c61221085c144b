//! Every kind of source. To add one, give it a module that implements [`Fetchable`], and list it here.

use forelook_tree::{Bytes, Files};

use crate::artifact::Archiving;
use crate::fetcher::{Download, Fetcher};
use crate::flux::Reader;
use crate::{Access, Bucket, Chart, Error, Git, Oci, Revision, Tags, WebFile, bucket, git, oci};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    Url(WebFile),
    Chart(Chart),
    Oci(Oci),
    Git(Git),
    Bucket(Bucket),
    Tags(Tags),
}

impl Target {
    pub(crate) fn kind(&self) -> &dyn Fetchable {
        match self {
            Self::Url(file) => file,
            Self::Chart(chart) => chart,
            Self::Oci(artifact) => artifact,
            Self::Git(git) => git,
            Self::Bucket(bucket) => bucket,
            Self::Tags(tags) => tags,
        }
    }
}

const FLUX_KINDS: &[FluxKind] = &[
    FluxKind { name: "GitRepository", read: git::from_flux, archiving: Archiving::Filtered, has_chart_paths: true },
    FluxKind { name: "OCIRepository", read: oci::from_flux, archiving: Archiving::Filtered, has_chart_paths: false },
    FluxKind { name: "Bucket", read: bucket::from_flux, archiving: Archiving::Bucket, has_chart_paths: true },
];

/// A kind of Flux object that names files to fetch.
pub struct FluxKind {
    name: &'static str,
    pub(crate) read: fn(&mut Reader) -> Result<(Target, Access), Error>,
    pub(crate) archiving: Archiving,
    /// Whether a HelmChart may name it, with a path to the chart.
    pub has_chart_paths: bool,
}

impl FluxKind {
    pub fn named(name: &str) -> Option<&'static Self> {
        FLUX_KINDS.iter().find(|kind| kind.name == name)
    }
}

/// All that the [`Fetcher`] needs to know of a kind. Sharing, freshness and working offline are then done for it.
pub(crate) trait Fetchable {
    /// Where it is. This may hold a password.
    fn location(&self) -> String;

    /// Which of the things at its location it is, for messages.
    fn selection(&self) -> String {
        String::new()
    }

    /// For the cache's key: the kind, and all that decides its content besides its location.
    fn identity(&self) -> String;

    /// Whether it names its content, and so can never change.
    fn is_pinned(&self) -> bool {
        false
    }

    /// Asks the host, and stores the content as a blob. `earlier` is what an earlier run was told.
    fn download(&self, fetcher: &Fetcher, access: &Access, earlier: Option<&Revision>) -> Result<Download, Error>;

    /// The files in what was downloaded, or `None` if that is one file, such as an archive.
    fn open(&self, _revision: &Revision, _content: &Bytes) -> Result<Option<Files>, Error> {
        Ok(None)
    }
}

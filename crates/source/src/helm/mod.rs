//! Helm repositories that have an `index.yaml`.

mod index;
mod known;
mod target;

use std::sync::{Arc, OnceLock};

use forelook_tree::Bytes;
pub use known::{known_repositories, with_users_login};
pub use target::{Chart, Dialect};
use url::Url;

use self::index::Index;
use crate::fetcher::{Download, Fetcher};
use crate::once::OnceMap;
use crate::{Access, Error, ErrorKind, Revision, digest, http};

/// What a run has learnt.
#[derive(Default)]
pub struct Memory {
    indexes: OnceMap<(Url, Access), Result<Arc<Index>, Error>>,
    /// Archives for which the index states no digest.
    unlabelled: OnceMap<(Url, Access), Result<Bytes, Error>>,
    known: OnceLock<Result<Vec<known::Repository>, Error>>,
}

fn fetch_chart(fetcher: &Fetcher, chart: &Chart, access: &Access) -> Result<Download, Error> {
    let repository = http::parse_url(&chart.repository)?;
    let access = with_users_login(fetcher, &repository, access)?;
    let index_url = resolve(&repository, "index.yaml")?;
    let index = fetcher.helm.indexes.get((index_url.clone(), access.clone()), || {
        Index::new(&index_url, http::get_text(fetcher, &index_url, &access)?).map(Arc::new)
    })?;
    let entry = index.find(chart)?;

    let url = resolve(&repository, &entry.url)?;
    let may_authenticate = access.pass_credentials || http::is_same_server(&repository, &url);
    let access = Access { credentials: access.credentials.filter(|_| may_authenticate), ..access };
    let download = || {
        let archive = http::get_archive(fetcher, &url, &access)?;
        let is_gzip = archive.starts_with(&[0x1f, 0x8b]);
        if is_gzip { Ok(archive) } else { Err(Error::corrupt(&url, "the download is not a chart archive")) }
    };
    let revision = |digest| Revision { digest, tag: Some(entry.version.clone()), ..Revision::default() };
    if url.scheme() == "oci" {
        return crate::oci::fetch_listed_chart(fetcher, chart, url.as_str(), &entry.version, &access);
    }
    match &entry.digest {
        Some(digest) => {
            let verified =
                || download().and_then(|archive| digest::verify(url.as_str(), &archive, digest).map(|()| archive));
            Ok((revision(digest.clone()), fetcher.blob(digest, verified)?))
        }
        None => {
            let archive = fetcher.helm.unlabelled.get((url.clone(), access.clone()), download)?;
            let digest = digest::sha256(&archive);
            fetcher.store_blob(&digest, &archive);
            Ok((revision(digest), archive))
        }
    }
}

/// A relative reference lies under the repository's URL and takes its query.
fn resolve(repository: &Url, reference: &str) -> Result<Url, Error> {
    let mut folder = repository.clone();
    folder.set_path(&format!("{}/", repository.path().trim_end_matches('/')));
    let relative = |_| {
        let mut url = folder.join(reference).ok()?;
        url.set_query(repository.query());
        Some(url)
    };
    let url = Url::parse(reference)
        .map_or_else(relative, Some)
        .filter(|url| matches!(url.scheme(), "http" | "https" | "oci"));
    url.ok_or_else(|| Error::new(ErrorKind::Invalid, repository, "its index gives the chart a URL that is not valid"))
}

//! Whole files, from their server or its mirror.

use forelook_tree::Bytes;
use url::Url;

use super::{Call, Reply, credentials_in, parse_url};
use crate::address::without_user;
use crate::fetcher::{Download, Fetcher};
use crate::kinds::Fetchable;
use crate::{Access, Credentials, Error, Revision, cache, digest, helm, mirror};

/// Files with the validator that lets their server say that they have not changed.
const VALIDATED: &str = "http-v1";

/// The URL of one file, over HTTP or HTTPS.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct WebFile(pub(crate) String);

impl From<&str> for WebFile {
    fn from(url: &str) -> Self {
        Self(url.into())
    }
}

impl Fetchable for WebFile {
    fn location(&self) -> String {
        self.0.clone()
    }

    fn identity(&self) -> String {
        "file".into()
    }

    fn download(&self, fetcher: &Fetcher, access: &Access, _: Option<&Revision>) -> Result<Download, Error> {
        fetch_file(fetcher, &self.0, access)
    }
}

fn fetch_file(fetcher: &Fetcher, url: &str, access: &Access) -> Result<Download, Error> {
    let url = parse_url(url)?;
    let is_archive = [".tgz", ".gz"].iter().any(|suffix| url.path().ends_with(suffix));
    let content = if is_archive { get_archive(fetcher, &url, access) } else { get_text(fetcher, &url, access) }?;
    let digest = digest::sha256(&content);
    fetcher.store_blob(&digest, &content);
    Ok((Revision { digest, ..Revision::default() }, content))
}

pub fn get_archive(fetcher: &Fetcher, url: &Url, access: &Access) -> Result<Bytes, Error> {
    let (call, access) = route(fetcher, url, access)?;
    Ok(successful(call.send(fetcher, &access)?, &access)?.body)
}

/// Asks for compression, and downloads nothing if the server confirms the cache's copy.
pub fn get_text(fetcher: &Fetcher, url: &Url, access: &Access) -> Result<Bytes, Error> {
    let cache = &fetcher.settings.cache;
    let key = fetcher.cache_key(&without_user(url.as_str()), access);
    let (mut call, access) = route(fetcher, url, access)?;
    call.is_text = true;
    let mut stored = cache.get(VALIDATED, key.as_bytes()).into_iter().flat_map(cache::split);
    if let Some(tag) = stored.next() {
        call = call.header("if-none-match", String::from_utf8_lossy(&tag));
    }
    let reply = call.send(fetcher, &access)?;
    if let Some(content) = stored.next().filter(|_| reply.status == 304) {
        return Ok(content);
    }
    let reply = successful(reply, &access)?;
    if let Some(tag) = reply.header("etag").filter(|_| cache.is_enabled()) {
        cache.put(VALIDATED, key.as_bytes(), &cache::join([tag.as_bytes(), &reply.body]));
    }
    Ok(reply.body)
}

/// The call that gets `url`, from a mirror if there is one. A mirror sees only the user's own credentials for it.
fn route(fetcher: &Fetcher, url: &Url, access: &Access) -> Result<(Call, Access), Error> {
    let (url, access) = match mirror::rewrite(&fetcher.settings.mirrors, url.as_str()) {
        Some(mirrored) => {
            let mirrored = parse_url(&mirrored)?;
            let access = helm::with_users_login(fetcher, &mirrored, &Access::default())?;
            (mirrored, access)
        }
        None => (url.clone(), access.clone()),
    };
    let credentials = access.credentials.clone().or_else(|| credentials_in(&url));
    Ok((
        Call::get(url).authorized(credentials.as_ref().and_then(Credentials::authorization)),
        Access { credentials, ..access },
    ))
}

fn successful(reply: Reply, access: &Access) -> Result<Reply, Error> {
    let hint = match access.credentials {
        Some(_) => "the credentials were rejected: check them",
        None => "for a Helm repository, run `helm repo add NAME URL --username USER`, or --supply the source's Secret",
    };
    reply.successful().map_err(|error| error.if_refused(|| hint.into()))
}

//! The pulling side of the OCI distribution protocol.

use std::sync::{Arc, Mutex, OnceLock};

use forelook_tree::Bytes;
use forelook_yaml::Value;
use url::Url;

use super::auth::Challenge;
use super::logins::Login;
use crate::fetcher::Fetcher;
use crate::http::{self, Call, Reply};
use crate::once::{OnceMap, lock};
use crate::{Access, Error, ErrorKind, Secret, digest, mirror};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

const MAX_TAG_PAGES: usize = 1000;

pub const DOCKER_HUB: &str = "registry-1.docker.io";

/// What a run has learnt.
#[derive(Default)]
pub struct Memory {
    repositories: OnceMap<(String, Access), Arc<Known>>,
    /// The user's own, by host. Finding one may run a helper program.
    pub(super) logins: OnceMap<String, Result<Option<Login>, Error>>,
}

#[derive(Default)]
struct Known {
    scheme: OnceLock<&'static str>,
    authorization: Mutex<Option<Secret>>,
    tags: OnceLock<Result<Arc<[String]>, Error>>,
    manifests: OnceMap<String, Result<Manifest, Error>>,
}

#[derive(Clone)]
pub struct Manifest {
    pub digest: String,
    pub content: Value,
}

pub struct Repository<'f> {
    /// The one that is really asked, as an `oci://` URL.
    pub url: String,
    pub(super) fetcher: &'f Fetcher,
    pub(super) host: String,
    pub(super) name: String,
    pub(super) access: Access,
    known: Arc<Known>,
}

impl<'f> Repository<'f> {
    pub fn new(fetcher: &'f Fetcher, url: &str, access: &Access) -> Result<Self, Error> {
        let path = url.strip_prefix("oci://").ok_or_else(|| Error::invalid(url, "the URL must start with oci://"))?;
        let (mut host, mut name) = split_host(url, path)?;
        if matches!(host.as_str(), "docker.io" | "index.docker.io") && !name.contains('/') {
            name.insert_str(0, "library/");
        }
        let mut access = access.clone();
        if let Some(mirrored) = mirror::rewrite(&fetcher.settings.mirrors, &format!("oci://{host}/{name}")) {
            let (scheme, path) = mirrored.split_once("://").unwrap_or_default();
            (host, name) = split_host(&mirrored, path)?;
            access = Access { insecure: scheme == "http", ..Access::default() };
        }
        let url = format!("oci://{host}/{name}");
        if matches!(host.as_str(), "docker.io" | "index.docker.io") {
            host = DOCKER_HUB.into();
        }
        let known = fetcher.oci.repositories.get((url.clone(), access.clone()), Arc::default);
        Ok(Self { url, fetcher, host, name, access, known })
    }

    pub fn manifest(&self, reference: &str) -> Result<Manifest, Error> {
        let is_digest = digest::is_valid(reference);
        if !is_digest && !is_tag(reference) {
            return Err(Error::invalid(&self.url, format!("`{reference}` is neither a valid tag nor a digest")));
        }
        self.known.manifests.get(reference.into(), || {
            let reply =
                self.get(&format!("manifests/{reference}"), MANIFEST_TYPES, &format!("it has no `{reference}`"))?;
            let stated = if is_digest {
                Some(reference)
            } else {
                reply.header("docker-content-digest").filter(|stated| digest::is_valid(stated))
            };
            stated.map(|stated| digest::verify(&self.url, &reply.body, stated)).transpose()?;
            Ok(Manifest {
                digest: stated.map_or_else(|| digest::sha256(&reply.body), String::from),
                content: reply.json()?,
            })
        })
    }

    pub fn blob(&self, digest: &str) -> Result<Bytes, Error> {
        if !digest::is_valid(digest) {
            return Err(Error::corrupt(&self.url, "its manifest gives a layer no valid digest"));
        }
        self.fetcher.blob(digest, || {
            let reply = self.get(&format!("blobs/{digest}"), "*/*", &format!("it lacks the layer {digest}"))?;
            digest::verify(&self.url, &reply.body, digest).map(|()| reply.body)
        })
    }

    pub fn tags(&self) -> Result<Arc<[String]>, Error> {
        let list = || {
            let mut tags = Vec::new();
            let mut reply = self.get("tags/list?n=1000", "application/json", "there is no such repository")?;
            for _ in 0..MAX_TAG_PAGES {
                tags.extend(reply.json()?["tags"].items().iter().map(|tag| tag.text().to_owned()));
                let Some(next) = next_page(&reply) else { return Ok(tags.into()) };
                reply = self.send(Call::get(next))?.successful()?;
            }
            Err(Error::corrupt(&self.url, format!("its list of tags has over {MAX_TAG_PAGES} pages")))
        };
        self.known.tags.get_or_init(list).clone()
    }

    /// The schemes to try. A port speaks only one of them, and plain HTTP spares the loading of root certificates.
    fn schemes(&self) -> &[&'static str] {
        match (self.known.scheme.get(), self.access.insecure) {
            (Some(known), _) => std::slice::from_ref(known),
            (None, false) => &["https"],
            (None, true) if self.host.contains(':') && !self.host.ends_with(":443") => &["http", "https"],
            (None, true) => &["https", "http"],
        }
    }

    fn get(&self, path: &str, accept: &str, if_absent: &str) -> Result<Reply, Error> {
        let attempt = |scheme: &'static str| {
            let url = http::parse_url(&format!("{scheme}://{}/v2/{}/{path}", self.host, self.name))?;
            let reply = self.send(Call::get(url).header("accept", accept))?.successful()?;
            _ = self.known.scheme.set(scheme);
            Ok(reply)
        };
        let is_unreachable = |error: &Error| error.kind == ErrorKind::Unreachable;
        let schemes = self.schemes();
        let outcome = attempt(schemes[0]).or_else(|first| match schemes.get(1).filter(|_| is_unreachable(&first)) {
            Some(other) => attempt(other)
                .map_err(|second| if is_unreachable(&second) && *other == "http" { first } else { second }),
            None => Err(first),
        });
        outcome.map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::not_found(&self.url, if_absent),
            _ => Error { url: self.url.clone(), ..error }.if_refused(|| self.login_hint()),
        })
    }

    /// Answers a challenge and sends the call again. That also renews a token that has expired.
    fn send(&self, call: Call) -> Result<Reply, Error> {
        let home = http::parse_url(&format!("{}://{}", call.url.scheme(), self.host))?;
        let is_secure = self.access.insecure || home.scheme() == "https";
        if !is_secure || !http::is_same_server(&home, &call.url) {
            return call.send(self.fetcher, &self.access);
        }
        let used = lock(&self.known.authorization).clone();
        let reply = call.clone().authorized(used.clone()).send(self.fetcher, &self.access)?;
        // A server that we were redirected to has no claim on the registry's credentials.
        let is_challenged = reply.status == 401 && http::is_same_server(&home, &reply.url);
        let Some(challenge) = Challenge::of(&reply).filter(|_| is_challenged) else { return Ok(reply) };
        let mut current = lock(&self.known.authorization);
        if *current == used {
            *current = self.answer(&challenge)?;
        }
        let renewed = current.clone();
        drop(current);
        if renewed == used { Ok(reply) } else { call.authorized(renewed).send(self.fetcher, &self.access) }
    }
}

/// As in Docker's names, a first part that does not look like a host belongs to Docker Hub.
fn split_host(url: &str, path: &str) -> Result<(String, String), Error> {
    let is_host = |(first, _): &(&str, &str)| first.contains(['.', ':']) || *first == "localhost";
    let (host, name) = path.split_once('/').filter(is_host).unwrap_or(("docker.io", path));
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'))
    };
    if host.contains(['@', '?', '#', '\\']) {
        Err(Error::invalid(url, "the registry must be a host and perhaps a port"))
    } else if name.contains([':', '@']) {
        Err(Error::invalid(url, "the URL must not hold a tag or digest").hint("move it to `spec.ref`"))
    } else if !name.split('/').all(is_word) {
        Err(Error::invalid(url, "a repository's name may hold only lower-case letters, digits, `.`, `_`, `-` and `/`"))
    } else {
        Ok((host.to_lowercase(), name.into()))
    }
}

fn is_tag(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=128).contains(&text.len()) && !text.starts_with(['.', '-']) && text.bytes().all(is_allowed)
}

fn next_page(reply: &Reply) -> Option<Url> {
    let links =
        reply.headers.get_all("link").iter().filter_map(|value| value.to_str().ok()).flat_map(|value| value.split('<'));
    let (target, _) =
        links.filter_map(|link| link.split_once('>')).find(|(_, parameters)| parameters.contains("next"))?;
    reply.url.join(target).ok()
}

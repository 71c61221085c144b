//! A repository in a registry, and the pulling side of the OCI distribution protocol.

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

/// What a repository is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Pull,
    AnonymousPull,
    Push,
}

pub struct Repository<'f> {
    /// The one that is really asked, as an `oci://` URL.
    pub url: String,
    pub(super) fetcher: &'f Fetcher,
    pub(super) host: String,
    pub(super) name: String,
    pub(super) access: Access,
    pub(super) intent: Intent,
    /// Whether plain HTTP is allowed only because the registry is on this machine.
    pub(super) is_local: bool,
    known: Arc<Known>,
}

impl<'f> Repository<'f> {
    pub fn new(fetcher: &'f Fetcher, url: &str, access: &Access) -> Result<Self, Error> {
        let repository = Self::locate(fetcher, url, access, Intent::Pull)?;
        let known = fetcher.oci.repositories.get((repository.url.clone(), repository.access.clone()), Arc::default);
        Ok(Self { known, ..repository })
    }

    /// One that no Flux source declares. It shares neither tokens nor answers with the rest of the run.
    pub fn named_by_user(fetcher: &'f Fetcher, url: &str, intent: Intent) -> Result<Self, Error> {
        let mut repository = Self::locate(fetcher, url, &Access::default(), intent)?;
        let home = http::parse_url(&format!("http://{}", repository.host))?;
        repository.is_local = !repository.access.insecure && http::is_loopback(&home);
        repository.access.insecure |= repository.is_local;
        Ok(repository)
    }

    fn locate(fetcher: &'f Fetcher, url: &str, access: &Access, intent: Intent) -> Result<Self, Error> {
        let path = url.strip_prefix("oci://").ok_or_else(|| Error::invalid(url, "the URL must start with oci://"))?;
        let (mut host, mut name) = split_host(url, path)?;
        if matches!(host.as_str(), "docker.io" | "index.docker.io") && !name.contains('/') {
            name.insert_str(0, "library/");
        }
        let mut access = access.clone();
        if intent != Intent::Push
            && let Some(mirrored) = mirror::rewrite(&fetcher.settings.mirrors, &format!("oci://{host}/{name}"))
        {
            let (scheme, path) = mirrored.split_once("://").unwrap_or_default();
            (host, name) = split_host(&mirrored, path)?;
            access = Access { insecure: scheme == "http", ..Access::default() };
        }
        let url = format!("oci://{host}/{name}");
        if matches!(host.as_str(), "docker.io" | "index.docker.io") {
            host = DOCKER_HUB.into();
        }
        Ok(Self { url, fetcher, host, name, access, intent, is_local: false, known: Arc::default() })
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

    /// The manifest itself, or if it is an index, the entry that Flux would take.
    pub fn image(&self, manifest: &Manifest) -> Result<Manifest, Error> {
        let Some(children) = manifest.content["manifests"].as_list() else { return Ok(manifest.clone()) };
        let child = children.iter().find(|child| is_default_platform(&child["platform"]));
        let child = child.ok_or_else(|| Error::invalid(&self.url, "its index has no entry for linux/amd64"))?;
        self.manifest(child["digest"].text())
    }

    pub fn blob(&self, digest: &str) -> Result<Bytes, Error> {
        self.fetcher.blob(self.checked(digest)?, || self.download_blob(digest))
    }

    /// Passes the cache by.
    pub fn download_blob(&self, digest: &str) -> Result<Bytes, Error> {
        let path = format!("blobs/{}", self.checked(digest)?);
        let reply = self.get(&path, "*/*", &format!("it lacks the layer {digest}"))?;
        digest::verify(&self.url, &reply.body, digest).map(|()| reply.body)
    }

    fn checked<'d>(&self, digest: &'d str) -> Result<&'d str, Error> {
        let valid = Some(digest).filter(|digest| digest::is_valid(digest));
        valid.ok_or_else(|| Error::corrupt(&self.url, "its manifest gives a layer no valid digest"))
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
        let outcome = self.ask(path, |url| self.send(Call::get(url).header("accept", accept))?.successful());
        outcome.map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::not_found(&self.url, if_absent),
            _ => error,
        })
    }

    /// Gives `exchange` the URL of `path`, under each scheme that the registry might speak.
    pub(super) fn ask<T>(&self, path: &str, exchange: impl Fn(Url) -> Result<T, Error>) -> Result<T, Error> {
        let attempt = |scheme: &'static str| {
            let url = http::parse_url(&format!("{scheme}://{}/v2/{}/{path}", self.host, self.name))?;
            let reply = exchange(url)?;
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
        outcome.map_err(|error| Error { url: self.url.clone(), ..error }.if_refused(|| self.login_hint()))
    }

    /// Answers a challenge and sends the call again. That also renews a token that has expired.
    pub(super) fn send(&self, call: Call) -> Result<Reply, Error> {
        let home = http::parse_url(&format!("{}://{}", call.url.scheme(), self.host))?;
        let is_secure = self.access.insecure || home.scheme() == "https";
        if !is_secure || !http::is_same_server(&home, &call.url) {
            return call.send(self.fetcher, &self.access);
        }
        let used = lock(&self.known.authorization).clone();
        let reply = call.clone().authorized(used.clone()).send(self.fetcher, &self.access)?;
        let Some(challenge) = Challenge::of(&reply).filter(|_| reply.status == 401) else { return Ok(reply) };
        // A server that we were redirected to has no claim on the registry's credentials, but may give a token to anyone.
        if !http::is_same_server(&home, &reply.url) {
            let Ok(token @ Some(_)) = self.answer_as(&challenge, None) else { return Ok(reply) };
            return Call { url: reply.url, ..call }.authorized(token).send(self.fetcher, &self.access);
        }
        let mut current = lock(&self.known.authorization);
        if *current == used {
            *current = self.answer(&challenge)?;
        }
        let renewed = current.clone();
        drop(current);
        if renewed == used { Ok(reply) } else { call.authorized(renewed).send(self.fetcher, &self.access) }
    }
}

/// Flux's client takes this platform from an index, wherever it runs.
fn is_default_platform(platform: &Value) -> bool {
    platform.is_null() || (platform["os"].text(), platform["architecture"].text()) == ("linux", "amd64")
}

pub fn is_host(text: &str) -> bool {
    text.contains(['.', ':']) || text == "localhost"
}

/// As in Docker's names, a first part that does not look like a host belongs to Docker Hub.
pub fn split_host(url: &str, path: &str) -> Result<(String, String), Error> {
    let (host, name) = path.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("docker.io", path));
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

pub fn is_tag(text: &str) -> bool {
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

//! Answers a request from this run's memory, from the disk cache or from its host, in that order.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use forelook_tree::Bytes;
use tracing::field::Empty;
use tracing::info_span;

use crate::address::without_user;
use crate::once::{OnceMap, lock};
use crate::{
    Access, Cache, Credentials, Error, Fetched, Request, Revision, Settings, Target, bucket, cache, git, helm, http,
    oci,
};

/// What each request last resolved to, and when.
const ANSWERS: &str = "answers-v1";

/// Content by its digest.
const BLOBS: &str = "blobs-v1";

pub type Outcome = Result<Arc<Fetched>, Error>;

/// Content, in the form in which the cache holds it.
pub type Download = (Revision, Bytes);

/// Where the cache has one request's answer.
#[derive(Debug)]
pub struct Entries {
    cache: Cache,
    key: blake3::Hash,
}

impl Entries {
    pub fn remove(&self, revision: &Revision) {
        self.cache.remove(ANSWERS, self.key.as_bytes());
        self.cache.remove(BLOBS, &revision.digest);
    }
}

#[derive(Default)]
pub struct Fetcher {
    pub settings: Settings,
    pub agents: http::Agents,
    pub helm: helm::Memory,
    pub oci: oci::Memory,
    pub aws_keys: OnceLock<Result<Option<bucket::Keys>, Error>>,
    pub outcomes: OnceMap<(Target, Access), Outcome>,
    first_successes: OnceMap<Target, Arc<Fetched>>,
    blobs: OnceMap<String, Arc<Mutex<Option<Bytes>>>>,
}

impl Fetcher {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn fetch(&self, request: &Request) -> Outcome {
        self.outcomes.get((request.target.clone(), request.access.clone()), || {
            let span = info_span!("source.fetch", address = %request.target, otel.status_code = Empty).entered();
            let fetched = match &request.target {
                Target::Git(git) if git.submodules => git::with_submodules(self, request, git),
                _ => self.obtain(request),
            };
            let fetched = fetched.inspect_err(|_| _ = span.record("otel.status_code", "error"))?;
            // The two sides of a diff may hold different credentials, and must still see one answer.
            Ok(self.first_successes.get(request.target.clone(), || Arc::new(fetched)))
        })
    }

    fn obtain(&self, request: &Request) -> Result<Fetched, Error> {
        let Request { target, access, interval } = request;
        let kind = target.kind();
        let key = self.cache_key(&format!("{} {}", kind.identity(), without_user(&kind.location())), access);
        let entries = Entries { cache: self.settings.cache.clone(), key };
        let earlier = self.settings.cache.get(ANSWERS, key.as_bytes()).and_then(decode_answer);
        if let Some((age, revision)) = &earlier
            && (age < interval || kind.is_pinned() || self.settings.offline)
            && let Some(content) = self.cached_blob(&revision.digest)
        {
            return open(target, (revision.clone(), content), entries);
        }
        if self.settings.offline {
            return Err(Error::offline(kind.location()));
        }
        let download = kind.download(self, access, earlier.as_ref().map(|(_, revision)| revision))?;
        let fetched = open(target, download, entries)?;
        self.settings.cache.put(ANSWERS, key.as_bytes(), &encode_answer(&fetched.revision));
        Ok(fetched)
    }

    /// A key for an answer that may depend on who asks and by which route.
    pub fn cache_key(&self, subject: &str, access: &Access) -> blake3::Hash {
        let Settings { mirrors, restrict_egress, .. } = &self.settings;
        let user = access.credentials.as_ref().map(Credentials::identity);
        let is_unverified = access.insecure || access.tls.skip_verification;
        blake3::hash(
            format!("{:?}", (subject, user, is_unverified, access.proxy.is_some(), mirrors, restrict_egress))
                .as_bytes(),
        )
    }

    /// The content with this digest, which is downloaded at most once. A failure is not shared, since another
    /// request may have better credentials.
    pub fn blob(&self, digest: &str, download: impl FnOnce() -> Result<Bytes, Error>) -> Result<Bytes, Error> {
        let slot = self.blobs.get(digest.into(), Arc::default);
        let mut slot = lock(&slot);
        let content = match slot.clone().or_else(|| self.cached_blob(digest)) {
            Some(content) => content,
            None => download().inspect(|content| self.store_blob(digest, content))?,
        };
        Ok(slot.insert(content).clone())
    }

    pub fn cached_blob(&self, digest: &str) -> Option<Bytes> {
        self.settings.cache.get(BLOBS, digest)
    }

    pub fn store_blob(&self, digest: &str, content: &[u8]) {
        self.settings.cache.put(BLOBS, digest, content);
    }
}

fn open(target: &Target, (revision, content): Download, entries: Entries) -> Result<Fetched, Error> {
    Ok(match target.kind().open(&revision, &content)? {
        Some(files) => Fetched::tree(target, revision, files),
        None => Fetched::file(target, revision, content, entries),
    })
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn encode_answer(revision: &Revision) -> Bytes {
    let Revision { digest, manifest_digest, tag, commit } = revision;
    let time = now().as_millis().to_string();
    let optional = [manifest_digest, tag, commit].map(|field| field.as_deref().unwrap_or_default());
    cache::join([time.as_str(), digest].into_iter().chain(optional).map(str::as_bytes))
}

/// An answer's age and what it was.
fn decode_answer(entry: Bytes) -> Option<(Duration, Revision)> {
    let mut fields = cache::split(entry);
    let mut next = || String::from_utf8(fields.next()?.into()).ok().filter(|field| !field.is_empty());
    // An answer from the future was written under a wrong clock, and counts as stale.
    let age = now().checked_sub(Duration::from_millis(next()?.parse().ok()?)).unwrap_or(Duration::MAX);
    Some((age, Revision { digest: next()?, manifest_digest: next(), tag: next(), commit: next() }))
}

//! Sends requests: a few at a time, again after a passing failure, and not at all once the cluster is lost.

use std::pin::pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use forelook_yaml::Value;
use futures_util::FutureExt;
use futures_util::future::{Either, select, try_join};
use http::header::{ACCEPT_ENCODING, HeaderValue};
use http_body_util::BodyExt;
use tokio::sync::{Mutex, Semaphore, SetOnce};
use tokio::time::{sleep, timeout};

use crate::error::root_cause;
use crate::login::log_in;
use crate::reply::{MAX_REPLY, Reply};
use crate::request::Request;
use crate::tasks::{CONCURRENCY, in_background};
use crate::{Error, ErrorKind};

/// Just above the server's own limit for admission, whose message says more than ours.
const TIMEOUT: Duration = Duration::from_secs(35);
/// How long a server may leave even `/version` unanswered: before its first answer, and after.
const SILENCE: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(15)];
const RETRIES_WHEN_BUSY: u32 = 6;
const RETRIES_WHEN_DROPPED: u32 = 2;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(8);

pub(crate) struct Transport {
    pub context: String,
    /// Without any password that the address holds.
    pub server: String,
    pub config: kube::Config,
    timeout: Option<Duration>,
    first_login: kube::Client,
    /// A plugin's token may expire during a run.
    second_login: SetOnce<kube::Client>,
    logging_in: Mutex<()>,
    turns: Semaphore,
    answers: AtomicUsize,
    /// In microseconds.
    quickest_answer: AtomicU64,
    /// Why no request can succeed any more.
    lost: OnceLock<Error>,
}

impl Transport {
    /// Must be called within a runtime.
    pub fn new(context: String, config: kube::Config, timeout: Option<Duration>) -> Result<Self, Error> {
        let first_login =
            log_in(config.clone(), timeout.unwrap_or(TIMEOUT)).map_err(|error| error.in_context(&context))?;
        let url = &config.cluster_url;
        let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let server = format!("{}://{host}{}", url.scheme_str().unwrap_or_default(), url.path().trim_end_matches('/'));
        Ok(Self {
            context,
            server,
            config,
            timeout,
            first_login,
            second_login: SetOnce::new(),
            logging_in: Mutex::default(),
            turns: Semaphore::new(CONCURRENCY),
            answers: AtomicUsize::new(0),
            quickest_answer: AtomicU64::new(u64::MAX),
            lost: OnceLock::new(),
        })
    }

    /// The quickest so far.
    pub fn round_trip(&self) -> Duration {
        Duration::from_micros(self.quickest_answer.load(Relaxed))
    }

    pub async fn json(&self, request: &Request) -> Result<Value, Error> {
        self.send(request).await?.json().await
    }

    /// Any reply but those that say to come back later or to log in.
    pub async fn send(&self, request: &Request) -> Result<Reply, Error> {
        let _turn = self.turns.acquire().await;
        let answers_before = self.answers.load(Relaxed);
        let (mut busy, mut dropped) = (0, 0);
        loop {
            if let Some(error) = self.lost.get() {
                return Err(error.clone());
            }
            let had_second_login = self.second_login.initialized();
            let reply = match self.watched_exchange(request).await? {
                Ok(reply) => reply,
                Err(error) if error.kind == ErrorKind::Unreachable && dropped < RETRIES_WHEN_DROPPED => {
                    sleep(Duration::from_millis(100) * dropped).await;
                    dropped += 1;
                    continue;
                }
                Err(error) => return self.check_alive().await.and(Err(error)),
            };
            match (reply.code, reply.retry_after) {
                (401, _)
                    if !had_second_login && self.config.auth_info.exec.is_some() && self.answers.load(Relaxed) > 0 =>
                {
                    self.log_in_again().await?;
                }
                (401, _) => {
                    let message = format!("{} refused the login, which may have expired", self.server);
                    return Err(self.give_up(self.error(ErrorKind::Unauthorized, message)));
                }
                (429, wait) | (500.., wait @ Some(_)) if busy < RETRIES_WHEN_BUSY => {
                    sleep(wait.unwrap_or(Duration::from_millis(100 << busy)).min(MAX_RETRY_AFTER)).await;
                    busy += 1;
                }
                (429, _) => {
                    let error =
                        self.error(ErrorKind::Other, format!("{} keeps answering 429 Too Many Requests", self.server));
                    // If nothing got through in all that time, those who wait behind us would fare no better. But while
                    // a kind's watch cache is not ready, only lists with a selector are refused.
                    let is_hopeless = self.answers.load(Relaxed) == answers_before && !request.has_selector();
                    return Err(if is_hopeless { self.give_up(error) } else { error });
                }
                _ => {
                    self.answers.fetch_add(1, Relaxed);
                    return Ok(reply);
                }
            }
        }
    }

    /// Tells a slow request from a silent server, long before the request's time is up. The outer error is final.
    async fn watched_exchange(&self, request: &Request) -> Result<Result<Reply, Error>, Error> {
        let watchdog = async {
            let limit = self.timeout.unwrap_or(TIMEOUT);
            let patience = (limit / 16).min(Duration::from_secs(2));
            let verdict = async {
                sleep(patience).await;
                self.check_alive().await
            };
            let verdict = try_join(verdict, sleep(limit).map(Ok)).await;
            verdict.err().unwrap_or_else(|| self.silent(limit))
        };
        match select(pin!(self.exchange(request)), pin!(watchdog)).await {
            Either::Left((reply, _)) => Ok(reply),
            Either::Right((error, _)) => Err(error),
        }
    }

    /// Gives up on the cluster if it does not answer the cheapest request, and has answered no other meanwhile.
    async fn check_alive(&self) -> Result<(), Error> {
        if let Some(error) = self.lost.get() {
            return Err(error.clone());
        }
        let answers_before = self.answers.load(Relaxed);
        let limit = self.timeout.unwrap_or(SILENCE[answers_before.min(1)]);
        let reply = timeout(limit, self.exchange(&Request::get(["version"])?)).await;
        match reply.unwrap_or_else(|_| Err(self.silent(limit))) {
            Err(error) if self.answers.load(Relaxed) == answers_before => Err(self.give_up(error)),
            _ => Ok(()),
        }
    }

    async fn exchange(&self, request: &Request) -> Result<Reply, Error> {
        let failed = |error: kube::Error| match error {
            kube::Error::Auth(_) => self.error(ErrorKind::Unauthorized, "the login cannot be renewed".into()),
            _ => self.error(ErrorKind::Unreachable, format!("cannot reach {}: {}", self.server, root_cause(&error))),
        };
        let client = self.second_login.get().unwrap_or(&self.first_login);
        let (mut request, start) = (request.to_http()?, Instant::now());
        if !self.config.disable_compression {
            request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let (head, mut frames) = client.send(request).await.map_err(failed)?.into_parts();
        self.quickest_answer.fetch_min(start.elapsed().as_micros() as u64, Relaxed);
        let mut body = Vec::new();
        while body.len() < MAX_REPLY
            && let Some(frame) = frames.frame().await
        {
            body.extend_from_slice(&frame.map_err(failed)?.into_data().unwrap_or_default());
        }
        Reply::new(head, body).await.map_err(|message| self.error(ErrorKind::Other, message))
    }

    async fn log_in_again(&self) -> Result<(), Error> {
        let _alone = self.logging_in.lock().await;
        if !self.second_login.initialized() && self.lost.get().is_none() {
            let (config, timeout) = (self.config.clone(), self.timeout.unwrap_or(TIMEOUT));
            let client = in_background(move || log_in(config, timeout)).await;
            _ = self.second_login.set(client.map_err(|error| self.give_up(error.in_context(&self.context)))?);
        }
        Ok(())
    }

    /// Names the context and the server in an error that does not yet.
    pub fn explain(&self, error: Error) -> Error {
        if error.message.contains(&self.server) {
            return error;
        }
        self.error(error.kind, format!("cannot read the API at {}: {error}", self.server))
    }

    fn give_up(&self, error: Error) -> Error {
        self.lost.get_or_init(|| error).clone()
    }

    fn silent(&self, limit: Duration) -> Error {
        self.error(ErrorKind::Unreachable, format!("{} did not answer within {limit:?}", self.server))
    }

    fn error(&self, kind: ErrorKind, message: String) -> Error {
        Error::new(kind, message).in_context(&self.context)
    }
}

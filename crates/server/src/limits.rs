//! How large and how frequent requests may be.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::{Bytes, HttpBody};
use axum::extract::Request;
use forelook_store::ErrorKind;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use crate::failure::Failure;

const BODY_TIMEOUT: Duration = Duration::from_secs(300);
/// How many seconds' worth of requests may come at once.
const BURST: Duration = Duration::from_secs(2);
/// With more callers than this, those that have gone quiet are forgotten.
const MAX_REMEMBERED: usize = 10_000;

pub async fn read_body(request: Request, limit: usize) -> Result<Bytes, Failure> {
    let too_large =
        || Failure::new(ErrorKind::TooLarge, format!("the request's body is over the limit of {limit} bytes"));
    if request.body().size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(request.into_body(), limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Failure::new(ErrorKind::Invalid, format!("the request's body is broken: {error}"))),
        Err(_) => {
            Err(Failure::new(ErrorKind::Invalid, format!("the request's body took over the limit of {BODY_TIMEOUT:?}")))
        }
    }
}

/// For each caller, when its requests so far would have ended at the allowed rate.
#[derive(Default)]
pub struct Rates(Mutex<HashMap<String, Instant>>);

impl Rates {
    pub fn take(&self, caller: &str, per_second: u32) -> Result<(), Failure> {
        let (mut all, now) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if all.len() > MAX_REMEMBERED && !all.contains_key(caller) {
            all.retain(|_, end| *end > now);
        }
        let end = all.entry(caller.into()).or_insert(now);
        let next = now.max(*end) + Duration::from_secs(1) / per_second;
        if next > now + BURST {
            return Err(Failure::new(
                ErrorKind::TooMany,
                format!("the {caller} is over the limit of {per_second} requests a second"),
            ));
        }
        *end = next;
        Ok(())
    }
}

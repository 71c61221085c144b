//! Gathers forelook's own `tracing` spans into one trace.
//!
//! A span's fields become its attributes, and `otel.status_code = "error"` marks it as failed. Events are left out:
//! they carry messages, and a message can quote a secret.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tokio::sync::mpsc::UnboundedSender;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use super::otlp::{Span, Value};

/// Keeps a request far below the 4 MiB that collectors accept.
const BATCH_SPANS: usize = 512;

pub struct Trace {
    root: Span,
    recorder: Recorder,
}

impl Trace {
    /// Joins the trace that a valid W3C `traceparent` names. `None` if that one is not sampled.
    pub fn start(command: &str, traceparent: &str, batches: UnboundedSender<Vec<Span>>) -> Option<Self> {
        let (trace, parent) = match parse_traceparent(traceparent) {
            Some((trace, parent, is_sampled)) => is_sampled.then_some((trace, Some(parent)))?,
            None => (u128::from(random_id()) << 64 | u128::from(random_id()), None),
        };
        let root = open(format!("forelook.{command}"), trace, parent);
        let outbox = Arc::new(Mutex::new(Some(Outbox { ended: Vec::new(), batches })));
        let recorder = Recorder { trace, root: root.id, outbox };
        _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(recorder.clone()));
        Some(Self { root, recorder })
    }

    /// Hands over the last batch, and closes the channel.
    pub fn finish(self, has_failed: bool) {
        let outbox = self.recorder.outbox.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(Outbox { mut ended, batches }) = outbox {
            ended.push(Span { end: now(), has_failed, ..self.root });
            _ = batches.send(ended);
        }
    }
}

struct Outbox {
    ended: Vec<Span>,
    batches: UnboundedSender<Vec<Span>>,
}

#[derive(Clone)]
struct Recorder {
    trace: u128,
    /// The parent of every span that has no other, on whichever thread it starts.
    root: u64,
    outbox: Arc<Mutex<Option<Outbox>>>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    /// Other libraries' spans can hold URLs and tokens.
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        metadata.is_span() && metadata.target().starts_with("forelook")
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let Some(entry) = context.span(id) else { return };
        let parent = entry.parent().and_then(|parent| Some(parent.extensions().get::<Span>()?.id));
        let mut span = open(entry.name().into(), self.trace, parent.or(Some(self.root)));
        attributes.record(&mut span);
        entry.extensions_mut().insert(span);
    }

    fn on_record(&self, id: &Id, values: &Record, context: Context<S>) {
        if let Some(entry) = context.span(id)
            && let Some(span) = entry.extensions_mut().get_mut::<Span>()
        {
            values.record(span);
        }
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        let Some(span) = context.span(&id).and_then(|entry| entry.extensions_mut().remove::<Span>()) else { return };
        if let Some(Outbox { ended, batches }) = &mut *self.outbox.lock().unwrap_or_else(PoisonError::into_inner) {
            ended.push(Span { end: now(), ..span });
            if ended.len() == BATCH_SPANS {
                _ = batches.send(std::mem::take(ended));
            }
        }
    }
}

impl Span {
    fn set(&mut self, field: &Field, value: Value) {
        match (field.name(), value) {
            ("otel.status_code", Value::Text(code)) => self.has_failed = code.eq_ignore_ascii_case("error"),
            (key, value) => _ = self.attributes.insert(key, value),
        }
    }
}

impl Visit for Span {
    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.set(field, Value::Text(format!("{value:?}")));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, Value::Text(value.into()));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, Value::Bool(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, Value::Integer(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.record_i64(field, value.try_into().unwrap_or(i64::MAX));
    }
}

fn open(name: String, trace: u128, parent: Option<u64>) -> Span {
    Span { trace, id: random_id(), parent, name, start: now(), ..Span::default() }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

/// Each `RandomState` has new keys. Zero would mean "no span".
fn random_id() -> u64 {
    RandomState::new().hash_one(()).max(1)
}

/// The trace, the parent span, and whether they are sampled.
fn parse_traceparent(text: &str) -> Option<(u128, u64, bool)> {
    let mut fields = text.trim().split('-');
    let mut hex = |digits| u128::from_str_radix(fields.next().filter(|field| field.len() == digits)?, 16).ok();
    let (version, trace, parent, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    (version != 0xff && trace != 0 && parent != 0).then_some((trace, parent as u64, flags & 1 == 1))
}

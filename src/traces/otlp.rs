//! Spans as an `ExportTraceServiceRequest`. The field numbers are those of OpenTelemetry's `trace.proto`.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Span {
    pub trace: u128,
    pub id: u64,
    pub parent: Option<u64>,
    pub name: String,
    /// Nanoseconds since 1970, like `end`.
    pub start: u64,
    pub end: u64,
    pub attributes: BTreeMap<&'static str, Value>,
    pub has_failed: bool,
}

pub enum Value {
    Text(String),
    Bool(bool),
    Integer(i64),
}

const KIND_INTERNAL: u64 = 1;
const STATUS_ERROR: u64 = 2;

pub fn export_request(spans: &[Span]) -> Vec<u8> {
    let service = |key, text: &str| key_value(key, &Value::Text(text.into()));
    let resource = Message::default()
        .bytes(1, service("service.name", "forelook"))
        .bytes(1, service("service.version", env!("CARGO_PKG_VERSION")));
    let scope = Message::default().bytes(1, Message::default().bytes(1, "forelook"));
    let scope_spans = spans.iter().fold(scope, |message, next| message.bytes(2, span(next)));
    let resource_spans = Message::default().bytes(1, resource).bytes(2, scope_spans);
    Message::default().bytes(1, resource_spans).0
}

fn span(span: &Span) -> Message {
    let mut message = Message::default().bytes(1, span.trace.to_be_bytes()).bytes(2, span.id.to_be_bytes());
    if let Some(parent) = span.parent {
        message = message.bytes(4, parent.to_be_bytes());
    }
    message = message.bytes(5, &span.name).integer(6, KIND_INTERNAL).fixed64(7, span.start).fixed64(8, span.end);
    for (key, value) in &span.attributes {
        message = message.bytes(9, key_value(key, value));
    }
    if span.has_failed { message.bytes(15, Message::default().integer(3, STATUS_ERROR)) } else { message }
}

fn key_value(key: &str, value: &Value) -> Message {
    let any_value = match value {
        Value::Text(text) => Message::default().bytes(1, text),
        Value::Bool(flag) => Message::default().integer(2, u64::from(*flag)),
        Value::Integer(number) => Message::default().integer(3, number.cast_unsigned()),
    };
    Message::default().bytes(1, key).bytes(2, any_value)
}

/// Protocol Buffers' wire format: each field is its number and wire type, then its value.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn integer(self, field: u64, value: u64) -> Self {
        self.varint(field << 3).varint(value)
    }

    fn fixed64(self, field: u64, value: u64) -> Self {
        self.varint(field << 3 | 1).raw(&value.to_le_bytes())
    }

    fn bytes(self, field: u64, value: impl AsRef<[u8]>) -> Self {
        self.varint(field << 3 | 2).varint(value.as_ref().len() as u64).raw(value.as_ref())
    }

    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.raw(&[value as u8])
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

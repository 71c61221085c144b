use std::fmt::Debug;
use std::sync::Mutex;

use tracing::Subscriber;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::support::*;

/// Each field of a span under `caller`. Other tests' spans have no parent.
static SEEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Listener;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Listener {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        self.on_record(id, &Record::new(attributes.values()), context);
    }

    fn on_record(&self, id: &Id, values: &Record, context: Context<S>) {
        if let Some(span) = context.span(id).filter(|span| span.parent().is_some_and(|up| up.name() == "caller")) {
            values.record(&mut |field: &Field, value: &dyn Debug| {
                SEEN.lock().unwrap().push(format!("{} {field}={value:?}", span.name()));
            });
        }
    }
}

#[test]
fn each_manifest_has_a_span_under_the_callers() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Listener)).unwrap();
    let project = "spec: {manifests: [{name: a, type: helmfile, path: a}, {name: b, type: kustomize, path: b}]}";
    let files = [("tazuna.yaml", project), ("a/helmfile.yaml", "releases: []")];
    tracing::info_span!("caller").in_scope(|| try_render(&files, &plan())).unwrap();
    let mut seen = SEEN.lock().unwrap().clone();
    seen.sort();
    let expected = r#"Helmfile.Build manifest.name="a"
Helmfile.Build manifest.path="a"
Helmfile.Build manifest.type="helmfile"
Kustomize.Build manifest.name="b"
Kustomize.Build manifest.path="b"
Kustomize.Build manifest.type="kustomize"
Kustomize.Build otel.status_code="ERROR""#;
    assert_eq!(seen.join("\n"), expected);
}

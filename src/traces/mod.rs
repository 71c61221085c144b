//! Sends a command's spans to an OpenTelemetry collector, over OTLP/gRPC.
//!
//! An export is one call with one message, so it is made on `h2` directly and needs neither an SDK nor a gRPC stack.
//! The tests decode what is sent with OpenTelemetry's own message types.

mod collector;
mod otlp;
mod spans;

use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use annotate_snippets::Level;
use anyhow::Context;
use clap::builder::BoolishValueParser;

use self::collector::Collector;
use self::spans::Trace;
use crate::diagnostic::Diagnostic;

/// How long a finished command waits for the collector.
const PATIENCE: Duration = Duration::from_millis(500);

/// After every command's own flags.
const PLACE_IN_HELP: usize = 900;

#[derive(clap::Args)]
pub struct TraceOptions {
    /// Send traces to this OTLP/gRPC collector
    #[arg(
        long,
        global = true,
        value_name = "HOST:PORT",
        env = "FORELOOK_OTLP_ENDPOINT",
        hide_env_values = true,
        display_order = PLACE_IN_HELP
    )]
    otlp_endpoint: Option<String>,

    /// Send traces in plain text; `false` uses TLS
    #[arg(
        long,
        global = true,
        value_name = "BOOL",
        env = "FORELOOK_OTLP_INSECURE",
        action = clap::ArgAction::Set,
        num_args = 0..=1,
        require_equals = true,
        default_value = "true",
        default_missing_value = "true",
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true,
        display_order = PLACE_IN_HELP
    )]
    otlp_insecure: bool,
}

impl TraceOptions {
    /// Runs the command `name` under a root span. Nothing that the collector does changes the outcome.
    pub fn traced(&self, name: &str, command: impl FnOnce() -> ExitCode) -> anyhow::Result<ExitCode> {
        let Some(endpoint) = self.otlp_endpoint.as_deref().filter(|text| !text.is_empty()) else {
            return Ok(command());
        };
        // The value is not repeated, since it may hold a password.
        let collector = Collector::at(endpoint, !self.otlp_insecure)
            .context("--otlp-endpoint must be HOST:PORT, or an http or https URL with no user, path or query")?;
        let variable = |name| std::env::var(name).unwrap_or_default();
        let (batches, outbox) = tokio::sync::mpsc::unbounded_channel();
        let Some(trace) = Trace::start(name, &variable("TRACEPARENT"), batches) else { return Ok(command()) };

        let (report, outcome) = mpsc::channel();
        let address = collector.address();
        let headers = variable("OTEL_EXPORTER_OTLP_HEADERS");
        // Never joined: it may be stuck in a name lookup when the process ends.
        _ = std::thread::Builder::new().spawn(move || _ = report.send(collector.deliver(&headers, outbox)));

        let code = command();
        trace.finish(code == ExitCode::FAILURE);
        let patience = variable("OTEL_EXPORTER_OTLP_TIMEOUT").parse().map_or(PATIENCE, Duration::from_millis);
        let cause = match outcome.recv_timeout(patience) {
            Ok(Ok(())) => return Ok(code),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer within {} ms", patience.as_millis()),
        };
        Diagnostic::new(format!("cannot send traces to {address}: {cause}")).print(Level::WARNING);
        Ok(code)
    }
}

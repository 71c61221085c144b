//! Asks the server what applying would make of an object.

use forelook_yaml::Value;

use crate::request::Request;
use crate::tasks::concurrently;
use crate::transport::Transport;
use crate::{Client, Error, ErrorKind, Resource};

#[derive(Clone, Copy)]
pub struct Apply<'a> {
    pub resource: &'a Resource,
    /// With its name and, if its kind has one, its namespace.
    pub object: &'a Value,
    pub manager: &'a str,
}

impl Client {
    /// Each object as a forced server-side apply would leave it. The server runs admission and stores nothing.
    pub fn dry_run_all(&self, applies: &[Apply]) -> Vec<Result<Value, Error>> {
        let _span = tracing::info_span!("cluster.dry_run", objects = applies.len()).entered();
        self.runtime.block_on(concurrently(applies.iter().map(|apply| dry_run(&self.transport, apply))))
    }
}

async fn dry_run(transport: &Transport, apply: &Apply<'_>) -> Result<Value, Error> {
    let reply = transport.send(&Request::dry_run(apply.resource, apply.object, apply.manager)?).await?;
    if reply.code < 400 {
        return reply.json().await;
    }
    let status = reply.status();
    let mut error = Error::refusal(reply.code, &status);
    // Admission answers 403 too. Only the words tell that another user, such as Flux, may fare better.
    let is_authorizer = (error.message.contains("User \"") && error.message.contains("\" cannot "))
        || error.message.contains("is attempting to grant RBAC permissions not currently held");
    if error.kind == ErrorKind::Forbidden && !is_authorizer && !status.is_null() {
        error.kind = ErrorKind::Rejected;
    }
    if apply.resource.is_secret() && matches!(error.kind, ErrorKind::Rejected | ErrorKind::Other) {
        error.message = without_values(reply.code, &status);
    }
    Err(error)
}

/// The server's message may quote a Secret's values, so this names only the fields at fault.
fn without_values(code: u16, status: &Value) -> String {
    let causes = status["details"]["causes"].items().iter().filter(|cause| !cause["field"].text().is_empty());
    let fields: String =
        causes.map(|cause| format!(", {}: {}", cause["field"].text(), cause["reason"].text())).collect();
    format!(
        "the server refused the Secret (HTTP status {code}{fields}); its message is withheld, as it may quote values"
    )
}

//! A stand-in for an API server, and kubeconfigs that name only it.

use std::path::PathBuf;
use std::time::Duration;

use forelook_cluster::{Client, Connection, Error, Wanted};
pub use forelook_source::testing::{Received, Response, Server};
use forelook_yaml::{Dialect, Value, json};
use tempfile::TempDir;

pub fn yaml(text: &str) -> Value {
    forelook_yaml::parse(text, Dialect::Kubernetes).unwrap()
}

/// A reply in JSON, written in YAML.
pub fn reply(status: u16, body: &str) -> Response {
    Response { status, ..Response::ok(json::to_string(&yaml(body), json::Format::COMPACT)) }
}

pub fn not_found() -> Response {
    reply(404, "{kind: Status, reason: NotFound, details: {name: a}}")
}

/// Answers for its version and kinds, and leaves the rest to `handler`.
pub fn api_server(handler: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Server {
    Server::start(move |request| discovery(request).unwrap_or_else(|| handler(request)))
}

pub fn discovery(request: &Received) -> Option<Response> {
    let body = match request.path.as_str() {
        "/version" => "gitVersion: v1.34.0",
        "/api" => {
            "items: [{versions: [{version: v1, resources: [
                {resource: configmaps, responseKind: {kind: ConfigMap}, scope: Namespaced}]}]}]"
        }
        "/apis" => "items: [{metadata: {name: metrics.k8s.io}, versions: [{version: v1beta1, freshness: Stale}]}]",
        _ => return None,
    };
    Some(reply(200, body))
}

pub fn kubeconfig(context: &str, server: &str, user: &str) -> String {
    format!(
        "current-context: {context}\n\
         contexts: [{{name: {context}, context: {{cluster: {context}, user: {context}}}}}]\n\
         clusters: [{{name: {context}, cluster: {{server: '{server}'}}}}]\n\
         users: [{{name: {context}, user: {{{user}}}}}]\n"
    )
}

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write<C: AsRef<[u8]>>(&self, name: &str, content: C) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Sees only this home and these variables.
    pub fn connection(&self, variables: &[(&str, &str)]) -> Connection {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.into()));
        Connection {
            environment: Some(variables.chain([("HOME".into(), self.0.path().into())]).collect()),
            service_account: Some(self.path("pod")),
            timeout: Some(Duration::from_secs(20)),
            ..Default::default()
        }
    }

    /// For a context named `shop`.
    pub fn connection_to(&self, server: &str, user: &str) -> Connection {
        self.write(".kube/config", kubeconfig("shop", server, user));
        self.connection(&[])
    }
}

/// Also forgets the requests that connecting took.
pub fn connect(server: &Server) -> Client {
    let client = Client::connect(&Home::new().connection_to(&server.url(""), "token: hunter2")).unwrap();
    server.take_requests();
    client
}

/// ConfigMaps `n0`, `n1` and so on, spread over namespaces `ns0`, `ns1` and so on.
pub fn get_numbered(
    client: &Client,
    count: usize,
    namespaces: usize,
    labels: &str,
) -> Vec<Result<Option<Value>, Error>> {
    let (resource, labels) = (client.resource("v1", "ConfigMap").unwrap(), &yaml(labels));
    let names: Vec<_> = (0..count).map(|n| (format!("ns{}", n % namespaces), format!("n{n}"))).collect();
    client.get_all(&Vec::from_iter(names.iter().map(|(namespace, name)| Wanted { resource, namespace, name, labels })))
}

//! A connection to one cluster, and what the cluster says of itself.

use futures_util::future::try_join;
use tokio::runtime::Runtime;

use crate::discovery::Discovery;
use crate::records::helm;
use crate::request::Request;
use crate::transport::Transport;
use crate::{Connection, Error, ErrorKind, Resource};

pub struct Client {
    pub(crate) transport: Transport,
    pub(crate) releases: helm::Memo,
    version: String,
    discovery: Discovery,
    pub(crate) runtime: Runtime,
}

impl Client {
    /// Logs in, and learns the server's version and kinds.
    pub fn connect(connection: &Connection) -> Result<Self, Error> {
        let _span = tracing::info_span!("cluster.connect").entered();
        let (context, config) = connection.resolve()?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2)))
            .enable_all()
            .build()
            .map_err(|error| Error::new(ErrorKind::Other, format!("cannot start a thread: {error}")))?;
        let transport = runtime.block_on(async { Transport::new(context, config, connection.timeout) })?;
        match runtime.block_on(try_join(version(&transport), Discovery::fetch(&transport))) {
            Ok((version, discovery)) => {
                Ok(Self { transport, releases: Default::default(), version, discovery, runtime })
            }
            Err(error) => {
                // A name lookup that hangs would hold up an orderly shutdown.
                runtime.shutdown_background();
                Err(transport.explain(error))
            }
        }
    }

    /// The kubeconfig context's name, or `in-cluster`.
    pub fn context(&self) -> &str {
        &self.transport.context
    }

    pub fn server(&self) -> &str {
        &self.transport.server
    }

    /// The context's namespace, or `default`.
    pub fn namespace(&self) -> &str {
        &self.transport.config.default_namespace
    }

    /// Such as `v1.34.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Helm's `.Capabilities.APIVersions`, sorted: each `group/version` and `group/version/Kind`.
    pub fn api_versions(&self) -> Vec<String> {
        self.discovery.capabilities.iter().cloned().collect()
    }

    pub fn resource(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        self.discovery.versions_of(kind).find(|resource| resource.api_version == api_version)
    }

    /// A kind in the version that the server prefers.
    pub fn preferred(&self, group: &str, kind: &str) -> Option<&Resource> {
        self.discovery.versions_of(kind).find(|resource| resource.group() == group)
    }

    /// Whether a server of this API group is down, so that a kind which it seems to lack may yet exist.
    pub fn is_undiscovered(&self, group: &str) -> bool {
        self.discovery.undiscovered.contains(group)
    }
}

async fn version(transport: &Transport) -> Result<String, Error> {
    let version = transport.json(&Request::get(["version"])?).await?;
    let missing = || Error::new(ErrorKind::Other, "its reply to /version names no version");
    version["gitVersion"].as_str().map(String::from).ok_or_else(missing)
}

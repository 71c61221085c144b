//! Finds the cluster and the login as kubectl does.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::config::{Config, Kubeconfig, KubeconfigError};

use crate::{Error, ErrorKind};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const IN_CLUSTER: &str = "in-cluster";

/// Which cluster to read.
#[derive(Clone, Default)]
pub struct Connection {
    /// By default the files in `KUBECONFIG`, else `~/.kube/config`, else the pod's service account.
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// For each request. By default 35 seconds, but a server that answers nothing at all is given up sooner.
    pub timeout: Option<Duration>,
    /// Stands in for the process's `KUBECONFIG`, `HOME` and `KUBERNETES_SERVICE_*` variables.
    pub environment: Option<BTreeMap<String, OsString>>,
    /// Where a pod's token, authority and namespace are mounted, if not in the usual place.
    pub service_account: Option<PathBuf>,
}

impl Connection {
    /// The context's name and its settings.
    pub(crate) fn resolve(&self) -> Result<(String, Config), Error> {
        let loaded = self.load();
        let mut kubeconfig = match &self.context {
            Some(context) => loaded.map_err(|error| error.in_context(context)),
            None => loaded,
        }?;
        let names: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
        let choices = if names.is_empty() { "it has none".into() } else { format!("it has: {}", names.join(", ")) };
        let chosen = self.context.clone().or(kubeconfig.current_context.clone());
        let name = chosen.ok_or_else(|| invalid(format!("the kubeconfig has no current context; {choices}")))?;
        let Some(context) = kubeconfig.contexts.iter().find(|context| context.name == name) else {
            return Err(invalid(format!("the kubeconfig has no context {name:?}; {choices}")));
        };
        let cluster = context.context.as_ref().map(|context| &context.cluster);
        let cluster = kubeconfig.clusters.iter().find(|named| Some(&named.name) == cluster);
        if cluster.is_none() {
            return Err(invalid("the kubeconfig does not have the cluster that it names".into()).in_context(&name));
        }
        let names_proxy = cluster.and_then(|named| named.cluster.as_ref()?.proxy_url.as_ref()).is_some();

        kubeconfig.current_context = Some(name.clone());
        let config = Config::try_from(kubeconfig).map_err(|error| invalid(error.to_string()));
        let config = config.and_then(|config| adjust(config, names_proxy)).map_err(|error| error.in_context(&name))?;
        Ok((name, config))
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let value = self.environment.as_ref().map_or_else(|| std::env::var_os(name), |given| given.get(name).cloned());
        value.filter(|value| !value.is_empty())
    }

    fn load(&self) -> Result<Kubeconfig, Error> {
        if let Some(path) = &self.kubeconfig {
            return read(path);
        }
        let home = self.variable("HOME").or_else(|| self.variable("USERPROFILE"));
        let paths: Vec<_> = match self.variable("KUBECONFIG") {
            Some(list) => std::env::split_paths(&list).collect(),
            None => home.iter().map(|home| Path::new(home).join(".kube").join("config")).collect(),
        };
        let merged = paths.iter().filter(|path| path.exists()).try_fold(Kubeconfig::default(), |merged, path| {
            merged.merge(read(path)?).map_err(|error| invalid(format!("{}: {error}", path.display())))
        })?;
        if !merged.contexts.is_empty() {
            return Ok(merged);
        }
        self.in_cluster().ok_or_else(|| {
            let places: String = paths.iter().map(|path| format!(" in {}, nor", path.display())).collect();
            invalid(format!("no kubeconfig context was found{places} in a pod; pass --kubeconfig or set KUBECONFIG"))
        })
    }

    fn in_cluster(&self) -> Option<Kubeconfig> {
        let text = |name| self.variable(name)?.into_string().ok();
        let (host, port) = (text("KUBERNETES_SERVICE_HOST")?, text("KUBERNETES_SERVICE_PORT")?);
        let server =
            if host.contains(':') { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") };
        let folder = self.service_account.as_deref().unwrap_or(SERVICE_ACCOUNT.as_ref());
        let token = Some(folder.join("token")).filter(|token| token.exists())?;
        let namespace = std::fs::read_to_string(folder.join("namespace")).unwrap_or_default();
        let (namespace, authority) = (namespace.trim(), folder.join("ca.crt"));
        let kubeconfig = format!(
            "current-context: {IN_CLUSTER}\n\
             contexts: [{{name: {IN_CLUSTER}, context: {{cluster: pod, user: pod, namespace: {namespace:?}}}}}]\n\
             clusters: [{{name: pod, cluster: {{server: {server:?}, certificate-authority: {authority:?}}}}}]\n\
             users: [{{name: pod, user: {{tokenFile: {token:?}}}}}]"
        );
        Kubeconfig::from_yaml(&kubeconfig).ok()
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Config, message)
}

fn read(path: &Path) -> Result<Kubeconfig, Error> {
    let mut kubeconfig = Kubeconfig::read_from(path).map_err(|error| {
        let cause = match error {
            KubeconfigError::ReadConfig(error, _) => error.to_string(),
            // The parser's own message quotes the file, tokens and all.
            KubeconfigError::Parse(error) => {
                error.location().map_or("it is invalid".into(), |at| format!("it is invalid at line {}", at.line()))
            }
            other => other.to_string(),
        };
        invalid(format!("cannot read the kubeconfig {}: {cause}", path.display()))
    })?;
    // kubectl writes "" for none, which must not hide a later file's choice.
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(kubeconfig)
}

/// Follows kubectl where kube does not.
fn adjust(mut config: Config, names_proxy: bool) -> Result<Config, Error> {
    let (Some(scheme @ ("http" | "https")), Some(host)) = (config.cluster_url.scheme_str(), config.cluster_url.host())
    else {
        return Err(invalid("the cluster's server must start with https:// or http://".into()));
    };
    let is_loopback =
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if is_loopback && !names_proxy {
        config.proxy_url = None;
        // Compressing takes the server longer than the bytes take to arrive.
        config.disable_compression = true;
    } else if scheme == "http" {
        // Credentials do not cross a network in the clear.
        config.auth_info = Default::default();
    }
    if config.default_namespace.is_empty() {
        config.default_namespace = "default".into();
    }
    // A file written by hand ends in a newline, which no header can hold.
    let token = config.auth_info.token_file.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
    if let Some(token) = token.filter(|token| token.trim() != token) {
        config.auth_info.token = Some(token.into());
    }
    config.default_retry = false;
    Ok(config)
}

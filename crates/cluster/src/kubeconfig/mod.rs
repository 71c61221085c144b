//! Finds the cluster and the login as kubectl does.

mod context;
mod files;
mod proxy;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forelook_yaml::Dialect;
use kube::Config;

use self::files::{Entry, File, Files};
use crate::{Error, ErrorKind};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Which cluster to read.
#[derive(Clone, Default)]
pub struct Connection {
    /// By default the files in `KUBECONFIG`, else `~/.kube/config`, else the pod's service account.
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// For each request. By default 35 seconds, but a server that answers nothing at all is given up sooner.
    pub timeout: Option<Duration>,
    /// Stands in for the process's variables, such as `KUBECONFIG`, `HOME` and `HTTPS_PROXY`.
    pub environment: Option<BTreeMap<String, OsString>>,
    /// Where a pod's token, authority and namespace are mounted, if not in the usual place.
    pub service_account: Option<PathBuf>,
}

/// The pod that this process runs in.
struct Pod {
    kubeconfig: File,
    namespace: Option<String>,
}

impl Connection {
    /// The context's name and its settings.
    pub(crate) fn resolve(&self) -> Result<(String, Config), Error> {
        let invalid = |message| Error::new(ErrorKind::Config, message);
        let files = self.load().map_err(|message| match &self.context {
            Some(context) => invalid(message).in_context(context),
            None => invalid(message),
        })?;
        let names = Vec::from_iter(files.context_names());
        let choices = if names.is_empty() { "it has none".into() } else { format!("it has: {}", names.join(", ")) };
        let name = self.context.as_deref().or(files.current_context()).ok_or_else(|| {
            invalid(format!("the kubeconfig has no current context, so name one with --context; {choices}"))
        })?;
        let context = files.entry("context", name).map_err(invalid)?;
        let context = context.ok_or_else(|| invalid(format!("the kubeconfig has no context {name:?}; {choices}")))?;
        let config = self.settings(&files, &context).map_err(|message| invalid(message).in_context(name))?;
        Ok((name.into(), config))
    }

    fn settings(&self, files: &Files, context: &Entry) -> Result<Config, String> {
        let name = context.fields["cluster"].text();
        let cluster = files.entry("cluster", name)?.ok_or_else(|| format!("the kubeconfig has no cluster {name:?}"))?;
        let user = files.entry("user", context.fields["user"].text())?;
        let mut config = context::settings(&cluster, user.as_ref(), self)?;
        // A pod's namespace is the default even for a kubeconfig that names another cluster.
        if let Some(namespace) = context.text("namespace").map(String::from).or_else(|| self.pod()?.namespace) {
            config.default_namespace = namespace;
        }
        Ok(config)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let value = self.environment.as_ref().map_or_else(|| std::env::var_os(name), |given| given.get(name).cloned());
        value.filter(|value| !value.is_empty())
    }

    fn text_variable(&self, name: &str) -> Option<String> {
        self.variable(name)?.into_string().ok()
    }

    fn load(&self) -> Result<Files, String> {
        if let Some(path) = &self.kubeconfig {
            return Ok(Files(vec![File::read(path)?]));
        }
        let home = self.variable("HOME").or_else(|| self.variable("USERPROFILE"));
        let paths: Vec<_> = match self.variable("KUBECONFIG") {
            Some(list) => std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
            None => home.iter().map(|home| Path::new(home).join(".kube").join("config")).collect(),
        };
        // A file that may not be looked at is an error, lest another file's cluster be taken for the one that was meant.
        let present = paths.iter().filter(|path| !matches!(path.try_exists(), Ok(false)));
        let files = Files(present.map(|path| File::read(path)).collect::<Result<_, _>>()?);
        if !files.context_names().is_empty() {
            return Ok(files);
        }
        self.pod().map(|pod| Files(vec![pod.kubeconfig])).ok_or_else(|| {
            let places = Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(" or ");
            let cause = match (files.0.is_empty(), paths.is_empty()) {
                (_, true) => "there is no home folder to find a kubeconfig in".into(),
                (true, _) => format!("there is no kubeconfig at {places}"),
                (false, _) => format!("there is no context in the kubeconfig {places}"),
            };
            format!("{cause}; name one with --kubeconfig or KUBECONFIG")
        })
    }

    fn pod(&self) -> Option<Pod> {
        let host = self.text_variable("KUBERNETES_SERVICE_HOST")?;
        let port = self.text_variable("KUBERNETES_SERVICE_PORT")?;
        let server =
            if host.contains(':') { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") };
        let folder = self.service_account.clone().unwrap_or(SERVICE_ACCOUNT.into());
        if !folder.join("token").is_file() {
            return None;
        }
        let mounted = || Some(std::fs::read_to_string(folder.join("namespace")).ok()?.trim().to_owned());
        let namespace = self.text_variable("POD_NAMESPACE").or_else(mounted).filter(|name| !name.is_empty());
        let kubeconfig = format!(
            "current-context: in-cluster\n\
             contexts: [{{name: in-cluster, context: {{cluster: pod, user: pod}}}}]\n\
             clusters: [{{name: pod, cluster: {{server: {server:?}, certificate-authority: ca.crt}}}}]\n\
             users: [{{name: pod, user: {{tokenFile: token}}}}]"
        );
        let content = forelook_yaml::parse(&kubeconfig, Dialect::Kubernetes).ok()?;
        Some(Pod { kubeconfig: File { content, folder }, namespace })
    }
}

//! Finds the chart and its missing dependencies: on disk, in a Helm repository or in a registry.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use forelook_helm::{Chart, Dependency, Metadata};
use forelook_source::{Access, Credentials, Request, Sources, Tls};
use forelook_tree::Files;

/// The range that `--devel` stands for.
pub const ANY_VERSION_OR_PRERELEASE: &str = ">0.0.0-0";

#[derive(clap::Args)]
#[group(id = "chart-flags")]
pub struct Args {
    /// The chart's version, or a range [default: the latest]
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,

    /// Without --version, let a prerelease be the latest
    #[arg(long)]
    devel: bool,

    /// The Helm repository that has the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,

    /// Fetch dependencies that are not under `charts/`. Nothing is written to the chart's folder
    #[arg(long)]
    dependency_update: bool,

    /// Use HTTP, not HTTPS, for a registry
    #[arg(long)]
    plain_http: bool,

    /// The user for the chart's repository or registry
    #[arg(long, requires = "password")]
    username: Option<String>,

    /// That user's password
    #[arg(long, requires = "username", allow_hyphen_values = true)]
    password: Option<String>,

    /// Send the login to whichever host the repository's index names
    #[arg(long)]
    pass_credentials: bool,

    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,

    /// A client certificate
    #[arg(long, value_name = "FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,

    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,

    /// Do not check the server's certificate
    #[arg(long)]
    insecure_skip_tls_verify: bool,
}

impl Args {
    pub fn chart(&self, reference: &str, sources: &Sources) -> anyhow::Result<Chart> {
        let (reference, path) = (reference.trim(), Path::new(reference.trim()));
        let is_local = self.repo.is_none() && path.exists();
        let mut chart = if is_local { load(path)? } else { download(&self.request(reference, sources)?, sources)? };
        let missing = Vec::from_iter(chart.missing_dependencies().cloned());
        for dependency in missing.iter().filter(|_| self.dependency_update) {
            let subchart = self.dependency(dependency, is_local.then_some(path), sources);
            chart = chart
                .with_subchart(subchart.with_context(|| format!("cannot get the dependency `{}`", dependency.name))?);
        }
        if !missing.is_empty() && !self.dependency_update {
            let names = Vec::from_iter(missing.iter().map(|dependency| &*dependency.name)).join(", ");
            bail!("dependencies are in Chart.yaml but not under charts/: {names}; --dependency-update fetches them");
        }
        Ok(chart)
    }

    fn request(&self, reference: &str, sources: &Sources) -> anyhow::Result<Request> {
        let version =
            self.version.as_deref().or(self.devel.then_some(ANY_VERSION_OR_PRERELEASE)).unwrap_or_default().trim();
        let request = match (&self.repo, reference.rsplit_once('/')) {
            (Some(repository), _) => Request::chart(repository, reference, version),
            (None, Some((repository, name))) if reference.starts_with("oci://") => {
                Request::chart(repository, name, version)
            }
            _ if is_web_address(reference) => Request::url(reference),
            (None, Some((known, name))) if !reference.starts_with(['.', '/']) && !known.contains('/') => {
                let url = sources.helm_repository(known)?;
                let unknown =
                    || format!("`{reference}` does not exist, and `helm repo add` has added no repository `{known}`");
                Request::chart(url.with_context(unknown)?, name, version)
            }
            _ => bail!("the chart `{reference}` does not exist"),
        };
        Ok(Request { access: self.access()?, ..request })
    }

    fn access(&self) -> anyhow::Result<Access> {
        let read =
            |file: &Option<PathBuf>| file.as_ref().map(|file| fs_err::read_to_string(file).map(Into::into)).transpose();
        let client = read(&self.cert_file)?.zip(read(&self.key_file)?);
        Ok(Access {
            credentials: self
                .username
                .clone()
                .zip(self.password.clone())
                .map(|(user, password)| Credentials::basic(user, password)),
            pass_credentials: self.pass_credentials,
            tls: Tls { ca: read(&self.ca_file)?, client, skip_verification: self.insecure_skip_tls_verify },
            insecure: self.plain_http,
            proxy: None,
        })
    }

    /// The chart's own login is not for the hosts that it names.
    fn dependency(&self, dependency: &Dependency, folder: Option<&Path>, sources: &Sources) -> anyhow::Result<Chart> {
        let Dependency { name, version, repository, .. } = dependency;
        if let Some(relative) = repository.strip_prefix("file://") {
            let chart =
                load(&folder.context("only a chart in a folder can have a `file://` dependency")?.join(relative))?;
            let Metadata { name: found, version: has, .. } = chart.metadata();
            ensure!(dependency.is_met_by(chart.metadata()), "{found} {has} is there, not {name} {version}");
            return Ok(chart);
        }
        ensure!(!repository.is_empty(), "it names no repository");
        let url = match repository.strip_prefix('@').or(repository.strip_prefix("alias:")) {
            Some(known) => {
                sources.helm_repository(known)?.with_context(|| format!("no repository `{known}` has been added"))?
            }
            None => repository.clone(),
        };
        let access = Access { insecure: self.plain_http, ..Access::default() };
        download(&Request { access, ..Request::chart(url, name, version) }, sources)
    }
}

pub fn is_web_address(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

fn download(request: &Request, sources: &Sources) -> anyhow::Result<Chart> {
    Ok(Chart::from_archive(sources.fetch(request)?.bytes())?)
}

fn load(path: &Path) -> anyhow::Result<Chart> {
    let (files, place) = Files::whole_disk(path)?;
    Ok(if path.is_dir() { Chart::from_directory(&files, &place)? } else { Chart::from_archive(&files.read(&place)?)? })
}

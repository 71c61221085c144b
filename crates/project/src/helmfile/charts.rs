//! Where a release's chart comes from, and which charts may be fetched.

use forelook_helm::Chart;
use forelook_object::Failure;
use forelook_render::parts::{dependency_request, read_chart};
use forelook_source::Request;
use forelook_tree::Files;

use super::release::Release;
use crate::context::Context;
use crate::document::{Field, Folder};
use crate::download::{Download, Login};
use crate::failure;

#[derive(Clone, PartialEq)]
pub(super) enum ChartSource {
    Local(String),
    /// The request has no credentials.
    Remote {
        repository: String,
        request: Box<Request>,
    },
}

impl ChartSource {
    pub fn of(release: &Field, repositories: &[Field], folder: &Folder) -> Result<(Self, Login), Failure> {
        let (chart, version) = (release.get("chart").required_text()?, release.get("version").text()?);
        let (prefix, name) = chart.rsplit_once('/').unwrap_or_default();
        let request = |repository: &str| Box::new(Request::chart(repository, name, version.trim()));
        if chart.starts_with("oci://") {
            return Ok((Self::Remote { repository: prefix.into(), request: request(prefix) }, Login::default()));
        }
        if chart.contains("://") {
            return Err(release.get("chart").problem("must be a path, REPOSITORY/NAME or an `oci://` address"));
        }
        let is_named = |repository: &&Field| repository.get("name").text().is_ok_and(|alias| alias == prefix);
        let Some(declared) = repositories.iter().rfind(is_named).filter(|_| !prefix.is_empty()) else {
            let undeclared = |mut failure: Failure| {
                let is_like_alias = !prefix.is_empty() && !prefix.contains(['/', '.']);
                failure.notes.extend(is_like_alias.then(|| format!("`repositories` has no `{prefix}` either")));
                failure
            };
            return Ok((Self::Local(folder.find(&release.get("chart")).map_err(undeclared)?.0), Login::default()));
        };
        let url = declared.get("url").required_text()?;
        let lacks_scheme = declared.get("oci").is_true()? && !url.starts_with("oci://");
        let repository = if lacks_scheme { format!("oci://{url}") } else { url.into() };
        let mut request = request(&repository);
        request.access.insecure = declared.get("plainHttp").is_true()?;
        request.access.tls.skip_verification = declared.get("skipTLSVerify").is_true()?;
        request.access.pass_credentials = declared.get("passCredentials").is_true()?;
        let login =
            Login { username: declared.get("username").spelling()?, password: declared.get("password").spelling()? };
        Ok((Self::Remote { repository, request }, login))
    }
}

/// The charts of a helmfile that are known to owe nothing to a secret, with the downloads of the remote ones.
///
/// They are found without looking at any secret, and are all fetched even if the real helmfile fails. So no host can
/// learn anything from which requests it gets.
pub(super) struct PublicCharts(Vec<(ChartSource, Option<Download>)>);

impl PublicCharts {
    /// `blind` are the releases with two different stand-ins for every var that is secret or unknown.
    pub fn start(blind: [&[Release]; 2], real: &[Release], context: &Context) -> Self {
        let mut charts: Vec<(ChartSource, _)> = Vec::new();
        for release in blind[0] {
            let login_in = |releases: &[Release]| {
                releases.iter().find(|other| other.chart == release.chart).map(|other| other.login.clone())
            };
            let is_new = charts.iter().all(|(known, _)| *known != release.chart);
            let Some(other_login) = login_in(blind[1]).filter(|_| is_new) else { continue };
            let download = match release.chart.clone() {
                ChartSource::Local(_) => None,
                ChartSource::Remote { request, .. } if other_login == release.login => {
                    Some(Download::with_login(*request, &release.login))
                }
                ChartSource::Remote { repository, request } => Some(Download::with_secret_login(
                    *request,
                    &repository,
                    &login_in(real).unwrap_or_default(),
                    context,
                )),
            };
            charts.push((release.chart.clone(), download.map(|download| download.start(context))));
        }
        Self(charts)
    }

    pub fn load<'c>(self, files: &'c Files, context: &Context) -> Charts<'c> {
        let fetch = |download: &Download| context.charts.unpack(&*download.wait(context)?);
        let with_dependencies = |path: &str| {
            let local = read_chart(files, path)?;
            local.missing_dependencies().try_fold(local.clone(), |chart, dependency| {
                Ok(chart.with_subchart(fetch(&dependency_request(&local, dependency).into())?))
            })
        };
        let load = |(source, download): (_, Option<Download>)| {
            let chart = match &source {
                ChartSource::Local(path) => with_dependencies(path),
                ChartSource::Remote { .. } => download.as_ref().map_or_else(|| Err(not_public()), fetch),
            };
            (source, chart)
        };
        Charts { files, public: self.0.into_iter().map(load).collect() }
    }
}

pub(super) struct Charts<'c> {
    files: &'c Files,
    public: Vec<(ChartSource, Result<Chart, Failure>)>,
}

impl Charts<'_> {
    /// The chart, unless it is a local one that a secret chose. A failure here holds no secret.
    pub fn public(&self, source: &ChartSource) -> Result<Option<Chart>, Failure> {
        match (self.public.iter().find(|(known, _)| known == source), source) {
            (Some((_, chart)), _) => chart.clone().map(Some),
            (None, ChartSource::Local(_)) => Ok(None),
            (None, ChartSource::Remote { .. }) => Err(not_public()),
        }
    }

    pub fn get(&self, source: &ChartSource) -> Result<Chart, Failure> {
        match (self.public(source)?, source) {
            (None, ChartSource::Local(path)) => read_chart(self.files, path),
            (chart, _) => chart.ok_or_else(not_public),
        }
    }
}

fn not_public() -> Failure {
    Failure {
        notes: vec!["if the var is an environment variable and no secret, say so with `--public-env NAME`".into()],
        ..failure("a chart is not fetched, since a secret or unknown var decides its address or its use")
    }
}

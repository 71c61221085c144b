//! Fetching, and which logins may go along.

use std::sync::Arc;

use forelook_object::Failure;
use forelook_render::parts::source_failure;
use forelook_render::secrecy::holds_placeholder;
use forelook_source::{Credentials, ErrorKind, Fetched, Request};
use forelook_yaml::Str;

use crate::context::Context;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Login {
    pub username: Str,
    pub password: Str,
}

pub(crate) struct Download {
    request: Request,
    /// Why the project's login is not sent, to be said if the host wants one.
    withheld: Option<String>,
}

impl From<Request> for Download {
    fn from(request: Request) -> Self {
        Self { request, withheld: None }
    }
}

impl Download {
    /// With a login that anyone who can read the project knows.
    pub fn with_login(mut request: Request, login: &Login) -> Self {
        let credentials = Credentials::basic(login.username.as_str(), login.password.as_str());
        request.access.credentials = (*login != Login::default()).then_some(credentials);
        request.into()
    }

    /// With a login that came from outside the project, if the user vouches for the host of `url`.
    pub fn with_secret_login(mut request: Request, url: &str, login: &Login, context: &Context) -> Self {
        // Whatever else the authority holds, such as a user, keeps it from matching.
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let host = rest.split('/').next().unwrap_or_default();
        let is_exposed =
            !matches!(scheme, "https" | "oci") || request.access.insecure || request.access.tls.skip_verification;
        let needed = if is_exposed && !is_loopback(host) { format!("http://{host}") } else { host.into() };
        let vouches =
            |listed: &String| [&needed, &format!("http://{host}")].iter().any(|name| listed.eq_ignore_ascii_case(name));
        let withheld = if [&login.username, &login.password].iter().any(|part| holds_placeholder(&part.as_str().into()))
        {
            format!("its login is not known here; give it with --var, and add `--credential-host {needed}`")
        } else if !context.options.credential_hosts.iter().any(vouches) {
            format!("its login is a secret, and was not sent; if you trust the host, add `--credential-host {needed}`")
        } else {
            request.access.pass_credentials = false;
            return Self::with_login(request, login);
        };
        Self { request, withheld: Some(withheld) }
    }

    pub fn start(self, context: &Context) -> Self {
        context.sources.fetch_then(self.request.clone(), |_| {});
        self
    }

    pub fn wait(&self, context: &Context) -> Result<Arc<Fetched>, Failure> {
        let fetched = context.sources.fetch(&self.request).map_err(|mut error| {
            // Some hosts deny that a private repository exists.
            if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) {
                error.hint = self.withheld.clone().or(error.hint);
            }
            source_failure(error)
        })?;
        context.remarks().resolved.extend(fetched.resolution());
        Ok(fetched)
    }
}

fn is_loopback(host: &str) -> bool {
    format!("http://{host}").parse().is_ok_and(|url| forelook_source::is_loopback(&url))
}

#[cfg(test)]
mod tests {
    use forelook_render::Purpose;
    use forelook_source::{Settings, Sources};

    use super::*;
    use crate::Options;

    #[test]
    fn a_host_is_vouched_for_exactly_and_by_default_only_with_verified_tls() {
        for (listed, url, skips_verification, is_sent) in [
            ("charts.test", "https://Charts.test/a", false, true),
            ("charts.test", "oci://charts.test", false, true),
            ("charts.test", "https://charts.test/a", true, false),
            ("charts.test", "http://charts.test/a", false, false),
            ("http://charts.test", "http://charts.test/a", false, true),
            ("charts.test", "https://charts.test:8443/a", false, false),
            ("charts.test", "https://charts.test.other.test/a", false, false),
            ("charts.test", "https://charts.test@other.test/a", false, false),
            ("charts.test", "https://other.test#@charts.test/a", false, false),
        ] {
            let options = Options { credential_hosts: vec![listed.into()], ..Options::new(Purpose::Plan) };
            let (sources, mut request) = (Sources::new(Settings::default()), Request::url(url));
            request.access.tls.skip_verification = skips_verification;
            let login = Login { username: "me".into(), password: "secret".into() };
            let download = Download::with_secret_login(request, url, &login, &Context::new(&sources, &options));
            assert_eq!(download.request.access.credentials.is_some(), is_sent, "{url}");
        }
    }
}

//! The repositories that the user added with `helm repo add`.

use forelook_yaml::{Dialect, Value};
use url::Url;

use crate::fetcher::Fetcher;
use crate::{Access, Credentials, Error, ErrorKind, Secret, Tls, http};

pub struct Repository {
    pub name: String,
    pub url: String,
    entry: Value,
}

pub fn known_repositories(fetcher: &Fetcher) -> Result<&[Repository], Error> {
    let read = || {
        let path = fetcher.settings.environment.helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml");
        let Some((text, path)) = path.and_then(|path| Some((std::fs::read_to_string(&path).ok()?, path))) else {
            return Ok(Vec::new());
        };
        // The parser's own message could quote a password.
        let unreadable = |_| Error::new(ErrorKind::Refused, "", format!("`{}` is not valid YAML", path.display()));
        let file = forelook_yaml::parse(&text, Dialect::Kubernetes).map_err(unreadable)?;
        let repository = |entry: &Value| Repository {
            name: entry["name"].text().into(),
            url: entry["url"].text().into(),
            entry: entry.clone(),
        };
        Ok(file["repositories"].items().iter().map(repository).collect())
    };
    fetcher.helm.known.get_or_init(read).as_deref().map_err(Error::clone)
}

/// Fills in what `access` lacks from the URL itself, and then from the closest known repository that holds `url`.
pub fn with_users_login(fetcher: &Fetcher, url: &Url, access: &Access) -> Result<Access, Error> {
    let mut access =
        Access { credentials: access.credentials.clone().or_else(|| http::credentials_in(url)), ..access.clone() };
    // A proxy that the repository names could be its author's way to read the user's password.
    if access.credentials.is_some() || access.proxy.is_some() {
        return Ok(access);
    }
    let holds_url = |known: &&Repository| {
        let known = Url::parse(&known.url).ok().filter(|known| known.origin() == url.origin());
        known.is_some_and(|known| {
            forelook_tree::path::contains(known.path().trim_matches('/'), url.path().trim_matches('/'))
        })
    };
    let known =
        known_repositories(fetcher).unwrap_or_default().iter().filter(holds_url).max_by_key(|known| known.url.len());
    let Some(Repository { entry, .. }) = known else { return Ok(access) };

    let field = |name| Some(entry[name].text()).filter(|text| !text.is_empty());
    let file = |name| {
        let read = |path| {
            std::fs::read_to_string(path)
                .map_err(|error| Error::new(ErrorKind::Refused, url, format!("cannot read `{path}`: {error}")))
        };
        field(name).map(|path| read(path).map(Secret::from)).transpose()
    };
    access.credentials =
        field("username").zip(field("password")).map(|(username, password)| Credentials::basic(username, password));
    // Whether the user's password may go to other hosts is for the user to say.
    access.pass_credentials = entry["pass_credentials_all"].is_true();
    if access.tls == Tls::default() {
        let skip_verification = entry["insecure_skip_tls_verify"].is_true();
        access.tls = Tls { ca: file("caFile")?, client: file("certFile")?.zip(file("keyFile")?), skip_verification };
    }
    Ok(access)
}

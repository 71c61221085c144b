//! Registry logins in the format of Docker's `config.json`.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use forelook_tree::path;
use forelook_yaml::{Str, Value, json};

use super::registry::DOCKER_HUB;
use crate::{Credentials, Error, ErrorKind, Secret, Settings, program};

/// The name under which Docker stores a login to its own registry.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// Holds a whole configuration, which Docker puts before its file.
const CONFIG_VARIABLE: &str = "DOCKER_AUTH_CONFIG";

#[derive(Debug, Clone, PartialEq)]
pub enum Login {
    Direct(Credentials),
    /// To be exchanged for an access token by OAuth 2.
    RefreshToken(Secret),
}

/// The login for a repository in a pull Secret, where an entry may cover many subdomains, or only the names that
/// start with its path.
pub fn in_secret(config: &Secret, host: &str, repository: &str) -> Result<Option<Login>, &'static str> {
    let config = json::parse(config.reveal()).map_err(|_| "the Secret's Docker configuration is not valid JSON")?;
    let entries = config.get("auths").unwrap_or(&config).entries().iter().map(|(key, entry)| (split_key(key), entry));
    let covering =
        entries.filter(|((pattern, folder), _)| matches_host(pattern, host) && repository.starts_with(folder));
    let closest = covering.max_by_key(|((pattern, folder), _)| (!pattern.contains('*'), folder.len()));
    closest.map_or(Ok(None), |(_, entry)| read_entry(entry))
}

/// The first login for a host in the user's own set-up, or from the helper programs that it names.
pub fn of_user(settings: &Settings, host: &str) -> Result<Option<Login>, Error> {
    let variable = settings.environment.get(CONFIG_VARIABLE).filter(|_| settings.registry_config.is_none());
    let read = |file: PathBuf| Some((file.display().to_string(), std::fs::read_to_string(file).ok()?));
    let in_variable = variable.map(|text| (CONFIG_VARIABLE.to_owned(), text.to_owned()));
    let configs = in_variable.into_iter().chain(config_files(settings).into_iter().filter_map(read));
    let mut problem = None;
    for (place, text) in configs.filter(|(_, text)| !text.trim().is_empty()) {
        match in_users_config(settings, &text, host) {
            Ok(None) => {}
            Ok(login) => return Ok(login),
            Err(cause) => _ = problem.get_or_insert(format!("`{place}`: {cause}")),
        }
    }
    problem.map_or(Ok(None), |problem| Err(Error::new(ErrorKind::Refused, "", problem)))
}

fn config_files(settings: &Settings) -> Vec<PathBuf> {
    if let Some(file) = &settings.registry_config {
        return vec![file.clone()];
    }
    let environment = &settings.environment;
    let docker = environment.path("DOCKER_CONFIG").or_else(|| environment.in_home(".docker"));
    let helm = environment.helm_file("HELM_REGISTRY_CONFIG", "registry/config.json");
    docker.map(|folder| folder.join("config.json")).into_iter().chain(helm).collect()
}

fn in_users_config(settings: &Settings, text: &str, host: &str) -> Result<Option<Login>, String> {
    let config = json::parse(text).map_err(|_| "it is not valid JSON")?;
    let server = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
    let entry_in = |section: &str| {
        let is_for_host = |(key, _): &&(Str, Value)| split_key(key).0 == host;
        config[section]
            .get(server)
            .or_else(|| config[section].entries().iter().find(is_for_host).map(|(_, entry)| entry))
    };
    let helper = entry_in("credHelpers").unwrap_or(&config["credsStore"]).text();
    if !helper.is_empty()
        && let Some(login) = ask_helper(settings, helper, server)?
    {
        return Ok(Some(login));
    }
    Ok(entry_in("auths").map_or(Ok(None), read_entry)?)
}

fn ask_helper(settings: &Settings, helper: &str, server: &str) -> Result<Option<Login>, String> {
    let name = format!("docker-credential-{helper}");
    let output = program::run(settings.environment.command(&name).arg("get"), server, settings.timeout);
    let output = output.map_err(|error| format!("cannot run `{name}`: {error}"))?;
    let answer = String::from_utf8_lossy(&output.stdout);
    if answer.starts_with("credentials not found") {
        return Ok(None);
    }
    let answer =
        json::parse(&answer).ok().filter(|_| output.status.success()).ok_or_else(|| format!("`{name}` failed"))?;
    Ok(match (answer["Username"].text(), answer["Secret"].text()) {
        (_, "") => None,
        ("<token>", token) => Some(Login::RefreshToken(token.into())),
        (username, password) => Some(Login::Direct(Credentials::basic(username, password))),
    })
}

/// An entry's key is a host or a URL. Gives the host, and the path that it is limited to.
fn split_key(key: &str) -> (&str, &str) {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest).trim_end_matches('/');
    let (host, folder) = key.split_once('/').unwrap_or((key, ""));
    let folder = ["v1", "v2"].iter().find_map(|api| path::strip(api, folder)).unwrap_or(folder);
    (if matches!(host, "docker.io" | "index.docker.io") { DOCKER_HUB } else { host }, folder)
}

fn matches_host(pattern: &str, host: &str) -> bool {
    let matches_label =
        |(pattern, label)| forelook_golang::glob::Glob::new(pattern).is_ok_and(|glob| glob.matches(label));
    let labels = |name| str::split(name, ['.', ':']);
    pattern == host
        || (labels(pattern).count() == labels(host).count() && labels(pattern).zip(labels(host)).all(matches_label))
}

fn read_entry(entry: &Value) -> Result<Option<Login>, &'static str> {
    let field = |name| Some(entry[name].text()).filter(|text| !text.is_empty());
    if let Some(token) = field("registrytoken") {
        return Ok(Some(Login::Direct(Credentials::Bearer(token.into()))));
    }
    if let Some(token) = field("identitytoken") {
        return Ok(Some(Login::RefreshToken(token.into())));
    }
    let decoded = |auth: &str| {
        // Go's decoder passes over line breaks, which the `base64` program puts in.
        let auth = auth.replace(['\r', '\n'], "");
        let pair = String::from_utf8(BASE64_STANDARD_NO_PAD.decode(auth.trim_end_matches('=')).ok()?).ok()?;
        pair.split_once(':').map(|(username, password)| Credentials::basic(username, password))
    };
    let credentials = match field("auth") {
        Some(auth) => Some(decoded(auth).ok_or("a registry login's `auth` is not USER:PASSWORD in base64")?),
        None => {
            field("username").zip(field("password")).map(|(username, password)| Credentials::basic(username, password))
        }
    };
    Ok(credentials.map(Login::Direct))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pull_secret_gives_the_closest_entry() {
        let keys = ["https://index.docker.io/v1/", "a.example", "a.example/team", "*.b.example", "c.example:5000"];
        let entries = keys.map(|key| format!(r#""{key}": {{"username": "{key}", "password": "p"}}"#));
        let config = format!(r#"{{"auths": {{{}}}}}"#, entries.join(",")).into();
        for (host, repository, key) in [
            (DOCKER_HUB, "library/app", Some(keys[0])),
            ("a.example", "other/app", Some(keys[1])),
            ("a.example", "teams/app", Some(keys[2])),
            ("a.example", "team/app", Some(keys[2])),
            ("eu.b.example", "app", Some(keys[3])),
            ("c.example:5000", "app", Some(keys[4])),
            ("b.example", "app", None),
            ("c.example", "app", None),
            ("a.example.org", "app", None),
        ] {
            let expected = key.map(|key| Login::Direct(Credentials::basic(key, "p")));
            assert_eq!(in_secret(&config, host, repository), Ok(expected), "{host}/{repository}");
        }
    }
}

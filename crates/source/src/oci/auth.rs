//! Answering a registry's challenge, as Docker's token protocol describes.

use super::logins::{self, Login};
use super::registry::{DOCKER_HUB, Intent, Repository};
use crate::http::{self, Call, Reply};
use crate::{Credentials, Error, ErrorKind, Secret};

#[derive(Debug, PartialEq)]
pub enum Challenge {
    Basic,
    Bearer { realm: String, service: Option<String>, scopes: Vec<String> },
}

impl Challenge {
    pub fn of(reply: &Reply) -> Option<Self> {
        reply.headers.get_all("www-authenticate").iter().find_map(|value| Self::parse(value.to_str().ok()?))
    }

    fn parse(header: &str) -> Option<Self> {
        let (scheme, mut rest) = header.split_once(' ').unwrap_or((header, ""));
        let (mut realm, mut service, mut scopes) = (None, None, Vec::new());
        while let Some((name, after)) = rest.split_once('=') {
            let value;
            (value, rest) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            match name.trim_matches([',', ' ']).to_lowercase().as_str() {
                "realm" => realm = Some(value.to_owned()),
                "service" => service = Some(value.to_owned()),
                "scope" => scopes.extend(value.split_whitespace().map(String::from)),
                _ => {}
            }
        }
        match scheme.to_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer { realm: realm?, service, scopes }),
            _ => None,
        }
    }
}

impl Repository<'_> {
    /// The `Authorization` header to send from now on.
    pub(super) fn answer(&self, challenge: &Challenge) -> Result<Option<Secret>, Error> {
        match &self.access.credentials {
            Some(Credentials::DockerConfig(config)) => {
                let login = logins::in_secret(config, &self.host, &self.name)
                    .map_err(|cause| Error::invalid(&self.url, cause))?;
                self.answer_as(challenge, login.as_ref())
            }
            Some(credentials) => self.answer_as(challenge, Some(&Login::Direct(credentials.clone()))),
            None => match self.users_login().ok().flatten() {
                // A login that has lapsed must not hide what is public.
                Some(login) => self.answer_as(challenge, Some(&login)).or_else(|error| match error.kind {
                    ErrorKind::Refused => self.answer_as(challenge, None),
                    _ => Err(error),
                }),
                None => self.answer_as(challenge, None),
            },
        }
    }

    fn users_login(&self) -> Result<Option<Login>, Error> {
        // A proxy that the repository names could be its author's way to read the user's password.
        if self.access.proxy.is_some() || self.intent == Intent::AnonymousPull {
            return Ok(None);
        }
        self.fetcher.oci.logins.get(self.host.clone(), || logins::of_user(&self.fetcher.settings, &self.host))
    }

    pub(super) fn answer_as(&self, challenge: &Challenge, login: Option<&Login>) -> Result<Option<Secret>, Error> {
        let direct = match login {
            Some(Login::Direct(token @ Credentials::Bearer(_))) => return Ok(token.authorization()),
            Some(Login::Direct(credentials)) => credentials.authorization(),
            _ => None,
        };
        let Challenge::Bearer { realm, service, scopes } = challenge else { return Ok(direct) };
        let may_be_plain = |realm: &_| if self.is_local { http::is_loopback(realm) } else { self.access.insecure };
        let realm = http::parse_url(realm).ok().filter(|realm| realm.scheme() == "https" || may_be_plain(realm));
        let mut realm =
            realm.ok_or_else(|| Error::corrupt(&self.url, "the registry's token service is not an HTTPS URL"))?;
        let actions = if self.intent == Intent::Push { "pull,push" } else { "pull" };
        let own_scope = format!("repository:{}:{actions}", self.name);
        // A registry that stands in front of another may know the repository by a name of its own.
        let mut scopes: Vec<_> = scopes.iter().map(String::as_str).filter(|scope| *scope != own_scope).collect();
        scopes.push(&own_scope);
        let mut fields = Vec::from_iter(service.as_deref().map(|service| ("service", service)));
        let call = if let Some(Login::RefreshToken(token)) = login {
            let scopes = scopes.join(" ");
            let grant = [
                ("scope", scopes.as_str()),
                ("grant_type", "refresh_token"),
                ("refresh_token", token.reveal()),
                ("client_id", "forelook"),
            ];
            Call::post(realm, &[&fields[..], &grant[..]].concat())
        } else {
            fields.extend(scopes.iter().map(|scope| ("scope", *scope)));
            realm.query_pairs_mut().extend_pairs(fields);
            Call::get(realm).authorized(direct)
        };
        let reply = call.send(self.fetcher, &self.access)?;
        // Whatever its status, a token that is withheld says nothing about whether the artifact exists.
        let answer = reply.successful().map_err(|error| Error { kind: ErrorKind::Refused, ..error })?.json()?;
        let token = ["token", "access_token"].iter().map(|name| answer[name].text()).find(|token| !token.is_empty());
        let token = token.ok_or_else(|| Error::corrupt(&self.url, "the registry's token service gave no token"))?;
        Ok(Credentials::Bearer(token.into()).authorization())
    }

    pub(super) fn login_hint(&self) -> String {
        let host = if self.host == DOCKER_HUB { "docker.io" } else { &self.host };
        let login = format!("`docker login {host}` or `helm registry login {host}`");
        if self.access.credentials.is_some() {
            return format!("check the repository's name, and that the credentials given for {host} may read it");
        }
        match self.users_login() {
            _ if self.intent == Intent::AnonymousPull => "check the repository's name, and that it is public".into(),
            Ok(Some(_)) if self.intent == Intent::Push => {
                format!("check that you may write to the repository, or renew your login with {login}")
            }
            Ok(Some(_)) => format!("check the repository's name, or renew your login with {login}"),
            Ok(None) => format!("check the repository's name, or run {login}"),
            Err(error) => format!("{error}; run {login}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_may_hold_commas_and_bare_values() {
        let parsed =
            Challenge::parse(r#"bearer scope="repository:a:pull,push", Realm="https://a.example/t?x=1",service=hub"#);
        assert_eq!(
            parsed,
            Some(Challenge::Bearer {
                realm: "https://a.example/t?x=1".into(),
                service: Some("hub".into()),
                scopes: vec!["repository:a:pull,push".into()]
            })
        );
        assert_eq!(Challenge::parse(r#"Basic realm="x""#), Some(Challenge::Basic));
        assert_eq!(Challenge::parse("Bearer"), None);
    }
}

//! Credentials, certificates and proxies in the Secrets that a source names.

use std::collections::BTreeMap;

use url::Url;

use crate::{Credentials, Error, Secret, Tls};

/// One Secret's data.
pub struct Keys<'v> {
    pub name: &'v str,
    pub url: &'v str,
    pub data: BTreeMap<String, Vec<u8>>,
}

impl Keys<'_> {
    pub fn get(&self, key: &str) -> Option<Secret> {
        self.data.get(key).filter(|value| !value.is_empty()).map(|value| String::from_utf8_lossy(value).into())
    }

    pub fn required(&self, key: &str) -> Result<Secret, Error> {
        self.get(key).ok_or_else(|| Error::invalid(self.url, format!("the Secret `{}` has no `{key}`", self.name)))
    }

    fn both_or_neither(&self, one: &str, other: &str) -> Result<Option<(Secret, Secret)>, Error> {
        if self.get(one).or(self.get(other)).is_none() {
            Ok(None)
        } else {
            Ok(Some((self.required(one)?, self.required(other)?)))
        }
    }

    pub fn pair(&self, username: &str, password: &str) -> Result<Option<Credentials>, Error> {
        Ok(self
            .both_or_neither(username, password)?
            .map(|(username, password)| Credentials::Basic { username, password }))
    }

    pub fn docker_config(&self) -> Option<Credentials> {
        self.get(".dockerconfigjson").or_else(|| self.get(".dockercfg")).map(Credentials::DockerConfig)
    }

    pub fn tls(&self) -> Result<Tls, Error> {
        let client = self.both_or_neither("tls.crt", "tls.key")?.or(self.both_or_neither("certFile", "keyFile")?);
        Ok(Tls { ca: self.get("ca.crt").or_else(|| self.get("caFile")), client, skip_verification: false })
    }

    pub fn proxy(&self) -> Result<Secret, Error> {
        let invalid = || Error::invalid(self.url, format!("the `address` in the Secret `{}` is not a URL", self.name));
        let mut proxy =
            Url::parse(self.required("address")?.reveal()).ok().filter(Url::has_host).ok_or_else(invalid)?;
        let encoded = |key| {
            self.get(key).map(|text| {
                percent_encoding::utf8_percent_encode(text.reveal(), percent_encoding::NON_ALPHANUMERIC).to_string()
            })
        };
        if let Some(username) = encoded("username") {
            proxy
                .set_username(&username)
                .and_then(|()| proxy.set_password(encoded("password").as_deref()))
                .map_err(|()| invalid())?;
        }
        Ok(proxy.as_str().into())
    }
}

//! The fields that Flux's kinds of source have in common.

use forelook_yaml::Value;

use super::Secrets;
use super::secret::Keys;
use crate::{Access, Error};

pub struct Reader<'v, 'r, 's> {
    pub spec: &'v Value,
    pub url: &'v str,
    secrets: &'r mut Secrets<'s>,
}

impl<'v, 'r, 's> Reader<'v, 'r, 's> {
    pub fn new(source: &'v Value, secrets: &'r mut Secrets<'s>) -> Self {
        let spec = &source["spec"];
        Self { spec, url: text(spec, "url").unwrap_or_default(), secrets }
    }

    pub fn require_scheme(&self, schemes: &[&str]) -> Result<(), Error> {
        if self.url.split_once("://").is_some_and(|(scheme, _)| schemes.contains(&scheme)) {
            return Ok(());
        }
        Err(Error::invalid(self.url, format!("`spec.url` must start with {}://", schemes.join(":// or "))))
    }

    /// Fields of `spec.ref`. The API server rejects one such as `tag: 1.10` that is not a string.
    pub fn reference<const N: usize>(&self, keys: [&str; N]) -> Result<[Option<String>; N], Error> {
        let reference = &self.spec["ref"];
        match keys.iter().find(|key| !matches!(reference[key], Value::Null | Value::Str(_) | Value::Verbatim(_))) {
            Some(key) => {
                Err(Error::invalid(self.url, format!("`spec.ref.{key}` must be a string")).hint("put it in quotes"))
            }
            None => Ok(keys.map(|key| text(reference, key).map(String::from))),
        }
    }

    /// What all kinds of source have in common.
    pub fn access(&mut self) -> Result<Access, Error> {
        Ok(Access {
            credentials: None,
            pass_credentials: self.spec["passCredentials"].is_true(),
            tls: self.keys("certSecretRef").map(|keys| keys.tls()).transpose()?.unwrap_or_default(),
            proxy: self.keys("proxySecretRef").map(|keys| keys.proxy()).transpose()?,
            insecure: self.spec["insecure"].is_true(),
        })
    }

    pub fn keys(&mut self, field: &str) -> Option<Keys<'v>> {
        let name = text(&self.spec[field], "name")?;
        Some(Keys { name, url: self.url, data: (self.secrets)(name).filter(|data| !data.is_empty())? })
    }
}

/// A field that is a string and not empty.
pub fn text<'v>(parent: &'v Value, key: &str) -> Option<&'v str> {
    match &parent[key] {
        Value::Str(text) | Value::Verbatim(text) if !text.is_empty() => Some(text),
        _ => None,
    }
}

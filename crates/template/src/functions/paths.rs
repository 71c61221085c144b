//! Paths and URLs. The `os` functions behave as on Linux, where the controllers run.

use std::borrow::Cow;

use forelook_golang::path;
use forelook_golang::unicode::lossy;
use forelook_golang::url::Url;

use crate::{Dict, Error, Function, Value, function};

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("base" | "osBase", |text: Cow<str>| path::base(&text)),
    function!("dir" | "osDir", |text: Cow<str>| path::dir(&text)),
    function!("clean" | "osClean", |text: Cow<str>| path::clean(&text)),
    function!("ext" | "osExt", |text: Cow<str>| path::ext(&text)),
    function!("isAbs" | "osIsAbs", |text: &[u8]| text.starts_with(b"/")),
    function!("urlParse", |text: Cow<str>| to_dict(parse(&text)?)),
    function!("urlJoin", |parts: &Dict| from_dict(parts)?.to_string()),
]);

fn parse(text: &str) -> Result<Url, Error> {
    Url::parse(text).map_err(|problem| Error::new(format!("unable to parse url: {problem}")))
}

fn to_dict(url: Url) -> Dict {
    Dict::from_iter([
        ("hostname", Value::from(url.hostname())),
        ("scheme", url.scheme.into()),
        ("host", url.host.into()),
        ("path", url.path.into()),
        ("query", url.query.into()),
        ("opaque", url.opaque.into()),
        ("fragment", url.fragment.into()),
        ("userinfo", url.userinfo.unwrap_or_default().into()),
    ])
}

fn from_dict(parts: &Dict) -> Result<Url, Error> {
    let bytes = |key: &str| match parts.get(key) {
        None => Ok(Vec::new()),
        Some(Value::Text(text)) => Ok(text.to_vec()),
        Some(other) => Err(Error::new(format!("{key} must be a string, not {}", other.type_name()))),
    };
    let text = |key: &str| bytes(key).map(|bytes| lossy(&bytes).into_owned());
    let userinfo = text("userinfo")?;
    Ok(Url {
        scheme: text("scheme")?,
        opaque: text("opaque")?,
        userinfo: if userinfo.is_empty() { None } else { parse(&format!("proto://{userinfo}@host"))?.userinfo },
        host: bytes("host")?,
        path: bytes("path")?,
        query: text("query")?,
        fragment: bytes("fragment")?,
    })
}

//! Flux's source objects as requests.

use std::collections::BTreeMap;
use std::time::Duration;

use forelook_yaml::Value;
use url::Url;

use crate::request::{host_of, printable};
use crate::{
    Access, Bucket, Chart, Credentials, Dialect, Error, Git, GitRef, Oci, OciRef, Request, Secret, TagFilter, Tags,
    Target, Tls,
};

/// Gives the readable keys of a Secret in the source's namespace, or `None` if it is absent or unreadable. The user's
/// own set-up then stands in for it.
pub type Secrets<'s> = dyn FnMut(&str) -> Option<BTreeMap<String, Vec<u8>>> + 's;

/// What a GitRepository, OCIRepository or Bucket fetches.
pub fn request(source: &Value, secrets: &mut Secrets) -> Result<Request, Error> {
    let spec = &source["spec"];
    let mut reader = Reader { spec, url: text(spec, "url").unwrap_or_default(), secrets };
    let (target, access) = match source["kind"].text() {
        "GitRepository" => reader.git(),
        "OCIRepository" => reader.oci(),
        "Bucket" => reader.bucket(),
        other => Err(Error::invalid("", format!("a {other} is not a source of files"))),
    }?;
    Ok(Request { target, access, interval: interval(spec) })
}

/// A chart of a HelmRepository, by version or range.
pub fn chart_request(repository: &Value, chart: &str, version: &str, secrets: &mut Secrets) -> Result<Request, Error> {
    let spec = &repository["spec"];
    let mut reader = Reader { spec, url: text(spec, "url").unwrap_or_default(), secrets };
    let is_oci = spec["type"].text() == "oci";
    if !is_oci && reader.url.starts_with("oci://") {
        return Err(Error::invalid(reader.url, "a HelmRepository with an oci:// URL needs `type: oci`"));
    }
    reader.require_scheme(if is_oci { &["oci"] } else { &["https", "http"] })?;
    let mut access = reader.access()?;
    if let Some(keys) = reader.keys("secretRef") {
        // Before `certSecretRef` existed, certificates were in this Secret.
        if !is_oci && spec["certSecretRef"].is_null() {
            access.tls = keys.tls()?;
        }
        access.credentials = if is_oci { keys.docker_config() } else { None };
        if access.credentials.is_none() {
            access.credentials = keys.pair("username", "password")?;
        }
    }
    let chart =
        Chart { repository: reader.url.into(), name: chart.into(), version: version.into(), dialect: Dialect::Flux };
    Ok(Request { target: Target::Chart(chart), access, interval: interval(spec) })
}

/// The tags that a ResourceSetInputProvider lists.
pub fn tags_request(provider: &Value, secrets: &mut Secrets) -> Result<Request, Error> {
    let spec = &provider["spec"];
    let mut reader = Reader { spec, url: text(spec, "url").unwrap_or_default(), secrets };
    let access = reader.registry_access()?;
    let field = |key| text(&spec["filter"], key).map(String::from);
    let filter = TagFilter {
        include: field("includeTag"),
        exclude: field("excludeTag"),
        range: field("semver"),
        limit: input_limit(spec),
    };
    let every = text(&provider["metadata"]["annotations"], "fluxcd.controlplane.io/reconcileEvery");
    let interval = every.and_then(parse_duration).unwrap_or(Duration::from_secs(600));
    Ok(Request { target: Target::Tags(Tags { url: reader.url.into(), filter }), access, interval })
}

/// How many input sets a ResourceSetInputProvider exports at most.
pub fn input_limit(spec: &Value) -> usize {
    spec["filter"]["limit"].as_int().filter(|limit| *limit > 0).map_or(100, |limit| limit as usize)
}

/// An object's `spec.interval`, or Flux's default for a HelmRepository, the one kind that may leave it out.
pub fn interval(spec: &Value) -> Duration {
    text(spec, "interval").map_or(Duration::from_secs(60), |text| parse_duration(text).unwrap_or_default())
}

/// A duration such as `1h30m` or `1.5h`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    if text == "0" {
        return Some(Duration::ZERO);
    }
    let is_numeric = |next: char| next.is_ascii_digit() || next == '.';
    let (mut rest, mut seconds) = (text, 0.0);
    loop {
        let (number, after) = rest.split_at(rest.find(|next| !is_numeric(next))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86400.0)];
        seconds += number.parse::<f64>().ok()? * units.iter().find(|(name, _)| *name == unit)?.1;
        if rest.is_empty() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
    }
}

/// Whether two Git URLs name one repository, whatever their transport, user, port, case or `.git` ending.
pub fn is_same_repository(one: &str, other: &str) -> bool {
    let normalised = |url: &str| {
        let url = printable(url.trim()).to_lowercase();
        let (host, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
            None => url.split_once(':').map_or(("", &*url), |(_, path)| (host_of(&url), path)),
        };
        let host = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(host, _)| host);
        let path = path.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        // These hosts serve SSH under another name.
        match host {
            "ssh.github.com" => format!("github.com/{path}"),
            "altssh.gitlab.com" => format!("gitlab.com/{path}"),
            "ssh.dev.azure.com" => format!("dev.azure.com/{}", path.trim_start_matches("v3/")),
            "dev.azure.com" => format!("{host}/{}", path.replace("/_git/", "/")),
            _ => format!("{host}/{path}"),
        }
    };
    !one.trim().is_empty() && normalised(one) == normalised(other)
}

fn text<'v>(parent: &'v Value, key: &str) -> Option<&'v str> {
    match &parent[key] {
        Value::Str(text) | Value::Verbatim(text) if !text.is_empty() => Some(text),
        _ => None,
    }
}

struct Reader<'v, 'r, 's> {
    spec: &'v Value,
    url: &'v str,
    secrets: &'r mut Secrets<'s>,
}

impl<'v> Reader<'v, '_, '_> {
    fn git(&mut self) -> Result<(Target, Access), Error> {
        self.require_scheme(&["https", "http", "ssh"])?;
        let [commit, name, tag, semver, branch] = self.reference(["commit", "name", "tag", "semver", "branch"])?;
        // source-controller's documentation puts `semver` before `tag`; its Git client does not.
        let named = name.map(GitRef::Name).or(tag.map(GitRef::Tag)).or(semver.map(GitRef::Semver));
        let reference = match commit {
            Some(id) => GitRef::Commit { id, branch },
            None => named.unwrap_or_else(|| GitRef::Branch(branch.unwrap_or_else(|| "master".into()))),
        };
        let mut access = self.access()?;
        if let Some(keys) = self.keys("secretRef") {
            if self.url.starts_with("ssh://") {
                let (identity, known_hosts) = (keys.required("identity")?, keys.required("known_hosts")?);
                access.credentials = Some(Credentials::Ssh { identity, passphrase: keys.get("password"), known_hosts });
            } else {
                access.tls = keys.tls()?;
                access.credentials = match (keys.get("bearerToken"), keys.get("username"), keys.get("password")) {
                    (Some(token), ..) => Some(Credentials::Bearer(token)),
                    (None, Some(username), None) => Some(Credentials::basic(username, "")),
                    _ => keys.pair("username", "password")?,
                };
            }
        }
        let submodules = self.spec["recurseSubmodules"].as_bool() == Some(true);
        Ok((Target::Git(Git { url: self.url.into(), reference, submodules, allow_local: false }), access))
    }

    fn oci(&mut self) -> Result<(Target, Access), Error> {
        let access = self.registry_access()?;
        let [digest, semver, filter, tag] = self.reference(["digest", "semver", "semverFilter", "tag"])?;
        let reference = digest.map(OciRef::Digest).or(semver.map(|range| OciRef::Semver { range, filter }));
        let reference = reference.unwrap_or_else(|| OciRef::Tag(tag.unwrap_or_else(|| "latest".into())));
        let media_type = text(&self.spec["layerSelector"], "mediaType").map(String::from);
        Ok((Target::Oci(Oci { url: self.url.into(), reference, media_type, has_one_layer: false }), access))
    }

    fn registry_access(&mut self) -> Result<Access, Error> {
        self.require_scheme(&["oci"])?;
        let mut access = self.access()?;
        access.insecure |= is_local_registry(host_of(self.url));
        access.credentials = self.keys("secretRef").and_then(|keys| keys.docker_config());
        Ok(access)
    }

    fn bucket(&mut self) -> Result<(Target, Access), Error> {
        let optional = |key| text(self.spec, key).map(String::from);
        let required = |key| optional(key).ok_or_else(|| Error::invalid("", format!("`spec.{key}` is required")));
        let target = Target::Bucket(Bucket {
            endpoint: required("endpoint")?,
            name: required("bucketName")?,
            region: optional("region"),
            prefix: optional("prefix").unwrap_or_default(),
            ignore: optional("ignore").unwrap_or_default(),
        });
        let provider = self.spec["provider"].text();
        if provider == "azure" {
            let error =
                Error::new(crate::ErrorKind::Unreachable, target.location(), "Azure Blob Storage is not supported");
            return Err(error.hint("download the container and name the folder with --source"));
        }
        let mut access = self.access()?;
        if let Some(keys) = self.keys("secretRef").filter(|_| provider != "gcp" && self.spec["sts"].is_null()) {
            access.credentials = Some(Credentials::basic(keys.required("accesskey")?, keys.required("secretkey")?));
        }
        Ok((target, access))
    }

    fn require_scheme(&self, schemes: &[&str]) -> Result<(), Error> {
        if self.url.split_once("://").is_some_and(|(scheme, _)| schemes.contains(&scheme)) {
            return Ok(());
        }
        Err(Error::invalid(self.url, format!("`spec.url` must start with {}://", schemes.join(":// or "))))
    }

    /// Fields of `spec.ref`. The API server rejects one such as `tag: 1.10` that is not a string.
    fn reference<const N: usize>(&self, keys: [&str; N]) -> Result<[Option<String>; N], Error> {
        let reference = &self.spec["ref"];
        match keys.iter().find(|key| !matches!(reference[key], Value::Null | Value::Str(_) | Value::Verbatim(_))) {
            Some(key) => {
                Err(Error::invalid(self.url, format!("`spec.ref.{key}` must be a string")).hint("put it in quotes"))
            }
            None => Ok(keys.map(|key| text(reference, key).map(String::from))),
        }
    }

    /// What all kinds of source have in common.
    fn access(&mut self) -> Result<Access, Error> {
        Ok(Access {
            credentials: None,
            pass_credentials: self.spec["passCredentials"].as_bool() == Some(true),
            tls: self.keys("certSecretRef").map(|keys| keys.tls()).transpose()?.unwrap_or_default(),
            proxy: self.keys("proxySecretRef").map(|keys| keys.proxy()).transpose()?,
            insecure: self.spec["insecure"].as_bool() == Some(true),
        })
    }

    fn keys(&mut self, field: &str) -> Option<Keys<'v>> {
        let name = text(&self.spec[field], "name")?;
        Some(Keys { name, url: self.url, data: (self.secrets)(name).filter(|data| !data.is_empty())? })
    }
}

/// Flux's registry client allows plain HTTP to these without being told to.
fn is_local_registry(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_private =
        name.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_private() || address.is_loopback());
    is_private || matches!(name, "localhost" | "[::1]") || name.ends_with(".localhost") || name.ends_with(".local")
}

/// One Secret's data.
struct Keys<'v> {
    name: &'v str,
    url: &'v str,
    data: BTreeMap<String, Vec<u8>>,
}

impl Keys<'_> {
    fn get(&self, key: &str) -> Option<Secret> {
        self.data.get(key).filter(|value| !value.is_empty()).map(|value| String::from_utf8_lossy(value).into())
    }

    fn required(&self, key: &str) -> Result<Secret, Error> {
        self.get(key).ok_or_else(|| Error::invalid(self.url, format!("the Secret `{}` has no `{key}`", self.name)))
    }

    fn both_or_neither(&self, one: &str, other: &str) -> Result<Option<(Secret, Secret)>, Error> {
        if self.get(one).or(self.get(other)).is_none() {
            Ok(None)
        } else {
            Ok(Some((self.required(one)?, self.required(other)?)))
        }
    }

    fn pair(&self, username: &str, password: &str) -> Result<Option<Credentials>, Error> {
        Ok(self
            .both_or_neither(username, password)?
            .map(|(username, password)| Credentials::Basic { username, password }))
    }

    fn docker_config(&self) -> Option<Credentials> {
        self.get(".dockerconfigjson").or_else(|| self.get(".dockercfg")).map(Credentials::DockerConfig)
    }

    fn tls(&self) -> Result<Tls, Error> {
        let client = self.both_or_neither("tls.crt", "tls.key")?.or(self.both_or_neither("certFile", "keyFile")?);
        Ok(Tls { ca: self.get("ca.crt").or_else(|| self.get("caFile")), client, skip_verification: false })
    }

    fn proxy(&self) -> Result<Secret, Error> {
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

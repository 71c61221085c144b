//! A context's cluster and user, as kube's settings.

use base64::prelude::{BASE64_STANDARD, Engine};
use forelook_yaml::{Map, Str, Value, json};
use http::Uri;
use kube::config::{AuthInfo, Config, ExecAuthCluster};

use super::files::Entry;
use super::{Connection, proxy};
use crate::connector::certificates;

/// The name of the cluster's extension that is meant for credential plugins.
const PLUGIN_EXTENSION: &str = "client.authentication.k8s.io/exec";

pub(super) fn settings(cluster: &Entry, user: Option<&Entry>, connection: &Connection) -> Result<Config, String> {
    let mut config = Config::new(server(cluster, user)?);
    config.proxy_url = match cluster.text("proxy-url") {
        Some(address) => Some(proxy::parse(address)?),
        None => proxy::from_environment(&config.cluster_url, |name| connection.text_variable(name))?,
    };
    let is_local = config.proxy_url.is_none() && proxy::is_loopback(&config.cluster_url);
    // On loopback, compressing takes the server longer than the bytes take to arrive.
    config.disable_compression = is_local || cluster.is_true("disable-compression");
    config.accept_invalid_certs = cluster.is_true("insecure-skip-tls-verify");
    config.tls_server_name = cluster.text("tls-server-name").map(String::from);
    let authority = cluster.data_or_file("certificate-authority")?;
    if authority.is_some() && config.accept_invalid_certs {
        return Err("its cluster has both a certificate-authority and insecure-skip-tls-verify; keep one".into());
    }
    config.root_cert = authority.as_deref().map(authorities).transpose()?;

    // Credentials do not cross a network in the clear.
    if let Some(user) = user.filter(|_| is_local || config.cluster_url.scheme_str() == Some("https")) {
        config.auth_info = login(user)?;
    }
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        let extension = cluster.fields["extensions"].items().iter().find(|it| it["name"].text() == PLUGIN_EXTENSION);
        plugin.cluster = Some(ExecAuthCluster {
            server: cluster.text("server").map(String::from),
            insecure_skip_tls_verify: config.accept_invalid_certs.then_some(true),
            certificate_authority_data: authority,
            proxy_url: cluster.text("proxy-url").map(String::from),
            tls_server_name: config.tls_server_name.clone(),
            config: extension.and_then(|it| serde_json::from_str(&to_json(&it["extension"])).ok()),
        });
    }
    Ok(config)
}

/// Without a scheme, any setting for TLS chooses `https`.
fn server(cluster: &Entry, user: Option<&Entry>) -> Result<Uri, String> {
    let address = cluster.text("server").ok_or("its cluster has no server")?;
    let has = |entry: &Entry, key: &str| entry.text(key).or(entry.text(&format!("{key}-data"))).is_some();
    let wants_tls = has(cluster, "certificate-authority")
        || cluster.is_true("insecure-skip-tls-verify")
        || user.is_some_and(|user| has(user, "client-certificate"));
    let scheme = if wants_tls { "https" } else { "http" };
    let url = if address.contains("://") { address.parse() } else { format!("{scheme}://{address}").parse() };
    let url = url.ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")));
    url.ok_or_else(|| "its cluster's server is not an https:// or http:// address".into())
}

fn authorities(pem: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let certificates = certificates(pem).ok_or("its certificate-authority is not a certificate in PEM")?;
    Ok(certificates.iter().map(|der| der.to_vec()).collect())
}

/// With the content of the files that it names in their place.
fn login(user: &Entry) -> Result<AuthInfo, String> {
    let mut fields = without_unset(user.fields);
    if let Some(plugin) = fields.get_mut("exec") {
        *plugin = without_unset(plugin).into();
    }
    let mut login = typed(&fields).ok_or_else(|| {
        // serde's own message quotes the value.
        let is_at_fault = |field: &&(Str, Value)| typed(&Map::from_iter([(*field).clone()])).is_none();
        format!("its user's {} is malformed", fields.iter().find(is_at_fault).map_or("login", |(key, _)| key.as_str()))
    })?;

    let pem = |key| Ok::<_, String>(user.data_or_file(key)?.map(|pem| BASE64_STANDARD.encode(pem)));
    login.client_certificate_data = pem("client-certificate")?;
    login.client_key_data = pem("client-key")?.map(Into::into);
    // A token in a file is the fresher one, if it can be read.
    match user.file("tokenFile") {
        Ok(Some(token)) => login.token = Some(String::from_utf8_lossy(&token).into_owned().into()),
        Err(error) if login.token.is_none() => return Err(error),
        _ => {}
    }
    (login.client_certificate, login.client_key, login.token_file) = (None, None, None);
    // A bare name is looked for on `PATH`.
    let program = login.exec.as_mut().and_then(|plugin| plugin.command.as_mut());
    if let Some(program) = program.filter(|program| program.contains(std::path::is_separator)) {
        *program = user.folder.join(&program).to_string_lossy().into();
    }
    Ok(login)
}

fn without_unset(fields: &Value) -> Map {
    fields.entries().iter().filter(|(_, value)| !value.is_null() && value.as_str() != Some("")).cloned().collect()
}

fn typed(user: &Map) -> Option<AuthInfo> {
    serde_json::from_str(&to_json(&user.clone().into())).ok()
}

fn to_json(value: &Value) -> String {
    json::to_string(value, json::Format::COMPACT)
}

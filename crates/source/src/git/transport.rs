//! Telling `git` where a remote is and how to get in. All of it goes through the environment, so that nothing shows in
//! the list of processes and no text of the repository's can be taken for an option.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use url::Url;

use super::command;
use super::scratch::local_failure;
use crate::address::without_user;
use crate::http::Egress;
use crate::{Access, Credentials, Error, ErrorKind, Secret, Settings};

const REMOTE: &str = "forelook";

/// Options that keep `ssh` away from the user's keys, hosts and settings.
const ONLY_THE_SOURCES_KEYS: &str = "-F none -i identity -o IdentitiesOnly=yes -o IdentityAgent=none \
    -o PreferredAuthentications=publickey -o StrictHostKeyChecking=yes -o UserKnownHostsFile=known_hosts \
    -o GlobalKnownHostsFile=none -o CheckHostIP=no -o UpdateHostKeys=no";

const ASK_PASSPHRASE: &str = "#!/bin/sh\nprintf '%s\\n' \"$FORELOOK_PASSPHRASE\"\n";

#[derive(Default)]
pub struct Transport {
    config: Vec<(String, String)>,
    variables: Vec<(&'static str, OsString)>,
}

/// The URL, or for `user@host:path` a URL with that host. A path gives `None`.
pub fn server_of(url: &str) -> Option<Url> {
    if url.contains("://") {
        return Url::parse(url).ok();
    }
    let (host, path) = url.split_once(':').filter(|(host, _)| !host.contains('/'))?;
    // `NAME::ADDRESS` would run the program `git-remote-NAME`.
    Url::parse(&if path.starts_with(':') { format!("{host}:") } else { format!("ssh://{host}") }).ok()
}

impl Transport {
    /// Keys and certificates are written to `folder`, which must be private and the one that `git` runs in.
    pub fn new(
        settings: &Settings,
        url: &str,
        access: &Access,
        allow_local: bool,
        is_mirror: bool,
        folder: &Path,
    ) -> Result<Self, Error> {
        let mut transport = Self::default();
        let is_open = is_mirror || !settings.restrict_egress;
        transport.export("GIT_ALLOW_PROTOCOL", if is_open { "https:http:ssh:git:file" } else { "https:http:ssh" });
        // Unlike a credential helper, such a program is not told apart by host.
        transport.export("GIT_ASKPASS", "");
        transport.set("core.hooksPath", folder.join("no-hooks").to_string_lossy());
        transport.set("core.fsync", "none");

        let server = server_of(url);
        let address = match server.as_ref().map(|server| (server.scheme(), server)) {
            Some(("https" | "http", server)) => transport.use_http(settings, server, access, folder)?,
            Some(("ssh" | "git", server)) => {
                Egress::of(settings, server).check_host(server)?;
                transport.use_ssh(settings, url, access, folder).map_err(local_failure(url))?
            }
            Some(("file", _)) | None if is_mirror || (allow_local && is_open) => match server {
                Some(_) => url.into(),
                None => std::path::absolute(url).map_err(local_failure(url))?.to_string_lossy().into(),
            },
            Some(("file", _)) | None if allow_local => {
                return Err(Error::new(ErrorKind::Blocked, url, "--restrict-egress forbids a local repository"));
            }
            _ => return Err(Error::invalid(url, "a Git URL must use HTTPS, HTTP or SSH")),
        };
        transport.set(format!("remote.{REMOTE}.url"), address);
        Ok(transport)
    }

    /// Adds the settings to a command, and the remote's name to its arguments.
    pub fn apply(&self, settings: &Settings, git: &mut Command) {
        let users = settings.environment.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        for ((key, value), index) in self.config.iter().zip(users..) {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git.env("GIT_CONFIG_COUNT", (users + self.config.len()).to_string())
            .envs(self.variables.iter().cloned())
            .arg(REMOTE);
    }

    fn set(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.config.push((key.into(), value.into()));
    }

    fn export(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    /// Gives the URL to hand to `git`: our own spelling of it, so that `git` cannot read another host out of it.
    fn use_http(&mut self, settings: &Settings, url: &Url, access: &Access, folder: &Path) -> Result<String, Error> {
        self.pin_addresses(settings, url)?;
        let authorization = access.credentials.as_ref().and_then(Credentials::authorization);
        let address = if authorization.is_some() { without_user(url.as_str()) } else { url.to_string() };
        if authorization.is_some() || access.proxy.is_some() {
            // The user's credentials neither stand in for the source's nor pass through a proxy that it names.
            self.set("credential.helper", "");
            self.set(format!("http.{address}.extraHeader"), "");
        }
        if let Some(authorization) = &authorization {
            if authorization.reveal().contains(char::is_control) {
                return Err(Error::invalid(url, "the token holds a character that HTTP does not allow"));
            }
            self.set(format!("http.{address}.extraHeader"), format!("Authorization: {}", authorization.reveal()));
        }
        if authorization.is_some() || settings.restrict_egress {
            self.set(format!("http.{address}.followRedirects"), "false");
        }
        if let Some(proxy) = &access.proxy {
            let parsed = Url::parse(proxy.reveal())
                .map_err(|_| Error::invalid(url, "the proxy's address is not a valid URL"))?;
            self.pin_addresses(settings, &parsed)?;
            self.hide_netrc(settings, folder);
            self.set(format!("remote.{REMOTE}.proxy"), parsed);
        }
        self.use_certificates(access, folder).map_err(local_failure(url.as_str()))?;
        Ok(address)
    }

    /// With `HOME` moved, curl finds no `.netrc`. Git's own settings, such as a company's CA, must still apply.
    fn hide_netrc(&mut self, settings: &Settings, folder: &Path) {
        self.export("HOME", folder);
        let environment = &settings.environment;
        if let Some(file) =
            environment.in_home(".gitconfig").filter(|_| environment.path("GIT_CONFIG_GLOBAL").is_none())
        {
            self.export("GIT_CONFIG_GLOBAL", file);
        }
    }

    /// Checks a host's addresses, and has `git` connect to those very ones.
    fn pin_addresses(&mut self, settings: &Settings, url: &Url) -> Result<(), Error> {
        let addresses = Egress::of(settings, url).check_host(url)?;
        if let (Some(name), Some(first)) = (url.domain(), addresses.first()) {
            let hosts: Vec<_> = addresses.iter().map(|address| address.ip().to_string()).collect();
            self.set("http.curloptResolve", format!("{name}:{}:{}", first.port(), hosts.join(",")));
        }
        Ok(())
    }

    fn use_certificates(&mut self, access: &Access, folder: &Path) -> io::Result<()> {
        if let Some(ca) = &access.tls.ca {
            let pem = |der| {
                format!("\n-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----", BASE64_STANDARD.encode(der))
            };
            let system: String = rustls_native_certs::load_native_certs().certs.iter().map(pem).collect();
            self.export("GIT_SSL_CAINFO", write(folder, "ca.pem", &format!("{}{system}", ca.reveal()).into())?);
        }
        if let Some((certificate, key)) = &access.tls.client {
            self.export("GIT_SSL_CERT", write(folder, "client.pem", certificate)?);
            self.export("GIT_SSL_KEY", write(folder, "client.key", key)?);
        }
        if access.tls.skip_verification {
            self.export("GIT_SSL_NO_VERIFY", "true");
        }
        Ok(())
    }

    fn use_ssh(&mut self, settings: &Settings, url: &str, access: &Access, folder: &Path) -> io::Result<String> {
        let seconds = settings.timeout.as_secs().max(1);
        let ssh = format!("ssh -o ConnectTimeout={seconds} -o ServerAliveInterval={seconds} -o ServerAliveCountMax=1");
        if let Some(Credentials::Ssh { identity, passphrase, known_hosts }) = &access.credentials {
            write(folder, "identity", identity)?;
            write(folder, "known_hosts", known_hosts)?;
            self.export("GIT_SSH_COMMAND", format!("{ssh} {ONLY_THE_SOURCES_KEYS}"));
            if let Some(passphrase) = passphrase {
                self.export("SSH_ASKPASS", write(folder, "askpass", &ASK_PASSPHRASE.into())?);
                self.export("FORELOOK_PASSPHRASE", passphrase.reveal());
            }
        } else if !has_own_ssh_command(settings, folder) {
            self.export("GIT_SSH_COMMAND", ssh);
        }
        // Where `ssh` would give the local user's name, Flux gives `git`.
        let anonymous = url.strip_prefix("ssh://").filter(|_| access.credentials.is_some() && without_user(url) == url);
        Ok(anonymous.map_or(url.into(), |rest| format!("ssh://git@{rest}")))
    }
}

fn has_own_ssh_command(settings: &Settings, folder: &Path) -> bool {
    let is_configured = || {
        command::git(settings)
            .current_dir(folder)
            .args(["config", "core.sshCommand"])
            .output()
            .is_ok_and(|output| output.status.success())
    };
    ["GIT_SSH", "GIT_SSH_COMMAND"].iter().any(|name| settings.environment.get(name).is_some()) || is_configured()
}

/// Writes a file that only its owner can use. `ssh` rejects a key that lacks its last line break.
fn write(folder: &Path, name: &str, content: &Secret) -> io::Result<OsString> {
    let file = folder.join(name);
    std::fs::write(&file, format!("{}\n", content.reveal().trim_end()))?;
    #[cfg(unix)]
    std::fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(file.into())
}

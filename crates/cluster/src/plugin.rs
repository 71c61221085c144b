//! Runs a kubeconfig's credential plugin. kube would run it three times a connection, with no time limit, and let it
//! read manifests that are piped to us.

use std::io::{self, IsTerminal, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use forelook_yaml::{Dialect, json};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};

use crate::{Error, ErrorKind};

/// Long enough to log in through a browser.
const TIMEOUT_AT_A_TERMINAL: Duration = Duration::from_secs(300);
const MAX_OUTPUT: u64 = 1 << 20;

/// Replaces the user's plugin with the credentials that it gives, unless the user has others.
pub(crate) fn log_in(user: &mut AuthInfo, timeout: Duration) -> Result<(), Error> {
    let has_login = user.token.is_some() || user.username.is_some() || user.client_certificate_data.is_some();
    let Some(plugin) = user.exec.take().filter(|_| !has_login) else { return Ok(()) };
    // Only the program is named, since its arguments and output may hold secrets.
    let program = plugin.command.as_deref().unwrap_or_default();
    let failed = |cause| Error::new(ErrorKind::Unauthorized, format!("the credential plugin {program:?} {cause}"));
    let output = run(program, &plugin, timeout).map_err(failed)?;
    let credential = json::parse(&output).or_else(|_| forelook_yaml::parse(&output, Dialect::Kubernetes));
    let credential = credential.unwrap_or_default();
    let field = |name| credential["status"][name].as_str().filter(|text| !text.is_empty());
    user.token = field("token").map(Into::into);
    match field("clientCertificateData").zip(field("clientKeyData")) {
        Some((certificate, key)) => {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        None if user.token.is_none() => return Err(failed("printed neither a token nor a certificate".into())),
        None => {}
    }
    Ok(())
}

fn run(program: &str, plugin: &ExecConfig, timeout: Duration) -> Result<String, String> {
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
        return Err("needs a terminal on standard input".into());
    }
    let timeout = if io::stderr().is_terminal() { timeout.max(TIMEOUT_AT_A_TERMINAL) } else { timeout };
    let variables = plugin
        .env
        .iter()
        .flatten()
        .filter_map(|entry| Some((entry.get("name")?, entry.get("value").map_or("", String::as_str))));
    let mut child = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", exec_info(plugin, is_interactive))
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| {
            let hint = plugin.install_hint.as_ref().map_or(String::new(), |hint| format!("\n{}", hint.trim()));
            format!("cannot be run: {error}{hint}")
        })?;

    let deadline = Instant::now() + timeout;
    let (sender, receiver) = mpsc::channel();
    let stdout = child.stdout.take().expect("it is piped");
    std::thread::spawn(move || sender.send(io::read_to_string(stdout.take(MAX_OUTPUT)).unwrap_or_default()));
    let output = receiver.recv_timeout(timeout);
    while Instant::now() < deadline {
        match child.try_wait().map_err(|error| format!("failed: {error}"))? {
            Some(status) if status.success() => return Ok(output.unwrap_or_default()),
            Some(status) => return Err(format!("failed with {status}")),
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    _ = child.kill().and_then(|()| child.wait());
    Err(format!("did not finish within {timeout:?}"))
}

fn exec_info(plugin: &ExecConfig, is_interactive: bool) -> String {
    let mut spec = serde_json::json!({"interactive": is_interactive});
    if let Some(cluster) = &plugin.cluster {
        spec["cluster"] = serde_json::json!(cluster);
    }
    serde_json::json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).to_string()
}

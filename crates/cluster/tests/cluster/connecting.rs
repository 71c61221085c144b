//! Kubeconfigs, logins and discovery.

use std::io::IsTerminal;
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use forelook_cluster::testing::CLIENT_IDENTITY;
use forelook_cluster::{Client, Connection, Error, ErrorKind};

use crate::support::*;

fn failure(connection: &Connection) -> Error {
    let error = Client::connect(connection).err().expect("it fails");
    assert!(!error.message.contains("hunter2"), "{error}");
    error
}

fn login_sent_to(server: &Server) -> String {
    server.take_requests().last().unwrap().header("authorization").into()
}

/// A user whose plugin is this shell script, which is given the home folder.
fn plugin(home: &Home, script: &str) -> String {
    format!(
        "exec: {{command: sh, args: [{:?}, {:?}], env: [{{name: TOKEN, value: hunter2}}]}}",
        home.write("plugin", script),
        home.path("")
    )
}

#[test]
fn a_client_can_be_shared_between_threads() {
    let server = api_server(|_| not_found());
    let client = connect(&server);
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| assert_eq!(get_numbered(&client, 1, 1, ""), [Ok(None)])))
    });
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_home_folder() {
    let (home, server) = (Home::new(), api_server(|_| not_found()));
    let write = |path, context| home.write(path, kubeconfig(context, &server.url(""), &format!("token: {context}")));
    let (flag, _) = (write("flag", "flag"), write(".kube/config", "home"));
    let files =
        [home.path("absent"), home.write("blank", "current-context: ''"), write("a", "first"), write("b", "second")];
    let list = std::env::join_paths(files).unwrap();
    let listed = home.connection(&[("KUBECONFIG", list.to_str().unwrap())]);
    for (connection, expected) in [
        (home.connection(&[("KUBECONFIG", "")]), "home"),
        (listed.clone(), "first"),
        (Connection { context: Some("second".into()), ..listed.clone() }, "second"),
        (Connection { kubeconfig: Some(flag), ..listed }, "flag"),
    ] {
        assert_eq!(Client::connect(&connection).unwrap().context(), expected);
        assert_eq!(login_sent_to(&server), format!("Bearer {expected}"));
    }
}

#[test]
fn a_token_file_is_relative_to_its_kubeconfig() {
    let (home, server) = (Home::new(), api_server(|_| not_found()));
    home.write(".kube/token", "hunter2\n");
    Client::connect(&home.connection_to(&server.url(""), "tokenFile: token")).unwrap();
    assert_eq!(login_sent_to(&server), "Bearer hunter2");
}

#[test]
fn a_kubeconfig_is_read_however_it_was_saved() {
    let (home, server) = (Home::new(), api_server(|_| not_found()));
    let clean = kubeconfig("本番", &server.url(""), "token: hunter2");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let as_json = forelook_yaml::json::to_string(&yaml(&clean), forelook_yaml::json::Format::COMPACT);
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.clone().into_bytes(),
        clean.trim_end().into(),
        as_json.replace('{', "{\n\t").into(),
        // As `cat` joins two files: of a repeated key, the last counts.
        (kubeconfig("old", &server.url(""), "token: old") + &clean).into(),
        clean.replace("contexts: [", "contexts: [{name: half, context: {user: nobody}}, ").into(),
        clean.replace("http://", "").into(),
    ] {
        let kubeconfig = Some(home.write::<Vec<u8>>("my files/CONFIG.YAML", saved));
        assert_eq!(Client::connect(&Connection { kubeconfig, ..home.connection(&[]) }).unwrap().context(), "本番");
        assert_eq!(login_sent_to(&server), "Bearer hunter2");
    }
}

#[test]
fn of_several_logins_the_one_that_kubectl_takes_is_sent() {
    let (home, server) = (Home::new(), api_server(|_| not_found()));
    home.write(".kube/token", "file");
    home.write(".kube/client.pem", CLIENT_IDENTITY);
    let plugin = plugin(&home, "echo 'status: {token: plugin}'").replace("env:", "interactiveMode: '', env:");
    for (user, expected) in [
        ("token: inline, tokenFile: token".into(), "Bearer file"),
        ("token: inline, tokenFile: absent".into(), "Bearer inline"),
        ("token: inline, username: '', password: '', client-key-data: '', as: null".into(), "Bearer inline"),
        (format!("token: inline, {plugin}"), "Bearer inline"),
        (format!("token: '', {plugin}"), "Bearer plugin"),
        (format!("client-certificate: client.pem, client-key: client.pem, {plugin}"), ""),
    ] {
        Client::connect(&home.connection_to(&server.url(""), &user)).unwrap();
        assert_eq!(login_sent_to(&server), expected, "{user}");
    }
}

#[test]
fn in_a_pod_its_namespace_is_the_default_of_any_context() {
    let (home, server) = (Home::new(), api_server(|_| not_found()));
    let namespace = |variables: &[_]| Client::connect(&home.connection(variables)).unwrap().namespace().to_owned();
    let pod = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", "1"), ("POD_NAMESPACE", "told")];
    let plain = kubeconfig("shop", &server.url(""), "");
    home.write(".kube/config", &plain);
    home.write("pod/token", "hunter2");
    home.write("pod/namespace", "runners\n");
    assert_eq!([namespace(&[]), namespace(&pod[..2]), namespace(&pod)], ["default", "runners", "told"]);
    home.write(".kube/config", plain.replace("user: shop", "user: shop, namespace: own"));
    assert_eq!(namespace(&pod), "own");
}

#[test]
#[cfg(unix)]
fn a_plugin_beside_its_kubeconfig_is_told_of_the_cluster() {
    let (home, server) = (Home::new(), api_server(|_| not_found()));
    home.write("log in", r#"echo "$KUBERNETES_EXEC_INFO" >"$0.info"; echo 'status: {token: a}'"#);
    std::fs::create_dir(home.path(".kube")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", home.path(".kube/sh")).unwrap();
    let user =
        format!("exec: {{apiVersion: v, command: ./sh, args: [{:?}], provideClusterInfo: true}}", home.path("log in"));
    let extension = "extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: ''}}], server:";
    home.write(".kube/config", kubeconfig("shop", &server.url(""), &user).replace("server:", extension));
    Client::connect(&home.connection(&[])).unwrap();
    let info = yaml(&std::fs::read_to_string(home.path("log in.info")).unwrap());
    assert_eq!(info["spec"]["cluster"], yaml(&format!("{{server: '{}', config: {{audience: ''}}}}", server.url(""))));
}

#[test]
fn a_server_may_have_a_path() {
    let server = Server::start(|request| {
        discovery(&Received { path: request.path.strip_prefix("/k8s/c-1").unwrap().into(), ..request.clone() }).unwrap()
    });
    let client = Client::connect(&Home::new().connection_to(&server.url("/k8s/c-1/"), "")).unwrap();
    assert_eq!(client.server(), server.url("/k8s/c-1"));
}

#[test]
fn a_bad_kubeconfig_is_explained_without_being_quoted() {
    let home = Home::new();
    let expect = |connection: &Connection, words: &str| {
        let error = failure(connection);
        assert!(error.kind == ErrorKind::Config && error.message.contains(words), "{error:?}");
    };
    expect(&home.connection(&[]), "there is no kubeconfig at");
    expect(&Connection { environment: Some(Default::default()), ..home.connection(&[]) }, "there is no home folder");
    expect(&Connection { kubeconfig: Some(home.path("absent")), ..home.connection(&[]) }, "cannot read the kubeconfig");
    expect(&home.connection_to("ftp://127.0.0.1:1", ""), "context \"shop\": its cluster's server is not an https://");
    expect(&Connection { context: Some("prod".into()), ..home.connection(&[]) }, "no context \"prod\"; it has: shop");
    expect(&home.connection_to("http://127.0.0.1:1", "token: [hunter2"), "invalid at line 4");
    expect(&home.connection_to("http://127.0.0.1:1", "as: a, token: [hunter2]"), "its user's token is malformed");
    expect(&home.connection_to("http://127.0.0.1:1", "tokenFile: absent"), "cannot read its tokenFile");
    expect(&home.connection_to("http://127.0.0.1:1", "client-key-data: hunter2"), "client-key-data is not base64");
    expect(&home.connection_to("http://127.0.0.1:1", "}}, {name: shop, user: {"), "has the user \"shop\" twice");
    for (content, words) in [(&b"\xff\xfea\0\n"[..], "invalid UTF-16"), (b"kind: Secret", "another kind of file")] {
        home.write(".kube/config", content);
        expect(&home.connection(&[]), words);
    }
    expect(&home.connection_to("http://127.0.0.1:1", "token: \"hunter2\\nx\""), "context \"shop\"");
}

#[test]
fn settings_for_tls_that_cannot_work_are_refused() {
    let home = Home::new();
    home.write(".kube/whole", CLIENT_IDENTITY);
    home.write(".kube/cut", &CLIENT_IDENTITY[..300]);
    for (cluster, user, words) in [
        ("certificate-authority: cut,", "", "its certificate-authority is not a certificate"),
        ("certificate-authority: whole, insecure-skip-tls-verify: true,", "", "keep one"),
        ("", "client-certificate: cut, client-key: whole", "its client-certificate is not a certificate"),
        ("", "client-certificate: whole, client-key: cut", "its client-key holds no unencrypted key"),
        ("", "client-certificate: whole", "no client-key"),
    ] {
        let text = kubeconfig("shop", "https://127.0.0.1:1", user);
        home.write(".kube/config", text.replace("server:", &format!("{cluster} server:")));
        let error = failure(&home.connection(&[]));
        assert!(error.kind == ErrorKind::Config && error.message.contains(words), "{error:?}");
    }
}

#[test]
fn a_server_that_is_closed_silent_or_something_else_fails_at_once() {
    let (home, start) = (Home::new(), Instant::now());
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let cut_short = Server::start(|_| Response { is_cut_short: true, ..Response::ok("{}") });
    let (expired, website) = (Server::start(|_| Response::status(401)), Server::start(|_| Response::ok("<p>hunter2")));
    let echo = Server::start(|request| Response { status: 502, ..Response::ok(request.header("authorization")) });
    for (url, kind) in [
        (format!("http://user:hunter2@{}", silent.local_addr().unwrap()), ErrorKind::Unreachable),
        (cut_short.url(""), ErrorKind::Unreachable),
        (expired.url(""), ErrorKind::Unauthorized),
        (website.url(""), ErrorKind::Other),
        (echo.url(""), ErrorKind::Other),
    ] {
        let timeout = Some(Duration::from_secs(2));
        let error = failure(&Connection { timeout, ..home.connection_to(&url, "token: hunter2") });
        assert!(error.kind == kind && error.message.starts_with("context \"shop\": "), "{url}: {error:?}");
    }
    let closed = format!("http://{}", silent.local_addr().unwrap());
    drop(silent);
    assert!(failure(&home.connection_to(&closed, "")).message.contains("Connection refused"));
    assert!(start.elapsed() < Duration::from_secs(15));
}

#[test]
fn a_plugin_runs_once_and_again_when_its_token_expires() {
    let (home, expired) = (Home::new(), AtomicUsize::new(0));
    let server = api_server(move |request| match request.header("authorization") {
        "Bearer hunter2-2" => not_found(),
        _ if expired.fetch_add(1, Ordering::SeqCst) < 10 => Response::status(401),
        _ => Response::status(500),
    });
    let script = r#"echo "$KUBERNETES_EXEC_INFO" >>"$1/runs"
        echo "{\"status\": {\"token\": \"$TOKEN-$(grep -c . "$1/runs")\"}}""#;
    let client = Client::connect(&home.connection_to(&server.url(""), &plugin(&home, script))).unwrap();
    assert_eq!(login_sent_to(&server), "Bearer hunter2-1");
    assert_eq!(get_numbered(&client, 10, 1, ""), vec![Ok(None); 10]);
    let runs = std::fs::read_to_string(home.path("runs")).unwrap();
    assert_eq!(Vec::from_iter(runs.lines().map(|line| yaml(line)["kind"].clone())), vec!["ExecCredential".into(); 2]);
}

#[test]
fn a_failing_plugin_is_named_and_its_output_is_not() {
    let (home, server) = (Home::new(), api_server(|_| not_found()));
    let expect = |user: &str, words: &str| {
        let error = failure(&home.connection_to(&server.url(""), user));
        assert_eq!(error.kind, ErrorKind::Unauthorized);
        assert!(
            error.message.starts_with("context \"shop\": the credential plugin") && error.message.contains(words),
            "{error}"
        );
    };
    expect(&plugin(&home, "echo $TOKEN; exit 3"), "exit status: 3");
    expect(&plugin(&home, "echo $TOKEN"), "neither a token nor a certificate");
    expect("exec: {command: ./absent, installHint: Ask Kim.}", "Ask Kim.");
    assert!(server.take_requests().is_empty());

    // At a terminal, a plugin has minutes, since it may be waiting for its user.
    if !std::io::stderr().is_terminal() {
        let connection = home.connection_to(&server.url(""), &plugin(&home, "exec sleep 60"));
        let error = failure(&Connection { timeout: Some(Duration::from_millis(200)), ..connection });
        assert!(error.message.ends_with("did not finish within 200ms"), "{error}");
    }
}

#[test]
fn a_stale_api_is_undiscovered() {
    let client = connect(&api_server(|_| not_found()));
    assert!(client.is_undiscovered("metrics.k8s.io") && !client.is_undiscovered("absent.example"));
    assert_eq!(client.api_versions(), ["v1", "v1/ConfigMap"]);
}

#[test]
fn an_old_server_is_asked_for_each_version() {
    let server = Server::start(|request| match request.path.as_str() {
        "/version" => reply(200, "gitVersion: v1.25.0"),
        "/api" => reply(200, "versions: []"),
        "/apis" => reply(
            200,
            "groups: [{preferredVersion: {groupVersion: a/v2},
                versions: [{groupVersion: a/v1}, {groupVersion: a/v2}, {groupVersion: a/v3}]}]",
        ),
        "/apis/a/v3" => Response::status(503),
        _ => reply(
            200,
            "resources: [{name: cats/status, kind: Cat}, {name: catcalls, kind: Cat, verbs: [create]},
                {name: cats, kind: Cat, namespaced: true, verbs: [create, get]}]",
        ),
    });
    let client = connect(&server);
    let cat = client.preferred("a", "Cat").unwrap();
    assert!(cat.api_version == "a/v2" && cat.plural == "cats" && cat.is_namespaced);
    assert!(client.resource("a/v1", "Cat").is_some() && client.is_undiscovered("a"));
}

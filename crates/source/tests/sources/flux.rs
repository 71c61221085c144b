use std::collections::BTreeMap;
use std::time::Duration;

use forelook_source::flux::{chart_request, is_same_repository, parse_duration, request};
use forelook_source::{Credentials, Error, ErrorKind, GitRef, OciRef, Request, Target};

use crate::support::*;

/// The request for a source. `secret` holds the keys of the Secret `s`, and no other exists.
fn read(kind: &str, spec: &str, secret: &[(&str, &str)]) -> Result<Request, Error> {
    let source = yaml(&format!("{{kind: {kind}, spec: {{{spec}}}}}"));
    let data: BTreeMap<_, _> = secret.iter().map(|(key, value)| (key.to_string(), value.as_bytes().to_vec())).collect();
    let mut secrets = |name: &str| (name == "s").then(|| data.clone());
    if kind == "HelmRepository" {
        chart_request(&source, "web", "1.x", &mut secrets)
    } else {
        request(&source, &mut secrets)
    }
}

#[test]
fn references_take_precedence_as_in_the_controller() {
    for (fields, expected) in [
        ("", GitRef::Branch("master".into())),
        ("branch: b, semver: s", GitRef::Semver("s".into())),
        ("semver: s, tag: t", GitRef::Tag("t".into())),
        ("tag: t, name: refs/m", GitRef::Name("refs/m".into())),
        ("name: HEAD", GitRef::Name("HEAD".into())),
        ("name: m, commit: c, branch: b", GitRef::Commit { id: "c".into(), branch: Some("b".into()) }),
    ] {
        let request = read("GitRepository", &format!("url: 'https://a.example/r', ref: {{{fields}}}"), &[]).unwrap();
        assert!(matches!(request.target, Target::Git(git) if git.reference == expected), "{fields}");
    }
    for (fields, expected) in [
        ("", tag("latest")),
        ("tag: t, semver: s, semverFilter: f", OciRef::Semver { range: "s".into(), filter: Some("f".into()) }),
        ("tag: t, semver: s, digest: d", OciRef::Digest("d".into())),
    ] {
        let request = read("OCIRepository", &format!("url: 'oci://a.example/r', ref: {{{fields}}}"), &[]).unwrap();
        assert!(
            !request.access.insecure && matches!(request.target, Target::Oci(oci) if oci.reference == expected),
            "{fields}"
        );
    }
}

#[test]
fn each_kind_reads_its_own_keys_of_a_secret() {
    let basic = Credentials::basic("me", "hunter2");
    let pair = [("username", "me"), ("password", "hunter2")];
    let ssh = Credentials::Ssh { identity: "hunter2".into(), passphrase: None, known_hosts: "hosts".into() };
    let docker = [(".dockerconfigjson", "hunter2")];
    for (kind, spec, secret, expected) in [
        ("GitRepository", "url: 'https://a.example'", &pair[..], basic.clone()),
        (
            "GitRepository",
            "url: 'https://a.example'",
            &[("bearerToken", "hunter2")],
            Credentials::Bearer("hunter2".into()),
        ),
        ("GitRepository", "url: 'https://me@a.example'", &pair[1..], basic.clone()),
        ("GitRepository", "url: 'https://other:hunter2@a.example'", &pair[..1], basic.clone()),
        ("GitRepository", "url: 'ssh://a.example'", &[("identity", "hunter2"), ("known_hosts", "hosts")], ssh),
        ("OCIRepository", "url: 'oci://a.example/r'", &docker, Credentials::DockerConfig("hunter2".into())),
        ("HelmRepository", "url: 'oci://a.example', type: oci", &docker, Credentials::DockerConfig("hunter2".into())),
        ("HelmRepository", "url: 'oci://a.example', type: oci", &pair, basic.clone()),
        ("HelmRepository", "url: 'https://a.example'", &pair, basic.clone()),
        ("Bucket", "endpoint: a.example, bucketName: b", &[("accesskey", "me"), ("secretkey", "hunter2")], basic),
    ] {
        let request = read(kind, &format!("{spec}, secretRef: {{name: s}}"), secret).unwrap();
        assert!(!format!("{request:?}").contains("hunter2"));
        assert_eq!(request.access.credentials, Some(expected), "{kind} {spec}");
        assert_eq!(
            read(kind, &format!("{spec}, secretRef: {{name: absent}}"), secret).unwrap().access.credentials,
            None
        );
    }
}

#[test]
fn certificates_proxies_and_the_interval_are_read() {
    let secret = [
        ("ca.crt", "ca"),
        ("tls.crt", "crt"),
        ("tls.key", "key"),
        ("address", "http://p.example:1"),
        ("username", "a@b"),
        ("password", "%"),
    ];
    let spec = "url: 'oci://localhost:5000/r', interval: 1h30m, certSecretRef: {name: s}, proxySecretRef: {name: s}";
    let Request { access, interval, .. } = read("OCIRepository", spec, &secret).unwrap();
    assert_eq!((access.tls.ca, access.tls.client), (Some("ca".into()), Some(("crt".into(), "key".into()))));
    assert_eq!((access.proxy, access.insecure), (Some("http://a%40b:%25@p.example:1/".into()), true));
    assert_eq!(interval, Duration::from_secs(5400));
    assert_eq!(
        ["0", "1.5s", "", "5", "-1s", "1x"].map(parse_duration),
        [Some(Duration::ZERO), Some(Duration::from_millis(1500)), None, None, None, None]
    );
}

#[test]
fn what_flux_would_reject_is_an_error() {
    for (kind, spec, cause) in [
        ("GitRepository", "url: 'file:///etc'", "must start with https:// or http:// or ssh://"),
        ("GitRepository", "url: 'git@a.example:r'", "must start with"),
        ("GitRepository", "url: 'https://a.example', ref: {tag: 1.10}", "`spec.ref.tag` must be a string"),
        ("GitRepository", "url: 'https://a.example', secretRef: {name: s}", "the Secret `s` has no `username`"),
        ("GitRepository", "url: 'ssh://a.example', secretRef: {name: s}", "has no `identity`"),
        ("GitRepository", "url: 'https://a.example', ref: {name: main}", "must be a full name, and `main` is not"),
        ("HelmRepository", "url: 'oci://a.example'", "needs `type: oci`"),
        ("Bucket", "bucketName: b", "`spec.endpoint` is required"),
    ] {
        fails(read(kind, spec, &[("password", "hunter2")]), ErrorKind::Invalid, cause);
    }
}

#[test]
fn one_repository_has_many_spellings() {
    for url in [
        "https://me:pw@Git.example/Team/App.git/",
        "ssh://git@git.example:2222/team/app",
        "git@git.example:team/app.git",
        "git.example:/team/app",
    ] {
        assert!(is_same_repository(url, "https://git.example/team/app"), "{url}");
    }
    for url in [
        "https://git.example/team/app2",
        "https://git.example.org/team/app",
        "https://git.example@other.example/team/app",
        "git.example/team/app",
        "",
    ] {
        assert!(!is_same_repository(url, "https://git.example/team/app"), "{url}");
    }
    assert!(is_same_repository(
        "git@ssh.dev.azure.com:v3/org/project/app",
        "https://org@dev.azure.com/org/project/_git/app"
    ));
}

#[test]
fn only_a_registry_that_is_known_to_be_near_may_do_without_tls() {
    for (host, is_near) in [("a.localhost", true), ("10.0.0.1:5000", true), ("a.local", false), ("a.example", false)] {
        let request = read("OCIRepository", &format!("url: 'oci://{host}/r'"), &[]).unwrap();
        assert_eq!(request.access.insecure, is_near, "{host}");
    }
}

#[test]
fn a_helm_repository_of_either_type_may_keep_its_authority_with_its_password() {
    for spec in ["url: 'https://a.example'", "url: 'oci://a.example', type: oci"] {
        let request = read("HelmRepository", &format!("{spec}, secretRef: {{name: s}}"), &[("caFile", "ca")]).unwrap();
        assert_eq!(request.access.tls.ca, Some("ca".into()), "{spec}");
    }
}

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use forelook_source::testing::{Response, Server, sha256};
use forelook_source::{Bucket, ErrorKind, Request, Settings, Sources, Target};

use crate::support::*;

type Objects = Arc<Mutex<BTreeMap<&'static str, &'static str>>>;

/// The bucket `b`, which lists one object a page and checks no signature. An object's content is its ETag.
fn serve(objects: &[(&'static str, &'static str)]) -> (Server, Objects) {
    let objects = Objects::new(Mutex::new(objects.iter().copied().collect()));
    let shared = objects.clone();
    let server = Server::start(move |request| {
        let objects = shared.lock().unwrap();
        if request.path != "/b/" {
            let found = request.path.strip_prefix("/b/").and_then(|key| objects.get(key));
            return found.map_or(Response::status(404), |content| {
                Response::ok(*content).header("etag", format!("\"{content}\""))
            });
        }
        let index = request.parameter("continuation-token").map_or(0, |token| token.parse().unwrap());
        let entry = objects.iter().nth(index).map_or(String::new(), |(key, content)| {
            let more =
                format!("<IsTruncated>true</IsTruncated><NextContinuationToken>{}</NextContinuationToken>", index + 1);
            format!(
                "{more}<Contents><Key>{key}</Key><ETag>&quot;{content}&#34;</ETag><Size>{}</Size></Contents>",
                content.len()
            )
        });
        Response::ok(format!(
            r#"<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{entry}</ListBucketResult>"#
        ))
    });
    (server, objects)
}

pub fn bucket(endpoint: &str, name: &str, prefix: &str) -> Request {
    let (endpoint, name, prefix) = (endpoint.into(), name.into(), prefix.into());
    over_http(Request::new(Target::Bucket(Bucket { endpoint, name, region: None, prefix, ignore: "*.md".into() })))
}

#[test]
fn only_what_the_rules_keep_is_downloaded_and_only_when_the_listing_changes() {
    let (home, (server, objects)) = (
        Home::new(),
        serve(&[(".sourceignore", "old"), ("a/", ""), ("a/b", "1"), ("c.md", "2"), ("d", "3"), ("old/e", "4")]),
    );
    let request = bucket(&server.host(), "b", "");
    let downloads =
        || server.take_paths().iter().filter(|path| !matches!(path.as_str(), "/b/" | "/b/.sourceignore")).count();
    for expected_downloads in [2, 0] {
        let fetched = home.fetch(&request).unwrap();
        assert_eq!(
            (paths(&fetched.files().unwrap()), fetched.flux_revision()),
            ("a/b d".into(), sha256(b"a/b 1\nd 3\n"))
        );
        assert_eq!(downloads(), expected_downloads);
    }
    objects.lock().unwrap().remove("d");
    assert_eq!(paths(&home.fetch(&request).unwrap().files().unwrap()), "a/b");
}

#[test]
fn a_key_that_leaves_the_bucket_is_refused() {
    let (home, (server, _)) = (Home::new(), serve(&[("a/../../x", "1")]));
    fails(home.fetch(&bucket(&server.host(), "b", "")), ErrorKind::Invalid, "`a/../../x` could lead outside");
    assert!(home.cache_entries().is_empty());
    fails(home.fetch(&bucket(&server.host(), "..", "")), ErrorKind::Invalid, "not valid");
    fails(home.fetch(&bucket(&server.url(""), "b", "")), ErrorKind::Invalid, "no scheme or path");
    fails(
        home.fetch(&bucket(&Server::start(|_| Response::ok("<html>")).host(), "b", "")),
        ErrorKind::Corrupt,
        "not a listing",
    );
}

#[test]
fn a_bucket_in_another_region_is_signed_for_again() {
    let server = Server::start(|request| {
        match (request.header("authorization").contains("/eu-west-1/"), request.path.as_str()) {
            (false, _) => Response { status: 400, ..Response::ok("<Error><Region>eu-west-1</Region></Error>") },
            (true, "/b/") => Response::ok("<ListBucketResult></ListBucketResult>"),
            (true, _) => Response::status(404),
        }
    });
    assert_eq!(paths(&fetch(&with_password(bucket(&server.host(), "b", ""), "hunter2")).unwrap().files().unwrap()), "");
}

/// The access key that a run signs with, or `""`.
fn key_used(server: &Server, settings: Settings) -> String {
    Sources::new(settings).fetch(&bucket(&server.host(), "b", "")).unwrap();
    server.take_requests()[0].header("authorization").split(['=', '/']).nth(1).unwrap_or_default().into()
}

#[test]
fn the_users_keys_go_only_to_the_endpoint_that_their_set_up_names() {
    let (home, (server, _)) = (Home::new(), serve(&[]));
    let tokens = Server::start(|_| {
        Response::ok(
            "<Credentials><AccessKeyId>by-role</AccessKeyId><SecretAccessKey>s</SecretAccessKey></Credentials>",
        )
    });
    home.write(
        ".aws/credentials",
        "[default]\naws_access_key_id = by-file\naws_secret_access_key=s\n[other]\naws_access_key_id = no",
    );
    home.write(
        ".aws/config",
        "[profile ci]\ncredential_process = echo '{\"AccessKeyId\":\"by-process\",\"SecretAccessKey\":\"s\"}'",
    );
    let (endpoint, service, token) = (server.url(""), tokens.url(""), home.write("token", "hunter2\n"));
    for (variables, expected) in [
        (&[][..], "by-file"),
        (&[("AWS_PROFILE", "ci")], "by-process"),
        (&[("AWS_DEFAULT_PROFILE", "ci")], "by-process"),
        (&[("AWS_ACCESS_KEY_ID", "by-variable"), ("AWS_SECRET_ACCESS_KEY", "s")], "by-variable"),
        (
            &[
                ("AWS_ROLE_ARN", "role"),
                ("AWS_WEB_IDENTITY_TOKEN_FILE", token.to_str().unwrap()),
                ("AWS_ENDPOINT_URL_STS", &service),
            ],
            "by-role",
        ),
    ] {
        assert_eq!(key_used(&server, home.settings_with(variables)), "");
        assert_eq!(
            key_used(&server, home.settings_with(&[variables, &[("AWS_ENDPOINT_URL_S3", &endpoint)]].concat())),
            expected
        );
    }
    assert!(tokens.take_requests()[0].body.ends_with(b"WebIdentityToken=hunter2"));
}

#[test]
fn a_metadata_service_is_asked_only_when_that_is_turned_on() {
    let (home, (server, _)) = (Home::new(), serve(&[]));
    let metadata =
        Server::start(|request| match (&*request.method, &*request.path, request.header("x-aws-ec2-metadata-token")) {
            ("PUT", "/latest/api/token", _) => Response::ok("token"),
            ("GET", "/latest/meta-data/iam/security-credentials/", "token") => Response::ok("role\n"),
            ("GET", "/latest/meta-data/iam/security-credentials/role", "token") | ("GET", "/container", _) => {
                Response::ok(r#"{"AccessKeyId":"by-metadata","SecretAccessKey":"s","Token":"t"}"#)
            }
            _ => Response::status(401),
        });
    let (endpoint, instance, container) = (server.url(""), metadata.url(""), metadata.url("/container"));
    for (container, requests) in [("", 3), (&container, 1)] {
        let settings = home.settings_with(&[
            ("AWS_ENDPOINT_URL", &endpoint),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &instance),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", container),
        ]);
        assert_eq!((key_used(&server, settings.clone()), metadata.take_paths().len()), ("".into(), 0));
        assert_eq!(key_used(&server, Settings { cloud_metadata: true, ..settings }), "by-metadata");
        assert_eq!(metadata.take_paths().len(), requests);
    }
    let turned_off = home.settings_with(&[
        ("AWS_ENDPOINT_URL", &endpoint),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &instance),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    assert_eq!(key_used(&server, Settings { cloud_metadata: true, ..turned_off }), "");
}

#[test]
fn a_profile_may_name_its_endpoints_and_a_web_identity() {
    let (home, (server, _)) = (Home::new(), serve(&[]));
    let tokens = Server::start(|_| {
        Response::ok("<a><AccessKeyId>by-role</AccessKeyId><SecretAccessKey>s</SecretAccessKey></a>")
    });
    let (s3, sts, token) = (server.url(""), tokens.url(""), home.write("token", "hunter2"));
    let keys = "aws_access_key_id = by-file\naws_secret_access_key = s";
    home.write(
        ".aws/config",
        format!(
            "[profile \"web\"]\nservices = own\nrole_arn = role\nweb_identity_token_file = {}\n\
             [services own]\ns3 =\n  endpoint_url = {s3}\nsts =\n  endpoint_url = {sts}\n\
             [profile nested]\nsqs =\n  endpoint_url = {s3}\n{keys}\n\
             [profile plain]\ns3 =\n  max_queue_size = 1\nendpoint_url = {s3}\n{keys}\n\
             [bare]\nendpoint_url = {s3}\n{keys}\n",
            token.display()
        ),
    );
    for (profile, expected) in [("web", "by-role"), ("nested", ""), ("plain", "by-file"), ("bare", "")] {
        assert_eq!(key_used(&server, home.settings_with(&[("AWS_PROFILE", profile)])), expected, "{profile}");
    }
}

#[test]
fn an_object_that_is_deleted_after_the_listing_is_left_out() {
    let server = Server::start(|request| match request.path.as_str() {
        "/b/" => Response::ok(
            "<ListBucketResult><Contents><Key>gone</Key><Size>1</Size></Contents>\
             <Contents><Key><![CDATA[kept]]></Key><Size>1</Size></Contents></ListBucketResult>",
        ),
        "/b/kept" => Response::ok("1"),
        _ => Response::status(404),
    });
    assert_eq!(paths(&fetch(&bucket(&server.host(), "b", "")).unwrap().files().unwrap()), "kept");
}

//! The registry's answers to a push.

use forelook_yaml::json;

use super::{Received, Registry, Response, sha256};
use crate::once::lock;

impl Registry {
    pub(super) fn accept_push(&self, request: &Received) -> Response {
        let path = request.path.strip_prefix("/v2/").unwrap_or_default();
        match (request.method.as_str(), path.rsplit_once("/blobs/uploads/"), path.rsplit_once("/manifests/")) {
            ("POST", Some((_, "")), _) => Response::status(202).header("location", format!("/v2/{path}1?state=open")),
            ("PUT", Some((repository, "1")), _) => self.accept_blob(repository, request),
            ("PUT", _, Some((repository, tag))) => self.accept_manifest(repository, tag, request),
            _ => Response::status(405),
        }
    }

    fn accept_blob(&self, repository: &str, request: &Received) -> Response {
        let digest = sha256(&request.body);
        if request.parameter("state").is_none() || request.parameter("digest").as_ref() != Some(&digest) {
            return refusal("DIGEST_INVALID");
        }
        self.add_file(&format!("/v2/{repository}/blobs/{digest}"), Response::ok(request.body.clone()));
        Response::status(201)
    }

    fn accept_manifest(&self, repository: &str, tag: &str, request: &Received) -> Response {
        let text = String::from_utf8_lossy(&request.body);
        let Ok(manifest) = json::parse(&text) else { return refusal("MANIFEST_INVALID") };
        let blobs = manifest["layers"].items().iter().chain([&manifest["config"]]);
        let mut paths = blobs.map(|blob| format!("/v2/{repository}/blobs/{}", blob["digest"].text()));
        if !paths.all(|path| lock(&self.0).files.contains_key(&path)) {
            return refusal("MANIFEST_BLOB_UNKNOWN");
        }
        Response::status(201).header("docker-content-digest", self.add_manifest(repository, tag, &text))
    }
}

fn refusal(code: &str) -> Response {
    Response { status: 400, ..Response::ok(format!(r#"{{"errors":[{{"code":"{code}"}}]}}"#)) }
}

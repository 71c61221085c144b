//! Loopback servers for tests.
//!
//! ```
//! use forelook_source::testing::{Registry, chart_archive};
//! use forelook_source::{Request, Settings, Sources};
//!
//! let registry = Registry::default();
//! registry.add_chart("web", "1.2.0", chart_archive("web", "1.2.0", &[("values.yaml", "replicas: 1")]));
//! let server = registry.serve();
//!
//! let fetched = Sources::new(Settings::default()).fetch(&Request::chart(server.url("/helm"), "web", "1.x"))?;
//! assert_eq!(fetched.flux_revision(), "1.2.0");
//! assert_eq!(server.take_paths(), ["/helm/index.yaml", "/helm/web-1.2.0.tgz"]);
//! # Ok::<(), forelook_source::Error>(())
//! ```

mod push;
mod server;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

pub use server::{Received, Response, Server};

use crate::digest;
pub use crate::digest::sha256;
pub use crate::oci::CHART_LAYER;
use crate::once::lock;

/// A gzipped tar archive.
pub fn archive<P: AsRef<str>, C: AsRef<[u8]>>(files: &[(P, C)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.as_ref().len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, path.as_ref(), content.as_ref()).expect("a relative path");
    }
    tar.into_inner().and_then(flate2::write::GzEncoder::finish).expect("writing to memory")
}

/// A packaged chart. It gets a minimal `Chart.yaml` unless `files` has one.
pub fn chart_archive(name: &str, version: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: {version:?}\n");
    let files: BTreeMap<_, _> = [("Chart.yaml", metadata.as_str())].iter().chain(files).copied().collect();
    archive(&files.iter().map(|(path, content)| (format!("{name}/{path}"), content)).collect::<Vec<_>>())
}

/// A Helm repository at `/helm` and an OCI registry that takes pushes, with no login. Clones share their content, which
/// may be added to while it is served.
#[derive(Clone, Default)]
pub struct Registry(Arc<Mutex<Content>>);

#[derive(Default)]
struct Content {
    files: BTreeMap<String, Response>,
    /// Each chart's versions, as lines of the index.
    charts: BTreeMap<String, BTreeMap<String, String>>,
    tags: BTreeMap<String, BTreeSet<String>>,
}

impl Registry {
    /// Publishes a chart in the Helm repository and as `oci://HOST/charts/NAME`. Gives its manifest's digest.
    pub fn add_chart(&self, name: &str, version: &str, archive: Vec<u8>) -> String {
        let (file, digest) = (format!("{name}-{version}.tgz"), digest::sha256_hex(&archive));
        let entry =
            format!("  - name: {name}\n    version: {version:?}\n    digest: {digest:?}\n    urls:\n    - {file}\n");
        lock(&self.0).charts.entry(name.into()).or_default().insert(version.into(), entry);
        self.add_file(&format!("/helm/{file}"), Response::ok(archive.clone()));
        self.add_artifact(&format!("charts/{name}"), &version.replace('+', "_"), &[(CHART_LAYER, &archive)])
    }

    /// Publishes layers, given with their media types, as `oci://HOST/REPOSITORY`. Gives the manifest's digest.
    pub fn add_artifact(&self, repository: &str, tag: &str, layers: &[(&str, &[u8])]) -> String {
        let store = |(media_type, blob): &(&str, &[u8])| {
            self.add_file(&format!("/v2/{repository}/blobs/{}", sha256(blob)), Response::ok(*blob));
            format!(r#"{{"mediaType":"{media_type}","digest":"{}","size":{}}}"#, sha256(blob), blob.len())
        };
        let config = store(&("application/vnd.oci.empty.v1+json", b"{}"));
        let layers = layers.iter().map(store).collect::<Vec<_>>().join(",");
        self.add_manifest(repository, tag, &format!(r#"{{"schemaVersion":2,"config":{config},"layers":[{layers}]}}"#))
    }

    /// Gives its digest.
    pub fn add_manifest(&self, repository: &str, tag: &str, manifest: &str) -> String {
        let digest = sha256(manifest.as_bytes());
        for reference in [tag, &digest] {
            let response = Response::ok(manifest).header("docker-content-digest", &digest);
            self.add_file(&format!("/v2/{repository}/manifests/{reference}"), response);
        }
        let name = (tag != digest).then(|| tag.into());
        lock(&self.0).tags.entry(format!("/v2/{repository}/tags/list")).or_default().extend(name);
        digest
    }

    /// Answers `path` with `response`, in place of whatever was there.
    pub fn add_file(&self, path: &str, response: Response) {
        lock(&self.0).files.insert(path.into(), response);
    }

    pub fn serve(&self) -> Server {
        let registry = self.clone();
        Server::start(move |request| registry.answer(request))
    }

    /// For a server that does something more, such as asking for a password.
    pub fn answer(&self, request: &Received) -> Response {
        if matches!(request.method.as_str(), "POST" | "PUT") {
            return self.accept_push(request);
        }
        let content = lock(&self.0);
        if let Some(response) = content.files.get(&request.path) {
            response.clone()
        } else if let Some(tags) = content.tags.get(&request.path) {
            Response::ok(format!(r#"{{"tags":{:?}}}"#, Vec::from_iter(tags)))
        } else if request.path == "/helm/index.yaml" {
            let section = |(name, versions): (_, &BTreeMap<_, String>)| {
                format!("  {name}:\n{}", String::from_iter(versions.values().cloned()))
            };
            Response::ok(format!("apiVersion: v1\nentries:\n{}", String::from_iter(content.charts.iter().map(section))))
        } else {
            Response::status(404)
        }
    }
}

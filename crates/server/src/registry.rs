//! `/v2`: Releases, over the read-only part of the OCI distribution API.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Path, Query, State};
use axum::http::HeaderName;
use axum::http::header::{CONTENT_TYPE, LINK};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use forelook_source::bundle::{Image, MANIFEST_TYPE, pack};
use forelook_store::ErrorKind;
use forelook_store::commands::{CountReleases, FindRelease, ReleaseImage};
use serde_json::json;

use crate::failure::Failure;
use crate::gate::Caller;
use crate::{App, Shared, api};

const DIGEST: HeaderName = HeaderName::from_static("docker-content-digest");
const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";
const MAX_KEPT_BYTES: usize = 32 << 20;

/// The bundles that were last built, since clusters ask for the same ones again and again.
#[derive(Default)]
pub struct Images(Mutex<VecDeque<Image>>);

impl Images {
    fn get(&self, digest: &str) -> Option<Image> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().find(|image| image.digest == digest).cloned()
    }

    fn keep(&self, image: Image) {
        let mut images = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        images.push_back(image);
        while images.iter().flat_map(|image| &image.blobs).map(|(_, blob)| blob.len()).sum::<usize>() > MAX_KEPT_BYTES {
            images.pop_front();
        }
    }
}

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/v2/", get(async || ([("docker-distribution-api-version", "registry/2.0")], api::json("{}"))))
        .route("/v2/space/{space}/manifests/{reference}", get(manifest))
        .route("/v2/space/{space}/blobs/{digest}", get(blob))
        .route("/v2/space/{space}/tags/list", get(tags))
        .route("/v2/space/{space}/referrers/{digest}", get(referrers))
}

async fn image(app: &App, caller: &Caller, space: String, reference: String) -> Result<Image, Failure> {
    let release = app.pool.run(&caller.access, FindRelease { space, reference }).await?;
    if let Some(image) = app.images.get(&release.digest) {
        return Ok(image);
    }
    let image = app.pool.run(&caller.access, ReleaseImage(release)).await?;
    app.images.keep(image.clone());
    Ok(image)
}

async fn manifest(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Path((space, reference)): Path<(String, String)>,
) -> Result<Response, Failure> {
    let Image { digest, manifest, .. } = image(&app, &caller, space, reference.clone()).await?;
    if reference.contains(':') && reference != digest {
        return Err(Failure::new(ErrorKind::NotFound, format!("{reference} is no manifest")));
    }
    Ok(([(CONTENT_TYPE, MANIFEST_TYPE), (DIGEST, &digest)], manifest.to_vec()).into_response())
}

async fn blob(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Path((space, digest)): Path<(String, String)>,
) -> Result<Response, Failure> {
    // Every bundle has the same configuration.
    let is_shared = pack("", &[]).blobs[0].0 == digest;
    let image = image(&app, &caller, space, if is_shared { "latest".into() } else { digest.clone() }).await?;
    let found = image.blobs.into_iter().find(|(own, _)| *own == digest);
    let (_, blob) = found.ok_or_else(|| Failure::new(ErrorKind::NotFound, format!("{digest} is no blob")))?;
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (DIGEST, &digest)], blob.to_vec()).into_response())
}

#[derive(serde::Deserialize)]
struct TagPage {
    n: Option<usize>,
    #[serde(default)]
    last: String,
}

async fn tags(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Path(space): Path<String>,
    Query(page): Query<TagPage>,
) -> Result<Response, Failure> {
    let count = app.pool.run(&caller.access, CountReleases(space.clone())).await?;
    let all = (1..=count).map(|number| number.to_string()).chain((count > 0).then(|| "latest".into()));
    let mut tags = Vec::from_iter(all.filter(|tag| *tag > page.last));
    tags.sort();
    let has_more = !tags.split_off(page.n.unwrap_or(usize::MAX).min(tags.len())).is_empty();
    let next =
        tags.last().filter(|_| has_more).map(|last| (LINK, format!(r#"<?n={}&last={last}>; rel="next""#, tags.len())));
    let body = json!({"name": format!("space/{space}"), "tags": tags});
    Ok((AppendHeaders(next), api::json(body.to_string())).into_response())
}

/// Nothing can be attached to a Release, so the list is empty. A 404 here would tell a client that the Space is absent.
async fn referrers(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Path((space, digest)): Path<(String, String)>,
) -> Result<Response, Failure> {
    app.pool.run(&caller.access, CountReleases(space)).await?;
    if !digest.split_once(':').is_some_and(|(algorithm, digits)| !algorithm.is_empty() && !digits.is_empty()) {
        return Err(Failure::new(ErrorKind::Invalid, format!("{digest} is no digest")));
    }
    let index = json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": []});
    Ok(([(CONTENT_TYPE, INDEX_TYPE)], index.to_string()).into_response())
}

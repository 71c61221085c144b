//! Buckets that speak S3.

mod aws;
mod client;
mod hosts;
mod profile;
mod signature;
mod target;
mod xml;

use std::collections::BTreeMap;

use forelook_tree::{Bytes, Files};

pub use signature::Keys;
pub use target::{Bucket, from_flux};

use self::client::Client;
use self::xml::Object;
use crate::artifact::patterns::{self, IGNORE_FILE};
use crate::fetcher::{Download, Fetcher};
use crate::http::MAX_DOWNLOAD_BYTES;
use crate::{Access, Error, Revision, cache, digest, pool};

const PARALLEL_DOWNLOADS: usize = 16;

/// Nothing is downloaded if the listing is as it was for the `earlier` revision.
fn fetch(fetcher: &Fetcher, bucket: &Bucket, access: &Access, earlier: Option<&Revision>) -> Result<Download, Error> {
    let mut client = Client::new(fetcher, bucket, access)?;
    let listing = client.list()?;
    let (_, own_rules) = client.get(IGNORE_FILE)?.unwrap_or_default();
    let rules = patterns::parse(&format!("{}\n{}", String::from_utf8_lossy(&own_rules), bucket.ignore), "");
    let is_ignored = |key: &str| {
        patterns::last_match(&rules, &Vec::from_iter(key.split('/')), false).is_some_and(|rule| !rule.is_exception)
    };
    let objects: Vec<_> = listing
        .iter()
        .filter(|Object { key, .. }| !key.ends_with('/') && key != IGNORE_FILE && !is_ignored(key))
        .collect();

    if let Some(object) = objects.iter().find(|object| object.key.split('/').any(|name| matches!(name, "." | ".."))) {
        return Err(Error::invalid(&client.url, format!("the key `{}` could lead outside the bucket", object.key)));
    }
    if objects.iter().map(|object| object.size).fold(0, u64::saturating_add) > MAX_DOWNLOAD_BYTES {
        return Err(Error::invalid(&client.url, format!("it is over the limit of {} MiB", MAX_DOWNLOAD_BYTES >> 20)));
    }
    let listed = listing_digest(objects.iter().map(|object| (&*object.key, &*object.etag)));
    if let Some(earlier) = earlier.filter(|earlier| earlier.manifest_digest.as_ref() == Some(&listed))
        && let Some(content) = fetcher.cached_blob(&earlier.digest)
    {
        return Ok((earlier.clone(), content));
    }

    let files = download_all(&client, &objects)?;
    let content = cache::join(files.iter().flat_map(|(key, (_, content))| [key.as_bytes(), content]));
    let downloaded = listing_digest(files.iter().map(|(key, (etag, _))| (*key, etag.as_str())));
    let revision =
        Revision { digest: digest::sha256(&content), manifest_digest: Some(downloaded), ..Revision::default() };
    fetcher.store_blob(&revision.digest, &content);
    Ok((revision, content))
}

fn open(content: Bytes) -> Files {
    let mut parts = cache::split(content);
    std::iter::from_fn(|| Some((String::from_utf8_lossy(&parts.next()?).into_owned(), parts.next()?))).collect()
}

/// The revision that source-controller gives a bucket.
fn listing_digest<'o>(etags: impl Iterator<Item = (&'o str, &'o str)>) -> String {
    let lines: String = BTreeMap::from_iter(etags).iter().map(|(key, etag)| format!("{key} {etag}\n")).collect();
    digest::sha256(lines.as_bytes())
}

/// Each object's ETag and content. One that was deleted since it was listed is left out.
fn download_all<'o>(client: &Client, objects: &[&'o Object]) -> Result<BTreeMap<&'o str, (String, Bytes)>, Error> {
    let download = |object: &&'o Object| {
        let Some((etag, content)) = client.get(&object.key)? else { return Ok(None) };
        if content.len() as u64 != object.size {
            return Err(Error::corrupt(
                &client.url,
                format!("`{}` does not have the size that was listed", object.key),
            ));
        }
        Ok(Some((object.key.as_str(), (etag, content))))
    };
    Ok(pool::try_map(objects, PARALLEL_DOWNLOADS, download)?.into_iter().flatten().collect())
}

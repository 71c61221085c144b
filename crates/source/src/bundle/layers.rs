//! The files in an image's layers.

use std::collections::BTreeMap;
use std::io::Write;

use forelook_tree::archive::{MAX_UNPACKED_BYTES, unpack_tar_gz};
use forelook_tree::{Bytes, path};
use forelook_yaml::Value;

use super::TITLE;
use super::pack::EMPTY_TYPE;
use crate::Error;
use crate::oci::Repository;

pub fn files(repository: &Repository, manifest: &Value) -> Result<Vec<(String, Bytes)>, Error> {
    let invalid = |cause: String| Error::invalid(&repository.url, cause);
    let layers = manifest["layers"].as_list().ok_or_else(|| invalid("its manifest lists no layers".into()))?;
    let (mut files, mut downloaded, mut unpacked) = (BTreeMap::new(), 0, 0);
    for layer in layers.iter() {
        let (digest, title) = (layer["digest"].text(), layer["annotations"][TITLE].text());
        if title.is_empty() && layer["mediaType"].text() == EMPTY_TYPE {
            continue;
        }
        let content = repository.download_blob(digest)?;
        downloaded += content.len();
        let entries = unpack(title, layer["mediaType"].text(), content);
        for (path, content) in entries.map_err(|cause| invalid(format!("the layer {digest}: {cause}")))? {
            unpacked += path.len() + content.len();
            // A slice would keep its whole archive in memory, which the limit does not count.
            if files.insert(path.clone(), Bytes::copy_from_slice(&content)).is_some() {
                return Err(invalid(format!("it holds `{path}` twice")));
            }
        }
        if downloaded.max(unpacked) > MAX_UNPACKED_BYTES {
            return Err(invalid(format!("its layers are over the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)));
        }
    }
    Ok(files.into_iter().collect())
}

/// The content has the last word, since `oras push` gives every plain file the media type of a tar archive.
fn unpack(title: &str, media_type: &str, content: Bytes) -> Result<Vec<(String, Bytes)>, String> {
    let may_be_gzipped =
        title.is_empty() || media_type.ends_with("gzip") || title.ends_with(".tar.gz") || title.ends_with(".tgz");
    let archive = if may_be_gzipped && content.starts_with(&[0x1f, 0x8b]) {
        content
    } else if is_tar(&content) {
        wrapped(&content).map_err(|error| error.to_string())?.into()
    } else if title.is_empty() {
        return Err(format!("it is neither a tar or tar+gzip archive nor a file named by {TITLE}"));
    } else {
        let name = title.replace('\\', "/");
        let path = path::join("", &name).filter(|path| !path.is_empty() && !name.starts_with('/'));
        return Ok(vec![(path.ok_or_else(|| format!("its title `{title}` leads outside the bundle"))?, content)]);
    };
    unpack_tar_gz(&archive).map_err(|error| error.to_string())
}

fn is_tar(content: &[u8]) -> bool {
    matches!(content.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) || content.starts_with(&[0; 1024])
}

/// Gzips without compressing, so that one reader and its checks serve both kinds of archive.
fn wrapped(tar: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(tar)?;
    encoder.finish()
}

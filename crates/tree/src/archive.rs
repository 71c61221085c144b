//! Gzipped tar archives, unpacked in memory.

use std::io::Read;

use crate::{Bytes, Error, path};

/// How large an archive may be once unpacked.
pub const MAX_UNPACKED_BYTES: usize = 256 << 20;

/// The regular files of an archive in their order, with cleaned paths. They share one buffer.
/// An entry that leaves the root is refused; links are left out.
pub fn unpack_tar_gz(archive: &[u8]) -> Result<Vec<(String, Bytes)>, Error> {
    let invalid = |error: std::io::Error| Error::Archive(error.to_string());
    let tar = Bytes::from(inflate(archive).map_err(invalid)?);
    let mut files = Vec::new();
    for entry in tar::Archive::new(std::io::Cursor::new(&tar[..])).entries_with_seek().map_err(invalid)? {
        let entry = entry.map_err(invalid)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let Some(cleaned) = path::join("", &name).filter(|_| !name.starts_with('/')) else {
            return Err(Error::Archive(format!("the entry `{name}` leads outside the archive")));
        };
        if entry.header().entry_type().is_file() && !name.ends_with('/') {
            let start = entry.raw_file_position() as usize;
            let end = start.checked_add(entry.size() as usize).filter(|end| *end <= tar.len());
            files.push((
                cleaned,
                tar.slice(start..end.ok_or_else(|| Error::Archive(format!("`{name}` is cut short")))?),
            ));
        }
    }
    Ok(files)
}

fn inflate(archive: &[u8]) -> std::io::Result<Vec<u8>> {
    // A gzip stream ends with its unpacked size. That is only a hint, and deflate cannot exceed about 1000 to 1.
    let stated = archive.last_chunk().map_or(0, |size| u32::from_le_bytes(*size) as usize);
    let mut tar = Vec::with_capacity(stated.min(archive.len() * 1000).min(MAX_UNPACKED_BYTES) + 1);
    flate2::bufread::GzDecoder::new(archive).take(MAX_UNPACKED_BYTES as u64 + 1).read_to_end(&mut tar)?;
    if tar.len() > MAX_UNPACKED_BYTES {
        return Err(std::io::Error::other(format!("it unpacks to over the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)));
    }
    Ok(tar)
}

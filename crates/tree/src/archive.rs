//! Gzipped tar archives, unpacked in memory.

use std::collections::BTreeSet;
use std::io::Read;

use tar::EntryType;

use crate::{Bytes, Entry, Error, Files, Kind, Listing, MemoryTree, Tree, path};

/// How large an archive may be once unpacked.
pub const MAX_UNPACKED_BYTES: usize = 256 << 20;

/// The regular files of an archive in their order, with cleaned paths. They share one buffer.
/// An entry that leaves the root is refused; links are left out.
pub fn unpack_tar_gz(archive: &[u8]) -> Result<Vec<(String, Bytes)>, Error> {
    let mut files = Vec::new();
    for_each_entry(archive, |path, kind, content| {
        files.extend(kind.is_file().then_some((path, content)));
        Ok(())
    })?;
    Ok(files)
}

/// An archive with its links. Devices, pipes and links that lead out of it are refused.
/// The user is shown its paths after `label`.
pub fn unpack_tree(archive: &[u8], label: &str, max_entries: usize) -> Result<Files, Error> {
    let (mut files, mut links, mut count) = (MemoryTree::default(), BTreeSet::new(), 0);
    for_each_entry(archive, |path, kind, content| {
        let refuse = |problem: &str| Err(Error::Archive(format!("the entry `{path}` {problem}")));
        count += 1;
        if count > max_entries {
            return Err(Error::Archive(format!("it has over {max_entries} entries")));
        }
        let target = || String::from_utf8_lossy(&content);
        let content = match kind {
            EntryType::Directory | EntryType::XGlobalHeader => return Ok(()),
            EntryType::Regular => content,
            EntryType::Symlink if target().starts_with('/') || path::join(path::parent(&path), &target()).is_none() => {
                return refuse("is a link that leads outside the archive");
            }
            EntryType::Symlink => content,
            EntryType::Link => match path::join("", &target()).filter(|_| !target().starts_with('/')) {
                Some(earlier) if !links.contains(&earlier) => files.read(&earlier)?,
                _ => return refuse("is a hard link to no file of the archive"),
            },
            _ => return refuse("is neither a file, a directory nor a link"),
        };
        _ = if kind.is_symlink() { links.insert(path.clone()) } else { links.remove(&path) };
        files.insert(path, content);
        Ok(())
    })?;
    Ok(Files::new(Unpacked { files, links, label: label.into() }))
}

/// Gives `each` the cleaned path, the type, and the content of a file or the target of a link.
fn for_each_entry(
    archive: &[u8],
    mut each: impl FnMut(String, EntryType, Bytes) -> Result<(), Error>,
) -> Result<(), Error> {
    let invalid = |error: std::io::Error| Error::Archive(error.to_string());
    let tar = Bytes::from(inflate(archive).map_err(invalid)?);
    for entry in tar::Archive::new(std::io::Cursor::new(&tar[..])).entries_with_seek().map_err(invalid)? {
        let entry = entry.map_err(invalid)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let Some(cleaned) = path::join("", &name).filter(|_| !name.starts_with('/')) else {
            return Err(Error::Archive(format!("the entry `{name}` leads outside the archive")));
        };
        let kind = if name.ends_with('/') { EntryType::Directory } else { entry.header().entry_type() };
        let content = if kind.is_file() {
            let start = entry.raw_file_position() as usize;
            let end = start.checked_add(entry.size() as usize).filter(|end| *end <= tar.len());
            tar.slice(start..end.ok_or_else(|| Error::Archive(format!("`{name}` is cut short")))?)
        } else {
            entry.link_name_bytes().unwrap_or_default().into_owned().into()
        };
        each(cleaned, kind, content)?;
    }
    Ok(())
}

/// A link is kept as a file that holds its target.
struct Unpacked {
    files: MemoryTree,
    links: BTreeSet<String>,
    label: String,
}

impl Tree for Unpacked {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        if self.links.contains(path) { Ok(Some(Kind::Symlink)) } else { self.files.kind(path) }
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.files.read(path)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        let marked = |entry: &Entry| match self.links.contains(&path::child(directory, &entry.name)) {
            true => Entry { name: entry.name.clone(), kind: Kind::Symlink },
            false => entry.clone(),
        };
        Ok(self.files.list(directory)?.iter().map(marked).collect())
    }

    fn origin(&self, path: &str) -> String {
        format!("{}{path}", self.label)
    }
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

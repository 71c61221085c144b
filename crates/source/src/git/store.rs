//! One commit as a pack and its index, which is how the cache holds it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use forelook_tree::git::Repository;
use forelook_tree::{Bytes, Files};

use super::scratch::{Scratch, local_failure};
use crate::http::MAX_DOWNLOAD_BYTES;
use crate::{Error, cache};

const PARTS: [&str; 2] = ["pack", "idx"];

/// The pack in `folder`, if there is exactly one.
pub fn only_pack(folder: &Path) -> Option<PathBuf> {
    let files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let mut packs = files.filter(|file| file.extension().is_some_and(|extension| extension == "pack"));
    packs.next().filter(|_| packs.next().is_none())
}

pub fn read(url: &str, pack: &Path) -> Result<Bytes, Error> {
    if fs::metadata(pack).map_err(local_failure(url))?.len() > 4 * MAX_DOWNLOAD_BYTES {
        return Err(Error::invalid(
            url,
            format!("the commit is over the limit of {} MiB", (4 * MAX_DOWNLOAD_BYTES) >> 20),
        ));
    }
    let parts: io::Result<Vec<_>> = PARTS.iter().map(|extension| fs::read(pack.with_extension(extension))).collect();
    Ok(cache::join(parts.map_err(local_failure(url))?.iter().map(Vec::as_slice)))
}

/// The commit's files, each inflated only when it is read.
pub fn open(url: &str, commit: &str, content: Bytes) -> Result<Files, Error> {
    let folder = Scratch::new().map_err(local_failure(url))?;
    for (extension, part) in PARTS.iter().zip(cache::split(content)) {
        fs::write(folder.path().join(format!("objects/pack/pack-{commit}.{extension}")), part)
            .map_err(local_failure(url))?;
    }
    let repository = Repository::open(folder.path())?;
    let commit = repository
        .resolve(commit)
        .ok_or_else(|| Error::corrupt(url, format!("the download lacks the commit {commit}")))?;
    // Reading the commit maps the pack into memory, so the folder can go now.
    Ok(repository.commit_files(commit)?)
}

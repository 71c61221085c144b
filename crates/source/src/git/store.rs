//! One commit as a pack and its index, which is how the cache holds it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use forelook_tree::git::Repository;
use forelook_tree::{Bytes, Files};
use tempfile::TempDir;

use crate::http::MAX_DOWNLOAD_BYTES;
use crate::{Error, ErrorKind, cache};

const PARTS: [&str; 2] = ["pack", "idx"];

/// An empty bare repository in a temporary folder. Laying it out here spares a run of `git init`.
pub fn scratch_repository() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("forelook-git-").tempdir()?;
    fs::create_dir_all(folder.path().join("objects/pack"))?;
    fs::create_dir(folder.path().join("refs"))?;
    fs::write(folder.path().join("HEAD"), "ref: refs/unborn\n")?;
    fs::write(folder.path().join("config"), "[core]\nbare = true\n")?;
    Ok(folder)
}

pub fn local_failure(url: &str) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::new(ErrorKind::Unreachable, url, format!("cannot use a temporary folder: {error}")).hint("check TMPDIR")
    }
}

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
    let folder = scratch_repository().map_err(local_failure(url))?;
    for (extension, part) in PARTS.iter().zip(cache::split(content)) {
        fs::write(folder.path().join(format!("objects/pack/pack-{commit}.{extension}")), part)
            .map_err(local_failure(url))?;
    }
    let repository = Repository::open(folder.path())?;
    let commit = repository
        .resolve(commit)
        .ok_or_else(|| Error::corrupt(url, format!("the download lacks the commit {commit}")))?;
    // Reading the commit maps the pack into memory, so the folder can go now and a kill leaves nothing behind.
    Ok(repository.commit_files(commit)?)
}

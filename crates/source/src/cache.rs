//! The disk cache.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use forelook_tree::Bytes;

const ENTRY_SUFFIX: &str = ".forelook";
const PARTIAL_SUFFIX: &str = ".forelook-partial";

/// No write takes this long, so a partial file of this age was left by a run that was killed.
const PARTIAL_LIFETIME: Duration = Duration::from_secs(3600);

/// Bytes by key, shared between runs. Nothing that goes wrong with it is an error: it only forgets.
///
/// An entry is the file `AREA/HASH-OF-KEY.forelook`: a checksum of key and content, then the content. It is written
/// under another name and renamed, so readers see all of it or none. Its modification time is that of its last use.
/// An area's name ends in the version of its format, as in `renders-v1`.
#[derive(Debug, Clone, Default)]
pub struct Cache {
    root: Option<PathBuf>,
}

/// What [`Cache::collect`] did.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Collected {
    pub removed: u64,
    pub removed_bytes: u64,
    pub kept: u64,
    pub kept_bytes: u64,
}

impl Cache {
    /// The folder is made at the first write. The default cache holds nothing.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: Some(root.into()) }
    }

    /// Whether it is worth preparing something to [`put`](Self::put).
    pub fn is_enabled(&self) -> bool {
        self.root.is_some()
    }

    pub fn get(&self, area: &str, key: impl AsRef<[u8]>) -> Option<Bytes> {
        let key = blake3::hash(key.as_ref());
        let mut file = File::open(entry_path(&self.root.as_ref()?.join(area), &key)).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (stated, content) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if blake3::keyed_hash(key.as_bytes(), content) != *stated {
            return None;
        }
        _ = file.set_modified(SystemTime::now());
        Some(Bytes::from(entry).slice(blake3::OUT_LEN..))
    }

    pub fn put(&self, area: &str, key: impl AsRef<[u8]>, content: &[u8]) {
        if let Some(root) = &self.root {
            _ = write_entry(&root.join(area), &blake3::hash(key.as_ref()), content);
        }
    }

    /// An entry that [`put_parts`](Self::put_parts) made. An absent one has no parts.
    pub fn get_parts(&self, area: &str, key: impl AsRef<[u8]>) -> impl Iterator<Item = Bytes> {
        split(self.get(area, key).unwrap_or_default())
    }

    pub fn put_parts<'p>(&self, area: &str, key: impl AsRef<[u8]>, parts: impl IntoIterator<Item = &'p [u8]>) {
        self.put(area, key, &join(parts));
    }

    pub(crate) fn remove(&self, area: &str, key: impl AsRef<[u8]>) {
        if let Some(root) = &self.root {
            _ = fs::remove_file(entry_path(&root.join(area), &blake3::hash(key.as_ref())));
        }
    }

    /// Removes the entries not used within `max_age`, and what killed runs left. Other files are never touched.
    pub fn collect(&self, max_age: Option<Duration>, dry_run: bool) -> io::Result<Collected> {
        let mut collected = Collected::default();
        let Some(root) = &self.root else { return Ok(collected) };
        for area in entries(root)?.iter().filter(|entry| is_area(entry)) {
            for file in entries(&area.path())? {
                let lifetime = match file.file_name().to_string_lossy() {
                    name if name.ends_with(ENTRY_SUFFIX) => max_age,
                    name if name.ends_with(PARTIAL_SUFFIX) => Some(PARTIAL_LIFETIME),
                    _ => continue,
                };
                let Some(metadata) = unless_gone(file.metadata())?.filter(fs::Metadata::is_file) else { continue };
                let age = metadata.modified()?.elapsed().unwrap_or_default();
                if lifetime.is_none_or(|lifetime| age <= lifetime) {
                    collected.kept += 1;
                    collected.kept_bytes += metadata.len();
                } else if dry_run || unless_gone(fs::remove_file(file.path()))?.is_some() {
                    collected.removed += 1;
                    collected.removed_bytes += metadata.len();
                }
            }
        }
        Ok(collected)
    }
}

/// Another folder, such as the `lost+found` of a volume, may not even be readable.
fn is_area(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name();
    let version = name.to_str().and_then(|name| name.rsplit_once("-v"));
    version.is_some_and(|(_, number)| number.parse::<u32>().is_ok())
        && entry.file_type().is_ok_and(|kind| kind.is_dir())
}

fn entry_path(area: &Path, key: &blake3::Hash) -> PathBuf {
    area.join(format!("{key}{ENTRY_SUFFIX}"))
}

/// Nothing is synced: an entry that a power cut tears fails its checksum.
fn write_entry(area: &Path, key: &blake3::Hash, content: &[u8]) -> io::Result<()> {
    let create = || tempfile::Builder::new().suffix(PARTIAL_SUFFIX).tempfile_in(area);
    let mut partial = create().or_else(|_| fs::create_dir_all(area).and_then(|()| create()))?;
    partial.write_all(blake3::keyed_hash(key.as_bytes(), content).as_bytes())?;
    partial.write_all(content)?;
    partial.persist(entry_path(area, key))?;
    Ok(())
}

fn entries(directory: &Path) -> io::Result<Vec<fs::DirEntry>> {
    unless_gone(fs::read_dir(directory))?.into_iter().flatten().collect()
}

/// Another run may remove a file at any moment.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Several byte strings as one, each after its length.
pub(crate) fn join<'p>(parts: impl IntoIterator<Item = &'p [u8]>) -> Bytes {
    let mut joined = Vec::new();
    for part in parts {
        joined.extend((part.len() as u64).to_le_bytes());
        joined.extend(part);
    }
    joined.into()
}

/// The parts that [`join`] was given.
pub(crate) fn split(mut joined: Bytes) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || {
        let (length, rest) = joined.split_first_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok().filter(|length| *length <= rest.len())?;
        Some(joined.split_to(size_of::<u64>() + length).slice(size_of::<u64>()..))
    })
}

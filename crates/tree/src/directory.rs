//! A directory on disk.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::memo::Memo;
use crate::{Bytes, Entry, Error, Files, Kind, Listing, Tree, path};

/// The largest file that is read into memory.
const MAX_FILE_BYTES: u64 = 256 << 20;

pub(crate) struct Directory {
    pub root: PathBuf,
    /// For the whole file system, the working directory, to which paths are shown relative.
    working_directory: Option<String>,
    /// Every path is walked from the root, so each of its directories would be asked about again and again.
    kinds: Memo<Option<Kind>>,
}

impl Files {
    /// The files under `root`, and nothing outside it.
    pub fn directory(root: impl Into<PathBuf>) -> Self {
        Self::new(Directory::new(root.into()))
    }

    /// The whole file system, for commands that read wherever they are told to, and the real path of `target` in it.
    pub fn whole_disk(target: &Path) -> Result<(Self, String), Error> {
        let real = fs::canonicalize(target).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::not_found(&target.to_string_lossy()),
            _ => Error::io(target.display(), error),
        })?;
        let root = real.ancestors().last().unwrap_or(&real).to_owned();
        let working_directory = Some(path::from_native(&fs::canonicalize(".").unwrap_or_default()));
        Ok((Self::new(Directory { working_directory, ..Directory::new(root) }), path::from_native(&real)))
    }
}

fn kind_of(file_type: fs::FileType) -> Option<Kind> {
    // Reading a pipe or a device could hang, so those count as absent.
    match file_type {
        _ if file_type.is_dir() => Some(Kind::Directory),
        _ if file_type.is_symlink() => Some(Kind::Symlink),
        _ => file_type.is_file().then_some(Kind::File),
    }
}

impl Directory {
    pub fn new(root: PathBuf) -> Self {
        Self { root, working_directory: None, kinds: Memo::default() }
    }

    fn error(&self, path: &str) -> impl Fn(std::io::Error) -> Error {
        move |error| Error::io(self.origin(path), error)
    }

    pub fn read_file(&self, path: &str) -> Result<Bytes, Error> {
        let read = || {
            let file = fs::File::open(self.root.join(path))?;
            let size = file.metadata()?.len();
            if size > MAX_FILE_BYTES {
                return Err(std::io::Error::other(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
            }
            let mut bytes = Vec::with_capacity(size as usize);
            file.take(size).read_to_end(&mut bytes)?;
            Ok(bytes.into())
        };
        read().map_err(self.error(path))
    }
}

impl Tree for Directory {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        // No name on Windows holds these, and it would follow `..\x` or `C:x` out of the root.
        if cfg!(windows) && path.contains(['\\', ':']) {
            return Ok(None);
        }
        self.kinds.get(path, || match fs::symlink_metadata(self.root.join(path)) {
            Ok(metadata) => Ok(kind_of(metadata.file_type())),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => Ok(None),
                _ => Err(self.error(path)(error)),
            },
        })
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        if self.kind(path)? != Some(Kind::Symlink) {
            return self.read_file(path);
        }
        let target = fs::read_link(self.root.join(path)).map_err(self.error(path))?;
        // An absolute target inside the root is made relative, which is the only kind that is followed.
        let target = match target.strip_prefix(&self.root) {
            Ok(inside) => "../".repeat(path.matches('/').count()) + &path::from_native(inside),
            Err(_) => target.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
        };
        Ok(target.into())
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.root.join(directory)).map_err(self.error(directory))? {
            let entry = entry.map_err(self.error(directory))?;
            if let Some(kind) = kind_of(entry.file_type().map_err(self.error(directory))?) {
                entries.push(Entry { name: entry.file_name().to_string_lossy().into(), kind });
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries.into())
    }

    fn is_submodule(&self, directory: &str) -> bool {
        !directory.is_empty() && self.root.join(directory).join(".git").exists()
    }

    fn origin(&self, path: &str) -> String {
        match self.working_directory.as_deref().map(|here| path::strip(here, path)) {
            None => path.into(),
            Some(Some("")) => ".".into(),
            Some(Some(relative)) => relative.into(),
            Some(None) => self.root.join(path).display().to_string(),
        }
    }
}

//! An empty bare repository in a temporary folder. Laying it out here spares a run of `git init`.

use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

use crate::watchdog::Watchdog;
use crate::{Error, ErrorKind};

/// It may come to hold a source's keys, so it is private and does not outlive the process.
pub struct Scratch {
    // Fields are dropped in this order.
    folder: TempDir,
    _watchdog: Option<Watchdog>,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("forelook-git-").tempdir()?;
        let scratch = Self { _watchdog: Watchdog::over_folder(folder.path()), folder };
        fs::create_dir_all(scratch.path().join("objects/pack"))?;
        fs::create_dir(scratch.path().join("refs"))?;
        fs::write(scratch.path().join("HEAD"), "ref: refs/unborn\n")?;
        fs::write(scratch.path().join("config"), "[core]\nbare = true\n")?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub fn local_failure(url: &str) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::new(ErrorKind::Unreachable, url, format!("cannot use a temporary folder: {error}")).hint("check TMPDIR")
    }
}

//! Pulls an upload's bundle, with none of the server's credentials and from no address that only it can reach.

use std::sync::Arc;

use forelook_source::{Settings, Sources};
use forelook_store::commands::{EntityType, Get, Upload};
use forelook_store::{Access, Command, Error, ErrorKind, Role};
use tokio::sync::Semaphore;

use crate::App;
use crate::pool::blocking;

/// Each may take hundreds of megabytes.
const AT_ONCE: usize = 4;

pub struct Pulls(Arc<Semaphore>);

impl Default for Pulls {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(AT_ONCE)))
    }
}

impl Pulls {
    pub async fn fill(&self, upload: &mut Upload, access: &Access, app: &App) -> Result<(), Error> {
        let reference = std::mem::take(&mut upload.pull);
        if reference.is_empty() {
            return Ok(());
        }
        access.require(if upload.writes() { Role::Write } else { Role::Read })?;
        let component =
            Get { entity_type: EntityType::Component, reference: upload.component.clone(), ..Get::default() };
        // A token for other Components must not set off a pull. One that is absent is made by the upload.
        if let Err(error) = app.pool.run(access, component).await
            && error.kind != ErrorKind::NotFound
        {
            return Err(error);
        }
        if !upload.files.is_empty() || upload.inputs.len() > 1 {
            return Err(Error::new(ErrorKind::Invalid, "a bundle that the server pulls must be the only input"));
        }
        upload.inputs.resize(1, reference.clone());
        let (turn, settings) =
            (self.0.clone().acquire_owned().await, Settings { restrict_egress: true, ..app.settings.pulls.clone() });
        let (_, pulled) = blocking(move || (turn, Sources::new(settings).pull_bundle(&reference, true))).await;
        upload.add_bundle(&upload.inputs[0].clone(), pulled.map_err(explain)?);
        Ok(())
    }
}

fn explain(error: forelook_source::Error) -> Error {
    use forelook_source::ErrorKind::{Blocked, Refused, Unreachable};
    let (kind, advice) = match error.kind {
        Blocked => (ErrorKind::Forbidden, "; use --client-pull, or have the server started with --allow-registry"),
        Refused => (ErrorKind::Invalid, "; the server pulls with no login, so use --client-pull"),
        Unreachable => (ErrorKind::Invalid, "; if only this machine can reach it, use --client-pull"),
        _ => (ErrorKind::Invalid, ""),
    };
    Error::new(kind, format!("{error}{advice}"))
}

//! `forelook unit edit`.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};
use forelook_store::commands::{Data, Selection, UnitEdit, UpdateUnits};

use super::{One, Setting};
use crate::input;
use crate::store::flags::EditFlags;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: One,
    #[command(flatten)]
    edit: EditFlags,
}

impl Args {
    pub fn run(self, Setting { store, format }: &Setting) -> anyhow::Result<()> {
        let (space, unit) = (self.one.space.space, self.one.unit);
        let old = store.run(&Data { space: space.clone(), unit: unit.clone(), ..Data::default() })?;
        let extension = old.toolchain_type.rsplit('/').next().unwrap_or_default().to_lowercase();
        let file = tempfile::Builder::new().prefix("forelook-").suffix(&format!(".{extension}")).tempfile()?;
        let path = file.into_temp_path();
        fs_err::write(&path, &old.data)?;
        let save = || {
            run_editor(&path)?;
            store.run(&UpdateUnits {
                selection: Selection {
                    space,
                    units: vec![unit],
                    expected_head: old.revision_num.to_string(),
                    ..Selection::default()
                },
                edit: UnitEdit::Data(input::read_text(&path)?),
                options: self.edit.options(),
                ..UpdateUnits::default()
            })
        };
        match save() {
            Ok(written) => format.print_written(&written),
            Err(error) if input::read_text(&path).is_ok_and(|text| text == old.data) => Err(error),
            Err(error) => {
                Err(error.context(format!("the edit is not saved, and is kept in {}", path.keep()?.display())))
            }
        }
    }
}

/// As for Git, the variable is a shell command, to which the file is added.
fn run_editor(file: &Path) -> anyhow::Result<()> {
    let editor = ["VISUAL", "EDITOR"].into_iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    let editor = editor.unwrap_or_else(|| "vi".into());
    // Ctrl-C reaches both programs. It is the editor's to answer, and this one must live to say where the edit is.
    let ends_us = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, ends_us.clone())?;
    let status = Command::new("sh").arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(file).status();
    ends_us.store(true, Ordering::SeqCst);
    let status = status.context("cannot run sh")?;
    ensure!(status.success(), "{editor} ended with {status}");
    Ok(())
}

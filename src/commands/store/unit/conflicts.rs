//! `forelook unit conflicts`.

use forelook_store::commands::{Conflicts, Resolution, Settled};

use super::Setting;
use crate::store::flags::{Units, WriteFlags};
use crate::store::print::{describe, written_lines};

#[derive(clap::Args)]
pub struct Args {
    /// The Unit [default: all of the Space]
    unit: Option<String>,
    #[command(flatten)]
    units: Units,
    /// Write what was withheld
    #[arg(long, conflicts_with = "dismiss")]
    apply: bool,
    /// Keep the data as it is, and forget the conflicts
    #[arg(long)]
    dismiss: bool,
    /// Only those with this reason, such as Guarded
    #[arg(long)]
    reason: Option<String>,
    /// Only those at or below this path
    #[arg(long)]
    path: Option<String>,
    /// Only those of this resource
    #[arg(long)]
    resource: Option<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    write: WriteFlags,
}

impl Args {
    pub fn run(self, Setting { store, format }: &Setting) -> anyhow::Result<()> {
        let Settled { conflicts, written } = store.run(&Conflicts {
            selection: self.units.selection(self.unit),
            reason: self.reason.unwrap_or_default(),
            path: self.path.unwrap_or_default(),
            resource: self.resource.unwrap_or_default(),
            resolution: self.apply.then_some(Resolution::Apply).or(self.dismiss.then_some(Resolution::Dismiss)),
            options: self.write.options(),
            dry_run: self.dry_run,
            position: None,
        })?;
        let listed =
            |verb: &str| Vec::from_iter(conflicts.iter().map(|it| format!("{verb}{} {}", it.unit, describe(it))));
        match written {
            None if conflicts.is_empty() => format.print(&conflicts, |_| vec!["No conflicts.".into()]),
            None => format.print(&conflicts, |_| listed("")),
            Some(written) => {
                let verb = if self.apply { "Apply: " } else { "Dismiss: " };
                format.print(&written, |written| [written_lines(written), listed(verb)].concat())
            }
        }
    }
}

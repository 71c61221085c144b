//! `forelook release`: a Space as a numbered OCI bundle.

use anyhow::Context;
use forelook_store::commands::{EntityType, Publish, Published, image_of, shell_word};

use super::Setting;
use super::entities::Reads;
use crate::source_options::SourceOptions;
use crate::store::flags::pairs;
use crate::store::print::heading_lines;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Read(Reads),
    /// Record a Space's Units as a Release, and push it
    Publish {
        #[command(flatten)]
        args: Box<PublishArgs>,
        /// Release the Units as they were at a Tag, or at ChangeSet:SLUG or Before:ChangeSet:SLUG
        #[arg(long)]
        revision: Option<String>,
    },
    /// Publish an earlier Release again, under a new number; no Unit changes
    Rollback {
        #[command(flatten)]
        args: Box<PublishArgs>,
        /// Its number [default: one step further back]
        release: Option<u32>,
    },
}

#[derive(clap::Args)]
pub struct PublishArgs {
    /// The Space, by slug
    space: String,
    /// Where to push it [default: the URL of the Space's release Target]
    #[arg(long, value_name = "oci://HOST/REPOSITORY")]
    to: Option<String>,
    /// The name of the bundle's archive [default: the last Release's, else the Space's]
    #[arg(long, value_name = "NAME")]
    bundle_base_name: Option<String>,
    /// Allow withdrawing what holds data, such as a PersistentVolumeClaim, a Namespace or a CRD
    #[arg(long)]
    allow_removal: bool,
    /// What the Release is for
    #[arg(long, alias = "change-desc", value_name = "TEXT")]
    description: Option<String>,
    /// A label for the Release; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<String>,
    /// Check it, and neither record nor push it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    sources: SourceOptions,
}

pub fn run(command: Command, setting: &Setting) -> anyhow::Result<()> {
    let (args, revision, rollback) = match command {
        Command::Read(reads) => return reads.run(EntityType::Release, setting),
        Command::Publish { args, revision } => (args, revision, None),
        Command::Rollback { args, release } => (args, None, Some(release.map(|it| it.to_string()).unwrap_or_default())),
    };
    let sources = args.sources.sources()?;
    let mut published = setting.store.run(&Publish {
        space: args.space,
        revision: revision.unwrap_or_default(),
        rollback,
        destination: args.to.unwrap_or_default(),
        bundle_base_name: args.bundle_base_name.unwrap_or_default(),
        allows_removal: args.allow_removal,
        description: args.description.unwrap_or_default(),
        labels: pairs("--label", &args.labels)?,
        dry_run: args.dry_run,
    })?;
    let files = std::mem::take(&mut published.files);
    // An unchanged Release is pushed too, since the last push may have failed.
    if !published.dry_run && !published.destination.is_empty() {
        let (image, number) = (image_of(&published.bundle_base_name, &files), published.release_num);
        let pushed = sources.push_bundle(&published.destination, &[&number.to_string(), "latest"], &image);
        pushed.with_context(|| {
            let (store, space, to) = (&setting.store.flag, &published.space, shell_word(&published.destination));
            let command = format!("forelook release publish{store} {space} --revision Release:{number} --to {to}");
            format!("Release {number} is recorded; `{command}` pushes it")
        })?;
    }
    setting.format.print(&published, lines)
}

fn lines(published: &Published) -> Vec<String> {
    let Published { dry_run, space, release_num, digest, destination, .. } = published;
    let state = if published.is_new { "New" } else { "Unchanged" };
    let mut lines = heading_lines(*dry_run, format!("Release {release_num} of {space} ({state}): {digest}"));
    let restored = published.restored_release_num;
    lines.extend((restored > 0).then(|| format!("  goes back to Release {restored}")));
    lines.extend(published.withdrawn.iter().map(|object| format!("  withdraws {object}")));
    lines.extend(match destination.as_str() {
        _ if *dry_run => None,
        "" => {
            Some(format!("Not pushed, since no Target has a URL. `forelook serve` has it at oci://HOST/space/{space}."))
        }
        _ => Some(format!("Pushed {destination}:{release_num} and {destination}:latest")),
    });
    lines
}

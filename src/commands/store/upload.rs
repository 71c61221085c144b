//! `forelook variant upload`.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};

use anyhow::{bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use forelook_store::WriteOptions;
use forelook_store::commands::{Action, Emptying, LinkReport, Upload, UploadReport, shell_word};

use super::{Setting, inputs};
use crate::output::say;
use crate::source_options::SourceOptions;
use crate::store::Chosen;
use crate::store::flags::{SpaceLabels, WriteFlags, pairs};
use crate::store::print::{conflict_advice, heading_lines, unit_lines};

#[derive(clap::Args)]
pub struct Args {
    /// Files, directories, oci:// bundles, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<String>,

    /// The Component that the Space is a variant of, which is made if it is absent
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    component: String,

    /// The Space's Variant label [default: base]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    variant: Option<String>,

    #[command(flatten)]
    labels: SpaceLabels,

    /// Another label for the Space; may be repeated
    #[arg(long = "space-label", value_name = "KEY=VALUE")]
    space_labels: Vec<String>,

    /// The Space's slug, in place of --space-pattern
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    space: Option<String>,

    /// A Go template for the Space's slug [default: template:{{.Component.Slug}}-{{.Labels.Variant}}]
    #[arg(long, value_name = "template:TEXT")]
    space_pattern: Option<String>,

    /// The Component's Owner label; refused if it has another owner
    #[arg(long)]
    owner: Option<String>,

    /// The name under which this upload owns what it writes [default: the Component's]
    #[arg(long, value_name = "NAME")]
    source_name: Option<String>,

    /// The release namespace: where cluster-scoped resources, and those that name no namespace, belong
    #[arg(long)]
    namespace: Option<String>,

    /// Add the release's Namespace if the bundle lacks it
    #[arg(long)]
    create_namespace: bool,

    /// The Target of the created Units, as slug or space/slug
    #[arg(long)]
    target: Option<String>,

    /// A label for every written Unit; may be repeated
    #[arg(long = "unit-label", value_name = "KEY=VALUE")]
    unit_labels: Vec<String>,

    /// An annotation for every written Unit; may be repeated
    #[arg(long = "unit-annotation", value_name = "KEY=VALUE")]
    unit_annotations: Vec<String>,

    /// The Space for the Units behind the bundle's Space and Component documents; required with either
    #[arg(long, value_name = "SPACE")]
    backing_unit_space: Option<String>,

    #[command(flatten)]
    write: WriteFlags,

    /// Pull oci:// inputs on this machine, with its logins, and not on the server; they may then join other inputs
    #[arg(long)]
    client_pull: bool,

    /// Show what would be created, updated, emptied, revived or adopted, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Do not ask before emptying Units
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    sources: SourceOptions,
}

pub fn run(args: Args, Setting { store, format }: &Setting) -> anyhow::Result<()> {
    let variant = args.variant.as_deref().map(|it| it.strip_prefix(&format!("{}/", args.component)).unwrap_or(it));
    let mut upload = Upload {
        inputs: args.inputs.iter().map(|input| crate::input::name_of(input.as_ref())).collect(),
        well_known_labels: args.labels.with("Variant", variant),
        space_labels: pairs("--space-label", &args.space_labels)?,
        options: WriteOptions {
            labels: pairs("--unit-label", &args.unit_labels)?,
            annotations: pairs("--unit-annotation", &args.unit_annotations)?,
            ..args.write.options()
        },
        component: args.component,
        space: args.space.unwrap_or_default(),
        space_pattern: args.space_pattern.unwrap_or_default(),
        owner: args.owner.unwrap_or_default(),
        source_name: args.source_name.unwrap_or_default(),
        namespace: args.namespace.unwrap_or_default(),
        creates_namespace: args.create_namespace,
        target: args.target.unwrap_or_default(),
        backing_unit_space: args.backing_unit_space.unwrap_or_default(),
        emptying: if args.yes { Emptying::Allowed } else { Emptying::Ask },
        dry_run: args.dry_run,
        ..Upload::default()
    };
    let has_bundle = args.inputs.iter().any(|input| inputs::is_bundle(input));
    let stands_alone = args.client_pull || args.inputs.len() == 1 || !has_bundle;
    ensure!(stands_alone, "an oci:// input must be the only input, unless --client-pull is given");
    let is_pulled_by_server = has_bundle && store.is_remote() && !args.client_pull;
    let mut pulled =
        if is_pulled_by_server { Vec::new() } else { inputs::read(&args.inputs, &args.sources, &mut upload)? };
    if is_pulled_by_server {
        upload.pull.clone_from(&args.inputs[0]);
    }
    let mut report = store.run(&upload)?;
    if is_pulled_by_server {
        pulled.push((args.inputs[0].clone(), report.source_digest.clone()));
        // The tag may move while the question is open.
        upload.pull = format!("{}@{}", upload.pull.split('@').next().unwrap_or_default(), report.source_digest);
    }
    if let Some(plan) = report.awaits_confirmation.take() {
        confirm(&report, args.inputs.iter().any(|input| input == "-"))?;
        upload.emptying = Emptying::Confirmed(plan);
        report = store.run(&upload)?;
    }
    let pulls = Vec::from_iter(pulled.iter().map(|(reference, digest)| format!("Pulled {reference} ({digest})")));
    format.print(&report, |report| [pulls, lines(report), revert_lines(report, store, &upload.options)].concat())?;
    crate::leave_to_exit((report, upload));
    Ok(())
}

fn confirm(report: &UploadReport, is_stdin_used: bool) -> anyhow::Result<()> {
    let emptied = Vec::from_iter(report.units.iter().filter(|unit| unit.action == Action::Empty).cloned());
    say(&format!("This upload empties {} Unit(s) of {}, whose resources it lacks:", emptied.len(), report.space));
    unit_lines(&emptied).iter().for_each(|line| say(line));
    ensure!(!is_stdin_used, "nothing was written: the bundle came from standard input, so confirm with --yes");
    _ = write!(std::io::stderr(), "Continue? [y/N]: ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    if !std::io::stdin().is_terminal() || !answer.ends_with('\n') {
        say("");
    }
    if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        bail!("nothing was written; --yes confirms without asking");
    }
    Ok(())
}

fn lines(report: &UploadReport) -> Vec<String> {
    let link = |verb: &str, link: &LinkReport| format!("  {verb:<9} {} -> {} ({})", link.from, link.to, link.reason);
    let broken = |LinkReport { from, to, reason, cycle }: &LinkReport| {
        let kind = reason.split(':').next().unwrap_or_default();
        format!("broke {kind} link {from} -> {to} to resolve cycle: {}", cycle.join(" -> "))
    };
    let listed = |title: &str, items: Vec<String>| {
        let title = (!items.is_empty()).then(|| title.to_owned());
        Vec::from_iter(title.into_iter().chain(items.iter().map(|item| format!("  - {item}"))))
    };
    let unmatched = report.unmatched_references.iter().map(|it| format!("{} -> {}", it.from, it.to));
    let owner = (!report.owner.is_empty()).then(|| format!("Component label Owner={}", report.owner));
    [
        heading_lines(report.dry_run, format!("Space {} ({:?})", report.space, report.space_action)),
        unit_lines(&report.units),
        report.links.iter().map(|it| link("linked", it)).collect(),
        report.removed_links.iter().map(|it| link("unlinked", it)).collect(),
        report.broken_links.iter().map(broken).chain(owner).collect(),
        listed("Secrets are never uploaded; apply these another way:", report.skipped_secrets.clone()),
        listed("References to what the bundle lacks:", unmatched.collect()),
        report.notes.iter().map(|note| format!("Note: {note}")).collect(),
        conflict_advice(&report.space, &report.units),
    ]
    .concat()
}

/// A command for each Space that was written.
fn revert_lines(report: &UploadReport, store: &Chosen, options: &WriteOptions) -> Vec<String> {
    let UploadReport { space, change_set, source_name, .. } = report;
    if change_set.is_empty() {
        return Vec::new();
    }
    let written = report.units.iter().filter(|unit| unit.action != Action::Unchanged);
    let command = |other: &str| {
        let command = match other {
            "" => revert_command(store, space, change_set, options),
            _ => revert_command(store, other, &format!("{space}/{change_set}"), options),
        };
        format!("  {command} --where \"Labels.UploadSource = '{source_name}'\"")
    };
    let commands = BTreeSet::from_iter(written.map(|unit| unit.space.as_str())).into_iter().map(command);
    [String::new(), format!("Revert this upload of {space} with:")].into_iter().chain(commands).collect()
}

pub fn revert_command(store: &Chosen, space: &str, change_set: &str, options: &WriteOptions) -> String {
    let clearances = options.clearance.iter().map(|clearance| format!(" --clearance {}", shell_word(clearance)));
    let flags = store.flag.clone() + &String::from_iter(clearances);
    format!("forelook unit update{flags} --patch --space {space} --restore Before:ChangeSet:{change_set}")
}

//! `forelook kustomize`: one kustomization, with the arguments and the output of `kustomize build`.

mod host;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use forelook_kustomize::{Built, GitBase, Location, Options};
use forelook_object::schema::{self, Scope};
use forelook_tree::{Files, MemoryTree};

use crate::commands::template::switches;
use crate::diagnostic::{Diagnostic, Place};
use crate::output;
use crate::source_options::SourceOptions;

/// Of a long chain of bases, the innermost say the most.
const MAX_NOTES: usize = 8;
const CHUNK_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
#[command(args_override_self = true, mut_args = switches::with_optional_value)]
pub struct Args {
    /// The directory of a kustomization, or its address in a Git repository
    #[arg(default_value = ".")]
    dir: String,

    /// Write to this file, or one file per object into this existing directory
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// Whether a kustomization may read files outside its own directory
    #[arg(long, value_enum, default_value = "LoadRestrictionsRootOnly", value_name = "RULE")]
    load_restrictor: LoadRestrictor,

    /// The order of the objects, unless the kustomization has `sortOptions`
    #[arg(long, value_enum, default_value = "legacy")]
    reorder: Reorder,

    /// Label every object with app.kubernetes.io/managed-by
    #[arg(long)]
    enable_managedby_label: bool,

    #[command(flatten, next_help_heading = "Helm")]
    helm: host::HelmArgs,

    #[command(flatten)]
    sources: SourceOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
enum LoadRestrictor {
    #[value(alias = "rootOnly")]
    LoadRestrictionsRootOnly,
    #[value(alias = "none")]
    LoadRestrictionsNone,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Reorder {
    Legacy,
    None,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = Options {
        root_only: args.load_restrictor == LoadRestrictor::LoadRestrictionsRootOnly,
        absolute_paths: true,
        legacy_order: args.reorder == Reorder::Legacy,
        managed_by_label: args.enable_managedby_label,
    };
    let host = host::Host::new(&args.helm, &args.sources);
    let objects = if GitBase::parse(&args.dir).is_some() {
        let nothing = Files::new(MemoryTree::default());
        forelook_kustomize::build_remote(&args.dir, &options, &host).map_err(|error| diagnose(&error, &nothing))?
    } else {
        let (files, directory) = Files::whole_disk(args.dir.as_ref())?;
        forelook_kustomize::build(&files, &directory, &options, &host).map_err(|error| diagnose(&error, &files))?
    };
    match &args.output {
        Some(directory) if directory.is_dir() => write_one_file_each(&objects, directory)?,
        Some(file) => {
            let mut file = fs_err::File::create(file)?;
            write_stream(&objects, |text| Ok(file.write_all(text.as_bytes())?))?;
        }
        None => write_stream(&objects, |text| output::print(text))?,
    }
    // The process is about to end, which frees the objects faster than dropping them does.
    std::mem::forget(objects);
    Ok(ExitCode::SUCCESS)
}

/// Reuses one buffer: fresh memory for the whole output costs more than writing it does.
fn write_stream(objects: &[Built], mut write: impl FnMut(&str) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut stream = String::new();
    for (index, object) in objects.iter().enumerate() {
        stream.push_str(if index == 0 { "" } else { "---\n" });
        forelook_yaml::write_yaml(&mut stream, &object.value);
        if stream.len() >= CHUNK_BYTES {
            write(&stream)?;
            stream.clear();
        }
    }
    write(&stream)
}

/// Names start with the namespace only if there are several.
fn write_one_file_each(objects: &[Built], directory: &Path) -> anyhow::Result<()> {
    let names: Vec<(Option<&str>, String)> = objects.iter().map(namespace_and_file_name).collect();
    let namespaces: BTreeSet<&str> = names.iter().filter_map(|(namespace, _)| *namespace).collect();
    for (object, (namespace, name)) in objects.iter().zip(names) {
        let prefix = namespace.filter(|_| namespaces.len() > 1).map(|namespace| format!("{namespace}_"));
        let name = (prefix.unwrap_or_default() + &name).to_lowercase();
        // Windows would take what follows a colon for a hidden stream of another file.
        let is_plain = !name.contains(|c| std::path::is_separator(c) || (cfg!(windows) && c == ':'));
        anyhow::ensure!(is_plain, "`{name}` cannot be the name of a file");
        fs_err::write(directory.join(name), forelook_yaml::to_yaml(&object.value))?;
    }
    Ok(())
}

fn namespace_and_file_name(Built { value, .. }: &Built) -> (Option<&str>, String) {
    let (api_version, kind, metadata) = (value["apiVersion"].text(), value["kind"].text(), &value["metadata"]);
    let (group, version) = forelook_object::split_api_version(api_version);
    let namespace = match (schema::as_kustomize_knows(group, version, kind), metadata["namespace"].text()) {
        (Some((Scope::Cluster, _)), _) => None,
        (_, "") => Some("default"),
        (_, namespace) => Some(namespace),
    };
    let parts: Vec<&str> = [group, version, kind].into_iter().filter(|part| !part.is_empty()).collect();
    (namespace, format!("{}_{}.yaml", parts.join("_"), metadata["name"].text()))
}

fn diagnose(error: &forelook_kustomize::Error, files: &Files) -> Diagnostic {
    let shown =
        |file: &str| if files.kind(file).is_ok_and(|kind| kind.is_some()) { files.origin(file) } else { file.into() };
    let place =
        error.location().map(|at| Place { file: shown(&at.file), line: Some(at.line), excerpt: excerpt(at, files) });
    let notes = error.notes().iter().take(MAX_NOTES);
    let notes = notes.map(|note| format!("{} at {}:{}", note.text, shown(&note.location.file), note.location.line));
    Diagnostic { message: error.message().into(), place, notes: notes.collect() }
}

/// The file's text and the rest of the line at `at`, unless that could show a secret.
fn excerpt(at: &Location, files: &Files) -> Option<(String, std::ops::Range<usize>)> {
    let text = forelook_yaml::decode(&files.read(&at.file).ok()?).ok()?.into_owned();
    let line_start: usize = text.split_inclusive('\n').take(at.line - 1).map(str::len).sum();
    let line = text[line_start..].lines().next()?;
    let has_secret_object = text.lines().any(|line| line.contains("kind") && line.contains("Secret"));
    let is_yaml =
        at.file.ends_with("Kustomization") || [".yaml", ".yml", ".json"].iter().any(|end| at.file.ends_with(end));
    if !is_yaml
        || has_secret_object
        || (text.contains("secretGenerator") && (line.contains('=') || text.contains("literals")))
    {
        return None;
    }
    let start = line.char_indices().nth(at.column - 1).map_or(line.len(), |(offset, _)| offset);
    let span = line_start + start..line_start + line.len();
    Some((text, span))
}

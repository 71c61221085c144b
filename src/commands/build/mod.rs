//! `forelook build`: the objects that Flux, or tazuna, would apply.

mod flaws;
mod for_apply;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;

use forelook_helm::KubeVersion;
use forelook_object::ObjectId;
use forelook_project::Capabilities;
use forelook_render::Purpose;
use forelook_yaml::Value;
use forelook_yaml::json::{self, Format as JsonFormat};
use rayon::prelude::*;

use self::for_apply::{ApplyOptions, Input};
use crate::flux::{Baseline, Depth, FluxOptions, LogLevel, Producers, Project, Selector, problems};
use crate::output;
use crate::project::{self, ProjectOptions};

const DEFAULT_SKIPPED_KINDS: [&str; 2] = ["Secret", "CustomResourceDefinition"];
/// Lists what was written to an output directory, so that the next build removes just that.
const WRITTEN_FILES: &str = ".forelook-files";
/// The arguments that mean nothing to a tazuna.yaml.
const FLUX_ONLY: &str = "producers name path clusters namespace base base_exact path_orig full local_sources \
    infer_api_versions flux_version strict_substitutions supply allow_missing_kinds enable_dns \
    disable_chart_digest_tracking";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,

    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "yaml", env = "FORELOOK_BUILD_OUTPUT")]
    format: Format,

    /// Print only these kinds, even those that are skipped by default
    #[arg(long, env = "FORELOOK_ONLY_KINDS", value_name = "KINDS", value_delimiter = ',')]
    only_kinds: Vec<String>,

    /// Write a file for each object under this directory, and remove those that an earlier build wrote there
    #[arg(long, env = "FORELOOK_OUTPUT_DIR", value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// Print what did render although something failed; the exit code is still 1
    #[arg(long, env = "FORELOOK_KEEP_GOING", value_parser = BoolishValueParser::new())]
    keep_going: bool,

    /// Render this tazuna.yaml, and not a Flux repository
    #[arg(short = 'f', long = "file-path", alias = "file", env = "FORELOOK_BUILD_FILE", value_name = "FILE")]
    #[arg(conflicts_with_all = FLUX_ONLY.split(' '), help_heading = project::HEADING)]
    file: Option<PathBuf>,

    /// Print the fields that secret vars went into, and not placeholders; only for a project that you trust
    #[arg(long, requires = "file", help_heading = project::HEADING)]
    show_secret_vars: bool,

    #[command(flatten)]
    apply: ApplyOptions,

    #[command(flatten)]
    project: ProjectOptions,

    #[command(flatten)]
    flux: FluxOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

/// A cluster's name, and each of its objects with its producer.
type Listing<'r> = (&'r str, Vec<(&'r ObjectId, &'r Value)>);

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match &args.file {
        Some(file) => build_project(&args, file),
        None if args.project.is_used() => {
            bail!("--environment, --tags and --var are for a tazuna.yaml; name it with -f")
        }
        None => build_repository(&args),
    }
}

fn build_repository(args: &Args) -> anyhow::Result<ExitCode> {
    if args.selector.producers == Producers::Images {
        bail!("images are listed by `forelook get images`");
    }
    // What a base would pass over, an upload would withdraw.
    let baseline = if args.apply.for_apply { Baseline::Never } else { Baseline::IfNamed };
    let project = Project::open(&args.flux, args.purpose(), baseline)?;
    if args.apply.for_apply && project.has_several_clusters() && args.output_dir.is_none() {
        let entries = project.entries().concat().join(", ");
        bail!("--for-apply prints one cluster, and there are {entries}; choose with --cluster, or use --output-dir");
    }
    let filter = args.selector.filter(&args.flux);
    let clusters = project.render(&filter, Depth::Objects)?;
    let code = problems::report(&project, &clusters, &filter);
    if code != ExitCode::SUCCESS && !args.keep_going {
        return Ok(code);
    }
    if args.apply.for_apply {
        let inputs = clusters.iter().map(|cluster| {
            let (all, warnings) = (&cluster.head.producers, &cluster.head.warnings);
            let selected = cluster.selection(&filter).collect();
            (cluster.name.as_str(), Input { prefix: project.prefix(cluster), all, selected, warnings })
        });
        return args.write_for_apply(&Vec::from_iter(inputs));
    }
    let mut listings = Vec::new();
    for cluster in &clusters {
        let objects = cluster
            .selection(&filter)
            .flat_map(|producer| producer.objects.iter().map(|object| (&producer.id, &object.value)));
        listings
            .push((cluster.name.as_str(), objects.filter(|(_, value)| args.prints(value["kind"].text())).collect()));
    }
    args.write(&listings, project.has_several_clusters())?;
    crate::leave_to_exit((clusters, project));
    Ok(code)
}

fn build_project(args: &Args, file: &Path) -> anyhow::Result<ExitCode> {
    let FluxOptions { kube_version, sources, concurrency, log_level, .. } = &args.flux;
    crate::start_workers((*concurrency).into())?;
    kube_version.as_deref().map(KubeVersion::parse).transpose().context("invalid --kube-version")?;
    let cluster = Capabilities {
        kube_version: kube_version.clone(),
        api_versions: args.flux.listed_api_versions().collect(),
        has_all_api_versions: false,
    };
    let rendering = args.project.render(file, sources, args.purpose(), &cluster)?;
    let (mut objects, mut masked_count) = (Vec::new(), 0);
    for producer in rendering.producers.iter().filter(|_| !args.apply.for_apply) {
        for object in producer.objects.iter().filter(|object| args.prints(object.value["kind"].text())) {
            let masked = forelook_project::masked(object).filter(|_| !args.show_secret_vars);
            masked_count += usize::from(masked.is_some());
            objects.push((&producer.id, masked.unwrap_or_else(|| object.value.clone())));
        }
    }
    if *log_level >= LogLevel::Warn {
        project::print_warnings(&rendering);
        if masked_count > 0 {
            let advice =
                "--show-secret-vars prints the values, and --public-env NAME says that a variable is no secret";
            let text = format!("placeholders hide secret vars in {masked_count} of the objects; {advice}");
            problems::print_warning("SecretVarsMasked", &text);
        }
    }
    let has_failed = project::print_failures(&rendering);
    if *log_level >= LogLevel::Info {
        project::print_assumptions(&rendering);
    }
    if !has_failed && args.apply.for_apply {
        let all = &rendering.producers;
        let input = Input { prefix: String::new(), all, selected: all.iter().collect(), warnings: &[] };
        return args.write_for_apply(&[("", input)]);
    }
    if !has_failed || args.keep_going {
        args.write(&[("", objects.iter().map(|(producer, value)| (*producer, value)).collect())], false)?;
    }
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Args {
    fn purpose(&self) -> Purpose {
        if self.apply.for_apply { Purpose::Plan } else { Purpose::Print }
    }

    /// Writes every cluster or none.
    fn write_for_apply(&self, clusters: &[(&str, Input)]) -> anyhow::Result<ExitCode> {
        let sifted = Vec::from_iter(clusters.iter().map(|(name, input)| Some((*name, self.apply.sift(input, self)?))));
        let Some(sifted) = sifted.into_iter().collect::<Option<Vec<_>>>() else { return Ok(ExitCode::FAILURE) };
        let listings =
            sifted.iter().map(|(name, objects)| (*name, objects.iter().map(|(id, value)| (*id, value)).collect()));
        self.write(&Vec::from_iter(listings), clusters.len() > 1)?;
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self, listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
        match (&self.output_dir, self.format) {
            (Some(directory), format) => write_files(directory, format, listings, names_clusters),
            (None, Format::Yaml) => print_yaml(listings, names_clusters),
            (None, Format::Json) => print_json(listings, names_clusters),
        }
    }

    fn prints(&self, kind: &str) -> bool {
        let is_in = |kinds: &[String]| kinds.iter().any(|listed| listed == kind);
        let has_defaults = self.only_kinds.is_empty() && !self.apply.for_apply;
        let is_skipped =
            self.flux.skip_kinds.as_deref().map_or(has_defaults && DEFAULT_SKIPPED_KINDS.contains(&kind), is_in);
        !is_skipped && (self.only_kinds.is_empty() || is_in(&self.only_kinds))
    }
}

/// Writes objects in parallel, a few hundred at a time, so that the whole text is never held.
fn print_each(
    objects: &[(&ObjectId, &Value)],
    write: impl Fn(&mut String, usize, &Value) + Sync,
) -> anyhow::Result<()> {
    const BATCH: usize = 256;
    const PIECE: usize = 16;
    for (batch, objects) in objects.chunks(BATCH).enumerate() {
        let piece = |(piece, objects): (usize, &[(&ObjectId, &Value)])| {
            let mut text = String::new();
            objects
                .iter()
                .zip(batch * BATCH + piece * PIECE..)
                .for_each(|((_, value), index)| write(&mut text, index, value));
            text
        };
        objects.par_chunks(PIECE).enumerate().map(piece).collect::<Vec<_>>().into_iter().try_for_each(output::print)?;
    }
    Ok(())
}

fn print_yaml(listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
    for (name, objects) in listings {
        if names_clusters {
            output::print(crate::listing::cluster_comment(name))?;
        }
        print_each(objects, |text, _, value| {
            text.push_str("---\n");
            forelook_yaml::write_yaml(text, value);
        })?;
    }
    Ok(())
}

fn print_json(listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
    let print_array = |objects: &[(&ObjectId, &Value)], depth: usize| {
        let indent = "  ".repeat(depth);
        output::print("[")?;
        print_each(objects, |text, index, value| {
            text.extend([if index == 0 { "\n" } else { ",\n" }, &indent, "  "]);
            json::write_at_depth(text, value, JsonFormat::PRETTY, depth + 1);
        })?;
        output::print(if objects.is_empty() { "]".into() } else { format!("\n{indent}]") })
    };
    if !names_clusters {
        print_array(listings.first().map_or(&[], |(_, objects)| objects), 0)?;
        return output::print("\n");
    }
    output::print("[")?;
    for (index, (name, objects)) in listings.iter().enumerate() {
        let name = json::to_string(&(*name).into(), JsonFormat::PRETTY);
        output::print(format!(
            "{}\n  {{\n    \"cluster\": {name},\n    \"documents\": ",
            if index == 0 { "" } else { "," }
        ))?;
        print_array(objects, 2)?;
        output::print("\n  }")?;
    }
    output::print("\n]\n")
}

/// A name from the repository as one part of a path, which cannot lead anywhere else.
fn path_part(name: &str) -> String {
    let part = name.replace(|next: char| !next.is_alphanumeric() && !"-.".contains(next), "_");
    let part = &part[..part.floor_char_boundary(100)];
    if part.chars().all(|next| next == '.') { format!("_{part}") } else { part.into() }
}

fn write_files(directory: &Path, format: Format, listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
    let mut files = std::collections::BTreeMap::new();
    let mut taken = BTreeSet::new();
    for (cluster, objects) in listings {
        for (producer, value) in objects {
            let id = ObjectId::of(value);
            let namespace = Some(&*producer.namespace).filter(|_| producer.group != forelook_project::GROUP);
            let folders = [names_clusters.then_some(*cluster), Some(&producer.kind), namespace, Some(&producer.name)];
            let name = [&id.kind, &id.namespace, &id.name]
                .into_iter()
                .filter(|part| !part.is_empty())
                .map(|part| path_part(part));
            let stem = format!(
                "{}/{}",
                folders.into_iter().flatten().map(path_part).collect::<Vec<_>>().join("/"),
                name.collect::<Vec<_>>().join("_")
            );
            // Names that differ only in case or in punctuation would otherwise share a file.
            let mut stems = (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}~{count}") });
            let stem = stems.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
            files.insert(format!("{stem}.{}", if format == Format::Yaml { "yaml" } else { "json" }), *value);
        }
    }
    let record = directory.join(WRITTEN_FILES);
    let earlier = if record.exists() { fs_err::read_to_string(&record)? } else { String::new() };
    let earlier: BTreeSet<&str> =
        earlier.lines().filter(|file| forelook_tree::path::join("", file).as_deref() == Some(file)).collect();
    if let Some(foreign) =
        files.keys().find(|file| !earlier.contains(file.as_str()) && directory.join(file).symlink_metadata().is_ok())
    {
        bail!("`{}` exists and no earlier build wrote it", directory.join(foreign).display());
    }
    let list = |names: &mut dyn Iterator<Item = &str>| names.flat_map(|name| [name, "\n"]).collect::<String>();
    fs_err::create_dir_all(directory)?;
    // Until the stale files are gone, both sets are on record, in case this build is cut short.
    fs_err::write(&record, list(&mut earlier.iter().copied().chain(files.keys().map(String::as_str))))?;
    for stale in earlier
        .iter()
        .filter(|file| !files.contains_key(**file))
        .map(|file| directory.join(file))
        .filter(|file| file.exists())
    {
        fs_err::remove_file(&stale)?;
        _ = stale.ancestors().skip(1).take_while(|folder| *folder != directory).try_for_each(std::fs::remove_dir);
    }
    files.par_iter().try_for_each(|(file, value)| {
        let file = directory.join(file);
        fs_err::create_dir_all(file.parent().unwrap_or(directory))?;
        fs_err::write(
            file,
            if format == Format::Yaml {
                forelook_yaml::to_yaml(value)
            } else {
                json::to_string(value, JsonFormat::PRETTY) + "\n"
            },
        )
    })?;
    Ok(fs_err::write(&record, list(&mut files.keys().map(String::as_str)))?)
}

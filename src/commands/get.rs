//! `forelook get`: lists of Kustomizations, HelmReleases and images.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, bail};
use forelook_diff::{ProducerFilter, mask};
use forelook_object::{Object, Producer, images};
use forelook_render::{Purpose, Rendering, kinds};
use forelook_yaml::{Map, Value};

use crate::flux::{Baseline, Depth, FluxOptions, Producers, Project, RenderedCluster, Selector, problems};
use crate::listing::{ListFormat, Listing, Table};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,

    /// The format of the list
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table", env = "FORELOOK_GET_OUTPUT")]
    format: ListFormat,

    /// For ks and hr: only those that have these labels themselves
    #[arg(short = 'l', long = "selector", env = "FORELOOK_SELECTOR", value_name = "KEY=VALUE", value_delimiter = ',')]
    labels: Vec<String>,

    #[command(flatten)]
    flux: FluxOptions,
}

const KUSTOMIZATIONS: Table = Table { kind: "Kustomization", columns: &["namespace", "name", "path"] };
const RELEASES: Table = Table { kind: "HelmRelease", columns: &["namespace", "name", "chart", "version", "source"] };

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let labels = args
        .labels
        .iter()
        .map(|label| label.split_once('=').context("--selector takes KEY=VALUE"))
        .collect::<Result<Vec<_>, _>>()?;
    let tables: &[Table] = match args.selector.producers {
        Producers::Ks => &[KUSTOMIZATIONS],
        Producers::Hr => &[RELEASES],
        _ if !labels.is_empty() => bail!("--selector is for `get ks` and `get hr`"),
        Producers::All => &[KUSTOMIZATIONS, RELEASES],
        Producers::Images => &[],
    };
    let project = Project::open(&args.flux, Purpose::Check, Baseline::IfNamed)?;
    let filter = args.selector.filter(&args.flux);
    let clusters = project.render(&filter, if tables.is_empty() { Depth::Objects } else { Depth::Declarations })?;
    let has_labels = |producer: &&Producer| {
        labels.iter().all(|(key, value)| producer.declaration.value["metadata"]["labels"][key].as_str() == Some(value))
    };
    let rows = |cluster: &RenderedCluster| match tables {
        [] => images_of(&cluster.head, &filter, &args.flux).into_iter().map(Value::from).collect(),
        _ => {
            let of_kind = |table: &Table| {
                cluster.selection(&filter).filter(|producer| producer.id.kind == table.kind).collect::<Vec<_>>()
            };
            tables.iter().flat_map(of_kind).filter(has_labels).map(|producer| row(producer, &cluster.head)).collect()
        }
    };
    let groups = clusters.iter().map(|cluster| (cluster.name.as_str(), rows(cluster))).collect();
    Listing { tables, groups, names_clusters: project.has_several_clusters() }.print(args.format)?;
    // A list of producers is complete although one's chart cannot be had; it lacks only what a failed parent emits.
    let filter =
        if tables.is_empty() { filter } else { ProducerFilter { kind: Some("Kustomization".into()), ..filter } };
    Ok(problems::report(&project, &clusters, &filter))
}

fn images_of(rendering: &Rendering, filter: &ProducerFilter, options: &FluxOptions) -> BTreeSet<String> {
    let objects = rendering
        .selection()
        .filter(|producer| filter.matches(&producer.id))
        .flat_map(|producer| producer.objects.iter());
    let is_skipped =
        |kind: &str| kind == "Secret" || options.skip_kinds.iter().flatten().any(|skipped| skipped == kind);
    let public = |object: &Object| Vec::from_iter(images(&mask(object)).into_iter().map(String::from));
    objects.filter(|object| !is_skipped(object.value["kind"].text())).flat_map(public).collect()
}

fn row(producer: &Producer, rendering: &Rendering) -> Value {
    let declaration = mask(&producer.declaration);
    let (id, spec) = (&producer.id, &declaration["spec"]);
    let mut row = Map::from([
        ("kind", id.kind.clone().into()),
        ("namespace", id.namespace.clone().into()),
        ("name", id.name.clone().into()),
    ]);
    let mut reference = kinds::referenced(&spec["sourceRef"], &id.namespace);
    if id.kind == "HelmRelease" {
        let mut template = &spec["chart"]["spec"];
        reference = kinds::referenced(spec.get("chartRef").unwrap_or(&template["sourceRef"]), &id.namespace);
        let source = mask(&rendering.input(&reference).unwrap_or_default());
        let source = &source["spec"];
        if reference.kind == "HelmChart" {
            template = source;
        }
        let pinned = ["digest", "semver", "tag"]
            .into_iter()
            .find_map(|field| source["ref"][field].as_str())
            .filter(|_| template.is_null());
        row.insert(
            "chart",
            kinds::text_or(&template["chart"], source["url"].text().rsplit('/').next().unwrap_or_default()),
        );
        row.insert("version", pinned.unwrap_or(template["version"].text()));
        row.insert("source", format!("{}/{}", reference.kind, reference.qualified_name()));
        row.insert("releaseName", forelook_object::flux::release_name(id, spec));
    } else {
        row.insert("path", spec["path"].text());
        ["prune", "wait"].into_iter().for_each(|field| row.insert(field, spec[field].is_true()));
    }
    row.insert(
        "sourceRef",
        Map::from([
            ("kind", reference.kind.into()),
            ("name", reference.name.into()),
            ("namespace", reference.namespace.into()),
        ]),
    );
    for field in ["suspend", "targetNamespace"]
        .into_iter()
        .filter(|field| spec[field].is_true() || !spec[field].text().is_empty())
    {
        row.insert(field, spec[field].clone());
    }
    row.into()
}

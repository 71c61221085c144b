//! One render, from values to sorted manifests.

use std::rc::Rc;

use forelook_template::{Dict, Reads};
use forelook_yaml::{Map, Str};

use crate::chart::is_in_range;
use crate::release::{Node, conditions, import_paths};
use crate::values::coalesce::{Nulls, coalesce};
use crate::{Chart, Error, File, Host, Manifest, Options, ValuesRead, engine, manifest, schema};

const MAX_RELEASE_NAME_LENGTH: usize = 53;

#[derive(Debug, Clone)]
pub struct Rendered {
    /// The files under each chart's `crds/`, which are not templates. Their paths start with the chart's name.
    pub crds: Vec<File>,
    /// In install order.
    pub manifests: Vec<Manifest>,
    /// In install order of their kinds.
    pub hooks: Vec<Manifest>,
    pub used: Used,
    pub values_read: Option<ValuesRead>,
}

/// What a render drew on besides its chart, values and options.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Used {
    pub randomness: bool,
    pub clock: bool,
    pub lookup: bool,
}

/// Renders a release. See [`values`](crate::values) for the types that its numbers should have.
///
/// The calling thread needs a stack of twice [`MAX_STACK_BYTES`](forelook_template::limits::MAX_STACK_BYTES).
pub fn render(chart: &Chart, values: &Map, options: &Options, host: &dyn Host) -> Result<Rendered, Error> {
    check_installable(chart, options)?;
    let root = Node::resolve(chart, values)?;
    let values = coalesce(&root, values, Nulls::RemoveDefaults)?;
    if !options.skip_schema_validation {
        check_schemas(&root, &values, host)?;
    }
    let reads = options.record_reads.then(Rc::<Reads>::default);
    let (outputs, used) = engine::run(&root, &values, options, host, reads.as_ref())?;
    let (manifests, hooks) = manifest::collect(outputs, options.parse_objects)?;
    let mut crds = Vec::new();
    collect_crds(&root, &root.name, &mut crds);
    Ok(Rendered { crds, manifests, hooks, used, values_read: reads.map(|reads| values_read(&root, &reads)) })
}

fn check_installable(chart: &Chart, options: &Options) -> Result<(), Error> {
    let (metadata, name, kube_version) = (chart.metadata(), &options.release_name, &options.kube_version);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
    };
    let missing = Vec::from_iter(chart.missing_dependencies().map(|dependency| &*dependency.name)).join(", ");
    Err(Error::new(if metadata.is_library() {
        format!("`{}` is a library chart, which cannot be installed", metadata.name)
    } else if !missing.is_empty() {
        format!("dependencies are in Chart.yaml but not under charts/: {missing}")
    } else if name.len() > MAX_RELEASE_NAME_LENGTH || !name.split('.').all(is_label) {
        format!(
            "the release name {name:?} must be a lower-case DNS name of at most {MAX_RELEASE_NAME_LENGTH} characters"
        )
    } else if !metadata.kube_version.is_empty() && !is_in_range(&kube_version.numbers(), &metadata.kube_version) {
        format!("the chart requires Kubernetes {}, not {kube_version}", metadata.kube_version)
    } else {
        return Ok(());
    }))
}

fn check_schemas(root: &Node, values: &Dict, host: &dyn Host) -> Result<(), Error> {
    let mut checks = Vec::new();
    root.for_each(&mut Vec::new(), &mut |node, path| {
        let own = path.iter().try_fold(values.clone(), |table, name| table.get(&**name)?.as_dict().cloned());
        checks.extend(own.filter(|_| node.chart.contents.schema.is_some()).map(|own| (node.chart, path.to_vec(), own)));
    });
    let mut problems = Vec::new();
    for (chart, path, own) in checks.into_iter().rev() {
        let Some(schema) = &chart.contents.schema else { continue };
        let file = format!("{}/values.schema.json", chart.metadata().name);
        problems.extend(schema.check(&file, &own.to_tree()?.into(), &path, host)?);
    }
    if problems.is_empty() { Ok(()) } else { Err(schema::refusal(problems)) }
}

fn collect_crds(node: &Node, prefix: &str, crds: &mut Vec<File>) {
    let is_crd = |file: &&File| {
        let extension = forelook_golang::path::ext(&file.path);
        file.path.starts_with("crds/")
            && [".yaml", ".yml", ".json"].iter().any(|known| known.eq_ignore_ascii_case(extension))
    };
    let own = node.chart.contents.other_files.iter().filter(is_crd);
    crds.extend(own.map(|file| File::new(format!("{prefix}/{}", file.path), file.content.clone())));
    node.children.iter().for_each(|child| collect_crds(child, &format!("{prefix}/charts/{}", child.name), crds));
}

/// What templates read, and what Helm itself reads to choose and connect subcharts.
fn values_read(root: &Node, reads: &Reads) -> ValuesRead {
    let mut read = ValuesRead::default();
    read.add_all(reads);
    root.for_each(&mut Vec::new(), &mut |node, path| {
        let below = |dotted: &str| path.iter().cloned().chain(dotted.split('.').map(Str::from)).collect::<Vec<_>>();
        for dependency in node.chart.metadata().declared_dependencies() {
            conditions(dependency).for_each(|condition| read.add(&below(condition), true));
            dependency.tags.iter().for_each(|tag| read.add(&["tags", tag], true));
            for (child, _) in dependency.import_values.iter().filter_map(import_paths) {
                read.add(&below(&format!("{}.{child}", dependency.effective_name())), true);
            }
        }
        read.credit_globals(path);
    });
    read
}

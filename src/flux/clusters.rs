//! Which clusters a command is about, and what to assume of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, bail};
use forelook_golang::glob::Glob;
use forelook_render::discovery::Finder;
use forelook_render::{Cluster, Options};
use forelook_tree::{Files, Kind, path};

use super::base::BaseSide;
use super::checkout::Checkout;
use super::options::FluxOptions;
use super::settings::Settings;
use super::supply;

pub struct ClusterSides {
    pub name: String,
    pub base: Option<Arc<Cluster>>,
    pub head: Option<Arc<Cluster>>,
}

pub fn find(
    options: &FluxOptions,
    settings: &Settings,
    head: &Checkout,
    base: Option<&BaseSide>,
) -> anyhow::Result<Vec<ClusterSides>> {
    // Run from anywhere in a repository, a command is about all of it.
    let scope = if options.path.is_some() { head.directory.as_str() } else { "" };
    let base_scope = base.filter(|_| options.path.is_some()).map_or("", |base| &base.directory);
    let base_files = base.map(|base| base.revision.files());
    let all = entries(settings, scope, [&head.files].into_iter().chain(base_files.filter(|_| base_scope == scope)))?;

    let globs = options.clusters.iter().map(|pattern| Glob::new(pattern));
    let globs = globs.collect::<Result<Vec<_>, _>>().context("invalid --cluster")?;
    let supplied = supply::read(&options.supply)?;
    options.check_versions()?;
    let mut clusters = Vec::new();
    for entry in &all {
        let name = settings.cluster_name(entry);
        let is_named_by = |glob: &Glob| [&name, entry, path::file_name(entry)].iter().any(|text| glob.matches(text));
        if !globs.is_empty() && !globs.iter().any(is_named_by) {
            continue;
        }
        let mut from_file = settings.options(entry);
        from_file.supplied.extend(supplied.clone());
        let cluster = |entry: String| Arc::new(Cluster { entry, options: with_flags(from_file.clone(), options) });
        let base_entry = path::child(base_scope, path::strip(scope, entry).unwrap_or_default());
        let base = base_files.filter(|files| is_directory(files, &base_entry)).map(|_| cluster(base_entry));
        // A listed cluster that is on neither side is rendered, to fail.
        let head = (is_directory(&head.files, entry) || base.is_none()).then(|| cluster(entry.clone()));
        clusters.push(ClusterSides { name, base, head });
    }
    if clusters.is_empty() {
        let names = Vec::from_iter(all.iter().map(|entry| settings.cluster_name(entry)));
        bail!("no cluster matches --cluster; the choice is {}", names.join(", "));
    }
    join_moved(&mut clusters);
    Ok(clusters)
}

fn is_directory(files: &Files, path: &str) -> bool {
    files.kind(path) == Ok(Some(Kind::Directory))
}

/// The entry directories in or below `scope` that are listed, or found on any side.
fn entries<'f>(
    settings: &Settings,
    scope: &str,
    sides: impl Iterator<Item = &'f Files>,
) -> anyhow::Result<Vec<String>> {
    let mut all = BTreeSet::from_iter(settings.listed_paths().into_iter().filter(|entry| path::contains(scope, entry)));
    if all.is_empty() || settings.searches() {
        let finder = Finder::default();
        for files in sides.filter(|files| is_directory(files, scope)) {
            all.extend(finder.entries(files, scope)?);
        }
    }
    // A change can add or remove what marks a cluster, which then shows as the directory above it.
    if all.iter().any(|entry| entry != scope && path::contains(scope, entry)) {
        all.remove(scope);
    }
    Ok(Vec::from_iter(all))
}

/// One cluster that goes as another comes is one whose directory moves.
fn join_moved(clusters: &mut Vec<ClusterSides>) {
    let lacking =
        |side: fn(&ClusterSides) -> bool| Vec::from_iter((0..clusters.len()).filter(|at| side(&clusters[*at])));
    if let (&[gone], &[new]) = (&lacking(|it| it.head.is_none())[..], &lacking(|it| it.base.is_none())[..]) {
        clusters[new].base = clusters[gone].base.take();
        clusters.remove(gone);
    }
}

fn with_flags(mut from_file: Options, flags: &FluxOptions) -> Options {
    from_file.api_versions.extend(flags.listed_api_versions());
    Options {
        kube_version: flags.kube_version.clone().or(from_file.kube_version),
        flux_version: flags.flux_version.clone().or(from_file.flux_version),
        infers_api_versions: flags.infer_api_versions || from_file.infers_api_versions,
        strict_substitutions: flags.strict_substitutions,
        enables_dns: flags.enable_dns,
        ignores_chart_digests: flags.disable_chart_digest_tracking,
        may_be_missing: flags.allow_missing_kinds.clone(),
        ..from_file
    }
}

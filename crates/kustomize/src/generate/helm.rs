//! `helmCharts`: finds each chart and its values, and has the host render it.

use forelook_golang::path::clean;
use forelook_tree::{Bytes, path};
use forelook_yaml::{Dialect, Map, Value, to_yaml};

use crate::error::{Error, Result, Site, each, fail};
use crate::host::{ChartPull, HelmChart};
use crate::loader::File;
use crate::patch::merge::merge;
use crate::resource::{FROM_HELM, Resource};
use crate::{Layer, manifest, round_trip};

/// An entry of the deprecated `helmChartInflationGenerator` as one of `helmCharts`.
pub fn modernize(old: &Value) -> Value {
    let renames = [
        ("chartName", "name"),
        ("chartVersion", "version"),
        ("chartRepoUrl", "repo"),
        ("values", "valuesFile"),
        ("valuesLocal", "valuesInline"),
        ("valuesMerge", "valuesMerge"),
        ("releaseName", "releaseName"),
    ];
    renames.into_iter().filter_map(|(from, to)| Some((to, old.get(from)?.clone()))).collect::<Map>().into()
}

pub fn inflate(layer: &Layer, fields: &Value, chart_home: &str, namespace: &str, site: &Site) -> Result<Vec<Resource>> {
    let host = layer.context.host;
    if !host.allows_helm() {
        fail!("Helm charts in a kustomization need `--enable-helm`, which Flux never gives");
    }
    let [name, version, repository] = ["name", "version", "repo"].map(|field| fields[field].text());
    if name.is_empty() {
        fail!("a chart needs a `name`");
    }
    let is_on = |flag| fields[flag] == Value::Bool(true);
    let home = if chart_home.is_empty() { "charts" } else { chart_home };
    let versioned =
        if version.is_empty() || repository.is_empty() { String::new() } else { format!("{name}-{version}/") };
    let local = format!("{home}/{versioned}{name}");
    let in_tree = layer.loader.find_directory(&local, layer.context.options);
    let pulled = match in_tree {
        Some(_) => None,
        None if repository.is_empty() => fail!("there is no chart at `{local}`, and no `repo` to pull it from"),
        None => {
            Some(host.pull_chart(ChartPull { repository, name, version, devel: is_on("devel") }).map_err(Error::new)?)
        }
    };
    let default_values = format!("{local}/values.yaml");
    let values_path = Some(fields["valuesFile"].text()).filter(|path| !path.is_empty()).unwrap_or(&default_values);
    // kustomize unpacks a pulled chart into the tree, where `valuesFile` can name its files.
    let base = match (&pulled, path::strip(&clean(&local), &clean(values_path))) {
        (Some(files), Some(within)) => File::read(files, &path::child(name, within)),
        _ => layer.read(values_path),
    };
    let base = base.map_err(|error| error.in_field("valuesFile"))?;
    let mut values = vec![(base.site.file.clone(), combine_values(&base, fields, layer)?)];
    each(fields, "additionalValuesFiles", |path| {
        layer.read(path.text()).map(|file| values.push((file.site.file, file.bytes)))
    })?;
    let chart = HelmChart {
        files: pulled.as_ref().unwrap_or(layer.loader.files()),
        directory: in_tree.as_deref().unwrap_or(name),
        release_name: fields["releaseName"].text(),
        name_template: fields["nameTemplate"].text(),
        namespace: Some(fields["namespace"].text()).filter(|own| !own.is_empty()).unwrap_or(namespace),
        values,
        api_versions: fields["apiVersions"].items().iter().map(Value::text).collect(),
        kube_version: fields["kubeVersion"].text(),
        include_crds: is_on("includeCRDs"),
        skip_hooks: is_on("skipHooks"),
        skip_tests: is_on("skipTests"),
    };
    let rendered = host
        .render_chart(&chart)
        .map_err(Error::new)
        .and_then(|text| manifest::read_inline(&text, site, layer.context));
    let mut resources = rendered.map_err(|error| error.about(format_args!("chart {name}")))?;
    resources.iter_mut().for_each(|resource| resource.annotate(FROM_HELM, "true"));
    Ok(resources)
}

/// The values file and `valuesInline`, combined as `valuesMerge` says.
fn combine_values(file: &File, fields: &Value, layer: &Layer) -> Result<Bytes> {
    let (mut inline, mode) = (fields["valuesInline"].clone(), fields["valuesMerge"].text());
    match mode {
        "" | "override" | "merge" | "replace" if inline.entries().is_empty() => return Ok(file.bytes.clone()),
        "replace" => return Ok(to_yaml(&inline).into()),
        "" | "override" | "merge" => round_trip::spell_as_yaml(&mut inline),
        _ => fail!("`valuesMerge` must be override, merge or replace"),
    }
    let from_file =
        forelook_yaml::parse(&file.text()?, Dialect::Kustomize).map_err(|error| Error::syntax(&error, &file.site))?;
    let (mut combined, winner) =
        if mode == "merge" || from_file.is_null() { (inline, from_file) } else { (from_file, inline) };
    if !winner.is_null() {
        merge(&mut combined, winner, &layer.context.openapi).map_err(|error| error.about("valuesInline"))?;
    }
    round_trip::decode(&mut combined).map_err(|error| error.about("values"))?;
    Ok(to_yaml(&combined).into())
}

mod recorded;
mod releases;
mod set;

use forelook_helm::{Chart, Error, File, NoHost, Options, Rendered, render, values};

const CHART_YAML: &str = "{apiVersion: v2, name: top, version: 1.0.0}";

fn chart(files: &[(&str, &str)]) -> Chart {
    let files = [("Chart.yaml", CHART_YAML)].iter().chain(files).map(|(path, text)| File::new(*path, text.to_string()));
    Chart::from_files(files.collect()).unwrap()
}

fn options() -> Options {
    Options::new("release-name", "default")
}

fn rendered(chart: &Chart, values: &str, options: &Options) -> Result<Rendered, Error> {
    render(chart, &values::read("values.yaml", values.to_owned().into())?, options, &NoHost)
}

fn texts(rendered: &Rendered) -> Vec<&str> {
    rendered.manifests.iter().map(|manifest| str::from_utf8(&manifest.text).unwrap()).collect()
}

use forelook_object::{Failure, Object, ObjectId, State};
use forelook_project::{Options, Rendering};
use forelook_render::Purpose;
use forelook_source::{Settings, Sources};
use forelook_tree::Files;
use forelook_yaml::{Value, json};

/// A chart's template that shows what it was given.
pub const ECHO: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  values: {{ toJson .Values | quote }}
  namespace: {{ quote .Release.Namespace }}
  version: {{ .Capabilities.KubeVersion.Version }}
";

pub fn plan() -> Options<'static> {
    Options::new(Purpose::Plan)
}

/// Later files replace earlier ones.
pub fn try_render(files: &[(&str, &str)], options: &Options) -> Result<Rendering, Box<Failure>> {
    let files = Files::from_iter(files.iter().map(|(path, content)| (*path, content.to_string())));
    forelook_project::render(&files, "tazuna.yaml", &Sources::new(Settings::default()), options).map_err(Box::new)
}

/// The one Manifest `app`, with these options and this helmfile, beside which is the chart `./echo`.
pub fn helmfile(settings: &str, helmfile: &str, more: &[(&str, &str)], options: &Options) -> Rendering {
    let project =
        format!("spec:\n  manifests:\n  - {{name: app, type: helmfile, path: app, helmfile: {{{settings}}}}}");
    let files = [
        ("tazuna.yaml", project.as_str()),
        ("app/helmfile.yaml", helmfile),
        ("app/echo/Chart.yaml", "{apiVersion: v2, name: echo, version: 1.0.0}"),
        ("app/echo/templates/echo.yaml", ECHO),
    ];
    try_render(&[&files, more].concat(), options).unwrap()
}

#[track_caller]
pub fn objects(rendering: &Rendering) -> Vec<&Object> {
    rendering.producers.iter().for_each(|producer| assert_eq!(producer.state, State::Rendered));
    rendering.producers.iter().flat_map(|producer| &*producer.objects).collect()
}

#[track_caller]
pub fn ids(rendering: &Rendering) -> Vec<String> {
    objects(rendering).iter().map(|object| ObjectId::of(&object.value).to_string()).collect()
}

/// The values that the first release was given.
#[track_caller]
pub fn values(rendering: &Rendering) -> Value {
    json::parse(objects(rendering)[0].value["data"]["values"].text()).unwrap()
}

pub fn yaml(text: &str) -> Value {
    forelook_yaml::parse(text, forelook_yaml::Dialect::Kubernetes).unwrap()
}

/// `FILE:LINE: MESSAGE`, and then the notes and the advice.
pub fn describe(Failure { message, origin, notes, unreachable, .. }: &Failure) -> String {
    let place = origin.as_ref().map(|at| format!("{}:{}: ", at.file, at.line.map_or("?".into(), |it| it.to_string())));
    let more = notes.iter().chain(unreachable.iter().map(|host| &host.advice));
    more.fold(place.unwrap_or_default() + message, |text, note| text + "\n" + note)
}

/// Why the first Manifest failed.
#[track_caller]
pub fn failure(rendering: &Rendering) -> String {
    let State::Failed(failure) = &rendering.producers[0].state else { panic!("it rendered") };
    describe(failure)
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

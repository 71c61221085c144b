//! What forelook adds to Helm: stand-ins, the host, errors and the record of reads.

use std::cell::Cell;

use forelook_helm::{Chart, File, Host, Lookup, Options, Used, render};
use forelook_tree::Bytes;
use forelook_yaml::{Map, Value};

use crate::{chart, options, rendered, texts};

const DRAW: &str = "a: {{ randAlphaNum 20 }}";

fn first_text(chart: &Chart, options: &Options) -> String {
    texts(&rendered(chart, "", options).unwrap())[0].into()
}

#[test]
fn stand_ins_depend_on_the_release_and_the_seed_but_not_on_other_templates() {
    let alone = chart(&[("templates/a.yaml", DRAW)]);
    let drawn = first_text(&alone, &options());
    assert_eq!(first_text(&chart(&[("templates/a.yaml", DRAW), ("templates/b.yaml", DRAW)]), &options()), drawn);
    for other in [
        Options::new("other", "default"),
        Options::new("release-name", "other"),
        Options { seed: Some(1), ..options() },
        Options { seed: None, ..options() },
    ] {
        assert_ne!(first_text(&alone, &other), drawn);
    }
}

#[test]
fn a_render_says_what_it_drew_on() {
    let used = |template| rendered(&chart(&[("templates/a.yaml", template)]), "", &options()).unwrap().used;
    assert_eq!(used(r#"a: {{ date "2006" 0 }}"#), Used::default());
    assert_eq!(used(r#"a: {{ tpl "{{ uuidv4 }}" . }}"#), Used { randomness: true, ..Used::default() });
    assert_eq!(used("a: {{ now.Unix }}"), Used { clock: true, ..Used::default() });
    assert_eq!(used(r#"a: {{ lookup "v1" "Pod" "" "" | len }}"#), Used { lookup: true, ..Used::default() });
}

#[derive(Default)]
struct Cluster {
    downloads: Cell<usize>,
}

impl Host for Cluster {
    fn lookup(&self, request: Lookup) -> Result<Option<Map>, String> {
        Ok((request.name == "there").then(|| Map::from([("kind", Value::from(request.kind))])))
    }

    fn fetch_schema(&self, url: &str) -> Result<Bytes, String> {
        self.downloads.update(|count| count + 1);
        match url {
            "https://example.com/a/one.json" => Ok(r#"{"$ref": "two.json#/$defs/named"}"#.into()),
            "https://example.com/a/two.json" => Ok(r#"{"$defs": {"named": {"required": ["name"]}}}"#.into()),
            _ => Err("not found".into()),
        }
    }
}

#[test]
fn the_host_answers_lookups() {
    let template = r#"a: {{ (lookup "v1" "Secret" "ns" "there").kind }} {{ lookup "v1" "Secret" "ns" "not" }}"#;
    let rendered = render(&chart(&[("templates/a.yaml", template)]), &Map::new(), &options(), &Cluster::default());
    assert_eq!(texts(&rendered.unwrap()), ["a: Secret map[]"]);
}

#[test]
fn remote_schemas_are_asked_for_in_every_render() {
    let (chart, host) =
        (chart(&[("values.schema.json", r#"{"$ref": "https://example.com/a/one.json"}"#)]), Cluster::default());
    assert_eq!(render(&chart, &Map::new(), &options(), &host).unwrap_err().notes, [".Values must have `name`"]);
    render(&chart, &Map::from([("name", Value::Null)]), &options(), &host).unwrap();
    assert_eq!(host.downloads.get(), 4);
}

#[test]
fn a_schema_cannot_read_files_or_loop() {
    let refusal = |schema| rendered(&chart(&[("values.schema.json", schema)]), "", &options()).unwrap_err().message;
    assert!(refusal(r#"{"$ref": "../etc/other.json"}"#).contains("only http and https"));
    let looped = std::thread::Builder::new().stack_size(48 << 20).spawn(move || refusal(r##"{"$ref": "#"}"##));
    assert!(looped.unwrap().join().unwrap().contains("refers to itself"));
}

#[test]
fn schema_problems_name_every_path_and_quote_no_value() {
    let schema = r#"{"properties": {"list": {"items": {"type": "integer"}}, "word": {"pattern": "^a"}}}"#;
    let error = rendered(&chart(&[("values.schema.json", schema)]), "{list: [1, hunter2], word: hunter2}", &options());
    let expected = [r#".Values.list[1] must be of type "integer", not a string"#, ".Values.word must match `^a`"];
    assert_eq!(error.unwrap_err().notes, expected);
}

#[test]
fn an_error_has_its_place_its_callers_and_the_nil_path() {
    let helpers = "{{ define \"tag\" }}\n{{ .image.tag }}{{ end }}";
    let chart = chart(&[("templates/_h.tpl", helpers), ("templates/a.yaml", "\n\n{{ include \"tag\" .Values.web }}")]);
    let error = rendered(&chart, "web: {port: 1}", &options()).unwrap_err();
    let place = error.place.unwrap();
    assert_eq!(
        (&*place.file, place.line(), &place.text[place.span.clone()]),
        ("top/templates/_h.tpl", 2, &b".image.tag"[..])
    );
    let notes = ["`.Values.web.image` is not set", "in the template \"tag\"", "included from top/templates/a.yaml:3"];
    assert_eq!(error.notes, notes);
}

#[test]
fn an_error_does_not_show_the_text_given_to_tpl() {
    let chart = chart(&[("templates/a.yaml", "{{ tpl .Values.text . }}")]);
    let error = rendered(&chart, "text: 'hunter2 {{ end }}'", &options()).unwrap_err();
    assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
}

#[test]
fn unread_values_are_found() {
    let template = "a: {{ .Values.one.read }} {{ toJson .Values.whole }} {{ (deepCopy .Values).copied.read }}";
    let chart = chart(&[
        ("templates/a.yaml", template),
        ("charts/sub/Chart.yaml", "{name: sub, version: 1.0.0}"),
        ("charts/sub/templates/a.yaml", "a: {{ .Values.global.read }}"),
    ]);
    let text = "{one: {read: 1, not: 1}, whole: {a: {b: 1}}, copied: {read: 1, not: 1}, global: {read: 1, not: 1}, not: {a: 1}}";
    let read = rendered(&chart, text, &Options { record_reads: true, ..options() }).unwrap().values_read.unwrap();
    let unread = read.unread(&forelook_helm::values::read("", text.into()).unwrap());
    assert_eq!(
        Vec::from_iter(unread.iter().map(|path| path.join("."))),
        ["copied.not", "global.not", "not", "one.not"]
    );
}

#[test]
fn variants_leave_the_original_alone() {
    let metadata = "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: sub, version: 1.x}]}";
    let template = r#"a: {{ .Chart.Version }} {{ .Values.x }} {{ len .Subcharts }}{{ $_ := set .Values "x" 0 }}"#;
    let original = chart(&[("Chart.yaml", metadata), ("values.yaml", "x: 1"), ("templates/a.yaml", template)]);
    assert_eq!(Vec::from_iter(original.missing_dependencies().map(|dependency| &dependency.name)), ["sub"]);
    let whole = original
        .with_subchart(Chart::from_files(vec![File::new("Chart.yaml", "{name: sub, version: 1.1.0}")]).unwrap());
    let variant = whole.with_version("1.0.0+abc").with_default_values(Map::from([("x", Value::Int(2))]));
    let outputs = [&whole, &variant, &whole].map(|chart| first_text(chart, &options()));
    assert_eq!(outputs, ["a: 1.0.0 1 1", "a: 1.0.0+abc 2 1", "a: 1.0.0 1 1"]);
}

#[test]
fn objects_are_parsed_on_request() {
    let chart = chart(&[("templates/a.yaml", "kind: Pod\nspec: {n: 1, size: 2}")]);
    let rendered = rendered(&chart, "", &Options { parse_objects: true, ..options() }).unwrap();
    assert_eq!(rendered.manifests[0].object.as_ref().unwrap()["spec"]["size"], Value::Int(2));
}

#[test]
fn oversized_and_overnested_charts_are_refused() {
    let refusal = |files| Chart::from_files(files).err().unwrap().message;
    let nested = (0..40).map(|depth| File::new(format!("{}Chart.yaml", "charts/a/".repeat(depth)), crate::CHART_YAML));
    assert!(refusal(nested.collect()).contains("subchart nesting"));
    let mut tree = forelook_tree::MemoryTree::default();
    tree.insert("Chart.yaml", crate::CHART_YAML);
    tree.insert("big", vec![0; 6 << 20]);
    assert!(Chart::from_directory(&forelook_tree::Files::new(tree), "").err().unwrap().message.contains("file size"));
}

#[test]
fn the_indentation_of_a_deep_string_counts_as_output() {
    let template = "{{ $v := repeat 1000000 .Values.piece }}{{ range 900 }}{{ $v = list $v }}{{ end }}{{ toYaml $v }}";
    for values in [r#"piece: "a ""#, r#"piece: "a\n""#] {
        let error = rendered(&chart(&[("templates/a.yaml", template)]), values, &options()).unwrap_err();
        assert!(error.message.contains("limit exceeded on output size"), "{}", error.message);
    }
}

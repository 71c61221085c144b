//! `build`, `get` and `init`.

use forelook_source::testing::{Registry, chart_archive};
use forelook_tree::Files;

use crate::example::RELEASE;
use crate::support::{Outcome, Sandbox};

fn kinds(outcome: Outcome) -> Vec<String> {
    let mut kinds: Vec<_> = outcome.json().items().iter().map(|object| object["kind"].text().to_owned()).collect();
    kinds.sort();
    kinds.dedup();
    kinds
}

#[test]
fn the_bytes_depend_on_neither_time_zone_nor_threads_nor_cache() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: dice}\ndata:\n  \
        a: {{ list (now | date \"2006-01-02 15:04 MST\") (randAlphaNum 9 | shuffle) uuidv4 | toJson | quote }}\n  \
        b: {{ (genCA \"root\" 1).Cert | quote }}\n";
    let (sandbox, registry) = (Sandbox::example(), Registry::default());
    registry.add_chart("dice", "1.0.0", chart_archive("dice", "1.0.0", &[("templates/map.yaml", template)]));
    let server = registry.serve();
    let source = format!("url: 'oci://{}/charts/dice', insecure: true, ref: {{tag: 1.0.0}}", server.host());
    let metadata = "metadata: {name: dice, namespace: shop}";
    sandbox.write(
        "infrastructure/dice.yaml",
        format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\n{metadata}\nspec: {{{source}}}\n---\n\
             apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n{metadata}\n\
             spec: {{chartRef: {{kind: OCIRepository, name: dice}}}}\n"
        ),
    );
    let build = |zone: &str, flags: &[&str]| Outcome::of(sandbox.command(&["build"]).args(flags).env("TZ", zone));
    let first = build("UTC", &["--no-cache", "--concurrency", "1"]).succeeded();
    assert!(first.contains("2020-01-01 00:00 UTC") && first.contains("forelook/stand-ins: data.a,data.b"), "{first}");
    assert_eq!(build("Asia/Kolkata", &["--concurrency", "8"]).succeeded(), first);
    assert_eq!(build("America/Lima", &["--offline"]).succeeded(), first);

    let cache = sandbox.path("../home/.cache/forelook");
    let entries = Files::directory(&cache).walk("").unwrap();
    assert!(entries.iter().any(|entry| entry.starts_with("releases-")));
    entries.iter().for_each(|entry| std::fs::write(cache.join(entry), "damaged").unwrap());
    assert_eq!(build("UTC", &[]).succeeded(), first);
}

#[test]
fn kind_filters_apply_to_every_producer() {
    let sandbox = Sandbox::example();
    assert!(!kinds(sandbox.forelook("build -o json")).contains(&"Secret".into()));
    assert!(kinds(sandbox.forelook("build -o json --skip-kinds=")).contains(&"Secret".into()));
    assert!(!sandbox.forelook("build --skip-kinds Deployment").succeeded().contains("\nkind: Deployment"));
    assert_eq!(kinds(sandbox.forelook("build -o json --only-kinds Secret,Service")), ["Secret", "Service"]);
    assert_eq!(kinds(sandbox.forelook("build ks tillbox -o json")), ["HelmRelease"]);
    assert!(sandbox.forelook("build hr nobody").failed().contains("no HelmRelease named `nobody`"));
}

#[test]
fn every_failure_is_reported_and_nothing_printed_unless_asked() {
    let sandbox = Sandbox::example();
    sandbox.write("apps/quillpad/app/volume.yaml", "apiVersion: v1\nkind: [\n");
    sandbox.edit(RELEASE, "web-service", "nowhere");
    sandbox.write("charts/web-service/templates/bad.yaml", "\n{{ .Values.no.such }}");
    let outcome = sandbox.forelook("build");
    assert_eq!(outcome.stdout, "");
    let errors = outcome.failed();
    for part in
        ["quillpad", "volume.yaml:", "HelmRelease shop/tillbox", "nowhere", "charts/web-service/templates/bad.yaml:2"]
    {
        assert!(errors.contains(part), "{part} in {errors}");
    }
    let outcome = sandbox.forelook("build --keep-going");
    assert!(outcome.stdout.contains("kind: StorageClass") && outcome.code == 1);
}

#[test]
fn an_output_directory_loses_only_what_an_earlier_build_wrote() {
    let sandbox = Sandbox::example();
    sandbox.write("../out/mine.txt", "");
    let written = || {
        sandbox.forelook("build --output-dir ../out").succeeded();
        Files::directory(sandbox.path("../out")).walk("").unwrap().join("\n")
    };
    assert!(written().contains("quillpad/Deployment_"));
    sandbox.edit("apps/kustomization.yaml", "  - quillpad/flux.yaml\n", "");
    let files = written();
    assert!(!files.contains("quillpad") && files.contains("mine.txt"), "{files}");
}

#[test]
fn get_lists_producers_and_images() {
    let sandbox = Sandbox::example();
    assert_eq!(sandbox.forelook("get hr -o name").succeeded(), "catalog\ntillbox\n");
    assert!(sandbox.forelook("get ks").succeeded().starts_with("NAMESPACE      NAME              PATH\n"));
    assert_eq!(sandbox.forelook("get ks apps -o json").json().items()[0]["path"].text(), "./apps");
    assert!(sandbox.forelook("get images -o name").succeeded().contains("registry.example.com/tillbox:2.3.0\n"));
}

#[test]
fn init_writes_a_stub_that_makes_the_build_pass() {
    let sandbox = Sandbox::example();
    sandbox.edit(RELEASE, "  values:", "  valuesFrom: [{kind: Secret, name: from-terraform}]\n  values:");
    assert!(sandbox.forelook("build").failed().contains("from-terraform is not in the repository"));
    sandbox.forelook("init").succeeded();
    sandbox.forelook("build").succeeded();
    assert!(sandbox.forelook("init").failed().contains("nothing was written"));

    sandbox.write(".forelook.yaml", "kubeVerison: '1.30'\n");
    assert!(sandbox.forelook("build").failed().contains("kubeVerison"));
}

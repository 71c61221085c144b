//! What each format looks like, what fits in it, and that text stays text.

use std::path::Path;

use forelook_diff::{Context, Format, Options, Report, Resolved, Style, Warning, compare};
use forelook_object::{Origin, State};

use crate::support::*;

/// A pull request that bumps a chart and an image, changes a Secret and a file, and removes an app with a volume.
fn pull_request() -> Report {
    let side = |is_head: bool| {
        let pick = |old, new| if is_head { new } else { old };
        let version = pick("4.9.2", "5.0.0");
        let labels = format!("labels: {{helm.sh/chart: till-{version}}}");
        let file: String =
            (1..=20).map(|n| format!("setting{n}: {}\\n", if n == 9 { pick("60", "90") } else { "true" })).collect();
        let container = pick(
            "image: 'registry.example/till:2.3.0', args: [--port=80]",
            "image: 'registry.example/till:2.3.1', args: [--port=80, --strict-sni]",
        );
        let reloads = format!("{labels}, annotations: {{secret.reloader.stakater.com/reload: till-db}}");
        let chart = workload(&reloads, "", container)
            + &annotated("ConfigMap", "till", &labels, &format!("data: {{till.yaml: \"{file}\"}}"))
            + &annotated("Service", "till", &labels, "")
            + &annotated("batch/v1/Job", "migrate", "annotations: {helm.sh/hook: pre-upgrade}", "");
        let till = release(version, &format!("chart: {{spec: {{version: {version}}}}}"), &chart);
        let secret = manifest(
            "Secret",
            "till-db",
            pick("stringData: {password: old}", "stringData: {password: new, replica-url: db}"),
        );
        let budget = manifest("policy/v1/PodDisruptionBudget", "till", "spec: {minAvailable: 1}");
        let shop =
            kustomization("shop", &(secret + pick("", &budget))).parent_of(&till).edited("apps/shop/secret.yaml");
        let mut notes =
            kustomization("notes", &(claim("", "storageClassName: fast") + &manifest("Service", "notes", "")));
        notes.declaration.origin = Some(Origin { file: "apps/notes/ks.yaml".into(), line: Some(2) });
        let storage = kustomization("storage", &manifest("storage.k8s.io/v1/StorageClass", "fast", ""));
        let mut producers = under_root([shop, storage].into_iter().chain((!is_head).then_some(notes)));
        producers.push(till);
        producers
    };
    let context = Context {
        is_plan: false,
        base: "origin/main 3f2a91c".into(),
        head: "working tree".into(),
        changed_files: Some(4),
        unread_files: vec!["README.md".into()],
        assumptions: vec!["Kubernetes 1.34".into()],
        resolved: vec![Resolved { reference: "till 5.x".into(), revision: "5.0.0".into() }],
        warnings: vec![Warning { code: "UnresolvedSubstitution".into(), message: "${REGION} is not set".into() }],
    };
    let clusters = ["prod-east", "prod-west"].map(|name| cluster(name, side(false), side(true)));
    compare(&clusters, &Options { context, ..Options::default() })
}

/// A report with `text` in a name, a key, a value, an embedded file and an error.
fn hostile(text: &str) -> Report {
    let with_text = |file: String| {
        kustomization("till", &config_map("a", "")).edited(text).each_object(|object| {
            let body = object.value.make_map();
            body.entry("metadata").make_map().insert("name", text);
            body.insert(text, format!("{text}\n{file}\n"));
            body.insert("inline", format!("{text}{file}"));
        })
    };
    let broken = kustomization("other", "");
    diff([with_text("old".into()), broken.clone()], [with_text("new".into()), broken.failing(text)])
}

const HOSTILE: &str = "</script></details><img src=x onerror=document.title='run'>{{style}}\n```\n::error::x ##[error]y\n\
                       \u{1b}[2J\u{9b}\u{202e}\r@team [a](//a.example) **b** `c`\n/merge";

#[test]
fn every_format_matches_its_expected_file() {
    let report = pull_request();
    for (name, format) in Format::ALL.iter().filter(|(_, format)| *format != Format::Html) {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/report/expected/{name}.txt"));
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            std::fs::write(&path, report.text(*format)).unwrap();
        }
        let expected = std::fs::read_to_string(&path).unwrap();
        assert_eq!(report.text(*format), expected, "if the change is meant, run again with UPDATE_EXPECTED=1");
    }
}

#[test]
fn colour_adds_nothing_but_escape_sequences() {
    let report = pull_request();
    let coloured = report.render(Format::Human, &Style { color: true, ..Style::default() });
    let plain: String = format!("m{coloured}").split('\u{1b}').map(|piece| piece.split_once('m').unwrap().1).collect();
    assert_eq!((coloured.len() > plain.len(), plain), (true, report.human()));
}

#[test]
fn context_lines_can_be_chosen() {
    let text = pull_request().render(Format::Diff, &Style { context_lines: 0, ..Style::default() });
    assert_contains(&text, "@@ -12,1 +12,1 @@\n-    setting9: 60\n+    setting9: 90\n\n");
}

fn huge() -> Report {
    let side = |value: &str| {
        (0..900).map(|n| config_map(&format!("c{n}"), &format!("k: {}{n}", value.repeat(40)))).collect::<String>()
    };
    edit(&(side("a") + &claim("", "")), &side("b"))
}

#[test]
fn a_comment_fits_with_its_dangers_first_and_counts_what_is_left_out() {
    let comment = huge().text(Format::Markdown);
    let folds = comment.matches("<details>").count();
    assert!((60_000..=65_000).contains(&comment.len()), "{}", comment.len());
    assert!(comment.find("DATA LOSS").unwrap() < comment.find("<details>").unwrap());
    assert_eq!((comment.matches("</details>").count(), comment.matches("\n```").count()), (folds, 2 * folds));
    assert_contains(&comment, &format!("Left out to fit the size limit: {} objects.", 901 - folds));
    assert_contains(&comment, "Checked: everything");
}

#[test]
fn a_limit_binds_every_text_format_and_leaves_the_full_reports_whole() {
    let report = huge();
    for limit in [1, 150, 2000] {
        let style = Style { limit_bytes: Some(limit), ..Style::default() };
        for (name, format) in Format::ALL {
            let text = report.render(*format, &style);
            match format {
                Format::Json | Format::Html => assert_eq!(text, report.text(*format)),
                _ => assert!(
                    (1..=limit).contains(&text.len()) && (limit < 2000 || text.contains("DATA LOSS")),
                    "{name}: {text}"
                ),
            }
        }
    }
}

#[test]
fn text_cannot_steer_a_terminal_or_a_runner() {
    let report = hostile(HOSTILE);
    let texts = Format::ALL.iter().map(|(_, format)| report.text(*format));
    for text in texts.chain([report.render_footer(), report.render_failures(&Style::default())]) {
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']) && !text.contains("##["), "{text}");
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::") || line.starts_with("/merge")), "{text}");
    }
    assert_eq!(report.json()["changes"].items()[0]["name"].text(), HOSTILE);
}

#[test]
fn text_cannot_end_a_code_fence() {
    let file = |line| manifest("ConfigMap", "a", &format!(r#"data: {{k: "```\n{line}\n"}}, top: "```\n{line}\n""#));
    let report = edit(&file("old"), &file("new"));
    for format in [Format::Diff, Format::Github, Format::Gitlab, Format::Gitea] {
        let is_fence = |line: &str| line.trim_start().starts_with("```") && !line.starts_with("    ");
        assert!(!report.text(format).lines().any(is_fence), "{}", report.text(format));
    }
    assert_contains(&report.text(Format::Markdown), "\n````diff\n");
}

#[test]
fn text_is_only_ever_code_in_markdown() {
    let comment = hostile(HOSTILE).text(Format::Markdown);
    assert_contains(&comment, "@team` `[a](//a.example`) `**b**` `` `c` ``");
    assert_contains(&comment, "<summary><code>~ ConfigMap &lt;/script&gt;&lt;/details&gt;&lt;img src=x");
}

#[test]
fn text_cannot_leave_the_pages_data() {
    let page = hostile(HOSTILE).text(Format::Html);
    assert_eq!((page.matches("</script>").count(), page.contains("<img"), page.contains("http://")), (2, false, false));
}

#[test]
fn an_unaffected_cluster_gives_only_a_footer() {
    let side = || [release("1.0.0", "", "").in_state(State::Unaffected), kustomization("a", "")];
    let footer = diff(side(), side()).render_footer();
    assert_eq!(footer, "Checked: everything this change reaches. 1 release and 1 Kustomization unaffected.\n");
}

#[test]
#[ignore = "needs Chromium and Node.js; scripts/check-page runs it"]
fn the_page_works_in_a_browser() {
    let pages = Path::new(env!("CARGO_TARGET_TMPDIR")).join("page");
    std::fs::create_dir_all(&pages).unwrap();
    for (name, report) in [("pull-request", pull_request()), ("hostile", hostile(HOSTILE)), ("huge", huge())] {
        std::fs::write(pages.join(format!("{name}.html")), report.text(Format::Html)).unwrap();
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/browser/report.test.js");
    assert!(std::process::Command::new("node").arg(script).env("PAGES", pages).status().unwrap().success());
}

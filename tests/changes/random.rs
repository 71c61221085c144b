//! Changed-only equals a full render, on random repositories with random edits.
//!
//! A repository follows from named choices, and an edit changes a few of them. `CASES=5000` tries more seeds.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::support::*;

const DEFAULT_CASES: u64 = 300;
const GROUPS: u64 = 2;
const APPS: u64 = 5;
const VERSIONS: [&str; 2] = ["1.0.0", "1.1.0"];

fn hash(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
struct Choices {
    seed: u64,
    edits: HashMap<String, u64>,
    asked: BTreeSet<String>,
}

impl Choices {
    fn below(&mut self, name: impl Into<String>, count: u64) -> u64 {
        let name = name.into();
        let shift = self.edits.get(&name).map_or(0, |edit| 1 + edit % (count - 1));
        let choice = (hash((self.seed, &name)) % count + shift) % count;
        self.asked.insert(name);
        choice
    }

    /// True for one repository in `odds`, and the opposite once edited.
    fn one_in(&mut self, name: impl Into<String>, odds: u64) -> bool {
        let name = name.into();
        let choice = hash((self.seed, &name)).is_multiple_of(odds) != self.edits.contains_key(&name);
        self.asked.insert(name);
        choice
    }

    fn text(&mut self, name: impl Into<String>, odds: u64, text: &str) -> String {
        if self.one_in(name, odds) { text.into() } else { String::new() }
    }

    fn word(&mut self, name: impl Into<String>) -> String {
        format!("w{}", self.below(name, 3))
    }

    fn version(&mut self, name: impl Into<String>) -> &'static str {
        VERSIONS[self.below(name, 2) as usize]
    }
}

fn repository(choose: &mut Choices, charts: &Charts) -> Repo {
    let mut repo = Repo::default();
    repo.add("README.md", choose.word("readme"));
    repo.add(".sourceignore", choose.text("ignore extras", 6, "extra.yaml\n"));
    repo.add("cluster/root.yaml", choose.text("root", 2, &kustomization("flux-system", "cluster", "")));
    repo.add("cluster/sources.yaml", charts.repository() + &charts.shared(choose.version("shared chart")));
    repo.add("cluster/settings.yaml", config_map("settings", &format!("WORD: {}", choose.word("setting"))));
    add_shared_files(&mut repo, choose);
    for group in 0..GROUPS {
        let variables =
            "{substituteFrom: [{kind: ConfigMap, name: settings}, {kind: ConfigMap, name: late, optional: true}]}";
        let patch = format!("- {{op: add, path: /spec/postBuild, value: {variables}}}");
        let patches = format!("patches: [{{target: {{kind: Kustomization}}, patch: '{patch}'}}]");
        let patches = choose.text(format!("group{group} patches"), 2, &patches);
        // The second group may lie inside the first.
        let parent = if group > 0 && choose.one_in("nested", 2) { "groups/0" } else { "cluster" };
        repo.add(
            format!("{parent}/group{group}.yaml"),
            kustomization(&format!("group{group}"), &format!("groups/{group}"), &patches),
        );
        repo.add(format!("groups/{group}/mistake.yaml"), choose.text(format!("group{group} broken"), 15, "kind: ["));
    }
    (0..APPS).for_each(|app| add_app(&mut repo, choose, &format!("app{app}")));
    repo
}

fn add_shared_files(repo: &mut Repo, choose: &mut Choices) {
    repo.add("base/kustomization.yaml", "resources: [map.yaml]\n");
    repo.add("base/map.yaml", config_map("base", &format!("a: {}", choose.word("base"))));
    let annotation = format!("kind: Component\ncommonAnnotations: {{note: {}}}\n", choose.word("component"));
    repo.add("component/kustomization.yaml", annotation);
    let dependency = "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]";
    repo.add("charts/own/Chart.yaml", format!("apiVersion: v2\nname: own\nversion: 1.0.0\n{dependency}\n"));
    repo.add("charts/own/values.yaml", format!("default: {}\n", choose.word("chart default")));
    repo.add("charts/own/templates/map.yaml", format!("{APP_TEMPLATE}word: {{{{ include \"word\" . }}}}\n"));
    if choose.one_in("chart template", 3) {
        repo.add("charts/own/templates/more.yaml", config_map("{{ .Release.Name }}-more", ""));
    }
    repo.add("charts/lib/Chart.yaml", "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n");
    let word = format!("{{{{ define \"word\" }}}}{}{{{{ end }}}}", choose.word("library"));
    repo.add("charts/lib/templates/_word.tpl", word);
}

fn add_app(repo: &mut Repo, choose: &mut Choices, app: &str) {
    let of = |what: &str| format!("{app} {what}");
    if choose.one_in(of("absent"), 8) {
        return;
    }
    let suspend = choose.text(of("suspended"), 15, "suspend: true");
    let declaration = kustomization(app, &format!("apps/{app}"), &suspend);
    repo.add(format!("groups/{}/{app}.yaml", choose.below(of("group"), GROUPS)), declaration);

    let mut files = vec![("release.yaml", app_release(repo, choose, app))];
    files.push((
        "map.yaml",
        config_map(&format!("{app}-own"), &format!("a: '${{WORD:=x}} ${{LATE:=y}} {}'", choose.word(of("map")))),
    ));
    files.extend(choose.one_in(of("extra"), 4).then(|| ("extra.yaml", config_map(&format!("{app}-extra"), ""))));
    files.extend(choose.one_in(of("broken"), 30).then(|| ("broken.yaml", "kind: [".into())));
    if app == "app0" && choose.one_in("late", 2) {
        files.push(("late.yaml", config_map("late", &format!("LATE: {}", choose.word("late word")))));
    }
    if !choose.one_in(of("generated"), 3) {
        let listed: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        let base = choose.text(of("base"), 2, "layer");
        let text = format!("resources: [{}, {base}]\n", listed.join(", "))
            + &choose.text(of("component"), 3, "components: [../../component]\n")
            + &choose.text(of("generator"), 3, &format!("configMapGenerator: [{{name: {app}, files: [data.txt]}}]\n"));
        files.push(("kustomization.yaml", text));
        files.push(("layer/kustomization.yaml", format!("namePrefix: {app}-\nresources: [../../../base]\n")));
        files.push(("data.txt", choose.word(of("data"))));
    }
    files.into_iter().for_each(|(name, text)| repo.add(format!("apps/{app}/{name}"), text));
}

fn app_release(repo: &mut Repo, choose: &mut Choices, app: &str) -> String {
    let of = |what: &str| format!("{app} {what}");
    let remote = |name| remote_chart(name, VERSIONS[(hash((choose.seed, app)) % 2) as usize]);
    let charts = [
        remote("app"),
        remote("maker"),
        remote("spawner"),
        remote("nester"),
        SHARED_CHART.into(),
        local_chart("charts/own"),
    ];
    let chart = &charts[choose.below(of("chart"), charts.len() as u64) as usize];
    if chart.contains("spawner") {
        let data = format!("a: {}", choose.word(of("spawned")));
        repo.add(format!("spawned/{app}/map.yaml"), config_map(&format!("{app}-spawned"), &data));
    }
    // Only from an earlier app, so that no values feed themselves.
    let earlier = (0..APPS).map(|other| format!("app{other}")).take_while(|other| other != app).last();
    let from = earlier.map_or(String::new(), |other| {
        let is_optional = !choose.one_in(of("requires"), 6);
        choose.text(
            of("values from"),
            2,
            &format!("valuesFrom: [{{kind: ConfigMap, name: {other}-made, optional: {is_optional}}}],"),
        )
    });
    let variable = choose.text(of("variable"), 2, "${WORD:=none}");
    let namespace = if choose.one_in(of("namespace"), 4) { "apart" } else { "flux-system" };
    let values = format!("values: {{{app}: '{} {variable}'}}", choose.word(of("value")));
    release(&format!("{namespace}/{app}"), &format!("{chart}, {from} {values}"))
}

#[test]
fn changed_only_equals_a_full_render() {
    let charts = Charts::serve();
    let cases = std::env::var("CASES").map_or(DEFAULT_CASES, |count| count.parse().unwrap());
    let outcome = |seed: u64| {
        let mut choices = Choices { seed, ..Choices::default() };
        let base = repository(&mut choices, &charts);
        let names = Vec::from_iter(choices.asked.clone());
        let edit = |index| (names[hash((seed, index)) as usize % names.len()].clone(), hash((index, seed)));
        choices.edits = (0..=seed % 3).map(edit).collect();
        let head = repository(&mut choices, &charts);
        let compared = std::panic::catch_unwind(|| !changed(&base, &head).changes().is_empty());
        compared.map_err(|_| format!("seed {seed}, editing {:?}", choices.edits.keys()))
    };
    let outcomes: Vec<_> = (0..cases).map(outcome).collect();
    assert_eq!(Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.as_ref().err())), [""; 0]);
    let with_changes = outcomes.iter().filter(|has_changes| **has_changes == Ok(true)).count() as u64;
    assert!(with_changes > cases / 2, "only {with_changes} edits changed anything");
}

//! How producers wait for, block and replace one another.

use forelook_object::State;

use crate::support::*;

/// A Kustomization that builds nothing, in a repository made by [`repo`].
fn idle(name: &str, spec: &str) -> String {
    kustomization(name, "empty", spec)
}

fn repo(manifests: impl IntoIterator<Item = String>) -> Repo {
    Repo::new(manifests).file("empty/kustomization.yaml", "resources: []")
}

#[test]
fn a_dependency_may_appear_last_of_all() {
    let outcome =
        repo([idle("early", "dependsOn: [{name: late}]"), release("maker", "")]).chart(&idle("late", "")).render();
    assert_eq!(outcome.emitted("maker"), ["Kustomization flux-system/late"]);
    assert_eq!(outcome.state("early"), &State::Rendered);
}

#[test]
fn a_missing_or_failed_dependency_blocks_only_what_follows_it() {
    let repo = repo([
        idle("lost", "dependsOn: [{name: absent}]"),
        kustomization("broken", "nowhere", ""),
        idle("second", "dependsOn: [{name: broken}]"),
        idle("third", "dependsOn: [{name: second}]"),
        idle("apart", ""),
    ]);
    let outcome = repo.attempt();
    assert_mentions(&outcome.failure("lost").message, &["Kustomization flux-system/absent"]);
    assert_mentions(&outcome.failure("broken").message, &["nowhere"]);
    assert_eq!([outcome.blocker("second"), outcome.blocker("third")], ["broken"; 2]);
    assert_eq!(outcome.state("apart"), &State::Rendered);
    assert_eq!(repo.supply(idle("absent", "")).attempt().state("lost"), &State::Rendered);
}

#[test]
fn a_cycle_is_reported_once_with_its_members() {
    let ring = [("a", "b"), ("b", "c"), ("c", "a")];
    let outcome = repo(ring.map(|(name, next)| idle(name, &format!("dependsOn: [{{name: {next}}}]")))).attempt();
    assert_mentions(&outcome.failure("c").message, &["cycle", "flux-system/a → flux-system/b → flux-system/c"]);
    assert_eq!([outcome.blocker("a"), outcome.blocker("b")], ["c"; 2]);
}

#[test]
fn five_thousand_kustomizations_with_dense_dependencies_settle() {
    let one = |index: usize| {
        let earlier = (index.saturating_sub(20)..index).map(|earlier| format!("{{name: n{earlier}}}"));
        idle(&format!("n{index}"), &format!("dependsOn: [{}]", Vec::from_iter(earlier).join(", ")))
    };
    let repo = repo((0..5000).map(one));
    let renderer = repo.renderer();
    let outcome = repo.attempt_with(&renderer, repo.revision());
    assert_eq!(outcome.0.producers.iter().filter(|producer| producer.state == State::Rendered).count(), 5001);
    assert_eq!(renderer.progress(), (5001, 5001));
}

#[test]
fn a_ready_expression_sees_metadata_and_a_healthy_status() {
    let attempt = |expression: &str| {
        let metadata = "labels: {release: blue}\n  annotations: {owner: docks}";
        let waiter = idle("waiter", &format!("dependsOn: [{{name: base, readyExpr: \"{expression}\"}}]"));
        repo([waiter, idle("base", "")].map(|manifest| with_metadata(manifest, metadata))).attempt()
    };
    for passing in [
        "dep.metadata.labels['release'] == self.metadata.labels['release']",
        "dep.metadata.annotations.owner == 'docks'",
        "dep.metadata.generation == dep.status.observedGeneration",
        "dep.status.conditions.filter(c, c.type == 'Ready').all(c, c.status == 'True')",
        "dep.status.lastAppliedRevision.startsWith('main')",
    ] {
        assert_eq!(attempt(passing).state("waiter"), &State::Rendered, "{passing}");
    }
    for (failing, reason) in [
        ("dep.metadata.labels.release == 'green'", "is false"),
        ("dep.metadata.labels.stage == 'live'", "reads `stage`"),
        ("dep.metadata ==", "not valid CEL"),
    ] {
        assert_mentions(&attempt(failing).failure("waiter").message, &[reason]);
    }
}

#[test]
fn a_suspended_producer_emits_nothing_and_still_counts_as_ready() {
    let outcome = repo([
        release("paused", "suspend: true"),
        release("follower", "dependsOn: [{name: paused}]"),
        kustomization("frozen", "nowhere", "suspend: true"),
    ])
    .chart(ECHO)
    .render();
    for name in ["paused", "frozen"] {
        assert_eq!((outcome.state(name), outcome.producer(name).objects.len()), (&State::Suspended, 0));
    }
    assert_eq!(outcome.emitted("follower"), ["ConfigMap flux-system/follower"]);
}

#[test]
fn output_that_keeps_changing_its_own_input_is_an_error() {
    let from = "postBuild: {substituteFrom: [{kind: ConfigMap, name: count, optional: true}], substitute: {X: x}}";
    let outcome = repo([kustomization("grows", "grows", from)])
        .file("grows/all.yaml", config_map("count", "TALLY: 'i${TALLY:=}'"))
        .attempt();
    assert_mentions(&outcome.failure("grows").message, &["never settles"]);
}

#[test]
fn of_two_producers_of_one_input_the_first_by_name_wins() {
    let outcome = repo([
        kustomization("b", "b", ""),
        kustomization("a", "a", ""),
        kustomization("user", "user", &variables_from("ConfigMap", "settings")),
    ])
    .file("a/all.yaml", config_map("settings", "FROM: a"))
    .file("b/all.yaml", config_map("settings", "FROM: b"))
    .file("user/all.yaml", config_map("shop/till", "from: '${FROM}'"))
    .render();
    assert_eq!(outcome.data("shop/till"), &yaml("from: a"));
    assert_eq!(outcome.warning_codes(), ["ConflictingProducers"]);
}

#[test]
fn a_root_reads_variables_that_it_emits_itself() {
    let outcome = repo([
        kustomization("flux-system", "cluster", &variables_from("ConfigMap", "settings")),
        config_map("settings", "STAGE: live"),
        kustomization("apps", "${STAGE}", ""),
    ])
    .file("live/all.yaml", config_map("shop/till", ""))
    .render();
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/till"]);
}

#[test]
fn a_root_whose_source_ignores_its_own_file_settles() {
    let source = source("GitRepository", "flux-system", &format!("url: {OWN_URL}, ignore: /cluster/root.yaml"));
    let outcome = repo([idle("apps", "")])
        .file("cluster/root.yaml", source + &kustomization("flux-system", "cluster", ""))
        .render();
    assert_eq!(outcome.emitted("flux-system"), ["Kustomization flux-system/apps"]);
}

#[test]
fn an_instance_that_its_own_sync_ignores_settles() {
    let instance = operator(
        "FluxInstance",
        "flux",
        &format!(
            "sync: {{kind: GitRepository, url: {OWN_URL}, ref: main, path: cluster}}, \
        kustomize: {{patches: [{{target: {{kind: GitRepository}}, patch: '- {{op: add, path: /spec/ignore, value: instance.yaml}}'}}]}}"
        ),
    );
    let outcome = repo([idle("apps", "")]).file("cluster/instance.yaml", instance).render();
    assert_eq!(outcome.emitted("flux-system"), ["Kustomization flux-system/apps"]);
}

#[test]
fn a_root_that_renames_itself_leaves_no_raw_copy() {
    let outcome = repo([kustomization("/root", "cluster", "targetNamespace: gitops"), idle("/apps", "")]).render();
    assert_eq!(outcome.producers(), ["Kustomization gitops/apps", "Kustomization gitops/root"]);
}

//! A folder and a namespace for one test, and the part of Flux's controllers, played with kubectl and helm.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forelook_cluster::testing::TestCluster;
use forelook_object::ObjectId;
use forelook_yaml::json::{self, Format};
use forelook_yaml::{Dialect, Value};

use crate::support::{Outcome, Sandbox};

pub const CLEAN: &str = "No changes detected.\n";

pub static CLUSTER: LazyLock<TestCluster> = LazyLock::new(|| {
    let cluster = TestCluster::start();
    let flux = Outcome::of(cluster.command("flux").args(["install", "--export"])).succeeded();
    let documents = forelook_yaml::parse_all(&flux, Dialect::Kubernetes).unwrap().into_iter().map(|it| it.value);
    let crds = documents.filter(|it| it["kind"].text() == "CustomResourceDefinition");
    let crds = crds.map(|crd| forelook_yaml::to_yaml(&crd)).collect::<Vec<_>>().join("---\n");
    cluster.kubectl(&["apply", "--server-side", "-f-"], &crds);
    await_kind(&cluster, "kustomize.toolkit.fluxcd.io/v1", "Kustomization");
    await_kind(&cluster, "helm.toolkit.fluxcd.io/v2", "HelmRelease");
    await_kind(&cluster, "source.toolkit.fluxcd.io/v1", "HelmRepository");
    await_kind(&cluster, "source.toolkit.fluxcd.io/v1", "GitRepository");
    cluster
});

/// Waits until a CRD's schema is published.
pub fn await_kind(cluster: &TestCluster, api_version: &str, kind: &str) {
    let schema = || cluster.try_kubectl(&["get", &format!("--raw=/openapi/v3/apis/{api_version}")], "").stdout;
    eventually(|| String::from_utf8_lossy(&schema()).contains(&format!("\"kind\":\"{kind}\"")));
}

pub fn eventually(is_done: impl Fn() -> bool) {
    let waited = (0..300).find(|_| is_done() || (std::thread::sleep(std::time::Duration::from_millis(100)), false).1);
    assert!(waited.is_some(), "the server never got there");
}

/// In every text that it is given, `NS` stands for its namespace.
pub struct Scene {
    pub sandbox: Sandbox,
    pub namespace: &'static str,
    /// Who plans.
    pub user: String,
}

impl Scene {
    pub fn new(namespace: &'static str) -> Self {
        CLUSTER.kubectl(&["create", "namespace", namespace], "");
        Self { sandbox: Sandbox::new(&[]), namespace, user: "reader".into() }
    }

    pub fn text(&self, text: &str) -> String {
        text.replace("NS", self.namespace)
    }

    pub fn write(&self, path: &str, text: &str) {
        self.sandbox.write(&self.text(path), self.text(text));
    }

    pub fn remove(&self, path: &str) {
        std::fs::remove_file(self.sandbox.path(self.text(path))).unwrap();
    }

    pub fn kubectl(&self, line: &str, input: &str) -> String {
        let line = self.text(&format!("--namespace=NS {line}"));
        CLUSTER.kubectl(&line.split(' ').collect::<Vec<_>>(), &self.text(input))
    }

    pub fn apply(&self, manifests: &str) {
        self.apply_as("kubectl", manifests);
    }

    pub fn apply_as(&self, manager: &str, manifests: &str) {
        self.kubectl(&format!("apply --server-side --force-conflicts --field-manager={manager} -f-"), manifests);
    }

    /// From now on, plans are made by a user who has only these rules.
    pub fn restrict(&mut self, rules: &str) {
        self.user = CLUSTER.new_user();
        let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: ";
        self.apply(&format!("---\n{role}{rules}}}"));
        self.kubectl(&format!("create clusterrolebinding NS --clusterrole=NS --user={}", self.user), "");
        let user = format!("--as={}", self.user);
        eventually(|| CLUSTER.try_kubectl(&["auth", "can-i", "get", "configmaps", &user], "").status.success());
    }

    pub fn command(&self, flags: &str) -> std::process::Command {
        let flags = self.text(flags);
        let mut command = self.sandbox.command(&["plan"]);
        command.args(flags.split_whitespace()).env("KUBECONFIG", CLUSTER.kubeconfig(&self.user));
        command
    }

    pub fn plan(&self, flags: &str) -> Outcome {
        Outcome::of(&mut self.command(flags))
    }

    pub fn plan_of(&self, manifests: &str, flags: &str) -> Outcome {
        self.write("all.yaml", manifests);
        self.plan(&format!("all.yaml -n NS {flags}"))
    }

    /// The paths of the fields that applying `manifests` changes.
    pub fn changed_fields(&self, manifests: &str) -> Vec<String> {
        let report = json::parse(&self.plan_of(manifests, "-o json").stdout).unwrap();
        let fields = report["changes"].items().iter().flat_map(|change| change["fields"].items());
        fields.map(|field| field["path"].text().into()).collect()
    }

    /// A repository whose root, in `clusters/NS`, applies itself and the Kustomization `apps`.
    pub fn with_repository(namespace: &'static str, more_of_apps: &str) -> Self {
        let scene = Self::new(namespace);
        let source = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: NS, namespace: NS}\n\
                      spec: {interval: 1h, url: 'https://git.example/NS'}\n";
        scene.write("clusters/NS/root.yaml", &format!("{source}---\n{}", kustomization("NS", "clusters/NS", "")));
        scene.write("clusters/NS/apps.yaml", &kustomization("apps", "apps", more_of_apps));
        scene.git("init --quiet --initial-branch=main");
        scene.git("remote add origin https://git.example/NS");
        scene
    }

    pub fn git(&self, line: &str) {
        let line = self.text(&format!("-c user.name=test -c user.email=test@example.com {line}"));
        Outcome::of(&mut self.sandbox.program("git", &line.split(' ').collect::<Vec<_>>())).succeeded();
    }

    /// Commits, and does what kustomize-controller would. `flags` are for `forelook build`.
    pub fn reconcile(&self, flags: &str) {
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message=next");
        let flags = self.text(&format!("build ks -p clusters/NS --skip-kinds= -o json {flags}"));
        let built = json::parse(&self.sandbox.run(&flags.split_whitespace().collect::<Vec<_>>()).succeeded()).unwrap();
        let mut inventories: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for object in built.items() {
            let (id, version) = (ObjectId::of(object), object["apiVersion"].text().rsplit('/').next().unwrap());
            let entry = format!(r#"{{"id":"{}_{}_{}_{}","v":"{version}"}}"#, id.namespace, id.name, id.group, id.kind);
            let owner = object["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"].text();
            inventories.entry(owner).or_default().push(entry);
        }
        let all: String = built.items().iter().map(|object| json::to_string(object, Format::COMPACT)).collect();
        let namespace = format!("--namespace={}", self.namespace);
        let manager = "--field-manager=kustomize-controller";
        CLUSTER.kubectl(&[&namespace, "apply", "--server-side", "--force-conflicts", manager, "-f-"], &all);
        for (owner, entries) in inventories {
            let status = format!(
                r#""lastAppliedRevision":"main@sha1:5ca1ab1e","inventory":{{"entries":[{}]}}"#,
                entries.join(",")
            );
            let patch = format!(r#"--subresource=status --type=merge --patch={{"status":{{{status}}}}}"#);
            self.kubectl(&format!("patch kustomization {owner} {patch}"), "");
        }
    }

    pub fn plan_repository(&self, flags: &str) -> Outcome {
        self.plan(&format!("-p clusters/NS {flags}"))
    }

    /// Runs helm, and leaves its fields under the name that helm-controller would have given them.
    pub fn helm(&self, line: &str) {
        let rename = |from: &str, to: &str| {
            let all =
                self.kubectl("get configmaps,secrets -l helm.toolkit.fluxcd.io/name --show-managed-fields -o yaml", "");
            if all.contains(&format!("manager: {from}\n")) {
                // Not through `text`: a random password's base64 can hold `NS`.
                let renamed = all.replace(&format!("manager: {from}\n"), &format!("manager: {to}\n"));
                CLUSTER.kubectl(&["replace", "-f-"], &renamed);
            }
        };
        rename("helm-controller", "helm");
        let line = self.text(&format!("{line} --namespace=NS --no-hooks"));
        Outcome::of(CLUSTER.command("helm").args(line.split(' ')).current_dir(self.sandbox.path(""))).succeeded();
        rename("helm", "helm-controller");
    }

    pub fn live(&self, what: &str) -> Value {
        json::parse(&self.kubectl(&format!("get {what} -o json"), "")).unwrap()
    }
}

pub fn kustomization(name: &str, path: &str, more: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: NS}}\n\
         spec: {{interval: 1h, prune: true, path: ./{path}, sourceRef: {{kind: GitRepository, name: NS}}, {more}}}\n"
    )
}

pub fn config_map(name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: NS}}\ndata: {{{data}}}\n")
}

pub fn secret(name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {name}, namespace: NS}}\nstringData: {{{data}}}\n")
}

/// The Deployment `web`, with more fields for its spec and for its container.
pub fn deployment(spec: &str, container: &str) -> String {
    format!(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, namespace: NS}}\n\
         spec: {{selector: {{matchLabels: {{app: web}}}}, template: {{metadata: {{labels: {{app: web, tier: front}}}}, \
         spec: {{containers: [{{name: main, image: 'example.com/web:1', {container}}}]}}}}, {spec}}}\n"
    )
}

pub fn claim(name: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: {name}, namespace: NS}}\n\
         spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}\n"
    )
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &[&str]) {
    wanted.iter().for_each(|wanted| assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}"));
}

impl Outcome {
    /// Both streams.
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn assert_lacks(&self, unwanted: &[&str]) {
        unwanted.iter().for_each(|it| assert!(!self.all().contains(it), "{it:?} is in:\n{}", self.all()));
    }
}

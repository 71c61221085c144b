//! Against a real API server, which these tests share. Each keeps to namespaces of its own.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use forelook_cluster::testing::{CLIENT_IDENTITY, TestCluster};
use forelook_cluster::{Apply, Client, Connection, Error, ErrorKind, Wanted};
use forelook_yaml::Value;

use crate::support::{Home, yaml};

static CLUSTER: LazyLock<TestCluster> = LazyLock::new(TestCluster::start);

fn create(documents: impl IntoIterator<Item = String>) {
    let text: String = documents.into_iter().map(|document| format!("---\n# YAML\n{document}\n")).collect();
    CLUSTER.kubectl(&["create", "--validate=false", "--filename=-"], &text);
}

fn namespace(name: &str) -> String {
    format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}")
}

/// A new user who may do `verbs` with the core group in some namespaces.
fn user_with(verbs: &str, namespaces: &[&str]) -> String {
    let user = CLUSTER.new_user();
    for namespace in namespaces {
        let head =
            format!("apiVersion: rbac.authorization.k8s.io/v1, metadata: {{name: {user}, namespace: {namespace}}}");
        create([
            format!("{{{head}, kind: Role, rules: [{{apiGroups: [''], resources: ['*'], verbs: [{verbs}]}}]}}"),
            format!(
                "{{{head}, kind: RoleBinding, roleRef: {{kind: Role, name: {user}}}, \
                 subjects: [{{kind: User, name: {user}}}]}}"
            ),
        ]);
    }
    user
}

#[test]
#[ignore = "needs kube-apiserver"]
fn discovery_and_schemas_describe_the_server() {
    let client = CLUSTER.client("reader");
    assert!(client.version().starts_with("v1."));
    assert_eq!((client.context(), client.namespace()), ("test", "default"));
    let deployment = client.resource("apps/v1", "Deployment").unwrap();
    assert!(deployment.plural == "deployments" && deployment.is_namespaced);
    assert_eq!(client.preferred("autoscaling", "HorizontalPodAutoscaler").unwrap().api_version, "autoscaling/v2");
    assert_eq!(client.preferred("", "Event").unwrap().api_version, "v1");

    let schemas = client.openapi(&["apps/v1", "v1", "absent.example/v1"]);
    let spec = &schemas[0].as_ref().unwrap()["io.k8s.api.apps.v1.DeploymentSpec"];
    assert_eq!(spec["properties"]["replicas"], yaml("{type: integer, format: int32}"));
    assert!(schemas[1].as_ref().unwrap().get("io.k8s.api.core.v1.Service").is_some());
    assert_eq!(schemas[2].as_ref().unwrap_err().kind, ErrorKind::NotFound);
}

#[test]
#[ignore = "needs kube-apiserver"]
fn every_role_that_can_get_reads_the_same_objects() {
    let namespaces = ["roles-0", "roles-1", "roles-2", "roles-3", "roles-4"];
    create(namespaces.map(namespace));
    let names: Vec<_> = namespaces.iter().flat_map(|space| (0..20).map(move |n| (*space, format!("n{n}")))).collect();
    // n0 is absent, and n1 lacks the label that it is thought to have.
    let labels = |name: &str| if name == "n1" { "{}" } else { "{app: roles}" };
    for kind in ["ConfigMap", "Secret"] {
        create(names.iter().filter(|(_, name)| name != "n0").map(|(space, name)| {
            format!(
                "{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, namespace: {space}, labels: {}}}}}",
                labels(name)
            )
        }));
    }
    let read = |client: &Client, labels: &Value| -> Vec<Result<Option<Value>, Error>> {
        let of_kind = |kind| {
            let resource = client.resource("v1", kind).unwrap();
            names.iter().map(move |(namespace, name)| Wanted { resource, namespace, name, labels })
        };
        client.get_all(&Vec::from_iter(of_kind("ConfigMap").chain(of_kind("Secret"))))
    };
    let expected = read(&CLUSTER.client(&user_with("get", &namespaces)), &yaml("app: roles"));
    assert_eq!(expected.iter().filter(|object| object.as_ref().unwrap().is_none()).count(), 10);
    for user in [user_with("get, list", &namespaces), "reader".into()] {
        for labels in ["app: roles", "app: wrong", "null"] {
            assert_eq!(read(&CLUSTER.client(&user), &yaml(labels)), expected, "{user} {labels}");
        }
        for event in CLUSTER.audit_events(&user) {
            let (verb, target) = (event["verb"].text(), event["requestURI"].text());
            assert!(verb == "get" || verb == "list", "{verb} {target}");
            if verb == "list" && target.contains("secrets") {
                assert!(target.contains("/namespaces/") && target.contains("labelSelector"), "{target}");
            }
        }
    }
    let forbidden = read(&CLUSTER.client(&CLUSTER.new_user()), &Value::Null);
    assert!(forbidden.iter().all(|object| object.as_ref().unwrap_err().kind == ErrorKind::Forbidden));
}

#[test]
#[ignore = "needs kube-apiserver"]
fn a_dry_run_stores_nothing_and_tells_admission_from_authorization() {
    create([namespace("dry, labels: {pod-security.kubernetes.io/enforce: restricted}")]);
    let dry_run = |user: &str, kind: &str, namespace: &str, rest: &str| {
        let client = CLUSTER.client(user);
        let object =
            yaml(&format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: a, namespace: {namespace}}}, {rest}}}"));
        let apply = Apply { resource: client.resource("v1", kind).unwrap(), object: &object, manager: "x&dryRun=" };
        client.dry_run_all(&[apply]).remove(0)
    };
    let service = dry_run("admin", "Service", "dry", "spec: {ports: [{port: 80}]}").unwrap();
    assert_eq!(service["spec"]["type"].text(), "ClusterIP");
    assert_eq!(service["metadata"]["managedFields"].items()[0]["manager"].text(), "x&dryRun=");
    assert_eq!(CLUSTER.kubectl(&["get", "services", "--namespace=dry", "--output=name"], ""), "");

    let nobody = CLUSTER.new_user();
    for (user, kind, namespace, rest, expected) in [
        (nobody.as_str(), "ConfigMap", "dry", "", ErrorKind::Forbidden),
        ("admin", "ConfigMap", "absent", "", ErrorKind::NotFound),
        ("admin", "ConfigMap", "dry", "data: {a: 1}", ErrorKind::Rejected),
        ("admin", "Service", "dry", "spec: {}", ErrorKind::Rejected),
        ("admin", "Pod", "dry", "spec: {containers: [{name: a, image: a}]}", ErrorKind::Rejected),
        ("admin", "Secret", "dry", "stringData: {pin: 987654}", ErrorKind::Rejected),
    ] {
        let error = dry_run(user, kind, namespace, rest).unwrap_err();
        assert!(error.kind == expected && !error.message.contains("987654"), "{kind}: {error:?}");
    }
}

#[test]
#[ignore = "needs kube-apiserver and helm"]
fn helm_and_the_client_agree_on_releases_and_capabilities() {
    let chart = tempfile::tempdir().unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    for (path, content) in [
        ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.2.3}"),
        (
            "templates/a.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n\
             data:\n  apis: {{ join `,` .Capabilities.APIVersions }}\n  {{ .Values.key }}: a",
        ),
        (
            "templates/b.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hook, annotations: {helm.sh/hook: test}}",
        ),
    ] {
        std::fs::write(chart.path().join(path), content).unwrap();
    }
    let helm = |line: &str| {
        let mut command = CLUSTER.command("helm");
        command.current_dir(&chart).args(line.split(' ')).arg("--namespace=helm").output().unwrap().status.success()
    };
    assert!(helm("install web . --create-namespace --set key=one") && helm("upgrade web . --set key=two"));
    assert!(!helm("upgrade web . --set key=in/valid"));
    assert!(helm("install gone . --set key=one") && helm("uninstall gone --keep-history"));

    let user = user_with("get, list", &["helm"]);
    let client = CLUSTER.client(&user);
    let releases = client.helm_releases(&[("helm", "web"), ("helm", "gone"), ("helm", "never")]);
    assert_eq!(releases[1..], [Ok(None), Ok(None)]);
    let web = releases[0].clone().unwrap().unwrap();
    assert_eq!((web.revision, web.last_revision, &*web.status, &*web.chart_version), (2, 3, "deployed", "1.2.3"));
    assert_eq!((web.objects.len(), web.hooks.len(), web.is_server_side), (1, 1, true));
    assert_eq!(Value::from(web.values.clone()), yaml("key: two"));
    let mut capabilities: Vec<_> = web.objects[0]["data"]["apis"].text().split(',').collect();
    capabilities.sort_unstable();
    assert_eq!(client.api_versions(), capabilities);

    // One list of metadata and one record, however often it is asked for.
    assert_eq!(client.helm_releases(&[("helm", "web")]), releases[..1]);
    let events = CLUSTER.audit_events(&user);
    assert_eq!(events.iter().filter(|event| event["objectRef"]["resource"].text() == "secrets").count(), 2);

    let without_list =
        CLUSTER.client(&user_with("get", &["helm"])).helm_releases(&[("helm", "web"), ("helm", "never")]);
    assert_eq!(without_list[0], releases[0]);
    assert_eq!(without_list[1].as_ref().unwrap_err().kind, ErrorKind::Forbidden);
}

#[test]
#[ignore = "needs kube-apiserver"]
fn a_pod_logs_in_with_its_service_account_and_checks_the_server() {
    let kubeconfig = yaml(&std::fs::read_to_string(CLUSTER.kubeconfig("reader")).unwrap());
    let (cluster, home) = (&kubeconfig["clusters"].items()[0]["cluster"], Home::new());
    home.write("pod/token", kubeconfig["users"].items()[0]["user"]["token"].text());
    home.write("pod/namespace", "shop\n");
    std::fs::copy(cluster["certificate-authority"].text(), home.path("pod/ca.crt")).unwrap();
    let port = cluster["server"].text().rsplit(':').next().unwrap();
    let pod = home.connection(&[("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", port)]);
    let client = Client::connect(&pod).unwrap();
    assert_eq!((client.context(), client.namespace()), ("in-cluster", "shop"));

    let untrusted = Client::connect(&home.connection_to(cluster["server"].text(), "")).err().unwrap();
    assert!(untrusted.message.contains("certificate"), "{untrusted}");
}

#[test]
#[ignore = "needs kube-apiserver"]
fn a_certificate_of_version_1_logs_in_and_base64_may_be_wrapped() {
    let kubeconfig = yaml(&std::fs::read_to_string(CLUSTER.kubeconfig("reader")).unwrap());
    let (cluster, home) = (&kubeconfig["clusters"].items()[0]["cluster"], Home::new());
    let mut authority = BASE64_STANDARD.encode(std::fs::read(cluster["certificate-authority"].text()).unwrap());
    authority.insert_str(76, "\r\n");
    let settings = format!("certificate-authority-data: {authority:?}, tls-server-name: '', server:");
    home.write("client.pem", CLIENT_IDENTITY);
    let connect = |user| {
        let text = crate::support::kubeconfig("shop", cluster["server"].text(), user).replace("server:", &settings);
        Client::connect(&Connection { kubeconfig: Some(home.write("config", text)), ..home.connection(&[]) }).err()
    };
    assert_eq!(connect("client-certificate: client.pem, client-key: client.pem"), None);
    assert_eq!(connect("").unwrap().kind, ErrorKind::Forbidden);
}

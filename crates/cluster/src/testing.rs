//! A real API server on loopback, for tests. `scripts/test-with-servers` puts its programs on `PATH`.

use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use forelook_yaml::{Value, json};
use tempfile::TempDir;

use crate::{Client, Connection};

/// How many users [`TestCluster::new_user`] can give.
const SPARE_USERS: usize = 64;

/// A certificate and its key, in PEM, by which a user with no role logs in.
pub const CLIENT_IDENTITY: &str = include_str!("../tests/fixtures/version-1.pem");

/// Runs a server until its standard input closes, which happens however the test process ends. Then it removes the
/// cluster's folder, which a static would leave behind. A server that stops by itself leaves its log to be read.
const SUPERVISOR: &str = r#"
folder=$1; shift; exec 3<&0
"$@" & server=$!
(read -r _ <&3; kill -9 $server) & watcher=$!
wait $server
if [ $? = 137 ]; then rm -rf "$folder"; else kill $watcher; fi"#;

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{level: None, users: ['system:apiserver']}, {level: Metadata}]";

const READER_ROLE: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: test-reader}
rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: test-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: test-reader}
subjects: [{kind: User, name: reader}]";

/// etcd and kube-apiserver, with no controllers. `admin` may do anything, and `reader` may get and list anything.
/// Both servers stop when this is dropped or the process ends, so it may be kept in a static.
pub struct TestCluster {
    servers: Vec<Child>,
    port: u16,
    users_given: AtomicUsize,
    folder: TempDir,
}

impl TestCluster {
    pub fn start() -> Self {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").expect("a free loopback port"));
        let [port, etcd_port, peer_port] = listeners.map(|listener| listener.local_addr().expect("an address").port());
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut cluster = Self { servers: Vec::new(), port, users_given: AtomicUsize::new(0), folder };
        cluster.write_settings();

        let (etcd, peer) = (format!("http://127.0.0.1:{etcd_port}"), format!("http://127.0.0.1:{peer_port}"));
        cluster.spawn(&format!(
            "etcd --data-dir=etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls={peer} \
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer} --unsafe-no-fsync"
        ));
        cluster.wait_until(|_| TcpStream::connect(("127.0.0.1", etcd_port)).is_ok());
        cluster.spawn(&format!(
            "kube-apiserver --etcd-servers={etcd} --secure-port={port} --cert-dir=. --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv \
             --client-ca-file=clients.pem \
             --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 --allow-privileged \
             --service-account-key-file=apiserver.key --service-account-signing-key-file=apiserver.key \
             --service-account-issuer=https://localhost --disable-admission-plugins=ServiceAccount \
             --audit-policy-file=audit.yaml --audit-log-path=audit.log --audit-log-maxsize=10000"
        ));
        cluster.wait_until(|_| TcpStream::connect(("127.0.0.1", port)).is_ok());
        cluster.wait_until(|cluster| cluster.succeeds(&["get", "--raw=/readyz"]));
        cluster.wait_until(|cluster| cluster.succeeds(&["get", "--raw=/api/v1/namespaces/default"]));
        cluster.kubectl(&["create", "--validate=false", "--filename=-"], READER_ROLE);
        cluster.wait_until(|cluster| cluster.succeeds(&["auth", "can-i", "list", "secrets", "--as=reader"]));
        cluster
    }

    /// The kubeconfig of `admin`, `reader` or a user from [`Self::new_user`]. Its context is named `test`.
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.path(&format!("{user}.kubeconfig"))
    }

    /// The name of a user that no role is bound to yet.
    pub fn new_user(&self) -> String {
        let number = self.users_given.fetch_add(1, Ordering::Relaxed);
        assert!(number < SPARE_USERS, "the cluster has only {SPARE_USERS} spare users");
        format!("user-{number}")
    }

    pub fn client(&self, user: &str) -> Client {
        let connection = Connection { kubeconfig: Some(self.kubeconfig(user)), ..Default::default() };
        Client::connect(&connection).expect("the test cluster answers")
    }

    /// An event for each request that a user has made, with its `verb`, `requestURI` and `objectRef`. Events are
    /// written as requests arrive, so none is missing once its request has been answered.
    pub fn audit_events(&self, user: &str) -> Vec<Value> {
        let (log, quoted) = (self.read("audit.log"), format!("\"{user}\""));
        let events = log.lines().filter(|line| line.contains(&quoted)).filter_map(|line| json::parse(line).ok());
        events.filter(|event| event["user"]["username"].text() == user).collect()
    }

    /// A program such as `helm`, whose environment holds only `PATH`, an empty home and `admin`'s kubeconfig.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.path("home")).env("KUBECONFIG", self.kubeconfig("admin"));
        command
    }

    /// Runs kubectl as `admin` and gives its output. Panics if it fails.
    pub fn kubectl(&self, args: &[&str], stdin: &str) -> String {
        let output = self.try_kubectl(args, stdin);
        assert!(output.status.success(), "kubectl {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    pub fn try_kubectl(&self, args: &[&str], stdin: &str) -> Output {
        let mut command = self.command("kubectl");
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("kubectl on PATH; run scripts/test-with-servers");
        let mut pipe = child.stdin.take().expect("it is piped");
        std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin.as_bytes()));
            child.wait_with_output().expect("kubectl's output")
        })
    }

    fn succeeds(&self, args: &[&str]) -> bool {
        self.try_kubectl(args, "").status.success()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn write_settings(&self) {
        let write = |path, content: &str| fs::write(path, content).expect("a writable temporary folder");
        let mut tokens = String::new();
        for user in ["admin".into(), "reader".into()].into_iter().chain((0..SPARE_USERS).map(|n| format!("user-{n}"))) {
            // Other accounts on this machine can reach the port, but cannot guess this.
            let token = format!("{user}-{:x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), &user));
            tokens += &format!("{token},{user},{user}{}\n", if user == "admin" { ",system:masters" } else { "" });
            let kubeconfig = format!(
                "apiVersion: v1\nkind: Config\ncurrent-context: test\n\
                 contexts: [{{name: test, context: {{cluster: test, user: {user}}}}}]\n\
                 clusters: [{{name: test, cluster: {{server: 'https://127.0.0.1:{}', certificate-authority: {:?}}}}}]\n\
                 users: [{{name: {user}, user: {{token: {token}}}}}]\n",
                self.port,
                self.path("apiserver.crt"),
            );
            write(self.kubeconfig(&user), &kubeconfig);
        }
        write(self.path("tokens.csv"), &tokens);
        write(self.path("clients.pem"), CLIENT_IDENTITY);
        write(self.path("audit.yaml"), AUDIT_POLICY);
    }

    fn spawn(&mut self, line: &str) {
        let log = File::options().create(true).append(true).open(self.path("servers.log")).expect("a log file");
        let mut command = self.command("sh");
        command.args(["-c", SUPERVISOR, "sh"]).arg(self.folder.path()).args(line.split(' ')).current_dir(&self.folder);
        self.servers.push(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log).spawn().expect("a shell"));
    }

    fn wait_until(&mut self, is_ready: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !is_ready(self) {
            let has_stopped = self.servers.iter_mut().any(|server| !matches!(server.try_wait(), Ok(None)));
            let is_late = start.elapsed() > Duration::from_secs(180);
            assert!(
                !has_stopped && !is_late,
                "no cluster; run scripts/test-with-servers\n{}",
                self.read("servers.log")
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for TestCluster {
    fn drop(&mut self) {
        // Waiting closes standard input first.
        self.servers.iter_mut().rev().for_each(|server| _ = server.wait());
    }
}

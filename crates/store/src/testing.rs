//! A real PostgreSQL on loopback, for tests.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use crate::Location;

/// Runs the server until standard input closes, which it does however the test ends. SIGQUIT stops it as a crash would.
const SUPERVISOR: &str =
    r#"folder=$1; shift; "$@" & read -r line; kill -QUIT $!; wait; [ -n "$line" ] || rm -rf "$folder""#;

/// A new, empty store: in PostgreSQL if `FORELOOK_TEST_DATABASE` is `postgres`, and else a file in `folder`.
pub fn new_location(folder: &Path) -> Location {
    static SHARED: LazyLock<Postgres> = LazyLock::new(Postgres::start);
    match std::env::var("FORELOOK_TEST_DATABASE").as_deref() {
        Ok("postgres") => SHARED.new_database(),
        _ => Location::File(folder.join("store.db")),
    }
}

pub struct Postgres {
    folder: PathBuf,
    port: u16,
    server: Mutex<Option<Child>>,
    databases: AtomicUsize,
}

/// PostgreSQL refuses to run as root.
fn unprivileged(program: &str) -> Command {
    let is_root = Command::new("id").arg("-u").output().expect("id").stdout == b"0\n";
    let mut command = Command::new(if is_root { "setpriv" } else { program });
    command.args(["--reuid=nobody", "--regid=nogroup", "--clear-groups", program].iter().filter(|_| is_root));
    command.current_dir("/");
    command
}

impl Postgres {
    /// Needs `initdb` and `postgres` on the path.
    pub fn start() -> Self {
        let folder = std::env::temp_dir().join(format!("forelook-postgres-{}", crate::model::new_id()));
        let flags = ["--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync"];
        let made = unprivileged("initdb").args(flags).arg(&folder).output().expect("initdb");
        assert!(made.status.success(), "initdb: {}", String::from_utf8_lossy(&made.stderr));
        let port = std::net::TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a port").port();
        let postgres = Self { folder, port, server: Mutex::default(), databases: AtomicUsize::new(0) };
        postgres.resume();
        postgres
    }

    /// From now on it takes only connections over TLS. Both are PEM.
    #[cfg(unix)]
    pub fn demand_tls(&self, certificate: &str, key: &str) {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        self.crash();
        let owner = self.folder.metadata().expect("initdb made it").uid();
        let (settings, clients) = ("ssl = on\n", "hostssl all all 127.0.0.1/32 trust\n");
        for (name, text) in [
            ("server.crt", certificate),
            ("server.key", key),
            ("postgresql.auto.conf", settings),
            ("pg_hba.conf", clients),
        ] {
            let file = self.folder.join(name);
            std::fs::write(&file, text).expect("a writable folder");
            std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).expect("our own file");
            std::os::unix::fs::chown(&file, Some(owner), None).expect("root, or the owner already");
        }
        self.resume();
    }

    /// Stops it with no checkpoint, so that it has to recover from its log.
    pub fn crash(&self) {
        let mut server = self.server.lock().expect("no panic").take().expect("it runs");
        std::io::Write::write_all(&mut server.stdin.take().expect("it is piped"), b"keep\n").expect("a pipe");
        server.wait().expect("it was started");
    }

    /// Returns once it takes connections.
    pub fn resume(&self) {
        let mut command = unprivileged("sh");
        command.args(["-c", SUPERVISOR, "sh"]).arg(&self.folder).args(["postgres", "-D"]).arg(&self.folder);
        command.args(["-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]);
        let server = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("sh");
        *self.server.lock().expect("no panic") = Some(server);
        let start = Instant::now();
        while let Err(error) = self.location("postgres").connect() {
            assert!(start.elapsed() < Duration::from_secs(120), "PostgreSQL does not start: {error}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn location(&self, database: &str) -> Location {
        Location::parse(format!("postgres://test@127.0.0.1:{}/{database}", self.port).as_ref()).expect("a valid URL")
    }

    pub fn new_database(&self) -> Location {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let mut connection = self.location("postgres").connect().expect("it runs");
        connection.script(&format!("CREATE DATABASE {name}")).expect("a new database");
        self.location(&name)
    }
}

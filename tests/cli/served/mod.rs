//! `forelook serve`, as a real process on loopback.

mod access;
mod api;
mod browser;
mod contexts;
mod databases;
mod http;
mod pulls;
mod registry;
mod replicas;
mod roles;
mod tokens;
mod user;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use forelook_store::Location;

pub use self::user::assert_has;
use crate::support::Sandbox;

/// It is killed when this is dropped.
pub struct Served {
    process: Child,
    pub url: String,
    /// The first token, or nothing if the store had one already.
    pub admin: String,
    pub location: Location,
    /// The operator's folder, in which `log` is the server's standard error.
    pub home: Sandbox,
}

impl Served {
    /// With an empty store, in the database that `FORELOOK_TEST_DATABASE` names.
    pub fn start(flags: &[&str]) -> Self {
        let home = Sandbox::new(&[]);
        let location = forelook_store::testing::new_location(&home.path(""));
        Self::on(home, location, "127.0.0.1:0", flags)
    }

    pub fn on(home: Sandbox, location: Location, address: &str, flags: &[&str]) -> Self {
        let mut command = home.command(&["serve", "--listen", address, "--store", &location.to_string()]);
        let log = std::fs::File::create(home.path("log")).unwrap();
        let mut process = command.args(flags).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut served = Self { process, url: String::new(), admin: String::new(), location, home };
        for line in lines.map(Result::unwrap) {
            let last = line.rsplit(' ').next().unwrap().to_owned();
            if line.starts_with("Admin token") {
                served.admin = last;
            } else if line.starts_with("Serving") {
                served.url = last;
                return served;
            }
        }
        panic!("it did not start: {}", served.log());
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path("log")).unwrap()
    }

    /// Makes a token as an operator can, in the database itself. `line` is its name and flags.
    pub fn token(&self, line: &str) -> String {
        let store = self.location.to_string();
        let arguments = ["token", "create", "--store", &store].into_iter().chain(line.split(' '));
        self.home.run(&Vec::from_iter(arguments)).succeeded().trim().into()
    }

    /// Makes it the user's current context.
    pub fn sign_in(&self, user: &Sandbox, token: &str) {
        user.run(&["context", "add", "team", &self.url, "--token", token]).succeeded();
        user.run(&["context", "use", "team"]).succeeded();
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

//! A Release in a real registry, as other programs read it.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use super::*;

/// It is stopped when this is dropped.
struct Registry(Child);

impl Registry {
    /// Gives its host too.
    fn start(scene: &Scene) -> (Self, String) {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        scene
            .write("registry.yml", &format!("{{version: 0.1, storage: {{inmemory: {{}}}}, http: {{addr: '{host}'}}}}"));
        let mut command = scene.0.program("docker-registry", &["serve", "registry.yml"]);
        let registry = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("docker-registry"));
        let is_up =
            |_| TcpStream::connect(&host).inspect_err(|_| std::thread::sleep(Duration::from_millis(50))).is_ok();
        assert!((0..1200).any(is_up), "the registry did not start");
        (registry, host)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs docker-registry, flux and oras; see scripts/test-with-servers"]
fn flux_and_oras_read_a_release() {
    let scene = Scene::with(&[SHELF, SERVICE, &hours(9)]);
    scene.upload(&[SHELF, SERVICE], "--yes");
    let (_registry, host) = Registry::start(&scene);
    scene.ok(&format!("release publish lib-base --to oci://{host}/team/lib"));
    for (folder, pull) in [
        ("by-flux", format!("flux pull artifact oci://{host}/team/lib:latest --output .")),
        ("by-oras", format!("oras pull --plain-http {host}/team/lib:1 && tar -xzf lib-base.tar.gz && rm *.gz")),
    ] {
        scene.shell(&format!("mkdir {folder} && cd {folder} && {pull}")).succeeded();
        let files = scene.shell(&format!("cd {folder} && ls && cat *")).succeeded();
        assert_eq!(files, format!("shelf-service.yaml\nshelf.yaml\n{SERVICE}{SHELF}"));
    }
}

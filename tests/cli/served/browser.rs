//! The pages, in Chromium. The steps are in `tests/browser/server.test.js`.

use super::Served;
use crate::support::Sandbox;

#[test]
#[ignore = "needs Chromium and Node.js; scripts/check-page runs it"]
fn the_pages_work_in_a_browser() {
    let (served, user) = (Served::start(&[]), Sandbox::new(&[]));
    served.sign_in(&user, &served.admin);
    let mut node = user.program("node", &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/server.test.js")]);
    node.env("FORELOOK", env!("CARGO_BIN_EXE_forelook")).env("SERVER", &served.url);
    node.envs(std::env::var_os("CHROMIUM").map(|path| ("CHROMIUM", path)));
    assert!(node.status().unwrap().success());
}

//! The store under kills, rivals and a lack of room.

use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use forelook_store::commands::{Export, Import, List};
use forelook_store::{Location, Store};

use crate::support::{Outcome, Sandbox};

const UPLOAD: [&str; 7] =
    ["variant", "upload", "--store=s.db", "--component=shop", "--yes", "--space=shop", "new.yaml"];

fn config_maps(prefix: &str, numbers: std::ops::Range<usize>, value: &str) -> String {
    let object = |n| {
        format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {prefix}{n}}}, data: {{a: {value}{n}}}}}\n")
    };
    numbers.map(object).collect()
}

/// A store, and an upload for it that creates, updates and empties Units.
fn scene(value: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[("new.yaml", &config_maps("c", 0..30, "old"))]);
    sandbox.run(&UPLOAD).succeeded();
    sandbox.write("new.yaml", config_maps("c", 10..40, value));
    sandbox
}

/// Each Unit's head, and how many records there are, after checking that no revision or text is missing.
fn state(file: &Path) -> (Vec<String>, usize) {
    let mut store = Store::open(&Location::File(file.into())).unwrap();
    let records =
        Store::open(&Location::Memory).unwrap().run(&Import { backup: store.run(&Export {}).unwrap() }).unwrap();
    let head = |unit: &serde_json::Value| format!("{} {} {}", unit["Slug"], unit["HeadRevisionNum"], unit["DataHash"]);
    (store.run(&List::default()).unwrap().items.iter().map(head).collect(), records)
}

#[test]
fn a_killed_upload_leaves_the_state_before_or_after() {
    let sandbox = scene("new");
    let file = sandbox.path("s.db");
    let (pristine, before, start) = (std::fs::read(&file).unwrap(), state(&file), Instant::now());
    sandbox.run(&UPLOAD).succeeded();
    let (mut window, after) = (start.elapsed(), state(&file));
    let (mut kills, mut seen, mut random) = (0, [0, 0], 0.5_f64);
    while kills < 200 {
        sandbox.write("s.db", &pristine);
        let mut upload = sandbox.command(&UPLOAD).stdout(Stdio::null()).spawn().unwrap();
        random = (random + 0.618_034).fract();
        std::thread::sleep(window.mul_f64(0.5 + random / 2.0));
        upload.kill().unwrap();
        let was_killed = upload.wait().unwrap().code().is_none();
        let now = state(&file);
        let outcome = [&before, &after].iter().position(|it| **it == now).expect("it is half done");
        // The window follows the commit, however busy the machine is.
        window = window.mul_f64([1.03, 0.95][outcome]);
        (kills, seen[outcome]) = (kills + usize::from(was_killed), seen[outcome] + 1);
    }
    assert!(seen.iter().all(|count| *count >= 10), "{seen:?}");
}

#[test]
fn eight_writers_at_once_lose_nothing() {
    const ROUNDS: usize = 5;
    let sandbox = Sandbox::new(&[("shared.yaml", &config_maps("shared", 0..1, "x"))]);
    let run = |line: String| {
        sandbox.run(&Vec::from_iter(line.split(' ').chain(["--store=s.db", "--space=shop"]))).succeeded()
    };
    let work = |writer| {
        for round in 0..ROUNDS {
            sandbox
                .write(&format!("{writer}.yaml"), config_maps(&format!("w{writer}-"), 0..3, &format!("round{round}-")));
            run("variant upload --component=shop shared.yaml".into());
            run(format!("variant upload --component=shop --source-name=w{writer} {writer}.yaml"));
            run(format!("function set --unit=shared0-configmap set-label w{writer}-{round} here"));
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|writer| _ = scope.spawn(move || work(writer))));
    let shared = run("unit data shared0-configmap".into());
    assert_eq!(shared.matches(": here").count(), 8 * ROUNDS, "{shared}");
    let (heads, _) = state(&sandbox.path("s.db"));
    assert_eq!(heads.len(), 1 + 8 * 3);
    assert!(heads[1..].iter().all(|head| head.contains(&format!(" {} ", 1 + ROUNDS))), "{heads:?}");
}

/// A limit on the size of files stands in for a full disk, which only root could set up.
#[cfg(unix)]
#[test]
fn running_out_of_room_is_an_error_that_changes_nothing() {
    let sandbox = scene(&"long".repeat(5000));
    let before = state(&sandbox.path("s.db"));
    for blocks in [0, 70, 400, 900] {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        let arguments = [&["-c", &script, "sh", env!("CARGO_BIN_EXE_forelook")], &UPLOAD[..]].concat();
        let error = Outcome::of(&mut sandbox.program("sh", &arguments)).failed();
        assert!(error.contains("the store's database fails: disk"), "{error}");
        assert_eq!(state(&sandbox.path("s.db")), before);
    }
    assert!(sandbox.run(&UPLOAD).succeeded().contains("Create    c39-configmap"));
}

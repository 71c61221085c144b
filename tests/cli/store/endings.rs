//! Ctrl-C, a closed pipe, and no home folder.
#![cfg(unix)]

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::*;

#[test]
fn ctrl_c_at_an_upload_s_question_writes_nothing_and_holds_no_lock() {
    let scene = Scene::with(&[SHELF, SERVICE]);
    let (before, line) = (scene.contents(), scene.bundle(&[SHELF]));
    let mut command = scene.command(&format!("exec forelook {line}"));
    let mut upload = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut said, mut byte) = (Vec::new(), [0]);
    while !said.ends_with(b"[y/N]: ") {
        upload.stderr.as_mut().unwrap().read_exact(&mut byte).expect("a question");
        said.extend(byte);
    }
    scene.shell(&format!("kill -INT {}", upload.id())).succeeded();
    assert!(!upload.wait().unwrap().success());
    assert_eq!(scene.contents(), before);
    assert_has(&scene.ok(&format!("{line} --yes")), "Empty     shelf-service");
}

#[test]
fn ctrl_c_in_an_editor_is_the_editor_s_to_answer() {
    let scene = Scene::with(&[SHELF]);
    // As a terminal does, the editor signals the whole process group.
    let edit = |editor: &str| {
        scene.write("editor", editor);
        Outcome::of(scene.command("EDITOR='exec sh editor' exec forelook unit edit lib-base/shelf").process_group(0))
    };
    edit("kill -INT 0").failed();
    assert_eq!(scene.shell("ls").succeeded(), "all.yaml\neditor\n");
    let error = edit("echo '# half done' >> \"$1\"; kill -INT 0").failed();
    let kept = error.split_once("is kept in ").unwrap().1.split([':', '\n']).next().unwrap();
    assert_eq!(std::fs::read_to_string(kept).unwrap(), format!("{SHELF}# half done\n"));
    edit("trap '' INT; kill -INT 0; echo '# done' >> \"$1\"").succeeded();
    assert_eq!(scene.data("shelf"), format!("{SHELF}# done\n"));
}

#[test]
fn a_closed_pipe_is_no_error_and_loses_no_write() {
    let scene = Scene::new();
    for line in [scene.bundle(&[SHELF]), "unit list", "unit data lib-base/shelf", "store export"] {
        let (_, closed) = std::io::pipe().unwrap();
        let outcome = Outcome::of(scene.command(&format!("exec forelook {line}")).stdout(closed));
        assert_eq!((outcome.code, &*outcome.stderr), (0, ""), "{line}");
    }
    assert_eq!(scene.data("shelf"), SHELF);
}

#[test]
fn without_a_home_folder_a_store_can_still_be_named() {
    let scene = Scene::new();
    let line = format!("HOME=\"$PWD/all.yaml/home\" forelook {}", scene.bundle(&[SHELF]));
    let error = scene.shell(&line).failed();
    assert!(error.contains("cannot open") && error.contains("--store names another"), "{error}");
    scene.shell(&format!("{line} --store here.db")).succeeded();
}

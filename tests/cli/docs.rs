//! Runs the shell blocks of the docs, each page in a repository of its own. `CONTRIBUTING.md` has the rules.
//! The commands that cannot run here are parsed by the tests in `src/docs`.

#[path = "../../src/docs/page.rs"]
mod page;

use std::path::Path;
use std::process::Stdio;

use regex::Regex;

use self::page::{Block, Page};
use crate::support::{Outcome, Sandbox};

/// A command on this page, or on any, that has these words needs more than a folder. Its block is run up to it.
const NEEDS: &[(Option<&str>, &str, &str)] = &[
    (None, "://", "a network"),
    (None, "--otlp-endpoint", "a collector"),
    (None, "forelook plan", "a cluster"),
    (None, "forelook serve", "a server"),
    (None, "cargo ", "the source code"),
    (None, "docker ", "a container engine"),
    (Some("docs/install.md"), "sha256sum", "a release archive"),
    (Some("docs/server.md"), "forelook", "a server"),
];

/// The only programs in reach, besides forelook, so that no block installs or fetches anything.
const PROGRAMS: [&str; 7] = ["bash", "cat", "git", "grep", "head", "mkdir", "sed"];

/// `examples/before` on `main`, and `examples/after` in the working tree of a branch.
fn repository() -> Sandbox {
    let sandbox = Sandbox::example();
    sandbox.git("checkout -q main");
    sandbox.copy_example("standalone", "");
    sandbox.commit();
    sandbox.git("checkout -qB change");
    sandbox.git("rm -rq .");
    sandbox.copy_example("after", "");
    sandbox.copy_example("standalone", "");
    // The examples are also where they are in a clone of this project.
    sandbox.write(".git/info/exclude", "/examples\n");
    sandbox.copy_example_whole("", "examples");

    std::fs::create_dir(sandbox.path("../bin")).unwrap();
    let link =
        |name: &str, program: &Path| std::os::unix::fs::symlink(program, sandbox.path("../bin").join(name)).unwrap();
    link("forelook", env!("CARGO_BIN_EXE_forelook").as_ref());
    for name in PROGRAMS {
        link(name, Outcome::of(&mut sandbox.program("sh", &["-c", "command -v $0", name])).succeeded().trim().as_ref());
    }
    sandbox
}

fn need(page: &Page, block: &Block, line: &str) -> Option<String> {
    let marked = block.info.split_once(" needs=").map(|(_, need)| need);
    let applies = |(name, words, _): &&(Option<&str>, &str, &str)| {
        name.is_none_or(|name| name == page.name) && line.contains(words)
    };
    marked.or(NEEDS.iter().find(applies).map(|(.., need)| *need)).map(String::from)
}

/// Whether `printed` has the lines of `shown` in a row. `…` stands for any text, and times may differ.
fn shows(printed: &str, shown: &str) -> bool {
    let time = Regex::new(r"\d{8}-\d{6}(-\d+)?").unwrap();
    let parts = Vec::from_iter(time.replace_all(shown, "…").split('…').map(regex::escape));
    Regex::new(&format!("(?m)^{}", parts.join("(?s:.*)"))).unwrap().is_match(printed)
}

/// Gives how many outputs were compared.
fn run_page(page: &Page) -> Result<usize, String> {
    let (blocks, mut compared) = (page.blocks(), 0);
    let sandbox = std::cell::LazyCell::new(repository);
    let saved = Regex::new(r"(?s)Save this as `([^`]+)`:\n\n```\w+\n(.*?)```").unwrap();
    saved.captures_iter(&page.text).for_each(|file| sandbox.write(&file[1], &file[2]));
    for (at, block) in blocks.iter().enumerate().filter(|(_, block)| block.is_shell()) {
        let lines = block.lines();
        let stop = lines.iter().enumerate().find_map(|(at, line)| Some((at, need(page, block, line)?)));
        let runnable = &lines[..stop.as_ref().map_or(lines.len(), |(at, _)| *at)];
        if let Some((at, need)) = &stop {
            println!("{}: only parsed from `{}` on, which needs {need}", block.place, lines[*at]);
        }
        if runnable.is_empty() {
            continue;
        }
        let script = format!("exec 2>&1\n{}", runnable.join("\n"));
        let mut shell = sandbox.program("bash", &["-euo", "pipefail", "-c", &script]);
        shell.env("PATH", sandbox.path("../bin")).env("FORELOOK_OFFLINE", "true").stdin(Stdio::null());
        let Outcome { code, stdout: printed, .. } = Outcome::of(&mut shell);
        if code != 0 {
            return Err(format!("{}: exit {code}; mend it, or mark it as ```sh needs=WHAT\n{printed}", block.place));
        }
        if let Some(shown) = blocks.get(at + 1).filter(|next| stop.is_none() && next.is_adjacent && next.info == "text")
        {
            if !shows(&printed, &shown.text) {
                return Err(format!("{}: the commands print something else:\n{printed}", shown.place));
            }
            compared += 1;
        }
    }
    Ok(compared)
}

#[test]
fn the_commands_of_every_page_run_and_print_what_it_shows() {
    let faults = Vec::from_iter(Page::all().iter().filter_map(|page| run_page(page).err()));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_readme_opens_with_a_real_diff() {
    let mut screen = Page::read("README.md");
    screen.text = screen.text.split_inclusive('\n').take(40).collect();
    assert_eq!(run_page(&screen), Ok(1));
    screen.text = screen.text.replace("2 → 3", "2 → 4");
    assert!(run_page(&screen).unwrap_err().contains("print something else"));
}

use regex::Regex;

use super::page::Page;

/// The arguments of each call of forelook in a line of shell.
fn calls(line: &str) -> Vec<Vec<String>> {
    let substitution = Regex::new(r"[$<]\(([^()]*)\)").unwrap();
    let mut found = Vec::from_iter(substitution.captures_iter(line).flat_map(|inner| calls(&inner[1])));
    let outer = substitution.replace_all(line, "SUBSTITUTED");
    // A quotation that goes on in the next line cannot be split, and must be another program's.
    let words = shlex::split(&outer).or_else(|| (!outer.contains("forelook ")).then(Vec::new));
    let words = words.unwrap_or_else(|| panic!("cannot split {line}"));
    for command in words.split(|word| ["|", "||", "&&", ";", "&"].contains(&word.as_str())) {
        let is_redirection = |word: &str| word.trim_start_matches('2').starts_with(['>', '<']);
        let call = command.iter().skip_while(|word| word.contains('=')).take_while(|word| !is_redirection(word));
        let call = Vec::from_iter(call.cloned());
        if call.first().is_some_and(|program| forelook_tree::path::file_name(program) == "forelook") {
            found.push(call);
        }
    }
    found
}

#[test]
fn calls_are_found_wherever_the_shell_would_make_them() {
    let found = calls(r#"A=1 forelook get > x | tr "$(./forelook why 'a b')" forelook && forelook test # forelook"#);
    assert_eq!(found, [&["./forelook", "why", "a b"][..], &["forelook", "get"], &["forelook", "test"]]);
}

/// This covers the commands that `tests/cli/docs.rs` cannot run too.
#[test]
fn every_command_that_is_shown_is_accepted() {
    let blocks = Vec::from_iter(Page::all().iter().flat_map(Page::blocks).filter(|block| block.is_shell()));
    let (mut count, mut faults) = (0, Vec::<String>::new());
    for block in blocks {
        for call in block.lines().iter().flat_map(|line| calls(line)) {
            count += 1;
            faults.extend(super::refusal(&call).map(|error| format!("{}: {}\n{error}", block.place, call.join(" "))));
        }
    }
    assert!(count > 40 && faults.is_empty(), "of {count} commands:\n{}", faults.join("\n"));
}

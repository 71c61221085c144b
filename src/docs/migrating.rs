//! `docs/migrating.md`, the table of refusals and the real flags say the same.

use std::collections::BTreeSet;

use clap::error::{ContextKind, ErrorKind};

use super::page::Page;
use super::refusal;
use crate::migration::{REFUSED, with_advice};

fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// Each command with each word of the tables whose second column has this title, and the third cell.
fn rows<'p>(page: &'p Page, title: &str) -> BTreeSet<(&'p str, &'p str, &'p str)> {
    let mut found = BTreeSet::new();
    for table in page.text.split("\n\n").filter(|block| block.starts_with(&format!("| After | {title} |"))) {
        for row in table.lines().skip(2) {
            let cells = Vec::from_iter(row.split('|').skip(1).map(str::trim));
            for command in code_spans(cells[0]).chain(cells[0].is_empty().then_some("")) {
                found.extend(code_spans(cells[1]).map(|word| (command, word, cells[2])));
            }
        }
    }
    assert!(found.len() > 100, "the tables of `{title}` were not found");
    found
}

fn arguments(command: &str, words: &str) -> Vec<String> {
    format!("forelook {command} {words}").split_whitespace().map(String::from).collect()
}

/// Whether the command takes the words, although it may need more.
fn takes(command: &str, words: &str) -> bool {
    refusal(&arguments(command, words)).is_none_or(|error| match error.kind() {
        ErrorKind::MissingRequiredArgument
        | ErrorKind::MissingSubcommand
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => true,
        ErrorKind::InvalidValue => error.get(ContextKind::InvalidValue).is_some_and(|it| it.to_string().is_empty()),
        _ => false,
    })
}

#[test]
fn what_the_page_says_is_taken_is_taken() {
    let page = Page::read("docs/migrating.md");
    let refused = Vec::from_iter(rows(&page, "Taken").into_iter().filter(|(command, word, _)| !takes(command, word)));
    assert!(refused.is_empty(), "refused: {refused:?}");
}

#[test]
fn the_page_and_the_table_refuse_the_same() {
    let page = Page::read("docs/migrating.md");
    let mut table = BTreeSet::new();
    for refused in REFUSED {
        for command in refused.commands {
            table.extend(refused.words.iter().map(|word| (*command, *word, refused.advice)));
        }
    }
    let shown = rows(&page, "Refused");
    let differing = Vec::from_iter(table.symmetric_difference(&shown));
    assert!(differing.is_empty(), "in only one of docs/migrating.md and src/migration/refused.rs: {differing:#?}");
}

#[test]
fn each_refusal_names_a_replacement_that_exists() {
    let mut faults = Vec::new();
    for (command, word, advice) in rows(&Page::read("docs/migrating.md"), "Refused") {
        let line = arguments(command, word);
        let message = refusal(&line).map(|error| with_advice(error, line.iter().map(Into::into)).to_string());
        if !message.as_ref().is_some_and(|message| message.contains(advice)) {
            faults.push(format!("`{command} {word}` gives {message:?}"));
        }
        let exists = |replacement: &&str| match replacement.strip_prefix("forelook ") {
            Some(whole) => refusal(&arguments("", whole)).is_none(),
            None => !replacement.starts_with('-') || takes(command, replacement),
        };
        faults.extend(code_spans(advice).filter(|it| !exists(it)).map(|it| format!("`{command}`: `{it}` is refused")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

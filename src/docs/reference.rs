//! Makes `docs/reference.md` from the command line's definition.

use std::fmt::Write;

use clap::{Arg, Command};

use super::page::{Page, root};

const FILE: &str = "docs/reference.md";
const REGENERATE: &str = "UPDATE_EXPECTED=1 cargo test --workspace --bin forelook reference";
const NAMED_IN_LINK: usize = 3;
const COLUMNS: &str = "| Argument | Meaning | Variable |\n|---|---|---|\n";

/// A command that can be run, as opposed to a group of them.
struct Runnable<'c> {
    /// Such as `unit list`.
    name: String,
    command: &'c Command,
    /// Each with its row.
    arguments: Vec<(&'c Arg, String)>,
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|inner| inner.get_name() != "help" && !inner.is_hide_set())
}

fn runnables(name: String, command: &Command) -> Vec<Runnable<'_>> {
    let arguments = command.get_arguments().filter(|argument| argument.get_id() != "help" && !argument.is_hide_set());
    let arguments = arguments.map(|argument| (argument, row(argument))).collect();
    let inner = subcommands(command).flat_map(|inner| runnables(format!("{name} {}", inner.get_name()), inner));
    let own = (!command.is_subcommand_required_set()).then(|| Runnable { name: name.clone(), command, arguments });
    own.into_iter().chain(inner).collect()
}

fn all_runnables(definition: &Command) -> Vec<Runnable<'_>> {
    subcommands(definition).flat_map(|command| runnables(command.get_name().into(), command)).collect()
}

/// Help text as a table's cell, in which only code spans have a meaning.
fn cell(text: Option<&clap::builder::StyledStr>) -> String {
    let text = text.map(ToString::to_string).unwrap_or_default().replace('\n', " ").replace('|', "\\|");
    let escaped = |(at, part): (usize, &str)| match at % 2 {
        0 => part.replace('<', "\\<").replace('*', "\\*").replace('$', "\\$"),
        _ => part.into(),
    };
    Vec::from_iter(text.split('`').enumerate().map(escaped)).join("`")
}

fn code_list(words: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    Vec::from_iter(words.into_iter().map(|word| format!("`{word}`").replace('|', "\\|"))).join(", ")
}

fn row(argument: &Arg) -> String {
    let short = argument.get_short().filter(|_| argument.get_long().is_some()).map(|short| format!("-{short}"));
    let mut meaning = cell(argument.get_help());
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        let values = Vec::from_iter(values.map(|value| value.get_name().to_owned()));
        if !values.is_empty() && values != ["true", "false"] && !argument.is_hide_possible_values_set() {
            _ = write!(meaning, " [{}]", code_list(values));
        }
        if !argument.get_default_values().is_empty() && !argument.is_hide_default_value_set() {
            _ = write!(
                meaning,
                " [default: {}]",
                code_list(argument.get_default_values().iter().map(|it| it.display()))
            );
        }
    }
    let names = code_list(short.into_iter().chain([argument.to_string()]));
    format!("| {names} | {meaning} | {} |\n", code_list(argument.get_env().map(|name| name.display())))
}

fn group_of(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name)
}

/// The commands in as few words as will do: a group's name stands for all of its commands.
fn describe(users: &[&str], all: &[Runnable]) -> String {
    let is_whole = |group: &str| all.iter().all(|it| group_of(&it.name) != group || users.contains(&&*it.name));
    let mut names =
        Vec::from_iter(users.iter().map(|name| if is_whole(group_of(name)) { group_of(name) } else { *name }));
    names.dedup();
    if users.len() == all.len() { "Every command".into() } else { code_list(names) }
}

/// Flags that the same commands take.
struct Set<'r> {
    users: Vec<&'r str>,
    flags: Vec<&'r (&'r Arg, String)>,
}

impl Set<'_> {
    fn has(&self, row: &str) -> bool {
        self.flags.iter().any(|(_, own)| own == row)
    }

    fn link(&self, number: usize) -> String {
        let names = self.flags.iter().filter_map(|(argument, _)| argument.get_long()).map(|long| format!("--{long}"));
        let more = if self.flags.len() > NAMED_IN_LINK { ", …" } else { "" };
        format!("[{}{more}](#set-{number})", code_list(names.take(NAMED_IN_LINK)))
    }
}

/// In order of first use.
fn shared_sets<'r>(all: &'r [Runnable<'r>]) -> Vec<Set<'r>> {
    let mut sets: Vec<Set<'r>> = Vec::new();
    for flag in all.iter().flat_map(|runnable| &runnable.arguments).filter(|flag| !flag.0.is_positional()) {
        let users = all.iter().filter(|runnable| runnable.arguments.iter().any(|(_, row)| *row == flag.1));
        let users = Vec::from_iter(users.map(|runnable| runnable.name.as_str()));
        if users.len() == 1 || sets.iter().any(|set| set.has(&flag.1)) {
            continue;
        }
        match sets.iter().position(|set| set.users == users) {
            Some(at) => sets[at].flags.push(flag),
            None => sets.push(Set { users, flags: vec![flag] }),
        }
    }
    sets
}

fn reference() -> String {
    let definition = crate::definition();
    let all = all_runnables(&definition);
    let sets = shared_sets(&all);
    let mut text = format!(
        "# Command reference\n\nEvery command and flag. A flag beats its variable, and `--help` says more of some. \
         Flags that several commands take\nstand once, under [Shared flags](#shared-flags), with those that every command takes.\n\n\
         This page is made by `{REGENERATE}`.\n"
    );
    for group in subcommands(&definition) {
        _ = write!(text, "\n## {}\n\n{}.\n\n{COLUMNS}", group.get_name(), cell(group.get_about()));
        for Runnable { name, command, arguments } in all.iter().filter(|it| group_of(&it.name) == group.get_name()) {
            let taken = sets.iter().enumerate().filter(|(_, set)| set.users.contains(&name.as_str()));
            let links = taken.filter(|(_, set)| set.users.len() < all.len()).map(|(at, set)| set.link(at + 1));
            let links = Vec::from_iter(links);
            let shared = if links.is_empty() { String::new() } else { format!("Shared: {} ", links.join("; ")) };
            let about = if name == group.get_name() { String::new() } else { cell(command.get_about()) + ". " };
            _ = writeln!(text, "| **`forelook {name}`** | {about}{shared}| |");
            text.extend(
                arguments.iter().map(|(_, row)| row.as_str()).filter(|row| !sets.iter().any(|set| set.has(row))),
            );
        }
    }
    text.push_str("\n## Shared flags\n");
    for (at, set) in sets.iter().enumerate() {
        _ = writeln!(text, "\n### Set {}\n\n{COLUMNS}| **Taken by** | {} | |", at + 1, describe(&set.users, &all));
        text.extend(set.flags.iter().map(|(_, row)| row.as_str()));
    }
    text.replace("|  |", "| |")
}

#[test]
fn the_reference_is_fresh() {
    let fresh = reference();
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        fs_err::write(root().join(FILE), &fresh).unwrap();
    }
    assert!(Page::read(FILE).text == fresh, "{FILE} is stale; run {REGENERATE}");
}

#[test]
fn every_command_and_argument_has_help() {
    let definition = crate::definition();
    let mut silent: Vec<String> = Vec::new();
    for Runnable { name, command, arguments } in all_runnables(&definition) {
        silent.extend(command.get_about().is_none().then(|| name.clone()));
        let without = arguments.iter().filter(|(argument, _)| argument.get_help().is_none());
        silent.extend(without.map(|(argument, _)| format!("{name} {argument}")));
    }
    assert!(silent.is_empty(), "no help for {silent:#?}");
}

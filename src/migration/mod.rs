//! Advice for a command line or a variable that was written for flate, flux-local, tazuna or cub.

mod refused;

use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use clap::ArgMatches;
use clap::error::{ContextKind, ContextValue};
use clap::parser::ValueSource;

pub use self::refused::{REFUSED, Refused};
use crate::flux::LogLevel;
use crate::flux::problems::print_warning;

static DEFINITION: LazyLock<clap::Command> = LazyLock::new(crate::definition);

/// Adds to a usage error what to write instead, if another program takes what was refused.
pub fn with_advice(mut error: clap::Error, arguments: impl IntoIterator<Item = OsString>) -> clap::Error {
    let text = |kind| error.get(kind).map(ToString::to_string);
    let argument = text(ContextKind::InvalidArg);
    let Some(word) = text(ContextKind::InvalidValue).or(text(ContextKind::InvalidSubcommand)).or(argument.clone())
    else {
        return error;
    };
    let before = arguments.into_iter().skip(1).map(|argument| argument.display().to_string());
    let command = command_of(before.take_while(|argument| argument.split('=').next() != Some(&word)));
    let is_directory = || argument.as_deref() == Some("[WHAT]") && Path::new(&word).is_dir();
    if let Some(advice) = advice(&command, &word).or_else(|| is_directory().then_some("give a directory with -p")) {
        // clap's guesses go by spelling alone.
        for guess in [ContextKind::SuggestedArg, ContextKind::SuggestedSubcommand, ContextKind::SuggestedValue] {
            error.remove(guess);
        }
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    }
    error
}

/// The command that some arguments lead to, such as `unit update`.
fn command_of(arguments: impl Iterator<Item = String>) -> String {
    let (mut command, mut names) = (&*DEFINITION, Vec::new());
    for argument in arguments {
        if let Some(inner) = command.find_subcommand(argument) {
            names.push(inner.get_name());
            command = inner;
        }
    }
    names.join(" ")
}

fn advice(command: &str, word: &str) -> Option<&'static str> {
    let covers =
        |scope: &&str| command.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let names = |words: &&str| words.rsplit([' ', '=']).next() == Some(word);
    let applies = |refused: &&Refused| refused.commands.iter().any(covers) && refused.words.iter().any(names);
    REFUSED.iter().find(applies).map(|refused| refused.advice)
}

/// Warns of each `FLATE_*` variable that is lost on this command. One may have named the base, or restricted egress.
pub fn warn_of_variables(matches: &ArgMatches) {
    let Some((name @ ("build" | "diff" | "get" | "test"), matches)) = matches.subcommand() else { return };
    let is_set = |(_, value): &(OsString, OsString)| !value.is_empty();
    let variables = std::env::vars_os().filter(is_set).filter_map(|(variable, _)| variable.into_string().ok());
    let variables = Vec::from_iter(variables.filter(|variable| variable.starts_with("FLATE_")));
    if variables.is_empty() {
        return;
    }
    let Some(command) = DEFINITION.find_subcommand(name) else { return };
    let inner = matches.subcommand().and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)));
    let (command, matches) = inner.unwrap_or((command, matches));
    if matches.get_one("log_level") == Some(&LogLevel::Error) {
        return;
    }
    for variable in variables {
        let flag = variable["FLATE_".len()..].to_lowercase().replace('_', "-");
        let advice = match command.get_arguments().find(|argument| argument.get_long() == Some(&flag)) {
            Some(argument) if matches.value_source(argument.get_id().as_str()) > Some(ValueSource::DefaultValue) => {
                None
            }
            Some(argument) => argument.get_env().map(|ours| format!("set {}, or pass --{flag}", ours.display())),
            None => advice(name, &format!("--{flag}")).map(String::from),
        };
        if let Some(advice) = advice {
            print_warning("IgnoredVariable", &format!("{variable} has no effect: {advice}"));
        }
    }
}

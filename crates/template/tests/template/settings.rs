use forelook_template::{Function, Functions, MissingKey, Settings, Syntax, Text, function};

use crate::run_with;

#[test]
fn delimiters_and_functions_can_be_chosen() {
    const EXTRA: &[Function] = &[function!("twice", |text: &Text| text.repeat(2))];
    let syntax = Syntax { left: "<<", right: ">>", functions: Functions::sprig().with(EXTRA).without(&["now"]) };
    let run = |source: &str| run_with(&syntax, Settings::default(), source.as_bytes());
    assert_eq!(run("{{ kept }} <<- /* gone */>> <<.name|twice>>").unwrap(), "{{ kept }} webweb");
    assert_eq!(run("<< now >>").unwrap_err().message(), "function \"now\" not defined");
}

#[test]
fn a_missing_key_is_absent_zero_or_an_error() {
    let run = |missing_key, source: &str| {
        let settings = Settings { missing_key, ..Settings::default() };
        run_with(&Syntax::new(Functions::builtin()), settings, source.as_bytes()).map_err(|error| error.to_string())
    };
    assert_eq!(run(MissingKey::Absent, "{{ .a.b }}").unwrap(), "<no value>");
    assert_eq!(run(MissingKey::Zero, "{{ .a.b }}").unwrap_err(), "test:1: nil pointer evaluating .b\n  .a is not set");
    assert_eq!(
        run(MissingKey::Error, "{{ .a }}").unwrap_err(),
        "test:1: map has no entry for key \"a\"\n  .a is not set"
    );
}

//! Go's programs let a switch take a value, as in `--include-crds=false`, and scripts rely on it.

use clap::{Arg, ArgAction};

/// Leaves all but switches as they are.
pub fn with_optional_value(flag: Arg) -> Arg {
    if !matches!(flag.get_action(), ArgAction::SetTrue) || flag.get_env().is_some() {
        return flag;
    }
    flag.num_args(0..=1).require_equals(true).value_name("BOOL").value_parser(parse).hide_default_value(true)
}

fn parse(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("expected true or false"),
    }
}

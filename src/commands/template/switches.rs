//! Go's programs let a switch take a value, as in `--include-crds=false`, and scripts rely on it.

use clap::{Arg, ArgAction};
use forelook_golang::strconv::parse_bool;

/// Leaves all but switches as they are.
pub fn with_optional_value(flag: Arg) -> Arg {
    if !matches!(flag.get_action(), ArgAction::SetTrue) || flag.get_env().is_some() {
        return flag;
    }
    let parse = |text: &str| parse_bool(text).ok_or("expected true or false");
    flag.num_args(0..=1).require_equals(true).value_name("BOOL").value_parser(parse).hide_default_value(true)
}

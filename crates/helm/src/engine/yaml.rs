//! `toYaml`, `fromYaml` and their kin.

use forelook_template::json::{make_numbers_floats, or_empty, to_finite_tree};
use forelook_template::{Context, Dict, Error, Function, List, ListType, Value, function};
use forelook_yaml::json::Format;
use forelook_yaml::{self as yaml, Dialect};

use super::functions::{as_list, as_map};
use super::yaml_errors::in_go_words;

const WRONG_TYPE: &str = "error unmarshaling JSON: while decoding JSON: ";

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("toYaml", |value: &Value| or_empty(to_yaml(value))?),
    function!("mustToYaml", |value: &Value| to_yaml(value)?),
    function!("toYamlPretty", |value: &Value| {
        or_empty(value.to_tree().map(|tree| without_last_break(yaml::to_yaml_pretty(&tree))))?
    }),
    function!("fromYaml", context, |text: &[u8]| match from_yaml(context, text) {
        Ok(Value::Nil) => Dict::new().into(),
        parsed => as_map(parsed, WRONG_TYPE)?,
    }),
    function!("fromYamlArray", context, |text: &[u8]| match from_yaml(context, text) {
        Ok(Value::Nil) => List::typed(ListType::ANY, Vec::new()).into(),
        parsed => as_list(parsed, WRONG_TYPE)?,
    }),
]);

fn without_last_break(mut text: String) -> String {
    text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
    text
}

pub(super) fn to_yaml(value: &Value) -> Result<String, Error> {
    let mut tree = to_finite_tree(value)?;
    if is_changed_by_json(&tree) {
        tree = yaml::parse(&yaml::json::to_string(&tree, Format::COMPACT), Dialect::Kubernetes).map_err(Error::new)?;
    }
    Ok(without_last_break(yaml::to_yaml(&tree)))
}

/// Helm writes JSON and reads that back as YAML, which refuses some characters that JSON leaves unescaped, takes one
/// for a line break, and has a limit on the length of a key. Only then is the detour worth making.
fn is_changed_by_json(tree: &yaml::Value) -> bool {
    const SURELY_SHORT_KEY: usize = 170;
    let has_odd_character = |text: &str| {
        text.bytes().fold(0, u8::max) >= 0x7F
            && text.contains(|c| matches!(c, '\x7F'..='\u{9F}' | '\u{FFFE}' | '\u{FFFF}'))
    };
    let is_odd_key = |key: &str| key.len() > SURELY_SHORT_KEY || has_odd_character(key);
    match tree {
        yaml::Value::List(items) => items.iter().any(is_changed_by_json),
        yaml::Value::Map(map) => map.iter().any(|(key, value)| is_odd_key(key) || is_changed_by_json(value)),
        _ => has_odd_character(tree.text()),
    }
}

fn from_yaml(context: &mut Context, text: &[u8]) -> Result<Value, Error> {
    let parsed = yaml::decode(text).and_then(|text| yaml::parse(&text, Dialect::Kubernetes));
    let mut tree =
        parsed.map_err(|error| Error::new(format!("error converting YAML to JSON: {}", in_go_words(&error, text))))?;
    make_numbers_floats(&mut tree);
    context.adopt(&tree)
}

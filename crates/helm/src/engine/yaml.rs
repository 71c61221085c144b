//! `toYaml`, `fromYaml` and their kin.

use forelook_template::json::{make_numbers_floats, or_empty, to_finite_tree};
use forelook_template::{Context, Dict, Error, Function, List, ListType, Value, function};
use forelook_yaml::json::Format;
use forelook_yaml::{self as yaml, Dialect};

use super::functions::{as_list, as_map};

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

/// Templates get the message as a value. The common ones are put as go-yaml puts them.
fn in_go_words(error: &yaml::Error, text: &[u8]) -> String {
    let rest = text.get(error.offset()..).unwrap_or_default();
    let (message, line) = (error.message(), error.position().line);
    let last_line = memchr::memchr_iter(b'\n', text).count() + 1;
    let end_line = last_line + usize::from(!text.ends_with(b"\n"));
    // go-yaml counts the lines of its parser's errors from 0, and names no line if the error is on the first.
    let scanner = |line: usize, problem: &str| (if line > 1 { line } else { 0 }, problem.to_owned());
    let parser = |line: usize, problem: &str| (line - 1, problem.to_owned());
    let closer = if message.contains(']') { ']' } else { '}' };
    let (line, problem) = match message {
        _ if message.starts_with("infinity and NaN") => {
            let number = match rest {
                [b'-', ..] => "-Inf",
                [b'.', b'n' | b'N', ..] => "NaN",
                _ => "+Inf",
            };
            return format!("json: unsupported value: {number}");
        }
        _ if message.starts_with("this alias names no anchor") => {
            let name = rest.iter().skip(1).take_while(|&&byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            (0, format!("unknown anchor '{}' referenced", String::from_iter(name.map(|&byte| char::from(byte)))))
        }
        _ if message.starts_with("an anchor or alias name") => {
            scanner(line, "did not find expected alphabetic or numeric character")
        }
        _ if message.starts_with("the text of a `|`") => scanner(line, "did not find expected comment or line break"),
        _ if matches!(rest, [b',' | b']' | b'}', ..]) && message.ends_with("cannot start a value here") => {
            parser(line, "did not find expected node content")
        }
        _ if message.starts_with("this is never closed") => {
            parser(end_line, &format!("did not find expected ',' or '{closer}'"))
        }
        _ if message.starts_with("expected `,`") => parser(line, &format!("did not find expected ',' or '{closer}'")),
        _ if message.starts_with("this quote is never") => scanner(last_line, "found unexpected end of stream"),
        _ if message.starts_with("unknown escape") => scanner(line, "found unknown escape character"),
        _ if message.starts_with("a list item") => {
            scanner(line, "block sequence entries are not allowed in this context")
        }
        _ if message.starts_with("expected `:`") => scanner(end_line.min(line + 1), "could not find expected ':'"),
        _ if message.starts_with("expected `-`") => parser(line, "did not find expected '-' indicator"),
        _ if message.contains("control character") => (0, "control characters are not allowed".into()),
        _ if rest.starts_with(b":") => scanner(line, "mapping values are not allowed in this context"),
        _ if matches!(rest, [b'\t' | b'@' | b'`' | b'%', ..]) => {
            scanner(line, "found character that cannot start any token")
        }
        _ if ["this line's", "unexpected text", "expected a key"].iter().any(|start| message.starts_with(start)) => {
            parser(line, "did not find expected key")
        }
        _ => scanner(line, message),
    };
    if line == 0 { format!("yaml: {problem}") } else { format!("yaml: line {line}: {problem}") }
}

//! The outline of JSON. A YAML reader would refuse some of it, such as `\/` and long keys.

use forelook_yaml::{Content, Node, Str, Style, json};

use super::outline::Entry;
use super::yaml;
use crate::Error;

pub fn outline(text: &str) -> Result<Vec<Entry<'_>>, Error> {
    if text.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let value = json::parse(text)?;
    Ok(yaml::of_nodes(text, vec![(&node(text, &mut 0), value)]))
}

/// The next byte that is neither space nor a separator.
fn peek(text: &str, at: &mut usize) -> u8 {
    *at = text.len() - text[*at..].trim_start_matches([' ', '\t', '\n', '\r', ',', ':']).len();
    text.as_bytes()[*at]
}

/// The value at `at`, in a text that is known to be valid.
fn node(text: &str, at: &mut usize) -> Node {
    let (first, start) = (peek(text, at), *at);
    *at += 1;
    let content = if let b'[' | b'{' = first {
        let mut children = Vec::new();
        while !matches!(peek(text, at), b']' | b'}') {
            children.push(node(text, at));
        }
        *at += 1;
        if first == b'[' {
            Content::List { items: children, flow: true }
        } else {
            let mut children = children.into_iter();
            let entries = std::iter::from_fn(|| children.next().zip(children.next()));
            Content::Map { entries: entries.collect(), flow: true }
        }
    } else if first == b'"' {
        while text.as_bytes()[*at] != b'"' {
            *at += 1 + usize::from(text.as_bytes()[*at] == b'\\');
        }
        *at += 1;
        let string = json::parse(&text[start..*at]).unwrap_or_default();
        Content::Scalar { text: string.text().into(), style: Style::DoubleQuoted }
    } else {
        *at += text[*at..].bytes().take_while(|byte| !b",]} \t\r\n".contains(byte)).count();
        Content::Scalar { text: Str::new(), style: Style::Plain }
    };
    Node { span: start..*at, anchor: None, tag: None, content }
}

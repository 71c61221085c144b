//! The items of a list, as if each had been written alone.

use std::fmt::Write;

use forelook_yaml::{Dialect, Node, Value};

use crate::documents::{Document, count_lines, is_blank_or_comment, without_blank_end};
use crate::names::is_secret;

/// Adds the document to `out` or, if it is a `List`, a typed list or an array of objects, its items.
pub(crate) fn flatten<'t>(document: Document<'t>, out: &mut Vec<Document<'t>>) {
    let list = &document.value;
    let item_kind = list["kind"].text().strip_suffix("List").filter(|_| list.get("apiVersion").is_some());
    let is_object = |item: &Value| item.get("apiVersion").is_some() && item.get("kind").is_some();
    let items = match (list, list.get("items")) {
        (Value::List(items), _) if items.iter().any(is_object) => items.as_slice(),
        // A custom kind such as `AllowList` may have `items` too, but it has a name.
        (_, Some(items @ (Value::List(_) | Value::Null)))
            if item_kind.is_some_and(|kind| {
                kind.is_empty() || list["metadata"]["name"].is_null() || items.items().iter().any(is_object)
            }) =>
        {
            items.items()
        }
        _ => return out.push(document),
    };
    let text = document.text.as_deref().unwrap_or_default();
    let root = forelook_yaml::parse_nodes(text).unwrap_or_default().pop();
    let nodes = root.as_ref().map_or(&[][..], |root| root.get("items").unwrap_or(root).items());
    let (mut at, mut line) = (root.as_ref().map_or(0, |root| root.span.start), document.line);
    let mut follows_secret = false;
    for (index, item) in items.iter().enumerate().filter(|(_, item)| !item.is_null()) {
        let mut value = item.clone();
        // The API server leaves the type out of the items of a typed list.
        if let (Some(kind), Value::Map(fields)) = (item_kind.filter(|kind| !kind.is_empty()), &mut value)
            && !fields.contains_key("kind")
        {
            fields.insert("kind", kind);
            fields.insert("apiVersion", list["apiVersion"].clone());
        }
        let node = nodes.get(index).filter(|node| node.span.start >= at);
        if let Some(node) = node {
            line += count_lines(&text[at..node.span.start]);
            at = node.span.start;
        }
        // An item that uses another's anchor does not stand alone, and is written anew.
        let stands_alone = |text: &String| forelook_yaml::parse(text, Dialect::Kubernetes).is_ok_and(|it| it == value);
        let text = node.and_then(|node| cut_out(text, node, !follows_secret)).filter(stands_alone);
        follows_secret = is_secret(&value);
        flatten(Document { text: text.map(Into::into), line, value }, out);
    }
}

/// The lines of an item of a block list, moved to the margin.
fn cut_out(text: &str, item: &Node, keeps_comments_above: bool) -> Option<String> {
    let (before, rest) = text.split_at(item.span.start);
    let dash = before.trim_end_matches([' ', '\n']).strip_suffix('-')?;
    let above = dash.trim_end_matches(' ');
    if !above.is_empty() && !above.ends_with('\n') {
        return None;
    }
    let (dash_column, column) = (dash.len() - above.len(), before.rsplit('\n').next()?.len());
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let is_heading = |line: &&str| keeps_comments_above && indent(line) <= dash_column && line.trim().starts_with('#');
    let mut cut = String::new();
    for comment in above.lines().rev().take_while(is_heading).collect::<Vec<_>>().iter().rev() {
        writeln!(cut, "{}", comment.trim_start()).ok()?;
    }
    let mut lines = rest.lines();
    writeln!(cut, "{}", lines.next()?).ok()?;
    let mut end = cut.len();
    for line in lines.take_while(|line| indent(line) > dash_column || is_blank_or_comment(line)) {
        writeln!(cut, "{}", &line[indent(line).min(column)..]).ok()?;
        if indent(line) > dash_column || line.is_empty() && end + 1 == cut.len() {
            end = cut.len();
        }
    }
    Some(without_blank_end(&cut[..end]).into())
}

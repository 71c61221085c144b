//! TOML, edited through `toml_edit`'s own tree, since a table's entries need not stand together.

use forelook_diff::counterparts;
use forelook_object::Step;
use forelook_yaml::Value;
use toml_edit::{Array, ArrayOfTables, Decor, DocumentMut, InlineTable, Item, Key, RawString, Table, TableLike};

use super::comments::{self, pick};
use super::holds;
use super::outline::line_end;
use crate::sequence::interleave;
use crate::{Error, Format};

fn parse(text: &str) -> Result<DocumentMut, Error> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        Error::at(text, error.span().map_or(0, |span| span.start), error.message())
    })
}

pub fn read(text: &str) -> Result<Value, Error> {
    Ok(value_of(parse(text)?.as_item()))
}

fn value_of(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => inline_value(value),
        Item::Table(table) => table_value(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_value(table)).collect(),
    }
}

fn table_value(table: &dyn TableLike) -> Value {
    Value::Map(table.iter().map(|(key, item)| (key, value_of(item))).collect())
}

/// Dates, `nan` and `inf` have no type here, so they are kept as they are spelled.
fn inline_value(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) if number.value().is_finite() => (*number.value()).into(),
        Toml::Float(number) => Value::Verbatim(number.value().to_string().to_lowercase().into()),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => Value::Verbatim(time.value().to_string().into()),
        Toml::Array(items) => items.iter().map(inline_value).collect(),
        Toml::InlineTable(table) => table_value(table),
    }
}

pub fn write(texts: [&str; 3], target: &Value, taken: Option<&[Step]>) -> Result<Option<String>, Error> {
    let documents = [parse(texts[0])?, parse(texts[1])?, parse(texts[2])?];
    let sides = [0, 1, 2].map(|side| Some(documents[side].as_item()).filter(|_| !texts[side].is_empty()));
    let trailing = comments::merge([0, 1, 2].map(|side| sides[side].map(|_| raw(Some(documents[side].trailing())))));
    // Tables keep their places in the text, unless that puts one under the wrong item of an array.
    for (sides, keeps_places) in [(sides, true), (sides, false), ([None; 3], false)] {
        let Some(mut root) = item(target, sides, taken, false) else { break };
        if !keeps_places {
            forget_places(&mut root);
        }
        let Item::Table(root) = root else { break };
        let mut document = DocumentMut::from(root);
        document.set_trailing(&trailing);
        let mut text = document.to_string();
        if taken.is_none() && sides[0].is_some() {
            text += &rescued(texts, &text);
        }
        if holds(Format::Toml, &text, std::slice::from_ref(target)) {
            return Ok(Some(text));
        }
    }
    Ok(None)
}

/// The comments that were added locally to what is now gone.
fn rescued([base, local, _]: [&str; 3], written: &str) -> String {
    let known: foldhash::HashSet<&str> = all_comments(base).into_iter().chain(all_comments(written)).collect();
    all_comments(local).into_iter().filter(|it| !known.contains(it)).flat_map(|comment| [comment, "\n"]).collect()
}

fn all_comments(mut text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(start) = text.find(['#', '"', '\'']) {
        text = &text[start..];
        let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote)) else {
            let comment;
            (comment, text) = text.split_at(line_end(text, 0));
            found.push(comment);
            continue;
        };
        let mut rest = text[quote.len()..].chars();
        while !rest.as_str().is_empty() && !rest.as_str().starts_with(quote) {
            if rest.next() == Some('\\') && quote.starts_with('"') {
                rest.next();
            }
        }
        text = rest.as_str().trim_start_matches(&quote[..1]);
    }
    found
}

/// The base, the local text and the source.
type Sides<'a> = [Option<&'a Item>; 3];

fn raw(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str).unwrap_or_default().into()
}

fn merged_decor(sides: [Option<&Decor>; 3]) -> Decor {
    let prefix = comments::merge(sides.map(|side| side.map(|decor| raw(decor.prefix()))));
    let suffix = pick(sides.map(|side| side.map(|decor| raw(decor.suffix()))));
    if sides[1].or(sides[2]).is_some_and(|decor| decor.prefix().is_some()) {
        Decor::new(prefix, suffix)
    } else {
        Decor::default()
    }
}

/// There is no item for a value that TOML cannot hold.
fn item(target: &Value, mut sides: Sides, mut taken: Option<&[Step]>, is_inline: bool) -> Option<Item> {
    if taken.is_some_and(<[Step]>::is_empty) {
        (taken, sides[0]) = (None, sides[1]);
    }
    let texts = sides.map(|side| side?.as_value().map(ToString::to_string));
    for (side, other) in [(1, 2), (2, 1)].into_iter().filter(|(side, _)| taken.is_none() && texts[*side].is_some()) {
        let is_other_idle = sides[other].is_none() || (texts[other].is_some() && texts[other] == texts[0]);
        if is_other_idle && sides[side].map(value_of).as_ref() == Some(target) {
            return sides[side].cloned();
        }
    }
    let is_like = |side: &&Item| match target {
        Value::Map(_) => side.is_table_like(),
        _ => side.is_array() || side.is_array_of_tables(),
    };
    let model = sides[1..].iter().flatten().copied().find(is_like);
    let is_inline = is_inline || model.is_some_and(Item::is_value);
    let mut value = match target {
        Value::Map(_) if !is_inline => {
            let mut table = model.and_then(Item::as_table).cloned().unwrap_or_default();
            if !sides[1].is_some_and(Item::is_table) {
                table.set_position(None);
            }
            *table.decor_mut() = merged_decor(sides.map(|side| side?.as_table().map(Table::decor)));
            fill(&mut table, target, sides, taken, false)?;
            // Only a header can stand for an empty table.
            let has_entries = !table.is_empty();
            table.set_dotted(table.is_dotted() && has_entries);
            table.set_implicit(has_entries && (table.is_implicit() || model.is_none()));
            return Some(Item::Table(table));
        }
        Value::Map(_) => {
            let mut table = model.and_then(Item::as_inline_table).cloned().unwrap_or_else(InlineTable::new);
            let keys = |table: &InlineTable| Vec::from_iter(table.iter().map(|(key, _)| key.to_owned()));
            let before = keys(&table);
            fill(&mut table, target, sides, taken, true)?;
            if keys(&table) != before && !table.to_string().contains('\n') {
                table.fmt();
            }
            table.into()
        }
        Value::List(items) if !is_inline && !items.is_empty() && items.iter().all(|it| it.as_map().is_some()) => {
            let tables = list_items(items, sides.map(|side| side.filter(|it| it.is_array_of_tables())), taken, false)?;
            return Some(Item::ArrayOfTables(
                tables.into_iter().filter_map(|it| it.into_table().ok()).collect::<ArrayOfTables>(),
            ));
        }
        Value::List(items) => {
            let model = model.and_then(Item::as_array);
            let mut array = model.cloned().unwrap_or_else(Array::new);
            array.clear();
            let values = list_items(items, sides.map(|side| side.filter(|it| it.is_array())), taken, true)?;
            values.into_iter().filter_map(|it| it.into_value().ok()).for_each(|it| array.push_formatted(it));
            respace(&mut array, model, target);
            if let Some(trailing) = Some(pick(sides.map(|side| side?.as_array().map(|it| raw(Some(it.trailing()))))))
                .filter(|it| it.contains('#'))
            {
                array.set_trailing(trailing);
            }
            array.into()
        }
        _ => match sides[1..].iter().flatten().find(|side| value_of(side) == *target) {
            Some(side) => side.as_value()?.clone(),
            None => scalar(target)?,
        },
    };
    *value.decor_mut() = merged_decor(sides.map(|side| side?.as_value().map(toml_edit::Value::decor)));
    Some(Item::Value(value))
}

fn scalar(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Str(text) => Some(text.as_str().into()),
        Value::Verbatim(spelling) => spelling.parse().ok(),
        Value::Int(number) => Some((*number).into()),
        Value::Float(number) => Some((*number).into()),
        Value::Bool(flag) => Some((*flag).into()),
        _ => None,
    }
}

/// Spaces the items of an array that has changed like those of `model`.
fn respace(array: &mut Array, model: Option<&Array>, target: &Value) {
    let Some(model) = model.filter(|model| model.iter().map(inline_value).collect::<Value>() != *target) else {
        return;
    };
    let prefixes = Vec::from_iter(model.iter().map(|item| raw(item.decor().prefix())));
    let new_line = prefixes.iter().find_map(|prefix| prefix.rfind('\n').map(|at| &prefix[at..]));
    for (at, item) in array.iter_mut().enumerate().filter(|(_, item)| !raw(item.decor().prefix()).contains('#')) {
        item.decor_mut().set_prefix(new_line.unwrap_or(if at == 0 { "" } else { " " }));
    }
}

fn fill(
    table: &mut dyn TableLike,
    target: &Value,
    sides: Sides,
    taken: Option<&[Step]>,
    is_inline: bool,
) -> Option<()> {
    let tables = sides.map(|side| side?.as_table_like());
    let keys = tables.map(|table| Vec::from_iter(table.into_iter().flat_map(|it| it.iter()).map(|(key, _)| key)));
    let is_new = |key: &&str| !tables[1..].iter().flatten().any(|table| table.contains_key(key));
    let new = target.entries().iter().map(|(key, _)| key.as_str()).filter(is_new);
    table.clear();
    for name in interleave(&keys[1], &keys[2]).into_iter().copied().chain(new) {
        let Some(value) = target.get(name) else { continue };
        let mut found = tables.map(|table| table?.get_key_value(name));
        let taken = taken.and_then(|way| way.strip_prefix(&[Step::Field(name.into())]));
        if taken.is_some_and(<[Step]>::is_empty) {
            found[0] = found[1];
        }
        let mut item = item(value, found.map(|side| side.map(|(_, item)| item)), taken, is_inline)?;
        // What surrounds an entry in a header or in braces does not suit one on a line of its own.
        let keys = [0, 1, 2].map(|side| {
            let is_alike = |other: &Item| {
                other.is_value() == item.is_value() && sides[side].is_some_and(|it| it.is_value() == is_inline)
            };
            found[side].filter(|(_, other)| is_alike(other)).map(|(key, _)| key)
        });
        if let Item::Value(value) = &mut item {
            *value.decor_mut() =
                merged_decor([0, 1, 2].map(|side| Some(keys[side].and(found[side])?.1.as_value()?.decor())));
        }
        let key = keys[1].or(keys[2]).cloned().unwrap_or_else(|| Key::new(name));
        table.entry_format(&key).or_insert(item);
        let mut written = table.key_mut(name)?;
        *written.leaf_decor_mut() = merged_decor(keys.map(|key| key.map(Key::leaf_decor)));
    }
    Some(())
}

fn list_items(targets: &[Value], sides: Sides, taken: Option<&[Step]>, is_inline: bool) -> Option<Vec<Item>> {
    let items = sides.map(|side| match side {
        Some(Item::ArrayOfTables(tables)) => tables.iter().cloned().map(Item::Table).collect(),
        _ => Vec::from_iter(side.and_then(Item::as_array).into_iter().flatten().cloned().map(Item::Value)),
    });
    let pairs = items.each_ref().map(|items| counterparts(targets, &Vec::from_iter(items.iter().map(value_of))));
    let write = |(at, target): (usize, &Value)| {
        let sides = [0, 1, 2].map(|side| pairs[side][at].map(|at| &items[side][at]));
        item(target, sides, taken.and_then(|way| way.strip_prefix(&[Step::Index(at)])), is_inline)
    };
    targets.iter().enumerate().map(write).collect()
}

fn forget_places(item: &mut Item) {
    let forget = |table: &mut Table| {
        table.set_position(None);
        table.iter_mut().for_each(|(_, item)| forget_places(item));
    };
    match item {
        Item::Table(table) => forget(table),
        Item::ArrayOfTables(tables) => tables.iter_mut().for_each(forget),
        _ => {}
    }
}

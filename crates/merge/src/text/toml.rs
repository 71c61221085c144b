//! TOML, edited through `toml_edit`'s own tree, since a table's entries need not stand together.

use forelook_diff::counterparts;
use forelook_object::Step;
use forelook_yaml::Value;
use toml_edit::{Array, ArrayOfTables, Decor, DocumentMut, InlineTable, Item, Key, RawString, Table, TableLike};

use super::comments::{self, pick};
use super::holds;
use crate::sequence::merge_order;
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

/// Dates, `nan` and `inf` are read as strings.
fn inline_value(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) if number.value().is_finite() => (*number.value()).into(),
        Toml::Float(number) => number.value().to_string().to_lowercase().into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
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
    fn all(text: &str) -> Vec<&str> {
        let is_outside_strings =
            |before: &str| ['"', '\''].iter().all(|quote| before.matches(*quote).count().is_multiple_of(2));
        let comment = |line| {
            str::match_indices(line, '#').find(|(at, _)| is_outside_strings(&line[..*at])).map(|(at, _)| &line[at..])
        };
        text.lines().filter_map(comment).collect()
    }
    let known: foldhash::HashSet<&str> = all(base).into_iter().chain(all(written)).collect();
    all(local).into_iter().filter(|comment| !known.contains(comment)).flat_map(|comment| [comment, "\n"]).collect()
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
    for name in merge_order(&keys[0], &keys[1], &keys[2]).into_iter().copied().chain(new) {
        let Some(value) = target.get(name) else { continue };
        let mut found = tables.map(|table| table?.get_key_value(name));
        let taken = taken.and_then(|way| way.strip_prefix(&[Step::Field(name.into())]));
        if taken.is_some_and(<[Step]>::is_empty) {
            found[0] = found[1];
        }
        let item = item(value, found.map(|side| side.map(|(_, item)| item)), taken, is_inline)?;
        // What surrounds a key in a header or in braces does not suit one on a line of its own.
        let keys = [0, 1, 2].map(|side| {
            let is_alike = |other: &Item| {
                other.is_value() == item.is_value() && sides[side].is_some_and(|it| it.is_value() == is_inline)
            };
            found[side].filter(|(_, other)| is_alike(other)).map(|(key, _)| key)
        });
        let key = keys[1].or(keys[2]).cloned().unwrap_or_else(|| Key::new(name));
        table
            .entry_format(&key.with_leaf_decor(merged_decor(keys.map(|key| key.map(Key::leaf_decor)))))
            .or_insert(item);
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

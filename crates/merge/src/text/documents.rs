//! Writes whole documents, and tries again with more care where one reads back wrongly.

use forelook_diff::counterparts;
use forelook_object::Step;
use forelook_yaml::Value;

use super::block::Writer;
use super::outline::Entry;
use super::spot::Spot;
use super::{comments, flat, holds, json, same, yaml};
use crate::objects::{identity, unwrapped};
use crate::{Error, Format};

/// How often the places that read back wrongly are written anew, before aliases are given up, and again after.
const REPAIRS: usize = 3;

/// A document, and the way to the place in it that is being taken.
type Target = (Value, Option<Vec<Step>>);

/// An entry for each document. TOML has none.
pub fn outlines(format: Format, text: &str) -> Result<Vec<Entry<'_>>, Error> {
    match format {
        Format::Json => json::outline(text),
        _ if format.is_flat() => Ok(Vec::from_iter(Some(flat::outline(format, text)?).filter(|_| !text.is_empty()))),
        _ => yaml::outline(text),
    }
}

pub fn write(
    format: Format,
    texts: [&str; 3],
    objects: &[Value],
    taken: Option<&(usize, Vec<Step>)>,
) -> Result<Option<String>, Error> {
    let outline = |text| outlines(format, text);
    let outlines = [outline(texts[0])?, outline(texts[1])?, outline(texts[2])?];
    let values = outlines.each_ref().map(|entries| Vec::from_iter(entries.iter().map(|entry| entry.value.clone())));
    let targets = wrapped_as(format, &values[1], objects, taken);
    let documents = Vec::from_iter(targets.iter().map(|(document, _)| document.clone()));
    let pairs = values.each_ref().map(|others| pair(format, &documents, others));
    let writer = Writer::new(format, outlines[1].first());
    // A text without documents may still have comments.
    let mut out = String::from(if outlines[1].is_empty() && texts[1].contains('#') { texts[1] } else { "" });
    for (at, (target, way)) in targets.iter().enumerate() {
        let sides = [0, 1, 2].map(|side| pairs[side][at].map(|at| &outlines[side][at]));
        let sides = sides.map(|side| side.filter(|side| is_list(format, &side.value) == is_list(format, target)));
        let Some(text) = document(format, &writer, target, sides, way.as_deref()) else { return Ok(None) };
        let first_line = text.lines().find(|line| !comments::is_filler(line));
        out.truncate(out.strip_suffix("\n---\n").filter(|_| at > 0).map_or(out.len(), |rest| rest.len() + 1));
        if at > 0 && !first_line.is_some_and(|line| yaml::is_marker(line) || line.starts_with('%')) {
            out += "---\n";
        }
        out += &text;
    }
    Ok(Some(out))
}

fn document(
    format: Format,
    writer: &Writer,
    target: &Value,
    sides: [Option<&Entry>; 3],
    taken: Option<&[Step]>,
) -> Option<String> {
    for (sides, keeps_aliases) in [(sides, true), (sides, false), ([None; 3], false)] {
        let mut misread: Vec<Value> = Vec::new();
        for _ in 0..REPAIRS {
            let spot =
                Spot { key: None, target, sides, taken, misread: misread.iter().map(Some).collect(), keeps_aliases };
            let text = writer.document(&spot.settled());
            match super::documents(format, &text).as_deref() {
                Ok([found]) if same(found, target) => return Some(text),
                Ok([found]) => misread.push(found.clone()),
                Ok([]) if holds(format, &text, std::slice::from_ref(target)) => return Some(text),
                _ => break,
            }
        }
    }
    None
}

fn is_list(format: Format, document: &Value) -> bool {
    unwrapped(format, document).first() != Some(document)
}

/// For each of `documents`, which of `others` stands for it.
fn pair(format: Format, documents: &[Value], others: &[Value]) -> Vec<Option<usize>> {
    let identities = |documents: &[Value]| Vec::from_iter(documents.iter().map(|it| Value::from(identity(it))));
    match (format, documents, others) {
        (_, [_], [_]) => vec![Some(0)],
        (Format::Kubernetes, ..) => counterparts(&identities(documents), &identities(others)),
        _ => counterparts(documents, others),
    }
}

/// Puts objects back in the `List` documents that `local` has them in. A new one joins its neighbour.
fn wrapped_as(format: Format, local: &[Value], objects: &[Value], taken: Option<&(usize, Vec<Step>)>) -> Vec<Target> {
    let (mut members, mut lists) = (Vec::new(), Vec::new());
    for (at, document) in local.iter().enumerate() {
        let inner = unwrapped(format, document);
        lists.extend(vec![is_list(format, document).then_some(at); inner.len()]);
        members.extend(inner);
    }
    let mut targets: Vec<Target> = Vec::new();
    let mut previous = None;
    for (at, (object, member)) in objects.iter().zip(pair(format, objects, &members)).enumerate() {
        let list = member.map_or(if at == 0 { lists.first().copied().flatten() } else { previous }, |it| lists[it]);
        let way = taken.filter(|(object, _)| *object == at).map(|(_, way)| way.clone());
        match list {
            None => targets.push((object.clone(), way)),
            Some(wrapper) => {
                if list != previous {
                    let mut wrapper = local[wrapper].clone();
                    wrapper.make_map().remove("items");
                    targets.push((wrapper, None));
                }
                let last = targets.len() - 1;
                let items = targets[last].0.make_map().entry("items").make_list();
                let to_item = [Step::Field("items".into()), Step::Index(items.len())];
                items.push(object.clone());
                targets[last].1 = way.map(|way| [&to_item[..], &way].concat()).or(targets[last].1.take());
            }
        }
        previous = list;
    }
    targets
}

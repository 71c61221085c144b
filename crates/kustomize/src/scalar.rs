//! Scalars as kustomize sees them: text, a tag and a quoting style, which its edits change independently.
//!
//! A patch that writes `5` over `"a"` leaves the string `"5"`, because the quotes stay. A replacement that
//! writes `a` over `5` leaves an invalid integer, because the tag stays. The states that no YAML file
//! spells are packed into a [`Value::Verbatim`] behind a `!`, with which no plain scalar starts.

use std::borrow::Cow;

use forelook_yaml::{Dialect, Str, Value};

use crate::error::{Result, fail};

/// The length of `!`, the tag, the style and the link.
const HEADER: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    /// Typed by its text and style only when the object is written out.
    Open,
    Str,
    Int,
    Float,
    Bool,
    Null,
    Timestamp,
}

const TAGS: [Tag; 7] = [Tag::Open, Tag::Str, Tag::Int, Tag::Float, Tag::Bool, Tag::Null, Tag::Timestamp];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    /// In quotes or in a literal block.
    Quoted,
    /// In a folded block, whose line breaks can change when it is written out.
    Folded,
}

const STYLES: [Style; 3] = [Style::Plain, Style::Quoted, Style::Folded];

/// Marks the places of an object that hold one and the same node in kustomize, so that writing to one writes
/// to all. A label added to `metadata`, the selector and the pod template in one go is such a node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Link {
    /// Zero for a scalar that stands alone.
    pub id: u16,
    /// Written to since the other places were last brought up to date.
    pub written: bool,
}

#[derive(Debug, Clone)]
pub struct Scalar<'a> {
    pub text: Cow<'a, str>,
    pub tag: Tag,
    pub style: Style,
    pub link: Link,
}

impl<'a> Scalar<'a> {
    pub fn plain(text: impl Into<Cow<'a, str>>, tag: Tag) -> Self {
        Self { text: text.into(), tag, style: Style::Plain, link: Link::default() }
    }

    pub fn quoted_if(self, condition: bool) -> Self {
        Self { style: if condition { Style::Quoted } else { self.style }, ..self }
    }

    /// `None` for a map or a list.
    pub fn of(value: &'a Value) -> Option<Self> {
        let tag = match value {
            Value::List(_) | Value::Map(_) => return None,
            Value::Str(text) => return Some(Self::plain(&**text, Tag::Str).quoted_if(text.contains('\n'))),
            Value::Verbatim(spelling) => match spelling.as_bytes() {
                [b'"', ..] => return Some(Self::plain(&spelling[1..], Tag::Str).quoted_if(true)),
                [b'>', ..] => return Some(Self { style: Style::Folded, ..Self::plain(&spelling[1..], Tag::Str) }),
                [b'!', tag, style, ..] => {
                    let (tag, text) = (TAGS[usize::from(tag - b'0')], spelling[HEADER..].into());
                    return Some(Self { text, tag, style: STYLES[usize::from(style - b'0')], link: link(value) });
                }
                _ => implied_tag(spelling),
            },
            typed => typed_tag(typed),
        };
        Some(Self::plain(text(value), tag))
    }

    pub fn to_value(&self) -> Value {
        let mut spelling = Str::new();
        match (self.tag, self.style, self.link.id) {
            (Tag::Str, Style::Plain, 0) => return Value::Str(self.text.as_ref().into()),
            (Tag::Str, Style::Quoted, 0) => return Value::quoted(&self.text),
            (Tag::Null, Style::Plain, 0) if self.text.is_empty() => return Value::Null,
            (tag, Style::Plain, 0) if tag != Tag::Open && tag == implied_tag(&self.text) => {}
            (tag, style, id) => {
                let [a, b, c, d] = [12, 8, 4, 0].map(|shift| b'a' + (id >> shift & 15) as u8);
                let header =
                    [b'!', b'0' + tag as u8, b'0' + style as u8, b'0' + u8::from(self.link.written), a, b, c, d];
                spelling = Str::with_capacity(HEADER + self.text.len());
                spelling.push_str(str::from_utf8(&header).expect("the header is ASCII"));
            }
        }
        spelling.push_str(&self.text);
        Value::Verbatim(spelling)
    }

    /// The tag that has to be written because the text does not imply it.
    pub fn explicit_tag(&self) -> Option<String> {
        let is_implied = matches!(self.tag, Tag::Open | Tag::Str) || self.tag == implied_tag(&self.text);
        (!is_implied).then(|| format!("!!{:?}", self.tag).to_lowercase())
    }

    /// The typed value that kustomize gets by writing this out and reading it back.
    pub fn settle(&self) -> Result<Value> {
        let string = || Value::Str(self.text.as_ref().into());
        let implied = if self.tag == Tag::Str { Tag::Str } else { implied_tag(&self.text) };
        match self.tag {
            Tag::Str => Ok(string()),
            tag if tag == Tag::Open || tag == implied => {
                Ok(if self.style == Style::Plain { resolve_plain(&self.text) } else { string() })
            }
            Tag::Float if implied == Tag::Int => Ok(resolve_plain(&self.text)),
            tag => {
                fail!("a replacement wrote text of another type over a value of type {tag:?}, which keeps that type")
            }
        }
    }
}

fn typed_tag(value: &Value) -> Tag {
    match value {
        Value::Null => Tag::Null,
        Value::Bool(_) => Tag::Bool,
        Value::Int(_) | Value::Uint(_) => Tag::Int,
        Value::Float(_) => Tag::Float,
        _ => Tag::Str,
    }
}

/// The tag that YAML gives to `text` when it is not quoted.
fn implied_tag(text: &str) -> Tag {
    match forelook_yaml::resolve_plain(text, Dialect::Kustomize) {
        None => Tag::Str,
        Some(Value::Str(_)) => Tag::Timestamp,
        Some(typed) => typed_tag(&typed),
    }
}

fn resolve_plain(text: &str) -> Value {
    forelook_yaml::resolve_plain(text, Dialect::Kustomize).unwrap_or_else(|| text.into())
}

/// Whether kustomize reads `text` without quotes as something other than a string.
pub fn is_typed(text: &str) -> bool {
    implied_tag(text) != Tag::Str
}

/// Whether YAML 1.1 does. kustomize quotes such a string when it sets a field.
pub fn looks_typed(text: &str) -> bool {
    forelook_yaml::resolve_plain(text, Dialect::Kubernetes).is_some()
}

/// The text of a scalar as it is spelled, and `""` for a map or a list.
#[inline]
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Str(text) => text.as_str().into(),
        Value::Verbatim(spelling) => match spelling.as_bytes().first() {
            Some(b'"' | b'>') => spelling[1..].into(),
            Some(b'!') => spelling[HEADER..].into(),
            _ => spelling.as_str().into(),
        },
        Value::Bool(value) => if *value { "true" } else { "false" }.into(),
        Value::Int(number) => number.to_string().into(),
        Value::Uint(number) => number.to_string().into(),
        Value::Float(number) => number.to_string().into(),
        Value::Null | Value::List(_) | Value::Map(_) => "".into(),
    }
}

/// Like [`text`], but `""` for any spelling of null.
pub fn text_unless_null(value: &Value) -> Cow<'_, str> {
    if is_null(value) { "".into() } else { text(value) }
}

pub fn link(value: &Value) -> Link {
    match value {
        Value::Verbatim(spelling) if spelling.starts_with('!') => {
            let header = &spelling.as_bytes()[..HEADER];
            let id = header[4..].iter().fold(0, |id, digit| id << 4 | u16::from(digit - b'a'));
            Link { id, written: header[3] == b'1' }
        }
        _ => Link::default(),
    }
}

#[inline]
pub fn is_null(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Verbatim(spelling) => match spelling.as_bytes() {
            [b'!', tag, ..] => tag - b'0' == Tag::Null as u8,
            spelling => matches!(spelling, b"null" | b"Null" | b"NULL" | b"~"),
        },
        _ => false,
    }
}

pub fn is_scalar(value: &Value) -> bool {
    !matches!(value, Value::List(_) | Value::Map(_))
}

pub fn is_null_or_empty(value: &Value) -> bool {
    match value {
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        _ => is_null(value),
    }
}

/// A string for a place that held nothing before, quoted if it has to be.
pub fn string(text: &str) -> Value {
    Scalar::plain(text, Tag::Str).quoted_if(!text.is_empty() && looks_typed(text)).to_value()
}

/// Gives `place` new text and a new tag. Its quoting stays.
pub fn overwrite(place: &mut Value, text: &str, tag: Tag) -> Result<()> {
    let Some(old) = Scalar::of(place) else { fail!("expected a scalar, found {}", place.kind()) };
    *place = Scalar { text: text.into(), tag, style: old.style, link: old.link.after_write() }.to_value();
    Ok(())
}

impl Link {
    pub fn after_write(self) -> Self {
        Self { written: self.id != 0, ..self }
    }
}

/// Calls `visit` on every scalar, in the order in which a merge meets them.
pub fn for_each(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Map(map) => map.iter_mut().for_each(|(_, value)| for_each(value, visit)),
        Value::List(items) => items.make_mut().iter_mut().for_each(|item| for_each(item, visit)),
        scalar => visit(scalar),
    }
}

fn for_each_linked(value: &mut Value, mut visit: impl FnMut(&mut Value, Link)) {
    for_each(value, &mut |scalar| {
        let link = link(scalar);
        if link.id != 0 {
            visit(scalar, link);
        }
    });
}

fn with_link(value: &Value, link: Link) -> Value {
    Scalar::of(value).map_or_else(|| value.clone(), |scalar| Scalar { link, ..scalar }.to_value())
}

/// Copies the last write to each linked scalar to the other places that share it.
pub fn spread_writes(object: &mut Value) {
    let mut writes = Vec::new();
    for_each_linked(object, |scalar, link| {
        if link.written {
            writes.push((link.id, with_link(scalar, Link { written: false, ..link })));
        }
    });
    if !writes.is_empty() {
        for_each_linked(object, |scalar, link| {
            if let Some((_, written)) = writes.iter().rfind(|(id, _)| *id == link.id) {
                *scalar = written.clone();
            }
        });
    }
}

/// A copy that shares no node with the original.
pub fn detached(value: &Value) -> Value {
    let mut copy = value.clone();
    for_each_linked(&mut copy, |scalar, _| *scalar = with_link(scalar, Link::default()));
    copy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_state_survives_packing() {
        for (tag, text) in TAGS.into_iter().flat_map(|tag| ["", "5", "null", "!x", "\"q"].map(|text| (tag, text))) {
            for (style, link) in [
                (Style::Plain, Link::default()),
                (Style::Quoted, Link::default()),
                (Style::Folded, Link { id: 700, written: true }),
            ] {
                let packed = Scalar { text: text.into(), tag, style, link }.to_value();
                let unpacked = Scalar::of(&packed).unwrap();
                assert_eq!((&*unpacked.text, unpacked.tag, unpacked.style, unpacked.link), (text, tag, style, link));
            }
        }
    }
}

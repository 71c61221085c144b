//! The places in which two texts differ.

use std::hash::Hash;

use foldhash::HashMap;
use forelook_object::Step;
use forelook_yaml::{Str, Value};

use crate::schema::Shape;
use crate::sequence::{interleave, is_reordered};
use crate::{Error, Format, Place, Schemas, objects};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub place: Place,
    pub old: Option<Value>,
    pub new: Option<Value>,
    /// The object that it is in, as it was before the change if it existed then.
    pub document: Value,
}

impl Change {
    pub(crate) fn of_whole_text(old: &[Value], new: &[Value]) -> Self {
        let document = old.first().or(new.first()).cloned().unwrap_or_default();
        Self { place: Place::default(), old: objects::whole(old), new: objects::whole(new), document }
    }
}

/// The smallest places that differ. A list without keys is one place. A keyed list whose order differs is a place
/// too, beside those in its items.
pub fn changes(format: Format, old: &str, new: &str, schemas: &Schemas) -> Result<Vec<Change>, Error> {
    let (old, new) = (objects::read(format, old)?, objects::read(format, new)?);
    let Some([old_names, new_names]) = objects::names(format, [&old, &new]) else {
        return Ok(vec![Change::of_whole_text(&old, &new)]);
    };
    let (old, new) = (index(&old_names, &old), index(&new_names, &new));
    let mut found = Vec::new();
    for name in interleave(&new_names, &old_names) {
        let sides = [&old, &new].map(|side| side.get(name).copied());
        let mut cursor = Cursor::new(name, sides);
        let shape = schemas.shape(format, &cursor.document);
        compare(&mut cursor, sides, shape, &mut found);
    }
    Ok(found)
}

pub fn index<'a, K: Eq + Hash>(keys: &'a [K], values: &'a [Value]) -> HashMap<&'a K, &'a Value> {
    keys.iter().zip(values).collect()
}

/// The place that a walk has reached.
pub struct Cursor {
    pub place: Place,
    pub document: Value,
}

impl Cursor {
    pub fn new(resource: &str, [old, new]: [Option<&Value>; 2]) -> Self {
        let place = Place { resource: resource.into(), ..Place::default() };
        Self { place, document: old.or(new).cloned().unwrap_or_default() }
    }

    pub fn change(&self, old: Option<&Value>, new: Option<&Value>) -> Change {
        Change { place: self.place.clone(), old: old.cloned(), new: new.cloned(), document: self.document.clone() }
    }

    /// Moves down, and gives the shape there.
    pub fn enter<'s>(&mut self, step: Step, shape: Shape<'s>) -> Shape<'s> {
        let below = shape.below(&step, self.place.path.0.is_empty());
        self.place.path.0.push(step);
        below
    }

    pub fn leave(&mut self) {
        self.place.path.0.pop();
    }
}

/// The keys of two maps, each once.
pub fn fields<'v>(first: &'v Value, second: &'v Value) -> impl Iterator<Item = &'v Str> {
    let added = second.entries().iter().filter(|(key, _)| first.get(key).is_none());
    first.entries().iter().chain(added).map(|(key, _)| key)
}

fn compare(cursor: &mut Cursor, sides: [Option<&Value>; 2], shape: Shape, found: &mut Vec<Change>) {
    let descend = |cursor: &mut Cursor, step, sides, found: &mut Vec<Change>| {
        let shape = cursor.enter(step, shape);
        compare(cursor, sides, shape, found);
        cursor.leave();
    };
    match sides {
        [old, new] if old == new => {}
        [Some(old @ Value::Map(_)), Some(new @ Value::Map(_))] => {
            for key in fields(old, new) {
                descend(cursor, Step::Field(key.clone()), [old.get(key), new.get(key)], found);
            }
        }
        [Some(Value::List(old)), Some(Value::List(new))]
            if let (Some(old_steps), Some(new_steps)) = (shape.steps(old), shape.steps(new)) =>
        {
            if is_reordered(&old_steps, &new_steps) {
                found.push(cursor.change(sides[0], sides[1]));
            }
            let items = [index(&old_steps, old), index(&new_steps, new)];
            for step in interleave(&new_steps, &old_steps) {
                descend(cursor, step.clone(), items.each_ref().map(|side| side.get(step).copied()), found);
            }
        }
        [old, new] => found.push(cursor.change(old, new)),
    }
}

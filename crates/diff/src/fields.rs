//! The fields in which two values differ.

use forelook_object::schema::{self, Shape};
use forelook_object::{FieldPath, Step};
use forelook_yaml::Value;

use crate::align::{self, Alignment};

#[derive(Debug, Clone, PartialEq)]
pub struct FieldChange {
    pub path: FieldPath,
    pub edit: Edit,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Added(Value),
    Removed(Value),
    Replaced(Value, Value),
    /// The items that stay in a list are in another order. Each is given by its key if it has one.
    Reordered(Value, Value),
}

impl Edit {
    /// What was there, and what is.
    pub fn sides(&self) -> [Option<&Value>; 2] {
        match self {
            Self::Added(new) => [None, Some(new)],
            Self::Removed(old) => [Some(old), None],
            Self::Replaced(old, new) | Self::Reordered(old, new) => [Some(old), Some(new)],
        }
    }
}

/// The smallest fields in which two objects differ, with list items matched by their keys. Nothing is masked.
pub fn field_changes(old: &Value, new: &Value) -> Vec<FieldChange> {
    let mut walk = Walk::default();
    walk.values([Some(old), Some(new)], shape_of(new));
    walk.changes
}

pub(crate) fn shape_of(object: &Value) -> &'static Shape {
    schema::shape(object["apiVersion"].text(), object["kind"].text())
}

#[derive(Default)]
struct Walk {
    path: FieldPath,
    changes: Vec<FieldChange>,
}

impl Walk {
    fn record(&mut self, edit: Edit) {
        self.changes.push(FieldChange { path: self.path.clone(), edit });
    }

    fn descend(&mut self, step: impl FnOnce() -> Step, sides: [Option<&Value>; 2], shape: &Shape) {
        if sides[0] != sides[1] {
            self.path.0.push(step());
            self.values(sides, shape);
            self.path.0.pop();
        }
    }

    fn values(&mut self, sides: [Option<&Value>; 2], shape: &Shape) {
        match sides {
            [Some(old @ Value::Map(_)), Some(new @ Value::Map(_))] => {
                for (key, sides) in align::entries(old, new) {
                    self.descend(|| Step::Field(key.clone()), sides, shape.field(key));
                }
            }
            [Some(Value::List(old)), Some(Value::List(new))] => self.lists(old, new, shape),
            [Some(old), Some(new)] if old != new => self.record(Edit::Replaced(old.clone(), new.clone())),
            [Some(old), None] => self.record(Edit::Removed(old.clone())),
            [None, Some(new)] => self.record(Edit::Added(new.clone())),
            _ => {}
        }
    }

    fn lists(&mut self, old: &[Value], new: &[Value], shape: &Shape) {
        let alignment = Alignment::new(old, new, shape);
        if alignment.is_reordered() {
            let label = |index: &usize| match alignment.step(&old[*index], *index) {
                Step::Item(keys) => Value::Str(keys[0].1.clone()),
                _ => old[*index].clone(),
            };
            let after: Vec<usize> = alignment.matches.iter().filter_map(|[old, new]| new.and(*old)).collect();
            let mut before = after.clone();
            before.sort_unstable();
            self.record(Edit::Reordered(before.iter().map(label).collect(), after.iter().map(label).collect()));
        }
        for &[from, to] in &alignment.matches {
            let sides = [from.map(|index| &old[index]), to.map(|index| &new[index])];
            if let Some((item, index)) = sides[1].zip(to).or(sides[0].zip(from)) {
                self.descend(|| alignment.step(item, index), sides, shape.items());
            }
        }
    }
}

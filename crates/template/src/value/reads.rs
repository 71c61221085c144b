//! A record of which parts of a map templates read.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use forelook_yaml::Str;

/// What was read of one map. See [`Dict::watch`](crate::Dict::watch).
#[derive(Default)]
pub struct Reads {
    was_asked_for: Cell<bool>,
    /// The map was ranged over, merged or written out, so everything in it counts.
    was_read_whole: Cell<bool>,
    children: RefCell<BTreeMap<Str, Rc<Reads>>>,
}

impl Reads {
    pub(super) fn child(&self, key: &str) -> Rc<Self> {
        self.children.borrow_mut().entry(key.into()).or_default().clone()
    }

    pub(super) fn note_key(&self, key: &str) {
        self.child(key).was_asked_for.set(true);
    }

    pub(super) fn note_whole(&self) {
        self.was_read_whole.set(true);
    }

    /// Calls `visit` with each path that was asked for, present or not, and whether all below it was read too.
    pub fn for_each(&self, path: &mut Vec<Str>, visit: &mut dyn FnMut(&[Str], bool)) {
        if self.was_asked_for.get() || self.was_read_whole.get() {
            visit(path, self.was_read_whole.get());
        }
        for (key, child) in &*self.children.borrow() {
            path.push(key.clone());
            child.for_each(path, visit);
            path.pop();
        }
    }
}

//! Go slices.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Value;
use crate::Function;

/// A Go slice type.
pub struct ListType {
    pub name: &'static str,
    /// Each takes the list as its first parameter.
    pub methods: &'static [Function],
}

impl ListType {
    pub const ANY: &Self = &Self { name: "[]interface {}", methods: &[] };
    pub const STRINGS: &Self = &Self { name: "[]string", methods: &[] };
    pub const INTS: &Self = &Self { name: "[]int", methods: &[] };
    pub const LISTS: &Self = &Self { name: "[][]interface {}", methods: &[] };
    pub const DICTS: &Self = &Self { name: "[]map[string]interface {}", methods: &[] };
}

/// A shared sequence.
#[derive(Clone)]
pub struct List(Rc<Items>);

struct Items {
    go_type: &'static ListType,
    items: Vec<Value>,
    /// `sortAlpha` is the one function that changes a slice where it stands.
    sorted: OnceCell<Box<[Value]>>,
    is_nil: bool,
}

impl Drop for Items {
    fn drop(&mut self) {
        super::release::release(std::mem::take(&mut self.items));
    }
}

impl List {
    pub fn typed(go_type: &'static ListType, items: Vec<Value>) -> Self {
        Self(Rc::new(Items { go_type, items, sorted: OnceCell::new(), is_nil: false }))
    }

    /// Like [`Self::typed`], but no items make a nil slice, which JSON and YAML write as null.
    pub fn nil_if_empty(go_type: &'static ListType, items: Vec<Value>) -> Self {
        Self(Rc::new(Items { go_type, is_nil: items.is_empty(), items, sorted: OnceCell::new() }))
    }

    /// A `[]string`.
    pub fn strings(items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::typed(ListType::STRINGS, items.into_iter().map(Into::into).collect())
    }

    pub fn go_type(&self) -> &'static ListType {
        self.0.go_type
    }

    pub fn is_nil(&self) -> bool {
        self.0.is_nil
    }

    pub(crate) fn is_unique(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }

    /// The items, if this is a `[]interface {}` that nothing else holds, so that no one can tell if it grows.
    pub(crate) fn unshared_items(&mut self) -> Option<&mut Vec<Value>> {
        let list = Rc::get_mut(&mut self.0).filter(|list| list.go_type.name == ListType::ANY.name && !list.is_nil)?;
        Some(&mut list.items)
    }

    /// Sorts a list of strings for everyone who holds it.
    pub(crate) fn sort_in_place(&self) {
        self.0.sorted.get_or_init(|| {
            let mut sorted = self.0.items.clone();
            sorted.sort_by(|a, b| a.as_text().cmp(&b.as_text()));
            sorted.into()
        });
    }
}

impl std::ops::Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.0.sorted.get().map_or(&self.0.items, |sorted| sorted)
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::typed(ListType::ANY, items.into_iter().map(Into::into).collect())
    }
}

//! Variables to slots.
//!
//! Go checks names while parsing but looks them up while running, and the two can disagree: in `{{ $x := $x }}`,
//! after `{{ $x = 1 }}` with no declaration, and in an `else` for what its `if` declared. Such a name parses, and
//! then means an outer variable or fails.

use super::Slot;

pub(super) struct Scope<'s> {
    variables: Vec<Variable<'s>>,
    most_alive: usize,
}

struct Variable<'s> {
    name: &'s [u8],
    exists_when_run: bool,
}

impl<'s> Scope<'s> {
    pub fn new() -> Self {
        Self { variables: vec![Variable { name: b"", exists_when_run: true }], most_alive: 1 }
    }

    pub fn slots(&self) -> u32 {
        self.most_alive as u32
    }

    pub fn mark(&self) -> usize {
        self.variables.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.variables.truncate(mark);
    }

    /// Leaves the names since `mark` acceptable to the parser, but without values.
    pub fn hide_since(&mut self, mark: usize) {
        self.variables[mark..].iter_mut().for_each(|variable| variable.exists_when_run = false);
    }

    /// Makes a name acceptable to the parser, and returns the slot that [`Self::define`] would give it.
    pub fn mention(&mut self, name: &'s [u8]) -> Slot {
        self.variables.push(Variable { name, exists_when_run: false });
        self.most_alive = self.most_alive.max(self.variables.len());
        self.variables.len() as Slot - 1
    }

    pub fn define(&mut self, slot: Slot) {
        self.variables[slot as usize].exists_when_run = true;
    }

    pub fn is_mentioned(&self, name: &[u8]) -> bool {
        self.variables.iter().any(|variable| variable.name == name)
    }

    pub fn resolve(&self, name: &[u8]) -> Option<Slot> {
        let found = self.variables.iter().rposition(|variable| variable.exists_when_run && variable.name == name);
        found.map(|slot| slot as Slot)
    }
}

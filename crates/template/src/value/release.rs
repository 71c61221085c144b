//! Freeing of lists and maps. A loop can nest them deeper than a recursive drop could follow.

use std::any::Any;
use std::cell::{Cell, RefCell};

const MAX_DEPTH: u32 = 200;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static IS_POSTPONING: Cell<bool> = const { Cell::new(false) };
    static POSTPONED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Drops a container's contents, leaving what lies too deep for the outermost call to drop.
pub(super) fn release<T: Any>(contents: T) {
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        IS_POSTPONING.set(true);
        return POSTPONED.with_borrow_mut(|postponed| postponed.push(Box::new(contents)));
    }
    DEPTH.set(depth + 1);
    drop(contents);
    if depth == 0 && IS_POSTPONING.get() {
        while let Some(next) = POSTPONED.with_borrow_mut(Vec::pop) {
            drop(next);
        }
        IS_POSTPONING.set(false);
    }
    DEPTH.set(depth);
}

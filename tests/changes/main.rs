//! Changed-only rendering: what a change selects, and that the result is that of rendering everything.

mod failures;
mod random;
mod selection;
mod support;

//! What must hold of any sequence of writes, and of stores that other versions wrote. The command line's tests have the
//! single cases.

mod bundles;
mod damage;
mod format;
mod properties;

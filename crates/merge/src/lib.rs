//! Three-way merges and edits of configuration text that keep its comments and order.
//!
//! Every operation has two halves. The first works on values alone and knows no format. The second writes those
//! values with as much of the given texts as fits, and reads the result back to check it.
//!
//! ```
//! use forelook_merge::{Format, Merge, Schemas};
//!
//! let merge = Merge {
//!     format: Format::Yaml,
//!     base: Some("size: 1\nimage: v1\n"),
//!     local: "size: 5 # for the sale\nimage: v1\n",
//!     source: "size: 1\nimage: v2\n",
//!     schemas: &Schemas::default(),
//!     allows: &|_| true,
//! };
//! assert_eq!(merge.run()?.text, "size: 5 # for the sale\nimage: v2\n");
//! # Ok::<(), forelook_merge::Error>(())
//! ```

mod changes;
mod edit;
mod error;
mod exclusive;
mod hidden;
mod merge;
mod objects;
mod place;
mod schema;
mod selector;
mod sequence;
mod text;

pub use changes::{Change, changes};
pub use edit::{set, take, value_at};
pub use error::Error;
pub use merge::{Conflict, Merge, Merged, Reason};
pub use objects::parse;
pub use place::Place;
pub use schema::Schemas;
pub use selector::Selector;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// YAML whose documents are objects, with identities and list keys.
    Kubernetes,
    Yaml,
    Json,
    Properties,
    Env,
    Toml,
    Ini,
    /// One string, merged by lines.
    Text,
}

impl Format {
    /// Whether it has lines of keys and strings, and no other types.
    fn is_flat(self) -> bool {
        matches!(self, Self::Properties | Self::Env | Self::Ini)
    }

    /// Whether every text is a map, even one that holds nothing but comments.
    fn is_always_map(self) -> bool {
        self.is_flat() || self == Self::Toml
    }
}

//! Go templates and Sprig.
//!
//! ```
//! use forelook_template::{Dict, Evaluator, Functions, Set, Settings, Syntax, Template};
//!
//! let syntax = Syntax { left: "<<", right: ">>", functions: Functions::sprig() };
//! let template = Template::parse("Hello, << .name | upper >>!".into(), &syntax)?;
//! let mut set = Set::default();
//! set.add("greeting", &template);
//!
//! let mut evaluator = Evaluator::new(&set, &syntax, Settings::default());
//! let data = Dict::from_iter([("name", "world")]);
//! assert_eq!(evaluator.render("greeting", &data.into())?, b"Hello, WORLD!");
//! # Ok::<(), forelook_template::Error>(())
//! ```

mod context;
mod error;
mod eval;
mod format;
mod function;
mod functions;
pub mod limits;
mod syntax;
mod value;

pub use context::{Context, Host, Used, World};
pub use error::{Error, Location};
pub use eval::{Evaluator, MissingKey, Set, Settings, remove_no_value};
pub use function::{Argument, Function, Functions, Param, Rest};
pub use functions::json;
pub use functions::regex::cached_regex;
pub use syntax::{Syntax, Template};
pub use value::{Dict, DictType, Field, IntType, List, ListType, Object, Reads, Record, Text, Value};

//! `values.schema.json`: JSON Schema drafts 4 to 2020-12, checked directly on the parsed document.

mod assertions;
mod formats;
mod keywords;
mod link;
mod validate;

use std::sync::OnceLock;

use forelook_tree::Bytes;
use forelook_yaml::{Str, Value};
pub use formats::is_valid as is_valid_format;
use link::Linked;

use crate::{Error, Host};

const MAX_PROBLEMS_SHOWN: usize = 30;

/// A JSON Schema, compiled when it is first used.
pub struct Schema {
    source: Bytes,
    linked: OnceLock<Linked>,
}

impl Schema {
    pub fn new(source: Bytes) -> Self {
        Self { source, linked: OnceLock::new() }
    }

    /// Each way in which any document misses a schema that refers to no other. No message quotes a value.
    pub fn problems(&self, document: &Value) -> Result<Vec<String>, Error> {
        let problems = self.check("schema.json", document, &[], &crate::NoHost)?;
        Ok(problems.iter().map(|problem| problem.replacen(".Values.", "", 1).replacen(".Values", "it", 1)).collect())
    }

    /// Each way in which the values, found at `path`, miss the schema. No message quotes a value.
    pub(crate) fn check(
        &self,
        file: &str,
        values: &Value,
        path: &[Str],
        host: &dyn Host,
    ) -> Result<Vec<String>, Error> {
        if let Some(linked) = self.linked.get() {
            return validate::problems(linked, values, path);
        }
        let linked = Linked::new(file, &self.source, host)?;
        // The host must be asked in every render, since it records what each depends on.
        validate::problems(if linked.is_remote { &linked } else { self.linked.get_or_init(|| linked) }, values, path)
    }
}

pub(crate) fn refusal(mut problems: Vec<String>) -> Error {
    if problems.len() > MAX_PROBLEMS_SHOWN {
        let hidden = problems.split_off(MAX_PROBLEMS_SHOWN).len();
        problems.push(format!("… and {hidden} more"));
    }
    Error { notes: problems, ..Error::new("the values do not match the chart's values.schema.json") }
}

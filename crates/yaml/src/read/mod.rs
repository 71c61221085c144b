//! Reads YAML by libyaml's grammar with go-yaml's departures, so that what the controllers reject is rejected here.

mod block;
mod builder;
mod cursor;
mod encoding;
mod flow;
mod nodes;
mod parser;
mod scalars;
mod spelling;
mod values;

pub use encoding::decode;
use nodes::NodeBuilder;
use parser::Parser;
pub use spelling::BAD_KEY;
pub use values::Keep;
use values::ValueBuilder;

use crate::{Dialect, Error, Node, Value};

/// How deeply collections may nest, aliases included.
pub const MAX_DEPTH: usize = 500;

/// One document of a stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    pub value: Value,
    /// Where its content starts.
    pub offset: usize,
}

/// The first document, or null if there is none. Like Go's `Unmarshal`, this ignores whatever follows it.
pub fn parse(text: &str, dialect: Dialect) -> Result<Value, Error> {
    Ok(Parser::new(text, ValueBuilder::new(text, dialect, &Keep::All))?.only_document()?.unwrap_or_default())
}

/// Checks what [`parse`] checks in [`Dialect::Kubernetes`], but builds only the parts to keep.
pub fn parse_pruned(text: &str, keep: &Keep) -> Result<Value, Error> {
    Ok(Parser::new(text, ValueBuilder::new(text, Dialect::Kubernetes, keep))?.only_document()?.unwrap_or_default())
}

/// Every document. An empty one is null.
pub fn parse_all(text: &str, dialect: Dialect) -> Result<Vec<Document>, Error> {
    let mut parser = Parser::new(text, ValueBuilder::new(text, dialect, &Keep::All))?;
    let mut documents = Vec::new();
    while let Some((offset, value)) = parser.document()? {
        documents.push(Document { value, offset });
    }
    Ok(documents)
}

/// Every document as it was written.
pub fn parse_nodes(text: &str) -> Result<Vec<Node>, Error> {
    let mut parser = Parser::new(text, NodeBuilder)?;
    std::iter::from_fn(|| parser.document().transpose()).map(|document| Ok(document?.1)).collect()
}

//! What the parser hands to whoever builds a tree from it.

use std::ops::Range;

use crate::{Error, Style};

/// The anchor and tag before a node. Each is empty when absent.
#[derive(Clone, Copy, Default)]
pub(super) struct Properties<'t> {
    pub anchor: &'t str,
    pub tag: &'t str,
}

impl Properties<'_> {
    pub fn is_empty(&self) -> bool {
        self.anchor.is_empty() && self.tag.is_empty()
    }
}

/// A node without children, which is all that a key may be.
pub(super) enum Leaf<'s> {
    Scalar(&'s str, Style),
    Alias(&'s str),
}

pub(super) trait Builder<'t> {
    type Node;
    /// A collection that is being read.
    type Open;

    /// Whether the text of the next value will be looked at.
    fn wants_text(&self) -> bool;
    fn leaf(&mut self, properties: Properties<'t>, leaf: Leaf, span: Range<usize>) -> Result<Self::Node, Error>;
    fn open_list(&mut self, properties: Properties<'t>, start: usize) -> Self::Open;
    fn item(&mut self, list: &mut Self::Open, item: Self::Node);
    fn close_list(&mut self, list: Self::Open, flow_end: Option<usize>) -> Self::Node;
    fn open_map(&mut self, properties: Properties<'t>, start: usize) -> Self::Open;
    fn key(
        &mut self,
        map: &mut Self::Open,
        properties: Properties<'t>,
        key: Leaf,
        span: Range<usize>,
    ) -> Result<(), Error>;
    fn value(&mut self, map: &mut Self::Open, value: Self::Node) -> Result<(), Error>;
    fn close_map(&mut self, map: Self::Open, flow_end: Option<usize>) -> Result<Self::Node, Error>;
}

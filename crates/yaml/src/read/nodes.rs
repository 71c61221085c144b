//! Builds [`Node`]s.

use std::ops::Range;

use super::builder::{Builder, Leaf, Properties};
use crate::{Content, Error, Node};

pub(super) struct NodeBuilder;

pub(super) struct Open<'t> {
    properties: Properties<'t>,
    start: usize,
    /// For a map, keys and values in turn.
    children: Vec<Node>,
}

impl Open<'_> {
    fn close(self, flow_end: Option<usize>, content: impl FnOnce(Vec<Node>, bool) -> Content) -> Node {
        let end = flow_end.or(self.children.last().map(|last| last.span.end)).unwrap_or(self.start);
        node(self.properties, self.start..end, content(self.children, flow_end.is_some()))
    }
}

fn node(properties: Properties, span: Range<usize>, content: Content) -> Node {
    let present = |text: &str| (!text.is_empty()).then(|| text.into());
    Node { span, anchor: present(properties.anchor), tag: present(properties.tag), content }
}

impl<'t> Builder<'t> for NodeBuilder {
    type Node = Node;
    type Open = Open<'t>;

    fn wants_text(&self) -> bool {
        true
    }

    fn leaf(&mut self, properties: Properties<'t>, leaf: Leaf, span: Range<usize>) -> Result<Node, Error> {
        let content = match leaf {
            Leaf::Scalar(text, style) => Content::Scalar { text: text.into(), style },
            Leaf::Alias(name) => Content::Alias(name.into()),
        };
        Ok(node(properties, span, content))
    }

    fn open_list(&mut self, properties: Properties<'t>, start: usize) -> Open<'t> {
        Open { properties, start, children: Vec::new() }
    }

    fn item(&mut self, list: &mut Open, item: Node) {
        list.children.push(item);
    }

    fn close_list(&mut self, list: Open, flow_end: Option<usize>) -> Node {
        list.close(flow_end, |items, flow| Content::List { items, flow })
    }

    fn open_map(&mut self, properties: Properties<'t>, start: usize) -> Open<'t> {
        self.open_list(properties, start)
    }

    fn key(&mut self, map: &mut Open, properties: Properties<'t>, key: Leaf, span: Range<usize>) -> Result<(), Error> {
        map.children.push(self.leaf(properties, key, span)?);
        Ok(())
    }

    fn value(&mut self, map: &mut Open, value: Node) -> Result<(), Error> {
        map.children.push(value);
        Ok(())
    }

    fn close_map(&mut self, map: Open, flow_end: Option<usize>) -> Result<Node, Error> {
        Ok(map.close(flow_end, |children, flow| {
            let mut children = children.into_iter();
            Content::Map { entries: std::iter::from_fn(|| children.next().zip(children.next())).collect(), flow }
        }))
    }
}

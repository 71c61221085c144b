//! Text, actions and control structures.

use forelook_golang::unicode::trim_space;

use super::cursor::Cursor;
use super::scope::Scope;
use super::{Body, Branch, Expr, Loop, Node, Span, Syntax, TemplateCall};
use crate::limits::MAX_SYNTAX_DEPTH;
use crate::{Error, Functions, Text};

pub(super) struct Parser<'s> {
    pub cursor: Cursor<'s>,
    pub functions: &'s Functions,
    pub scope: Scope<'s>,
    pub depth: usize,
    /// The unfinished lists of all open levels, so that each finished one is a single exact allocation.
    pub operands: Vec<Expr>,
    nodes: Vec<Node>,
    loops: usize,
    definitions: Vec<(Text, Body)>,
    definition_index: foldhash::HashMap<Text, usize>,
}

/// What ended a list of nodes. After `Else` the cursor is still inside the action.
enum Ending {
    Input,
    End(Span),
    Else(Span),
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s [u8], syntax: &'s Syntax) -> Self {
        Self {
            cursor: Cursor::new(source, syntax),
            functions: &syntax.functions,
            scope: Scope::new(),
            depth: 0,
            operands: Vec::new(),
            nodes: Vec::new(),
            loops: 0,
            definitions: Vec::new(),
            definition_index: foldhash::HashMap::default(),
        }
    }

    pub fn file(mut self) -> Result<(Body, Vec<(Text, Body)>), Error> {
        match self.list()? {
            (nodes, Ending::Input) => Ok((self.body(nodes), self.definitions)),
            (_, Ending::End(span)) => Err(Error::new("unexpected `end`").at(span)),
            (_, Ending::Else(span)) => Err(Error::new("unexpected `else`").at(span)),
        }
    }

    fn body(&self, nodes: Box<[Node]>) -> Body {
        let is_space =
            |node: &Node| matches!(node, Node::Text(s) if trim_space(&self.cursor.source[s.range()]).is_empty());
        Body { is_blank: nodes.iter().all(is_space), nodes, slots: self.scope.slots() }
    }

    pub fn descend(&mut self) -> Result<(), Error> {
        self.depth += 1;
        if self.depth > MAX_SYNTAX_DEPTH {
            let error = Error::limit(format!("template nesting: more than {MAX_SYNTAX_DEPTH} levels"));
            return Err(error.at(self.cursor.since(self.cursor.at)));
        }
        Ok(())
    }

    fn list(&mut self) -> Result<(Box<[Node]>, Ending), Error> {
        self.descend()?;
        let first = self.nodes.len();
        let ending = loop {
            let text = self.cursor.text();
            if text.start < text.end {
                self.nodes.push(Node::Text(text));
            }
            if self.cursor.peek().is_none() {
                break Ending::Input;
            }
            if self.cursor.open()?
                && let Some(ending) = self.action()?
            {
                break ending;
            }
        };
        self.depth -= 1;
        Ok((self.nodes.drain(first..).collect(), ending))
    }

    /// A list that only `end` may close.
    fn list_to_end(&mut self, opening: Span) -> Result<Box<[Node]>, Error> {
        match self.list()? {
            (nodes, Ending::End(_)) => Ok(nodes),
            (_, Ending::Else(span)) => Err(Error::new("expected `end`, found `else`").at(span)),
            (_, Ending::Input) => Err(unclosed(opening)),
        }
    }

    /// A list that `else` or `end` may close, and whether it was `else`.
    fn list_to_else(&mut self, opening: Span) -> Result<(Box<[Node]>, bool), Error> {
        let mark = self.scope.mark();
        let (nodes, ending) = self.list()?;
        self.scope.hide_since(mark);
        match ending {
            Ending::Input => Err(unclosed(opening)),
            _ => Ok((nodes, matches!(ending, Ending::Else(_)))),
        }
    }

    fn keyword(&mut self) -> Result<(&'s [u8], Span), Error> {
        self.cursor.skip_space();
        let start = self.cursor.at;
        let may_be_keyword = matches!(self.cursor.peek(), Some(b'b'..=b'e' | b'i' | b'r' | b't' | b'w'));
        Ok((if may_be_keyword { self.cursor.word()? } else { b"" }, self.cursor.since(start)))
    }

    fn action(&mut self) -> Result<Option<Ending>, Error> {
        let (keyword, span) = self.keyword()?;
        let node = match keyword {
            b"end" => return self.cursor.close("end").map(|()| Some(Ending::End(span))),
            b"else" => return Ok(Some(Ending::Else(span))),
            b"if" | b"with" => self.choice(keyword, span)?,
            b"range" => self.range(span)?,
            b"break" | b"continue" => {
                self.cursor.close("a loop control")?;
                if self.loops == 0 {
                    return Err(Error::new("only allowed inside `range`").at(span));
                }
                if keyword == b"break" { Node::Break } else { Node::Continue }
            }
            b"define" if self.depth == 1 => {
                let name = self.template_name()?;
                self.cursor.close("define")?;
                return self.definition(name, span).map(|()| None);
            }
            b"template" | b"block" => self.template_call(keyword == b"block", span)?,
            _ => {
                self.cursor.at = span.start as usize;
                let (expr, variables) = self.action_pipeline("command")?;
                if variables.is_empty() { Node::Print(expr) } else { Node::Evaluate(expr) }
            }
        };
        self.nodes.push(node);
        Ok(None)
    }

    fn choice(&mut self, keyword: &[u8], opening: Span) -> Result<Node, Error> {
        let (mark, sets_dot) = (self.scope.mark(), keyword == b"with");
        let mut branches = Vec::with_capacity(1);
        let otherwise = loop {
            let (condition, _) = self.action_pipeline(if sets_dot { "with" } else { "if" })?;
            let (nodes, has_else) = self.list_to_else(opening)?;
            branches.push(Branch { condition, nodes });
            if !has_else {
                break Box::default();
            }
            let (next, span) = self.keyword()?;
            if next != keyword {
                self.cursor.at = span.start as usize;
                self.cursor.close("else")?;
                break self.list_to_end(opening)?;
            }
        };
        self.scope.forget_since(mark);
        Ok(Node::Choice { branches: branches.into(), otherwise, sets_dot })
    }

    fn range(&mut self, opening: Span) -> Result<Node, Error> {
        let mark = self.scope.mark();
        let (subject, variables) = self.action_pipeline("range")?;
        self.loops += 1;
        let (nodes, has_else) = self.list_to_else(opening)?;
        self.loops -= 1;
        let mut otherwise = Box::default();
        if has_else {
            self.cursor.close("else")?;
            otherwise = self.list_to_end(opening)?;
        }
        self.scope.forget_since(mark);
        Ok(Node::Range(Box::new(Loop { subject, key: variables.key, element: variables.element, nodes, otherwise })))
    }

    fn template_name(&mut self) -> Result<Text, Error> {
        self.cursor.skip_space();
        self.cursor.string("a template's name")
    }

    fn template_call(&mut self, is_block: bool, keyword: Span) -> Result<Node, Error> {
        let name = self.template_name()?;
        let span = self.cursor.since(keyword.start as usize);
        self.cursor.skip_space();
        let argument = if !is_block && self.cursor.at_close() {
            self.cursor.close("template").map(|()| None)?
        } else {
            Some(self.action_pipeline("template")?.0)
        };
        if is_block {
            self.definition(name.clone(), span)?;
        }
        Ok(Node::Template(Box::new(TemplateCall { name, argument, span })))
    }

    fn definition(&mut self, name: Text, opening: Span) -> Result<(), Error> {
        let outer = (std::mem::replace(&mut self.scope, Scope::new()), std::mem::take(&mut self.loops));
        let nodes = self.list_to_end(opening)?;
        let body = self.body(nodes);
        (self.scope, self.loops) = outer;
        let index = *self.definition_index.entry(name.clone()).or_insert(self.definitions.len());
        match self.definitions.get_mut(index) {
            None => self.definitions.push((name, body)),
            Some((_, earlier)) if earlier.is_blank => *earlier = body,
            Some(_) if body.is_blank => {}
            Some(_) => {
                let name = String::from_utf8_lossy(&name);
                return Err(Error::new(format!("multiple definition of template {name:?}")).at(opening));
            }
        }
        Ok(())
    }
}

fn unclosed(opening: Span) -> Error {
    Error::new("unexpected end of file: this has no `end`").at(opening)
}

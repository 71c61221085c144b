//! Template source to a tree in which every function and variable is already resolved.

mod cursor;
mod expression;
mod number;
mod scope;
mod statement;

use std::ops::Range;

use bytes::Bytes;
pub(crate) use number::Number;

use crate::{Error, Function, Functions, Text};

/// The delimiters and functions that templates are written with.
pub struct Syntax {
    pub left: &'static str,
    pub right: &'static str,
    pub functions: Functions,
}

impl Syntax {
    /// With `{{` and `}}`.
    pub fn new(functions: Functions) -> Self {
        Self { left: "{{", right: "}}", functions }
    }
}

/// A parsed file. It has no name of its own, so one can serve under several.
pub struct Template {
    pub(crate) source: Bytes,
    pub(crate) top: Body,
    pub(crate) definitions: Vec<(Text, Body)>,
}

impl Template {
    /// Parses `source`. Name the file in an error with [`Error::within`].
    pub fn parse(source: Bytes, syntax: &Syntax) -> Result<Self, Error> {
        crate::limits::check_text(source.len())?;
        let (top, definitions) = statement::Parser::new(&source, syntax).file()?;
        Ok(Self { source, top, definitions })
    }
}

/// What runs when a template is called.
pub(crate) struct Body {
    pub nodes: Box<[Node]>,
    /// How many variables are alive at once, `$` included.
    pub slots: u32,
    /// A body of only space and comments never replaces an earlier one of the same name.
    pub is_blank: bool,
}

/// A stretch of the source.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A variable's place in its body's frame.
pub(crate) type Slot = u32;

pub(crate) enum Node {
    Text(Span),
    Print(Expr),
    /// A declaration or assignment, which prints nothing.
    Evaluate(Expr),
    /// `if` or `with`, and the chain of `else` after it.
    Choice {
        branches: Box<[Branch]>,
        otherwise: Box<[Node]>,
        sets_dot: bool,
    },
    Range(Box<Loop>),
    Template(Box<TemplateCall>),
    Break,
    Continue,
}

pub(crate) struct Branch {
    pub condition: Expr,
    pub nodes: Box<[Node]>,
}

pub(crate) struct Loop {
    pub subject: Expr,
    pub key: Option<Slot>,
    pub element: Option<Slot>,
    pub nodes: Box<[Node]>,
    pub otherwise: Box<[Node]>,
}

pub(crate) struct TemplateCall {
    pub name: Text,
    pub argument: Option<Expr>,
    pub span: Span,
}

pub(crate) struct Expr {
    pub kind: Kind,
    pub span: Span,
    /// The result of a pipeline, rather than a bare operand: a nil in it is absent, and a number has its final type.
    pub is_piped: bool,
}

pub(crate) enum Kind {
    Nil,
    Bool(bool),
    Number(Number),
    Text(Text),
    Dot,
    Variable(Slot),
    /// Names after a dot or a variable, as spelled in the source: `.a.b`.
    Fields(Option<Slot>, Span),
    /// Names after any other operand.
    Chain(Box<Expr>, Span),
    Call(&'static Function, Arguments),
    /// A [`Kind::Fields`] or [`Kind::Chain`] whose last name is given arguments.
    Method(Box<(Expr, Arguments)>),
    Store(Slot, Box<Expr>),
    /// A mistake that Go reports only if it is reached.
    Invalid(&'static str),
}

#[derive(Default)]
pub(crate) struct Arguments {
    pub written: Box<[Expr]>,
    /// The last argument came down a pipeline, and so is evaluated first.
    pub last_is_piped: bool,
}

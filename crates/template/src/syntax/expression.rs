//! Pipelines, commands and operands.

use super::statement::Parser;
use super::{Arguments, Expr, Kind, Slot, Span};
use crate::Error;

const UNDEFINED_VARIABLE: Kind = Kind::Invalid("undefined variable");

/// The variables that a pipeline sets. Only `range` has a key.
#[derive(Default)]
pub(super) struct Variables {
    pub key: Option<Slot>,
    pub element: Option<Slot>,
}

impl Variables {
    pub fn is_empty(&self) -> bool {
        self.element.is_none()
    }
}

/// The start of a pipeline that sets variables: each name with the slot that a declaration gives it.
struct Targets<'s> {
    key: Option<(&'s [u8], Slot)>,
    element: (&'s [u8], Slot),
    is_assignment: bool,
}

impl<'s> Parser<'s> {
    /// A pipeline and the delimiter that closes its action.
    pub fn action_pipeline(&mut self, context: &str) -> Result<(Expr, Variables), Error> {
        let pipeline = self.pipeline(context)?;
        self.cursor.close(context)?;
        Ok(pipeline)
    }

    fn at_pipeline_end(&self) -> bool {
        self.cursor.peek() == Some(b')') || self.cursor.at_close()
    }

    fn pipeline(&mut self, context: &str) -> Result<(Expr, Variables), Error> {
        let outer_depth = self.depth;
        self.cursor.skip_space();
        let start = self.cursor.at;
        let targets = self.targets(context)?;
        let mut result = None;
        while !self.at_pipeline_end() {
            self.descend()?;
            result = Some(self.command(result)?);
        }
        self.depth = outer_depth;
        let mut expr = result.ok_or_else(|| self.cursor.error_since(start, format!("missing value for {context}")))?;
        let mut variables = Variables::default();
        if let Some(Targets { key, element, is_assignment }) = targets {
            for (target, chosen) in [(key, &mut variables.key), (Some(element), &mut variables.element)] {
                let Some((name, own_slot)) = target else { continue };
                if !is_assignment {
                    self.scope.define(own_slot);
                }
                let (slot, span) = (self.scope.resolve(name), Span::new(start, expr.span.end as usize));
                let kind = slot.map_or(UNDEFINED_VARIABLE, |slot| Kind::Store(slot, Box::new(expr)));
                expr = Expr { kind, span, is_piped: true };
                *chosen = slot.or(Some(own_slot));
            }
        }
        Ok((expr, variables))
    }

    /// Passes `$a :=`, `$a =` or `$a, $b :=`, if that is what comes next.
    fn targets(&mut self, context: &str) -> Result<Option<Targets<'s>>, Error> {
        let start = self.cursor.at;
        let Some(first) = self.target_name()? else { return Ok(None) };
        let mut second = None;
        if self.cursor.eat(b",") {
            if context != "range" {
                return Err(self.cursor.error_since(start, format!("too many declarations in {context}")));
            }
            self.cursor.skip_space();
            second = Some(self.target_name()?.ok_or_else(|| self.cursor.unexpected("the variables of range"))?);
        }
        let is_assignment = self.cursor.eat(b"=");
        if !is_assignment && !self.cursor.eat(b":=") {
            if second.is_some() {
                return Err(self.cursor.unexpected("the variables of range"));
            }
            self.cursor.at = start;
            return Ok(None);
        }
        self.cursor.skip_space();
        let first = (first, self.scope.mention(first));
        Ok(Some(match second {
            Some(name) => Targets { key: Some(first), element: (name, self.scope.mention(name)), is_assignment },
            None => Targets { key: None, element: first, is_assignment },
        }))
    }

    fn target_name(&mut self) -> Result<Option<&'s [u8]>, Error> {
        if !self.cursor.eat(b"$") {
            return Ok(None);
        }
        let name = self.cursor.word()?;
        self.cursor.skip_space();
        Ok(Some(name))
    }

    /// One stage of a pipeline and the `|` after it. `piped` is the stages before.
    fn command(&mut self, piped: Option<Expr>) -> Result<Expr, Error> {
        let start = self.cursor.at;
        let head = self.operand()?;
        let (first, mut end) = (self.operands.len(), self.cursor.at);
        loop {
            let had_space = self.cursor.skip_space();
            if self.at_pipeline_end() {
                break;
            }
            if self.cursor.eat(b"|") {
                self.cursor.skip_space();
                break;
            }
            if !had_space {
                return Err(self.cursor.unexpected("operand"));
            }
            let operand = self.operand()?;
            self.operands.push(operand);
            end = self.cursor.at;
        }
        let last_is_piped = piped.is_some();
        self.operands.extend(piped);
        let kind = if self.operands.len() == first {
            if matches!(head.kind, Kind::Nil) { Kind::Invalid("nil is not a command") } else { head.kind }
        } else {
            let arguments = Arguments { written: self.operands.drain(first..).collect(), last_is_piped };
            Self::apply(head, arguments)?
        };
        Ok(Expr { kind, span: Span::new(start, end), is_piped: true })
    }

    fn apply(head: Expr, arguments: Arguments) -> Result<Kind, Error> {
        const NOT_A_FUNCTION: Kind = Kind::Invalid("can't give argument to non-function");
        Ok(match head.kind {
            _ if head.is_piped => NOT_A_FUNCTION,
            Kind::Call(function, _) => Kind::Call(function, arguments),
            Kind::Fields(..) | Kind::Chain(..) => Kind::Method(Box::new((head, arguments))),
            Kind::Bool(_) | Kind::Dot | Kind::Nil | Kind::Number(_) | Kind::Text(_) if arguments.last_is_piped => {
                return Err(Error::new("non executable command in pipeline").at(head.span));
            }
            _ => NOT_A_FUNCTION,
        })
    }

    /// Passes `.a.b`, if that is what comes next.
    fn fields(&mut self) -> Result<Option<Span>, Error> {
        let start = self.cursor.at;
        while self.cursor.peek() == Some(b'.') {
            let dot = self.cursor.at;
            self.cursor.at += 1;
            if self.cursor.peek().is_some_and(|next| next.is_ascii_digit()) || self.cursor.word()?.is_empty() {
                self.cursor.at = dot;
                break;
            }
        }
        Ok((self.cursor.at > start).then(|| self.cursor.since(start)))
    }

    fn operand(&mut self) -> Result<Expr, Error> {
        let start = self.cursor.at;
        let kind = match self.cursor.rest() {
            [b'.', b'0'..=b'9', ..] | [b'+' | b'-' | b'0'..=b'9', ..] => Kind::Number(self.cursor.number()?),
            [b'.', ..] => match self.fields()? {
                Some(names) => Kind::Fields(None, names),
                None => {
                    self.cursor.at += 1;
                    Kind::Dot
                }
            },
            [b'$', ..] => self.variable()?,
            [b'"' | b'`', ..] => Kind::Text(self.cursor.string("operand")?),
            [b'\'', ..] => Kind::Number(self.cursor.character()?),
            [b'(', ..] => {
                self.cursor.at += 1;
                let (inner, _) = self.pipeline("parenthesized pipeline")?;
                if !self.cursor.eat(b")") {
                    return Err(self.cursor.error_since(start, "unclosed left paren"));
                }
                return self.chain(inner, start);
            }
            _ => match self.cursor.word()? {
                b"" => return Err(self.cursor.unexpected("operand")),
                b"true" => Kind::Bool(true),
                b"false" => Kind::Bool(false),
                b"nil" => Kind::Nil,
                name => {
                    let function = self.functions.get(name).ok_or_else(|| {
                        let name = String::from_utf8_lossy(name);
                        self.cursor.error_since(start, format!("function {name:?} not defined"))
                    })?;
                    let kind = Kind::Call(function, Arguments::default());
                    return self.chain(Expr { kind, span: self.cursor.since(start), is_piped: false }, start);
                }
            },
        };
        Ok(Expr { kind, span: self.cursor.since(start), is_piped: false })
    }

    fn chain(&mut self, base: Expr, start: usize) -> Result<Expr, Error> {
        Ok(match self.fields()? {
            Some(names) => {
                Expr { kind: Kind::Chain(Box::new(base), names), span: self.cursor.since(start), is_piped: false }
            }
            None => base,
        })
    }

    fn variable(&mut self) -> Result<Kind, Error> {
        let start = self.cursor.at;
        self.cursor.at += 1;
        let name = self.cursor.word()?;
        let slot = self.scope.resolve(name);
        if slot.is_none() && !self.scope.is_mentioned(name) {
            let name = String::from_utf8_lossy(name);
            return Err(self.cursor.error_since(start, format!("undefined variable \"${name}\"")));
        }
        Ok(match (slot, self.fields()?) {
            (Some(_), Some(names)) => Kind::Fields(slot, names),
            (Some(slot), None) => Kind::Variable(slot),
            (None, _) => UNDEFINED_VARIABLE,
        })
    }
}

//! Calls of functions and methods.

use super::{Evaluator, Frame};
use crate::function::Action;
use crate::limits::{BYTES_PER_COSTLY_STEP, BYTES_PER_STEP, check_items, text_bytes};
use crate::syntax::{Arguments, Expr, Kind, Slot};
use crate::{Error, Function, List, Param, Value};

impl Evaluator<'_> {
    /// Calls a function, or with a `receiver` a method.
    pub(super) fn call(
        &mut self,
        function: &Function,
        receiver: Option<&Value>,
        arguments: &Arguments,
        frame: &Frame,
    ) -> Result<Value, Error> {
        match function.action {
            Action::And | Action::Or => return self.short_circuit(function, arguments, frame),
            Action::Append => return self.append(function, arguments, None, frame),
            _ => {}
        }
        let first = self.push_arguments(function, receiver, arguments, frame)?;
        let mut value = match function.action {
            Action::Native(native) => {
                let values = &self.arguments[first..];
                let text_bytes = text_bytes(values.iter());
                match function.is_costly {
                    true => self.context.budget.spend_on_costly_call(text_bytes)?,
                    false => self.context.budget.spend(text_bytes / BYTES_PER_STEP)?,
                }
                let result = native(&mut self.context, &mut &*values);
                let value = result.map_err(|error| self.blame_call(error, function, first, arguments, frame))?;
                self.arguments.truncate(first);
                if let (true, Value::Text(text)) = (function.is_costly, &value) {
                    self.context.budget.spend(text.len() / BYTES_PER_COSTLY_STEP)?;
                }
                value
            }
            action => {
                let start = self.out.len();
                self.write_call(action, first)?;
                let text = Value::from(&self.out[start..]);
                self.out.truncate(start);
                text
            }
        };
        self.context.budget.account(&mut value)?;
        Ok(value)
    }

    /// Lets go of the variable that the result will overwrite, so that `$all = append $all $one` needs no copy.
    pub(super) fn append(
        &mut self,
        function: &Function,
        arguments: &Arguments,
        overwritten: Option<Slot>,
        frame: &Frame,
    ) -> Result<Value, Error> {
        let first = self.push_arguments(function, None, arguments, frame)?;
        let list = self.arguments[first].to_list();
        let mut list = list.map_err(|error| self.blame_call(error, function, first, arguments, frame))?;
        let item = std::mem::take(&mut self.arguments[first + 1]);
        self.arguments.truncate(first);
        if let Some(slot) = overwritten {
            *self.variable(slot, frame) = Value::Absent;
        }
        if let Some(items) = list.unshared_items() {
            items.push(item);
            check_items(items.len())?;
            return self.context.budget.account_item().map(|()| list.into());
        }
        let mut copy = List::from_iter(list.iter().cloned().chain([item])).into();
        self.context.budget.account(&mut copy).map(|()| copy)
    }

    /// Names the function, and the first argument that was nil.
    #[cold]
    fn blame_call(
        &self,
        error: Error,
        function: &Function,
        first: usize,
        arguments: &Arguments,
        frame: &Frame,
    ) -> Error {
        let values = self.arguments[first..].iter().rev();
        let nil_arguments = arguments.written.iter().rev().zip(values).filter(|(_, value)| value.is_nil());
        let path = nil_arguments.filter_map(|(expr, _)| self.nil_path(expr, frame)).next_back();
        let speaks_for_itself = error.is_limit() || matches!(function.name(), "fail" | "required");
        if speaks_for_itself { error } else { error.prefixed(format!("error calling {}", function.name())) }
            .with_nil_path(path)
    }

    fn short_circuit(&mut self, function: &Function, arguments: &Arguments, frame: &Frame) -> Result<Value, Error> {
        let (last, before) = arguments.written.split_last().ok_or_else(|| wrong_count(function, 0, 0))?;
        self.context.budget.spend(arguments.written.len())?;
        let piped = if arguments.last_is_piped { Some(self.evaluate(last, frame)?) } else { None };
        for expr in before {
            let value = self.evaluate(expr, frame)?;
            if value.is_true() == matches!(function.action, Action::Or) {
                return Ok(value);
            }
        }
        piped.map_or_else(|| self.evaluate(last, frame), Ok)
    }

    /// Evaluates and checks the arguments onto the argument stack, and returns where they start.
    pub(super) fn push_arguments(
        &mut self,
        function: &Function,
        receiver: Option<&Value>,
        arguments: &Arguments,
        frame: &Frame,
    ) -> Result<usize, Error> {
        let (first, implicit) = (self.arguments.len(), usize::from(receiver.is_some()));
        let (params, count) = (&function.params[implicit..], arguments.written.len());
        if if function.is_variadic { count + 1 < params.len() } else { count != params.len() } {
            return Err(wrong_count(function, implicit, count));
        }
        self.context.budget.spend(count / 4)?;
        let param = |position: usize| params[position.min(params.len() - 1)];
        let (direct, piped) = arguments.written.split_at(count - usize::from(arguments.last_is_piped));
        let piped = piped.first().map(|expr| self.argument(expr, param(count - 1), frame)).transpose()?;
        self.arguments.extend(receiver.cloned());
        for (position, expr) in direct.iter().enumerate() {
            let value = self.argument(expr, param(position), frame)?;
            self.arguments.push(value);
        }
        self.arguments.extend(piped);
        Ok(first)
    }

    #[inline]
    fn argument(&mut self, expr: &Expr, param: Param, frame: &Frame) -> Result<Value, Error> {
        if let (Kind::Number(number), false) = (&expr.kind, expr.is_piped) {
            let converted = match param {
                Param::Int(int_type) => {
                    number.as_int().filter(|&n| n >= 0 || !int_type.is_unsigned()).map(|n| Value::Int(n, int_type))
                }
                Param::Float => number.as_float().map(Value::Float),
                _ => None,
            };
            if let Some(value) = converted {
                return Ok(value);
            }
        }
        let value = self.evaluate(expr, frame)?;
        param.accept(value).map_err(|error| error.with_nil_path(self.nil_path(expr, frame)).at(expr.span))
    }
}

#[cold]
fn wrong_count(function: &Function, implicit: usize, given: usize) -> Error {
    let wanted = function.params.len() - implicit - usize::from(function.is_variadic);
    let at_least = if function.is_variadic { "at least " } else { "" };
    Error::new(format!("wrong number of args for {}: want {at_least}{wanted} got {given}", function.name()))
}

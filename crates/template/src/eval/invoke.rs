//! One template calling another: `template`, `include` and `tpl`.

use std::borrow::Cow;
use std::rc::Rc;

use bytes::Bytes;
use memchr::memmem;

use super::set::Entry;
use super::{Evaluator, Frame};
use crate::error::TPL_FILE;
use crate::function::Action;
use crate::limits::{MAX_CALL_DEPTH, MAX_INCLUDE_RECURSION, MAX_STACK_BYTES};
use crate::{Error, Template, Text, Value};

/// Roughly how much larger a parsed template is than its source, at worst.
const PARSED_BYTES_PER_SOURCE_BYTE: usize = 16;
const MAX_CACHED_TPLS: usize = 4096;

/// The text without `<no value>`, which is how Go prints nil. Helm removes it wherever it came from.
pub fn remove_no_value(text: &[u8]) -> Cow<'_, [u8]> {
    const NO_VALUE: &[u8] = b"<no value>";
    let mut found = memchr::memchr_iter(b'<', text).filter(|&at| text[at..].starts_with(NO_VALUE)).peekable();
    if found.peek().is_none() {
        return text.into();
    }
    let (mut kept, mut from) = (Vec::with_capacity(text.len()), 0);
    for at in found {
        kept.extend_from_slice(&text[from..at]);
        from = at + NO_VALUE.len();
    }
    kept.extend_from_slice(&text[from..]);
    kept.into()
}

#[inline(always)]
pub(super) fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl Evaluator<'_> {
    /// Runs `include` or `tpl` on the two arguments from `first` on, leaving the result at the end of the output.
    pub(super) fn write_call(&mut self, action: Action, first: usize) -> Result<(), Error> {
        let mut arguments = self.arguments.drain(first..);
        let (Some(Value::Text(text)), Some(data)) = (arguments.next(), arguments.next()) else {
            unreachable!("arguments are checked before the call")
        };
        drop(arguments);
        let data = if data.is_nil() { Value::Absent } else { data };
        if matches!(action, Action::Tpl) { self.tpl(text, data) } else { self.enter_named(&text, data, true) }
    }

    pub(super) fn invoke(&mut self, name: &[u8], data: Value) -> Result<(), Error> {
        self.enter_named(name, data, false)
    }

    fn enter_named(&mut self, name: &[u8], data: Value, is_include: bool) -> Result<(), Error> {
        let overlay = self.overlay_defining(name);
        let entry = match &overlay {
            Some((template, index)) => Entry { file: TPL_FILE, template, body: &template.definitions[*index].1 },
            None => self.set.get(name).ok_or_else(|| {
                Error::new(format!("no template named {:?} is defined", String::from_utf8_lossy(name)))
            })?,
        };
        if is_include && self.calls.len() >= MAX_INCLUDE_RECURSION {
            let address = std::ptr::from_ref(entry.body).addr();
            if self.calls.iter().filter(|&&open| open == address).count() >= MAX_INCLUDE_RECURSION {
                let name = String::from_utf8_lossy(name);
                return Err(Error::limit(format!(
                    "include depth: {name:?} is inside itself {MAX_INCLUDE_RECURSION} times"
                )));
            }
        }
        self.enter(entry, (name != entry.file.as_bytes()).then_some(name), data)
    }

    fn overlay_defining(&self, name: &[u8]) -> Option<(Rc<Template>, usize)> {
        let mut candidates = self.overlays.iter().rev().filter_map(|template| {
            template.definitions.iter().position(|(defined, _)| defined == name).map(|index| (template, index))
        });
        let solid = candidates.clone().find(|(template, index)| !template.definitions[*index].1.is_blank);
        let chosen = solid.or_else(|| candidates.next_back().filter(|_| self.set.get(name).is_none()));
        chosen.map(|(template, index)| (template.clone(), index))
    }

    fn enter(&mut self, entry: Entry, definition: Option<&[u8]>, data: Value) -> Result<(), Error> {
        if self.calls.len() >= MAX_CALL_DEPTH || self.stack_start.abs_diff(stack_position()) > MAX_STACK_BYTES {
            return Err(Error::limit(format!("call depth: {} templates inside one another", self.calls.len())));
        }
        let first_variable = self.variables.len();
        self.context.budget.spend(entry.body.slots as usize)?;
        crate::limits::check_items(first_variable)?;
        self.calls.push(std::ptr::from_ref(entry.body).addr());
        self.variables.push(data.clone());
        self.variables.resize(first_variable + entry.body.slots as usize, Value::Absent);
        let result = self.run(&entry.body.nodes, &Frame { source: &entry.template.source, first_variable, dot: &data });
        self.variables.truncate(first_variable);
        self.calls.pop();
        result.map(drop).map_err(|error| error.within(entry.file, definition, &entry.template.source))
    }

    fn tpl(&mut self, text: Text, data: Value) -> Result<(), Error> {
        let start = self.out.len();
        if memmem::find(&text, self.syntax.left.as_bytes()).is_none() {
            self.out.extend_from_slice(&text);
            self.wrote(text.len())?;
        } else {
            let template = self.parsed(text)?;
            let outer_overlays = self.overlays.len();
            if !template.definitions.is_empty() {
                self.overlays.push(template.clone());
            }
            let result = self.enter(Entry { file: TPL_FILE, template: &template, body: &template.top }, None, data);
            self.overlays.truncate(outer_overlays);
            result?;
        }
        if let Cow::Owned(cleaned) = remove_no_value(&self.out[start..]) {
            self.out.truncate(start);
            self.out.extend(cleaned);
        }
        Ok(())
    }

    fn parsed(&mut self, text: Text) -> Result<Rc<Template>, Error> {
        if let Some(template) = self.tpl_cache.get(&text) {
            return Ok(template.clone());
        }
        let budget = &mut self.context.budget;
        budget.spend(text.len() / 4)?;
        if self.tpl_cache.len() == MAX_CACHED_TPLS {
            let unused = self.tpl_cache.extract_if(|_, template| Rc::strong_count(template) == 1);
            budget.refund(unused.map(|(text, _)| text.len() * PARSED_BYTES_PER_SOURCE_BYTE).sum());
        }
        budget.account_lasting(text.len() * PARSED_BYTES_PER_SOURCE_BYTE)?;
        let source = Bytes::from_owner(text.clone());
        let template =
            Template::parse(source.clone(), self.syntax).map_err(|error| error.within(TPL_FILE, None, &source));
        Ok(self.tpl_cache.entry(text).or_insert(Rc::new(template?)).clone())
    }
}

//! Runs templates.

mod call;
mod field;
mod invoke;
mod nil_path;
mod set;

use std::rc::Rc;

pub use invoke::remove_no_value;
pub use set::Set;

use crate::context::{Context, Host, Used, World};
use crate::function::Action;
use crate::limits::{BYTES_PER_STEP, check_text};
use crate::syntax::{Expr, Kind, Loop, Node, Slot};
use crate::{Error, Syntax, Template, Text, Value, format};

/// What `.key` gives for a map without that key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MissingKey {
    /// Nothing, and so does any field of it. Go's default.
    #[default]
    Absent,
    /// The zero value of the map's elements. Helm's choice.
    Zero,
    Error,
}

#[derive(Default)]
pub struct Settings<'h> {
    pub missing_key: MissingKey,
    pub world: World,
    pub host: Option<&'h dyn Host>,
}

/// One render: any number of templates that share their data, caches and [`limits`](crate::limits).
pub struct Evaluator<'r> {
    set: &'r Set<'r>,
    syntax: &'r Syntax,
    missing_key: MissingKey,
    context: Context<'r>,
    /// The data of the outermost template, from which errors name their paths.
    root: Value,
    /// Every open template writes here. `include` takes its part back off the end only if it is needed as a value.
    out: Vec<u8>,
    finished_bytes: usize,
    variables: Vec<Value>,
    arguments: Vec<Value>,
    /// The address of each open body.
    calls: Vec<usize>,
    stack_start: usize,
    tpl_cache: foldhash::HashMap<Text, Rc<Template>>,
    /// The open `tpl` texts that define templates, which hide those of the set.
    overlays: Vec<Rc<Template>>,
}

/// Where in which template the evaluator is.
#[derive(Clone, Copy)]
struct Frame<'t> {
    source: &'t [u8],
    first_variable: usize,
    dot: &'t Value,
}

#[derive(PartialEq)]
enum Flow {
    Onward,
    Break,
    Continue,
}

impl<'r> Evaluator<'r> {
    pub fn new(set: &'r Set<'r>, syntax: &'r Syntax, settings: Settings<'r>) -> Self {
        Self {
            set,
            syntax,
            missing_key: settings.missing_key,
            context: Context::new(settings.world, settings.host),
            root: Value::Nil,
            out: Vec::new(),
            finished_bytes: 0,
            variables: Vec::new(),
            arguments: Vec::new(),
            calls: Vec::new(),
            stack_start: 0,
            tpl_cache: foldhash::HashMap::default(),
            overlays: Vec::new(),
        }
    }

    /// Runs the named template on `data`. The output is valid until the next call.
    pub fn render(&mut self, name: &str, data: &Value) -> Result<&[u8], Error> {
        self.finished_bytes += self.out.len();
        self.out.clear();
        self.arguments.clear();
        self.root = data.clone();
        self.stack_start = invoke::stack_position();
        self.context.start_template(name);
        self.invoke(name.as_bytes(), data.clone())?;
        Ok(&self.out)
    }

    pub fn used(&self) -> Used {
        self.context.used
    }

    fn run(&mut self, nodes: &[Node], frame: &Frame) -> Result<Flow, Error> {
        for node in nodes {
            let flow = match node {
                Node::Text(span) => {
                    self.out.extend_from_slice(&frame.source[span.range()]);
                    self.wrote(span.range().len()).map_err(|error| error.at(*span))?;
                    continue;
                }
                Node::Print(expr) => {
                    self.print(expr, frame).map_err(|error| error.at(expr.span))?;
                    continue;
                }
                Node::Evaluate(expr) => {
                    self.evaluate(expr, frame)?;
                    continue;
                }
                Node::Template(call) => {
                    let data = call.argument.as_ref().map_or(Ok(Value::Absent), |expr| self.evaluate(expr, frame))?;
                    self.invoke(&call.name, data).map_err(|error| error.at(call.span))?;
                    continue;
                }
                Node::Choice { branches, otherwise, sets_dot } => 'choice: {
                    for branch in branches {
                        let value = self.evaluate(&branch.condition, frame)?;
                        if value.is_true() {
                            let dot = if *sets_dot { &value } else { frame.dot };
                            break 'choice self.run(&branch.nodes, &Frame { dot, ..*frame })?;
                        }
                    }
                    self.run(otherwise, frame)?
                }
                Node::Range(range) => self.range(range, frame).map_err(|error| error.at(range.subject.span))?,
                Node::Break => Flow::Break,
                Node::Continue => Flow::Continue,
            };
            if flow != Flow::Onward {
                return Ok(flow);
            }
        }
        Ok(Flow::Onward)
    }

    #[inline]
    fn wrote(&mut self, bytes: usize) -> Result<(), Error> {
        self.context.budget.spend(1 + bytes / BYTES_PER_STEP)?;
        check_text(self.finished_bytes + self.out.len())
    }

    fn print(&mut self, expr: &Expr, frame: &Frame) -> Result<(), Error> {
        if let Kind::Call(function, arguments) = &expr.kind
            && matches!(function.action, Action::Include)
        {
            let first = self.push_arguments(function, None, arguments, frame)?;
            return self.write_call(function.action, first);
        }
        let (value, before) = (self.evaluate(expr, frame)?, self.out.len());
        match &value {
            Value::Text(text) => self.out.extend_from_slice(text),
            Value::Object(object) if field::find_method(object.methods(), b"String").is_some() => {
                let text = self.step(&value, b"String", None, frame)?;
                format::write_action(&mut self.out, &text)?;
            }
            _ => format::write_action(&mut self.out, &value)?,
        }
        self.wrote(self.out.len() - before)
    }

    fn range(&mut self, range: &Loop, frame: &Frame) -> Result<Flow, Error> {
        let has_turned = match self.evaluate(&range.subject, frame)? {
            Value::Nil | Value::Absent => false,
            Value::Int(count, int_type) if range.key.is_none() => {
                self.turns(range, (0..count).map(|turn| (Value::Nil, Value::Int(turn, int_type))), frame)?
            }
            Value::Int(..) => return Err(Error::new("can't use an integer to iterate over more than one variable")),
            Value::Dict(dict) => {
                self.context.budget.spend(dict.len())?;
                self.turns(range, dict.entries().into_iter().map(|(key, value)| (key.into(), value)), frame)?
            }
            subject @ (Value::List(_) | Value::Bytes(_)) => {
                self.turns(range, (0..).map(Value::int).zip(subject.to_list()?.iter().cloned()), frame)?
            }
            other => return Err(Error::new(format!("range can't iterate over a value of type {}", other.type_name()))),
        };
        if has_turned {
            return Ok(Flow::Onward);
        }
        // In Go, a `break` in the `else` is caught by this loop although it names the one outside.
        self.run(&range.otherwise, frame).map(|flow| if flow == Flow::Break { Flow::Onward } else { flow })
    }

    /// Runs a loop's body for each key and element, and says whether there was any.
    fn turns(
        &mut self,
        range: &Loop,
        turns: impl Iterator<Item = (Value, Value)>,
        frame: &Frame,
    ) -> Result<bool, Error> {
        let mut has_turned = false;
        for (key, element) in turns {
            has_turned = true;
            self.context.budget.spend(1)?;
            if let Some(slot) = range.key {
                *self.variable(slot, frame) = key;
            }
            if let Some(slot) = range.element {
                *self.variable(slot, frame) = element.clone();
            }
            if self.run(&range.nodes, &Frame { dot: &element, ..*frame })? == Flow::Break {
                break;
            }
        }
        Ok(has_turned)
    }

    #[inline]
    fn variable(&mut self, slot: Slot, frame: &Frame) -> &mut Value {
        &mut self.variables[frame.first_variable + slot as usize]
    }

    fn evaluate(&mut self, expr: &Expr, frame: &Frame) -> Result<Value, Error> {
        let result = match &expr.kind {
            Kind::Nil => Ok(Value::Absent),
            Kind::Bool(truth) => Ok(Value::Bool(*truth)),
            Kind::Number(number) => number.value(),
            Kind::Text(text) => Ok(Value::Text(text.clone())),
            Kind::Dot => Ok(frame.dot.clone()),
            Kind::Variable(slot) => Ok(self.variable(*slot, frame).clone()),
            Kind::Fields(..) | Kind::Chain(..) => self.fields(expr, None, frame),
            Kind::Method(method) => self.fields(&method.0, Some(&method.1), frame),
            Kind::Call(function, arguments) => self.call(function, None, arguments, frame),
            Kind::Store(slot, value) => {
                let result = match &value.kind {
                    Kind::Call(function, arguments) if matches!(function.action, Action::Append) => {
                        self.append(function, arguments, Some(*slot), frame).map_err(|error| error.at(value.span))
                    }
                    _ => self.evaluate(value, frame),
                };
                result.inspect(|value| *self.variable(*slot, frame) = value.clone())
            }
            Kind::Invalid(problem) => Err(Error::new(problem)),
        };
        match result {
            Ok(Value::Nil) if expr.is_piped => Ok(Value::Absent),
            Ok(value) => Ok(value),
            Err(error) => Err(error.at(expr.span)),
        }
    }
}

//! The language of `--set`: `a.b[0]=1,c={x,y}`.

use forelook_golang::json_syntax;
use forelook_yaml::{List, Map, Value, json};

use super::make_numbers_floats;
use crate::Error;

const MAX_INDEX: usize = 65_536;
const MAX_DOTS: usize = 30;
const MAX_BRACKETS: usize = 100;

/// How the text after `=` is read.
#[derive(Clone, Copy)]
pub enum SetAs<'r> {
    /// `--set`: `true`, `false`, `null` and integers have their types.
    Typed,
    /// `--set-string`
    String,
    /// `--set-json`
    Json,
    /// `--set-literal`: all the rest is one string, and nothing is an escape.
    Literal,
    /// `--set-file`: the text names a file, which this reads.
    File(&'r dyn Fn(&str) -> Result<String, Error>),
}

/// Applies assignments such as `a.b=1,c=2` to `values`. Messages name keys but never values.
pub fn set(values: &mut Map, assignments: &str, mode: SetAs) -> Result<(), Error> {
    if matches!(mode, SetAs::Json) && assignments.trim().starts_with('{') {
        let document = parse_json(assignments.trim())?;
        super::merge(values, &document.as_map().cloned().unwrap_or_default());
        return Ok(());
    }
    let mut parser = Parser { rest: assignments, mode, brackets: 0 };
    loop {
        parser.brackets = 0;
        match parser.key(values, 0) {
            Ok(()) => {}
            Err(Stop::End) => return Ok(()),
            Err(Stop::Invalid(error)) => return Err(error),
        }
    }
}

fn parse_json(text: &str) -> Result<Value, Error> {
    let mut value = json::parse(text).map_err(|error| Error::new(format!("invalid JSON: {}", error.message())))?;
    make_numbers_floats(&mut value);
    Ok(value)
}

/// Helm passes the end of the text up like an error, so an unfinished assignment is sometimes dropped in silence.
enum Stop {
    End,
    Invalid(Error),
}

fn invalid(message: impl std::fmt::Display) -> Stop {
    Stop::Invalid(Error::new(message))
}

struct Parser<'t> {
    rest: &'t str,
    mode: SetAs<'t>,
    brackets: usize,
}

impl Parser<'_> {
    fn is_literal(&self) -> bool {
        matches!(self.mode, SetAs::Literal)
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    /// The text up to one of `stops`, and which it was.
    fn until(&mut self, stops: &str) -> (String, Option<char>) {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        let stop = loop {
            match chars.next() {
                Some('\\') if !self.is_literal() => text.extend(chars.next()),
                Some(c) if !stops.contains(c) => text.push(c),
                stop => break stop,
            }
        };
        self.rest = chars.as_str();
        (text, stop)
    }

    fn key(&mut self, map: &mut Map, dots: usize) -> Result<(), Stop> {
        let (key, stop) = self.until(if self.is_literal() { "=[." } else { "=[.," });
        let (value, outcome) = match (stop, map.get(&key)) {
            (None, _) if key.is_empty() => return Err(Stop::End),
            (Some('='), _) => {
                let is_cut_short = self.rest.is_empty() && !matches!(self.mode, SetAs::Json | SetAs::Literal);
                (self.value()?, if is_cut_short { Err(Stop::End) } else { Ok(()) })
            }
            (Some('['), None | Some(Value::List(_))) => {
                let mut list = map.remove(&key).unwrap_or_default();
                let outcome = self.item(list.make_list(), dots);
                (list, outcome)
            }
            (Some('.'), _) if dots == MAX_DOTS => {
                return Err(invalid(format!("keys nest deeper than {MAX_DOTS} levels")));
            }
            (Some('.'), None | Some(Value::Map(_))) => {
                let mut inner = map.get(&key).cloned().unwrap_or_default();
                let outcome = self.key(inner.make_map(), dots + 1);
                if inner.entries().is_empty() {
                    return outcome.and_then(|()| Err(invalid(format!("key map {key:?} has no value"))));
                }
                (inner, outcome)
            }
            (Some('[' | '.'), Some(other)) => {
                return Err(invalid(format!("cannot set inside {key:?}: it is {}", other.kind())));
            }
            _ => return Err(invalid(format!("key {key:?} has no value"))),
        };
        if !key.is_empty() {
            map.insert(key, value);
        }
        outcome
    }

    /// What follows a `[`.
    fn item(&mut self, list: &mut List, dots: usize) -> Result<(), Stop> {
        self.brackets += 1;
        let (index, closer) = self.until("]");
        closer.ok_or(Stop::End)?;
        let index = index.parse().ok().filter(|&index: &usize| index <= MAX_INDEX && self.brackets <= MAX_BRACKETS);
        let index = index.ok_or_else(|| invalid(format!("an index must be a number from 0 to {MAX_INDEX}")))?;
        let (stray, stop) = self.until("[.=");
        let mut item = list.get(index).cloned().unwrap_or_default();
        let was_list = item.as_list().is_some();
        let outcome = match stop {
            _ if !stray.is_empty() => return Err(invalid("unexpected text after an index")),
            None => return Err(Stop::End),
            Some('=') => self.value().map(|value| item = value),
            Some('.') => self.key(item.make_map(), dots),
            Some(_) if item.is_null() || was_list => self.item(item.make_list(), dots),
            Some(_) => return Err(invalid(format!("cannot index into {}", item.kind()))),
        };
        // An item that was there already has been changed in place, whatever came of it.
        if outcome.is_ok() || (index < list.len() && (stop == Some('.') || was_list)) {
            list.extend(std::iter::repeat_n(Value::Null, (index + 1).saturating_sub(list.len())));
            list.make_mut()[index] = item;
        }
        outcome
    }

    /// What follows a `=`.
    fn value(&mut self) -> Result<Value, Stop> {
        match self.mode {
            SetAs::Literal => return Ok(std::mem::take(&mut self.rest).into()),
            SetAs::Json => return self.json(),
            _ if self.rest.is_empty() => return Ok("".into()),
            _ => {}
        }
        if !self.eat('{') {
            let (text, _) = self.until(",");
            return self.scalar(text);
        }
        let mut items = List::new();
        loop {
            let (text, stop) = self.until(",}");
            let stop = stop.ok_or_else(|| invalid("a list must end with `}`"))?;
            items.push(self.scalar(text)?);
            if stop == '}' {
                self.eat(',');
                return Ok(items.into());
            }
        }
    }

    fn json(&mut self) -> Result<Value, Stop> {
        self.rest = self.rest.trim_start();
        if self.rest.is_empty() || self.eat(',') {
            return Ok(Value::Null);
        }
        let (text, rest) =
            self.rest.split_at(json_syntax::first_value_length(self.rest.as_bytes()).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        self.eat(',');
        parse_json(text).map_err(Stop::Invalid)
    }

    fn scalar(&self, text: String) -> Result<Value, Stop> {
        Ok(match self.mode {
            SetAs::File(read) => read(&text).map_err(Stop::Invalid)?.into(),
            SetAs::Typed => match text.to_ascii_lowercase().as_str() {
                "true" => true.into(),
                "false" => false.into(),
                "null" => Value::Null,
                digits if digits.starts_with('0') && digits != "0" => text.into(),
                digits => digits.parse().map_or_else(|_| text.into(), Value::Int),
            },
            _ => text.into(),
        })
    }
}

//! The format string of `printf`.

use forelook_golang::unicode::{first_char, push_char};

use super::{Flags, Printer};
use crate::limits::Walk;
use crate::{Error, Value};

/// Go ignores a larger width or precision.
const MAX_NUMBER: usize = 1_000_000;

struct Reader<'a> {
    format: &'a [u8],
    arguments: &'a [Value],
    next_argument: usize,
    /// An explicit index was used, so leftover arguments are no mistake.
    is_reordered: bool,
    has_bad_index: bool,
}

pub(crate) fn printf(format: &[u8], arguments: &[Value]) -> Result<Vec<u8>, Error> {
    let mut out = Vec::with_capacity(format.len() + 64);
    let mut printer = Printer::new(&mut out);
    let mut reader = Reader { format, arguments, next_argument: 0, is_reordered: false, has_bad_index: false };
    while let Some(percent) = reader.format.iter().position(|&byte| byte == b'%') {
        printer.out.extend_from_slice(&reader.format[..percent]);
        reader.format = &reader.format[percent + 1..];
        reader.directive(&mut printer)?;
    }
    printer.out.extend_from_slice(reader.format);
    if !reader.is_reordered && reader.next_argument < arguments.len() {
        printer.flags = Flags::default();
        for (index, extra) in arguments[reader.next_argument..].iter().enumerate() {
            printer.put(if index == 0 { "%!(EXTRA " } else { ", " });
            printer.typed(extra, &Walk::default())?;
        }
        printer.put(")");
    }
    Ok(out)
}

/// Takes digits off the front. Too large a number swallows all the rest, as in Go.
fn take_number(text: &mut &[u8]) -> Option<usize> {
    let mut number = None;
    while let Some(digit) = text.first().filter(|byte| byte.is_ascii_digit()) {
        if number > Some(MAX_NUMBER) {
            *text = b"";
            return None;
        }
        number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
        *text = &text[1..];
    }
    number
}

impl Reader<'_> {
    fn eat(&mut self, expected: u8) -> bool {
        self.format.first() == Some(&expected) && self.format.split_off_first().is_some()
    }

    /// Passes `[2]`, and says whether there was a well-formed one.
    fn index(&mut self) -> bool {
        if self.format.first() != Some(&b'[') {
            return false;
        }
        self.is_reordered = true;
        let close = self.format.iter().position(|&byte| byte == b']').filter(|_| self.format.len() >= 3);
        let mut inside = &self.format[1..close.unwrap_or(1)];
        let index = take_number(&mut inside).filter(|_| inside.is_empty());
        self.format = &self.format[close.unwrap_or(0) + 1..];
        match index {
            Some(index) if (1..=self.arguments.len()).contains(&index) => self.next_argument = index - 1,
            _ => self.has_bad_index = true,
        }
        index.is_some()
    }

    /// The width or precision that `*` takes from the arguments.
    fn number_argument(&mut self) -> Option<i64> {
        let argument = self.arguments.get(self.next_argument)?;
        self.next_argument += 1;
        if let Value::Int(number, _) = argument {
            Some(*number).filter(|n| n.unsigned_abs() <= MAX_NUMBER as u64)
        } else {
            None
        }
    }

    fn flags(&mut self, printer: &mut Printer) -> Flags {
        let mut flags = Flags::default();
        while let Some(byte) = self.format.first() {
            *match byte {
                b'#' => &mut flags.sharp,
                b'0' => &mut flags.zero,
                b'+' => &mut flags.plus,
                b'-' => &mut flags.minus,
                b' ' => &mut flags.space,
                _ => break,
            } = true;
            self.format = &self.format[1..];
        }
        let mut is_after_index = self.index();
        if self.eat(b'*') {
            let width = self.number_argument();
            printer.put(if width.is_none() { "%!(BADWIDTH)" } else { "" });
            flags.width = width.unwrap_or(0).unsigned_abs() as usize;
            flags.minus |= width.is_some_and(i64::is_negative);
            is_after_index = false;
        } else if let Some(width) = take_number(&mut self.format) {
            flags.width = width;
            self.has_bad_index |= is_after_index;
        }
        if self.format.len() > 1 && self.eat(b'.') {
            self.has_bad_index |= is_after_index;
            is_after_index = self.index();
            if self.eat(b'*') {
                flags.precision = self.number_argument().and_then(|precision| precision.try_into().ok());
                printer.put(if flags.precision.is_none() { "%!(BADPREC)" } else { "" });
                is_after_index = false;
            } else {
                flags.precision = take_number(&mut self.format).or(Some(0));
            }
        }
        if !is_after_index {
            self.index();
        }
        flags
    }

    /// Handles what follows one `%`.
    fn directive(&mut self, printer: &mut Printer) -> Result<(), Error> {
        self.has_bad_index = false;
        let mut flags = self.flags(printer);
        let Some((verb, width)) = first_char(self.format) else {
            printer.put("%!(NOVERB)");
            return Ok(());
        };
        self.format = &self.format[width..];
        match self.arguments.get(self.next_argument) {
            _ if verb == '%' => printer.put("%"),
            Some(argument) if !self.has_bad_index => {
                if matches!(verb, 'v' | 'w') {
                    flags.go_syntax = std::mem::take(&mut flags.sharp);
                    flags.field_names = std::mem::take(&mut flags.plus);
                }
                printer.flags = flags;
                printer.argument(argument, verb)?;
                self.next_argument += 1;
            }
            _ => {
                printer.put("%!");
                push_char(printer.out, verb);
                printer.put(if self.has_bad_index { "(BADINDEX)" } else { "(MISSING)" });
            }
        }
        Ok(())
    }
}

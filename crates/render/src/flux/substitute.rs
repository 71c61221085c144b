//! Flux's `${VAR}` substitution, which works on an object's YAML text.

use forelook_golang::glob::Glob;
use forelook_yaml::{Dialect, MAX_DEPTH, Map, Str, Value};

/// How much text one object may grow to.
const MAX_OUTPUT_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Variables {
    pub values: Map,
    /// A required source of variables is not in the repository, so an undefined one stays as it is written.
    pub is_incomplete: bool,
    /// The cluster may have more, and the result is compared with it, so an undefined one becomes a placeholder.
    pub marks_unknown: bool,
    /// No operator changes a value that holds a placeholder, since what is left might pass for a real value.
    pub keeps_placeholders: bool,
}

pub(crate) fn is_valid_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Variables {
    /// Substitutes in `object`, and gives the names that were needed and have no value.
    pub fn apply(&self, object: &mut Value) -> Result<Vec<Str>, String> {
        if !has_expression(object) {
            return Ok(Vec::new());
        }
        let (text, undefined) = self.expand(&forelook_yaml::to_yaml(object))?;
        *object = forelook_yaml::parse(&text, Dialect::Kubernetes)
            .map_err(|error| format!("the result is not valid YAML: {}", error.message()))?;
        Ok(undefined)
    }

    fn expand(&self, text: &str) -> Result<(String, Vec<Str>), String> {
        let mut expander = Expander { variables: self, rest: text, undefined: Vec::new(), depth: 0 };
        let mut out = String::with_capacity(text.len());
        while let Some((before, after)) = expander.rest.split_once('$') {
            out.push_str(before);
            if after.starts_with('{') {
                expander.rest = &expander.rest[before.len()..];
                out.push_str(&expander.expression()?);
                check_size(out.len())?;
            } else {
                out.push('$');
                expander.rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
        out.push_str(expander.rest);
        expander.undefined.sort();
        expander.undefined.dedup();
        Ok((out, expander.undefined))
    }
}

fn check_size(bytes: usize) -> Result<(), String> {
    match bytes > MAX_OUTPUT_BYTES {
        true => Err(format!("the result is over the limit of {} MiB", MAX_OUTPUT_BYTES >> 20)),
        false => Ok(()),
    }
}

fn has_expression(value: &Value) -> bool {
    let in_text = |text: &str| {
        memchr::memchr_iter(b'$', text.as_bytes()).any(|at| matches!(text.as_bytes().get(at + 1), Some(b'{' | b'$')))
    };
    match value {
        Value::List(items) => items.iter().any(has_expression),
        Value::Map(map) => map.iter().any(|(key, value)| in_text(key) || has_expression(value)),
        scalar => in_text(scalar.text()),
    }
}

/// Longer operators come before their prefixes. Bash's `-` and `+` are not among them.
const OPERATORS: [&str; 18] =
    [":=", ":-", ":?", ":+", "=", ":", ",,", ",", "^^", "^", "##", "#", "%%", "%", "//", "/#", "/%", "/"];

struct Expander<'a> {
    variables: &'a Variables,
    rest: &'a str,
    undefined: Vec<Str>,
    depth: usize,
}

impl<'a> Expander<'a> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_run(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let (run, rest) = self.rest.split_at(self.rest.find(|next| !accept(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        run
    }

    /// Evaluates the `${…}` that starts here.
    fn expression(&mut self) -> Result<String, String> {
        if self.depth == MAX_DEPTH {
            return Err(format!("`${{…}}` nests deeper than the limit of {MAX_DEPTH} levels"));
        }
        let start = self.rest;
        self.take("${");
        let wants_length = self.take("#");
        let name = self.take_run(|next| next.is_alphanumeric() || next == '_');
        let malformed = || format!("`${{{name}` does not go on as Flux expects; write `$${{` to keep it as it is");
        let operator = OPERATORS.into_iter().find(|operator| !wants_length && self.take(operator)).unwrap_or_default();
        self.depth += 1;
        let arguments =
            self.arguments(operator)?.filter(|_| !name.is_empty() && self.take("}")).ok_or_else(malformed)?;
        self.depth -= 1;
        let value = self.variables.values.get(name).map(Value::text);
        if value.is_none() && self.variables.marks_unknown {
            return Ok(crate::secrecy::placeholder(name));
        }
        if matches!(operator, ":=" | ":-" | ":?" | ":+" | "=") {
            return Ok(value.filter(|value| !value.is_empty()).map_or_else(|| arguments.concat(), String::from));
        }
        if value.is_none() {
            self.undefined.push(name.into());
            if self.variables.is_incomplete {
                return Ok(start[..start.len() - self.rest.len()].into());
            }
        }
        let value = value.unwrap_or_default();
        if self.variables.keeps_placeholders && crate::secrecy::placeholders_in(value).next().is_some() {
            return Ok(value.into());
        }
        if wants_length { Ok(value.len().to_string()) } else { operate(operator, value, &arguments) }
    }

    /// The operator's arguments, or `None` if they are malformed.
    fn arguments(&mut self, operator: &str) -> Result<Option<Vec<String>>, String> {
        let mut arguments = Vec::new();
        let mut next = |expander: &mut Self, stops: &[char], has_escapes: bool| -> Result<bool, String> {
            Ok(expander.argument(stops, has_escapes)?.map(|argument| arguments.push(argument)).is_some())
        };
        let skip = |expander: &mut Self, separator: char| !expander.take_run(|next| next == separator).is_empty();
        let is_well_formed = match operator {
            "" | "," | ",," | "^" | "^^" => true,
            "#" | "##" | "%" | "%%" => next(self, &['}'], false)?,
            ":" => next(self, &[':', '}'], false)? && (!skip(self, ':') || next(self, &['}'], false)?),
            "/" | "//" | "/#" | "/%" => {
                next(self, &['/'], true)?
                    && skip(self, '/')
                    && (self.rest.starts_with('}') || next(self, &['}'], true)?)
            }
            _ => {
                while next(self, &['}'], false)? {}
                true
            }
        };
        Ok(is_well_formed.then_some(arguments))
    }

    /// One nested expression, or the text up to the next one or a stop.
    fn argument(&mut self, stops: &[char], has_escapes: bool) -> Result<Option<String>, String> {
        if self.rest.starts_with("${") {
            return self.expression().map(Some);
        }
        let mut text = String::new();
        while !self.rest.is_empty() && !self.rest.starts_with(stops) && !self.rest.starts_with("${") {
            let is_escape = has_escapes && ["$$", "\\/", "\\\\"].iter().any(|escape| self.rest.starts_with(escape));
            let mut characters = self.rest.chars();
            text.extend(characters.nth(usize::from(is_escape)));
            self.rest = characters.as_str();
        }
        Ok((!text.is_empty()).then_some(text))
    }
}

fn operate(operator: &str, value: &str, arguments: &[String]) -> Result<String, String> {
    let (first, second) = (arguments.first().map_or("", String::as_str), arguments.get(1).map(String::as_str));
    let (initial, after_initial) = value.split_at(value.ceil_char_boundary(1));
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    Ok(match (operator, second) {
        (",", _) => initial.to_lowercase() + after_initial,
        ("^", _) => initial.to_uppercase() + after_initial,
        (",,", _) => value.to_lowercase(),
        ("^^", _) => value.to_uppercase(),
        (":", _) => substring(value, first, second)?,
        ("#" | "##", _) => trim_prefix(value, first, operator == "##").into(),
        ("%" | "%%", _) => reversed(trim_prefix(&reversed(value), &reversed(first), operator == "%%")),
        ("/", _) => value.replacen(first, second.unwrap_or_default(), 1),
        ("//", _) => {
            check_size(value.matches(first).count() * second.map_or(0, str::len))?;
            value.replace(first, second.unwrap_or_default())
        }
        ("/#", Some(new)) => value.strip_prefix(first).map_or(value.into(), |rest| format!("{new}{rest}")),
        ("/%", Some(new)) => value.strip_suffix(first).map_or(value.into(), |rest| format!("{rest}{new}")),
        _ => value.into(),
    })
}

/// Counts bytes. An offset or length that is no number leaves the value whole.
fn substring(value: &str, offset: &str, length: Option<&str>) -> Result<String, String> {
    let (Ok(offset), Ok(length)) = (offset.parse::<isize>(), length.map_or(Ok(isize::MAX), str::parse)) else {
        return Ok(value.into());
    };
    let start = if offset < 0 { value.len().saturating_add_signed(offset) } else { value.len().min(offset as usize) };
    let length = usize::try_from(length).map_err(|_| "the length of a substring cannot be negative")?;
    Ok(String::from_utf8_lossy(&value.as_bytes()[start..value.len().min(start + length)]).into())
}

fn trim_prefix<'v>(value: &'v str, pattern: &str, longest: bool) -> &'v str {
    let Ok(glob) = Glob::new(pattern).map(Glob::across_separators) else { return value };
    let mut ends =
        value.char_indices().map(|(at, last)| at + last.len_utf8()).filter(|end| glob.matches(&value[..*end]));
    &value[if longest { ends.next_back() } else { ends.next() }.unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(is_incomplete: bool) -> Variables {
        Variables {
            marks_unknown: false,
            keeps_placeholders: false,
            values: Map::from([("v", "a/b.c/b".into()), ("empty", "".into()), ("n", "3".into())]),
            is_incomplete,
        }
    }

    #[test]
    fn every_form_expands_as_in_flux() {
        for (text, expected) in [
            ("${v} $v $$ $${v} $$${n}", "a/b.c/b $v $ ${v} $3"),
            ("${x:=d} ${empty:-d} ${n=d} ${x:?d} ${n:+d} ${x:=<${n}>} ${x:=}.", "d d 3 d 3 <3> ."),
            ("${#v} ${v^} ${v^^} ${v,,}", "7 A/b.c/b A/B.C/B a/b.c/b"),
            ("${v:2} ${v:2:${n}} ${v:9}.${v: -1}", "b.c/b b.c .a/b.c/b"),
            ("${v#*/} ${v##*/} ${v%/*} ${v%%/*}", "b.c/b b a/b.c a"),
            ("${v/b/x} ${v//b/} ${v/#a/x} ${v/%b/x} ${v//\\//-}", "a/x.c/b a/.c/ x/b.c/b a/b.c/x a-b.c-b"),
        ] {
            assert_eq!(variables(false).expand(text), Ok((expected.into(), Vec::new())), "{text}");
        }
    }

    #[test]
    fn what_flux_cannot_parse_is_an_error() {
        for text in ["${v-d}", "${v+d}", "${a[@]}", "${a.b}", "${}", "${v", "${v#}", "${v/a}", "${v:0:-1}"] {
            assert!(variables(false).expand(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_undefined_variable_is_blank_unless_a_source_is_missing() {
        assert_eq!(variables(false).expand("<${x^}>"), Ok(("<>".into(), vec!["x".into()])));
        assert_eq!(variables(true).expand("<${x^}> ${y:=d}"), Ok(("<${x^}> d".into(), vec!["x".into()])));
    }

    #[test]
    fn keys_are_substituted_and_values_get_their_type() {
        let mut object = Value::from(Map::from([("key-${n}", "${n}".into())]));
        variables(false).apply(&mut object).unwrap();
        assert_eq!(object["key-3"], Value::Int(3));
    }
}

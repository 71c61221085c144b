//! Regular expressions.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use forelook_golang::regex::{self, Captures, Regex};

use crate::limits::{check_items, check_text};
use crate::{Context, Error, Function, List, ListType, Value, function};

const MAX_CACHED_WEIGHT: usize = 1_000;
const STEPS_PER_WEIGHT: usize = 1_000;

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("regexMatch", context, |pattern: Cow<str>, text: Cow<str>| {
        super::json::or_empty(is_match(context, &pattern, &text))?
    }),
    function!("mustRegexMatch", context, |pattern: Cow<str>, text: Cow<str>| is_match(context, &pattern, &text)?),
    function!("regexFind" | "mustRegexFind", context, |pattern: Cow<str>, text: Cow<str>| {
        if is_literal(&pattern) {
            if text.contains(&*pattern) { &*pattern } else { "" }
        } else {
            compile(context, &pattern)?.find(&text).map_or("", |found| found.as_str())
        }
    }),
    function!("regexFindAll" | "mustRegexFindAll", context, |pattern: Cow<str>, text: Cow<str>, most: i64| {
        let regex = compile(context, &pattern)?;
        let found = regex.find_iter(&text).take(most as usize).map(|found| found.as_str());
        List::nil_if_empty(ListType::STRINGS, bounded(found)?)
    }),
    function!("regexSplit" | "mustRegexSplit", context, |pattern: Cow<str>, text: Cow<str>, most: i64| {
        split(&*compile(context, &pattern)?, &text, most)?
    }),
    function!(
        "regexReplaceAll" | "mustRegexReplaceAll",
        context,
        |pattern: Cow<str>, text: Cow<str>, new: Cow<str>| {
            replace(&*compile(context, &pattern)?, &text, &new, new.contains('$'))?
        }
    ),
    function!(
        "regexReplaceAllLiteral" | "mustRegexReplaceAllLiteral",
        context,
        |pattern: Cow<str>, text: Cow<str>, new: Cow<str>| replace(&*compile(context, &pattern)?, &text, &new, false)?
    ),
    function!("regexQuoteMeta", |text: &[u8]| {
        let escaped = |&byte: &u8| regex::is_special(byte.into()).then_some(b'\\').into_iter().chain([byte]);
        text.iter().flat_map(escaped).collect::<Vec<_>>()
    }),
]);

/// Roughly how many times dearer than a simple pattern this one is to compile and to keep.
fn weight(pattern: &str) -> usize {
    let counts = pattern.split('{').skip(1).filter_map(|after| after.split_once('}'));
    let most = |(bounds, _): (&str, &str)| bounds.split(',').filter_map(|bound| bound.parse::<usize>().ok()).max();
    let copies =
        counts.filter_map(most).fold(1, |product: usize, count| product.saturating_mul(count.max(1)).min(1000));
    let class_size = if pattern.contains(r"\p") || pattern.contains(r"\P") { 100 } else { 1 };
    1 + (pattern.len() + copies) * class_size / 50
}

#[derive(Default)]
struct Cache {
    compiled: foldhash::HashMap<String, Arc<Regex>>,
    weight: usize,
}

/// Compiles a pattern in Go's syntax, once for all renders and threads.
pub fn cached_regex(pattern: &str) -> Result<Arc<Regex>, regex::Error> {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(regex) = cache().compiled.get(pattern) {
        return Ok(regex.clone());
    }
    let regex = Arc::new(regex::compile(pattern)?);
    let mut cache = cache();
    if cache.weight > MAX_CACHED_WEIGHT {
        *cache = Cache::default();
    }
    cache.weight += weight(pattern);
    cache.compiled.insert(pattern.into(), regex.clone());
    Ok(regex)
}

/// The cost does not depend on the cache, so neither does whether a render passes its limit.
fn compile(context: &mut Context, pattern: &str) -> Result<Arc<Regex>, Error> {
    if !context.patterns.contains(pattern) {
        context.budget.spend(weight(pattern) * STEPS_PER_WEIGHT)?;
        context.patterns.insert(pattern.into());
    }
    cached_regex(pattern).map_err(Error::new)
}

/// Charts often use a regular expression to find a plain word, which needs no compiling.
fn is_literal(pattern: &str) -> bool {
    !pattern.contains(regex::is_special)
}

fn is_match(context: &mut Context, pattern: &str, text: &str) -> Result<bool, Error> {
    Ok(if is_literal(pattern) { text.contains(pattern) } else { compile(context, pattern)?.is_match(text) })
}

fn bounded<'t>(parts: impl Iterator<Item = &'t str>) -> Result<Vec<Value>, Error> {
    parts.enumerate().map(|(index, part)| check_items(index).map(|()| part.into())).collect()
}

fn split(regex: &Regex, text: &str, most: i64) -> Result<List, Error> {
    if most == 0 {
        return Ok(List::nil_if_empty(ListType::STRINGS, Vec::new()));
    }
    if text.is_empty() && !regex.as_str().is_empty() {
        return Ok(List::strings([""]));
    }
    let (mut start, mut last_match) = (0, 0);
    let separators = regex.find_iter(text).filter(|found| found.end() > 0).take((most as usize) - 1);
    let mut parts = bounded(separators.map(|found| {
        last_match = found.start();
        &text[std::mem::replace(&mut start, found.end())..found.start()]
    }))?;
    parts.extend((last_match != text.len()).then(|| text[start..].into()));
    Ok(List::typed(ListType::STRINGS, parts))
}

fn replace(regex: &Regex, text: &str, new: &str, expands: bool) -> Result<String, Error> {
    let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
    for captures in regex.captures_iter(text) {
        let found = captures.get_match();
        out += &text[std::mem::replace(&mut copied, found.end())..found.start()];
        if expands {
            expand(&mut out, new, &captures)?;
        } else {
            out += new;
        }
        check_text(out.len())?;
    }
    Ok(out + &text[copied..])
}

/// Writes `template` with `$1`, `$name` and `${name}` filled in.
fn expand(out: &mut String, mut template: &str, captures: &Captures) -> Result<(), Error> {
    while let Some((before, after)) = template.split_once('$') {
        *out += before;
        let (closer, inside) = after.strip_prefix('{').map_or(("", after), |inside| ("}", inside));
        let (name, rest) =
            inside.split_at(inside.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(inside.len()));
        template = match rest.strip_prefix(closer).filter(|_| !name.is_empty()) {
            Some(rest) => {
                let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
                *out +=
                    number.map_or_else(|| captures.name(name), |n| captures.get(n)).map_or("", |group| group.as_str());
                rest
            }
            None => {
                out.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
        check_text(out.len())?;
    }
    *out += template;
    Ok(())
}

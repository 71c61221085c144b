//! Random strings and numbers.

use base64::prelude::*;
use forelook_golang::unicode::chars;

use crate::limits::check_text;
use crate::{Context, Error, Function, Value, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("randAlphaNum", context, |count: i64| draw(context, count, u8::is_ascii_alphanumeric)?),
    function!("randAlpha", context, |count: i64| draw(context, count, u8::is_ascii_alphabetic)?),
    function!("randNumeric", context, |count: i64| draw(context, count, u8::is_ascii_digit)?),
    function!("randAscii", context, |count: i64| draw(context, count, |byte| matches!(byte, b' '..=b'~'))?),
    function!("randBytes", context, |count: i64| {
        let count = usize::try_from(count).map_err(|_| Error::new("negative count"))?;
        check_text(count)?;
        let mut bytes = vec![0; count];
        context.random()?.fill(&mut bytes);
        BASE64_STANDARD.encode(bytes)
    }),
    function!("randInt", context, |least: i64, end: i64| {
        let choices = end.checked_sub(least).filter(|&choices| choices > 0).ok_or_else(|| Error::new("empty range"))?;
        Value::int(least + context.random_below(choices as u64)? as i64)
    }),
    function!("uuidv4", context, || {
        uuid::Builder::from_random_bytes(context.random_bytes()?).into_uuid().to_string()
    }),
    function!("shuffle", context, |text: &[u8]| {
        context.budget.spend(2 * text.len())?;
        let mut characters: Vec<char> = chars(text).collect();
        for index in (1..characters.len()).rev() {
            characters.swap(index, context.random_below(index as u64 + 1)? as usize);
        }
        String::from_iter(characters)
    }),
];

/// Characters from an alphabet, without bias: random bytes outside it are thrown away.
fn draw(context: &mut Context, count: i64, is_in_alphabet: fn(&u8) -> bool) -> Result<Vec<u8>, Error> {
    let count = count.max(0) as usize;
    check_text(count)?;
    context.budget.spend(count)?;
    let mut drawn = Vec::with_capacity(count);
    while drawn.len() < count {
        drawn.extend(context.random_bytes::<64>()?.into_iter().filter(is_in_alphabet).take(count - drawn.len()));
    }
    Ok(drawn)
}

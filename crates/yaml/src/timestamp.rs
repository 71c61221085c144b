//! The timestamps that go-yaml recognises in plain scalars.

/// The timestamp in `text` as Go writes it to JSON, such as `2001-12-14T00:00:00Z` for `2001-12-14`.
pub(crate) fn normalize(text: &str) -> Option<String> {
    let rest = &mut &*text;
    let year = digits(rest, 4, 4)?;
    let month = field(rest, '-').filter(|month| (1..=12).contains(month))?;
    let day = field(rest, '-').filter(|day| (1..=days_in(year, month)).contains(day))?;
    let date = format!("{year:04}-{month:02}-{day:02}");
    let Some(separator) = rest.chars().next() else { return Some(date + "T00:00:00Z") };
    *rest = if separator == ' ' { rest.trim_start_matches(' ') } else { rest.strip_prefix(['T', 't'])? };
    let hour = digits(rest, 1, 2).filter(|hour| *hour < 24)?;
    let minute = field(rest, ':').filter(|minute| *minute < 60)?;
    let second = field(rest, ':').filter(|second| *second < 60)?;
    let fraction = fraction(rest)?;
    let zone = if separator == ' ' { rest.is_empty().then_some("Z")? } else { zone(rest)? };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{date}T{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}"))
}

fn digits(rest: &mut &str, fewest: usize, most: usize) -> Option<u32> {
    let count = rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
    let (number, after) = rest.split_at(count);
    *rest = after;
    number.parse().ok().filter(|_| count >= fewest)
}

fn field(rest: &mut &str, separator: char) -> Option<u32> {
    *rest = rest.strip_prefix(separator)?;
    digits(rest, 1, 2)
}

/// The significant digits after the seconds, down to nanoseconds.
fn fraction<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let Some(after) = rest.strip_prefix(['.', ',']) else { return Some("") };
    let count = after.bytes().take_while(u8::is_ascii_digit).count();
    *rest = &after[count..];
    (count > 0).then(|| after[..count.min(9)].trim_end_matches('0'))
}

fn zone(text: &str) -> Option<&str> {
    if text == "Z" {
        return Some(text);
    }
    let rest = &mut text.strip_prefix(['+', '-'])?;
    let hours = digits(rest, 2, 2)?;
    let minutes = field(rest, ':')?;
    (text.len() == 6 && rest.is_empty() && hours <= 24 && minutes <= 60).then_some(if hours + minutes == 0 {
        "Z"
    } else {
        text
    })
}

fn days_in(year: u32, month: u32) -> u32 {
    match month {
        2 if year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

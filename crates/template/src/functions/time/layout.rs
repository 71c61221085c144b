//! Go's time layouts, which spell out one reference time: `Mon Jan 2 15:04:05 MST 2006`.

use super::Time;

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Where several start at one place, the earlier wins.
#[rustfmt::skip]
const ELEMENTS: [&str; 32] = [
    "January", "Jan", "Monday", "Mon", "MST", "01", "02", "03", "04", "05", "06", "002", "15", "1", "2006", "2", "_2",
    "__2", "3", "4", "5", "PM", "pm", "-070000", "-07:00:00", "-0700", "-07:00", "-07", "Z070000", "Z07:00:00", "Z0700",
    "Z07:00",
];

fn element_at(layout: &str) -> Option<&str> {
    if let [b'.' | b',', digit @ (b'0' | b'9'), ..] = layout.as_bytes() {
        let after = layout[1..].trim_start_matches(char::from(*digit));
        return (!after.starts_with(|c: char| c.is_ascii_digit())).then(|| &layout[..layout.len() - after.len()]);
    }
    let element = ELEMENTS.into_iter().chain(["Z07"]).find(|element| layout.starts_with(element))?;
    let is_part_of_word = matches!(element, "Jan" | "Mon") && layout[3..].starts_with(|c: char| c.is_ascii_lowercase());
    (!is_part_of_word && !layout.starts_with("_2006")).then_some(element)
}

/// Takes literal text and the element after it off the front. At the end the element is empty.
pub(super) fn next_element<'l>(layout: &mut &'l str) -> (&'l str, &'l str) {
    let whole = *layout;
    let found = whole.char_indices().find_map(|(at, _)| Some((at, element_at(&whole[at..])?)));
    let (at, element) = found.unwrap_or((whole.len(), ""));
    *layout = &whole[at + element.len()..];
    (&whole[..at], element)
}

pub(super) fn format(time: &Time, mut layout: &str) -> String {
    let mut out = String::new();
    while !layout.is_empty() {
        let (literal, element) = next_element(&mut layout);
        out += literal;
        out += &format_element(time, element);
    }
    out
}

fn format_element(time: &Time, element: &str) -> String {
    let civil = time.civil();
    let (month, weekday) =
        (MONTHS[civil.month() as usize - 1], WEEKDAYS[civil.weekday().to_sunday_zero_offset() as usize]);
    let number = |number: i16| match element.as_bytes() {
        [b'_', ..] => format!("{number:width$}", width = element.len()),
        _ => format!("{}{:0width$}", if number < 0 { "-" } else { "" }, number.abs(), width = element.len()),
    };
    match element {
        "" => String::new(),
        "January" => month.into(),
        "Jan" => month[..3].into(),
        "Monday" => weekday.into(),
        "Mon" => weekday[..3].into(),
        "2006" => number(civil.year()),
        "06" => number(civil.year().max(0) % 100),
        "1" | "01" => number(civil.month().into()),
        "2" | "02" | "_2" => number(civil.day().into()),
        "002" | "__2" => number(civil.day_of_year()),
        "15" => number(civil.hour().into()),
        "3" | "03" => number(i16::from(civil.hour() + 11) % 12 + 1),
        "4" | "04" => number(civil.minute().into()),
        "5" | "05" => number(civil.second().into()),
        "PM" => if civil.hour() < 12 { "AM" } else { "PM" }.into(),
        "pm" => if civil.hour() < 12 { "am" } else { "pm" }.into(),
        "MST" => match time.zone_name.as_deref() {
            Some("") => format_element(time, "-0700"),
            Some(name) => name.into(),
            None => time.zone.to_offset_info(time.instant).abbreviation().into(),
        },
        _ if element.starts_with(['-', 'Z']) => format_offset(time.zone.to_offset(time.instant).seconds(), element),
        _ => {
            let mut fraction = format!("{}{:09}", &element[..1], civil.subsec_nanosecond());
            fraction.truncate(element.len());
            if element.ends_with('9') {
                fraction.trim_end_matches('0').trim_end_matches(['.', ',']).into()
            } else {
                fraction
            }
        }
    }
}

fn format_offset(seconds: i32, element: &str) -> String {
    if seconds == 0 && element.starts_with('Z') {
        return "Z".into();
    }
    let (sign, size) = (if seconds <= -60 { '-' } else { '+' }, seconds.abs());
    let colon = if element.contains(':') { ":" } else { "" };
    let mut full = format!("{sign}{:02}{colon}{:02}{colon}{:02}", size / 3600, size / 60 % 60, size % 60);
    full.truncate(element.len());
    full
}

//! Reads a time by one of Go's layouts.

use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use super::Time;
use super::layout::{MONTHS, WEEKDAYS, next_element};

#[derive(Default)]
struct Reader<'t> {
    rest: &'t str,
    year: i32,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    hour: i32,
    minute: i32,
    second: i32,
    nanosecond: i32,
    is_afternoon: Option<bool>,
    is_utc: bool,
    offset: Option<i32>,
    zone_name: &'t str,
}

/// Like `time.ParseInLocation`.
pub(super) fn parse(mut layout: &str, text: &str, local: TimeZone) -> Option<Time> {
    let mut reader = Reader { rest: text, ..Reader::default() };
    while !layout.is_empty() {
        let (literal, element) = next_element(&mut layout);
        reader.literal(literal)?;
        reader.element(element)?;
        // Seconds may have a fraction that the layout does not mention.
        if matches!(element, "5" | "05") && !next_element(&mut { layout }).1.starts_with(['.', ',']) {
            reader.fraction(None);
        }
    }
    reader.rest.is_empty().then(|| reader.finish(local))?
}

impl<'t> Reader<'t> {
    fn take(&mut self, count: usize) -> Option<&'t str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(count)?;
        Some(taken)
    }

    fn eat(&mut self, expected: &str) -> bool {
        self.rest.starts_with(expected) && self.take(expected.len()).is_some()
    }

    /// A run of spaces matches any run of spaces.
    fn literal(&mut self, mut literal: &str) -> Option<()> {
        while let Some(c) = literal.chars().next() {
            if c == ' ' && (self.rest.is_empty() || self.rest.starts_with(' ')) {
                (literal, self.rest) = (literal.trim_start_matches(' '), self.rest.trim_start_matches(' '));
            } else {
                (literal, self.rest) = (&literal[c.len_utf8()..], self.rest.strip_prefix(c)?);
            }
        }
        Some(())
    }

    fn number(&mut self, digits: RangeInclusive<usize>, range: RangeInclusive<i32>) -> Option<i32> {
        let count = self.rest.bytes().take(*digits.end()).take_while(u8::is_ascii_digit).count();
        self.take(count)?.parse().ok().filter(|number| digits.contains(&count) && range.contains(number))
    }

    /// The position of the name that comes next, whole or cut to three letters.
    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i32> {
        let spellings = names.iter().map(|name| if is_short { &name[..3] } else { name });
        let is_next = |name: &str| self.rest.get(..name.len()).is_some_and(|found| found.eq_ignore_ascii_case(name));
        let (index, name) = (0..).zip(spellings).find(|(_, name)| is_next(name))?;
        self.take(name.len()).map(|_| index)
    }

    fn fraction(&mut self, exact_digits: Option<usize>) -> Option<()> {
        let present = self.rest.strip_prefix(['.', ','])?.bytes().take_while(u8::is_ascii_digit).count();
        let count = Some(exact_digits.unwrap_or(present)).filter(|count| (1..=present).contains(count))?;
        self.nanosecond = format!("{:0<9.9}", &self.take(1 + count)?[1..]).parse().ok()?;
        Some(())
    }

    fn element(&mut self, element: &str) -> Option<()> {
        let two_digits = if element.starts_with('0') { 2..=2 } else { 1..=2 };
        for _ in element.matches('_') {
            self.eat(" ");
        }
        match element {
            "" => {}
            "January" | "Jan" => self.month = Some(self.name(&MONTHS, element == "Jan")? + 1),
            "Monday" | "Mon" => _ = self.name(&WEEKDAYS, element == "Mon")?,
            "2006" => self.year = self.number(4..=4, 0..=9999)?,
            "06" => self.year = self.number(2..=2, 0..=99).map(|year| year + if year >= 69 { 1900 } else { 2000 })?,
            "1" | "01" => self.month = Some(self.number(two_digits, 1..=12)?),
            "2" | "02" | "_2" => self.day = Some(self.number(two_digits, 1..=31)?),
            "002" | "__2" => {
                self.day_of_year = Some(self.number(if element == "002" { 3..=3 } else { 1..=3 }, 1..=366)?)
            }
            "15" => self.hour = self.number(two_digits, 0..=23)?,
            "3" | "03" => self.hour = self.number(two_digits, 0..=12)?,
            "4" | "04" => self.minute = self.number(two_digits, 0..=59)?,
            "5" | "05" => self.second = self.number(two_digits, 0..=59)?,
            "PM" | "pm" => {
                let morning = if element == "PM" { "AM" } else { "am" };
                self.is_afternoon =
                    Some(self.take(2).filter(|&found| found == element || found == morning)? == element);
            }
            "MST" if self.eat("UTC") => self.is_utc = true,
            "MST" => self.zone_name = self.take(zone_name_length(self.rest)?)?,
            _ if element.starts_with('Z') && self.eat("Z") => self.is_utc = true,
            _ if element.starts_with(['-', 'Z']) => self.offset = Some(self.read_offset(element)?),
            _ if element.ends_with('9') => _ = self.fraction(None),
            _ => self.fraction(Some(element.len() - 1))?,
        }
        Some(())
    }

    fn read_offset(&mut self, element: &str) -> Option<i32> {
        let sign = if self.eat("-") { -1 } else { self.eat("+").then_some(1)? };
        let mut seconds = self.number(2..=2, 0..=24)? * 3600;
        for unit in [60, 1].into_iter().take(element.matches("00").count()) {
            self.literal(if element.contains(':') { ":" } else { "" })?;
            seconds += self.number(2..=2, 0..=60)? * unit;
        }
        Some(sign * seconds)
    }

    fn civil(&self) -> Option<DateTime> {
        let (month, day) = (self.month.map(|month| month as i8), self.day.map(|day| day as i8));
        let date = match self.day_of_year {
            Some(ordinal) => Date::new(self.year as i16, 1, 1).ok()?.with().day_of_year(ordinal as i16).build().ok()?,
            None => Date::new(self.year as i16, month.unwrap_or(1), day.unwrap_or(1)).ok()?,
        };
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), ..12) => self.hour + 12,
            (Some(false), 12) => 0,
            _ => self.hour,
        };
        let agrees = month.is_none_or(|month| month == date.month()) && day.is_none_or(|day| day == date.day());
        agrees.then(|| date.at(hour as i8, self.minute as i8, self.second as i8, self.nanosecond))
    }

    fn finish(&self, local: TimeZone) -> Option<Time> {
        let civil = self.civil()?;
        let zone = if self.is_utc { TimeZone::UTC } else { local };
        let given = Offset::from_seconds(self.offset.unwrap_or(0)).ok()?;
        let instant =
            if self.offset.is_some() && !self.is_utc { given.to_timestamp(civil) } else { zone.to_timestamp(civil) }
                .ok()?;
        let in_force = zone.to_offset_info(instant);
        let fits_zone = self.offset.is_none_or(|_| given == in_force.offset())
            && (self.zone_name.is_empty() || self.zone_name == in_force.abbreviation());
        if self.is_utc || fits_zone {
            return Some(Time::new(instant, zone));
        }
        // A name alone says nothing about the offset, except in `GMT+3`, which changes only how the time is shown.
        let hours_from_gmt = self.zone_name.strip_prefix("GMT").and_then(|hours| hours.parse().ok());
        let shown = hours_from_gmt.filter(|_| self.offset.is_none()).map_or(Ok(given), Offset::from_hours).ok()?;
        let instant = given.to_timestamp(civil).ok()?;
        Some(Time { instant, zone: TimeZone::fixed(shown), zone_name: Some(self.zone_name.into()) })
    }
}

/// Go's guess at how much of the text is the name of a zone.
fn zone_name_length(text: &str) -> Option<usize> {
    let signed_hours = |text: &str| {
        let digits = text.strip_prefix(['+', '-'])?;
        let count = digits.bytes().take_while(u8::is_ascii_digit).count();
        digits[..count].parse().ok().filter(|hours: &u32| *hours <= 23).map(|_| 1 + count)
    };
    match text.bytes().take_while(u8::is_ascii_uppercase).count() {
        _ if text.len() < 3 => None,
        _ if ["ChST", "MeST"].iter().any(|name| text.starts_with(name)) => Some(4),
        _ if text.starts_with("GMT") => Some(3 + signed_hours(&text[3..]).unwrap_or(0)),
        0 => signed_hours(text),
        capitals @ (4 | 5) if text[..capitals].ends_with('T') || &text[..capitals] == "WITA" => Some(capitals),
        capitals => (capitals == 3).then_some(3),
    }
}

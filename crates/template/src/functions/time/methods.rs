//! The methods of `time.Time`, `time.Duration`, `time.Month` and `time.Weekday`.

use std::borrow::Cow;

use forelook_golang::duration::{self, HOUR, MINUTE, SECOND};
use jiff::Span;
use jiff::tz::TimeZone;

use super::layout::{self, MONTHS, WEEKDAYS};
use super::{Time, between};
use crate::function::argument;
use crate::{Error, Function, IntType, Object, Param, Value, function};

struct Nanoseconds(i64);

argument! {
    Nanoseconds: Param::Int(IntType::Duration), Value::Int(count, _) => Nanoseconds(*count);
}

pub(super) const OF_TIME: &[Function] = &[
    function!("Format", |time: &Time, layout: Cow<str>| layout::format(time, &layout)),
    function!("String", |time: &Time| time.display().unwrap_or_default()),
    function!("UTC", |time: &Time| Time::new(time.instant, TimeZone::UTC)),
    function!("Local", context, |time: &Time| Time::new(time.instant, context.local_zone())),
    function!("Unix", |time: &Time| Value::int64(time.unix(SECOND))),
    function!("UnixMilli", |time: &Time| Value::int64(time.unix(1_000_000))),
    function!("UnixMicro", |time: &Time| Value::int64(time.unix(1_000))),
    function!("UnixNano", |time: &Time| Value::int64(time.unix(1))),
    function!("Year", |time: &Time| Value::int(time.civil().year().into())),
    function!("Month", |time: &Time| Value::Int(time.civil().month().into(), IntType::Month)),
    function!("Day", |time: &Time| Value::int(time.civil().day().into())),
    function!("YearDay", |time: &Time| Value::int(time.civil().day_of_year().into())),
    function!("Weekday", |time: &Time| Value::Int(
        time.civil().weekday().to_sunday_zero_offset().into(),
        IntType::Weekday
    )),
    function!("Hour", |time: &Time| Value::int(time.civil().hour().into())),
    function!("Minute", |time: &Time| Value::int(time.civil().minute().into())),
    function!("Second", |time: &Time| Value::int(time.civil().second().into())),
    function!("Nanosecond", |time: &Time| Value::int(time.civil().subsec_nanosecond().into())),
    function!("IsZero", |time: &Time| time.instant == Time::ZERO.instant),
    function!("Before", |time: &Time, other: &Time| time.instant < other.instant),
    function!("After", |time: &Time, other: &Time| time.instant > other.instant),
    function!("Equal", |time: &Time, other: &Time| time.instant == other.instant),
    function!("Compare", |time: &Time, other: &Time| Value::int(time.instant.cmp(&other.instant) as i64)),
    function!("Sub", |time: &Time, other: &Time| Value::Int(between(other.instant, time.instant), IntType::Duration)),
    function!("Add", |time: &Time, span: Nanoseconds| time.plus(span.0)?),
    function!("Truncate", |time: &Time, unit: Nanoseconds| time.plus(-excess(time, unit.0))?),
    function!("Round", |time: &Time, unit: Nanoseconds| {
        let excess = excess(time, unit.0);
        time.plus(if unit.0 > 0 && excess >= unit.0 - excess { unit.0 - excess } else { -excess })?
    }),
    function!("AddDate", |time: &Time, years: i64, months: i64, days: i64| {
        add_date(time, years.saturating_mul(12).saturating_add(months), days).map_err(Error::new)?
    }),
];

const STRING: Function = function!("String", |value: &Value| value.to_text()?);

const OF_DURATION: &[Function] = &[
    STRING,
    function!("Hours", |span: Nanoseconds| fractional(span.0, HOUR)),
    function!("Minutes", |span: Nanoseconds| fractional(span.0, MINUTE)),
    function!("Seconds", |span: Nanoseconds| fractional(span.0, SECOND)),
    function!("Milliseconds", |span: Nanoseconds| Value::int64(span.0 / 1_000_000)),
    function!("Microseconds", |span: Nanoseconds| Value::int64(span.0 / 1_000)),
    function!("Nanoseconds", |span: Nanoseconds| Value::int64(span.0)),
    function!("Abs", |span: Nanoseconds| Value::Int(span.0.saturating_abs(), IntType::Duration)),
];

pub(crate) fn integer_methods(int_type: IntType) -> &'static [Function] {
    match int_type {
        IntType::Duration => OF_DURATION,
        IntType::Month | IntType::Weekday => &[STRING],
        _ => &[],
    }
}

/// What `String()` returns, for the integer types that have it.
pub(crate) fn display_integer(number: i64, int_type: IntType) -> Option<String> {
    match int_type {
        IntType::Duration => Some(duration::format(number)),
        IntType::Month => MONTHS.get((number as usize).wrapping_sub(1)).map(|&name| name.into()),
        IntType::Weekday => WEEKDAYS.get(number as usize).map(|&name| name.into()),
        _ => None,
    }
}

fn fractional(nanoseconds: i64, unit: i64) -> f64 {
    (nanoseconds / unit) as f64 + (nanoseconds % unit) as f64 / unit as f64
}

/// How far the time is past a multiple of `unit`, counted from the year 1.
fn excess(time: &Time, unit: i64) -> i64 {
    (time.instant.as_nanosecond() - Time::ZERO.instant.as_nanosecond()).rem_euclid(unit.max(1).into()) as i64
}

/// A day that the month lacks runs over into the next.
fn add_date(time: &Time, months: i64, days: i64) -> Result<Time, jiff::Error> {
    let civil = time.civil();
    let month = civil.first_of_month().checked_add(Span::new().try_months(months)?)?;
    let moved = month.checked_add(Span::new().try_days(days.saturating_add(i64::from(civil.day()) - 1))?)?;
    Ok(Time { instant: time.zone.to_timestamp(moved)?, ..time.clone() })
}

//! Dates and durations.

mod layout;
mod methods;
mod parse;

use std::borrow::Cow;

use forelook_golang::duration::{self, HOUR, MINUTE, SECOND};
use forelook_golang::unicode::lossy;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
pub(crate) use methods::{display_integer, integer_methods};

use crate::function::argument;
use crate::{Context, Error, Field, Function, IntType, Object, Param, Value, function};

const TYPE_NAME: &str = "time.Time";
const HTML_DATE: &str = "2006-01-02";

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("now", context, || Time::new(context.now(), context.local_zone())),
    function!("date", context, |layout: Cow<str>, time: &Value| format_in(context, &layout, time, "Local")?),
    function!("htmlDate", context, |time: &Value| format_in(context, HTML_DATE, time, "Local")?),
    function!("dateInZone" | "date_in_zone", context, |layout: Cow<str>, time: &Value, zone: Cow<str>| {
        format_in(context, &layout, time, &zone)?
    }),
    function!("htmlDateInZone", context, |time: &Value, zone: Cow<str>| format_in(context, HTML_DATE, time, &zone)?),
    function!("dateModify" | "date_modify", |change: Cow<str>, time: &Time| time
        .plus(duration::parse(&change).unwrap_or(0))?),
    function!("mustDateModify" | "must_date_modify", |change: Cow<str>, time: &Time| {
        time.plus(duration::parse(&change).ok_or_else(|| Error::new("invalid duration"))?)?
    }),
    function!("toDate", context, |layout: Cow<str>, text: Cow<str>| {
        parse::parse(&layout, &text, context.local_zone()).unwrap_or(Time::ZERO)
    }),
    function!("mustToDate", context, |layout: Cow<str>, text: Cow<str>| {
        parse::parse(&layout, &text, context.local_zone())
            .ok_or_else(|| Error::new(format!("not a time like {layout:?}")))?
    }),
    function!("unixEpoch", |time: &Time| time.unix(SECOND).to_string()),
    function!("ago", context, |time: &Value| {
        let then = instant(context, time)?;
        let elapsed = between(then, context.now());
        let rounded = (elapsed / SECOND + elapsed % SECOND * 2 / SECOND).saturating_mul(SECOND);
        duration::format(rounded)
    }),
    function!("duration", |seconds: &Value| duration::format(SECOND.wrapping_mul(match seconds {
        Value::Text(text) => super::numbers::atoi(&lossy(text)),
        Value::Int(seconds, IntType::Int64) => *seconds,
        _ => 0,
    }))),
    function!("durationRound", context, |span: &Value| largest_unit(match span {
        Value::Text(text) => duration::parse(&lossy(text)).unwrap_or(0),
        Value::Int(nanoseconds, IntType::Int64) => *nanoseconds,
        _ => span.as_object().map_or(0, |time: &Time| between(time.instant, context.now())),
    })),
]);

/// Go's `time.Time`.
#[derive(Clone)]
struct Time {
    instant: Timestamp,
    zone: TimeZone,
    /// The name of a zone that is only an offset, which may be empty.
    zone_name: Option<String>,
}

argument! {
    &'a Time: Param::Object(TYPE_NAME), value => value.as_object().expect("the type was checked");
}

impl Time {
    const ZERO: Self = Self::new(Timestamp::constant(-62_135_596_800, 0), TimeZone::UTC);

    const fn new(instant: Timestamp, zone: TimeZone) -> Self {
        Self { instant, zone, zone_name: None }
    }

    fn plus(&self, nanoseconds: i64) -> Result<Self, Error> {
        let instant = self.instant.checked_add(SignedDuration::from_nanos(nanoseconds)).map_err(Error::new)?;
        Ok(Self { instant, ..self.clone() })
    }

    /// Whole units since 1970.
    fn unix(&self, unit: i64) -> i64 {
        self.instant.as_nanosecond().div_euclid(unit.into()) as i64
    }

    fn civil(&self) -> jiff::civil::DateTime {
        self.zone.to_datetime(self.instant)
    }
}

impl From<Time> for Value {
    fn from(time: Time) -> Self {
        Self::object(time)
    }
}

impl Value {
    /// A `time.Time`, from text in one of Go's layouts. Without a zone of its own it is in UTC.
    pub fn parse_time(layout: &str, text: &str) -> Option<Self> {
        parse::parse(layout, text, TimeZone::UTC).map(Self::from)
    }
}

impl Object for Time {
    fn type_name(&self) -> &'static str {
        TYPE_NAME
    }

    fn fields(&self) -> Vec<Field> {
        let zone = layout::format(self, "MST");
        let nanoseconds = Value::int64(self.civil().subsec_nanosecond().into());
        vec![
            Field::new("wall", nanoseconds),
            Field::new("ext", Value::int64(self.unix(SECOND))),
            Field::new("loc", zone),
        ]
    }

    fn methods(&self) -> &'static [Function] {
        methods::OF_TIME
    }

    fn display(&self) -> Option<String> {
        Some(layout::format(self, "2006-01-02 15:04:05.999999999 -0700 MST"))
    }

    fn marshalled(&self) -> Option<String> {
        Some(layout::format(self, "2006-01-02T15:04:05.999999999Z07:00"))
    }
}

/// In nanoseconds, clamped to what a Go duration holds.
fn between(earlier: Timestamp, later: Timestamp) -> i64 {
    (later.as_nanosecond() - earlier.as_nanosecond()).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// A time, or seconds since 1970. Anything else, a float included, means now.
fn instant(context: &mut Context, value: &Value) -> Result<Timestamp, Error> {
    match value {
        Value::Int(seconds, IntType::Int | IntType::Int64) => Timestamp::from_second(*seconds).map_err(Error::new),
        _ => Ok(value.as_object().map_or_else(|| context.now(), |time: &Time| time.instant)),
    }
}

fn format_in(context: &mut Context, layout: &str, time: &Value, zone_name: &str) -> Result<String, Error> {
    let zone = match zone_name {
        "Local" => context.local_zone(),
        "" | "UTC" => TimeZone::UTC,
        // Go looks for a file of that name, so letter case matters.
        _ => TimeZone::get(zone_name).ok().filter(|zone| zone.iana_name() == Some(zone_name)).unwrap_or(TimeZone::UTC),
    };
    Ok(layout::format(&Time::new(instant(context, time)?, zone), layout))
}

fn largest_unit(nanoseconds: i64) -> String {
    const DAY: i64 = 24 * HOUR;
    let units = [("y", 365 * DAY), ("mo", 30 * DAY), ("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND)];
    let size = nanoseconds.saturating_abs();
    units.iter().find(|(_, unit)| size > *unit).map_or("0s".into(), |(name, unit)| format!("{}{name}", size / unit))
}

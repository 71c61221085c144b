//! Go's `time.Duration`, in nanoseconds.

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;

const UNITS: [(&str, i64); 8] = [
    ("h", HOUR),
    ("m", MINUTE),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("µs", 1_000),
    ("ns", 1),
    ("us", 1_000),
    ("μs", 1_000),
];

/// Like `time.ParseDuration`: `1h30m`, `-1.5s`.
pub fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" || rest.is_empty() {
        return (rest == "0").then_some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0i128;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = UNITS.iter().find(|(name, _)| *name == unit)?.1;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
            return None;
        }
        let digits = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<i64>().ok() };
        let fraction = &fraction[..fraction.len().min(18)];
        let part = digits(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
        total = total.checked_add(i128::from(digits(whole)?) * i128::from(unit) + part as i128)?;
        rest = after;
    }
    i64::try_from(if text.starts_with('-') { -total } else { total }).ok()
}

/// Like `Duration.String`: `1h0m0.5s`, `1.5ms`.
pub fn format(nanoseconds: i64) -> String {
    let (sign, size) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let in_unit = |size: u64, (name, unit): (&str, i64)| {
        let (unit, digits) = (unit as u64, unit.ilog10() as usize);
        let fraction = format!(".{:0digits$}", size % unit);
        format!("{}{}{name}", size / unit, fraction.trim_end_matches('0').trim_end_matches('.'))
    };
    let unit = UNITS[2..].iter().find(|(_, unit)| size >= *unit as u64).unwrap_or(&UNITS[2]);
    let (minutes, seconds) = (size / MINUTE as u64, in_unit(size % MINUTE as u64, *unit));
    match minutes {
        0 => format!("{sign}{seconds}"),
        1..60 => format!("{sign}{minutes}m{seconds}"),
        _ => format!("{sign}{}h{}m{seconds}", minutes / 60, minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_trips() {
        for text in ["0s", "1ns", "1.5µs", "-2.25ms", "59.000000001s", "1m0s", "100h0m0.5s"] {
            assert_eq!(format(parse(text).unwrap()), text);
        }
    }

    #[test]
    fn refuses_unknown_units_and_overflow() {
        assert_eq!(["", "1", "1d", ".s", "1..s", "3000000h"].map(parse), [None; 6]);
    }
}

//! The `format` keyword, which Helm enforces up to draft 7.

use std::net::{Ipv4Addr, Ipv6Addr};

use forelook_golang::regex;
use forelook_golang::semver::Version;
use forelook_golang::url::Url;
use forelook_template::Value;

use super::assertions::matches;

const POINTER: &str = "(/([^~]|~[01])*)?";
const DURATION: &str = r"^P(\d+W|(\d+Y)?(\d+M)?(\d+D)?(T(\d+H)?(\d+M)?(\d+S)?)?)$";
const TIME: &str = r"^([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([zZ]|[+-]([01]\d|2[0-3]):[0-5]\d)$";
const LOCAL_PART: &str = r#"^("[^"\\]*.|([\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*)?)$"#;

/// An unknown format accepts anything.
pub fn is_valid(format: &str, text: &str) -> bool {
    match format {
        "regex" => regex::translate(text).is_ok(),
        "json-pointer" => matches(&format!("^{POINTER}$"), text),
        "relative-json-pointer" => matches(&format!(r"^(0|[1-9]\d*)(#|{POINTER})$"), text),
        "uuid" => matches("^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$", text),
        "semver" => Version::parse_strict(text).is_ok(),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "hostname" => is_hostname(text),
        "email" => is_email(text),
        "duration" => !text.ends_with(['P', 'T']) && matches(DURATION, text),
        "date" => Value::parse_time("2006-01-02", text).is_some(),
        "time" => matches(TIME, text) && (&text[6..8] != "60" || ends_utc_day(text)),
        "date-time" => {
            text.split_once(['T', 't']).is_some_and(|(date, time)| is_valid("date", date) && is_valid("time", time))
        }
        "period" => text.split_once('/').is_some_and(|(start, end)| {
            let is_end = |text| is_valid("date-time", text) || is_valid("duration", text);
            is_end(start) && is_end(end) && !(start.starts_with('P') && end.starts_with('P'))
        }),
        "uri" | "iri" => parse_url(text).is_some_and(|url| !url.scheme.is_empty()),
        "uri-reference" | "iri-reference" => !text.contains('\\') && parse_url(text).is_some(),
        "uri-template" => {
            parse_url(text).is_some_and(|url| matches(r"^([^{}]|\{[^{}/]*\})*$", &String::from_utf8_lossy(&url.path)))
        }
        _ => true,
    }
}

fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| !url.hostname().contains(&b':') || url.host.starts_with(b"["))
}

/// A leap second comes only at 23:59 UTC.
fn ends_utc_day(time: &str) -> bool {
    let minutes = |clock: &str| clock[..2].parse().unwrap_or(0) * 60 + clock[3..5].parse().unwrap_or(0);
    let offset = time
        .rfind(['+', '-'])
        .map_or(0, |at| minutes(&time[at + 1..]) * if time[at..].starts_with('-') { -1 } else { 1 });
    i32::rem_euclid(minutes(time) - offset + 1, 24 * 60) == 0
}

fn is_hostname(text: &str) -> bool {
    let text = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@').filter(|_| text.len() <= 254) else { return false };
    let is_domain = match domain.strip_prefix('[').and_then(|address| address.strip_suffix(']')) {
        Some(address) => {
            address.strip_prefix("IPv6:").map_or_else(|| is_valid("ipv4", address), |v6| is_valid("ipv6", v6))
        }
        None => is_hostname(domain),
    };
    is_domain && local.len() <= 64 && matches(LOCAL_PART, local)
}

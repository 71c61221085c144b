//! Kubernetes' amounts, such as `500m` and `1.5Gi`.

use forelook_yaml::Value;

/// An amount in billionths, which is as fine as Kubernetes goes. `1Gi` equals `1024Mi`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

impl Quantity {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Str(text) | Value::Verbatim(text) => Self::parse(text),
            Value::Int(number) => Self::parse(&number.to_string()),
            Value::Float(number) => Self::parse(&number.to_string()),
            _ => None,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let position = |units: &[&str]| units.iter().position(|unit| *unit == suffix);
        let (multiple, exponent) = if let Some(index) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
            (1_i128 << (10 * (index + 1)), 0)
        } else if let Some(index) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
            (1, 3 * index as i64 - 9)
        } else {
            (1, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())
        };
        let exponent = exponent + 9 - fraction.len() as i64;
        let scale = 10_i128.checked_pow(exponent.unsigned_abs().try_into().ok()?)?;
        let amount = digits.checked_mul(multiple)?;
        let rounded_away_from_zero = || amount / scale + (amount % scale).signum();
        Some(Self(if exponent >= 0 { amount.checked_mul(scale)? } else { rounded_away_from_zero() }))
    }
}

/// The amount as the API server writes it back: in the same family of units, with the largest that leaves it whole.
pub fn canonical_quantity(value: &Value) -> Option<String> {
    const BILLION: i128 = 1_000_000_000;
    let (Quantity(billionths), text) = (Quantity::of(value)?, value.text());
    let largest = |mut amount: i128, base, units: &[&str]| {
        let mut unit = 0;
        while amount % base == 0 && unit + 1 < units.len() {
            (amount, unit) = (amount / base, unit + 1);
        }
        format!("{amount}{}", units[unit])
    };
    Some(if billionths == 0 {
        "0".into()
    } else if text.ends_with('i') && billionths % BILLION == 0 && billionths.abs() >= 1024 * BILLION {
        largest(billionths / BILLION, 1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])
    } else if text.trim_end_matches('E').contains(['e', 'E']) && !text.ends_with('i') {
        largest(billionths, 1000, &["e-9", "e-6", "e-3", "", "e3", "e6", "e9", "e12", "e15", "e18"])
    } else {
        largest(billionths, 1000, &["n", "u", "m", "", "k", "M", "G", "T", "P", "E"])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_written_as_the_server_writes_them() {
        let pairs = [("1000m", "1"), ("0.5", "500m"), ("3072Mi", "3Gi"), ("1.5Gi", "1536Mi"), ("2000M", "2G")];
        for (text, stored) in pairs.into_iter().chain([("0.5Ki", "512"), ("10e2", "1e3"), ("0Gi", "0"), ("1000", "1k")])
        {
            assert_eq!(canonical_quantity(&text.into()).as_deref(), Some(stored), "{text}");
        }
    }

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (a, b) in [("1Gi", "1024Mi"), ("0.5", "500m"), ("1e3", "1k"), ("1.5Ki", "1536"), ("0.1n", "1n")] {
            assert_eq!(Quantity::parse(a).unwrap(), Quantity::parse(b).unwrap(), "{a} and {b}");
        }
        assert!(Quantity::parse("1G").unwrap() < Quantity::parse("1Gi").unwrap());
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in ["", "Gi", "1GB", "1.2.3", "1e999999999", "large"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}

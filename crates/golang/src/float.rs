//! Floats as Go prints them.

/// Like `strconv.FormatFloat(value, 'g', -1, bits)`, for a finite `f32` or `f64`: `1e+06`, `0.5`, `1.5e-07`.
pub fn shortest_g<F: std::fmt::LowerExp + std::fmt::Display>(value: F) -> String {
    let (mantissa, exponent) = scientific(&value);
    if (-4..6).contains(&exponent) { value.to_string() } else { format!("{mantissa}e{exponent:+03}") }
}

/// Like `encoding/json`, for a finite value: `1000000`, `1e+21`, `1.5e-7`.
pub fn json(value: f64) -> String {
    if value == 0.0 || (1e-6..1e21).contains(&value.abs()) {
        return value.to_string();
    }
    let (mantissa, exponent) = scientific(&value);
    format!("{mantissa}e{exponent:+}")
}

fn scientific(value: &impl std::fmt::LowerExp) -> (String, i32) {
    let mut text = format!("{value:e}");
    let Some(at) = text.find('e') else { return (text, 0) };
    let exponent = text[at + 1..].parse().unwrap_or_default();
    text.truncate(at);
    (text, exponent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn g_switches_to_an_exponent_at_a_million() {
        let printed = [999999.0, 1e6, 1234567.5, 0.0001, 0.00001, 0.0, -2.5, 1e100].map(shortest_g::<f64>);
        assert_eq!(printed, ["999999", "1e+06", "1.2345675e+06", "0.0001", "1e-05", "0", "-2.5", "1e+100"]);
    }

    #[test]
    fn json_switches_much_later() {
        assert_eq!([1e20, 1e21, 1e-6, 1.5e-7].map(json), ["100000000000000000000", "1e+21", "0.000001", "1.5e-7"]);
    }
}

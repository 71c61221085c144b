//! Label selectors.

use forelook_yaml::Value;

/// Whether `labels` meet a selector's `matchLabels` and `matchExpressions`. An empty selector selects everything.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    let meets = |rule: &Value| {
        let label = labels.get(rule["key"].text());
        let is_listed = label.is_some_and(|label| rule["values"].items().contains(label));
        match rule["operator"].text() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            _ => label.is_none(),
        }
    };
    selector["matchLabels"].entries().iter().all(|(key, value)| labels[key] == *value)
        && selector["matchExpressions"].items().iter().all(meets)
}

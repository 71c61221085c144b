//! `tazuna.hint.yaml`, which constrains a helmfile's vars and gives their defaults.

use std::net::IpAddr;

use forelook_helm::is_valid_format;
use forelook_object::Failure;
use forelook_render::secrecy::holds_placeholder;
use forelook_yaml::{Map, Str, Value};

use crate::context::Context;
use crate::document::Field;

pub(crate) const FILE: &str = "tazuna.hint.yaml";
const VAR_KEYS: &str =
    "type description required default format required_with required_without requiredWith requiredWithout";
const FORMATS: [&str; 8] = ["hostname", "url", "email", "ip", "cidr", "uuid", "semver", "datetime"];

/// Checks the `supplied` vars, and gives them with the defaults of the others.
pub(crate) fn apply(hint: &Field, supplied: &Map, context: &Context) -> Result<Map, Failure> {
    context.expect_keys(hint, "apiVersion kind vars rules")?;
    let (declared, mut values) = (hint.get("vars"), supplied.clone());
    for (name, var) in declared.entries()? {
        context.expect_keys(&var, VAR_KEYS)?;
        let failed = |problem: &str| var.failure(format_args!("the var `{name}` {problem}"));
        let why_required = why_required(&var, &declared, supplied)?;
        let kind = var.get("type").required_choice(&["string", "slice", "map"])?;
        let zero = match kind.as_str() {
            "string" => "".into(),
            "slice" => Value::List([].into()),
            _ => Map::new().into(),
        };
        let value = match (supplied.get(name), why_required, var.get("default").value) {
            (Some(value), ..) if value.kind() != zero.kind() => {
                return Err(failed(&format!("must be a {kind}, not {}", value.kind())));
            }
            (Some(value), ..) => value.clone(),
            (None, Some(reason), _) => return Err(failed(&format!("is required{reason}"))),
            (None, None, Value::Null) => zero,
            (None, None, default) => default.clone(),
        };
        let format = var.get("format").choice(&FORMATS)?;
        if !format.is_empty() && kind != "string" {
            return Err(var.get("format").problem("is only for the type `string`"));
        }
        if !value.text().is_empty() && !holds_placeholder(&value) && !has_format(value.text(), &format) {
            return Err(failed(&format!("does not have the format `{format}`")));
        }
        values.insert(name.clone(), value);
    }
    for rule in hint.get("rules").items()? {
        rule.get("type").required_choice(&["oneof_required"])?;
        let (names, message) = (names_in(&rule.get("vars"), &declared)?, rule.get("message").text()?);
        if names.len() < 2 {
            return Err(rule.get("vars").problem("must name at least two vars"));
        }
        if !names.iter().any(|name| supplied.contains_key(name)) {
            let mut failure = rule.failure(format_args!("one of the vars `{}` is required", names.join("`, `")));
            failure.notes.extend((!message.is_empty()).then(|| message.into()));
            return Err(failure);
        }
    }
    Ok(values)
}

/// The end of a sentence that says `var` is required, if it is.
fn why_required(var: &Field, declared: &Field, supplied: &Map) -> Result<Option<String>, Failure> {
    // tazuna has spelled these keys both ways.
    let names = |keys: [&str; 2]| {
        Ok::<_, Failure>([names_in(&var.get(keys[0]), declared)?, names_in(&var.get(keys[1]), declared)?].concat())
    };
    let (with, without) = (names(["required_with", "requiredWith"])?, names(["required_without", "requiredWithout"])?);
    let is_supplied = |name: &&Str| supplied.contains_key(name);
    if var.get("required").is_true()? {
        if !var.get("default").value.is_null() || !with.is_empty() || !without.is_empty() {
            return Err(var.get("required").problem("excludes `default`, `required_with` and `required_without`"));
        }
        return Ok(Some(String::new()));
    }
    let lacks_all = !without.is_empty() && !without.iter().any(|name| is_supplied(&name));
    let for_lack = lacks_all.then(|| format!(", since none of `{}` is given", without.join("`, `")));
    Ok(with.iter().find(is_supplied).map(|name| format!(", since `{name}` is given")).or(for_lack))
}

fn names_in(list: &Field, declared: &Field) -> Result<Vec<Str>, Failure> {
    let names = list.texts()?;
    match names.iter().find(|name| declared.value.get(name).is_none()) {
        Some(unknown) => Err(list.problem(format_args!("names `{unknown}`, which is not in `vars`"))),
        None => Ok(names),
    }
}

fn has_format(text: &str, format: &str) -> bool {
    match format {
        "url" => is_valid_format("uri", text),
        "datetime" => is_valid_format("date-time", text),
        "semver" => is_valid_format(format, text.strip_prefix('v').unwrap_or(text)),
        "ip" => text.parse::<IpAddr>().is_ok(),
        "cidr" => text.split_once('/').is_some_and(|(address, bits)| {
            let width = address.parse().map(|address: IpAddr| if address.is_ipv4() { 32 } else { 128 });
            width.ok().zip(bits.parse::<u8>().ok()).is_some_and(|(width, bits)| bits <= width)
        }),
        _ => is_valid_format(format, text),
    }
}

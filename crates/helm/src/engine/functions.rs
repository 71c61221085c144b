//! Helm's additions to Sprig, but for those on YAML and TOML, and the methods of `.Values`.

use std::borrow::Cow;
use std::cell::Cell;

use forelook_golang::unicode::lossy;
use forelook_template::{Dict, DictType, Error, Function, List, ListType, Text, Value, function, json};

use super::yaml::to_yaml;
use crate::values::coalesce;
use crate::{Host, Lookup};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("required", |message: Cow<str>, value: &Value| {
        if value.is_nil() || value.as_text().is_some_and(Text::is_empty) {
            return Err(Error::new(message));
        }
        value
    }),
    function!("lookup", context, |api_version: &Text, kind: &Text, namespace: &Text, name: &Text| {
        context.ask_host("lookup", &[api_version, kind, namespace, name].map(|text| text.clone().into()))?
    }),
    function!("getHostByName", context, |name: &Text| context.ask_host("getHostByName", &[name.clone().into()])?),
];

pub(super) const FROM_JSON: &[Function] = &Function::costly([
    function!("fromJson", context, |text: &[u8]| match json::read(context, text) {
        Ok(Value::Nil) => Dict::nil().into(),
        parsed => as_map(parsed, "")?,
    }),
    function!("fromJsonArray", context, |text: &[u8]| match json::read(context, text) {
        Ok(Value::Nil) => List::nil_if_empty(ListType::ANY, Vec::new()).into(),
        parsed => as_list(parsed, "")?,
    }),
]);

/// The type of `.Values`, `.Template` and `$`.
pub(super) static VALUES: &DictType = &DictType {
    name: "common.Values",
    zero: Value::default,
    methods: &[
        function!("AsMap", |values: &Dict| {
            if values.is_empty() { Dict::new() } else { values.clone().with_type(DictType::ANY) }
        }),
        function!("YAML", |values: &Value| to_yaml(values)? + "\n"),
        function!("Table", |values: &Dict, path: Cow<str>| {
            let table = coalesce::table(values, &path).ok_or_else(|| Error::new(format!("{path:?} is not a table")))?;
            table.with_type(values.go_type())
        }),
        function!("PathValue", |values: &Dict, path: Cow<str>| {
            coalesce::leaf(values, &path).ok_or_else(|| Error::new(format!("{path:?} is not a value")))?
        }),
    ],
};

/// A parsed document if it is a map, and otherwise a map that holds Go's complaint under `Error`.
pub(super) fn as_map(parsed: Result<Value, Error>, prefix: &str) -> Result<Value, Error> {
    let complaint = |text: String| Dict::from_iter([("Error", text)]).into();
    Ok(of_type(parsed, DictType::ANY.name, prefix)?.unwrap_or_else(complaint))
}

/// A parsed document if it is a list, and otherwise a list of Go's complaint.
pub(super) fn as_list(parsed: Result<Value, Error>, prefix: &str) -> Result<Value, Error> {
    Ok(of_type(parsed, ListType::ANY.name, prefix)?.unwrap_or_else(|text| List::from_iter([text]).into()))
}

fn of_type(parsed: Result<Value, Error>, wanted: &str, prefix: &str) -> Result<Result<Value, String>, Error> {
    let found = match parsed {
        Err(error) if error.is_limit() => return Err(error),
        Err(error) => return Ok(Err(error.message().into())),
        Ok(value) if value.type_name() == wanted => return Ok(Ok(value)),
        Ok(Value::Dict(_)) => "object",
        Ok(Value::List(_)) => "array",
        Ok(Value::Float(_)) => "number",
        Ok(other) => other.kind(),
    };
    Ok(Err(format!("{prefix}json: cannot unmarshal {found} into Go value of type {wanted}")))
}

pub(super) struct HostCalls<'h> {
    pub host: &'h dyn Host,
    pub has_looked_up: Cell<bool>,
}

impl forelook_template::Host for HostCalls<'_> {
    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value, Error> {
        let texts = Vec::from_iter(arguments.iter().filter_map(Value::as_text).map(|text| lossy(text)));
        let answer = match (function, &texts[..]) {
            ("lookup", [api_version, kind, namespace, name]) => {
                self.has_looked_up.set(true);
                let found = self.host.lookup(Lookup { api_version, kind, namespace, name });
                found.map(|object| Dict::from(object.unwrap_or_default()).into())
            }
            ("getHostByName", [name]) => self.host.resolve_name(name).map(Value::from),
            _ => unreachable!("no other function asks the host"),
        };
        answer.map_err(Error::new)
    }
}

//! `readyExpr`: a CEL test of a dependency, asked of it as it would be once applied and healthy.

use std::collections::HashMap;

use forelook_yaml::Value;

const MAX_EXPRESSION_BYTES: usize = 4096;

/// Says what is wrong, if the expression can never pass. What only the cluster knows gets the benefit of the doubt.
pub(super) fn check(expression: &str, dependent: &Value, dependency: &Value) -> Result<(), String> {
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(format!("is over the limit of {MAX_EXPRESSION_BYTES} bytes"));
    }
    let program = cel::Program::compile(expression)
        .map_err(|error| format!("is not valid CEL: {}", error.to_string().lines().next().unwrap_or_default()))?;
    let mut context = cel::Context::default();
    let dependency = healthy(dependency);
    // A ResourceSet's expression sees the dependency's fields directly.
    for (name, value) in dependency.entries() {
        context.add_variable_from_value(name.as_str(), to_cel(value));
    }
    context.add_variable_from_value("self", to_cel(&healthy(dependent)));
    context.add_variable_from_value("dep", to_cel(&dependency));
    match program.execute(&context) {
        Ok(cel::Value::Bool(true)) => Ok(()),
        Ok(cel::Value::Bool(false)) => Err("is false, so it would wait for ever".into()),
        Ok(_) => Err("gives no boolean".into()),
        Err(cel::ExecutionError::NoSuchKey(key)) if !expression.contains("status") => {
            Err(format!("reads `{key}`, which is not set, so it would wait for ever"))
        }
        Err(_) => Ok(()),
    }
}

fn healthy(object: &Value) -> Value {
    let status =
        r#"{"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}"#;
    let mut object = object.clone();
    object.make_map().entry("metadata").make_map().insert("generation", 1);
    object.make_map().insert("status", forelook_yaml::json::parse(status).unwrap_or_default());
    object
}

fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Uint(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Str(text) | Value::Verbatim(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Map(map) => {
            map.iter().map(|(key, value)| (key.to_string(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}

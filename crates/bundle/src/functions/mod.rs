//! The functions that edit a Unit's text, keeping its comments and order.

mod containers;

use forelook_merge::Selector;
use forelook_object::{FieldPath, all_references};
use forelook_yaml::Value;

use crate::fields::{self, Edit};
use crate::names::{is_cluster_scoped, is_core, namespace_of};
use crate::{Format, toolchain};

/// Each function's name and arguments.
pub const USAGE: &[(&str, &str)] = &[
    ("set-annotation", "KEY VALUE"),
    ("set-bool-path", "TYPE PATH VALUE"),
    ("set-container-image", "CONTAINER IMAGE"),
    ("set-container-image-reference", "CONTAINER :TAG|@DIGEST"),
    ("set-container-resources", "CONTAINER all|cap|floor CPU MEMORY LIMIT-FACTOR"),
    ("set-env-var", "CONTAINER NAME VALUE"),
    ("set-int-path", "TYPE PATH VALUE"),
    ("set-label", "KEY VALUE"),
    ("set-namespace", "NAMESPACE"),
    ("set-replicas", "REPLICAS"),
    ("set-string-path", "TYPE PATH VALUE"),
];

/// Gives the edits for one document.
type Setter<'a> = Box<dyn Fn(&Value) -> Vec<Edit> + 'a>;

/// Whether the function exists and takes these arguments.
pub fn check(name: &str, arguments: &[String]) -> Result<(), String> {
    setter(name, arguments, Format::Kubernetes).map(drop)
}

/// The text after the function, which is the same text if nothing in it matches.
pub fn run(name: &str, arguments: &[String], format: Format, text: &str) -> Result<String, String> {
    let setter = setter(name, arguments, format)?;
    let applies = format == Format::Kubernetes || name.ends_with("-path") && format != Format::Text;
    if applies { fields::edit(format, text, setter) } else { Ok(text.into()) }
}

fn setter<'a>(name: &str, arguments: &'a [String], format: Format) -> Result<Setter<'a>, String> {
    let Some((_, usage)) = USAGE.iter().find(|row| row.0 == name) else {
        return Err(if name == "set-yq" {
            "set-yq is not supported; use set-string-path, set-int-path or set-bool-path".into()
        } else {
            let names: Vec<_> = USAGE.iter().map(|row| row.0).collect();
            format!("there is no function {name:?}; the functions are {}", names.join(", "))
        });
    };
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let setter = match (name, &arguments[..]) {
        ("set-annotation", &[key, value]) => metadata("annotations", key, value),
        ("set-label", &[key, value]) => {
            require(value.is_empty() || is_name(value), value, "a label's value").and(metadata("labels", key, value))
        }
        ("set-namespace", &[name]) => namespace(name),
        ("set-replicas", &[count]) => replicas(count),
        ("set-container-image", &[container, image]) => containers::image(container, image),
        ("set-container-image-reference", &[container, reference]) => containers::reference(container, reference),
        ("set-container-resources", &[container, operation, cpu, memory, factor]) => {
            containers::resources(container, operation, [cpu, memory], factor)
        }
        ("set-env-var", &[container, name, value]) => containers::variable(container, name, value),
        ("set-string-path", &[kind, path, value]) => at_path(format, kind, path, value.into()),
        ("set-int-path", &[kind, path, value]) => {
            parsed(value, "a whole number").and_then(|value| at_path(format, kind, path, Value::Int(value)))
        }
        ("set-bool-path", &[kind, path, value]) => {
            parsed(value, "true or false").and_then(|value| at_path(format, kind, path, Value::Bool(value)))
        }
        _ => Err(format!("expected the arguments {usage}")),
    };
    setter.map_err(|why| format!("{name}: {why}"))
}

fn require(holds: bool, argument: &str, expected: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("expected {expected}, found {argument:?}")) }
}

fn parsed<T: std::str::FromStr>(argument: &str, expected: &str) -> Result<T, String> {
    argument.parse().map_err(|_| format!("expected {expected}, found {argument:?}"))
}

/// Whether it can be a label's value, or a key without its prefix.
fn is_name(text: &str) -> bool {
    let is_inner = |c: char| "-_.".contains(c);
    (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || is_inner(c))
        && text.trim_matches(is_inner) == text
}

fn metadata<'a>(field: &'a str, key: &'a str, value: &'a str) -> Result<Setter<'a>, String> {
    let (prefix, name) = key.split_once('/').unwrap_or(("none", key));
    require(is_name(name) && prefix.split('.').all(is_name), key, "a key such as tier or example.com/tier")?;
    Ok(Box::new(move |_| vec![(FieldPath::of_fields(["metadata", field, key]), Some(value.into()))]))
}

fn replicas(count: &str) -> Result<Setter<'static>, String> {
    let number: i32 = parsed(count, "a number of replicas")?;
    require(number >= 0, count, "a number of replicas")?;
    Ok(Box::new(move |object| match object["kind"].text() {
        "Deployment" | "ReplicaSet" | "ReplicationController" | "Rollout" | "StatefulSet" => {
            vec![(FieldPath::of_fields(["spec", "replicas"]), Some(Value::Int(number.into())))]
        }
        _ => Vec::new(),
    }))
}

/// Moves an object with its references into its own namespace, or renames a Namespace.
fn namespace(name: &str) -> Result<Setter<'_>, String> {
    let is_valid = is_name(name) && !name.contains(|c: char| c.is_ascii_uppercase() || "_.".contains(c));
    require(is_valid, name, "a namespace's name")?;
    Ok(Box::new(move |object| {
        let (own, is_global) = (namespace_of(object, ""), is_cluster_scoped(object));
        // An object without a namespace does not say which is its own: take any that is not Kubernetes'.
        let moves_any = is_global || own.is_empty() && object["kind"].text() == "RoleBinding";
        let moves = |stated: &str| if moves_any { !stated.starts_with("kube-") } else { stated == own };
        let stated = all_references(object).into_iter().map(|reference| &reference.holder["namespace"]);
        let moved: Vec<_> = stated.filter(|stated| !stated.text().is_empty() && moves(stated.text())).collect();
        let mut edits = fields::replace(object, &moved, name);
        let field = if is_core(object, "Namespace") { Some("name") } else { (!is_global).then_some("namespace") };
        edits.extend(field.map(|field| (FieldPath::of_fields(["metadata", field]), Some(name.into()))));
        edits
    }))
}

/// `kind` is `*`, or an object's `apiVersion/Kind` or `Kind`, or the toolchain or `configHub.configSchema` of settings.
fn at_path<'a>(format: Format, kind: &'a str, path: &str, value: Value) -> Result<Setter<'a>, String> {
    // Where keys do not nest, a dot is part of the key.
    let has_dotted_keys = matches!(format, Format::Properties | Format::Env) && !path.starts_with('[');
    let escaped = if has_dotted_keys { path.replace('.', "~1") } else { path.into() };
    let selector: Selector = escaped.parse().map_err(|error| format!("{error}"))?;
    require(selector.depth() > 0, path, "the path of a field")?;
    Ok(Box::new(move |document| {
        let is_of_kind = match format {
            _ if kind == "*" => true,
            Format::Kubernetes => {
                let (api_version, kind) = kind.rsplit_once('/').unwrap_or((document["apiVersion"].text(), kind));
                (api_version, kind) == (document["apiVersion"].text(), document["kind"].text())
            }
            _ => kind == toolchain(format) || crate::split::stated(document, "configHub.configSchema") == kind,
        };
        let paths = if is_of_kind { selector.expand(document) } else { Vec::new() };
        paths.into_iter().map(|path| (path, Some(value.clone()))).collect()
    }))
}

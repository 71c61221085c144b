//! A ConfigMap whose content is kept as application configuration, and is rendered back into one.

use forelook_object::hash::content_hash;
use forelook_object::{FieldPath, all_references};
use forelook_yaml::{Dialect, Value, json};

use crate::formats::extension;
use crate::names::{is_core, name_of, namespace_of};
use crate::{Format, Part, PartKind, Place, fields, format_of_toolchain};

const PREFIX: &str = "installer.confighub.com/";
const TOOLCHAIN: [&str; 2] = ["installer.confighub.com/toolchain", "confighub.com/toolchain"];
const MODE: &str = "installer.confighub.com/appconfig-mode";
const SOURCE_KEY: &str = "installer.confighub.com/appconfig-source-key";
const MUTABLE: &str = "installer.confighub.com/appconfig-mutable";

/// If the part is a ConfigMap that names a toolchain, makes it a part of its content.
pub(crate) fn expand(part: &mut Part, release: &str) -> Result<(), String> {
    let annotations = &part.value["metadata"]["annotations"];
    let toolchains: Vec<_> = TOOLCHAIN.iter().filter_map(|key| Some((key, annotations.get(key)?.text()))).collect();
    let Some(&(key, toolchain)) = toolchains.first().filter(|_| is_core(&part.value, "ConfigMap")) else {
        return Ok(());
    };
    if toolchains.iter().any(|other| other.1 != toolchain) {
        return Err(format!("the annotations {} differ", TOOLCHAIN.join(" and ")));
    }
    let format = format_of_toolchain(toolchain).filter(|_| toolchain.starts_with("AppConfig/"));
    let format = format.ok_or_else(|| {
        format!("the annotation {key} must be AppConfig/ and one of Env, INI, JSON, Properties, Text, TOML or YAML")
    })?;
    let is_mutable = match annotations.get(MUTABLE).map(|value| value.as_bool().or(value.text().parse().ok())) {
        None => false,
        Some(stated) => stated.ok_or_else(|| format!("the annotation {MUTABLE} must be true or false"))?,
    };
    let mut arguments = vec![format!("--immutable={}", !is_mutable)];
    let mut template = part.value.clone();
    let mut data = template.make_map().remove("data").unwrap_or_default();
    let content = match annotations[MODE].text() {
        "file" => {
            let key = annotations[SOURCE_KEY].as_str();
            let key = key.ok_or_else(|| format!("the annotation {SOURCE_KEY} is required in file mode"))?;
            let content = data.make_map().remove(key).and_then(|content| content.as_str().map(str::to_owned));
            if !data.entries().is_empty() {
                template.make_map().insert("data", data);
            }
            arguments.push(format!("--key={key}"));
            content.ok_or_else(|| format!("its data has no text under {key:?}, which {SOURCE_KEY} names"))?
        }
        "env" => {
            arguments.extend((format == Format::Env).then(|| "--as-key-value=true".into()));
            variables(format, &data)?
        }
        _ => return Err(format!("the annotation {MODE} must be file or env")),
    };
    forelook_merge::parse(format, &content).map_err(|error| format!("its content is not {toolchain}: {error}"))?;
    if content.contains('\0') {
        return Err("its content holds a NUL character".into());
    }
    let metadata = template.make_map().entry("metadata").make_map();
    let kept = metadata.entry("annotations").make_map();
    kept.retain(|key, _| !key.starts_with(PREFIX) && !TOOLCHAIN.contains(&key.as_str()));
    if kept.is_empty() {
        metadata.remove("annotations");
    }
    part.identity = format!("AppConfigMap/{}/{}", namespace_of(&part.value, release), name_of(&part.value));
    part.kind = PartKind::ConfigMapData { arguments, template: forelook_yaml::to_yaml_unfolded(&template) };
    (part.format, part.text) = (format, content);
    Ok(())
}

/// `data` as `KEY=value` lines, with quotes where a value would otherwise read back differently.
fn variables(format: Format, data: &Value) -> Result<String, String> {
    let mut lines = String::new();
    for (key, value) in data.entries() {
        let text = value.as_str().ok_or_else(|| format!("data.{key} must be a string, not {}", value.kind()))?;
        let reads_back = |line: &String| match forelook_merge::parse(format, line).as_deref() {
            Ok([read]) => matches!(read.entries(), [(name, read)] if name == key && scalar_text(read) == text),
            _ => false,
        };
        let place = Place { resource: String::new(), path: FieldPath::of_fields([key.clone()]) };
        let plain = format!("{key}={text}\n");
        let line = if format != Format::Env || reads_back(&plain) {
            Some(plain)
        } else {
            forelook_merge::set(format, "", &place, Some(value)).ok().filter(reads_back)
        };
        lines += &line.ok_or_else(|| format!("data.{key} cannot be written as a KEY=value line; use file mode"))?;
    }
    Ok(lines)
}

fn scalar_text(value: &Value) -> String {
    value.as_str().map_or_else(|| json::to_string(value, json::Format::COMPACT), str::to_owned)
}

/// The function `render-configmap`: `template` with `content` as its data.
///
/// The arguments are `--immutable=BOOL` (by default true, and then the name gets a hash of the data),
/// `--as-key-value=BOOL` for an entry per variable, and otherwise `--key=NAME` for the one entry.
pub fn render_config_map(
    arguments: &[String],
    template: &str,
    format: Format,
    content: &str,
) -> Result<String, String> {
    let mut object = forelook_yaml::parse(template, Dialect::Kubernetes).map_err(|error| error.to_string())?;
    let name = name_of(&object).to_owned();
    let (mut is_immutable, mut as_variables, mut key) = (true, false, format!("{name}.{}", extension(format)));
    for argument in arguments {
        match argument.split_once('=').unwrap_or((argument, "true")) {
            ("--immutable", flag @ ("true" | "false")) => is_immutable = flag == "true",
            ("--as-key-value", flag @ ("true" | "false")) => as_variables = flag == "true",
            ("--key", stated) => key = stated.into(),
            _ => return Err(format!("render-configmap does not take {argument:?}")),
        }
    }
    let data = object.make_map().entry("data").make_map();
    if as_variables {
        let documents = forelook_merge::parse(format, content).map_err(|error| error.to_string())?;
        let variables = documents.iter().flat_map(Value::entries);
        variables.for_each(|(name, value)| data.insert(name.clone(), scalar_text(value)));
    } else {
        data.insert(key, content);
    }
    if is_immutable {
        let name = format!("{name}-{}", content_hash(&object));
        object.make_map().entry("metadata").make_map().insert("name", name);
        object.make_map().insert("immutable", true);
    } else {
        object.make_map().remove("immutable");
    }
    Ok(forelook_yaml::to_yaml_unfolded(&object))
}

/// `text`, a render of `template` that may have edits, under the hash of the data in `model`. It stays as it is if its
/// name has no hash.
pub fn hashed_like(text: &str, template: &str, model: &str) -> Result<String, forelook_merge::Error> {
    let objects = |text| forelook_merge::parse(Format::Kubernetes, text);
    let (own, bare, model) = (objects(text)?, objects(template)?, objects(model)?);
    let ([own], [bare], [model]) = (&own[..], &bare[..], &model[..]) else { return Ok(text.into()) };
    let stem = format!("{}-", name_of(bare));
    let name = format!("{stem}{}", content_hash(model));
    if !name_of(own).starts_with(&stem) || name_of(own).len() != name.len() {
        return Ok(text.into());
    }
    let place = Place { resource: String::new(), path: FieldPath::of_fields(["metadata", "name"]) };
    forelook_merge::set(Format::Kubernetes, text, &place, Some(&name.into()))
}

/// `consumer` with its references to the ConfigMap `old` naming `new` instead.
/// An object that states no namespace is taken to be in the other's.
pub fn follow_config_map(consumer: &str, old: &Value, new: &Value) -> Result<String, String> {
    let (name, namespace) = (name_of(old), namespace_of(old, ""));
    if name == name_of(new) || name.is_empty() || name_of(new).is_empty() || !consumer.contains(name) {
        return Ok(consumer.into());
    }
    fields::edit(Format::Kubernetes, consumer, |object| {
        let own = namespace_of(object, namespace);
        let mut references = all_references(object);
        references.retain(|it| (it.group, it.kind, it.name.text()) == ("", "ConfigMap", name));
        references.retain(|it| namespace.is_empty() || own.is_empty() || it.namespace_or(own) == namespace);
        fields::replace(object, &references.iter().map(|it| it.name).collect::<Vec<_>>(), name_of(new))
    })
}

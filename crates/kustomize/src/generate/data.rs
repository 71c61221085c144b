//! ConfigMaps and Secrets from literals, files and env files.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use forelook_yaml::{Map, Value};

use crate::Layer;
use crate::error::{Error, Result, Site, each, fail};
use crate::loader::File;
use crate::resource::{self, BEHAVIOR, NEEDS_HASH, Resource};
use crate::scalar;

const BASE64_LINE: usize = 70;
/// Go's line scanner stops at a line this long, and kustomize takes that for the end of the file.
const LONGEST_ENV_LINE: usize = 64 << 10;

#[derive(Default)]
struct Pairs(BTreeMap<String, Vec<u8>>);

impl Pairs {
    fn add(&mut self, key: &str, value: &[u8]) -> Result<()> {
        match self.0.insert(key.into(), value.into()) {
            Some(_) => fail!("the key `{key}` is given twice"),
            None => Ok(()),
        }
    }

    /// Values are taken as they are, quotes and trailing spaces included.
    fn add_env_file(&mut self, file: &File) -> Result<()> {
        let lines = file.bytes.split(|&byte| byte == b'\n').take_while(|line| line.len() < LONGEST_ENV_LINE);
        for (index, line) in lines.enumerate() {
            let at_line = |error: Error| error.at(&Site { line: index + 1, ..file.site.clone() });
            let line = str::from_utf8(line).map_err(|_| at_line(Error::new("an env file must be UTF-8")))?;
            let line = line.strip_prefix('\u{feff}').filter(|_| index == 0).unwrap_or(line);
            let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            if !key.is_empty() && !key.starts_with('#') {
                self.add(key, value.as_bytes()).map_err(at_line)?;
            }
        }
        Ok(())
    }

    fn add_literal(&mut self, literal: &str) -> Result<()> {
        let Some((key, value)) = literal.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            fail!("a literal must have the form KEY=VALUE");
        };
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        self.add(key, unquoted.unwrap_or(value).as_bytes())
    }

    fn add_file(&mut self, layer: &Layer, entry: &str) -> Result<()> {
        let (key, path) = entry.split_once('=').unwrap_or_else(|| (entry.rsplit('/').next().unwrap_or(entry), entry));
        if key.is_empty() || path.is_empty() || path.contains('=') {
            fail!("a file must be given as PATH or KEY=PATH, with no other `=`");
        }
        self.add(key, &layer.read(path)?.bytes)
    }
}

/// `kind` is ConfigMap or Secret. `shared` is the kustomization's `generatorOptions`.
pub fn generate(layer: &Layer, kind: &str, fields: &Value, shared: &Value, site: Site) -> Result<Resource> {
    let is_plugin = fields.get("kind").is_some();
    let own_or_plugins =
        |field| Some(fields[field].text()).filter(|text| !text.is_empty()).unwrap_or(fields["metadata"][field].text());
    if own_or_plugins("name").is_empty() {
        fail!("a generated {kind} needs a `name`");
    }
    let mut pairs = Pairs::default();
    each(fields, "envs", |path| pairs.add_env_file(&layer.read(path.text())?))?;
    if !is_plugin && !fields["env"].text().is_empty() {
        layer
            .read(fields["env"].text())
            .and_then(|file| pairs.add_env_file(&file))
            .map_err(|error| error.in_field("env"))?;
    }
    each(fields, "literals", |literal| pairs.add_literal(literal.text()))?;
    each(fields, "files", |entry| pairs.add_file(layer, entry.text()))?;

    let mut object = super::object(kind, own_or_plugins("name"), own_or_plugins("namespace"));
    store(pairs, kind, &mut object);
    if kind == "Secret" {
        object.insert(
            "type",
            scalar::string(Some(fields["type"].text()).filter(|name| !name.is_empty()).unwrap_or("Opaque")),
        );
    }
    let options = [shared, &fields["options"]];
    let is_on = |option| options.iter().any(|options| options[option] == Value::Bool(true));
    if is_on("immutable") {
        object.insert("immutable", true);
    }
    let mut generated = Resource::new(object.into(), site, layer.context);
    for field in ["labels", "annotations"] {
        let entries = options.iter().flat_map(|options| options[field].entries());
        generated
            .set_string_map(field, entries.map(|(key, value)| (key.clone(), Value::quoted(value.text()))).collect());
    }
    generated.set_string_map("annotations", generated.string_map("annotations"));
    generated.annotate(BEHAVIOR, fields["behavior"].text());
    if !is_on("disableNameSuffixHash") {
        generated.annotate(NEEDS_HASH, "enabled");
    }
    layer.context.budget.count_object(&generated.value)?;
    Ok(generated)
}

fn store(pairs: Pairs, kind: &str, object: &mut Map) {
    let (mut data, mut binary) = (Map::new(), Map::new());
    for (key, bytes) in pairs.0 {
        match str::from_utf8(&bytes) {
            _ if kind == "Secret" => data.insert(key, scalar::string(&wrapped_base64(&bytes))),
            Ok(text) => data.insert(key, scalar::string(text)),
            Err(_) => binary.insert(key, scalar::string(&wrapped_base64(&bytes))),
        }
    }
    if kind == "Secret" || !data.is_empty() {
        resource::mark_typed_keys(&mut data);
        object.insert("data", data);
    }
    resource::set_unless_empty(object, "binaryData", binary);
}

fn wrapped_base64(bytes: &[u8]) -> String {
    let encoded = BASE64_STANDARD.encode(bytes);
    if encoded.len() < BASE64_LINE {
        return encoded;
    }
    (0..encoded.len())
        .step_by(BASE64_LINE)
        .flat_map(|start| [&encoded[start..encoded.len().min(start + BASE64_LINE)], "\n"])
        .collect()
}

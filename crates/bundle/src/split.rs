//! Files to parts.

use foldhash::{HashMap, HashSet};
use forelook_object::stand_ins::placeholders_in;
use forelook_object::{ObjectId, value_at};
use forelook_yaml::{Dialect, Map, Value};

use crate::documents::{self, Document, count_lines, is_blank_or_comment};
use crate::formats::format_by_extension;
use crate::names::{identity, is_secret, name_of, namespace_of};
use crate::storable::{FROM_A_PREVIEW, check_storable};
use crate::{Bundle, Error, File, Format, Part, PartKind, config_map, lists};

/// The most text that one Unit holds, in bytes.
pub const MAX_PART_SIZE: usize = 64 << 20;

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// `namespace` is that of the release, and may be empty.
pub fn split(files: &[File], namespace: &str, creates_namespace: bool) -> Result<Bundle, Error> {
    let mut splitter = Splitter { namespace, ..Splitter::default() };
    files.iter().try_for_each(|file| splitter.file(file))?;
    // An empty input must stay empty, since it usually means that the command before the pipe failed.
    if creates_namespace && !splitter.bundle.parts.is_empty() {
        splitter.create_namespace()?;
    }
    Ok(splitter.bundle)
}

#[derive(Default)]
struct Splitter<'a> {
    namespace: &'a str,
    bundle: Bundle,
    /// The index of the part that has each identity.
    seen: HashMap<String, usize>,
    secrets: HashSet<ObjectId>,
}

impl Splitter<'_> {
    fn file(&mut self, file: &File) -> Result<(), Error> {
        let text = documents::text_of(file)?;
        let format = format_by_extension(&file.name).unwrap_or(Format::Yaml);
        if !matches!(format, Format::Yaml | Format::Json) {
            let values = forelook_merge::parse(format, &text).map_err(|error| file.error(error.line, error.message))?;
            let settings = values.iter().find(|value| !value.entries().is_empty());
            return settings.map_or(Ok(()), |settings| self.app_config(file, format, &text, settings));
        }
        let mut documents = Vec::new();
        for document in documents::read(file, &text, format == Format::Json)? {
            let source = document.text.as_deref().and_then(helm_source).map(str::to_owned);
            let mut items = Vec::new();
            lists::flatten(document, &mut items);
            items.iter().try_for_each(|item| check_shape(file, item))?;
            documents.extend(items.into_iter().map(|item| (source.clone(), item)));
        }
        let is_object = |it: &Document| ["apiVersion", "kind", "EntityType"].iter().any(|key| !it.value[key].is_null());
        let first = |wanted| documents.iter().map(|(_, document)| document).find(|it| is_object(it) == wanted);
        match (first(true), first(false)) {
            (Some(object), Some(other)) => {
                let message = format!(
                    "this document has no apiVersion and kind, but the one on line {} is a resource; \
                     keep application configuration in a file of its own",
                    object.line
                );
                Err(file.error(other.line, message))
            }
            (None, Some(settings)) => {
                forelook_merge::parse(format, &text).map_err(|error| file.error(error.line, error.message))?;
                self.app_config(file, format, &text, &settings.value)
            }
            _ => documents.into_iter().try_for_each(|(source, document)| self.object(file, source, document)),
        }
    }

    fn app_config(&mut self, file: &File, format: Format, text: &str, settings: &Value) -> Result<(), Error> {
        if let Some(found) = placeholders_in(text).next() {
            let message = format!("it holds a placeholder {FROM_A_PREVIEW}");
            return Err(file.error(count_lines(&text[..found.start]) + 1, message));
        }
        let name = match (stated(settings, "configHub.configName"), file.name.rsplit_once('.')) {
            ("", Some((stem, _))) if !stem.is_empty() && !stem.ends_with('/') => stem.replace('/', "-"),
            // For a file such as `.env`, the extension is all the name there is.
            ("", _) => file.name.replace("/.", "/").replace('/', "-").trim_start_matches('.').into(),
            (stated, _) => stated.into(),
        };
        let identity = format!("AppConfig/{name}");
        let (text, value, kind) = (text.into(), Value::Null, PartKind::AppConfig);
        self.add(Part {
            identity,
            file: file.name.clone(),
            shown: file.shown.clone(),
            line: 1,
            format,
            text,
            value,
            kind,
        })
    }

    fn object(&mut self, file: &File, source: Option<String>, document: Document) -> Result<(), Error> {
        let Document { text, line, mut value } = document;
        let refuse = |message| file.error(line, message);
        let is_entity = value["apiVersion"].is_null() && value["kind"].is_null();
        if !is_entity {
            check_identity(&value).map_err(refuse)?;
        }
        if is_secret(&value) {
            let id = ObjectId::new("", "Secret", namespace_of(&value, self.namespace), name_of(&value));
            self.bundle.skipped_secrets.extend(self.secrets.insert(id.clone()).then_some(id));
            return Ok(());
        }
        let text = match text {
            Some(text) => text.into_owned(),
            None => {
                // Read again, because YAML does not tell JSON's `1.0` from `1`.
                let text = forelook_yaml::to_yaml_unfolded(&value);
                value = forelook_yaml::parse(&text, Dialect::Kubernetes).map_err(|it| refuse(it.message().into()))?;
                text
            }
        };
        let (identity, file, shown) =
            (identity(&value, self.namespace), source.unwrap_or(file.name.clone()), file.shown.clone());
        let mut part =
            Part { identity, file, shown, line, format: Format::Kubernetes, text, value, kind: PartKind::Resource };
        if is_entity {
            make_entity(&mut part).map_err(refuse)?;
        }
        check_storable(&part.value, &part.text).map_err(|flaw| refuse(format!("{} {flaw}", describe(&part))))?;
        config_map::expand(&mut part, self.namespace).map_err(|why| refuse(format!("{}: {why}", describe(&part))))?;
        self.add(part)
    }

    fn add(&mut self, part: Part) -> Result<(), Error> {
        let refuse = |why: String| {
            Err(Error {
                file: part.shown.clone(),
                line: Some(part.line),
                message: format!("{} {why}", describe(&part).replace(char::is_control, "?")),
            })
        };
        if part.identity.contains(char::is_control) {
            return refuse("has a control character in its name".into());
        }
        if part.text.len() > MAX_PART_SIZE {
            return refuse(format!("is larger than the {} MiB that a Unit holds", MAX_PART_SIZE >> 20));
        }
        let is_expanded = matches!(part.kind, PartKind::ConfigMapData { .. });
        let key = if is_expanded { identity(&part.value, self.namespace) } else { part.identity.clone() };
        if let Some(earlier) = self.seen.insert(key, self.bundle.parts.len()) {
            let Part { shown, line, .. } = &self.bundle.parts[earlier];
            let hint =
                if part.kind == PartKind::AppConfig { "; rename one, or set its configHub.configName" } else { "" };
            return refuse(format!("is also defined at {shown}:{line}{hint}"));
        }
        self.bundle.parts.push(part);
        Ok(())
    }

    fn create_namespace(&mut self) -> Result<(), Error> {
        let (name, shown) = (self.namespace, "--create-namespace".to_owned());
        if name.is_empty() {
            return Err(Error { file: shown, line: None, message: "it needs --namespace".into() });
        }
        let metadata = Map::from([("name", name.into())]).into();
        let value =
            Map::from([("apiVersion", "v1".into()), ("kind", "Namespace".into()), ("metadata", metadata)]).into();
        let identity = identity(&value, "");
        if self.seen.contains_key(&identity) {
            self.bundle.notes.push(format!("{shown} was not needed: the bundle has the Namespace {name}"));
        } else if BUILT_IN_NAMESPACES.contains(&name) {
            self.bundle.notes.push(format!("{shown} was not needed: every cluster has the Namespace {name}"));
        } else {
            let (format, text, kind) = (Format::Kubernetes, forelook_yaml::to_yaml(&value), PartKind::Resource);
            self.bundle
                .parts
                .insert(0, Part { identity, file: String::new(), shown, line: 1, format, text, value, kind });
        }
        Ok(())
    }
}

/// A setting, whether the format nests it or has dots in its keys.
pub(crate) fn stated<'v>(settings: &'v Value, dotted: &str) -> &'v str {
    settings.get(dotted).unwrap_or(value_at(settings, dotted)).text()
}

fn helm_source(text: &str) -> Option<&str> {
    let mut comments = text.lines().take_while(|line| is_blank_or_comment(line));
    comments.find_map(|line| line.strip_prefix("# Source: ")).map(str::trim)
}

fn describe(part: &Part) -> String {
    match part.kind {
        PartKind::Resource | PartKind::ConfigMapData { .. } => ObjectId::of(&part.value).to_string(),
        _ => part.identity.trim_start_matches("Entity/").replacen('/', " ", 1).trim_end().into(),
    }
}

fn check_shape(file: &File, document: &Document) -> Result<(), Error> {
    match &document.value {
        Value::Map(_) | Value::List(_) => Ok(()),
        other => Err(file.error(document.line, format!("expected a resource or settings, found {}", other.kind()))),
    }
}

fn check_identity(object: &Value) -> Result<(), String> {
    for field in ["apiVersion", "kind", "metadata.name", "metadata.namespace"] {
        let subject = object["kind"].as_str().filter(|kind| !kind.is_empty()).unwrap_or("object");
        match value_at(object, field) {
            Value::Str(text) if !text.is_empty() => {}
            Value::Null | Value::Str(_) if field == "metadata.namespace" => {}
            Value::Null | Value::Str(_) if field == "metadata.name" && subject == "Kustomization" => {
                return Err(format!("the {subject} has no {field}; upload what `kustomize build` makes of it"));
            }
            Value::Null | Value::Str(_) => return Err(format!("the {subject} has no {field}")),
            other => return Err(format!("the {subject}'s {field} must be a string, not {}", other.kind())),
        }
    }
    Ok(())
}

fn make_entity(part: &mut Part) -> Result<(), String> {
    let (entity_type, slug) = (part.value["EntityType"].text().to_owned(), part.value["Slug"].text().to_owned());
    if entity_type.is_empty() {
        return Err("EntityType must be a name, such as Space".into());
    }
    if slug.is_empty() && !(entity_type == "Space" && part.value["Slug"].is_null()) {
        return Err(format!("the {entity_type} needs a Slug that is a string"));
    }
    part.identity = format!("Entity/{entity_type}/{slug}");
    (part.format, part.kind) = (Format::Yaml, PartKind::Entity { entity_type, slug });
    Ok(())
}

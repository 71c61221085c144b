//! A helmfile and its values files to a list of releases. Nothing is fetched and no chart is read.

use std::cell::Cell;

use forelook_helm::values::{self, SetAs};
use forelook_object::Failure;
use forelook_template::{Used, World};
use forelook_tree::path;
use forelook_yaml::{Map, Str, Value};

use super::charts::ChartSource;
use super::release::{Release, Roll};
use super::{Settings, keys};
use crate::document::{Document, Field, Folder, Text};
use crate::template;

const MAX_PARTS: usize = 100;

pub(super) struct State {
    /// Those that are installed, in file order.
    pub releases: Vec<Release>,
    pub used: Used,
    /// Whether a template printed a key that is not set.
    pub lacks_value: bool,
}

struct Reader<'r> {
    settings: &'r Settings,
    folder: Folder,
    roll: Roll,
    /// What templates see as `.Values`.
    values: Map,
    used: Cell<Used>,
    lacks_value: Cell<bool>,
}

impl State {
    pub fn read(settings: &Settings, vars: &Map, roll: Roll) -> Result<Self, Failure> {
        let folder = settings.file.at(path::parent(&settings.file.path));
        let mut reader = Reader {
            settings,
            folder,
            roll,
            values: vars.clone(),
            used: Cell::default(),
            lacks_value: Cell::default(),
        };
        let parts = reader.read_parts(vars)?;
        let top = |key: &str| {
            let mut found = parts.iter().map(|part| part.root().get(key)).filter(|field| !field.value.is_null());
            match (found.next(), found.next()) {
                (_, Some(second)) => Err(second.problem("is in two parts of the helmfile; keep it in one")),
                (first, None) => Ok(first.unwrap_or_else(|| parts[0].root().get(key))),
            }
        };
        let (repositories, shared) = (top("repositories")?.items()?, [top("kubeVersion")?, top("apiVersions")?]);
        repositories.iter().try_for_each(|repository| keys::refuse_others(repository, keys::REPOSITORY))?;
        let mut releases = Vec::new();
        for release in top("releases")?.items()? {
            if reader.is_installed(&release)? {
                releases.push(reader.release(&release, &repositories, &shared)?);
            }
        }
        Ok(Self { releases, used: reader.used.get(), lacks_value: reader.lacks_value.get() })
    }
}

impl Reader<'_> {
    /// As in helmfile, each part between `---` lines is a template that sees the values of the parts before it.
    fn read_parts(&mut self, vars: &Map) -> Result<Vec<Document>, Failure> {
        let whole = self.folder.read(&self.settings.file.path)?;
        if whole.content.trim().is_empty() {
            return Err(whole.failure_on(1, "the helmfile is empty; for no releases, write `releases: []`"));
        }
        let lines = Vec::from_iter(whole.content.split_inclusive('\n'));
        let (mut parts, mut lines_before, mut layers) = (Vec::new(), 0, [Map::new(), Map::new()]);
        for lines in lines.split(|line| line.split(" #").next().unwrap_or_default().trim_end() == "---") {
            if parts.len() == MAX_PARTS {
                return Err(
                    whole.failure_on(lines_before, format_args!("a helmfile may have {MAX_PARTS} parts at most"))
                );
            }
            // Empty lines keep the numbering of the file.
            let content = "\n".repeat(lines_before) + &lines.concat();
            lines_before += lines.len() + 1;
            let part = self.expand(Text { file: whole.file.clone(), content, has_own_lines: true })?.parse()?;
            let (top, environments) = (part.root(), part.root().get("environments").entries()?);
            keys::refuse_others(&top, keys::TOP)?;
            keys::refuse_others(&top.get("helmDefaults"), keys::DEFAULTS)?;
            self.merge_state_values(&top, &mut layers[0])?;
            for (_, environment) in environments.iter().filter(|(name, _)| **name == self.settings.environment) {
                keys::refuse_others(environment, keys::ENVIRONMENT)?;
                self.merge_state_values(environment, &mut layers[1])?;
            }
            self.values = Map::new();
            layers.iter().chain([vars]).for_each(|layer| values::merge(&mut self.values, layer));
            parts.push(part);
        }
        Ok(parts)
    }

    fn expand(&self, text: Text) -> Result<Text, Failure> {
        let seed = format!("{}\0{}", self.settings.manifest, self.roll.seed).into();
        let world = World::Fixed { seed, has_other_clock: self.roll.has_other_clock };
        let (text, used) = template::helmfile(text, &self.values, &self.settings.environment, world)?;
        self.lacks_value.set(self.lacks_value.get() || text.content.contains("<no value>"));
        let before = self.used.get();
        self.used.set(Used { randomness: used.randomness || before.randomness, clock: used.clock || before.clock });
        Ok(text)
    }

    fn values_file(&self, file: &str) -> Result<Text, Failure> {
        let text = self.folder.read(file)?;
        if file.ends_with(".gotmpl") { self.expand(text) } else { Ok(text) }
    }

    /// Merges the `values` of `owner`, each a map or a file, into `merged`.
    fn merge_values(
        &self,
        owner: &Field,
        merged: &mut Map,
        parse: impl Fn(Text) -> Result<Map, Failure>,
        adapt: fn(&mut Value),
    ) -> Result<(), Failure> {
        let handler = owner.get("missingFileHandler").choice(&["Error", "Warn", "Info", "Debug"])?;
        for entry in owner.get("values").items()? {
            let mut layer = entry.value.clone();
            adapt(&mut layer);
            match layer {
                Value::Null => {}
                Value::Map(map) => values::merge(merged, &map),
                Value::Str(name) if name.contains(['*', '?']) => {
                    return Err(entry.problem("is a pattern, which is not supported; list the files"));
                }
                Value::Str(_) if matches!(&*handler, "" | "Error") || self.folder.holds(&self.folder.join(&entry)?) => {
                    values::merge(merged, &parse(self.values_file(&self.folder.find(&entry)?.0)?)?);
                }
                Value::Str(_) => {}
                _ => return Err(entry.problem("must be a map or the path of a file")),
            }
        }
        Ok(())
    }

    fn merge_state_values(&self, owner: &Field, merged: &mut Map) -> Result<(), Failure> {
        let parse = |text: Text| {
            let document = text.parse()?;
            Ok(document.root().entries()?.into_iter().map(|(key, field)| (key.clone(), field.value.clone())).collect())
        };
        self.merge_values(owner, merged, parse, |_| {})
    }

    fn is_installed(&self, release: &Field) -> Result<bool, Failure> {
        let (condition, is_installed) = (release.get("condition"), release.get("installed").flag()? != Some(false));
        let path = condition.text()?;
        if path.is_empty() || !is_installed {
            return Ok(is_installed);
        }
        let parent = path.strip_suffix(".enabled").ok_or_else(|| condition.problem("must end in `.enabled`"))?;
        let values = Value::Map(self.values.clone());
        match forelook_object::value_at(&values, parent) {
            // A var holds only strings.
            found @ Value::Map(_) => Ok(found["enabled"] == Value::Bool(true) || found["enabled"].text() == "true"),
            _ => {
                Err(condition.problem(format_args!("needs the map `{parent}` among the vars or the helmfile's values")))
            }
        }
    }

    fn release(&self, field: &Field, repositories: &[Field], shared: &[Field; 2]) -> Result<Release, Failure> {
        keys::refuse_others(field, keys::RELEASE)?;
        let name = field.get("name").required_text()?;
        let (chart, login) = ChartSource::of(field, repositories, &self.folder)?;
        let mut merged = Map::new();
        self.merge_values(field, &mut merged, chart_values, values::make_numbers_floats)?;
        for file in &self.settings.extra_value_files {
            values::merge(&mut merged, &chart_values(self.values_file(file)?)?);
        }
        self.set(field, &mut merged)?;
        let versions = [self.settings.kube_version.clone(), field.get("kubeVersion").text()?, shared[0].text()?];
        let api_versions = [field.get("apiVersions").texts()?, shared[1].texts()?];
        Ok(Release {
            name,
            namespace: field.get("namespace").text()?,
            chart,
            login,
            values: merged,
            kube_version: versions.into_iter().find(|version| !version.is_empty()),
            api_versions: api_versions.into_iter().find(|versions| !versions.is_empty()).unwrap_or_default(),
            skips_schema: field.get("skipSchemaValidation").is_true()?,
            origin: field.origin(),
        })
    }

    /// helmfile turns these into flags, which Helm applies by kind: `--set`, `--set-string`, `--set-file`.
    fn set(&self, release: &Field, merged: &mut Map) -> Result<(), Failure> {
        let escaped = |text: Str| text.replace(",", "\\,").replace("{", "\\{").replace("}", "\\}");
        let mut from_files = Vec::new();
        for (key, mode) in [("set", SetAs::Typed), ("setString", SetAs::String)] {
            for entry in release.get(key).items()? {
                keys::refuse_others(&entry, keys::SET)?;
                let (name, value) = (escaped(entry.get("name").spelling()?), entry.get("value").spelling()?);
                if name.is_empty() {
                    return Err(entry.get("name").problem("is required"));
                }
                let list: Result<Vec<_>, _> =
                    entry.get("values").items()?.iter().map(|item| item.spelling().map(escaped)).collect();
                let assignment = match list? {
                    _ if !value.is_empty() => format!("{name}={}", escaped(value)),
                    _ if !entry.get("file").text()?.is_empty() => {
                        from_files.push((name, entry));
                        continue;
                    }
                    list if !list.is_empty() => format!("{name}={{{}}}", list.join(",")),
                    _ => continue,
                };
                values::set(merged, &assignment, mode).map_err(|error| entry.failure(error.message))?;
            }
        }
        for (name, entry) in from_files {
            // Helm takes the bytes as they are, a byte-order mark too.
            let bytes = self
                .folder
                .files
                .read(&self.folder.find(&entry.get("file"))?.0)
                .map_err(|error| entry.failure(error))?;
            values::set(merged, &format!("{name}=file"), SetAs::File(&|_| Ok(String::from_utf8_lossy(&bytes).into())))
                .map_err(|error| entry.failure(error.message))?;
        }
        Ok(())
    }
}

fn chart_values(text: Text) -> Result<Map, Failure> {
    values::read(&text.file, text.content.clone().into())
        .map_err(|error| text.failure_on(error.place.map_or(1, |place| place.line()), error.message))
}

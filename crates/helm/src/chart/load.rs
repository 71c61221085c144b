//! Files to a chart.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use forelook_tree::archive::unpack_tar_gz;
use forelook_tree::{Bytes, Files};
use forelook_yaml::{Dialect, Map, Value};

use super::{Chart, Contents, File, Metadata, TemplateFile, directory};
use crate::schema::Schema;
use crate::typed::Fields;
use crate::{Error, values};

/// Helm's limit on one file.
pub(super) const MAX_FILE_BYTES: usize = 5 << 20;
/// Helm's limit on one archive. Here it also covers the archives inside it.
pub(super) const MAX_CHART_BYTES: usize = 100 << 20;
const MAX_SUBCHART_DEPTH: usize = 32;

impl Chart {
    /// Loads a `.tgz`.
    pub fn from_archive(archive: &[u8]) -> Result<Self, Error> {
        let mut loader = Loader::default();
        let files = loader.unpack(archive)?;
        loader.root(files, "")
    }

    /// Loads a folder, but for what its `.helmignore` excludes.
    pub fn from_directory(files: &Files, path: &str) -> Result<Self, Error> {
        let origin = files.origin(path);
        let mut loader = Loader::default();
        let files = directory::read(files, path, &mut loader)?;
        loader.root(files, &if matches!(&*origin, "" | ".") { String::new() } else { format!("{origin}/") })
    }

    pub fn from_files(files: Vec<File>) -> Result<Self, Error> {
        Loader::default().root(files, "")
    }
}

#[derive(Default)]
pub(super) struct Loader {
    total_bytes: usize,
    depth: usize,
}

impl Loader {
    /// Checks a file against the limits, and takes off its byte order mark.
    pub fn admit(&mut self, path: String, content: Bytes) -> Result<File, Error> {
        // An empty file still takes a header in an archive.
        self.total_bytes += content.len().max(512);
        if content.len() > MAX_FILE_BYTES {
            return Err(Error::new(format!(
                "limit exceeded on file size: `{path}` is over {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        if self.total_bytes > MAX_CHART_BYTES {
            return Err(Error::new(format!(
                "limit exceeded on chart size: over {} MiB unpacked",
                MAX_CHART_BYTES >> 20
            )));
        }
        let mark = "\u{FEFF}".as_bytes();
        Ok(File { path, content: if content.starts_with(mark) { content.slice(mark.len()..) } else { content } })
    }

    fn unpack(&mut self, archive: &[u8]) -> Result<Vec<File>, Error> {
        let entries = unpack_tar_gz(archive)?.into_iter().map(|(path, content)| match path.split_once('/') {
            Some((_, inside)) => self.admit(inside.into(), content),
            None => Err(Error::new(format!("invalid chart archive: `{path}` is outside the chart's folder"))),
        });
        entries.collect()
    }

    fn root(&mut self, files: Vec<File>, prefix: &str) -> Result<Chart, Error> {
        let chart = self.chart(files, prefix)?;
        match &*chart.metadata.api_version {
            "v1" | "v2" => Ok(chart),
            other => {
                Err(Error::new(format!("{prefix}Chart.yaml: apiVersion {other:?} is not supported; use v1 or v2")))
            }
        }
    }

    /// `prefix` goes before a file's path in messages.
    fn chart(&mut self, files: Vec<File>, prefix: &str) -> Result<Chart, Error> {
        let is_in_subchart = |file: &File| file.path.starts_with("charts/") && !file.path.ends_with(".prov");
        let (subchart_files, own_files): (Vec<_>, Vec<_>) = files.into_iter().partition(is_in_subchart);
        let metadata = read_metadata(&own_files, prefix)?;
        let (mut values, mut schema, mut templates, mut other_files) = (Map::new(), None, Vec::new(), Vec::new());
        for file in &own_files {
            match &*file.path {
                "Chart.yaml" => {}
                "values.yaml" => values = values::read(&format!("{prefix}values.yaml"), file.content.clone())?,
                "values.schema.json" => schema = Some(Schema::new(file.content.clone())),
                "Chart.lock" => _ = read_document(file, prefix)?,
                "requirements.yaml" | "requirements.lock" if metadata.api_version != "v1" => {}
                path if path.starts_with("templates/") => {
                    templates.push(TemplateFile { file: file.clone(), parsed: OnceLock::new() });
                }
                _ => other_files.push(file.clone()),
            }
        }
        let subcharts = self.subcharts(subchart_files, prefix)?.into();
        let contents = Arc::new(Contents { own_files, templates, other_files, schema });
        Ok(Chart { metadata: Arc::new(metadata), values, subcharts, contents })
    }

    fn subcharts(&mut self, files: Vec<File>, prefix: &str) -> Result<Vec<Chart>, Error> {
        let mut groups = BTreeMap::<String, Vec<File>>::new();
        for File { path, content } in files {
            let path = &path["charts/".len()..];
            let (name, inside) = path.split_once('/').unwrap_or((path, ""));
            if !name.starts_with(['_', '.']) {
                groups.entry(name.into()).or_default().push(File::new(inside, content));
            }
        }
        self.depth += 1;
        if self.depth > MAX_SUBCHART_DEPTH {
            return Err(Error::new(format!(
                "limit exceeded on subchart nesting: more than {MAX_SUBCHART_DEPTH} levels"
            )));
        }
        let subcharts = groups.into_iter().map(|(name, mut files)| {
            let prefix = format!("{prefix}charts/{name}/");
            if name.ends_with(".tgz") {
                files = self.unpack(&files[0].content).map_err(|error| error.note(format!("in {prefix}")))?;
            }
            self.chart(files, &prefix)
        });
        let subcharts = subcharts.collect();
        self.depth -= 1;
        subcharts
    }
}

fn read_document(file: &File, prefix: &str) -> Result<Value, Error> {
    let name = format!("{prefix}{}", file.path);
    let parsed = forelook_yaml::decode(&file.content).and_then(|text| forelook_yaml::parse(&text, Dialect::Kubernetes));
    let document = parsed.map_err(|error| Error::yaml(&error, &name, &file.content, 0))?;
    Fields::of(&document, &file.path).map_err(|problem| Error::new(problem).at(&name, &file.content, 0))?;
    Ok(document)
}

fn read_metadata(files: &[File], prefix: &str) -> Result<Metadata, Error> {
    let find = |path: &str| files.iter().rfind(|file| file.path == path);
    let file = find("Chart.yaml").ok_or_else(|| Error::new(format!("not a chart: {prefix}Chart.yaml is missing")))?;
    let mut document = read_document(file, prefix)?;
    if let Some(requirements) = find("requirements.yaml") {
        for (key, value) in read_document(requirements, prefix)?.entries() {
            document.make_map().insert(key.clone(), value.clone());
        }
    }
    Metadata::read(&document).map_err(|problem| Error::new(format!("invalid {prefix}Chart.yaml: {problem}")))
}

//! `build --output-dir`: a file for each object.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::bail;
use forelook_object::ObjectId;
use forelook_yaml::{Value, json};
use rayon::prelude::*;

use super::{Format, Listing};

/// Lists what was written to the directory, so that the next build removes just that.
const RECORD: &str = ".forelook-files";
const UNFINISHED_RECORD: &str = ".forelook-files.new";

pub fn write(directory: &Path, format: Format, listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
    let files = file_names(format, listings, names_clusters);
    let record = directory.join(RECORD);
    let earlier = if record.exists() { fs_err::read_to_string(&record)? } else { String::new() };
    let earlier: BTreeSet<&str> =
        earlier.lines().filter(|file| forelook_tree::path::join("", file).as_deref() == Some(file)).collect();
    let is_foreign =
        |file: &&String| !earlier.contains(file.as_str()) && directory.join(file).symlink_metadata().is_ok();
    if let Some(foreign) = files.keys().find(is_foreign) {
        bail!(
            "`{}` exists and no earlier build wrote it; remove it, or choose another directory",
            directory.join(foreign).display()
        );
    }
    fs_err::create_dir_all(directory)?;
    // Until the stale files are gone, both sets are on record, in case this build is cut short.
    write_record(directory, earlier.iter().copied().chain(files.keys().map(String::as_str)))?;
    let stale = earlier.iter().filter(|file| !files.contains_key(**file)).map(|file| directory.join(file));
    for stale in stale.filter(|file| file.exists()) {
        fs_err::remove_file(&stale)?;
        _ = stale.ancestors().skip(1).take_while(|folder| *folder != directory).try_for_each(std::fs::remove_dir);
    }
    files.par_iter().try_for_each(|(file, value)| {
        let text = match format {
            Format::Yaml => forelook_yaml::to_yaml(value),
            Format::Json => json::to_string(value, json::Format::PRETTY) + "\n",
        };
        let file = directory.join(file);
        fs_err::create_dir_all(file.parent().unwrap_or(directory))?;
        fs_err::write(file, text)
    })?;
    Ok(write_record(directory, files.keys().map(String::as_str))?)
}

/// Replaces the record in one step: with half of it, the next build would take its own files for someone else's.
fn write_record<'f>(directory: &Path, files: impl Iterator<Item = &'f str>) -> std::io::Result<()> {
    let unfinished = directory.join(UNFINISHED_RECORD);
    fs_err::write(&unfinished, String::from_iter(files.flat_map(|file| [file, "\n"])))?;
    fs_err::rename(unfinished, directory.join(RECORD))
}

fn file_names<'r>(format: Format, listings: &[Listing<'r>], names_clusters: bool) -> BTreeMap<String, &'r Value> {
    let extension = if format == Format::Yaml { "yaml" } else { "json" };
    let (mut files, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (cluster, objects) in listings {
        for (producer, value) in objects {
            let id = ObjectId::of(value);
            let namespace = Some(&*producer.namespace).filter(|_| producer.group != forelook_project::GROUP);
            let folders = [names_clusters.then_some(*cluster), Some(&producer.kind), namespace, Some(&producer.name)];
            let folders = Vec::from_iter(folders.into_iter().flatten().map(path_part));
            let name = [&*id.kind, &id.namespace, &id.name].into_iter().filter(|part| !part.is_empty()).map(path_part);
            let stem = format!("{}/{}", folders.join("/"), Vec::from_iter(name).join("_"));
            // Names that differ only in case or in punctuation would otherwise share a file.
            let mut stems = (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}~{count}") });
            let stem = stems.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
            files.insert(format!("{stem}.{extension}"), *value);
        }
    }
    files
}

/// A name from the repository as one part of a path, which cannot lead anywhere else.
fn path_part(name: &str) -> String {
    let part = name.replace(|next: char| !next.is_alphanumeric() && !"-.".contains(next), "_");
    let part = &part[..part.floor_char_boundary(100)];
    if part.chars().all(|next| next == '.') { format!("_{part}") } else { part.into() }
}

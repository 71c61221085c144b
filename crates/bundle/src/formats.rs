//! Formats by file name, and the toolchain names under which the store knows them.

use forelook_yaml::Dialect;

use crate::Format;

const EXTENSIONS: [(&str, Format); 7] = [
    ("yaml", Format::Yaml),
    ("yml", Format::Yaml),
    ("json", Format::Json),
    ("env", Format::Env),
    ("properties", Format::Properties),
    ("toml", Format::Toml),
    ("ini", Format::Ini),
];

pub(crate) fn format_by_extension(path: &str) -> Option<Format> {
    let (_, extension) = path.rsplit_once('.')?;
    EXTENSIONS.iter().find(|row| row.0.eq_ignore_ascii_case(extension)).map(|row| row.1)
}

pub(crate) fn extension(format: Format) -> &'static str {
    EXTENSIONS.iter().find(|row| row.1 == format).map_or("txt", |row| row.0)
}

/// Whether an upload takes this file from a directory or an archive.
pub fn is_uploaded(path: &str) -> bool {
    format_by_extension(path).is_some()
}

/// The format of a file that becomes one Unit. Without a known extension it is Kubernetes, if it is that, or text.
pub fn format_of_file(name: &str, text: &str) -> Format {
    let holds_objects = || match forelook_yaml::parse_all(text, Dialect::Kubernetes) {
        Ok(documents) => {
            let first = documents.iter().map(|document| &document.value).find(|value| !value.is_null());
            first.is_none_or(|value| value.get("apiVersion").is_some() && value.get("kind").is_some())
        }
        Err(_) => text.contains("apiVersion"),
    };
    match format_by_extension(name) {
        None | Some(Format::Yaml | Format::Json) if holds_objects() => Format::Kubernetes,
        format => format.unwrap_or(Format::Text),
    }
}

pub fn toolchain(format: Format) -> &'static str {
    match format {
        Format::Kubernetes => "Kubernetes/YAML",
        Format::Yaml => "AppConfig/YAML",
        Format::Json => "AppConfig/JSON",
        Format::Properties => "AppConfig/Properties",
        Format::Env => "AppConfig/Env",
        Format::Toml => "AppConfig/TOML",
        Format::Ini => "AppConfig/INI",
        Format::Text => "AppConfig/Text",
    }
}

pub fn format_of_toolchain(name: &str) -> Option<Format> {
    let mut formats = EXTENSIONS.iter().map(|row| row.1).chain([Format::Kubernetes, Format::Text]);
    if name == "ConfigHub/YAML" { Some(Format::Yaml) } else { formats.find(|format| toolchain(*format) == name) }
}

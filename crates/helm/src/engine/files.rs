//! `.Files`.

use std::borrow::Cow;

use base64::prelude::*;
use forelook_golang::path;
use forelook_template::{Dict, DictType, Error, List, Value, function};
use forelook_tree::Bytes;

use super::glob::Glob;
use super::yaml::to_yaml;
use crate::File;

static FILES: DictType = DictType {
    name: "engine.files",
    zero: || Bytes::new().into(),
    methods: &[
        function!("Get", |files: &Dict, name: &[u8]| &content(files.get(name))[..]),
        function!("GetBytes", |files: &Dict, name: &[u8]| content(files.get(name))),
        function!("Lines", |files: &Dict, name: &[u8]| lines(files.get(name))?),
        function!("Glob", |files: &Dict, pattern: Cow<str>| {
            let matching = match Glob::parse(&pattern) {
                Some(glob) => files
                    .entries_starting_with(&glob.prefix)
                    .into_iter()
                    .filter(|(name, _)| glob.matches(name))
                    .collect(),
                // To Helm, a pattern that makes no sense matches everything.
                None => files.entries(),
            };
            Dict::from_iter(matching).with_type(&FILES)
        }),
        function!("AsConfig", |files: &Dict| by_base_name(files, |content| content.into())?),
        function!("AsSecrets", |files: &Dict| by_base_name(files, |content| BASE64_STANDARD.encode(content).into())?),
    ],
};

pub(super) fn value(files: &[File]) -> Value {
    Dict::from_iter(files.iter().map(|file| (file.path.as_str(), file.content.clone()))).with_type(&FILES).into()
}

fn content(file: Option<Value>) -> Bytes {
    if let Some(Value::Bytes(bytes)) = file { Bytes::clone(&bytes) } else { Bytes::new() }
}

fn lines(file: Option<Value>) -> Result<List, Error> {
    if file.is_none() {
        return Ok(List::strings([""; 0]));
    }
    let content =
        Some(content(file)).filter(|bytes| !bytes.is_empty()).ok_or_else(|| Error::new("the file is empty"))?;
    Ok(List::strings(content.strip_suffix(b"\n").unwrap_or(&content).split(|&byte| byte == b'\n')))
}

fn by_base_name(files: &Dict, encode: fn(&[u8]) -> Value) -> Result<String, Error> {
    let entries =
        files.entries().into_iter().map(|(name, file)| (path::base(&name).to_owned(), encode(&content(Some(file)))));
    to_yaml(&Dict::from_iter(entries).into())
}

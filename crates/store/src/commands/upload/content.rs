//! A file's bytes in JSON.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "a file's Content must be a string or an array of bytes")]
pub enum Content<'c> {
    Text(Cow<'c, str>),
    Bytes(Cow<'c, [u8]>),
}

pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    str::from_utf8(bytes).map_or(Content::Bytes(bytes.into()), |text| Content::Text(text.into())).serialize(serializer)
}

pub fn deserialize<'d, D: Deserializer<'d>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    Ok(match Content::deserialize(deserializer)? {
        Content::Text(text) => text.into_owned().into_bytes(),
        Content::Bytes(bytes) => bytes.into_owned(),
    })
}

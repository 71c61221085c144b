//! What S3 and Amazon's token service answer.

use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};

pub struct Object {
    pub key: String,
    pub etag: String,
    pub size: u64,
}

/// One page of a listing.
pub struct Page {
    pub objects: Vec<Object>,
    /// The token that asks for the next page, if there is one.
    pub next: Option<String>,
}

impl Page {
    pub fn parse(xml: &str) -> Option<Self> {
        let document = Document::parse(xml).ok()?;
        let root = Some(document.root_element()).filter(|root| root.has_tag_name("ListBucketResult"))?;
        let is_encoded = field(root, "EncodingType") == Some("url");
        let entries = root.children().filter(|node| node.has_tag_name("Contents"));
        let objects = entries.map(|entry| read_object(entry, is_encoded)).collect::<Option<_>>()?;
        let next = match field(root, "IsTruncated") {
            Some("true") => Some(field(root, "NextContinuationToken")?.into()),
            _ => None,
        };
        Some(Self { objects, next })
    }
}

fn read_object(entry: Node, is_encoded: bool) -> Option<Object> {
    let key = field(entry, "Key")?;
    Some(Object {
        key: if is_encoded {
            percent_decode_str(&key.replace('+', " ")).decode_utf8().ok()?.into()
        } else {
            key.into()
        },
        etag: field(entry, "ETag").unwrap_or_default().trim_matches('"').into(),
        size: field(entry, "Size")?.parse().ok()?,
    })
}

fn field<'d>(parent: Node<'d, '_>, name: &str) -> Option<&'d str> {
    parent.children().find(|node| node.has_tag_name(name))?.text()
}

/// The text of the first element of this name, at any depth.
pub fn first(xml: &str, name: &str) -> Option<String> {
    let document = Document::parse(xml).ok()?;
    document.descendants().find(|node| node.has_tag_name(name))?.text().map(String::from)
}

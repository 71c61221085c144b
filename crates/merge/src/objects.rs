//! The documents of a text, and which of them stand for the same thing in another.

use foldhash::HashSet;
use forelook_object::{ObjectId, flatten_lists};
use forelook_yaml::Value;

use crate::{Error, Format, text};

const BY_POSITION: &str = "document ";

/// The documents that are not empty. A Kubernetes `List` gives its items.
pub fn parse(format: Format, text: &str) -> Result<Vec<Value>, Error> {
    let mut objects = read(format, text)?;
    objects.retain(|object| !format.is_always_map() || !object.entries().is_empty());
    Ok(objects)
}

/// Like [`parse`], but a file of keys that holds only comments is an empty map, which tells it from a blank one.
pub fn read(format: Format, text: &str) -> Result<Vec<Value>, Error> {
    Ok(text::documents(format, text)?.iter().flat_map(|document| unwrapped(format, document)).collect())
}

pub fn unwrapped(format: Format, document: &Value) -> Vec<Value> {
    let mut objects = Vec::new();
    match format {
        Format::Kubernetes => flatten_lists(document.clone(), &mut |object| objects.push(object)),
        _ => objects.push(document.clone()),
    }
    objects
}

pub fn identity(object: &Value) -> String {
    let id = ObjectId::of(object);
    format!("{}/{}/{}/{}", id.group, id.kind, id.namespace, id.name)
}

/// The value of a whole text: its one document, or a list of several.
pub fn whole(objects: &[Value]) -> Option<Value> {
    if objects.len() > 1 { Some(objects.to_vec().into()) } else { objects.first().cloned() }
}

/// For each text, the resource name of each object. There are none if the objects cannot be paired.
pub fn names<const N: usize>(format: Format, texts: [&[Value]; N]) -> Option<[Vec<String>; N]> {
    if texts.iter().all(|objects| objects.len() <= 1) {
        return Some(texts.map(|objects| vec![String::new(); objects.len()]));
    }
    let identities = texts.map(|objects| objects.iter().map(identity).collect::<Vec<_>>());
    let are_unique = |names: &Vec<String>| names.iter().collect::<HashSet<_>>().len() == names.len();
    if format == Format::Kubernetes && identities.iter().all(are_unique) {
        return Some(identities);
    }
    let count = texts[0].len();
    let are_alike = texts.iter().all(|objects| objects.len() == count);
    are_alike.then(|| texts.map(|_| (1..=count).map(|number| format!("{BY_POSITION}{number}")).collect()))
}

/// The position of the object that `resource` names.
pub fn find(objects: &[Value], resource: &str) -> Result<Option<usize>, Error> {
    if resource.is_empty() && objects.len() > 1 {
        return Err(Error::new("the text holds several documents, so a path alone does not name a place"));
    }
    let number = if resource.is_empty() { Some("1") } else { resource.strip_prefix(BY_POSITION) };
    Ok(match number {
        Some(number) => number.parse().ok().filter(|it| (1..=objects.len()).contains(it)).map(|it| it - 1),
        None => objects.iter().position(|object| identity(object) == resource),
    })
}

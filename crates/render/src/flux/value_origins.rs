//! Where in its file a release sets the values that its chart does not read.

use std::sync::Arc;

use forelook_object::{Origin, Producer};
use forelook_tree::Files;
use forelook_yaml::{Str, decode, parse_nodes, position};

pub(crate) fn add(producer: &mut Producer, files: &Files) -> Option<()> {
    let (release, origin) = (producer.release.as_mut()?, producer.declaration.origin.as_ref()?);
    let unread = release.unread_values.as_ref().filter(|unread| !unread.is_empty())?;
    let bytes = files.read(&origin.file).ok()?;
    let text = decode(&bytes).ok()?;
    let line_of = |offset| Some(position(&text, offset).line);
    let documents = parse_nodes(&text).ok()?;
    let values =
        documents.iter().find(|document| line_of(document.span.start) >= origin.line)?.get("spec")?.get("values")?;
    let place = |path: &Vec<Str>| {
        let (last, parents) = path.split_last()?;
        let (key, _) = parents.iter().try_fold(values, |node, key| node.get(key))?.entry(last)?;
        Some((path.clone(), Origin { file: origin.file.clone(), line: line_of(key.span.start) }))
    };
    let origins = unread.iter().filter_map(place).collect();
    Arc::make_mut(release).value_origins = origins;
    Some(())
}

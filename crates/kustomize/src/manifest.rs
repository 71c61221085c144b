//! Text to objects: splits documents, unwraps lists and checks that each object has an identity.

use std::borrow::Cow;
use std::collections::VecDeque;

use forelook_yaml::{Dialect, Value};

use crate::context::Context;
use crate::error::{Error, Result, Site, fail};
use crate::loader::File;
use crate::resource::Resource;
use crate::{round_trip, scalar};

pub fn read_file(file: &File, context: &Context) -> Result<Vec<Resource>> {
    let text = file.text()?;
    // kustomize looks for separators before it decodes, so it sees only the first document of a UTF-16 file.
    if matches!(*file.bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return objects(vec![(&text, file.site.clone())], context);
    }
    read(&text, &file.site, context)
}

/// Reads objects that are written in a field of a kustomization, or that a generator printed.
pub fn read_inline(text: &str, site: &Site, context: &Context) -> Result<Vec<Resource>> {
    let mut resources = read(text, &Site { file: "-".into(), line: 1 }, context).map_err(Error::inline)?;
    resources.iter_mut().for_each(|resource| resource.site = site.clone());
    Ok(resources)
}

pub fn read(text: &str, site: &Site, context: &Context) -> Result<Vec<Resource>> {
    let has_returns = memchr::memchr(b'\r', text.as_bytes()).is_some();
    let text = if has_returns { Cow::Owned(text.replace("\r\n", "\n")) } else { Cow::Borrowed(text) };
    objects(split_documents(&text, site)?, context)
}

pub fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// Splits at every line that starts with `---`, as kustomize does before any YAML is parsed.
fn split_documents<'t>(mut rest: &'t str, site: &Site) -> Result<Vec<(&'t str, Site)>> {
    let (mut documents, mut site) = (Vec::new(), site.clone());
    while let Some(end) = memchr::memmem::find(rest.as_bytes(), b"\n---")
        && let Some((tail, after)) = rest[end + 4..].split_once('\n')
    {
        let document = &rest[..=end];
        documents.push((document, site.clone()));
        site.line += count_lines(document);
        if !tail.trim().is_empty() && !tail.trim().starts_with('#') {
            return Err(Error::new("only a comment may follow `---` on its line").at(&site));
        }
        site.line += 1;
        rest = after;
    }
    documents.push((rest, site));
    Ok(documents)
}

fn objects(documents: Vec<(&str, Site)>, context: &Context) -> Result<Vec<Resource>> {
    let is_alone = documents.len() == 1;
    let mut pending = VecDeque::with_capacity(documents.len());
    for (text, mut site) in documents {
        let value = forelook_yaml::parse(text, Dialect::Kustomize).map_err(|error| Error::syntax(&error, &site))?;
        let is_preamble =
            |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#') || line.starts_with("---");
        site.line += text.lines().take_while(is_preamble).count();
        let is_wrapper = matches!(&*scalar::text(&value["kind"]), "List" | "ResourceList");
        if is_alone && is_wrapper && (value.get("items").is_some() || value.get("functionConfig").is_some()) {
            pending.extend(value["items"].items().iter().map(|item| (item.clone(), site.clone())));
        } else {
            pending.push_back((value, site));
        }
    }
    let mut resources = Vec::with_capacity(pending.len());
    while let Some((value, site)) = pending.pop_front() {
        if scalar::is_null_or_empty(&value) {
            continue;
        }
        let resource = Resource::new(value, site, context);
        match list_items(&resource, context).map_err(|error| error.at(&resource.site))? {
            Some(items) => pending.extend(items.into_iter().map(|item| (item, resource.site.clone()))),
            None => resources.push(resource),
        }
    }
    Ok(resources)
}

/// Checks an object, and gives its items if it is a list of objects.
fn list_items(resource: &Resource, context: &Context) -> Result<Option<Vec<Value>>> {
    if resource.value.as_map().is_none() {
        fail!("expected a Kubernetes object, found {}", resource.value.kind());
    }
    resource.check_identity()?;
    context.budget.count_object(&resource.value)?;
    let Some(items) = resource.value.get("items").filter(|_| resource.id().kind.ends_with("List")) else {
        return Ok(None);
    };
    if items.as_list().is_none() && !scalar::is_null(items) {
        fail!("the `items` of a {} must be a list", resource.id().kind);
    }
    let mut items = items.clone();
    round_trip::decode(&mut items).map_err(|error| error.about(resource.id().kind))?;
    round_trip::spell_as_json(&mut items);
    Ok(Some(items.items().to_vec()))
}

//! Checks that a schema is one, and finds what its references lead to.

use foldhash::{HashMap, HashSet};
use forelook_golang::url::Url as GoUrl;
use forelook_tree::Bytes;
use forelook_yaml::{Str, Value, json};
use url::Url;

use super::keywords::{Draft, Shape, shape};
use crate::{Error, Host};

/// The address that Helm gives a chart's schema.
const ROOT_URL: &str = "file:///values.schema.json";
const MAX_REMOTE_DOCUMENTS: usize = 200;

/// A schema with an address of its own: a document, or a part of one with an `$id`.
pub(super) struct Resource {
    url: String,
    pub draft: Draft,
    pub root: Value,
    anchors: HashMap<Str, Value>,
    pub dynamic_anchors: HashMap<Str, Value>,
}

#[derive(Clone)]
pub(super) struct Target {
    pub schema: Value,
    pub resource: usize,
}

#[derive(Default)]
pub(super) struct Linked {
    /// The first is the chart's schema.
    pub resources: Vec<Resource>,
    resource_by_root: HashMap<usize, usize>,
    /// By the address of the reference's text.
    targets: HashMap<usize, Target>,
    pub is_remote: bool,
    pub uses_unevaluated: bool,
}

/// Identifies a map that is not empty, among all its clones.
fn address(schema: &Value) -> usize {
    schema.entries().as_ptr().addr()
}

impl Linked {
    pub fn new(file: &str, source: &Bytes, host: &dyn Host) -> Result<Self, Error> {
        let document = json::parse(&String::from_utf8_lossy(source)).map_err(|error| {
            Error::new(format!("invalid JSON: {}", error.message())).at(file, source, error.offset())
        })?;
        let mut linker =
            Linker { linked: Self::default(), host, by_url: HashMap::default(), references: 0, downloads: 0 };
        linker.link(document).map_err(|problem| Error::new(format!("invalid schema in {file}: {problem}")))?;
        Ok(linker.linked)
    }

    /// What a reference keyword's value leads to.
    pub fn target(&self, reference: &Value) -> Option<&Target> {
        self.targets.get(&std::ptr::from_ref(reference).addr())
    }

    /// The resource that starts at this schema, if one does.
    pub fn resource_at(&self, schema: &Value) -> Option<usize> {
        if self.resources.len() == 1 { None } else { self.resource_by_root.get(&address(schema)).copied() }
    }
}

struct Linker<'h> {
    linked: Linked,
    host: &'h dyn Host,
    by_url: HashMap<String, usize>,
    references: usize,
    downloads: usize,
}

fn join(base: &str, relative: &str) -> Result<String, String> {
    if relative.is_empty() {
        return Ok(base.into());
    }
    let joined = Url::parse(base).and_then(|base| base.join(relative));
    joined.map(String::from).map_err(|error| format!("cannot resolve `{relative}`: {error}"))
}

fn split_fragment(url: &str) -> (&str, &str) {
    url.split_once('#').unwrap_or((url, ""))
}

impl Linker<'_> {
    /// Like Helm, follows only the references that validation could reach.
    fn link(&mut self, document: Value) -> Result<(), String> {
        let resource = self.add_document(ROOT_URL, document.clone())?;
        let mut pending = Vec::from_iter((self.references > 0).then_some(Target { schema: document, resource }));
        let mut seen = HashSet::default();
        while let Some(Target { schema, resource }) = pending.pop() {
            if !seen.insert(address(&schema)) {
                continue;
            }
            let resource = self.linked.resource_at(&schema).unwrap_or(resource);
            let Resource { draft, ref root, ref dynamic_anchors, .. } = self.linked.resources[resource];
            if address(root) == address(&schema) {
                pending.extend(dynamic_anchors.values().map(|schema| Target { schema: schema.clone(), resource }));
            }
            let only_reference = draft.ignores_siblings(&schema);
            for (keyword, value) in schema.entries().iter().filter(|(keyword, _)| !only_reference || keyword == "$ref")
            {
                match shape(keyword, draft) {
                    None | Some(Shape::Definitions) => {}
                    Some(Shape::Reference) => {
                        let target = self.resolve(resource, value.text())?;
                        self.linked.targets.insert(std::ptr::from_ref(value).addr(), target.clone());
                        pending.push(target);
                    }
                    Some(shape) => {
                        pending.extend(
                            shape.subschemas(value).map(|(_, schema)| Target { schema: schema.clone(), resource }),
                        );
                    }
                }
            }
        }
        Ok(())
    }

    fn add_document(&mut self, url: &str, document: Value) -> Result<usize, String> {
        let draft = self.draft_of(&document, Draft::V2020)?;
        if !Shape::Schema.fits(&document, draft) {
            return Err(format!("a schema must be a map, not {}", document.kind()));
        }
        let own_url = join(url, identifier(&document, draft).0)?;
        let resource = self.add_resource(own_url, draft, &document)?;
        self.by_url.insert(url.into(), resource);
        self.scan(&document, resource).map(|()| resource)
    }

    /// An unknown `$schema` is fetched for the one that it names in turn.
    fn draft_of(&mut self, schema: &Value, default: Draft) -> Result<Draft, String> {
        let Some(url) = schema["$schema"].as_str() else { return Ok(default) };
        match Draft::from_url(url) {
            Some(draft) => Ok(draft),
            None => self.download(split_fragment(url).0).and_then(|meta| self.draft_of(&meta, default)),
        }
    }

    fn add_resource(&mut self, url: String, draft: Draft, root: &Value) -> Result<usize, String> {
        let index = self.linked.resources.len();
        if self.by_url.insert(url.clone(), index).is_some() && self.downloads == 0 {
            return Err(format!("two schemas have the id `{url}`"));
        }
        if !root.entries().is_empty() {
            self.linked.resource_by_root.insert(address(root), index);
        }
        let (anchors, dynamic_anchors) = Default::default();
        self.linked.resources.push(Resource { url, draft, root: root.clone(), anchors, dynamic_anchors });
        Ok(index)
    }

    /// Checks every keyword at and below `schema`, and notes the ids and anchors.
    fn scan(&mut self, schema: &Value, mut resource: usize) -> Result<(), String> {
        let Resource { mut draft, ref url, ref root, .. } = self.linked.resources[resource];
        let (id, old_anchor) = identifier(schema, draft);
        if !id.is_empty() && address(root) != address(schema) {
            let url = join(url, id)?;
            draft = self.draft_of(schema, draft)?;
            resource = self.add_resource(url, draft, schema)?;
        }
        if !old_anchor.is_empty() {
            self.linked.resources[resource].anchors.insert(old_anchor.into(), schema.clone());
        }
        for (keyword, value) in schema.entries() {
            let Some(shape) = shape(keyword, draft) else { continue };
            if !shape.fits(value, draft) {
                return Err(format!("{keyword}: this is not a valid value for the keyword"));
            }
            self.references += usize::from(shape == Shape::Reference);
            self.linked.uses_unevaluated |= keyword.starts_with("unevaluated");
            if shape == Shape::Anchor {
                let Resource { anchors, dynamic_anchors, .. } = &mut self.linked.resources[resource];
                anchors.insert(value.text().into(), schema.clone());
                dynamic_anchors.extend((keyword == "$dynamicAnchor").then(|| (value.text().into(), schema.clone())));
            }
            for (key, subschema) in shape.subschemas(value) {
                let slash = if key.is_empty() { "" } else { "/" };
                self.scan(subschema, resource).map_err(|problem| format!("{keyword}{slash}{key}/{problem}"))?;
            }
        }
        Ok(())
    }

    fn download(&mut self, url: &str) -> Result<Value, String> {
        self.downloads += 1;
        // Helm lets a URN that it cannot resolve accept anything.
        if url.starts_with("urn:") || Draft::from_url(url).is_some() {
            return Ok(true.into());
        }
        if !url.starts_with("http://") && !url.starts_with("https://") {
            return Err(format!("cannot load `{url}`: only http and https references are followed"));
        }
        if self.downloads > MAX_REMOTE_DOCUMENTS {
            return Err(format!("limit exceeded on remote schemas: more than {MAX_REMOTE_DOCUMENTS}"));
        }
        self.linked.is_remote = true;
        let content = self.host.fetch_schema(url).map_err(|problem| format!("cannot load `{url}`: {problem}"))?;
        json::parse(&String::from_utf8_lossy(&content)).map_err(|error| format!("`{url}` is not JSON: {error}"))
    }

    fn resolve(&mut self, mut resource: usize, reference: &str) -> Result<Target, String> {
        let (location, fragment) = split_fragment(reference);
        if !location.is_empty() {
            let url = join(&self.linked.resources[resource].url, location)?;
            resource = match self.by_url.get(&url) {
                Some(&known) => known,
                None => self.download(&url).and_then(|document| self.add_document(&url, document))?,
            };
        }
        let missing = || format!("the reference `{reference}` leads nowhere");
        let fragment = GoUrl::parse(&format!("#{fragment}")).map_err(|_| missing())?.fragment;
        let fragment = String::from_utf8_lossy(&fragment);
        let Resource { root, anchors, draft, .. } = &self.linked.resources[resource];
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return Ok(Target { schema: anchors.get(&*fragment).ok_or_else(missing)?.clone(), resource });
        }
        let mut schema = root;
        for token in fragment.split('/').skip(1).take_while(|_| root.as_bool().is_none()) {
            let item = || schema.items().get(token.parse::<usize>().ok()?);
            schema = schema.get(&token.replace("~1", "/").replace("~0", "~")).or_else(item).ok_or_else(missing)?;
            resource = self.linked.resource_at(schema).unwrap_or(resource);
        }
        if !Shape::SchemaOrFlag.fits(schema, *draft) {
            return Err(format!("the reference `{reference}` does not lead to a schema"));
        }
        // A pointer can lead to a part that the scan did not take for a schema.
        self.linked.uses_unevaluated |= schema.entries().iter().any(|(keyword, _)| keyword.starts_with("unevaluated"));
        Ok(Target { schema: schema.clone(), resource })
    }
}

/// The schema's own address, and before 2019 the anchor that its id may carry.
fn identifier(schema: &Value, draft: Draft) -> (&str, &str) {
    match schema[draft.id_keyword()].as_str() {
        Some(id) if !draft.ignores_siblings(schema) => split_fragment(id),
        _ => ("", ""),
    }
}

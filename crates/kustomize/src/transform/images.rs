//! The `images` field: new names, tags and digests.

use forelook_golang::regex::is_special;
use forelook_yaml::{Str, Value};

use crate::context::Context;
use crate::error::{Result, fail};
use crate::field_spec::{Create, FieldSpec, Visit};
use crate::pattern::Pattern;
use crate::resource::Resource;
use crate::resources::Resources;
use crate::scalar::{self, Tag};

/// What may follow the name in an image that a rule matches.
const TAG_AND_DIGEST: &str = "(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?$";

pub struct Rule<'a> {
    fields: &'a Value,
    name: &'a str,
    /// The name is a regular expression, but one with nothing more than dots needs no compiling.
    regex: Option<Pattern>,
}

impl<'a> Rule<'a> {
    pub fn new(fields: &'a Value) -> Result<Self> {
        let name = fields["name"].text();
        let is_simple = !name.contains(|c| c != '.' && is_special(c));
        let regex = (!is_simple).then(|| Pattern::regex(&format!("^{name}{TAG_AND_DIGEST}"))).transpose()?;
        Ok(Self { fields, name, regex })
    }

    fn matches(&self, image: &str) -> bool {
        if let Some(regex) = &self.regex {
            return regex.matches(image);
        }
        let Some((name, rest)) = image.split_at_checked(self.name.len()) else { return false };
        let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.{}-".contains(&byte));
        self.name.bytes().rev().zip(name.bytes().rev()).all(|(expected, found)| expected == found || expected == b'.')
            && {
                let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
                is_word(digest) && (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word))
            }
    }

    fn matches_any(&self, images: &[Str]) -> bool {
        images.iter().any(|image| self.matches(image))
    }

    fn update(&self, place: &mut Value) -> Result<()> {
        let image = scalar::text(place);
        if !self.matches(&image) {
            return Ok(());
        }
        let [new_name, new_tag, new_digest, tag_suffix] =
            ["newName", "newTag", "digest", "tagSuffix"].map(|field| self.fields[field].text());
        let (name, tag, digest) = split(&image);
        let (tag, digest) = match (new_tag, new_digest, tag_suffix) {
            ("", "", "") => (tag.into(), digest),
            ("", "", suffix) => ([tag, suffix].concat(), ""),
            (tag, digest, _) => (tag.into(), digest),
        };
        let mut updated = String::from(if new_name.is_empty() { name } else { new_name });
        for (separator, part) in [(":", &*tag), ("@", digest)].into_iter().filter(|(_, part)| !part.is_empty()) {
            updated.extend([separator, part]);
        }
        scalar::overwrite(place, &updated, Tag::Open)
    }
}

/// Name, tag and digest. A colon before the first slash belongs to the registry's port.
fn split(image: &str) -> (&str, &str, &str) {
    let path_start = image.find('/').unwrap_or(0);
    let cut = |text: &'_ str, separator| text[path_start..].find(separator).map(|at| path_start + at);
    let (named, digest) = cut(image, '@').map_or((image, ""), |at| (&image[..at], &image[at + 1..]));
    cut(named, ':').map_or((named, "", digest), |at| (&named[..at], &named[at + 1..], digest))
}

/// The images of the objects that have not changed since they were searched. Each of many components can so have
/// `images` without searching all objects again.
#[derive(Debug, Clone, Default)]
pub struct KnownImages {
    /// Where they were looked for.
    specs: Vec<FieldSpec>,
    by_slot: Vec<Option<Vec<Str>>>,
}

impl KnownImages {
    pub fn forget(&mut self, slot: usize) {
        self.by_slot.get_mut(slot).map(Option::take);
    }
}

/// Applies the rules one after another.
pub fn apply(rules: &[Rule], specs: &[FieldSpec], resources: &mut Resources, context: &Context) -> Result<()> {
    if rules.is_empty() {
        return Ok(());
    }
    let (slots, mut known) = (resources.slots(), std::mem::take(&mut resources.known_images));
    if known.specs != specs {
        known = KnownImages { specs: specs.into(), by_slot: Vec::new() };
    }
    known.by_slot.resize(slots.last().map_or(0, |last| last + 1), None);
    for slot in slots {
        let images = &mut known.by_slot[slot];
        if images.as_ref().is_none_or(|images| rules.iter().any(|rule| rule.matches_any(images))) {
            resources.edit(slot, context, |resource| {
                apply_to(resource, rules, specs, context).map(|after| *images = Some(after))
            })?;
        }
    }
    resources.known_images = known;
    Ok(())
}

/// Searches the object once, and again only after a rule has matched. Gives the images that it ends up with.
fn apply_to(resource: &mut Resource, rules: &[Rule], specs: &[FieldSpec], context: &Context) -> Result<Vec<Str>> {
    if resource.id().kind == "CustomResourceDefinition" {
        return Ok(Vec::new());
    }
    let mut images = images_of(resource, specs)?;
    for rule in rules {
        if rule.matches_any(&images) {
            context.budget.spend_on(rule.fields, 0)?;
            visit_images(resource, specs, &mut |place| rule.update(place))?;
            images = images_of(resource, specs)?;
        }
    }
    Ok(images)
}

fn images_of(resource: &mut Resource, specs: &[FieldSpec]) -> Result<Vec<Str>> {
    let mut images = Vec::new();
    visit_images(resource, specs, &mut |place| {
        if !scalar::is_scalar(place) {
            fail!("an image must be a string, not {}", place.kind());
        }
        images.push(scalar::text(place).as_ref().into());
        Ok(())
    })?;
    images.dedup();
    Ok(images)
}

/// The usual fields are visited twice, so a `tagSuffix` is added twice there, as it is by kustomize.
fn visit_images(resource: &mut Resource, specs: &[FieldSpec], visit: Visit) -> Result<()> {
    visit_containers(&mut resource.value, visit)?;
    specs.iter().try_for_each(|spec| spec.visit(resource, Create::Nothing, visit))
}

/// The `image` of each item in any list named `containers` or `initContainers`, at any depth.
fn visit_containers(value: &mut Value, visit: Visit) -> Result<()> {
    match value {
        Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| visit_containers(item, visit)),
        Value::Map(map) => map.iter_mut().try_for_each(|(key, value)| {
            visit_containers(value, visit).map_err(|error| error.below(key))?;
            let (Value::List(containers), "containers" | "initContainers") = (value, key.as_str()) else {
                return Ok(());
            };
            containers.make_mut().iter_mut().try_for_each(|container| match container {
                Value::Map(fields) => fields.get_mut("image").map_or(Ok(()), &mut *visit),
                _ if scalar::is_null(container) => Ok(()),
                _ => fail!("each item of `{key}` must be a map, for `images` to look in"),
            })
        }),
        _ => Ok(()),
    }
}

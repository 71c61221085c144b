//! Slugs, labels, and the three ways to refer to an entity: `slug`, `space/slug` and its ID.

use crate::error::{Result, invalid, not_found};
use crate::model::{Entity, Fields, Labels, Space};
use crate::sql::Session;

const MAX_LABEL_LENGTH: usize = 128;
const MAX_DESCRIPTION_BYTES: usize = 4096;
const MAX_ANNOTATION_LENGTH: usize = 1024;

/// The label and the annotations that mirror a Unit's [`Upload`](crate::model::Upload).
pub const UPLOAD_SOURCE: &str = "UploadSource";
pub const UPLOAD_ANNOTATIONS: [&str; 3] = ["UploadResource", "UploadDigest", "UploadFile"];

pub fn check_slug(what: &str, slug: &str) -> Result<()> {
    match forelook_bundle::slug(slug) {
        normal if normal == slug => Ok(()),
        normal => Err(invalid(format!("{what} {slug:?} is not a valid slug; {normal:?} would be"))),
    }
}

fn check_key(key: &str) -> Result<()> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_./".contains(it);
    if key.is_empty() || key.len() > MAX_LABEL_LENGTH || !key.chars().all(is_allowed) {
        return Err(invalid(format!("the key {key:?} must have 1 to {MAX_LABEL_LENGTH} letters, digits and `-_./`")));
    }
    match key == UPLOAD_SOURCE || UPLOAD_ANNOTATIONS.contains(&key) {
        true => Err(invalid(format!("{key} is set by uploads alone"))),
        false => Ok(()),
    }
}

fn check_entries(entries: &Labels, longest: usize) -> Result<()> {
    for (key, value) in entries {
        check_key(key)?;
        if value.len() > longest || value.contains(char::is_control) || value.trim() != value {
            let rule = format!("at most {longest} bytes, with no control character and no space at either end");
            return Err(invalid(format!("the value of {key} must have {rule}")));
        }
    }
    Ok(())
}

pub fn check_description(text: &str) -> Result<()> {
    match text.len() > MAX_DESCRIPTION_BYTES || text.contains('\0') {
        true => Err(invalid(format!("a description may have up to {MAX_DESCRIPTION_BYTES} bytes, and no NUL"))),
        false => Ok(()),
    }
}

pub fn check_labels(labels: &Labels) -> Result<()> {
    check_entries(labels, MAX_LABEL_LENGTH)
}

pub fn check_annotations(annotations: &Labels) -> Result<()> {
    check_entries(annotations, MAX_ANNOTATION_LENGTH)
}

/// `text` as one word of a command that is printed to be run.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./:=@".contains(it));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

impl Session<'_> {
    /// `space` is the ID of the Space in which a bare slug is looked for.
    pub(crate) fn find<T: Fields>(&mut self, space: &str, reference: &str) -> Result<Option<Entity<T>>> {
        match reference.split_once('/') {
            _ if uuid::Uuid::try_parse(reference).is_ok() => {
                let found = self.with_id(&reference.to_lowercase())?;
                found.iter().try_for_each(|entity| self.check_access(entity)).map(|()| found)
            }
            Some((space, slug)) if !matches!(T::TYPE, "Space" | "Component") => {
                let space = self.space(space)?;
                self.with_slug(&space.id, slug)
            }
            _ => self.with_slug(space, reference),
        }
    }

    pub(crate) fn named<T: Fields>(&mut self, space: &str, reference: &str) -> Result<Entity<T>> {
        if let Some(found) = self.find(space, reference)? {
            return Ok(found);
        }
        let is_bare = !reference.contains('/') && !matches!(T::TYPE, "Space" | "Component");
        Err(match self.with_id::<crate::model::SpaceFields>(space)? {
            Some(space) if is_bare => not_found(format!("the Space {} has no {} {reference:?}", space.slug, T::TYPE)),
            None if is_bare => {
                invalid(format!("name the Space of {reference:?}, with --space or as SPACE/{reference}"))
            }
            _ => not_found(format!("there is no {} {reference:?}", T::TYPE)),
        })
    }

    pub(crate) fn space(&mut self, reference: &str) -> Result<Space> {
        self.named("", reference)
    }

    /// The ID of the Space, or nothing if none is named.
    pub(crate) fn space_id(&mut self, reference: &str) -> Result<String> {
        if reference.is_empty() { Ok(String::new()) } else { self.space(reference).map(|space| space.id) }
    }

    /// `stem`, or it with the lowest number that makes it free in the Space.
    pub(crate) fn free_slug<T: Fields>(&mut self, space: &str, stem: &str) -> Result<String> {
        let stem = forelook_bundle::slug(&stem[..stem.floor_char_boundary(120)]);
        self.first_free::<T>(space, [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}"))))
    }

    pub(crate) fn first_free<T: Fields>(&mut self, space: &str, slugs: impl Iterator<Item = String>) -> Result<String> {
        for slug in slugs {
            if self.with_slug::<T>(space, &slug)?.is_none() {
                return Ok(slug);
            }
        }
        Err(invalid("no slug is free"))
    }
}

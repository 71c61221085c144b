//! Entity documents: each is merged into a backing Unit, and what that changes is patched into the entity.

use forelook_merge::Format;
use forelook_yaml::Value;

use super::units::Placed;
use crate::commands::{EntityType, Mode, Patch, Save};
use crate::error::{Result, invalid};
use crate::model::{ComponentFields, Digest, Unit};
use crate::write::Writer;

/// The types that a document can describe, each with its fields besides the slug, labels and annotations.
const FIELDS: [(EntityType, &[&str]); 5] = [
    (EntityType::Component, &[]),
    (EntityType::Link, &["FromUnit", "ToUnit", "AutoUpdate"]),
    (EntityType::Space, &["ReleaseTarget"]),
    (EntityType::Tag, &[]),
    (EntityType::Target, &["URL"]),
];

/// The slug of the Space that a Unit of this identity describes, or whose Component it does.
pub fn described_space(identity: &str) -> Option<&str> {
    ["Entity/Space/", "Entity/Component/"].iter().find_map(|prefix| identity.strip_prefix(prefix))
}

/// Patches the entities whose Units were written, and gives a note on each. An error names its place in `placed`.
pub fn follow_documents(writer: &mut Writer, placed: &[Placed]) -> Result<Vec<String>> {
    let mut saves = Vec::new();
    for before in writer.written.values().filter(|unit| unit.toolchain_type == "ConfigHub/YAML") {
        let session = &mut *writer.session;
        let unit: Unit = session.get(&before.id)?;
        let Some(upload) = unit.state.upload.as_ref().filter(|_| !unit.state.data.is_empty()) else { continue };
        let mut document = |digest: &Digest| {
            Ok::<_, crate::Error>(
                forelook_merge::parse(Format::Yaml, &session.text(digest)?)?.pop().unwrap_or_default(),
            )
        };
        let (old, new) = (document(&before.state.data)?, document(&unit.state.data)?);
        let (entity_type, slug) = (new["EntityType"].text(), new["Slug"].text());
        // The Unit of a Space's or a Component's document is in another Space.
        let space = session.space(described_space(&upload.resource).unwrap_or(&unit.space))?;
        let own_slug = match entity_type {
            "Space" => space.slug,
            "Component" => session.get::<ComponentFields>(&space.component)?.slug,
            _ => slug.into(),
        };
        let save = match slug.is_empty() || slug == own_slug {
            true => save_of(entity_type, &own_slug, &old, &new),
            false => Err(invalid(format!("it describes the {entity_type} {slug}, and this upload is to {own_slug}"))),
        };
        let part = placed.iter().find(|it| it.unit.id == unit.id).map(|it| it.part);
        let place = part.map_or(unit.slug.clone(), |part| format!("{}:{}", part.shown, part.line));
        saves.push((save.map_err(|error| error.about(&place))?, space.id, place));
    }
    saves.sort_by_key(|(save, ..)| save.entity_type);
    let stage = |(save, space, place): (Save, String, String)| {
        save.stage(writer.session, &space).map_err(|error| error.about(&place))?;
        Ok(format!("the {:?} {} follows its document", save.entity_type, save.slug))
    };
    saves.into_iter().map(stage).collect()
}

/// Only what the document changes is patched, so what was changed in the store stays.
fn save_of(entity_type: &str, slug: &str, old: &Value, new: &Value) -> Result<Save> {
    let known = FIELDS.iter().find(|(known, _)| EntityType::named(entity_type) == Some(*known));
    let &(entity_type, fields) = known.ok_or_else(|| {
        invalid(format!("a document can describe a Component, Link, Space, Tag or Target, but no {entity_type}"))
    })?;
    let is_known = |key: &str| ["EntityType", "Slug", "Labels", "Annotations"].contains(&key) || fields.contains(&key);
    if let Some((key, _)) = new.entries().iter().find(|(key, _)| !is_known(key)) {
        return Err(invalid(format!("a {entity_type:?} has no field {key}")));
    }
    let text = |name: &str, value: &Value| match value {
        Value::Null | Value::Str(_) => Ok(value.as_str().map(String::from)),
        other => Err(invalid(format!("{name} is {}, not a string", other.kind()))),
    };
    let patch = |field: &str| {
        if !matches!(new[field], Value::Null | Value::Map(_)) {
            return Err(invalid(format!("{field} is {}, not a map", new[field].kind())));
        }
        let keys = [old, new]
            .into_iter()
            .flat_map(|it| it[field].entries())
            .map(|(key, _)| key)
            .filter(|key| old[field][key] != new[field][key]);
        keys.map(|key| Ok((key.to_string(), text(key, &new[field][key])?))).collect::<Result<Patch>>()
    };
    let changed = |field: &str| {
        (old[field] != new[field]).then(|| text(field, &new[field]).map(Option::unwrap_or_default)).transpose()
    };
    let ends = || {
        Ok::<_, crate::Error>(
            [text("FromUnit", &new["FromUnit"])?, text("ToUnit", &new["ToUnit"])?].map(Option::unwrap_or_default),
        )
    };
    Ok(Save {
        entity_type,
        mode: Mode::Either,
        slug: slug.into(),
        labels: patch("Labels")?,
        annotations: patch("Annotations")?,
        release_target: changed("ReleaseTarget")?,
        url: changed("URL")?,
        units: (entity_type == EntityType::Link).then(ends).transpose()?,
        auto_update: (old["AutoUpdate"] != new["AutoUpdate"]).then(|| new["AutoUpdate"].as_bool() != Some(false)),
        ..Save::default()
    })
}

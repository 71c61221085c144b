//! Entity documents: each is merged into a backing Unit, and what that changes is patched into the entity.

use forelook_bundle::PartKind;
use forelook_merge::Format;
use forelook_yaml::Value;

use super::UploadReport;
use super::units::Placed;
use crate::commands::{EntityType, Mode, Patch, Save};
use crate::error::{Result, invalid};
use crate::model::{Component, Digest, Space};
use crate::write::Writer;

/// The types that a document can describe, each with its fields besides the slug, labels and annotations.
const FIELDS: [(EntityType, &[&str]); 5] = [
    (EntityType::Component, &[]),
    (EntityType::Link, &["FromUnit", "ToUnit", "AutoUpdate"]),
    (EntityType::Space, &["ReleaseTarget"]),
    (EntityType::Tag, &[]),
    (EntityType::Target, &["URL"]),
];

pub fn update(writer: &mut Writer, space: &Space, placed: &[Placed], report: &mut UploadReport) -> Result<()> {
    let mut saves = Vec::new();
    for Placed { part, unit, .. } in placed {
        let (PartKind::Entity { entity_type, slug }, Some(before)) = (&part.kind, writer.written.get(&unit.id)) else {
            continue;
        };
        let mut document = |digest: &Digest| {
            Ok::<_, crate::Error>(
                forelook_merge::parse(Format::Yaml, &writer.session.text(digest)?)?.pop().unwrap_or_default(),
            )
        };
        let (old, new) = (document(&before.state.data)?, document(&unit.state.data)?);
        let component: Component = writer.session.get(&space.component)?;
        let own_slug = match entity_type.as_str() {
            "Space" => &space.slug,
            "Component" => &component.slug,
            _ => slug,
        };
        let save = match slug.is_empty() || slug == own_slug {
            true => save_of(entity_type, own_slug, &old, &new),
            false => Err(invalid(format!("it describes the {entity_type} {slug}, and this upload is to {own_slug}"))),
        };
        let place = format!("{}:{}", part.shown, part.line);
        saves.push((save.map_err(|error| error.about(&place))?, place));
    }
    saves.sort_by_key(|(save, _)| save.entity_type);
    for (save, place) in saves {
        save.stage(writer.session, &space.id).map_err(|error| error.about(&place))?;
        report.notes.push(format!("the {:?} {} follows its document", save.entity_type, save.slug));
    }
    Ok(())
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

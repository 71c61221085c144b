//! The whole store as a stream of YAML documents, and back.

use std::collections::BTreeSet;

use forelook_yaml::Dialect;
use serde_json::{Value, json};

use super::catalogue::{EntityType, for_type};
use crate::error::{Result, invalid, refused};
use crate::model::*;
use crate::names::check_slug;
use crate::sql::{Command, Session};
use crate::{FORMAT_VERSION, Role};

record! {
    /// All but the tokens, which belong to one server.
    pub struct Export {}

    /// Into an empty store. It gives the number of records.
    pub struct Import {
        pub backup: String,
    }
}

fn write(out: &mut String, kind: &str, record: &Value) -> Result<()> {
    let value = forelook_yaml::json::parse(&json!({kind: record}).to_string()).map_err(crate::error::storage)?;
    out.extend(["---\n", &forelook_yaml::to_yaml_unfolded(&value)]);
    Ok(())
}

impl Command for Export {
    type Output = String;

    fn run(&self, session: &mut Session) -> Result<String> {
        session.access.require_whole_store(Role::Read)?;
        let (mut records, database) = (Vec::new(), &mut *session.connection);
        for (kind, body) in database.rows::<(String, String)>("SELECT type, body FROM entities ORDER BY id", &[])? {
            records.push((kind, serde_json::from_str(&body)?));
        }
        for (body,) in database.rows::<(String,)>("SELECT body FROM revisions ORDER BY unit, number", &[])? {
            records.push(("Revision".into(), serde_json::from_str(&body)?));
        }
        for (tag, unit, number) in
            database.rows::<(String, String, i64)>("SELECT tag, unit, number FROM marks ORDER BY tag, unit", &[])?
        {
            records.push(("Mark".into(), json!({"TagID": tag, "UnitID": unit, "RevisionNum": number})));
        }
        for (digest, content) in
            database.rows::<(String, String)>("SELECT digest, content FROM texts ORDER BY digest", &[])?
        {
            records.push(("Text".into(), json!({"Hash": digest, "Text": content})));
        }
        let mut out = String::new();
        write(&mut out, "ForelookStore", &json!({"FormatVersion": FORMAT_VERSION, "Records": records.len()}))?;
        records.iter().try_for_each(|(kind, record)| write(&mut out, kind, record))?;
        Ok(out)
    }
}

/// What the records name, and what they are, to be held against each other.
#[derive(Default)]
struct Ledger {
    texts: BTreeSet<Digest>,
    needed_texts: BTreeSet<Digest>,
    revisions: BTreeSet<(String, i64)>,
    heads: Vec<(String, i64)>,
    ids: BTreeSet<String>,
    needed_ids: BTreeSet<String>,
    names: BTreeSet<[String; 3]>,
    /// The Tags that mark anything.
    marking: BTreeSet<String>,
    /// How many records there are, which no count in them can exceed.
    records: usize,
    release_tags: BTreeSet<String>,
}

impl Ledger {
    fn need(&mut self, state: &State) {
        let bases = [state.upload.as_ref().map(|it| &it.base), state.upstream.as_ref().map(|it| &it.base)];
        let of_conflicts = state.conflicts.iter().flat_map(|it| [&it.from, &it.base]);
        let all = bases.into_iter().flatten().chain(of_conflicts).chain(state.rendering.iter().map(|it| &it.template));
        self.needed_texts.extend(all.chain([&state.data]).filter(|it| !it.is_empty()).cloned());
    }

    fn enter(&mut self, kind: &str, entity: &Value) -> Result<()> {
        let records = self.records;
        let text = |key: &str| entity[key].as_str().unwrap_or_default().to_owned();
        if !self.ids.insert(text("ID")) || !self.names.insert([kind.into(), text("SpaceID"), text("Slug")]) {
            return Err(invalid(format!("the {kind} {} is there twice", text("Slug"))));
        }
        // PostgreSQL cannot index a long one, and it names a file in a Release.
        check_slug(&format!("the {kind}"), &text("Slug"))?;
        let is_within = |key: &str, least: i64, most: usize| {
            entity.get(key).is_none_or(|it| it.as_i64().is_some_and(|it| (least..=most as i64).contains(&it)))
        };
        let numbers = [
            ("HeadRevisionNum", 1, records),
            ("ReleaseNum", 1, records),
            ("LastReleaseNum", 0, records),
            ("Version", 0, u32::MAX as usize),
        ];
        if let Some((key, ..)) = numbers.into_iter().find(|(key, least, most)| !is_within(key, *least, *most)) {
            return Err(invalid(format!("its {key} is out of range")));
        }
        let named = entity.as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("ID"));
        self.needed_ids.extend(named.filter_map(|(_, id)| id.as_str()).filter(|id| !id.is_empty()).map(String::from));
        self.release_tags.extend((kind == "Release").then(|| text("TagID")));
        Ok(())
    }

    fn is_whole(&self) -> bool {
        let has_all =
            |(unit, head): &(String, i64)| (1..=*head).all(|number| self.revisions.contains(&(unit.clone(), number)));
        self.needed_texts.is_subset(&self.texts)
            && self.needed_ids.is_subset(&self.ids)
            && self.release_tags.is_subset(&self.marking)
            && self.heads.iter().all(has_all)
    }
}

impl Command for Import {
    type Output = usize;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<usize> {
        session.access.require_whole_store(Role::Admin)?;
        if !session.connection.rows::<(String,)>("SELECT id FROM entities LIMIT 1", &[])?.is_empty() {
            return Err(refused("the store is not empty; import into a new one, which --store names"));
        }
        // The last text would lose its line end with the file's.
        let backup = forelook_bundle::plain_lines(&self.backup);
        let mut documents = forelook_yaml::parse_all(&backup, Dialect::Kubernetes).map_err(invalid)?;
        documents.retain(|document| !document.value.is_null());
        let header = documents.first().map_or(&forelook_yaml::Value::Null, |first| &first.value["ForelookStore"]);
        match [&header["FormatVersion"], &header["Records"]].map(forelook_yaml::Value::as_int) {
            [Some(version), _] if version > FORMAT_VERSION => {
                return Err(refused("it is from a newer forelook; upgrade"));
            }
            [Some(_), Some(count)] if count as usize == documents.len() - 1 => {}
            [Some(_), Some(count)] => {
                return Err(invalid(format!("it has {} of its {count} records", documents.len() - 1)));
            }
            _ => return Err(invalid("it is no output of `forelook store export`")),
        }
        let mut ledger = Ledger { records: documents.len(), ..Ledger::default() };
        for document in &documents[1..] {
            let at = |error: crate::Error| {
                invalid(format!("line {}: {error}", forelook_yaml::position(&backup, document.offset).line))
            };
            let [(kind, record)] = document.value.entries() else { return Err(at(invalid("expected one record"))) };
            stage(session, kind, to_json(record), &mut ledger).map_err(at)?;
        }
        if !ledger.is_whole() {
            return Err(invalid("it lacks a record that another one names"));
        }
        Ok(documents.len() - 1)
    }
}

fn stage(session: &mut Session, kind: &str, record: Value, ledger: &mut Ledger) -> Result<()> {
    fn entity<T: Fields>(session: &mut Session, record: Value) -> Result<()> {
        session.restore(serde_json::from_value::<Entity<T>>(record)?);
        Ok(())
    }
    let text = |key: &str| record[key].as_str().ok_or_else(|| invalid(format!("it lacks {key}")));
    match (kind, EntityType::named(kind)) {
        (_, Some(entity_type)) => {
            ledger.enter(kind, &record)?;
            if entity_type == EntityType::Unit {
                ledger.heads.push((text("ID")?.into(), record["HeadRevisionNum"].as_i64().unwrap_or(1)));
            }
            for_type!(entity_type, entity(session, record))?;
        }
        ("Revision", _) => {
            let revision: Revision = serde_json::from_value(record)?;
            ledger.need(&revision.state);
            ledger.revisions.insert((revision.unit.clone(), revision.revision_num));
            session.add_revision(revision);
        }
        ("Mark", _) => {
            let number = record["RevisionNum"].as_i64().ok_or_else(|| invalid("it lacks RevisionNum"))?;
            ledger.marking.insert(text("TagID")?.into());
            session.mark(text("TagID")?, [(text("UnitID")?.into(), number)]);
        }
        ("Text", _) => {
            let digest = session.add_text(text("Text")?);
            if digest.0 != text("Hash")? {
                return Err(invalid("the text does not have its hash, so it was changed or cut short"));
            }
            ledger.texts.insert(digest);
        }
        _ => return Err(invalid(format!("there is no such record as {kind}"))),
    }
    Ok(())
}

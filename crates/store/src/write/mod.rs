//! Every write of a Unit goes through a [`Writer`], which adds the revision and sees to what follows from it.

mod conflicts;
mod data;
mod links;
mod merging;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use conflicts::ConflictView;
pub use data::check_data;
use forelook_merge::{Format, Schemas};
pub use links::new_link;
pub use merging::{protection_of, uncleared};

use crate::error::{Result, invalid, refused};
use crate::guards::{self, Clearance};
use crate::model::{
    ChangeSet, ChangeSetFields, Labels, Link, Revision, State, Tag, TagFields, Unit, UnitFields, new_id, record,
};
use crate::names::{UPLOAD_ANNOTATIONS, UPLOAD_SOURCE, check_annotations, check_description, check_labels};
use crate::sql::Session;

const MAX_SUBGROUP_LENGTH: usize = 64;

record! {
    /// What every Unit write of a command carries.
    pub struct WriteOptions {
        pub description: String,
        pub clearance: Vec<String>,
        pub subgroup: String,
        /// The Tag for the revision that each written Unit is left at.
        pub tag: String,
        /// An open ChangeSet.
        pub change_set: String,
        /// `KEY=VALUE` guards for the paths that an edit writes.
        pub guards: Vec<String>,
        /// Holds those paths against merges.
        pub protects: bool,
        pub labels: Labels,
        pub annotations: Labels,
    }
}

pub struct Writer<'w, 'c> {
    pub session: &'w mut Session<'c>,
    pub options: &'w WriteOptions,
    pub clearance: Clearance,
    /// The kind of write, and its description unless the options have one.
    pub source: &'static str,
    pub description: String,
    pub change_set: Option<ChangeSet>,
    tag: Option<Tag>,
    /// By ID, each written Unit as it was before.
    pub written: BTreeMap<String, Unit>,
    /// The Units of which the command says exactly what they hold. Links only keep their ConfigMaps' names current.
    pub settled: BTreeSet<String>,
    /// By Space.
    schemas: BTreeMap<String, Rc<Schemas>>,
    /// By Space, and by the Unit that they lead from.
    links: BTreeMap<String, BTreeMap<String, Vec<Link>>>,
    /// The CRDs that the command itself brings.
    pub new_crds: Vec<forelook_yaml::Value>,
}

impl<'w, 'c> Writer<'w, 'c> {
    /// A bare slug in `options` is looked for in `space`.
    pub fn new(
        session: &'w mut Session<'c>,
        space: &str,
        source: &'static str,
        options: &'w WriteOptions,
    ) -> Result<Self> {
        let WriteOptions { subgroup, description, .. } = options;
        if subgroup.len() > MAX_SUBGROUP_LENGTH || !subgroup.chars().all(|it| it.is_ascii_alphanumeric()) {
            return Err(invalid(format!("--subgroup may have up to {MAX_SUBGROUP_LENGTH} letters and digits")));
        }
        check_description(description)?;
        check_labels(&options.labels).and(check_annotations(&options.annotations))?;
        options.guards.iter().try_for_each(|guard| guards::parse_reason(guard).map(drop))?;
        let tag: Option<Tag> = (!options.tag.is_empty()).then(|| session.named(space, &options.tag)).transpose()?;
        if let Some(tag) = tag.as_ref().filter(|tag| tag.is_reserved) {
            return Err(refused(format!("the Tag {} belongs to a ChangeSet or a Release", tag.slug)));
        }
        let change_set: Option<ChangeSet> =
            (!options.change_set.is_empty()).then(|| session.named(space, &options.change_set)).transpose()?;
        if let Some(closed) = change_set.as_ref().filter(|it| it.state != "Open") {
            return Err(refused(format!("the ChangeSet {} is closed", closed.slug)));
        }
        let clearance = Clearance::parse(&options.clearance)?;
        if let Some(at) = session.access.widest_clearance()?.and_then(|widest| clearance.first_beyond(&widest)) {
            return Err(session.access.may_not_clear(&options.clearance[at]));
        }
        Ok(Self {
            clearance,
            description: description.clone(),
            session,
            options,
            source,
            change_set,
            tag,
            written: BTreeMap::new(),
            settled: BTreeSet::new(),
            schemas: BTreeMap::new(),
            links: BTreeMap::new(),
            new_crds: Vec::new(),
        })
    }

    /// Records the writes in a ChangeSet of their own, unless the options name one. It is made only if there are any.
    pub fn record_as(&mut self, space: &str, verb: &str, description: String) -> Result<()> {
        if self.change_set.is_none() {
            let stem = format!("{verb}-{}", self.session.now.strftime("%Y%m%d-%H%M%S"));
            let slug = self.session.free_slug::<ChangeSetFields>(space, &stem)?;
            let fields =
                ChangeSetFields { description: description.clone(), state: "Closed".into(), ..Default::default() };
            self.change_set = Some(ChangeSet::new(space, &slug, fields));
        }
        self.describe(description);
        Ok(())
    }

    pub fn describe(&mut self, description: String) {
        if self.options.description.is_empty() {
            self.description = description;
        }
    }

    /// A Unit at revision 1, which has no data, so that even its creation can be undone.
    pub fn create(&mut self, space: &str, slug: &str, fields: UnitFields) -> Unit {
        let mut unit = Unit::new(space, slug, fields);
        self.add_revision(&mut unit, String::new());
        self.written.insert(unit.id.clone(), unit.clone());
        unit
    }

    /// Adds a revision if `state` differs from the Unit's, and says whether it does.
    pub fn write(&mut self, unit: &mut Unit, mut state: State) -> Result<bool> {
        if state.data != unit.state.data {
            // A cluster refuses other data under an immutable ConfigMap's name.
            state.data = self.hashed_like(&state, &state.data)?;
        }
        self.session.drop_agreed(unit.format(), &mut state).map_err(|error| error.about(&unit.slug))?;
        if state == unit.state {
            return Ok(false);
        }
        self.written.entry(unit.id.clone()).or_insert_with(|| unit.clone());
        unit.state = state;
        self.add_revision(unit, self.change_set.as_ref().map(|it| it.id.clone()).unwrap_or_default());
        Ok(true)
    }

    fn add_revision(&mut self, unit: &mut Unit, change_set: String) {
        unit.head_revision_num += 1;
        unit.last_change_description.clone_from(&self.description);
        unit.labels.extend(self.options.labels.clone());
        unit.annotations.extend(self.options.annotations.clone());
        unit.labels.remove(UPLOAD_SOURCE);
        unit.annotations.retain(|key, _| !UPLOAD_ANNOTATIONS.contains(&key.as_str()));
        if let Some(upload) = unit.state.upload.clone() {
            unit.labels.insert(UPLOAD_SOURCE.into(), upload.source);
            let values = [upload.resource, format!("sha256:{}", upload.base.0), upload.file];
            unit.annotations.extend(UPLOAD_ANNOTATIONS.map(String::from).into_iter().zip(values));
        }
        self.session.save(unit);
        self.session.add_revision(Revision {
            id: new_id(),
            unit: unit.id.clone(),
            revision_num: unit.head_revision_num,
            source: self.source.into(),
            description: self.description.clone(),
            user: self.session.access.user.clone(),
            subgroup: self.options.subgroup.clone(),
            change_set,
            created_at: self.session.now_text.clone(),
            state: unit.state.clone(),
        });
    }

    /// Updates what depends on the written Units, and marks them. Gives the ChangeSet that has them.
    pub fn finish(&mut self) -> Result<Option<ChangeSet>> {
        self.follow_links()?;
        let mut heads = Vec::new();
        for id in self.written.keys() {
            heads.push((id.clone(), self.session.get::<UnitFields>(id)?.head_revision_num));
        }
        if let Some(tag) = &self.tag {
            let marks = self.session.marks(&tag.id)?;
            if let Some((unit, number)) = self.written.values().find_map(|unit| Some((unit, marks.get(&unit.id)?))) {
                return Err(refused(format!("the Tag {} already marks revision {number} of {}", tag.slug, unit.slug)));
            }
            self.session.mark(&tag.id, heads.clone());
        }
        let Some(mut change_set) = self.change_set.clone().filter(|_| !heads.is_empty()) else { return Ok(None) };
        self.session.give_tags(&mut change_set)?;
        let started = self.session.marks(&change_set.start_tag)?;
        let starts = self.written.values().filter(|unit| !started.contains_key(&unit.id));
        self.session.mark(&change_set.start_tag, starts.map(|unit| (unit.id.clone(), unit.head_revision_num)));
        self.session.mark(&change_set.end_tag, heads);
        Ok(Some(change_set))
    }

    /// The list keys of the custom kinds whose CRDs are in the Space or in the command.
    fn schemas(&mut self, unit: &Unit) -> Result<Rc<Schemas>> {
        if let Some(known) = self.schemas.get(&unit.space) {
            return Ok(known.clone());
        }
        let schemas = Rc::new(self.session.schemas(&unit.space, &self.new_crds)?);
        Ok(self.schemas.entry(unit.space.clone()).or_insert(schemas).clone())
    }
}

impl Session<'_> {
    pub(crate) fn schemas(&mut self, space: &str, new_crds: &[forelook_yaml::Value]) -> Result<Schemas> {
        const CRD: &str = "CustomResourceDefinition";
        let mut units = self.units_by_source(space, |upload| upload.resource.contains(CRD))?;
        units.retain(|it| {
            it.format() == Format::Kubernetes && it.state.upload.as_ref().is_none_or(|it| it.resource.contains(CRD))
        });
        self.load_texts(units.iter().map(|unit| &unit.state.data))?;
        let mut crds = Vec::new();
        for unit in &units {
            let text = self.text(&unit.state.data)?;
            crds.extend(if text.contains(CRD) {
                forelook_merge::parse(Format::Kubernetes, &text)?
            } else {
                Vec::new()
            });
        }
        Ok(Schemas::of_crds(crds.iter().chain(new_crds).filter(|it| it["kind"].text() == CRD)))
    }

    pub(crate) fn reserved_tag(&mut self, space: &str, stem: &str) -> Result<String> {
        let mut tag = Tag::new(space, &self.free_slug::<TagFields>(space, stem)?, TagFields { is_reserved: true });
        self.save(&mut tag);
        Ok(tag.id)
    }

    /// Saves the ChangeSet, with Tags for its two ends if it lacks them.
    pub(crate) fn give_tags(&mut self, change_set: &mut ChangeSet) -> Result<()> {
        if change_set.start_tag.is_empty() {
            change_set.start_tag = self.reserved_tag(&change_set.space, &format!("{}-start", change_set.slug))?;
            change_set.end_tag = self.reserved_tag(&change_set.space, &format!("{}-end", change_set.slug))?;
        }
        self.save(change_set);
        Ok(())
    }
}

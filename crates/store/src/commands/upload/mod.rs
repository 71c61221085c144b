//! `variant upload`: makes a Space's Units, Links and Invocations match a bundle.

mod content;
mod entities;
mod links;
mod space;
mod units;

pub(super) use entities::follow_documents;
use forelook_bundle::{File, Part};
pub use links::LinkReport;

use super::{Action, UnitReport};
use crate::error::{Result, invalid, stale};
use crate::model::{Labels, choice, record};
use crate::sql::{Command, Session};
use crate::write::{WriteOptions, Writer};

const MAX_SOURCE_DESCRIPTION: usize = 512;

record! {
    pub struct Upload {
        pub files: Vec<UploadFile>,
        /// In place of files, an `oci://` bundle for a server to pull.
        pub pull: String,
        /// The inputs, as they were typed.
        pub inputs: Vec<String>,
        /// That of the manifest, if the files are one pulled bundle.
        pub digest: String,
        pub component: String,
        pub space: String,
        pub space_pattern: String,
        /// Those that have flags of their own, such as `Variant`.
        pub well_known_labels: Labels,
        pub space_labels: Labels,
        pub owner: String,
        pub source_name: String,
        pub namespace: String,
        pub creates_namespace: bool,
        pub target: String,
        pub backing_unit_space: String,
        pub options: WriteOptions,
        pub emptying: Emptying,
        pub dry_run: bool,
    }

    pub struct UploadFile {
        /// Relative to its input.
        pub path: String,
        /// As errors name it.
        pub shown: String,
        /// Text or, if it is not UTF-8, an array of its bytes.
        #[serde(with = "content")]
        #[schemars(with = "content::Content")]
        pub content: Vec<u8>,
    }

    pub struct UploadReport {
        pub dry_run: bool,
        /// Set if Units would be emptied without leave, and so nothing was written. It names this very plan.
        pub awaits_confirmation: Option<String>,
        pub source_name: String,
        pub source_digest: String,
        pub space: String,
        pub space_action: Action,
        pub units: Vec<UnitReport>,
        /// The new ones, and those that are gone.
        pub links: Vec<LinkReport>,
        pub removed_links: Vec<LinkReport>,
        pub broken_links: Vec<LinkReport>,
        pub unmatched_references: Vec<LinkReport>,
        pub skipped_secrets: Vec<String>,
        /// The `Owner` label, if the Component gets it.
        pub owner: String,
        pub notes: Vec<String>,
        pub change_set: String,
    }
}

choice! {
    /// Whether Units may be emptied.
    #[derive(Default)]
    pub enum Emptying {
        #[default]
        Ask,
        Allowed,
        /// Only if the plan is still the one of this name.
        Confirmed(String),
    }
}

impl Command for Upload {
    type Output = UploadReport;

    fn writes(&self) -> bool {
        !self.dry_run
    }

    fn run(&self, session: &mut Session) -> Result<UploadReport> {
        let mut report =
            UploadReport { dry_run: self.dry_run, source_digest: self.digest.clone(), ..UploadReport::default() };
        let mut space = self.space(session, &mut report)?;
        let source_name =
            &if self.source_name.is_empty() { space.label("Component") } else { &self.source_name }.to_owned();
        crate::names::check_slug("the source name", source_name)?;
        report.source_name.clone_from(source_name);
        let namespace = space.label("Namespace").to_owned();
        let bundle = self.split(&namespace)?;
        report.skipped_secrets =
            bundle.skipped_secrets.iter().map(|id| format!("Secret/{}", id.qualified_name())).collect();
        report.notes.extend(bundle.notes);
        let target = self.target_and_tag(session, &mut space, &mut report.notes)?;

        let mut writer = Writer::new(session, &space.id, "MergeExternal", &self.options)?;
        let mut inputs = self.inputs.join(", ");
        inputs.truncate(inputs.floor_char_boundary(MAX_SOURCE_DESCRIPTION));
        writer.record_as(&space.id, "upload", format!("Upload from {inputs}"))?;
        let crds = bundle.parts.iter().filter(|part| part.value["kind"].text() == "CustomResourceDefinition");
        writer.new_crds = crds.map(|part| part.value.clone()).collect();
        let mut supplier = units::Supplier::new(&mut writer, source_name, &space, &namespace, target, &bundle.parts)?;
        let placed = supplier.supply_all(&bundle.parts, &self.backing_unit_space)?;
        supplier.empty_the_rest()?;
        let (actions, notes) = supplier.finish();
        self.check_each_input(&bundle.parts, actions.iter().any(|(_, action)| *action == Action::Empty))?;
        report.notes.extend(notes);
        links::update(&mut writer, &space.id, &namespace, &placed, &mut report)?;
        report.notes.extend(follow_documents(&mut writer, &placed)?);

        let before =
            Vec::from_iter(writer.written.values().map(|unit| format!("{} {}", unit.slug, unit.head_revision_num)));
        let written = writer.report(&space.id, actions, self.dry_run)?;
        (report.units, report.change_set) = (written.units, written.change_set);
        self.record_input(session, &space.id, inputs, &mut report)?;
        self.confirm(session, before, report)
    }
}

impl Upload {
    /// Adds a bundle's files. `typed` is the input that named it.
    pub fn add_bundle(&mut self, typed: &str, bundle: forelook_source::bundle::Pulled) {
        for (path, content) in bundle.files.into_iter().filter(|(path, _)| forelook_bundle::is_uploaded(path)) {
            self.files.push(UploadFile { shown: format!("{typed}: {path}"), path, content: content.to_vec() });
        }
        if self.inputs.len() == 1 {
            self.digest = bundle.digest;
        }
    }

    fn split(&self, namespace: &str) -> Result<forelook_bundle::Bundle> {
        let file = |it: &UploadFile| File {
            name: it.path.clone(),
            shown: if it.shown.is_empty() { &it.path } else { &it.shown }.clone(),
            content: it.content.clone(),
        };
        let files = Vec::from_iter(self.files.iter().map(file));
        let bundle = forelook_bundle::split(&files, namespace, self.creates_namespace).map_err(invalid)?;
        let is_supplied = |part: &Part| !part.file.is_empty();
        if !bundle.parts.iter().any(is_supplied) {
            let what =
                if bundle.skipped_secrets.is_empty() { "nothing" } else { "only Secrets, which are never uploaded" };
            return Err(invalid(format!("the input holds {what}; did the command that made it fail?")));
        }
        Ok(bundle)
    }

    /// A file that was named and holds nothing must not empty what it used to supply.
    fn check_each_input(&self, parts: &[Part], empties: bool) -> Result<()> {
        // A message such as `Error: no such chart` is valid YAML too.
        let (doubtful, sound): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.identity == "AppConfig/stdin");
        let is_message = doubtful.iter().any(|part| part.text.to_lowercase().starts_with("error:"));
        let supplying: foldhash::HashSet<_> = sound.iter().map(|part| &part.shown).collect();
        let has_failed = |file: &&UploadFile| {
            let is_blank = || forelook_yaml::decode(&file.content).is_ok_and(|text| text.trim().is_empty());
            !supplying.contains(&file.shown)
                && self.inputs.contains(&file.shown)
                && (file.shown == "stdin" || is_blank())
        };
        match self.files.iter().find(has_failed).filter(|_| empties || is_message) {
            Some(file) => Err(invalid(format!("{} holds no resource; did the command that made it fail?", file.shown))),
            None => Ok(()),
        }
    }

    /// `before` has each written Unit with the revision that it was at.
    fn confirm(
        &self,
        session: &mut Session,
        mut before: Vec<String>,
        mut report: UploadReport,
    ) -> Result<UploadReport> {
        let empties = report.units.iter().any(|unit| unit.action == Action::Empty);
        before.sort();
        let plan = || crate::model::Digest::of(&before.join("\n")).0;
        match &self.emptying {
            Emptying::Ask if empties && !self.dry_run => {
                session.is_abandoned = true;
                (report.awaits_confirmation, report.change_set) = (Some(plan()), String::new());
            }
            Emptying::Confirmed(confirmed) if *confirmed != plan() => {
                let written = report.units.iter().filter(|unit| unit.action != Action::Unchanged);
                let now = Vec::from_iter(written.map(|unit| format!("{:?} {}", unit.action, unit.slug))).join(", ");
                return Err(stale(format!(
                    "the Space changed after the preview, so nothing was written; the upload would now be: {now}"
                )));
            }
            _ => {}
        }
        Ok(report)
    }
}

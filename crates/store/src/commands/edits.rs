//! Edits of Units: new data, an earlier revision, or a function.

use forelook_bundle::functions;
use forelook_merge::Format;

use super::save::{Patch, check_patches, patch};
use super::selection::{Moment, Selection};
use super::{Action, Written};
use crate::error::{Result, invalid, refused};
use crate::model::{Origin, State, TargetFields, UnitFields, choice, record};
use crate::names::check_slug;
use crate::sql::{Command, Session};
use crate::write::{WriteOptions, Writer};

record! {
    pub struct CreateUnit {
        pub space: String,
        pub slug: String,
        pub toolchain: String,
        pub data: String,
        pub target: String,
        pub options: WriteOptions,
    }

    pub struct UpdateUnits {
        pub selection: Selection,
        pub edit: UnitEdit,
        pub labels: Patch,
        pub annotations: Patch,
        pub options: WriteOptions,
        pub dry_run: bool,
    }

    pub struct RunFunction {
        pub selection: Selection,
        pub name: String,
        pub arguments: Vec<String>,
        pub options: WriteOptions,
        pub dry_run: bool,
    }
}

choice! {
    #[derive(Default)]
    pub enum UnitEdit {
        #[default]
        None,
        Data(String),
        Restore(String),
        /// Merges what its upstream Unit has now.
        Upgrade,
    }
}

impl Command for CreateUnit {
    type Output = Written;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<Written> {
        check_slug("the Unit", &self.slug)?;
        let space = session.space(&self.space)?.id;
        if session.with_slug::<UnitFields>(&space, &self.slug)?.is_some() {
            return Err(refused(format!("the Space {} already has a Unit {}", self.space, self.slug)));
        }
        if forelook_bundle::format_of_toolchain(&self.toolchain).is_none() {
            return Err(invalid(format!(
                "there is no toolchain {:?}; one is Kubernetes/YAML, another AppConfig/TOML",
                self.toolchain
            )));
        }
        let target =
            (!self.target.is_empty()).then(|| session.named::<TargetFields>(&space, &self.target)).transpose()?;
        let fields = UnitFields {
            toolchain_type: self.toolchain.clone(),
            target: target.map(|it| it.id).unwrap_or_default(),
            ..Default::default()
        };
        let mut writer = Writer::new(session, &space, "CreateUnit", &self.options)?;
        let mut unit = writer.create(&space, &self.slug, fields);
        writer.edit_from_file(&mut unit, &self.data)?;
        writer.report(&space, vec![(unit.id, Action::Create)], false)
    }
}

impl Command for UpdateUnits {
    type Output = Written;

    fn writes(&self) -> bool {
        !self.dry_run
    }

    fn run(&self, session: &mut Session) -> Result<Written> {
        check_patches(&self.labels, &self.annotations)?;
        let (space, units) = self.selection.read(session)?;
        let (source, moment) = match &self.edit {
            UnitEdit::Restore(name) => ("RestoreRevision", Some(Moment::parse(session, &space, name)?)),
            UnitEdit::Upgrade => ("UpgradeUnit", None),
            UnitEdit::Data(_) if self.selection.units.len() != 1 => {
                return Err(invalid("new data is for one Unit, by name"));
            }
            UnitEdit::Data(_) | UnitEdit::None => ("UpdateUnit", None),
        };
        let (mut writer, mut actions) = (Writer::new(session, &space, source, &self.options)?, Vec::new());
        for mut unit in units {
            patch(&mut unit.labels, &self.labels);
            patch(&mut unit.annotations, &self.annotations);
            let is_relabelled = writer.session.save(&mut unit);
            let mut action = if is_relabelled { Action::Update } else { Action::Unchanged };
            match (&self.edit, &moment) {
                (UnitEdit::Data(text), _) => writer.edit_from_file(&mut unit, text)?,
                (UnitEdit::Upgrade, _) => action = writer.upgrade(&mut unit, None)?,
                (UnitEdit::Restore(name), Some(moment)) => {
                    // Of many Units, those that a ChangeSet or a Tag does not mark stay as they are.
                    let is_named = !self.selection.units.is_empty();
                    let number = if is_named {
                        Some(moment.required(writer.session, &unit)?)
                    } else {
                        moment.of(writer.session, &unit)?
                    };
                    if let Some(number) = number {
                        // Guards stay, or else going back would be a way round them.
                        let state = State {
                            guards: unit.state.guards.clone(),
                            ..writer.session.revision(&unit.id, number)?.state
                        };
                        writer.ensure_cleared(&unit, &state.data)?;
                        writer.describe(format!("Restore {name}"));
                        writer.write(&mut unit, state)?;
                        writer.settled.insert(unit.id.clone());
                    }
                }
                _ => {}
            }
            actions.push((unit.id, action));
        }
        super::upload::follow_documents(&mut writer, &[])?;
        writer.report(&space, actions, self.dry_run)
    }
}

impl Command for RunFunction {
    type Output = Written;

    fn writes(&self) -> bool {
        !self.dry_run
    }

    fn run(&self, session: &mut Session) -> Result<Written> {
        functions::check(&self.name, &self.arguments).map_err(invalid)?;
        let (space, mut units) = self.selection.read(session)?;
        // An AppConfig Unit has to be named, since a path that is meant for objects would be added to it.
        units.retain(|unit| unit.format() == Format::Kubernetes || !self.selection.units.is_empty());
        session.load_texts(units.iter().map(|unit| &unit.state.data))?;
        let mut writer = Writer::new(session, &space, "Invoke", &self.options)?;
        writer.describe([std::slice::from_ref(&self.name), &self.arguments].concat().join(" "));
        for unit in &mut units {
            let old = writer.session.text(&unit.state.data)?;
            let new = functions::run(&self.name, &self.arguments, unit.format(), &old)
                .map_err(|error| invalid(error).about(&unit.slug))?;
            if new != *old {
                writer.edit(unit, &new, Origin::Edit)?;
            }
        }
        writer.report(&space, units.into_iter().map(|unit| (unit.id, Action::Unchanged)).collect(), self.dry_run)
    }
}

//! Releases: one revision of each Unit, fixed under a number.

use std::collections::BTreeMap;

use forelook_merge::Format;
use forelook_object::ObjectId;
use forelook_source::bundle::Image;
use forelook_yaml::Value;

use super::selection::Moment;
use crate::error::{Result, invalid, refused};
use crate::model::*;
use crate::names::{check_labels, check_slug};
use crate::sql::{Command, Session};

/// How many things a refusal names.
const MOST_NAMED: usize = 10;

record! {
    /// Records a Release, unless the last one has the same bundle, and gives the bundle to push.
    pub struct Publish {
        pub space: String,
        /// A Tag or a ChangeSet's boundary, in place of the heads.
        pub revision: String,
        /// Goes back to the Release of this number or, if that is empty, to the one before that which is current.
        pub rollback: Option<String>,
        /// `oci://HOST/REPOSITORY`, in place of the Space's release Target.
        pub destination: String,
        pub bundle_base_name: String,
        pub allows_removal: bool,
        pub description: String,
        pub labels: Labels,
        pub dry_run: bool,
    }

    pub struct Published {
        pub dry_run: bool,
        pub space: String,
        pub release_num: i64,
        pub is_new: bool,
        pub restored_release_num: i64,
        pub digest: String,
        /// Empty if there is no Target with a URL.
        pub destination: String,
        pub bundle_base_name: String,
        /// The objects of the last Release that this one lacks.
        pub withdrawn: Vec<String>,
        /// By file name.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub files: BTreeMap<String, String>,
    }

    /// What a Space would release now, and what it last did.
    pub struct SpaceObjects {
        pub space: String,
    }

    pub struct Bundle {
        pub space: String,
        pub namespace: String,
        pub files: BTreeMap<String, String>,
        pub last_released: BTreeMap<String, String>,
    }
}

pub(super) fn slug_of(number: i64) -> String {
    format!("release-{number}")
}

/// The bundle of a Release's files, as it is recorded, pushed and served.
pub fn image_of(base_name: &str, files: &BTreeMap<String, String>) -> Image {
    forelook_source::bundle::pack(base_name, &Vec::from_iter(files.iter().map(|(name, text)| (name.clone(), &**text))))
}

/// Each Unit with one of its revisions.
type Snapshot = Vec<(Unit, i64, State)>;

impl Session<'_> {
    fn snapshot(&mut self, space: &str, moment: &str) -> Result<Snapshot> {
        let units = self.all::<UnitFields>(space)?;
        let numbers = Moment::parse(self, space, moment)?.snapshot(self, &units)?;
        let with_state = |(unit, number): (Unit, i64)| {
            let state = self.state_at(&unit, number)?;
            Ok((unit, number, state))
        };
        units.into_iter().zip(numbers).map(with_state).collect()
    }

    /// A file for each Kubernetes Unit that is not empty.
    fn files(&mut self, snapshot: &Snapshot) -> Result<BTreeMap<String, String>> {
        let released =
            || snapshot.iter().filter(|(unit, _, state)| unit.format() == Format::Kubernetes && !state.data.is_empty());
        self.load_texts(released().map(|(.., state)| &state.data))?;
        // Under kustomize's own name, a file would be taken for the list of all the others.
        let name =
            |slug: &str| format!("{slug}{}.yaml", if slug.eq_ignore_ascii_case("kustomization") { "_" } else { "" });
        released().map(|(unit, _, state)| Ok((name(&unit.slug), self.text(&state.data)?.to_string()))).collect()
    }

    /// There are none for the number 0.
    pub(super) fn released_files(&mut self, space: &str, number: i64) -> Result<BTreeMap<String, String>> {
        let snapshot = (number > 0).then(|| self.snapshot(space, &format!("Release:{number}")));
        self.files(&snapshot.transpose()?.unwrap_or_default())
    }
}

impl Command for SpaceObjects {
    type Output = Bundle;

    fn run(&self, session: &mut Session) -> Result<Bundle> {
        let space = session.space(&self.space)?;
        let heads = session.snapshot(&space.id, "")?;
        let (files, last_released) =
            (session.files(&heads)?, session.released_files(&space.id, space.last_release_num)?);
        Ok(Bundle { namespace: space.label("Namespace").into(), space: space.slug, files, last_released })
    }
}

impl Command for Publish {
    type Output = Published;

    fn writes(&self) -> bool {
        !self.dry_run
    }

    fn run(&self, session: &mut Session) -> Result<Published> {
        check_labels(&self.labels).and(crate::names::check_description(&self.description))?;
        let mut space = session.space(&self.space)?;
        let destination = self.destination(session, &space)?;
        let last = (space.last_release_num > 0)
            .then(|| session.release(&space.id, &space.last_release_num.to_string()))
            .transpose()?;
        // Each rollback goes further back, and never forward to the Release that was withdrawn.
        let first_num =
            |it: &Release| if it.restored_release_num > 0 { it.restored_release_num } else { it.release_num };
        let earlier =
            self.rollback.as_ref().map(|number| match (number.as_str(), last.as_ref().map_or(0, first_num)) {
                ("", ..=1) => Err(refused(format!("{} has no earlier Release to go back to", space.slug))),
                ("", last) => session.release(&space.id, &(last - 1).to_string()),
                (number, _) => session.release(&space.id, number),
            });
        let earlier = earlier.transpose()?;
        let moment = earlier.as_ref().map_or_else(|| self.revision.clone(), |it| format!("Release:{}", it.release_num));
        let snapshot = session.snapshot(&space.id, &moment)?;
        let files = session.files(&snapshot)?;
        if earlier.is_none() {
            check_ready(session, &space, &snapshot)?;
        }
        let withdrawn = self.withdrawn(&space, &session.released_files(&space.id, space.last_release_num)?, &files)?;

        let names = [
            Some(&self.bundle_base_name),
            earlier.as_ref().or(last.as_ref()).map(|it| &it.bundle_base_name),
            Some(&space.slug),
        ];
        let bundle_base_name = names.into_iter().flatten().find(|name| !name.is_empty()).cloned().unwrap_or_default();
        check_slug("--bundle-base-name", &bundle_base_name)?;
        let Image { digest, mut blobs, .. } = image_of(&bundle_base_name, &files);
        let restored_release_num = earlier.as_ref().map_or(0, first_num);
        let is_new = last.is_none_or(|last| last.digest != digest);
        if is_new {
            space.last_release_num += 1;
            let description = earlier
                .filter(|_| self.description.is_empty())
                .map_or_else(|| self.description.clone(), |it| format!("Back to Release {}", it.release_num));
            let fields = ReleaseFields {
                digest: digest.clone(),
                layer_digest: blobs.pop().unwrap_or_default().0,
                restored_release_num,
                bundle_base_name: bundle_base_name.clone(),
                description,
                ..Default::default()
            };
            self.record(session, &mut space, fields, snapshot)?;
        }
        let (dry_run, release_num) = (self.dry_run, space.last_release_num);
        Ok(Published {
            dry_run,
            restored_release_num,
            space: space.slug,
            release_num,
            is_new,
            digest,
            destination,
            bundle_base_name,
            withdrawn,
            files,
        })
    }
}

impl Publish {
    fn destination(&self, session: &mut Session, space: &Space) -> Result<String> {
        let url = match session.with_id::<TargetFields>(&space.release_target)? {
            _ if !self.destination.is_empty() => self.destination.clone(),
            target => target.map(|target| target.fields.url).unwrap_or_default(),
        };
        check_destination(&url).map(|()| url)
    }

    fn record(
        &self,
        session: &mut Session,
        space: &mut Space,
        fields: ReleaseFields,
        snapshot: Snapshot,
    ) -> Result<()> {
        let (release_num, slug) = (space.last_release_num, slug_of(space.last_release_num));
        let tag = session.reserved_tag(&space.id, &slug)?;
        session.mark(&tag, snapshot.iter().map(|(unit, number, _)| (unit.id.clone(), *number)));
        for (mut unit, number, _) in snapshot {
            unit.last_released_revision_num = number;
            session.save(&mut unit);
        }
        session.save(&mut Release {
            labels: self.labels.clone(),
            ..Release::new(&space.id, &slug, ReleaseFields { release_num, tag, ..fields })
        });
        session.save(space);
        Ok(())
    }

    /// What the cluster would delete. It takes leave if that holds data, or is everything.
    fn withdrawn(
        &self,
        space: &Space,
        old: &BTreeMap<String, String>,
        new: &BTreeMap<String, String>,
    ) -> Result<Vec<String>> {
        let (old, new) = (objects(space, old)?, objects(space, new)?);
        // An empty Release that is recorded can be pushed again.
        let may_be_empty = if old.is_empty() { space.last_release_num > 0 } else { self.allows_removal };
        if new.is_empty() && !may_be_empty {
            let advice = if old.is_empty() { "" } else { "; --allow-removal withdraws everything" };
            return Err(refused(format!("{} has nothing to release{advice}", space.slug)));
        }
        let gone = Vec::from_iter(
            old.iter().filter(|(identity, _)| !new.contains_key(*identity)).map(|(_, (_, object))| object),
        );
        let name = |object: &&Value| ObjectId::of(object).to_string();
        let at_stake = Vec::from_iter(
            gone.iter().filter(|object| !self.allows_removal && forelook_diff::holds_data(object)).map(name),
        );
        refuse_any(&at_stake, "this withdraws what holds data, which takes --allow-removal")?;
        Ok(gone.iter().map(name).collect())
    }
}

/// A Target's URL names a repository. Its tags are the Releases' to set.
pub(super) fn check_destination(url: &str) -> Result<()> {
    match url.rsplit('/').next().is_some_and(|name| name.contains([':', '@'])) {
        _ if url.is_empty() => Ok(()),
        true => Err(invalid("expected oci://HOST/REPOSITORY, with no tag or digest")),
        false => forelook_source::bundle::check_reference(url).map_err(invalid),
    }
}

/// By identity, each with its file.
fn objects<'f>(space: &Space, files: &'f BTreeMap<String, String>) -> Result<BTreeMap<String, (&'f str, Value)>> {
    let mut objects = BTreeMap::new();
    for (name, text) in files {
        for object in forelook_merge::parse(Format::Kubernetes, text)? {
            let (id, name) = (ObjectId::of(&object), name.trim_end_matches(".yaml"));
            if let Some((other, _)) =
                objects.insert(forelook_bundle::identity(&object, space.label("Namespace")), (name, object))
            {
                return Err(refused(format!("the Units {other} and {name} both hold {id}; empty one of them")));
            }
        }
    }
    Ok(objects)
}

fn check_ready(session: &mut Session, space: &Space, snapshot: &Snapshot) -> Result<()> {
    let open = session.all::<ChangeSetFields>(&space.id)?.into_iter().filter(|it| it.state == "Open").map(|it| it.slug);
    refuse_any(&Vec::from_iter(open), "a ChangeSet is open; close it with `forelook changeset update --close`")?;
    let (mut conflicted, mut unfilled) = (Vec::new(), Vec::new());
    for (unit, _, state) in snapshot {
        conflicted.extend((!state.conflicts.is_empty()).then(|| unit.slug.clone()));
        if unit.format() == Format::Kubernetes {
            let places = forelook_bundle::placeholders(Format::Kubernetes, &session.text(&state.data)?);
            unfilled.extend(places.iter().map(|place| format!("{} {place}", unit.slug)));
        }
    }
    refuse_any(&conflicted, "conflicts are open; `forelook unit conflicts` applies or dismisses them")?;
    refuse_any(&unfilled, "placeholders are not filled in")
}

fn refuse_any(things: &[String], why: &str) -> Result<()> {
    match things.len().saturating_sub(MOST_NAMED) {
        _ if things.is_empty() => Ok(()),
        0 => Err(refused(format!("{why}: {}", things.join(", ")))),
        more => Err(refused(format!("{why}: {} and {more} more", things[..MOST_NAMED].join(", ")))),
    }
}

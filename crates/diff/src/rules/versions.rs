//! Charts and images, old to new.

use std::collections::BTreeMap;

use forelook_golang::semver::Version;
use forelook_object::{Image, ObjectId, Producer, images};

use super::Examiner;
use crate::compare::delta::Delta;
use crate::compare::roster::shown_id;
use crate::format::words::{short_id, some_of};
use crate::mask::{SECRET, mask};
use crate::report::{Consequence, ConsequenceKind, VersionChange};

/// A first number this large is a year or a build number, which promises nothing.
const FIRST_CALENDAR_VERSION: u64 = 1000;

/// `sha256:` and twelve digits.
const SHORT_DIGEST_LENGTH: usize = 19;

impl VersionChange {
    fn new(artifact: &'static str, names: [&str; 2], [old, new]: [String; 2]) -> Self {
        if names[0] != names[1] {
            let new = format!("{} {new}", names[1]);
            return Self { artifact, name: names[0].into(), old, new, is_major: false, is_downgrade: false };
        }
        let (is_major, is_downgrade) = match [&old, &new].map(|version| release_of(version)) {
            [Some(old), Some(new)] => {
                (old.0[0] < new.0[0] && new.0[0] < FIRST_CALENDAR_VERSION, is_downgrade(old, new))
            }
            _ => (false, false),
        };
        Self { artifact, name: names[0].into(), old, new, is_major, is_downgrade }
    }
}

/// The numbers of a version, and how many of them are written.
fn release_of(text: &str) -> Option<([u64; 3], usize)> {
    let core = text.split(['-', '+', '_', '@']).next()?;
    let written = core.split('.').count().min(3);
    let version = Version::parse(&core.split('.').take(written).collect::<Vec<_>>().join(".")).ok()?;
    // A lone large number may be a commit that happens to have no letters.
    (written > 1 || version.major < FIRST_CALENDAR_VERSION)
        .then_some(([version.major, version.minor, version.patch], written))
}

/// `16` floats, so it is not older than `16.4`.
fn is_downgrade(old: ([u64; 3], usize), new: ([u64; 3], usize)) -> bool {
    let shared = old.1.min(new.1);
    new.0[..shared] < old.0[..shared]
}

/// The tags of two references, with the start of each digest where tags do not tell the whole change.
pub fn image_versions(old: Image, new: Image) -> [String; 2] {
    let are_tags_enough = old.tag != new.tag && old.digest.is_some() == new.digest.is_some();
    let short = |image: Image<'_>| image.digest.map(|digest| digest[..SHORT_DIGEST_LENGTH].to_owned());
    [old, new].map(|image| {
        let digest = if short(old) == short(new) { image.digest.map(String::from) } else { short(image) };
        match (image.tag, digest) {
            (Some(tag), Some(digest)) if !are_tags_enough => format!("{tag}@{digest}"),
            (Some(tag), _) => tag.into(),
            (None, digest) => digest.unwrap_or_else(|| "latest".into()),
        }
    })
}

/// The change of chart between two sides of a release.
pub fn chart_change(sides: [&Producer; 2]) -> Option<VersionChange> {
    let [old, new] = [sides[0].release.as_ref()?, sides[1].release.as_ref()?];
    if (&old.chart, &old.version) == (&new.chart, &new.version) {
        return None;
    }
    let is_secret =
        |field| sides.iter().any(|side| mask(&side.declaration)["spec"]["chart"]["spec"][field].text() == SECRET.same);
    let names = if is_secret("chart") { [SECRET.same; 2] } else { [old.chart.as_str(), new.chart.as_str()] };
    let versions = if is_secret("version") { SECRET.changed } else { [old.version.as_str(), new.version.as_str()] };
    Some(VersionChange::new("chart", names, versions.map(String::from)))
}

fn image_changes(delta: &Delta) -> Vec<VersionChange> {
    let Some([old, new]) = delta.both().map(|sides| sides.map(images)) else { return Vec::new() };
    let [mut gone, come]: [Vec<Image>; 2] =
        [old.difference(&new), new.difference(&old)].map(|only| only.filter_map(|text| Image::parse(text)).collect());
    let is_one_for_one = gone.len() == 1 && come.len() == 1 && old.len() == new.len();
    let replace = |new: Image| {
        let old = gone.remove(gone.iter().position(|old| is_one_for_one || old.repository == new.repository)?);
        Some(VersionChange::new("image", [old.repository, new.repository], image_versions(old, new)))
    };
    come.into_iter().filter_map(replace).collect()
}

impl Examiner<'_, '_> {
    pub(super) fn versions(&mut self, deltas: &[Delta]) {
        let mut users: BTreeMap<VersionChange, Vec<ObjectId>> = BTreeMap::new();
        for (release, chart) in &self.findings.charts {
            users.entry(chart.clone()).or_default().push(shown_id(release));
        }
        // A producer's declaration only passes images on to the objects that it renders.
        let is_user = |delta: &&Delta| delta.caveat.is_none() && self.roster.head.producer(&delta.latest.id).is_none();
        for delta in deltas.iter().filter(is_user) {
            image_changes(delta).into_iter().for_each(|image| users.entry(image).or_default().push(delta.id.clone()));
        }
        for (version, subjects) in users {
            let kinds =
                [(version.is_major, ConsequenceKind::Major), (version.is_downgrade, ConsequenceKind::Downgrade)];
            for (_, kind) in kinds.into_iter().filter(|(applies, _)| *applies) {
                let message =
                    format!("{version} in {}", some_of(&subjects.iter().map(short_id).collect::<Vec<_>>(), 2));
                self.report(Consequence {
                    subjects: subjects.clone(),
                    ..Consequence::new(kind, &subjects[0], message)
                });
            }
            self.findings.versions.push(version);
        }
    }
}

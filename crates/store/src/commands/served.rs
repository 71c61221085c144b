//! Releases, as a registry serves them.

use forelook_source::bundle::Image;

use crate::error::{Result, not_found, storage};
use crate::model::{Release, ReleaseFields};
use crate::sql::{Command, Session};

pub struct FindRelease {
    pub space: String,
    /// `latest`, a number, or the digest of a manifest or of a layer.
    pub reference: String,
}

/// Builds the bundle again, from the revisions that the Release marks.
pub struct ReleaseImage(pub Release);

/// Those of this Space, which are numbered from 1.
pub struct CountReleases(pub String);

impl Command for CountReleases {
    type Output = i64;

    fn run(&self, session: &mut Session) -> Result<i64> {
        Ok(session.space(&self.0)?.last_release_num)
    }
}

impl Command for FindRelease {
    type Output = Release;

    fn run(&self, session: &mut Session) -> Result<Release> {
        let space = session.space(&self.space)?;
        match self.reference.as_str() {
            "latest" if space.last_release_num == 0 => Err(not_found(format!("{} has no Release", space.slug))),
            "latest" => session.release(&space.id, &space.last_release_num.to_string()),
            digest if digest.contains(':') => {
                let mut all = session.all::<ReleaseFields>(&space.id)?.into_iter();
                let found = all.find(|release| release.digest == digest || release.layer_digest == digest);
                found.ok_or_else(|| not_found(format!("no Release of {} has {digest}", space.slug)))
            }
            number if number.parse::<u32>().is_ok() => session.release(&space.id, number),
            // An ID could be that of another Space's Release.
            tag => {
                Err(not_found(format!("{} has no tag {tag}; its tags are Releases' numbers, and latest", space.slug)))
            }
        }
    }
}

impl Command for ReleaseImage {
    type Output = Image;

    fn run(&self, session: &mut Session) -> Result<Image> {
        session.check_access(&self.0)?;
        let files = session.released_files(&self.0.space, self.0.release_num)?;
        let image = super::image_of(&self.0.bundle_base_name, &files);
        // A cluster would prune whatever a wrong bundle lacks.
        match image.digest == self.0.digest {
            true => Ok(image),
            false => Err(storage(format!("Release {} no longer gives the bundle that it was", self.0.release_num))),
        }
    }
}

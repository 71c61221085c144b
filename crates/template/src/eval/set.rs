//! The templates that can call one another.

use crate::syntax::Body;
use crate::{Template, Text};

/// Named files and what they define. Of two definitions the later wins, unless it is blank.
#[derive(Default)]
pub struct Set<'t> {
    bodies: foldhash::HashMap<Text, Entry<'t>>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'t> {
    pub file: &'t str,
    pub template: &'t Template,
    pub body: &'t Body,
}

impl<'t> Set<'t> {
    pub fn add(&mut self, file: &'t str, template: &'t Template) {
        let definitions = template.definitions.iter().map(|(name, body)| (name.clone(), body));
        for (name, body) in definitions.chain([(file.as_bytes().into(), &template.top)]) {
            let entry = Entry { file, template, body };
            let current = self.bodies.entry(name).or_insert(entry);
            if !body.is_blank {
                *current = entry;
            }
        }
    }

    pub(super) fn get(&self, name: &[u8]) -> Option<Entry<'t>> {
        self.bodies.get(name).copied()
    }
}

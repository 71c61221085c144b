//! Seeded sequences of uploads and edits, with every promise checked after each upload.

use std::collections::BTreeMap;

use forelook_store::Store;
use forelook_store::commands::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::bundles::*;

#[derive(Debug, Clone)]
enum Step {
    Upload(Source),
    /// With no value, the key is removed.
    Edit(&'static str, String, Option<String>),
}

fn step() -> impl Strategy<Value = Step> {
    let slug = || prop::sample::select(&SLUGS[..]);
    let (key, value) = (|| (0..3).prop_map(|n| format!("k{n}")), || (0..3).prop_map(|n| format!("v{n}")));
    let units = prop::collection::vec((slug(), prop::collection::btree_map(key(), value(), 0..4)), 4..24);
    prop_oneof![
        1 => units.prop_map(|units| Step::Upload(units.into_iter().collect())),
        3 => (slug(), key(), prop::option::weighted(0.8, value())).prop_map(|(slug, key, value)| Step::Edit(slug, key, value)),
    ]
}

struct Scene {
    store: Store,
    source: Source,
    /// The edits that differ from the source, by Unit and key.
    edits: BTreeMap<(&'static str, String), Option<String>>,
    /// Every Unit that was ever edited.
    edited: Vec<&'static str>,
}

impl Scene {
    fn data(&mut self, slug: &str) -> String {
        self.store.run(&Data { space: SPACE.into(), unit: slug.into(), ..Data::default() }).unwrap().data
    }

    fn entries(&mut self, slug: &str) -> Option<Entries> {
        let text = self.data(slug);
        (!text.is_empty()).then(|| entries_of(slug, &forelook_merge::parse(format_of(slug), &text).unwrap()[0]))
    }

    /// All that a revision holds, of each Unit that holds anything.
    fn state(&mut self) -> BTreeMap<String, (String, [serde_json::Value; 3])> {
        let units = self.store.run(&List::default()).unwrap().items;
        let held = units.iter().filter(|unit| unit["IsEmpty"] == false || unit["Conflicts"] != serde_json::json!([]));
        let entry = |unit: &serde_json::Value| {
            let slug = unit["Slug"].as_str().unwrap();
            (slug.into(), (self.data(slug), ["Upload", "Conflicts", "Rendering"].map(|key| unit[key].clone())))
        };
        held.map(entry).collect()
    }

    fn export(&mut self) -> String {
        self.store.run(&Export {}).unwrap()
    }

    fn update(&mut self, selection: Selection, edit: UnitEdit) {
        self.store.run(&UpdateUnits { selection, edit, ..UpdateUnits::default() }).unwrap();
    }

    fn edit(&mut self, slug: &'static str, key: String, value: Option<String>) {
        let Some(source) = self.source.get(slug).map(|entries| entries.get(&key).cloned()) else { return };
        let mut entries = self.entries(slug).expect("the source has it");
        if entries.get(&key) == value.as_ref() {
            return;
        }
        entries.remove(&key);
        entries.extend(value.clone().map(|value| (key.clone(), value)));
        let selection = Selection { space: SPACE.into(), units: vec![slug.into()], ..Selection::default() };
        self.update(selection, UnitEdit::Data(text_of(slug, &entries)));
        self.edited.push(slug);
        self.edits.remove(&(slug, key.clone()));
        self.edits.extend((value != source).then_some(((slug, key), value)));
    }

    fn upload(&mut self, bundle: Source) {
        let (upload, before, stored) = (upload_of(&bundle), self.state(), self.export());
        let preview = self.store.run(&Upload { dry_run: true, ..upload.clone() }).unwrap();
        assert!(self.export() == stored, "a dry run writes nothing");
        let report = self.store.run(&upload).unwrap();
        let actions = |report: &UploadReport| {
            Vec::from_iter(report.units.iter().map(|unit| (unit.slug.clone(), unit.action, unit.conflicts.clone())))
        };
        assert_eq!((actions(&preview), &preview.links), (actions(&report), &report.links), "a dry run foretells");
        let (after, stored) = (self.state(), self.export());

        let repeat = self.store.run(&upload).unwrap();
        assert!(repeat.units.iter().all(|unit| unit.action == Action::Unchanged));
        assert!(self.export() == stored, "a repeat writes nothing");

        if !report.change_set.is_empty() {
            let filter = "Labels.UploadSource = 'shop'".into();
            let restore = UnitEdit::Restore(format!("Before:ChangeSet:{}", report.change_set));
            self.update(Selection { space: SPACE.into(), filter, ..Selection::default() }, restore);
            assert_eq!(self.state(), before, "a revert restores every byte");
            self.store.run(&upload).unwrap();
            assert_eq!(self.state(), after, "upload, revert, upload is upload");
        }
        self.source = bundle;
        self.check_edits_survive();
        self.check_the_rest_follows_the_source(&report);
    }

    fn check_edits_survive(&mut self) {
        let all =
            Conflicts { selection: Selection { space: SPACE.into(), ..Selection::default() }, ..Conflicts::default() };
        let conflicts = self.store.run(&all).unwrap().conflicts;
        for ((slug, key), value) in std::mem::take(&mut self.edits) {
            if self.entries(slug).is_some_and(|entries| entries.get(&key) == value.as_ref()) {
                // Once the source agrees, the value is the source's again.
                self.edits.extend((self.source[slug].get(&key) != value.as_ref()).then_some(((slug, key), value)));
                continue;
            }
            let holds_it = |conflict: &&forelook_store::ConflictView| {
                let has_value = value.as_ref().is_none_or(|value| conflict.withheld.to_string().contains(value));
                conflict.unit == slug && has_value && conflict.edits.iter().any(|path| path.contains(&key))
            };
            assert!(!self.source.contains_key(slug), "{slug} has lost {key}");
            assert!(conflicts.iter().any(|it| holds_it(&it)), "no conflict has {key} of {slug}: {conflicts:#?}");
        }
    }

    fn check_the_rest_follows_the_source(&mut self, report: &UploadReport) {
        for (slug, source) in self.source.clone() {
            if !self.edited.contains(&slug) {
                assert_eq!(self.data(slug), text_of(slug, &source), "with no edit, a Unit is its source");
            }
            let mut expected = source;
            for ((_, key), value) in self.edits.iter().filter(|((unit, _), _)| *unit == slug) {
                expected.remove(key);
                expected.extend(value.clone().map(|value| (key.clone(), value)));
            }
            assert_eq!(self.entries(slug), Some(expected), "{slug} in {report:#?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn uploads_keep_their_promises(steps in prop::collection::vec(step(), 8..28)) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&forelook_store::testing::new_location(folder.path())).unwrap();
        let mut scene = Scene { store, source: Source::new(), edits: BTreeMap::new(), edited: Vec::new() };
        for step in steps {
            match step {
                Step::Upload(bundle) => scene.upload(bundle),
                Step::Edit(slug, key, value) => scene.edit(slug, key, value),
            }
        }
    }
}

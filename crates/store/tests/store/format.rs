//! Each fixture is a store that a release wrote, beside its export. Neither ever changes.

use std::path::{Path, PathBuf};

use forelook_store::commands::*;
use forelook_store::{Error, FORMAT_VERSION, Location, Store};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn open(file: &Path) -> Result<Store, Error> {
    Store::open(&Location::File(file.into()))
}

fn copy_of(version: i64) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a store?#%20.db");
    std::fs::copy(fixture(&format!("{version}.db")), &file).unwrap();
    (folder, file)
}

/// What the first fixture holds, read through the commands, and that a merge goes on from it.
fn check_whole(mut store: Store) {
    let count =
        |store: &mut Store, entity_type| store.run(&List { entity_type, ..List::default() }).unwrap().items.len();
    let types = [EntityType::Component, EntityType::Space, EntityType::Unit, EntityType::Link, EntityType::Invocation];
    assert_eq!(types.map(|it| count(&mut store, it)), [1, 2, 14, 19, 2]);
    let types = [EntityType::ChangeSet, EntityType::Tag, EntityType::Target, EntityType::Release];
    assert_eq!(types.map(|it| count(&mut store, it)), [2, 6, 1, 1]);
    let data = |store: &mut Store, unit: &str, revision: &str| {
        store.run(&Data { unit: unit.into(), revision: revision.into(), ..Data::default() }).unwrap().data
    };
    assert!(data(&mut store, "shop-base/web", "Tag:first").contains("replicas: 2 # for now\n"));
    assert!(data(&mut store, "shop-base/web", "").contains("replicas: 5 # for now\n"));
    assert_eq!(data(&mut store, "shop-base/limits", ""), "");
    let web = store.run(&Get { reference: "shop-base/web".into(), ..Get::default() }).unwrap();
    assert_eq!(web["Guards"][0]["Key"], "team");
    assert!(store.run(&Publish { space: "shop-prod".into(), ..Publish::default() }).is_ok_and(|it| !it.is_new));

    let selection = Selection { space: "shop-base".into(), ..Selection::default() };
    let apply = Conflicts { selection, resolution: Some(Resolution::Apply), ..Conflicts::default() };
    assert_eq!(store.run(&apply).unwrap().conflicts.len(), 2);
    assert_eq!(data(&mut store, "shop-base/limits", ""), "# Größe\nsize = 9\n");
    store.run(&Promote { space: "shop-prod".into(), ..Promote::default() }).unwrap();
    assert!(data(&mut store, "shop-prod/web", "").contains("replicas: 3 # for now\n"));
}

#[test]
fn a_store_of_every_version_opens_whole() {
    for version in 1..=FORMAT_VERSION {
        check_whole(open(&copy_of(version).1).unwrap());
    }
}

#[test]
fn an_export_of_every_version_imports_whole() {
    for version in 1..=FORMAT_VERSION {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(&forelook_store::testing::new_location(folder.path())).unwrap();
        store.run(&Import { backup: std::fs::read_to_string(fixture(&format!("{version}.yaml"))).unwrap() }).unwrap();
        let exported = open(&copy_of(version).1).unwrap().run(&Export {}).unwrap();
        assert!(store.run(&Export {}).unwrap() == exported, "the file and its export hold the same");
        check_whole(store);
    }
}

#[test]
fn a_newer_store_is_refused_untouched() {
    use sqlx::Connection;
    let (_folder, copy) = copy_of(FORMAT_VERSION);
    let file = copy.with_file_name("newer.db");
    std::fs::rename(copy, &file).unwrap();
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
        let mut database = sqlx::SqliteConnection::connect(&format!("sqlite:{}", file.display())).await.unwrap();
        sqlx::raw_sql("UPDATE store SET version = version + 1").execute(&mut database).await.unwrap();
        database.close().await.unwrap();
    });
    let bytes = std::fs::read(&file).unwrap();
    assert!(open(&file).err().unwrap().message.ends_with("upgrade forelook"));
    assert!(std::fs::read(&file).unwrap() == bytes);
}

#[test]
fn a_file_that_is_no_store_is_left_alone() {
    let (_folder, file) = copy_of(FORMAT_VERSION);
    std::fs::write(&file, "kind: ConfigMap\n").unwrap();
    assert!(open(&file).err().unwrap().message.contains("not a database"));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "kind: ConfigMap\n");
}

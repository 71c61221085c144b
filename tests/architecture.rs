//! The crates depend on each other as the table in docs/architecture.md says.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

#[test]
fn each_crate_uses_just_the_crates_in_its_row_which_are_all_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Crate |")).take_while(|line| !line.is_empty());
    let mut above = BTreeSet::new();
    for row in rows.skip(2) {
        let cells: Vec<&str> = row.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        let (name, listed) = (cells[1], BTreeSet::from_iter(cells[3].split_terminator(", ")));
        let manifest = fs::read_to_string(root.join("crates").join(name).join("Cargo.toml")).unwrap();
        let section = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
        let used = section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.strip_prefix("forelook-"));
        let used: BTreeSet<&str> = used.filter_map(|rest| rest.split(['.', ' ']).next()).collect();
        assert_eq!(used, listed, "what `{name}` uses");
        assert!(listed.iter().all(|other| above.contains(*other)), "`{name}` uses a crate below it");
        above.insert(name.to_owned());
    }
    let folders = fs::read_dir(root.join("crates")).unwrap();
    assert_eq!(above, folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect());
}

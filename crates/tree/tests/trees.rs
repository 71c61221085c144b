use std::path::Path;
use std::process::Command;

use forelook_tree::git::Repository;
use forelook_tree::{Changes, Error, Files, Kind, Recorder, archive};

fn write(root: &Path, path: &str, content: &str) {
    std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    std::fs::write(root.join(path), content).unwrap();
}

fn git(root: &Path, arguments: &str) {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"];
    let output = Command::new("git").current_dir(root).args(identity).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn repository(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, content)| write(root.path(), path, content));
    ["init -q -b main", "add -A", "commit -qm first"].into_iter().for_each(|step| git(root.path(), step));
    root
}

/// The paths at which the working tree differs from `HEAD`, found both by comparing and by reading everything.
fn changes(root: &Path) -> Vec<String> {
    let repository = Repository::enclosing(root).unwrap().unwrap();
    let base = repository.commit_files(repository.resolve("HEAD").unwrap()).unwrap();
    let (head, recorder) = (repository.checkout_files().unwrap(), Recorder::default());
    let changes = std::sync::Arc::new(Changes::between(&base, &head).unwrap());
    let changed = changes.files().to_vec();
    let content =
        |files: &Files| Vec::from_iter(files.walk("").unwrap().into_iter().map(|path| (files.read(&path), path)));
    assert_eq!(content(&changes.sharing(&base, &head)), content(&base));
    let recorded = head.recorded_by(&recorder);
    recorded.walk("").unwrap().iter().for_each(|path| drop(recorded.read(path).unwrap()));
    assert_eq!(recorder.take().differences(&head, &base), changed);
    changed
}

#[test]
fn edits_and_untracked_files_count_and_ignored_ones_do_not() {
    let root = repository(&[(".gitignore", "*.log\nbuild/\n"), ("a/one", "1"), ("a/two", "2"), ("a.b", "")]);
    assert_eq!(changes(root.path()), [""; 0]);
    ["a/one", "a/new", "a/debug.log", "build/out"].into_iter().for_each(|path| write(root.path(), path, "9"));
    std::fs::remove_file(root.path().join("a/two")).unwrap();
    assert_eq!(changes(root.path()), ["a/new", "a/one", "a/two"]);
    let files = Repository::open(root.path()).unwrap().checkout_files().unwrap();
    assert!(files.read("a/debug.log").unwrap_err().to_string().contains("Git ignores it"));
}

#[test]
fn same_size_and_time_with_other_content_is_a_change() {
    let root = repository(&[("file", "one")]);
    let time = root.path().join("file").metadata().unwrap().modified().unwrap();
    write(root.path(), "file", "two");
    std::fs::File::options().write(true).open(root.path().join("file")).unwrap().set_modified(time).unwrap();
    assert_eq!(changes(root.path()), ["file"]);
}

#[test]
fn converted_line_endings_are_no_change() {
    let root = repository(&[("same", "a\nb\n"), ("edited", "a\n")]);
    git(root.path(), "config core.autocrlf true");
    write(root.path(), "same", "a\r\nb\r\n");
    write(root.path(), "edited", "b\r\n");
    assert_eq!(changes(root.path()), ["edited"]);
}

#[cfg(unix)]
#[test]
fn a_file_smudged_by_a_filter_as_lfs_does_is_no_change() {
    let root = repository(&[(".gitattributes", "big filter=large\n"), ("big", "STORED\n")]);
    let config = std::fs::read_to_string(root.path().join(".git/config")).unwrap();
    write(root.path(), ".git/config", &(config + "[filter \"large\"]\nclean = tr a-z A-Z\n"));
    write(root.path(), "big", "stored\n");
    assert_eq!(changes(root.path()), [""; 0]);
}

#[test]
fn a_submodule_is_compared_by_its_files() {
    let (inner, root) = (repository(&[("lib/file", "1")]), repository(&[("top", "")]));
    git(root.path(), &format!("submodule add -q {} vendor", inner.path().display()));
    git(root.path(), "commit -qm second");
    assert_eq!(changes(root.path()), [""; 0]);
    write(root.path(), "vendor/lib/file", "2");
    assert_eq!(changes(root.path()), ["vendor/lib/file"]);
}

#[test]
fn linked_worktrees_and_sparse_checkouts_hold_the_whole_commit() {
    let root = repository(&[("in/file", "1"), ("out/deep/file", "2")]);
    git(root.path(), "worktree add -q linked");
    let linked = root.path().join("linked");
    git(&linked, "sparse-checkout set in");
    assert!(!linked.join("out").exists());
    assert_eq!(changes(&linked), [""; 0]);
}

#[test]
fn only_what_was_read_can_differ() {
    let one = Files::from_iter([("read", "1"), ("unread", "1")]);
    let other = Files::from_iter([("read", "1"), ("unread", "2"), ("absent", "")]);
    let recorder = Recorder::default();
    one.recorded_by(&recorder).read("read").unwrap();
    assert_eq!(one.recorded_by(&recorder).kind("absent"), Ok(None));
    assert_eq!(recorder.take().differences(&one, &other), ["absent"]);
}

#[test]
fn memory_lists_directories_in_name_order() {
    let files = Files::from_iter([("a/x/1", ""), ("a/x.y", ""), ("a/x/2", ""), ("b", "")]);
    assert_eq!(files.walk("").unwrap(), ["a/x/1", "a/x/2", "a/x.y", "b"]);
    assert_eq!((files.kind("a/x"), files.kind("a/z")), (Ok(Some(Kind::Directory)), Ok(None)));
    assert_eq!(files.subtree("a/x").walk("").unwrap(), ["1", "2"]);
}

/// On Unix a backslash is part of a name, so there is nothing to guard.
#[cfg(windows)]
#[test]
fn the_systems_own_spelling_of_a_path_leads_nowhere() {
    let outer = tempfile::tempdir().unwrap();
    write(outer.path(), "root/file", "inside");
    write(outer.path(), "secret", "outside");
    let files = Files::directory(outer.path().join("root"));
    assert_eq!(files.kind("..\\secret"), Ok(None));
    assert_eq!(files.kind(outer.path().join("secret").to_str().unwrap()), Ok(None));
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_never_out_or_round() {
    let outer = tempfile::tempdir().unwrap();
    write(outer.path(), "root/real/file", "inside");
    write(outer.path(), "secret", "outside");
    let absolute = outer.path().join("secret");
    for (link, target) in
        [("alias", "real"), ("up", "../secret"), ("absolute", absolute.to_str().unwrap()), ("round", "round")]
    {
        std::os::unix::fs::symlink(target, outer.path().join("root").join(link)).unwrap();
    }
    let files = Files::directory(outer.path().join("root"));
    assert_eq!(files.read("alias/file").unwrap(), "inside");
    assert_eq!(files.read("up"), Err(Error::OutsideRoot("up".into())));
    assert_eq!(files.read("absolute"), Err(Error::OutsideRoot("absolute".into())));
    assert_eq!(files.read("round"), Err(Error::LinkLoop("round".into())));
}

fn packed(name: &str, size: usize) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size as u64);
    header.set_cksum();
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    tar.append(&header, &vec![b'x'; size][..]).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn archives_unpack_unless_they_escape_or_are_cut() {
    let good = packed("./chart/file", 3);
    assert_eq!(archive::unpack_tar_gz(&good).unwrap(), [("chart/file".to_owned(), "xxx".into())]);
    assert!(archive::unpack_tar_gz(&good[..good.len() - 12]).is_err());
    assert!(archive::unpack_tar_gz(&packed("a/../../b", 1)).unwrap_err().to_string().contains("outside"));
}

//! Finds the commit to compare with, fetching it if a CI clone lacks it.

use anyhow::{Context, anyhow, bail};
use forelook_source::Sources;
use forelook_source::git::Checkout;
use forelook_tree::Files;
use forelook_tree::git::{ObjectId, Repository};

/// How many more commits to fetch each time that the merge base is out of sight; at last, all.
const DEEPENINGS: [Option<u32>; 3] = [Some(50), Some(1000), None];

pub struct Base {
    pub files: Files,
    /// Such as `origin/main 3f2a91c`.
    pub label: String,
    pub is_head: bool,
}

pub fn find(git: &Repository, revision: Option<&str>, is_exact: bool, sources: &Sources) -> anyhow::Result<Base> {
    let work_tree = git.work_tree().context("a bare repository has no working tree")?;
    let (checkout, mut git) = (Checkout::new(sources, work_tree), git.clone());
    let head = git
        .resolve("HEAD")
        .context("the repository has no commit yet, so there is no base; `forelook build` needs none")?;
    let remote = || {
        let names: Vec<String> = git.remotes().into_iter().map(|(name, _)| name).collect();
        names.iter().find(|name| *name == "origin").or(names.first()).cloned()
    };
    let remote = remote();
    let on_remote = |name: &str| remote.as_ref().map(|remote| format!("{remote}/{name}"));
    let candidates = match revision {
        Some(revision) => vec![Some(revision.to_owned()), on_remote(revision)],
        None => {
            let default = on_remote("HEAD").and_then(|name| git.symbolic_target(&format!("refs/remotes/{name}")));
            vec![default, on_remote("main"), on_remote("master"), Some("main".into()), Some("master".into())]
        }
    };
    let fetchable = remote.as_deref().filter(|_| !sources.settings().offline);
    let found = candidates.into_iter().flatten().find_map(|name| git.resolve(&name).map(|commit| (name, commit)));
    let (name, tip) = match (found, fetchable) {
        (Some(found), _) => found,
        (None, Some(remote)) => {
            let wanted =
                revision.map_or("HEAD", |revision| revision.strip_prefix(&format!("{remote}/")).unwrap_or(revision));
            let commit = checkout
                .fetch(remote, wanted)
                .with_context(|| format!("the base `{wanted}` is not in this clone, and cannot be fetched"))?;
            git = Repository::open(work_tree)?;
            (format!("{remote}/{wanted}"), ObjectId::from_hex(commit.as_bytes())?)
        }
        (None, None) => {
            let missing = match revision {
                Some(revision) => format!("the base `{revision}` is not in this clone"),
                None => "this clone has no `main` or `master` to compare with".into(),
            };
            let why = if remote.is_some() { ", and --offline forbids fetching it" } else { "" };
            bail!("{missing}{why}; name another branch or commit with --base")
        }
    };
    let mut deepenings = DEEPENINGS.into_iter();
    let commit = loop {
        if let Some(commit) = if is_exact || tip == head { Some(tip) } else { git.merge_base(head, tip)? } {
            break commit;
        }
        if !git.is_shallow() {
            bail!("HEAD and `{name}` have no common history; use --base-exact to compare with `{name}` itself");
        }
        let advice =
            || anyhow!("this shallow clone does not reach the merge base with `{name}`; run `git fetch --unshallow`");
        let (remote, count) = fetchable.zip(deepenings.next()).ok_or_else(advice)?;
        // The head may be a local commit, which the remote cannot be asked for.
        let (head, tip) = (head.to_string(), tip.to_string());
        checkout
            .deepen(remote, &[&head, &tip], count)
            .or_else(|_| checkout.deepen(remote, &[&tip], count))
            .with_context(advice)?;
        git = Repository::open(work_tree)?;
    };
    let label = format!("{}{name} {}", if commit == tip { "" } else { "merge base with " }, commit.to_hex_with_len(7));
    Ok(Base { files: git.commit_files(commit)?, label, is_head: commit == head })
}

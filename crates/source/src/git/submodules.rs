//! A commit's submodules, each fetched as a source of its own.

use std::collections::VecDeque;

use forelook_tree::{Files, Kind, path};

use super::transport::server_of;
use crate::artifact::mount;
use crate::fetcher::Fetcher;
use crate::{Access, Error, Fetched, Git, GitRef, Request, Revision, Target, http};

const MAX_SUBMODULES: usize = 256;

pub fn with_submodules(fetcher: &Fetcher, request: &Request, git: &Git) -> Result<Fetched, Error> {
    let fetch = |git: Git, access| {
        fetcher.fetch(&Request { target: Target::Git(Git { submodules: false, ..git }), access, ..*request })
    };
    let top = fetch(git.clone(), request.access.clone())?;
    let mut all = top.files()?;
    let mut pending = VecDeque::from([(String::new(), git.url.clone(), all.clone())]);
    let mut count = 0;
    while let Some((root, parent_url, files)) = pending.pop_front() {
        for (directory, url) in declared(&files).map_err(|error| Error::invalid(&parent_url, error))? {
            let commit = files.tree().content_id(&directory).filter(|_| files.tree().is_submodule(&directory));
            let Some(commit) = commit else { continue };
            count += 1;
            if count > MAX_SUBMODULES {
                return Err(Error::invalid(&git.url, format!("it has over {MAX_SUBMODULES} submodules")));
            }
            let url = absolute(&parent_url, &url);
            let is_same_server =
                server_of(&git.url).zip(server_of(&url)).is_some_and(|(own, other)| http::is_same_server(&own, &other));
            let access = Access {
                credentials: request.access.credentials.clone().filter(|_| is_same_server),
                ..request.access.clone()
            };
            let reference = GitRef::Commit { id: commit.to_string(), branch: None };
            let allow_local = git.allow_local && server_of(&parent_url).is_none_or(|parent| parent.scheme() == "file");
            let inner = fetch(Git { url: url.clone(), reference, submodules: false, allow_local }, access)?.files()?;
            let at = path::child(&root, &directory);
            all = mount(&all, at.clone(), &inner, String::new());
            pending.push_back((at, url, inner));
        }
    }
    let revision = Revision { digest: format!("{}+submodules", top.revision.digest), ..top.revision.clone() };
    Ok(Fetched::tree(&request.target, revision, all))
}

/// The path and URL of each entry in `.gitmodules`.
fn declared(files: &Files) -> Result<Vec<(String, String)>, Error> {
    if files.tree().kind(".gitmodules")? != Some(Kind::File) {
        return Ok(Vec::new());
    }
    let text = String::from_utf8_lossy(&files.read(".gitmodules")?).into_owned();
    let config: gix::config::File = text.parse().map_err(|_| Error::invalid("", "its `.gitmodules` is malformed"))?;
    let sections = config.sections_by_name("submodule").into_iter().flatten();
    let entries = sections.filter_map(|section| {
        Some((path::join("", &section.value("path")?.to_string())?, section.value("url")?.to_string()))
    });
    Ok(entries.collect())
}

/// A URL that starts with `./` or `../` is relative to the repository itself, taken as a directory.
fn absolute(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.into();
    }
    let path_start = match parent.find("://") {
        Some(scheme) => parent[scheme + 3..].find('/').map_or(parent.len(), |host| scheme + 3 + host),
        None => parent.find(':').map_or(0, |colon| colon + 1),
    };
    let (server, folder) = parent.split_at(path_start);
    let root = if folder.starts_with('/') || parent.contains("://") { "/" } else { "" };
    format!("{server}{root}{}", path::join(folder.trim_matches('/'), url).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_stays_on_its_parents_server() {
        for (parent, url, expected) in [
            ("https://a.example/team/app.git", "../lib.git", "https://a.example/team/lib.git"),
            ("ssh://git@a.example:22/team/app/", "./lib", "ssh://git@a.example:22/team/app/lib"),
            ("git@a.example:team/app", "../../other/lib", "git@a.example:other/lib"),
            ("https://a.example/app", "../../b.example/lib", "https://a.example/"),
            ("https://a.example/app", "git@b.example:lib", "git@b.example:lib"),
        ] {
            assert_eq!(absolute(parent, url), expected);
        }
    }
}

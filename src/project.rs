//! What the commands that render a tazuna.yaml share.

use std::path::{Path, PathBuf};

use annotate_snippets::Level;
use anyhow::{Context, anyhow};
use forelook_object::State;
use forelook_project::{Capabilities, GivenVar, Options, Rendering};
use forelook_render::{Purpose, Warning};
use forelook_tree::git::Repository;
use forelook_tree::{Files, path};

use crate::flux::problems;
use crate::source_options::SourceOptions;

pub const HEADING: &str = "Project (tazuna.yaml)";

#[derive(clap::Args)]
pub struct ProjectOptions {
    /// The value of {{ .Environment }}, and the environment of every helmfile
    #[arg(short, long, env = "FORELOOK_ENVIRONMENT", value_name = "NAME", help_heading = HEADING)]
    environment: Option<String>,

    /// Only the Manifests that have any of these tags
    #[arg(short, long, env = "FORELOOK_TAGS", value_delimiter = ',', help_heading = HEADING)]
    tags: Vec<String>,

    /// The secret value of a var from 1Password or the environment; may be repeated, or set in FORELOOK_VAR, one a line
    #[arg(long = "var", value_name = "[MANIFEST.]NAME=VALUE", allow_hyphen_values = true, help_heading = HEADING)]
    vars: Vec<String>,

    /// Environment variables that are no secrets, and so may be shown and may choose a chart
    #[arg(long, env = "FORELOOK_PUBLIC_ENV", value_name = "NAMES", value_delimiter = ',', help_heading = HEADING)]
    public_env: Vec<String>,

    /// Hosts that may be sent a login made of secret vars; write http://HOST to allow that without verified TLS
    #[arg(long = "credential-host", env = "FORELOOK_CREDENTIAL_HOST", value_name = "HOST[:PORT]")]
    #[arg(value_delimiter = ',', help_heading = HEADING)]
    credential_hosts: Vec<String>,

    /// Let the project read every file under this directory [default: what Git would commit of its work tree]
    #[arg(long, env = "FORELOOK_PROJECT_ROOT", value_name = "DIR", help_heading = HEADING)]
    project_root: Option<PathBuf>,
}

impl ProjectOptions {
    /// Whether a flag asks for something that only a project has. Those that merely permit do not count.
    pub fn is_used(&self) -> bool {
        self.environment.is_some() || !self.tags.is_empty() || !self.vars.is_empty()
    }

    /// Call [`crate::start_workers`] first.
    pub fn render(
        &self,
        file: &Path,
        sources: &SourceOptions,
        purpose: Purpose,
        cluster: &Capabilities,
    ) -> anyhow::Result<Rendering> {
        let hosts =
            self.credential_hosts.iter().map(|host| host.trim().trim_start_matches("https://").trim_end_matches('/'));
        let options = Options {
            capabilities: cluster.clone(),
            environment: self.environment.clone().unwrap_or_default(),
            tags: self.tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()).map(String::from).collect(),
            vars: self.given_vars()?,
            read_env: &|name| std::env::var(name).ok(),
            public_env: self.public_env.clone(),
            credential_hosts: hosts.filter(|host| !host.is_empty()).map(String::from).collect(),
            ..Options::new(purpose)
        };
        let (files, path) = self.open(file).with_context(|| format!("cannot open the project `{}`", file.display()))?;
        forelook_project::render(&files, &path, &sources.sources()?, &options)
            .map_err(|failure| problems::diagnostic("invalid project".into(), &failure).into())
    }

    /// Parsed here, since clap would quote a value that it refuses.
    fn given_vars(&self) -> anyhow::Result<Vec<GivenVar>> {
        let listed = std::env::var("FORELOOK_VAR").unwrap_or_default();
        let all = listed.lines().filter(|line| !line.is_empty()).chain(self.vars.iter().map(String::as_str));
        all.map(|text| text.parse().map_err(|problem| anyhow!("invalid --var: {problem}"))).collect()
    }

    /// The files that the project may read, and the path of `file` among them.
    fn open(&self, file: &Path) -> anyhow::Result<(Files, String)> {
        anyhow::ensure!(std::fs::metadata(file)?.is_file(), "it is not a regular file");
        // The file itself may be a link, and then must not take the root elsewhere.
        let directory = std::fs::canonicalize(std::path::absolute(file)?.parent().unwrap_or(file))?;
        let real = directory.join(file.file_name().unwrap_or_default());
        let inside = |root: &Path| real.strip_prefix(root).ok().map(path::from_native);
        if let Some(root) = &self.project_root {
            let root = fs_err::canonicalize(root)?;
            return Ok((Files::directory(&root), inside(&root).context("it is not under --project-root")?));
        }
        if let Some(git) = Repository::enclosing(&directory)?
            && let Some(path) = git.work_tree().map(std::fs::canonicalize).transpose()?.and_then(|top| inside(&top))
        {
            let files = git.checkout_files()?;
            // A project in an ignored folder is as if outside Git, but gains no access to the rest of the work tree.
            return Ok(match files.kind(&path)? {
                Some(_) => (files, path),
                None => (Files::directory(&directory), inside(&directory).unwrap_or_default()),
            });
        }
        // The current directory says where the project ends, unless it is one that holds everything.
        let home = etcetera::home_dir().ok().and_then(|home| home.canonicalize().ok());
        let is_narrow =
            |current: &PathBuf| current.parent().is_some() && !home.iter().any(|home| home.starts_with(current));
        let current = std::fs::canonicalize(".").ok().filter(|current| file.is_relative() && is_narrow(current));
        let root = current.filter(|current| real.starts_with(current)).unwrap_or(directory);
        Ok((Files::directory(&root), inside(&root).unwrap_or_default()))
    }
}

/// Prints why each Manifest failed, and says whether any did.
pub fn print_failures(rendering: &Rendering) -> bool {
    let mut has_failed = false;
    for producer in &rendering.producers {
        let State::Failed(failure) = &producer.state else { continue };
        let mut diagnostic = problems::diagnostic(producer.id.to_string(), failure);
        let file = failure.origin.as_ref().map(|origin| &origin.file);
        let declared = producer.declaration.origin.as_ref().filter(|origin| Some(&origin.file) != file);
        diagnostic.notes.extend(declared.map(|origin| format!("declared at {origin}")));
        diagnostic.print(Level::ERROR);
        has_failed = true;
    }
    has_failed
}

pub fn print_warnings(rendering: &Rendering) {
    for warning in &rendering.warnings {
        problems::print_warning(warning.code, &with_place(warning));
    }
}

pub fn with_place(warning: &Warning) -> String {
    let origin = warning.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
    format!("{}{origin}", warning.message)
}

pub fn print_assumptions(rendering: &Rendering) {
    let resolved = rendering.resolved.iter().map(|line| format!("Resolved: {line}."));
    let assumed =
        (!rendering.assumptions.is_empty()).then(|| format!("Assumed: {}.", rendering.assumptions.join("; ")));
    for line in resolved.chain(assumed) {
        crate::output::say(&line);
    }
}

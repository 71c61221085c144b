//! Failures, warnings and assumptions on standard error.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::ExitCode;

use annotate_snippets::Level;
use forelook_diff::{Context, ProducerFilter, Resolved, terminal_safe};
use forelook_object::{Failure, ObjectId, Producer, State};
use forelook_render::Warning;

use super::options::LogLevel;
use super::{Project, RenderedCluster};
use crate::diagnostic::{Diagnostic, Place};

const MAX_NAMES_SHOWN: usize = 8;

impl Project<'_> {
    /// Names the cluster, where there are several.
    pub fn prefix(&self, cluster: &RenderedCluster) -> String {
        if self.has_several_clusters() { format!("{}: ", cluster.name) } else { String::new() }
    }
}

/// Prints all that went wrong or was assumed for the producers in `filter`, and says whether the run succeeded.
pub fn report(project: &Project, clusters: &[RenderedCluster], filter: &ProducerFilter) -> ExitCode {
    print_warnings(project, &warnings(project, clusters, filter));
    let is_wanted = |cluster: &RenderedCluster, producer: &Producer| {
        cluster.head.selected.contains(&producer.id) && filter.matches(&producer.id)
    };
    let has_failed = print_failures(project, clusters, &is_wanted);
    print_assumptions(project, clusters);
    if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Prints each root cause once, with what it blocks. Says whether any fails the run.
pub fn print_failures(
    project: &Project,
    clusters: &[RenderedCluster],
    is_wanted: &dyn Fn(&RenderedCluster, &Producer) -> bool,
) -> bool {
    let mut has_failed = false;
    for cluster in clusters {
        let mut causes: BTreeMap<&ObjectId, Vec<String>> = BTreeMap::new();
        for producer in cluster.head.producers.iter().filter(|producer| is_wanted(cluster, producer)) {
            match &producer.state {
                State::Failed(_) => _ = causes.entry(&producer.id).or_default(),
                State::Blocked(cause) => causes.entry(cause).or_default().push(producer.id.to_string()),
                _ => {}
            }
        }
        for producer in &cluster.head.producers {
            let (Some(blocked), State::Failed(failure)) = (causes.get(&producer.id), &producer.state) else { continue };
            let mut diagnostic = diagnostic(format!("{}{}", project.prefix(cluster), producer.id), failure);
            let declared =
                producer.declaration.origin.as_ref().filter(|origin| Some(*origin) != failure.origin.as_ref());
            diagnostic.notes.extend(declared.map(|origin| format!("declared at {origin}")));
            diagnostic.notes.extend((!blocked.is_empty()).then(|| format!("it blocks {}", some_of(blocked))));
            diagnostic.notes.extend(
                failure.is_excused.then(|| "it is left out, since its credentials exist only in the cluster".into()),
            );
            diagnostic.print(if failure.is_excused {
                Level::WARNING.with_name("warning[SourceCredentialsUnavailable]")
            } else {
                Level::ERROR
            });
            has_failed |= !failure.is_excused;
        }
    }
    has_failed
}

pub fn diagnostic(subject: String, failure: &Failure) -> Diagnostic {
    let place = failure.origin.as_ref().map(|origin| Place {
        file: origin.file.to_string(),
        line: origin.line,
        excerpt: failure.excerpt.clone(),
    });
    let advice = failure.unreachable.iter().map(|host| host.advice.clone()).filter(|advice| !advice.is_empty());
    Diagnostic {
        message: format!("{subject}: {}", failure.message),
        place,
        notes: failure.notes.iter().cloned().chain(advice).collect(),
    }
}

pub fn some_of(names: &[impl ToString]) -> String {
    let shown = names.iter().take(MAX_NAMES_SHOWN).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if names.len() > MAX_NAMES_SHOWN { format!("{shown} and {} more", names.len() - MAX_NAMES_SHOWN) } else { shown }
}

/// Each warning once, as its code and a line of text, with the clusters that it is about unless that is all.
pub fn warnings(
    project: &Project,
    clusters: &[RenderedCluster],
    filter: &ProducerFilter,
) -> Vec<(&'static str, String)> {
    let mut found: BTreeMap<&Warning, BTreeSet<&str>> =
        project.warnings.iter().map(|warning| (warning, BTreeSet::new())).collect();
    for cluster in clusters {
        for warning in
            cluster.head.warnings.iter().filter(|warning| warning.subject.as_ref().is_none_or(|id| filter.matches(id)))
        {
            found.entry(warning).or_default().insert(&cluster.name);
        }
    }
    let line = |(warning, names): (&Warning, BTreeSet<&str>)| {
        let subject = warning.subject.as_ref().map(|id| format!("{id}: ")).unwrap_or_default();
        let origin = warning.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
        (warning.code, format!("{}{subject}{}{origin}", scope(&names, clusters), warning.message))
    };
    found.into_iter().map(line).collect()
}

fn scope(names: &BTreeSet<&str>, clusters: &[RenderedCluster]) -> String {
    if names.is_empty() || names.len() == clusters.len() {
        String::new()
    } else {
        format!("{}: ", Vec::from_iter(names.iter().copied()).join(", "))
    }
}

pub fn print_warnings(project: &Project, warnings: &[(&str, String)]) {
    for (code, text) in warnings.iter().filter(|_| project.options.log_level >= LogLevel::Warn) {
        print_warning(code, text);
    }
}

pub fn print_warning(code: &str, text: &str) {
    let style = anstyle::AnsiColor::Yellow.on_default().bold();
    _ = writeln!(anstream::stderr(), "{style}warning[{code}]{style:#}: {}", terminal_safe(text));
}

/// Each assumption once, with the clusters that it is about unless that is all.
pub fn assumptions(clusters: &[RenderedCluster]) -> Vec<String> {
    let mut found: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for cluster in clusters {
        cluster
            .head
            .assumptions
            .iter()
            .for_each(|assumption| _ = found.entry(assumption).or_default().insert(&cluster.name));
    }
    found.iter().map(|(assumption, names)| format!("{}{assumption}", scope(names, clusters))).collect()
}

/// What each floating reference resolved to, on either side.
pub fn resolved(clusters: &[RenderedCluster]) -> BTreeSet<&str> {
    clusters
        .iter()
        .flat_map(|cluster| cluster.base.iter().chain([&cluster.head]))
        .flat_map(|side| &side.resolved)
        .map(String::as_str)
        .collect()
}

pub fn print_assumptions(project: &Project, clusters: &[RenderedCluster]) {
    let base = project.base.iter().map(|base| format!("Base: {}.", base.label));
    let resolved = resolved(clusters).into_iter().map(|line| format!("Resolved: {line}."));
    let assumed =
        Some(assumptions(clusters)).filter(|all| !all.is_empty()).map(|all| format!("Assumed: {}.", all.join("; ")));
    for line in base.chain(resolved).chain(assumed).filter(|_| project.options.log_level >= LogLevel::Info) {
        crate::output::say(&line);
    }
}

/// The header and footer of a report.
pub fn context(project: &Project, clusters: &[RenderedCluster], filter: &ProducerFilter) -> Context {
    let changed = project.base.as_ref().map_or(&[][..], |base| base.revision.changed_files());
    let is_unread =
        |file: &&String| clusters.iter().all(|cluster| cluster.head.unread_files.binary_search(file).is_ok());
    Context {
        is_plan: false,
        base: project.base.as_ref().map(|base| base.label.clone()).unwrap_or_default(),
        head: "working tree".into(),
        changed_files: Some(changed.len()),
        unread_files: changed.iter().filter(is_unread).cloned().collect(),
        assumptions: assumptions(clusters),
        resolved: resolved(clusters).into_iter().filter_map(Resolved::parse).collect(),
        warnings: warnings(project, clusters, filter)
            .into_iter()
            .map(|(code, message)| forelook_diff::Warning { code: code.into(), message })
            .collect(),
    }
}

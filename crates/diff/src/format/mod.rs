//! A report as text.

mod batches;
mod budget;
mod document;
mod excerpt;
mod fenced;
mod html;
mod human;
mod json;
mod markdown;
mod plan;
mod safety;
mod summary;
mod text;
mod view;
pub(crate) mod words;

pub use html::{PAGE_THEME, texts_page};
pub use safety::{AnnotationLevel, github_annotation, is_active, terminal_safe};
pub use text::{line_origins, unified_lines};
use view::View;

use crate::{Outcome, Report};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Human,
    Brief,
    Diff,
    Github,
    Gitlab,
    Gitea,
    Markdown,
    Html,
    Json,
}

impl Format {
    /// Each with the name that `-o` takes.
    pub const ALL: &[(&str, Self)] = &[
        ("human", Self::Human),
        ("brief", Self::Brief),
        ("diff", Self::Diff),
        ("github", Self::Github),
        ("gitlab", Self::Gitlab),
        ("gitea", Self::Gitea),
        ("markdown", Self::Markdown),
        ("html", Self::Html),
        ("json", Self::Json),
    ];
}

#[derive(Debug, Clone, Copy)]
pub struct Style {
    /// Whether `human` and `brief` use a terminal's colours.
    pub color: bool,
    /// How many unchanged lines to show around changed ones.
    pub context_lines: usize,
    /// The greatest size of any format but `json` and `html`. `markdown` has one even if this is unset.
    pub limit_bytes: Option<usize>,
}

impl Default for Style {
    fn default() -> Self {
        Self { color: false, context_lines: 3, limit_bytes: None }
    }
}

impl Report {
    /// The report as text. With no difference that is empty, except in JSON and in a plan's `human`.
    pub fn render(&self, format: Format, style: &Style) -> String {
        let view = || View::new(self);
        match format {
            Format::Json => json::write(self),
            Format::Human if self.context.is_plan => plan::write(&view(), style),
            _ if self.verdict().outcome == Outcome::Unchanged => String::new(),
            Format::Human => human::write(&view(), style),
            Format::Brief => human::write_brief(&view(), style),
            Format::Markdown => markdown::write(&view(), style),
            Format::Html => html::write(&view(), style),
            Format::Diff => fenced::write_unified(&view(), style),
            Format::Github => fenced::write_by_field(&view(), style, &fenced::GITHUB),
            Format::Gitlab => fenced::write_by_field(&view(), style, &fenced::GITLAB),
            Format::Gitea => fenced::write_by_field(&view(), style, &fenced::GITEA),
        }
    }

    /// Whether `human` is the frame of a plan, which has no footer.
    pub fn is_plan(&self) -> bool {
        self.context.is_plan
    }

    /// What was checked, assumed and warned of, for standard error when no `human` report shows it.
    pub fn render_footer(&self) -> String {
        View::new(self).footer().iter().map(|line| format!("{}\n", terminal_safe(line))).collect()
    }

    /// The failures that fail the run, for standard error.
    pub fn render_failures(&self, style: &Style) -> String {
        human::write_alerts(&View::new(self).problem_alerts(|problem| problem.fails_the_run()), style).concat()
    }
}

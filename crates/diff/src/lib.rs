//! Two sets of objects to changes, their consequences, and reports.
//!
//! [`compare`] pairs the objects of two revisions, masks their secrets and works out what applying them will do.
//! The [`Report`] that it returns holds no secret value, and can be written in any [`Format`].
//!
//! ```
//! use forelook_diff::{Cluster, Format, Options, Outcome, Style, compare};
//!
//! let report = compare(&[Cluster::default()], &Options::default());
//! assert_eq!(report.verdict().outcome, Outcome::Unchanged);
//! assert_eq!(report.render(Format::Human, &Style::default()), "");
//! ```

mod align;
mod compare;
mod fields;
mod format;
mod mask;
mod options;
mod report;
mod rules;
pub mod sequence;

pub use align::{content_hash, counterparts};
pub use compare::normalise::{fold_string_data, settle_scalars};
pub use compare::{Cluster, Observed, compare};
pub(crate) use fields::{Edit, FieldChange, field_changes};
pub use format::{
    AnnotationLevel, Format, PAGE_THEME, Style, github_annotation, is_active, line_origins, terminal_safe, texts_page,
    unified_lines,
};
pub use mask::{Masked, mask, public_id};
pub use options::{Context, DEFAULT_STRIP_ATTRS, IgnoredField, Options, ProducerFilter, Resolved, Warning};
pub use report::{Consequence, ConsequenceKind, Outcome, Report, Severity, Verdict};
pub use rules::{holds_data, reason_passed_over};

//! The flags that shape a report, and the writing of one.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use clap::builder::FalseyValueParser;
use forelook_diff::{ConsequenceKind, DEFAULT_STRIP_ATTRS, Format, Options, Outcome, Report, Severity, Style};
use forelook_object::FieldPattern;

use crate::destination::{self, Destination};

const DIFFERENCES_FOUND: u8 = 2;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportOptions {
    #[arg(help = output_help())]
    #[arg(short, long = "output", value_name = "FORMAT[=FILE]", env = "FORELOOK_OUTPUT")]
    #[arg(value_parser = |text: &str| Destination::parse(text, Format::ALL))]
    outputs: Vec<Destination<Format>>,

    /// Unchanged lines to show around changed ones
    #[arg(short, long, value_name = "LINES", env = "FORELOOK_UNIFIED", default_value_t = Style::default().context_lines)]
    unified: usize,

    /// Leave out whole objects to fit this size; 0 is no limit [default for markdown: 65000]
    ///
    /// The summary and the dangers are kept first. It does not apply to json or html.
    #[arg(long, value_name = "BYTES", env = "FORELOOK_LIMIT_BYTES")]
    limit_bytes: Option<usize>,

    /// A label or annotation whose changes are counted, not shown; a trailing / makes it a prefix
    ///
    /// Repeat it for several. Giving any replaces the defaults, so --strip-attr=none shows them all.
    #[arg(long, value_name = "KEY", env = "FORELOOK_STRIP_ATTR", default_values = DEFAULT_STRIP_ATTRS)]
    strip_attr: Vec<String>,

    /// A field to ignore in every object, such as spec.replicas; repeat it for several
    #[arg(long, value_name = "PATH", env = "FORELOOK_STRIP_FIELD")]
    strip_field: Vec<FieldPattern>,

    /// Exit 1 on these consequences, such as data-loss,immutable, or on any that is at least a warning or a danger
    #[arg(long, value_name = "KINDS", env = "FORELOOK_FAIL_ON", value_delimiter = ',', value_parser = parse_fail_on)]
    fail_on: Vec<Vec<ConsequenceKind>>,

    /// Whether to use colours
    #[arg(long, value_name = "WHEN", env = "FORELOOK_COLOR", default_value = "auto")]
    color: Color,

    /// Exit 2 if there are differences
    #[arg(long, env = "FORELOOK_EXIT_CODE", value_parser = FalseyValueParser::new())]
    exit_code: bool,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Color {
    Auto,
    #[value(alias = "always")]
    On,
    #[value(alias = "never")]
    Off,
}

fn output_help() -> String {
    let names = Vec::from_iter(Format::ALL.iter().map(|(name, _)| *name)).join(", ");
    format!(
        "How to write the report, and to which file; repeat it to write several [default: human] [formats: {names}]"
    )
}

fn parse_fail_on(name: &str) -> Result<Vec<ConsequenceKind>, String> {
    let all = || ConsequenceKind::ALL.iter().copied();
    let floor = [Severity::Warning, Severity::Danger].into_iter().find(|severity| severity.name() == name);
    let is_chosen = |kind: &ConsequenceKind| kind.name() == name || floor.is_some_and(|floor| kind.severity() >= floor);
    let kinds: Vec<_> = all().filter(is_chosen).collect();
    if kinds.is_empty() && !name.is_empty() {
        return Err(format!("expected danger, warning, {}", all().map(|it| it.name()).collect::<Vec<_>>().join(", ")));
    }
    Ok(kinds)
}

impl ReportOptions {
    /// The options that these flags set. Call it before rendering, since it also checks the flags.
    pub fn options(&self) -> anyhow::Result<Options> {
        destination::check_distinct(&self.outputs)?;
        Ok(Options {
            strip_attrs: self.strip_attr.clone(),
            ignored_fields: self.strip_field.iter().cloned().map(Into::into).collect(),
            fail_on: self.fail_on.concat(),
            ..Options::default()
        })
    }

    /// Writes the report to standard output and to the files, and gives the exit code.
    pub fn write(&self, report: &Report) -> anyhow::Result<ExitCode> {
        let limit_bytes = self.limit_bytes.map(|limit| if limit == 0 { usize::MAX } else { limit });
        let style = Style { color: false, context_lines: self.unified, limit_bytes };
        let mut printed = Format::Human;
        for Destination { format, file } in &self.outputs {
            match file {
                Some(file) => fs_err::write(file, report.render(*format, &style))?,
                None => printed = *format,
            }
        }
        match self.color {
            Color::Auto => {}
            Color::On => ColorChoice::Always.write_global(),
            Color::Off => ColorChoice::Never.write_global(),
        }
        let color = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
        crate::output::print(report.render(printed, &Style { color, ..style }))?;
        let is_human = printed == Format::Human && report.verdict().outcome != Outcome::Unchanged;
        if !is_human || !std::io::stdout().is_terminal() {
            print_failures(report);
        }
        if !is_human || report.is_plan() {
            print_footer(report);
        }
        Ok(self.exit_code(report.verdict().outcome))
    }

    fn exit_code(&self, outcome: Outcome) -> ExitCode {
        match outcome {
            Outcome::Failed => ExitCode::FAILURE,
            Outcome::Changed if self.exit_code => DIFFERENCES_FOUND.into(),
            Outcome::Changed | Outcome::Unchanged => ExitCode::SUCCESS,
        }
    }
}

/// Says on standard error why the run fails, for whoever does not see the report.
pub fn print_failures(report: &Report) {
    _ = write!(anstream::stderr(), "{}", report.render_failures(&Style { color: true, ..Style::default() }));
}

pub fn print_footer(report: &Report) {
    _ = write!(std::io::stderr(), "{}", report.render_footer());
}

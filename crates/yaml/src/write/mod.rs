//! Writes YAML byte for byte as go-yaml does, since charts hash it and users compare it.

mod comments;
mod nodes;
mod order;
mod scalars;
mod values;

pub use nodes::{node_to_yaml, node_to_yaml_with_comments};
pub(crate) use scalars::ESCAPES;

use crate::Value;

const INDENT: usize = 2;
const WIDTH: usize = 80;

#[derive(Clone, Copy, PartialEq)]
enum Library {
    /// `sigs.k8s.io/yaml`, which goes through JSON and go-yaml 2.
    Kubernetes,
    /// go-yaml 3.
    Version3,
}

struct Writer<'o> {
    out: &'o mut String,
    line_start: usize,
    library: Library,
    /// The column after which a long scalar is folded at a space.
    width: usize,
    /// Those still to be written, last first.
    comments: Vec<comments::Comment<'o>>,
}

impl<'o> Writer<'o> {
    fn new(out: &'o mut String, library: Library, width: usize) -> Self {
        Self { line_start: out.len(), out, library, width, comments: Vec::new() }
    }

    /// Starts a line at `indent`, unless a block scalar has just started one.
    #[inline]
    fn new_line(&mut self, indent: usize) {
        if self.line_start != self.out.len() {
            self.out.push('\n');
            self.line_start = self.out.len();
        }
        push_spaces(self.out, indent);
    }
}

#[inline]
pub(crate) fn push_spaces(out: &mut String, count: usize) {
    const SPACES: &str = "                                                                ";
    for _ in 0..count / SPACES.len() {
        out.push_str(SPACES);
    }
    out.push_str(&SPACES[..count % SPACES.len()]);
}

/// About how many spaces will indent the lines of `text` when it is written `depth` levels down, at most.
/// A small input can need a vast number, so a limit on output must count them.
pub fn indentation_of(text: &str, depth: usize) -> usize {
    // 0xA8 and 0xA9 end Unicode's line and paragraph separators.
    let breaks = memchr::memchr3_iter(b'\n', 0xA8, 0xA9, text.as_bytes()).count();
    let indent = depth * INDENT;
    let folds = text.len() / WIDTH.saturating_sub(indent).max(2);
    (1 + breaks + folds) * indent
}

/// As `sigs.k8s.io/yaml` marshals it, and so Helm's `toYaml` and `kustomize build`. It ends with a line break.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    write_yaml(&mut out, value);
    out
}

/// Appends [`to_yaml`] to `out`.
pub fn write_yaml(out: &mut String, value: &Value) {
    Writer::new(out, Library::Kubernetes, WIDTH).document(value);
}

/// Like [`to_yaml`], but long strings stay on one line, which suits a line diff.
pub fn to_yaml_unfolded(value: &Value) -> String {
    let mut out = String::new();
    Writer::new(&mut out, Library::Kubernetes, usize::MAX).document(value);
    out
}

/// As go-yaml 3 marshals it with an indent of 2: lists are indented, and nothing is folded.
pub fn to_yaml_pretty(value: &Value) -> String {
    let mut out = String::new();
    Writer::new(&mut out, Library::Version3, usize::MAX).document(value);
    out
}

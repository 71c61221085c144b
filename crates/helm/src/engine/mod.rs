//! Runs the templates of every chart in a release.

mod capabilities;
mod files;
mod functions;
mod glob;
mod scope;
mod toml;
mod yaml;
mod yaml_errors;

use std::cell::Cell;
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::LazyLock;

pub use capabilities::{DEFAULT_KUBE_VERSION, KubeVersion};
use forelook_golang::unicode::trim_space;
use forelook_template::{Dict, Evaluator, Functions, MissingKey, Reads, Set, Settings, Syntax, Template, World};
use functions::{HostCalls, VALUES};
use scope::Scopes;

use crate::release::Node;
use crate::{Error, File, Host, Options, Used};

/// `toYaml`, `fromYaml`, `fromJson` and their kin, which other tools' templates have too.
pub const ENCODING_FUNCTIONS: [&[forelook_template::Function]; 2] = [functions::FROM_JSON, yaml::FUNCTIONS];

static SYNTAX: LazyLock<Syntax> = LazyLock::new(|| {
    let helm =
        [Functions::INCLUDE_AND_TPL, functions::FUNCTIONS, functions::FROM_JSON, yaml::FUNCTIONS, toml::FUNCTIONS];
    Syntax::new(helm.into_iter().fold(Functions::sprig(), Functions::with))
});

/// The output of each template that gave more than space.
pub(crate) fn run(
    root: &Node,
    values: &Dict,
    options: &Options,
    host: &dyn Host,
    reads: Option<&Rc<Reads>>,
) -> Result<(Vec<File>, Used), Error> {
    let mut scopes = Scopes::new(root, values, options);
    reads.inspect(|reads| values.watch(reads));

    // Deepest first, so that a parent's definitions replace those of its subcharts. Of two files with one name, the
    // one found last is used.
    scopes.sources.reverse();
    scopes.sources.sort_by(|a, b| (Reverse(a.depth), Reverse(&a.name)).cmp(&(Reverse(b.depth), Reverse(&b.name))));
    scopes.sources.dedup_by(|a, b| a.name == b.name);

    let mut set = Set::default();
    for source in &scopes.sources {
        let content = &source.template.file.content;
        let parsed = source.template.parsed.get_or_init(|| Template::parse(content.clone(), &SYNTAX));
        set.add(&source.name, parsed.as_ref().map_err(|error| error.clone().within(&source.name, None, content))?);
    }

    let world = options.seed.map_or(World::Real, |seed| World::Fixed {
        seed: format!("{}\0{}\0{seed}", options.release_name, options.namespace).into(),
        has_other_clock: options.has_other_clock,
    });
    let host = HostCalls { host, has_looked_up: Cell::new(false) };
    let mut evaluator =
        Evaluator::new(&set, &SYNTAX, Settings { missing_key: MissingKey::Zero, world, host: Some(&host) });
    let mut outputs = Vec::new();
    for source in scopes.sources.iter().filter(|source| !scope::is_partial(&source.name)) {
        let template = Dict::from_iter([("Name", source.name.as_str()), ("BasePath", source.base_path.as_str())]);
        source.scope.insert("Template", template.with_type(VALUES));
        let output = forelook_template::remove_no_value(evaluator.render(&source.name, &source.scope.clone().into())?);
        if !trim_space(&output).is_empty() {
            outputs.push(File::new(&source.name, output.into_owned()));
        }
    }
    let used = evaluator.used();
    Ok((outputs, Used { randomness: used.randomness, clock: used.clock, lookup: host.has_looked_up.get() }))
}

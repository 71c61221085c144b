//! The Go templates of a project: its own files, helmfiles and `.gotmpl` values.

use std::sync::LazyLock;

use forelook_object::Failure;
use forelook_render::parts::helm_failure;
use forelook_template::{Dict, Evaluator, Functions, MissingKey, Set, Settings, Syntax, Template, Used, World};
use forelook_yaml::Map;

use crate::document::Text;

static PROJECT: LazyLock<Syntax> = LazyLock::new(|| Syntax::new(Functions::builtin()));
static HELMFILE: LazyLock<Syntax> = LazyLock::new(|| {
    Syntax::new(forelook_helm::ENCODING_FUNCTIONS.into_iter().fold(Functions::sprig(), Functions::with))
});

/// Expands a project file, or one that it includes.
pub(crate) fn project(text: Text, environment: &str) -> Result<Text, Failure> {
    let settings = Settings { missing_key: MissingKey::Error, ..Settings::default() };
    Ok(expand(text, &PROJECT, settings, Map::from([("Environment", environment.into())]))?.0)
}

/// Expands a helmfile, or one of its values files.
pub(crate) fn helmfile(text: Text, values: &Map, environment: &str, world: World) -> Result<(Text, Used), Failure> {
    let environment = Map::from([("Name", environment.into()), ("Values", values.clone().into())]);
    let data = [("Environment", environment), ("StateValues", values.clone()), ("Values", values.clone())];
    let settings = Settings { missing_key: MissingKey::Zero, world, host: None };
    expand(text, &HELMFILE, settings, Map::from(data.map(|(key, map)| (key, map.into()))))
}

fn expand(text: Text, syntax: &Syntax, settings: Settings, data: Map) -> Result<(Text, Used), Failure> {
    // The lines around a fault may hold a password.
    let explain = |error: forelook_template::Error| Failure { excerpt: None, ..helm_failure(error.into()) };
    let (file, lines, source) = (text.file, text.content.lines().count(), forelook_tree::Bytes::from(text.content));
    let template =
        Template::parse(source.clone(), syntax).map_err(|error| explain(error.within(&file, None, &source)))?;
    let mut set = Set::default();
    set.add(&file, &template);
    let mut evaluator = Evaluator::new(&set, syntax, settings);
    let output = evaluator.render(&file, &Dict::from(data).into()).map_err(explain)?;
    let content = String::from_utf8_lossy(output).into_owned();
    Ok((Text { file: file.clone(), has_own_lines: content.lines().count() == lines, content }, evaluator.used()))
}

//! The release's name.

use anyhow::{Context, bail};
use forelook_template::{Evaluator, Functions, Set, Settings, Syntax, Template, Value, World};

/// The name that is given, or that a template gives, or else Helm's default. Empty means not given.
pub fn choose(name: &str, template: &str, world: World) -> anyhow::Result<String> {
    match (name, template) {
        ("", "") => Ok("release-name".into()),
        (name, "") => Ok(name.into()),
        ("", template) => expand(template, world).context("invalid name template"),
        _ => bail!("a release cannot have both a name and a name template"),
    }
}

fn expand(text: &str, world: World) -> anyhow::Result<String> {
    let syntax = Syntax::new(Functions::sprig());
    let template = Template::parse(text.to_owned().into(), &syntax)?;
    let mut set = Set::default();
    set.add("name", &template);
    let mut evaluator = Evaluator::new(&set, &syntax, Settings { world, ..Settings::default() });
    Ok(String::from_utf8_lossy(evaluator.render("name", &Value::Nil)?).into_owned())
}

//! What the functions give is checked against Helm's answers in the tests of `forelook-helm`.

mod limits;
mod parser;
mod settings;
mod stand_ins;

use forelook_template::limits::MAX_STACK_BYTES;
use forelook_template::{Dict, Error, Evaluator, Functions, Set, Settings, Syntax, Template, World};

fn run_with(syntax: &Syntax, settings: Settings, source: &[u8]) -> Result<String, Error> {
    let template = Template::parse(source.to_vec().into(), syntax)?;
    let mut set = Set::default();
    set.add("test", &template);
    let data = Dict::from_iter([("name", "web")]).into();
    Ok(String::from_utf8_lossy(Evaluator::new(&set, syntax, settings).render("test", &data)?).into())
}

/// On a thread with the stack that the evaluator asks for.
fn run_in(world: World, source: impl AsRef<[u8]>) -> Result<String, Error> {
    let source = source.as_ref().to_vec();
    let run = move || {
        let syntax = Syntax::new(Functions::sprig().with(Functions::INCLUDE_AND_TPL));
        run_with(&syntax, Settings { world, ..Settings::default() }, &source)
    };
    std::thread::Builder::new().stack_size(2 * MAX_STACK_BYTES).spawn(run).unwrap().join().unwrap()
}

fn run(source: impl AsRef<[u8]>) -> Result<String, Error> {
    run_in(World::default(), source)
}

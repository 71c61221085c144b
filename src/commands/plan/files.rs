//! A tazuna project or rendered manifests, as the input of a plan.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow, bail, ensure};
use forelook_diff::{Context, Options, Resolved, Warning};
use forelook_object::{ObjectId, Producer};
use forelook_plan::Input;
use forelook_render::Purpose;
use forelook_render::kinds::ProducerKind;

use super::{Args, Rendered};
use crate::input::{self, name_of};
use crate::project::with_place;

const PROJECT_FILE: &str = "tazuna.yaml";
const FLUX_ADVICE: &str = "to plan a Flux repository, name it with -p";

pub(super) fn render(args: &Args, mut options: Options) -> anyhow::Result<Rendered> {
    let mut paths: Vec<&Path> = args.files.iter().chain(&args.manifests).map(PathBuf::as_path).collect();
    if paths.is_empty() {
        let advice = "name a project or manifests with -f, or a Flux repository with -p";
        ensure!(Path::new(PROJECT_FILE).exists(), "there is no {PROJECT_FILE} here; {advice}");
        paths.push(Path::new(PROJECT_FILE));
    }
    let mut texts = Vec::new();
    for path in &paths {
        read(path, &mut texts)?;
    }
    let is_project =
        |(name, text): &(String, String)| name.ends_with(PROJECT_FILE) || forelook_project::is_project(text);
    let mut secrets = Vec::new();
    let (client, head) = match (texts.iter().find(|file| is_project(file)), &paths[..]) {
        (None, _) => {
            args.refuse_project_flags()?;
            let (client, head) = std::thread::scope(|scope| {
                let client = scope.spawn(|| args.connect(None));
                let head = read_manifests(&texts);
                (client.join().expect("a panic aborts"), head)
            });
            // Such a directory may well be a Flux repository, whose changes are mostly in what its objects apply.
            let has_directory = paths.iter().any(|path| path.is_dir());
            let head = head.map_err(|error| match has_directory {
                true => anyhow!("{error:#}; {FLUX_ADVICE}"),
                false => error,
            })?;
            let mut objects = head.iter().flat_map(|producer| producer.objects.iter());
            if has_directory && objects.any(|object| ProducerKind::of(&ObjectId::of(&object.value)).is_some()) {
                let message = format!("what the Flux objects here would apply is not planned; {FLUX_ADVICE}");
                options.context.warnings.push(Warning { code: "NotRendered".into(), message });
            }
            (client?, head)
        }
        (Some(_), [file]) if file.is_file() => {
            let client = args.connect(None)?;
            let rendering =
                args.project.render(file, &args.flux.sources, Purpose::Plan, &args.capabilities(&client))?;
            let warning = |it: forelook_render::Warning| Warning { code: it.code.into(), message: with_place(&it) };
            options.context = Context {
                assumptions: rendering.assumptions,
                resolved: rendering.resolved.iter().filter_map(|line| Resolved::parse(line)).collect(),
                warnings: rendering.warnings.into_iter().map(warning).collect(),
                ..options.context
            };
            secrets = rendering.secrets.into_iter().chain(credentials_in_environment()).collect();
            (client, rendering.producers)
        }
        (Some((name, _)), _) => bail!("{name} is a project, which must be a file and the only input"),
    };
    options.context.head = Vec::from_iter(paths.iter().map(|path| name_of(path))).join(", ");
    Ok(Rendered { client, input: Input { head, secrets, ..Input::default() }, options })
}

/// A branch that drops a var no longer says that its variable is a secret, so the variable's name has to.
fn credentials_in_environment() -> impl Iterator<Item = String> {
    const WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASSWORD", "PASS", "KEY", "CREDENTIALS"];
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables
        .filter(|(name, _)| name.to_uppercase().split('_').any(|word| WORDS.contains(&word)))
        .map(|(_, value)| value)
}

/// Adds the name and the text of a file, or of each manifest in and below a directory.
fn read(path: &Path, texts: &mut Vec<(String, String)>) -> anyhow::Result<()> {
    if path != Path::new("-") && path.is_dir() {
        let is_manifest =
            |file: &&String| [".yaml", ".yml", ".json"].iter().any(|end| file.to_lowercase().ends_with(end));
        let files = forelook_tree::Files::directory(path).walk("")?;
        return files.iter().filter(is_manifest).try_for_each(|file| read(&path.join(file), texts));
    }
    let name = name_of(path);
    if texts.iter().all(|(known, _)| *known != name) {
        texts.push((name, input::read_text(path)?));
    }
    Ok(())
}

fn read_manifests(texts: &[(String, String)]) -> anyhow::Result<Vec<Producer>> {
    let read = |(name, text): &(String, String)| {
        forelook_plan::read_manifests(name, text).map_err(anyhow::Error::msg).with_context(|| name.clone())
    };
    let producers = texts.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?;
    // It usually means that the command before the pipe failed.
    ensure!(producers.iter().any(|producer| !producer.objects.is_empty()), "the input holds no object");
    Ok(producers)
}

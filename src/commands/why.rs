//! `forelook why`: the chain from a changed file to an object, or what a file feeds.

use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;
use forelook_diff::ProducerFilter;
use forelook_object::{ObjectId, Producer};
use forelook_render::{Cause, Purpose, Rendering};
use forelook_yaml::{Map, Value, json};

use crate::flux::{Baseline, Depth, FluxOptions, Project, RenderedCluster, problems};
use crate::listing::one_line;

#[derive(clap::Args)]
pub struct Args {
    /// An object, as KIND/NAME or KIND/NAMESPACE/NAME, or a file or directory
    #[arg(value_name = "OBJECT|FILE")]
    subject: String,

    /// The format of the answer
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "human", env = "FORELOOK_WHY_OUTPUT")]
    format: Format,

    #[command(flatten)]
    flux: FluxOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

struct Answer {
    cluster: String,
    headline: String,
    chain: Vec<Cause>,
    /// For an object, whether the change alters it.
    is_changed: Option<bool>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let parts: Vec<&str> = args.subject.split('/').collect();
    let (kind, namespace, name) = match parts[..] {
        _ if Path::new(&args.subject).exists() => return print(&args, &about_file(&args)?),
        [kind, name] => (kind, args.flux.namespace.as_deref(), name),
        [kind, namespace, name] => (kind, Some(namespace), name),
        _ => bail!("`{}` is neither a file nor an object such as Deployment/web", args.subject),
    };
    let kind = [("ks", "Kustomization"), ("hr", "HelmRelease")]
        .into_iter()
        .find(|(short, _)| *short == kind)
        .map_or(kind, |(_, long)| long);
    let is_meant = |id: &ObjectId| {
        id.kind.eq_ignore_ascii_case(kind)
            && id.name == name
            && namespace.is_none_or(|namespace| id.namespace == namespace)
    };
    let mut project = Project::open(&args.flux, Purpose::Compare, Baseline::Always)?;
    let find = |project: &Project| {
        let clusters = project.render(&ProducerFilter::default(), Depth::Objects)?;
        let answers: Vec<_> =
            clusters.iter().flat_map(|cluster| about_object(cluster, &is_meant, project.prefix(cluster))).collect();
        anyhow::Ok((answers, clusters))
    };
    let (mut answers, mut clusters) = find(&project)?;
    if answers.is_empty() {
        // It may be in a release that the change does not reach.
        project.renders_everything = true;
        (answers, clusters) = find(&project)?;
    }
    if answers.is_empty() {
        problems::print_failures(&project, &clusters, &|_, _| true);
        bail!("there is no file or object `{}`; an object takes its whole kind, as in Deployment/web", args.subject);
    }
    print(&args, &answers)
}

fn about_file(args: &Args) -> anyhow::Result<Vec<Answer>> {
    let project = Project::open(&args.flux, Purpose::Inspect, Baseline::Never)?;
    let real = fs_err::canonicalize(&args.subject)?;
    let Ok(inside) = real.strip_prefix(&project.checkout.root) else {
        bail!("`{}` is outside the repository", args.subject)
    };
    let file = forelook_tree::path::from_native(inside);
    let clusters = project.render(&ProducerFilter::default(), Depth::Declarations)?;
    problems::print_failures(&project, &clusters, &|_, producer| producer.id.kind == "Kustomization");
    let answer = |cluster: &RenderedCluster| {
        let chain = cluster.head.fed_by(&file, &project.renderer);
        let headline =
            format!("{}{file} feeds{}", project.prefix(cluster), if chain.is_empty() { " nothing" } else { ":" });
        Answer { cluster: cluster.name.clone(), headline, chain, is_changed: None }
    };
    Ok(clusters.iter().map(answer).collect())
}

fn about_object(cluster: &RenderedCluster, is_meant: &dyn Fn(&ObjectId) -> bool, prefix: String) -> Vec<Answer> {
    type Found<'r> = (ObjectId, &'r Producer, &'r forelook_object::Object);
    fn find<'r>(side: &'r Rendering, is_meant: &dyn Fn(&ObjectId) -> bool) -> Vec<Found<'r>> {
        let objects = side.producers.iter().flat_map(|producer| {
            producer.objects.iter().map(move |object| (ObjectId::of(&object.value), producer, object))
        });
        objects.filter(|(id, ..)| is_meant(id)).collect()
    }
    let (head, base) = (&cluster.head, cluster.base.as_ref().unwrap_or(&cluster.head));
    let (new, old) = (find(head, is_meant), find(base, is_meant));
    let removed = old.iter().filter(|(id, ..)| new.iter().all(|(other, ..)| other != id));
    let mut answers = Vec::new();
    for ((id, producer, object), side, other) in
        new.iter().map(|found| (found, head, base)).chain(removed.map(|found| (found, base, head)))
    {
        let is_same = |(other, _, before): &Found| {
            other == id && (&before.value, &before.encrypted) == (&object.value, &object.encrypted)
        };
        let causes = side.causes(&producer.id, other);
        let (is_changed, verdict) = match () {
            () if !std::ptr::eq(side, head) => (true, "is no longer rendered, because:"),
            () if old.iter().all(|(other, ..)| other != id) => (true, "is added, because:"),
            () if !old.iter().any(is_same) => (true, "changes, because:"),
            () if causes.is_empty() => (false, "is not reached by the change; it comes from:"),
            () => (false, "stays the same, although its producer is rendered again because:"),
        };
        let chain = if causes.is_empty() { side.ancestry(&producer.id) } else { causes };
        answers.push(Answer {
            cluster: cluster.name.clone(),
            headline: format!("{prefix}{id} {verdict}"),
            chain,
            is_changed: Some(is_changed),
        });
    }
    answers
}

fn print(args: &Args, answers: &[Answer]) -> anyhow::Result<ExitCode> {
    crate::output::print(match args.format {
        Format::Human => answers.iter().map(Answer::text).collect(),
        Format::Json => json::to_string(&answers.iter().map(Answer::tree).collect(), json::Format::PRETTY) + "\n",
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Answer {
    fn text(&self) -> String {
        let link = |cause: &Cause| match cause {
            Cause::Reads(producer, files) => format!("  {producer} reads {}", problems::some_of(files)),
            Cause::Declared(producer) => format!("    → {producer}"),
            Cause::LooksUp(producer, input) => format!("    → {input} → {producer}"),
        };
        let lines = [self.headline.clone()].into_iter().chain(self.chain.iter().map(link));
        lines.map(|line| one_line(&line) + "\n").collect()
    }

    fn tree(&self) -> Value {
        let link = |cause: &Cause| {
            let (producer, how, what) = match cause {
                Cause::Reads(producer, files) => (producer, "reads", files.iter().cloned().map(Value::Str).collect()),
                Cause::Declared(producer) => (producer, "declared", true.into()),
                Cause::LooksUp(producer, input) => (producer, "looksUp", input.to_string().into()),
            };
            Value::from(Map::from([("producer", producer.to_string().into()), (how, what)]))
        };
        Value::from(Map::from([
            ("cluster", self.cluster.as_str().into()),
            ("summary", self.headline.trim_end_matches(':').into()),
            ("changed", self.is_changed.map_or(Value::Null, Value::Bool)),
            ("chain", self.chain.iter().map(link).collect()),
        ]))
    }
}

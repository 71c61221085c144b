//! A Flux repository, rendered for the cluster that follows it.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use forelook_diff::{Options, ProducerFilter, Warning};
use forelook_object::{ObjectId, Producer, State};
use forelook_plan::{Host, Input, Roots, Synced};
use forelook_render::{Purpose, kinds};

use super::{Args, Rendered};
use crate::flux::{Baseline, Depth, Project, problems};

pub(super) fn render(args: &Args, mut options: Options) -> anyhow::Result<Rendered> {
    let mut project = Project::open(&args.flux, Purpose::Plan, Baseline::IfFound)?;
    project.settings.add_to(&mut options)?;
    let all = project.entries();
    ensure!(!all.is_empty(), "the cluster is not in the working tree");
    let client = args.connect(project.settings.cluster_context(&all[0][0]).filter(|_| all.len() == 1))?;
    let (roots, remotes, context) = (Roots::read(&client), project.checkout.remotes(), client.context());

    let root_of = |entries: &[String]| entries.iter().find_map(|entry| roots.as_ref().ok()?.syncing(entry, &remotes));
    let followed = Vec::from_iter((0..all.len()).filter(|at| all.len() == 1 || root_of(&all[*at]).is_some()));
    let &[chosen] = &followed[..] else {
        let paths = Vec::from_iter(all.iter().map(|entries| entries[0].as_str())).join(", ");
        let found = roots.as_ref().map_or_else(Clone::clone, Roots::describe);
        bail!("cannot tell which of {paths} the context {context:?} follows ({found}); name one with -p");
    };
    let capabilities = args.capabilities(&client);
    let root = root_of(&all[chosen]).filter(|root| !root.applies_itself()).map(|root| root.object.clone());
    project.connect(chosen, Arc::new(Host::new(client.clone())), |cluster| {
        cluster.kube_version.clone_from(&capabilities.kube_version);
        cluster.api_versions.clone_from(&capabilities.api_versions);
        (cluster.has_all_api_versions, cluster.infers_api_versions, cluster.root) = (true, true, root.clone());
    });

    let mut rendered = project.render(&ProducerFilter::default(), Depth::Objects)?;
    options.context =
        forelook_diff::Context { is_plan: true, ..problems::context(&project, &rendered, &options.producers) };
    (options.context.unread_files, options.context.changed_files) = (Vec::new(), None);
    let cluster = rendered.first_mut().context("the cluster is not in the working tree")?;
    let mut input = Input {
        bootstrap: cluster.base.as_ref().unwrap_or(&cluster.head).bootstrap(),
        unreadable: cluster.head.unreadable_inputs(),
        base: cluster.base.as_mut().map(|base| std::mem::take(&mut base.producers)),
        head: std::mem::take(&mut cluster.head.producers),
        shows_drift: args.flux.names_base(),
        lacks_base: project.base.is_none() && !remotes.is_empty() && project.checkout.has_commit(),
        ..Input::default()
    };
    if let Some(namespace) =
        options.producers.namespace.as_ref().filter(|_| !input.head.iter().any(|it| options.producers.matches(&it.id)))
    {
        bail!("--namespace chooses producers, such as Kustomizations, and there is none in `{namespace}`");
    }
    let declared = Vec::from_iter(input.head.iter().chain(input.base.iter().flatten()));
    match roots.as_ref().map(|roots| roots.verify(&all[chosen], &remotes, &declared)) {
        Ok(Ok(Some(root))) => {
            args.say(&last_applied(root));
            let message = format!("the source of {} is suspended or pinned, so a merge alone applies nothing", root.id);
            options
                .context
                .warnings
                .extend(root.stands_still.then(|| Warning { code: "SourceStandsStill".into(), message }));
        }
        Ok(Ok(None)) => {
            let is_empty = |producer: &Producer| producer.state == State::Rendered && producer.objects.is_empty();
            let entry = &all[chosen][0];
            ensure!(!input.head.iter().all(is_empty), "there is nothing to plan: ./{entry} renders no object");
            let lack = match client.preferred(kinds::KUSTOMIZE, "Kustomization") {
                Some(_) => "the cluster has no Kustomization",
                None => "Flux is not installed in the cluster",
            };
            let message = format!("{lack}, so nothing shows that it is the right one");
            options.context.warnings.push(Warning { code: "NotBootstrapped".into(), message });
        }
        Ok(Err(found)) => {
            let entry = &all[chosen][0];
            bail!(
                "the context {context:?} does not follow ./{entry} of this repository: {found}; --context picks another"
            );
        }
        Err(why) => {
            let subject = ObjectId::new(kinds::KUSTOMIZE, "Kustomization", "*", "*");
            input.unreadable.insert(subject, format!("whether this is the right cluster is unknown: {why}"));
        }
    }
    if let Some(base) = project.base.as_ref().filter(|_| input.shows_drift) {
        args.say(&format!("Base: {}.", base.label));
    }
    crate::leave_to_exit((rendered, project));
    Ok(Rendered { client, input, options })
}

fn last_applied(root: &Synced) -> String {
    format!("Last applied by {}: {}.", root.id, root.last_applied().unwrap_or("nothing yet"))
}

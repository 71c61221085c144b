//! `build -f`: the objects of a tazuna.yaml.

use std::path::Path;
use std::process::ExitCode;

use forelook_project::Capabilities;

use super::Args;
use super::for_apply::Input;
use crate::flux::{FluxOptions, LogLevel, problems};
use crate::project;

pub fn build(args: &Args, file: &Path) -> anyhow::Result<ExitCode> {
    let FluxOptions { kube_version, sources, concurrency, log_level, .. } = &args.flux;
    crate::start_workers((*concurrency).into())?;
    args.flux.check_versions()?;
    let cluster = Capabilities {
        kube_version: kube_version.clone(),
        api_versions: args.flux.listed_api_versions().collect(),
        has_all_api_versions: false,
    };
    let rendering = args.project.render(file, sources, args.purpose(), &cluster)?;
    let (mut objects, mut masked_count) = (Vec::new(), 0);
    for producer in rendering.producers.iter().filter(|_| !args.apply.for_apply) {
        for object in producer.objects.iter().filter(|object| args.prints(object.value["kind"].text())) {
            let masked = forelook_project::masked(object).filter(|_| !args.show_secret_vars);
            masked_count += usize::from(masked.is_some());
            objects.push((&producer.id, masked.unwrap_or_else(|| object.value.clone())));
        }
    }
    if *log_level >= LogLevel::Warn {
        project::print_warnings(&rendering);
        if masked_count > 0 {
            let advice =
                "--show-secret-vars prints the values, and --public-env NAME says that a variable is no secret";
            let text = format!("placeholders hide secret vars in {masked_count} of the objects; {advice}");
            problems::print_warning("SecretVarsMasked", &text);
        }
    }
    let has_failed = project::print_failures(&rendering);
    if *log_level >= LogLevel::Info {
        project::print_assumptions(&rendering);
    }
    if !has_failed && args.apply.for_apply {
        let all = &rendering.producers;
        let input = Input { prefix: String::new(), all, selected: all.iter().collect(), warnings: &[] };
        return args.write_for_apply(&[("", input)]);
    }
    if !has_failed || args.keep_going {
        args.write(&[("", objects.iter().map(|(producer, value)| (*producer, value)).collect())], false)?;
    }
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

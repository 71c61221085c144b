//! A Space of the store, as the input of a plan.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use forelook_diff::Options;
use forelook_plan::Input;
use forelook_store::commands::SpaceObjects;

use super::{Args, Rendered};
use crate::store::StoreOptions;

pub(super) fn render(args: &Args, slug: &str, mut options: Options) -> anyhow::Result<Rendered> {
    args.refuse_project_flags()?;
    let store = StoreOptions { store: args.store.clone(), context: args.store_context.clone(), debug: false };
    let bundle = store.choose()?.run(&SpaceObjects { space: slug.into() })?;
    let read = |files: &BTreeMap<String, String>| {
        let mut objects = Vec::new();
        for (name, text) in files {
            let unit = forelook_plan::read_manifests(name, text).map_err(anyhow::Error::msg).context(name.clone())?;
            objects.extend(unit.objects.iter().cloned());
        }
        anyhow::Ok(objects)
    };
    let (head, released) = (read(&bundle.files)?, read(&bundle.last_released)?);
    ensure!(!head.is_empty() || !released.is_empty(), "the Space {slug} holds no object");
    options.context.head = format!("Space {}", bundle.space);
    let namespace = Some(bundle.namespace).filter(|name| !name.is_empty());
    let input =
        Input { head: vec![forelook_plan::manifests(&bundle.space, head)], released, namespace, ..Input::default() };
    Ok(Rendered { client: args.connect(None)?, input, options })
}

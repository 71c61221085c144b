//! What happens once per build, after all kustomizations: hashes, references, vars, order and clean-up.

use forelook_yaml::{Map, Value};

use crate::context::Context;
use crate::error::{Error, Result, fail};
use crate::kustomization::Kustomization;
use crate::layer::Accumulated;
use crate::origin::{ORIGIN, TRANSFORMATIONS};
use crate::resource::{self, Resource};
use crate::resources::Resources;
use crate::transform::{self, names};
use crate::{Built, name_refs, round_trip, scalar, sort};

/// The value of the label that `managedByLabel` adds: the release whose output ours equals.
const MANAGED_BY: &str = "kustomize-v5.8.1";

pub fn finish(accumulated: Accumulated, top: &Kustomization, context: &Context) -> Result<Vec<Built>> {
    let Accumulated { mut resources, config, vars } = accumulated;
    let is_asked_for = |option: &str| top.fields["buildMetadata"].items().iter().any(|asked| asked.text() == option);
    names::add_hashes(&mut resources, context).map_err(|error| error.at(&top.site))?;
    let mut objects = resources.into_vec();
    name_refs::fix(&mut objects, config.get(), context)?;
    vars.resolve(&mut objects, &config.get().var_reference, context)?;
    objects
        .retain(|object| object.annotation("config.kubernetes.io/local-config").is_none_or(|local| local == "false"));
    objects.iter().try_for_each(|object| object.check_identity().map_err(|error| error.at(&object.site)))?;
    sort::sort(&mut objects, &top.fields["sortOptions"], context.options.legacy_order)
        .map_err(|error| error.in_field("sortOptions").at(&top.site))?;
    let mut resources = Resources::from_unique(objects).map_err(|error| error.at(&top.site))?;
    if context.options.managed_by_label || is_asked_for("managedByLabel") {
        let label = Map::from([("app.kubernetes.io/managed-by", MANAGED_BY.into())]).into();
        transform::set_pairs(&label, &[transform::own_labels()], &mut resources, context)?;
    }
    let is_dropped = |key: &str| match key {
        ORIGIN => !is_asked_for("originAnnotations"),
        TRANSFORMATIONS => !is_asked_for("transformerAnnotations"),
        _ => resource::is_build_annotation(key),
    };
    let release = |mut resource: Resource| match clean_up(&mut resource, is_dropped) {
        Ok(()) => Ok(Built { value: resource.value, file: resource.site.file, line: resource.site.line }),
        Err(error) => Err(Error::in_object(error, resource.id(), &resource.site)),
    };
    resources.into_vec().into_iter().map(release).collect()
}

fn clean_up(resource: &mut Resource, is_dropped: impl Fn(&str) -> bool) -> Result<()> {
    if let Some(annotations) = resource.metadata_mut().get("annotations") {
        if !annotations.items().is_empty() {
            fail!("`metadata.annotations` must be a map, not a list");
        }
        let kept = resource::healed_entries(annotations).filter(|(key, _)| !is_dropped(key));
        let as_string =
            |value: &Value| if value.as_str().is_some() { value.clone() } else { scalar::text(value).as_ref().into() };
        let kept = kept.map(|(key, value)| (key.clone(), as_string(value))).collect();
        resource.set_string_map("annotations", kept);
    }
    round_trip::settle(&mut resource.value)?;
    round_trip::reread_strings(&mut resource.value)
}

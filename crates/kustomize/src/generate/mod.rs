//! Generators, and how what they make joins the objects already there.

pub mod data;
pub mod helm;

use forelook_yaml::{Map, Value};

use crate::context::Context;
use crate::error::{Error, Result, Site, fail};
use crate::origin::ORIGIN;
use crate::resource::{self, BEHAVIOR, NEEDS_HASH, Resource};
use crate::resources::Resources;
use crate::scalar;

/// Adds a generated object, or merges it into or replaces one of the same identity, as its `behavior` says.
pub fn absorb(new: Resource, resources: &mut Resources, context: &Context) -> Result<()> {
    let behavior = new.annotation(BEHAVIOR).unwrap_or_default().into_owned();
    let modifies = matches!(&*behavior, "merge" | "replace");
    match resources.ever_identified_as(new.id())[..] {
        [] if modifies => fail!("there is no {} to {behavior}; check the name and namespace", new.id()),
        [] => resources.push(new),
        [slot] if modifies => {
            resources.edit(slot, context, |old| supersede(old, new, behavior == "merge"))?;
            resources.check_has_no_twin(slot)
        }
        [slot] => {
            let error = Error::new(format_args!("{} exists already; set `behavior` to merge or replace", new.id()));
            Err(error.with_note("it is declared", &resources[slot].site))
        }
        _ => fail!("several objects are or were {}, so it is not clear which to {behavior}", new.id()),
    }
}

fn overlay(below: Map, above: Map) -> Map {
    below.into_iter().chain(above).collect()
}

/// The old object keeps its name, its history and any labels and annotations that the new one lacks.
fn supersede(old: &mut Resource, mut new: Resource, keeps_data: bool) -> Result<()> {
    new.set_string_map("labels", overlay(old.string_map("labels"), new.string_map("labels")));
    let (mut kept, mut added) = (old.string_map("annotations"), new.string_map("annotations"));
    if !added.contains_key(NEEDS_HASH) {
        kept.remove(NEEDS_HASH);
    }
    added.retain(|key, _| {
        !(resource::is_build_annotation(key) || (keeps_data && key == ORIGIN && kept.contains_key(key)))
    });
    new.set_string_map("annotations", overlay(kept, added));
    new.set_metadata("name", old.id().name)?;
    new.set_metadata("namespace", old.id().namespace)?;
    for field in ["data", "binaryData"].into_iter().filter(|_| keeps_data) {
        let [below, above] =
            [&old.value, &new.value].map(|side| resource::as_strings(&side[field], scalar::text_unless_null));
        resource::set_unless_empty(new.value.make_map(), field, overlay(below, above));
    }
    (old.value, old.site) = (new.value, new.site);
    Ok(())
}

fn object(kind: &str, name: &str, namespace: &str) -> Map {
    let named = [("name", name), ("namespace", namespace)].into_iter().filter(|(_, text)| !text.is_empty());
    let metadata: Map = named.map(|(field, text)| (field, scalar::string(text))).collect();
    Map::from([("apiVersion", "v1".into()), ("kind", kind.into()), ("metadata", metadata.into())])
}

/// The IAMPolicyGenerator plugin: a ServiceAccount for GKE's workload identity.
pub fn iam_service_account(fields: &Value, site: &Site, context: &Context) -> Result<Resource> {
    if fields["cloud"].text() != "gke" {
        fail!("`cloud` must be gke");
    }
    let (inside, outside) = (&fields["kubernetesService"], &fields["serviceAccount"]);
    let account = object("ServiceAccount", inside["name"].text(), inside["namespace"].text());
    let mut account = Resource::new(account.into(), site.clone(), context);
    let address = format!("{}@{}.iam.gserviceaccount.com", outside["name"].text(), outside["projectId"].text());
    account.annotate("iam.gke.io/gcp-service-account", &address);
    Ok(account)
}

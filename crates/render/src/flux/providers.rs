//! The input sets that a ResourceSetInputProvider would export.

use std::collections::BTreeMap;

use forelook_object::{Failure, ObjectId, selects};
use forelook_source::flux::{input_limit, tags_request};
use forelook_yaml::{Map, Value};

use super::generators;
use super::kinds::{self, OPERATOR};
use super::source::Remote;
use crate::graph::inputs::{Inputs, Lookups};
use crate::graph::run::Context;
use crate::secrecy::placeholder;

pub(super) const PROVIDER: &str = "ResourceSetInputProvider";

pub(super) fn exported(
    id: &ObjectId,
    provider: &Value,
    inputs: &mut Inputs,
    resolved: &mut Vec<String>,
) -> Result<Vec<Map>, Failure> {
    if let Some(sets) = stated(id, provider, inputs) {
        return Ok(sets.iter().filter_map(Value::as_map).cloned().collect());
    }
    let spec = &provider["spec"];
    let live = inputs.live_object(id).and_then(|live| live["status"]["exportedInputs"].as_list());
    let sets = match spec["type"].text() {
        // The live `id` hashes a UID, which only the cluster knows.
        "Static" => {
            let known = live.and_then(<[Value]>::first).map(|set| set["id"].clone());
            vec![Map::from([("id", known.unwrap_or_else(|| checksum(&id.qualified_name()).into()))])]
        }
        "ExternalArtifact" => artifacts(id, spec, inputs)?,
        _ if lists_tags(provider) => tags(id, provider, inputs, resolved)?,
        _ if let Some(sets) = live => sets.iter().filter_map(Value::as_map).cloned().collect(),
        _ if inputs.lookups.unreadable.iter().any(|(unread, _)| unread == id) => {
            return Err(crate::live::unknown(format!("the inputs of {id} cannot be read")));
        }
        other => {
            inputs.warn(
                "OfflineInputProvider",
                format!("the inputs of {id} ({other}) are unknown here, and so is what is made from them"),
            );
            Vec::new()
        }
    };
    Ok(sets.into_iter().map(|set| spec["defaultValues"].entries().iter().cloned().chain(set).collect()).collect())
}

/// The sets in its status. A supplied copy has the status that the repository's lacks.
fn stated<'v>(id: &ObjectId, provider: &'v Value, inputs: &Inputs<'v>) -> Option<&'v [Value]> {
    let mut copies = inputs.options().supplied.get(id).into_iter().chain([provider]);
    copies.find_map(|copy| copy["status"]["exportedInputs"].as_list())
}

/// Adler-32, in decimal.
pub(super) fn checksum(text: &str) -> String {
    adler2::adler32_slice(text.as_bytes()).to_string()
}

/// The types for a cloud's registry differ from `OCIArtifactTag` only in how the operator logs in.
fn lists_tags(provider: &Value) -> bool {
    provider["spec"]["type"].text().ends_with("ArtifactTag")
}

fn tags(id: &ObjectId, provider: &Value, inputs: &mut Inputs, resolved: &mut Vec<String>) -> Result<Vec<Map>, Failure> {
    fn plan<'w>(id: &ObjectId, provider: &Value, inputs: &mut Inputs<'w>) -> Result<(Context<'w>, Remote), Failure> {
        let context = inputs.context_for(std::slice::from_ref(id))?;
        Ok((context, Remote::plan(id, provider, inputs, |secrets| tags_request(provider, secrets))?))
    }
    // Planning waits for the answer, so the other providers' lists are started too, without counting as its inputs.
    let mut aside = Inputs { lookups: Lookups::default(), ..*inputs };
    for other in aside.all(ObjectId::new(OPERATOR, PROVIDER, &id.namespace, "")) {
        let id = ObjectId::of(other);
        if lists_tags(other)
            && stated(&id, other, &aside).is_none()
            && let Ok((_, remote)) = plan(&id, other, &mut aside)
        {
            inputs.renderer.sources.fetch_then(remote.request, |_| {});
        }
    }
    let (mut context, remote) = plan(id, provider, inputs)?;
    let fetched = remote.fetch(&mut context)?;
    resolved.append(&mut context.resolved);
    let set = |(tag, digest): (&str, &str)| {
        Map::from([("id", checksum(tag).into()), ("tag", tag.into()), ("digest", digest.into())])
    };
    Ok(fetched.tags().map(set).collect())
}

fn artifacts(id: &ObjectId, spec: &Value, inputs: &mut Inputs) -> Result<Vec<Map>, Failure> {
    let mut chosen = BTreeMap::new();
    for selector in spec["selectors"].items() {
        let namespace = Some(kinds::text_or(&selector["namespace"], &id.namespace)).filter(|given| *given != "*");
        let is_selected = |(id, labels): &(ObjectId, Value)| match selector["name"].text() {
            "" => selects(selector, labels),
            name => id.name == name,
        };
        chosen.extend(generators::labelled(namespace.unwrap_or_default(), inputs)?.into_iter().filter(is_selected));
    }
    let set = |(id, mut set): (ObjectId, Value)| {
        let fields = set.make_map();
        fields.insert("id", checksum(&id.qualified_name()));
        fields.insert("name", id.name);
        fields.insert("namespace", id.namespace);
        fields.insert("revision", placeholder("revision"));
        std::mem::take(fields)
    };
    Ok(chosen.into_iter().take(input_limit(spec)).map(set).collect())
}

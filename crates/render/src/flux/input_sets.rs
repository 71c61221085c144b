//! The input sets of a ResourceSet: its own, and those of the providers that it names.

use std::collections::BTreeMap;

use forelook_object::{Failure, ObjectId, selects};
use forelook_yaml::{Map, Value};

use super::kinds::OPERATOR;
use super::providers::{self, PROVIDER, checksum};
use crate::failure;
use crate::graph::inputs::{Inputs, Need};

const MAX_PERMUTATIONS: usize = 10_000;

/// `None` if the ResourceSet takes no inputs at all, and so renders once.
pub(super) fn collect(
    id: &ObjectId,
    spec: &Value,
    inputs: &mut Inputs,
    resolved: &mut Vec<String>,
) -> Result<Option<Vec<Map>>, Failure> {
    let mut providers = Vec::new();
    if !spec["inputs"].items().is_empty() {
        let own = spec["inputs"]
            .items()
            .iter()
            .enumerate()
            .map(|(index, set)| with_id(set, &format!("{}/{index}", id.qualified_name())));
        providers.push((id.clone(), own.collect()));
    }
    // They count in order of name, however they are listed.
    let mut chosen = BTreeMap::new();
    for reference in spec["inputsFrom"].items() {
        let named = ObjectId::new(OPERATOR, PROVIDER, &id.namespace, reference["name"].text());
        let found = match named.name.is_empty() {
            true => inputs
                .all(named)
                .into_iter()
                .filter(|provider| selects(&reference["selector"], &provider["metadata"]["labels"]))
                .collect(),
            false => vec![inputs.object(&named, Some(Need::Required)).ok_or_else(|| super::source::not_found(&named))?],
        };
        chosen.extend(found.into_iter().map(|provider| (ObjectId::of(provider), provider)));
    }
    for (id, provider) in chosen {
        let sets = providers::exported(&id, provider, inputs, resolved)?;
        providers.push((id, sets));
    }
    if providers.is_empty() && spec["inputsFrom"].items().is_empty() {
        return Ok(None);
    }
    for (id, sets) in &mut providers {
        let fields = [
            ("apiVersion", format!("{OPERATOR}/v1").into()),
            ("kind", id.kind.clone()),
            ("name", id.name.clone()),
            ("namespace", id.namespace.clone()),
        ];
        let provider = Map::from(fields.map(|(key, value)| (key, Value::Str(value))));
        sets.iter_mut().for_each(|set: &mut Map| set.insert("provider", provider.clone()));
    }
    match spec["inputStrategy"]["name"].text() {
        "Permute" => permute(providers, spec["inputStrategy"]["includeEmptyProviders"].is_true()).map(Some),
        _ => Ok(Some(providers.into_iter().flat_map(|(_, sets)| sets).collect())),
    }
}

/// The set, with an `id` made from `seed` unless it has its own.
fn with_id(set: &Value, seed: &str) -> Map {
    let mut set = set.as_map().cloned().unwrap_or_default();
    if !set.contains_key("id") {
        set.insert("id", checksum(seed));
    }
    set
}

fn permute(providers: Vec<(ObjectId, Vec<Map>)>, includes_empty: bool) -> Result<Vec<Map>, Failure> {
    let providers: Vec<_> = providers.into_iter().filter(|(_, sets)| includes_empty || !sets.is_empty()).collect();
    if providers.iter().fold(1, |count: usize, (_, sets)| count.saturating_mul(sets.len())) > MAX_PERMUTATIONS {
        return Err(failure(format!("its inputs have over the limit of {MAX_PERMUTATIONS} permutations")));
    }
    let mut product = Vec::from_iter((!providers.is_empty()).then(|| (Map::new(), Vec::new())));
    for (id, sets) in &providers {
        let name = words(&id.name).join("_");
        let extend = |(chosen, parts): &(Map, Vec<String>), (index, set): (usize, &Map)| {
            let mut chosen = chosen.clone();
            chosen.insert(name.as_str(), set.clone());
            (chosen, [parts.clone(), vec![format!("{name}={index}")]].concat())
        };
        product =
            product.iter().flat_map(|partial| sets.iter().enumerate().map(move |set| extend(partial, set))).collect();
    }
    Ok(product.into_iter().map(|(set, parts)| with_id(&set.into(), &parts.join("/"))).collect())
}

/// The lower-case runs of letters and digits in `text`.
pub(super) fn words(text: &str) -> Vec<String> {
    let words = text.split(|next: char| next.is_whitespace() || next.is_ascii_punctuation());
    let cleaned = words.map(|word| word.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect::<String>());
    cleaned.filter(|word| !word.is_empty()).collect()
}

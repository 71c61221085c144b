//! Edges from label selectors, found through an index of labels.

use foldhash::HashMap;
use forelook_object::{pod_of, selects};
use forelook_yaml::{Map, Value};

use super::{Candidate, Cause};
use crate::names::is_core;

/// A selector that matches more is about a whole namespace, and its links would grow with the square of the objects.
const MAX_MATCHES: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Selected {
    Pods,
    Services,
}

/// What is labelled, its namespace, and a label's key and value. `None` stands for any.
type Key<'v> = (Selected, Option<&'v str>, Option<&'v str>, Option<&'v str>);

pub(super) fn candidates<'v>(objects: &[&'v Value], homes: &[&'v str]) -> Vec<Candidate> {
    let mut index: HashMap<Key, Vec<(usize, &Value)>> = HashMap::default();
    for (at, object) in objects.iter().enumerate() {
        let Some((selected, labels)) = labels_of(object) else { continue };
        let keys = labels.entries().iter().map(|(key, value)| (Some(key.as_str()), value.text()));
        for (key, value) in keys.flat_map(|(key, value)| [(key, Some(value)), (key, None)]).chain([(None, None)]) {
            for namespace in [Some(homes[at]), None] {
                index.entry((selected, namespace, key, value)).or_default().push((at, labels));
            }
        }
    }
    let mut edges = Vec::new();
    for (from, object) in objects.iter().enumerate() {
        let Some((selected, selector)) = selector_of(object) else { continue };
        let conditions = conditions(&selector);
        let namespaces = namespaces(object, homes[from]);
        let meeting = conditions.iter().map(|(key, values)| {
            let keys = namespaces.iter().flat_map(|home| values.iter().map(|value| (selected, *home, *key, *value)));
            keys.filter_map(|key| index.get(&key)).collect::<Vec<_>>()
        });
        // Only what meets the rarest condition is compared with the whole selector.
        let rarest = meeting.min_by_key(|lists| lists.iter().map(|it| it.len()).sum::<usize>());
        let matches = rarest.into_iter().flatten().flatten().filter(|(_, labels)| selects(&selector, labels));
        let matches: Vec<_> = matches.take(MAX_MATCHES + 1).collect();
        if matches.len() <= MAX_MATCHES {
            edges.extend(matches.iter().map(|&&(to, _)| Candidate { cause: Cause::Selector, from, to }));
        }
    }
    edges
}

/// A key, and the values of which it must have one.
type Condition<'v> = (Option<&'v str>, Vec<Option<&'v str>>);

/// None for an empty selector, which is no dependency on anything.
fn conditions(selector: &Value) -> Vec<Condition<'_>> {
    let labels = selector["matchLabels"].entries().iter();
    let labels = labels.map(|(key, value)| (Some(key.as_str()), vec![Some(value.text())]));
    let expressions = selector["matchExpressions"].items().iter().map(|rule| match rule["operator"].text() {
        "In" => (Some(rule["key"].text()), rule["values"].items().iter().map(|value| Some(value.text())).collect()),
        "Exists" => (Some(rule["key"].text()), vec![None]),
        _ => (None, vec![None]),
    });
    labels.chain(expressions).collect()
}

fn labels_of(object: &Value) -> Option<(Selected, &Value)> {
    let (selected, labelled) =
        if is_core(object, "Service") { (Selected::Services, object) } else { (Selected::Pods, pod_of(object)?) };
    Some((selected, &labelled["metadata"]["labels"]))
}

fn selector_of(object: &Value) -> Option<(Selected, Value)> {
    let selector = &object["spec"]["selector"];
    Some(match object["kind"].text() {
        "Service" | "ReplicationController" => (Selected::Pods, Map::from([("matchLabels", selector.clone())]).into()),
        "NetworkPolicy" => (Selected::Pods, object["spec"]["podSelector"].clone()),
        "ServiceMonitor" => (Selected::Services, selector.clone()),
        "PodDisruptionBudget" | "PodMonitor" => (Selected::Pods, selector.clone()),
        _ => (Selected::Pods, pod_of(object).map(|_| selector.clone())?),
    })
}

/// Where an object's selector looks. Only Prometheus' monitors can look beyond their own namespace.
fn namespaces<'v>(object: &'v Value, home: &'v str) -> Vec<Option<&'v str>> {
    let choice = &object["spec"]["namespaceSelector"];
    match choice["matchNames"].items() {
        _ if choice["any"] == Value::Bool(true) => vec![None],
        [] => vec![Some(home)],
        // What names no namespace may be in any of them.
        names => names.iter().map(|name| Some(name.text())).chain([Some("")]).collect(),
    }
}

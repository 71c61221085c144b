//! Fields of which Kubernetes accepts only one at a time.

use forelook_object::Step;
use forelook_yaml::{Str, Value};

use crate::changes::fields;

const HANDLERS: &[&str] = &["exec", "grpc", "httpGet", "sleep", "tcpSocket"];

/// The fields of the map at `path` that must all come from one side, because the two chose different alternatives.
pub fn rivals<'v>(path: &[Step], local: &'v Value, source: &'v Value) -> Vec<&'v Str> {
    let among = |is_member: &dyn Fn(&str) -> bool| fields(local, source).filter(|key| is_member(key)).collect();
    let members: Vec<&Str> = match path {
        [.., Step::Field(list), Step::Item(_)] if list == "volumes" => among(&|key| key != "name"),
        [.., Step::Field(list), Step::Item(_)] if list == "env" => among(&|key| matches!(key, "value" | "valueFrom")),
        [.., Step::Field(name)] => match name.as_str() {
            "valueFrom" => among(&|_| true),
            "livenessProbe" | "readinessProbe" | "startupProbe" | "postStart" | "preStop" => {
                among(&|key| HANDLERS.contains(&key))
            }
            "strategy" | "updateStrategy" if forbids_rolling(local, source) || forbids_rolling(source, local) => {
                return among(&|key| matches!(key, "type" | "rollingUpdate"));
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    let [ours, theirs] = [local, source].map(|side| Vec::from_iter(members.iter().filter(|key| !side[key].is_null())));
    if ours.is_empty() || theirs.is_empty() || ours == theirs { Vec::new() } else { members }
}

fn forbids_rolling(strategy: &Value, other: &Value) -> bool {
    let is_rolling = |strategy: &Value| matches!(strategy["type"].text(), "" | "RollingUpdate");
    !is_rolling(strategy) && is_rolling(other) && !other["rollingUpdate"].is_null()
}

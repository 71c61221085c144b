//! What a render asks of the cluster that it is planned against.

use forelook_helm::Lookup;
use forelook_object::{Failure, ObjectId, Unreachable};
use forelook_yaml::{Map, Value};

use crate::failure;

/// An error is a sentence that says why the answer is unknown.
pub trait Live: Send + Sync {
    /// ConfigMaps, Secrets and sources, in the order asked for.
    fn get(&self, ids: &[ObjectId]) -> Vec<Result<Option<Value>, String>>;

    /// The objects that a chart's `lookup` finds. It finds at most one by name.
    fn lookup(&self, request: Lookup) -> Result<Vec<Value>, String>;

    /// What Helm has on record for each storage namespace and release name, as far as that can be read.
    fn installed(&self, releases: &[(&str, &str)]) -> Vec<Option<Installed>>;
}

/// A release that Helm has installed.
pub struct Installed {
    pub revision: i64,
    /// Later than `revision` after a failed upgrade.
    pub last_revision: i64,
    pub chart: String,
    pub version: String,
    pub values: Map,
}

impl Installed {
    /// Whether Helm would be given what it was given last time, as far as can be told.
    pub fn is_current(&self, chart: &str, version: &str, values: &Map) -> bool {
        let release = |version: &str| version.split('+').next().unwrap_or_default().to_owned();
        let values = [&self.values, values].map(|values| Value::Map(values.clone()));
        self.chart == chart && release(&self.version) == release(version) && might_be_equal(&values[0], &values[1])
    }
}

fn might_be_equal(recorded: &Value, own: &Value) -> bool {
    match (recorded, own) {
        (Value::Map(recorded), Value::Map(own)) => {
            recorded.keys().eq(own.keys()) && recorded.values().zip(own.values()).all(|(a, b)| might_be_equal(a, b))
        }
        (Value::List(recorded), Value::List(own)) => {
            recorded.len() == own.len() && recorded.iter().zip(own).all(|(a, b)| might_be_equal(a, b))
        }
        (Value::Int(recorded), Value::Float(own)) => *recorded as f64 == *own,
        _ => recorded == own || crate::secrecy::placeholders_in(own.text()).next().is_some(),
    }
}

/// The failure of a step that needs something from the cluster and cannot have it.
pub(crate) fn unknown(message: String) -> Failure {
    Failure { unreachable: Some(Unreachable { host: String::new(), advice: String::new() }), ..failure(message) }
}

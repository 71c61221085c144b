//! What server-side apply refuses before it merges anything.

use foldhash::HashSet;
use forelook_object::{FieldPath, Step};
use forelook_render::secrecy::placeholders_in;
use forelook_yaml::Value;

use super::field_set::item_key;
use super::schema::{Items, Type};

/// Unknown fields, values of the wrong type, and items that share a key. No problem quotes a value.
pub fn problems(config: &Value, of_type: Type, is_server_side: bool) -> Vec<String> {
    let mut checker = Checker { is_server_side, path: FieldPath::default(), problems: Vec::new() };
    checker.check(config, of_type);
    checker.problems
}

struct Checker {
    /// A patch from a client may hold unknown fields and equal keys.
    is_server_side: bool,
    path: FieldPath,
    problems: Vec<String>,
}

impl Checker {
    fn report(&mut self, problem: &str) {
        self.problems.push(format!("{} {problem}", self.path));
    }

    fn check(&mut self, value: &Value, of_type: Type) {
        if of_type.is_union() {
            return;
        }
        if let Some(wanted) = of_type.mismatch(value).filter(|_| placeholders_in(value.text()).next().is_none()) {
            return self.report(&format!("is {}, not {wanted}", value.kind()));
        }
        for (key, field) in value.entries() {
            self.path.0.push(Step::Field(key.clone()));
            match of_type.field(key) {
                Some(of_type) => self.check(field, of_type),
                None if self.is_server_side && of_type.name != "JSONSchemaProps" => {
                    self.report("is not a field of this kind");
                }
                None => {}
            }
            self.path.0.pop();
        }
        let mut keys = HashSet::default();
        for (index, item) in value.items().iter().enumerate() {
            self.path.0.push(Step::Index(index));
            if self.is_server_side && of_type.items() != Items::Atomic && !keys.insert(item_key(of_type, item)) {
                self.report("has the same key as an earlier item");
            }
            self.check(item, of_type.item());
            self.path.0.pop();
        }
    }
}

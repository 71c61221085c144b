//! Applies a schema and its subschemas to a value.

use forelook_yaml::{Str, Value};

use super::assertions::{self, number};
use super::keywords::{Draft, shape};
use super::link::{Linked, Target};
use crate::Error;

/// Reached only by a schema that refers to itself without looking deeper into the value.
const MAX_DEPTH: usize = 2_000;
const MAX_STEPS: usize = 20_000_000;

pub(super) fn problems(linked: &Linked, values: &Value, path: &[Str]) -> Result<Vec<String>, Error> {
    let path = path.iter().map(|key| Step::Key(key)).collect();
    let mut validator =
        Validator { linked, scope: vec![0], path, problems: Vec::new(), is_trying: false, depth: 0, steps: 0 };
    validator.apply(&linked.resources[0].root, values, &mut Evaluated::default());
    if validator.steps > MAX_STEPS {
        return Err(Error::new(
            "limit exceeded on schema work: the schema refers to itself without end, or is too costly",
        ));
    }
    Ok(validator.problems)
}

#[derive(Clone, Copy)]
enum Step<'v> {
    Key(&'v str),
    Index(usize),
}

/// The positions of the entries or items that some keyword has looked at. Kept only if the schema asks.
type Evaluated = foldhash::HashSet<usize>;

struct Validator<'v> {
    linked: &'v Linked,
    /// The resources entered on the way here.
    scope: Vec<usize>,
    path: Vec<Step<'v>>,
    problems: Vec<String>,
    /// Inside a branch that may fail, where only the verdict matters.
    is_trying: bool,
    depth: usize,
    steps: usize,
}

impl<'v> Validator<'v> {
    fn fail(&mut self, problem: impl FnOnce() -> String) -> bool {
        if !self.is_trying {
            let path = self.path.iter().map(|step| match step {
                Step::Key(key) => format!(".{key}"),
                Step::Index(index) => format!("[{index}]"),
            });
            self.problems.push(format!(".Values{} {}", String::from_iter(path), problem()));
        }
        false
    }

    /// Whether `check` passes for all. Unless only the verdict matters, it goes on to find every problem.
    fn all<T>(&mut self, items: impl IntoIterator<Item = T>, mut check: impl FnMut(&mut Self, T) -> bool) -> bool {
        let mut is_valid = true;
        for item in items {
            is_valid &= check(self, item);
            if !is_valid && (self.is_trying || self.steps > MAX_STEPS) {
                break;
            }
        }
        is_valid
    }

    fn quietly(&mut self, check: impl FnOnce(&mut Self) -> bool) -> bool {
        let was_trying = std::mem::replace(&mut self.is_trying, true);
        let is_valid = check(self);
        self.is_trying = was_trying;
        is_valid
    }

    fn apply(&mut self, schema: &'v Value, value: &'v Value, evaluated: &mut Evaluated) -> bool {
        self.steps += if self.depth == MAX_DEPTH { MAX_STEPS } else { 1 };
        if self.steps > MAX_STEPS || schema.as_bool() == Some(false) {
            return self.fail(|| "is not allowed".into());
        }
        let outer_scope = self.scope.len();
        self.scope.extend(self.linked.resource_at(schema));
        self.depth += 1;
        let draft = self.linked.resources[self.scope[self.scope.len() - 1]].draft;
        let only_reference = draft.ignores_siblings(schema);
        let mut own = Evaluated::default();
        // In key order, the `unevaluated` keywords come after all that evaluate.
        let keywords = schema.entries().iter().filter(|(keyword, _)| !only_reference || keyword == "$ref");
        let is_valid = self.all(keywords, |this, (keyword, operand)| {
            shape(keyword, draft).is_none()
                || this.keyword(keyword, operand, Subject { schema, value, draft }, &mut own)
        });
        self.depth -= 1;
        self.scope.truncate(outer_scope);
        if is_valid {
            evaluated.extend(own);
        }
        is_valid
    }

    fn keyword(&mut self, keyword: &str, operand: &'v Value, subject: Subject<'v>, evaluated: &mut Evaluated) -> bool {
        let Subject { schema, value, draft } = subject;
        match keyword {
            "$ref" | "$recursiveRef" | "$dynamicRef" => self.reference(keyword, operand, value, evaluated),
            "allOf" => self.all(operand.items(), |this, part| this.apply(part, value, evaluated)),
            "anyOf" | "oneOf" => self.choice(keyword == "oneOf", operand.items(), value, evaluated),
            "not" => {
                !self.quietly(|this| this.apply(operand, value, &mut Evaluated::default()))
                    || self.fail(|| "matches what the schema rules out with `not`".into())
            }
            "if" => {
                let holds = self.quietly(|this| this.apply(operand, value, evaluated));
                schema
                    .get(if holds { "then" } else { "else" })
                    .is_none_or(|branch| self.apply(branch, value, evaluated))
            }
            "required" => self.require(operand, value),
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                let triggered = operand.entries().iter().filter(|(key, _)| value.get(key).is_some());
                self.all(triggered, |this, (_, demand)| match demand {
                    Value::List(_) => this.require(demand, value),
                    _ => this.apply(demand, value, evaluated),
                })
            }
            "properties" | "patternProperties" | "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                self.properties(keyword, operand, subject, evaluated)
            }
            "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" => {
                self.items(keyword, operand, subject, evaluated)
            }
            "contains" => self.contains(operand, subject, evaluated),
            _ => {
                assertions::holds(keyword, operand, schema, value, draft)
                    || self.fail(|| assertions::complaint(keyword, operand, value))
            }
        }
    }

    fn reference(&mut self, keyword: &str, reference: &Value, value: &'v Value, evaluated: &mut Evaluated) -> bool {
        let Some(Target { schema, resource }) = self.linked.target(reference) else { return true };
        let (resources, name) = (&self.linked.resources, reference.text().rsplit('#').next().unwrap_or_default());
        let is_recursive = |schema: &Value| schema["$recursiveAnchor"].is_true();
        // A dynamic reference goes to the outermost schema on the way here that offers the same anchor.
        let outermost =
            |find: &dyn Fn(usize) -> Option<&'v Value>| self.scope.iter().find_map(|&at| Some((find(at)?, at)));
        let (schema, resource) = match keyword {
            "$recursiveRef" if is_recursive(schema) => {
                outermost(&|at| Some(&resources[at].root).filter(|root| is_recursive(root)))
            }
            "$dynamicRef" if schema["$dynamicAnchor"].as_str() == Some(name) => {
                outermost(&|at| resources[at].dynamic_anchors.get(name))
            }
            _ => None,
        }
        .unwrap_or((schema, *resource));
        self.scope.push(resource);
        let is_valid = self.apply(schema, value, evaluated);
        self.scope.pop();
        is_valid
    }

    fn choice(&mut self, wants_one: bool, options: &'v [Value], value: &'v Value, evaluated: &mut Evaluated) -> bool {
        let enough = if self.linked.uses_unevaluated { usize::MAX } else { 1 + usize::from(wants_one) };
        let matching = options.iter().filter(|option| self.quietly(|this| this.apply(option, value, evaluated)));
        match matching.take(enough).count() {
            0 if self.is_trying => false,
            0 => {
                self.fail(|| format!("matches none of the {} forms that it may take:", options.len()));
                let first = self.problems.len();
                self.all(options, |this, option| this.apply(option, value, evaluated));
                self.problems[first..].iter_mut().for_each(|problem| problem.insert_str(0, "  "));
                false
            }
            count => count == 1 || !wants_one || self.fail(|| "matches more than one form of a `oneOf`".into()),
        }
    }

    fn require(&mut self, names: &Value, value: &Value) -> bool {
        let missing =
            names.items().iter().filter(|name| value.as_map().is_some_and(|map| !map.contains_key(name.text())));
        self.all(missing, |this, name| this.fail(|| format!("must have `{}`", name.text())))
    }

    /// Applies a schema to the entry or item at `position`.
    fn descend(&mut self, schema: &'v Value, parent: &'v Value, position: usize, evaluated: &mut Evaluated) -> bool {
        let (step, child) = match parent.entries().get(position) {
            Some((key, child)) => (Step::Key(key), child),
            None => (Step::Index(position), &parent.items()[position]),
        };
        self.path.push(step);
        let is_valid = self.apply(schema, child, &mut Evaluated::default());
        self.path.pop();
        evaluated.extend(Some(position).filter(|_| self.linked.uses_unevaluated));
        is_valid
    }

    fn properties(
        &mut self,
        keyword: &str,
        operand: &'v Value,
        subject: Subject<'v>,
        evaluated: &mut Evaluated,
    ) -> bool {
        let Subject { schema, value, .. } = subject;
        let by_pattern = |key: &'v str| {
            schema["patternProperties"].entries().iter().filter(move |(pattern, _)| assertions::matches(pattern, key))
        };
        self.all(value.entries().iter().enumerate(), |this, (position, (key, _))| match keyword {
            "properties" => operand.get(key).is_none_or(|own| this.descend(own, value, position, evaluated)),
            "patternProperties" => {
                this.all(by_pattern(key), |this, (_, own)| this.descend(own, value, position, evaluated))
            }
            "additionalProperties" if schema["properties"].get(key).is_some() || by_pattern(key).next().is_some() => {
                true
            }
            "unevaluatedProperties" if evaluated.contains(&position) => true,
            "propertyNames" => {
                this.is_valid_name(operand, key) || this.fail(|| format!("may not have a key named `{key}`"))
            }
            _ => this.descend(operand, value, position, evaluated),
        })
    }

    fn is_valid_name(&mut self, schema: &Value, key: &Str) -> bool {
        let name = Value::from(key.clone());
        let (scope, path, problems) = (self.scope.clone(), Vec::new(), Vec::new());
        let mut inner = Validator { scope, path, problems, is_trying: true, ..*self };
        let is_valid = inner.apply(schema, &name, &mut Evaluated::default());
        self.steps = inner.steps;
        is_valid
    }

    fn items(&mut self, keyword: &str, operand: &'v Value, subject: Subject<'v>, evaluated: &mut Evaluated) -> bool {
        let Subject { schema, value, draft } = subject;
        let first = match keyword {
            "additionalItems" => schema["items"].as_list().map_or(usize::MAX, <[Value]>::len),
            "items" if draft == Draft::V2020 => schema["prefixItems"].items().len(),
            _ => 0,
        };
        self.all(first..value.items().len(), |this, position| {
            let own = operand.as_list().map_or(Some(operand), |by_position| by_position.get(position));
            let is_done = keyword == "unevaluatedItems" && evaluated.contains(&position);
            is_done || own.is_none_or(|own| this.descend(own, value, position, evaluated))
        })
    }

    fn contains(&mut self, wanted: &'v Value, subject: Subject<'v>, evaluated: &mut Evaluated) -> bool {
        let Subject { schema, value, draft } = subject;
        let Value::List(items) = value else { return true };
        let matching = (0..items.len())
            .filter(|&at| self.quietly(|this| this.descend(wanted, value, at, &mut Evaluated::default())));
        let matching = Vec::from_iter(matching);
        let bound = |keyword: &str| number(&schema[keyword]).filter(|_| draft >= Draft::V2019);
        let allowed = bound("minContains").unwrap_or(1.0)..=bound("maxContains").unwrap_or(f64::INFINITY);
        evaluated.extend(matching.iter().filter(|_| draft == Draft::V2020));
        allowed.contains(&(matching.len() as f64))
            || self.fail(|| format!("has {} items that match `contains`", matching.len()))
    }
}

/// A schema, and the value that it is being applied to.
#[derive(Clone, Copy)]
struct Subject<'v> {
    schema: &'v Value,
    value: &'v Value,
    draft: Draft,
}

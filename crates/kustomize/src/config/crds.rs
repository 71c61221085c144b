//! Field specs from the `x-kubernetes-*` marks in the OpenAPI definitions that `crds` lists.

use forelook_yaml::Value;

use super::{Config, Referable};
use crate::error::{Result, fail};
use crate::field_spec::{self, FieldSpec};
use crate::id::Gvk;
use crate::limits;

impl Config {
    pub fn from_definitions(definitions: &Value) -> Result<Self> {
        let is_definition = |value: &Value| matches!(value, Value::Map(_) | Value::Null);
        if !is_definition(definitions) || !definitions.entries().iter().all(|(_, definition)| is_definition(definition))
        {
            fail!(
                "expected a map from type names to OpenAPI definitions; a CustomResourceDefinition belongs in `resources`"
            );
        }
        let mut reader = Reader { definitions, config: Self::default(), steps: 0 };
        for (name, definition) in definitions.entries() {
            if ["kind", "apiVersion", "metadata"].iter().all(|field| properties(definition).get(field).is_some()) {
                reader.read(&Gvk::new("", "", name.rsplit('.').next().unwrap_or_default()), name, "", 0)?;
            }
        }
        Ok(reader.config)
    }
}

fn properties(definition: &Value) -> &Value {
    &definition.get("Schema").unwrap_or(&definition["schema"])["properties"]
}

struct Reader<'a> {
    definitions: &'a Value,
    config: Config,
    steps: usize,
}

impl Reader<'_> {
    fn read(&mut self, gvk: &Gvk, type_name: &str, parent: &str, depth: usize) -> Result<()> {
        for (name, property) in properties(&self.definitions[type_name]).entries() {
            self.steps += 1;
            if depth > limits::BASE_DEPTH || self.steps > limits::OBJECTS {
                fail!("the definition of {type_name} refers to itself, or to too many others");
            }
            let path = format!("{parent}{name}");
            let spec = |path: &str| FieldSpec { gvk: gvk.clone(), path: path.into(), create: false };
            let marks = [
                ("x-kubernetes-annotation", &mut self.config.common_annotations),
                ("x-kubernetes-label-selector", &mut self.config.common_labels),
                ("x-kubernetes-identity", &mut self.config.name_prefix),
            ];
            for (_, specs) in marks.into_iter().filter(|(mark, _)| property[mark].as_str().is_some()) {
                field_spec::merge(specs, &[spec(&path)])?;
            }
            let reference = |part| property[&format!("x-kubernetes-object-ref-{part}")].as_str();
            if let (Some(version), Some(kind)) = (reference("api-version"), reference("kind")) {
                let referrers = vec![spec(&format!("{path}/{}", reference("name-key").unwrap_or("name")))];
                self.config.add_referable(Referable { gvk: Gvk::new("", version, kind), referrers })?;
            }
            if let Some(referred) = property["$ref"].as_str() {
                self.read(gvk, referred, &format!("{path}/"), depth + 1)?;
            }
        }
        Ok(())
    }
}

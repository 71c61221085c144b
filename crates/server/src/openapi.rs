//! The API's description, in OpenAPI 3.1.

use forelook_store::commands::EntityType;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::endpoint::{Endpoint, Visitor, has_body, path_of, visit_all};

struct Description {
    schemas: SchemaGenerator,
    paths: Value,
}

fn content(description: &str, schema: impl serde::Serialize) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}

impl Visitor for Description {
    fn visit<C: Endpoint>(&mut self, entity_type: Option<EntityType>) {
        let (path, mut fields) = (path_of::<C>(entity_type), C::json_schema(&mut self.schemas).to_value());
        // The path says it.
        fields["properties"].as_object_mut().and_then(|all| all.remove("EntityType"));
        let of_type = entity_type.map(|it| format!("{it:?}")).unwrap_or_default();
        let mut operation = json!({
            "operationId": format!("{}{of_type}", C::schema_name()),
            "summary": C::SUMMARY,
            "responses": {
                "200": content("It is done", self.schemas.subschema_for::<C::Output>()),
                "default": content("Why it is not", self.schemas.subschema_for::<forelook_store::Error>()),
            },
        });
        if has_body(&C::METHOD) {
            fields["additionalProperties"] = false.into();
            operation["requestBody"] = content("A field that is absent is empty, zero or false", fields);
            operation["requestBody"]["required"] = true.into();
        } else {
            let parameter = |(name, schema): (&String, &Value)| {
                let is_in_path = path.contains(&format!("{{{name}}}"));
                json!({"name": name, "in": if is_in_path { "path" } else { "query" }, "required": is_in_path, "schema": schema})
            };
            operation["parameters"] = fields["properties"].as_object().into_iter().flatten().map(parameter).collect();
        }
        self.paths[path][C::METHOD.as_str().to_lowercase()] = operation;
    }
}

pub fn describe() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut description = Description { schemas: settings.into_generator(), paths: json!({}) };
    visit_all(&mut description);
    json!({
        "openapi": "3.1.0",
        "info": {"title": "forelook", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": description.paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": description.schemas.take_definitions(true),
        },
    })
}

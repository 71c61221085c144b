//! The ValueAddTransformer plugin, which writes a value into a field or into the file path that it holds.

use forelook_tree::path;
use forelook_yaml::Value;

use super::namespace::Namespace;
use crate::error::{Result, fail};
use crate::fields::Rules;
use crate::replacement::field_path;
use crate::resources::Resources;
use crate::scalar::{self, Tag};
use crate::selector::Selector;
use crate::{Layer, shapes};

pub fn apply(layer: &Layer, fields: &Value, resources: &mut Resources) -> Result<()> {
    let value = Some(fields["value"].text().trim()).filter(|value| !value.is_empty());
    let value = value.unwrap_or_else(|| path::file_name(layer.loader.directory()));
    let from_file = match fields["targetFilePath"].text() {
        "" => Value::Null,
        file => layer.read(file)?.parse_checked(shapes::VALUE_TARGETS_FILE, Rules::PLUGIN)?,
    };
    let targets = [fields["targets"].items(), from_file["targets"].items()].concat();
    if targets.is_empty() {
        fail!("a ValueAddTransformer needs `targets`");
    }
    for target in &targets {
        let (field, position) = (target["fieldPath"].text(), target["filePathPosition"].as_int().unwrap_or(0));
        let (false, Ok(position)) = (field.is_empty(), usize::try_from(position)) else {
            fail!("a target needs a `fieldPath`, and its `filePathPosition` cannot be negative");
        };
        let steps = field_path::split_at(field, '/');
        for slot in Selector::new(&target["selector"])?.select(resources) {
            resources.edit(slot, layer.context, |resource| {
                if field == "metadata/namespace" {
                    return Namespace::new(value, &[]).apply_to(resource);
                }
                let place = field_path::find_or_create(&mut resource.value, &steps)?;
                let text = if position == 0 {
                    value.into()
                } else {
                    insert_segment(&scalar::text(place), position - 1, value)
                };
                layer.context.budget.spend(text.len())?;
                scalar::overwrite(place, &text, Tag::Open)
            })?;
        }
    }
    Ok(())
}

fn insert_segment(file_path: &str, position: usize, segment: &str) -> String {
    let mut segments: Vec<&str> = file_path.split('/').filter(|segment| !segment.is_empty()).collect();
    segments.insert(position.min(segments.len()), segment);
    forelook_golang::path::join(if file_path.starts_with('/') { "/" } else { "" }, &segments.join("/"))
}

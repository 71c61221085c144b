//! The objects on standard output.

use forelook_object::ObjectId;
use forelook_yaml::Value;
use forelook_yaml::json::{self, Format as JsonFormat};
use rayon::prelude::*;

use super::Listing;
use crate::output;

/// Writes objects in parallel, a few hundred at a time, so that the whole text is never held.
fn print_each(
    objects: &[(&ObjectId, &Value)],
    write: impl Fn(&mut String, usize, &Value) + Sync,
) -> anyhow::Result<()> {
    const BATCH: usize = 512;
    for (batch, objects) in objects.chunks(BATCH).enumerate() {
        let text = |(index, (_, value)): (usize, &(&ObjectId, &Value))| {
            let mut text = String::new();
            write(&mut text, batch * BATCH + index, value);
            text
        };
        // Large objects, such as a chart's CRDs, stand together, and must not all fall to one thread.
        let texts: Vec<String> = objects.par_iter().enumerate().with_max_len(4).map(text).collect();
        output::print_pieces(&Vec::from_iter(texts.iter().map(String::as_bytes)))?;
    }
    Ok(())
}

pub fn yaml(listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
    for (name, objects) in listings {
        if names_clusters {
            output::print(crate::listing::cluster_comment(name))?;
        }
        print_each(objects, |text, _, value| {
            text.push_str("---\n");
            forelook_yaml::write_yaml(text, value);
        })?;
    }
    Ok(())
}

pub fn json(listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
    let print_array = |objects: &[(&ObjectId, &Value)], depth: usize| {
        let indent = "  ".repeat(depth);
        output::print("[")?;
        print_each(objects, |text, index, value| {
            text.extend([if index == 0 { "\n" } else { ",\n" }, &indent, "  "]);
            json::write_at_depth(text, value, JsonFormat::PRETTY, depth + 1);
        })?;
        output::print(if objects.is_empty() { "]".into() } else { format!("\n{indent}]") })
    };
    if !names_clusters {
        print_array(listings.first().map_or(&[], |(_, objects)| objects), 0)?;
        return output::print("\n");
    }
    output::print("[")?;
    for (index, (name, objects)) in listings.iter().enumerate() {
        let name = json::to_string(&(*name).into(), JsonFormat::PRETTY);
        output::print(format!(
            "{}\n  {{\n    \"cluster\": {name},\n    \"documents\": ",
            if index == 0 { "" } else { "," }
        ))?;
        print_array(objects, 2)?;
        output::print("\n  }")?;
    }
    output::print("\n]\n")
}

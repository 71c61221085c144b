//! Flags that several of the store's commands have.

use anyhow::Context;
use forelook_store::WriteOptions;
use forelook_store::commands::{Patch, Selection};
use forelook_store::model::Labels;

#[derive(clap::Args)]
pub struct InSpace {
    /// The Space to look in, for a name that is not written SPACE/SLUG
    #[arg(long, default_value = "", hide_default_value = true)]
    pub space: String,
}

#[derive(clap::Args)]
pub struct Where {
    /// Only those that pass comparisons such as "Labels.Tier = 'gold' AND Slug LIKE 'web%'"
    #[arg(long = "where", value_name = "FILTER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    filter: Option<String>,
}

impl Where {
    pub fn text(&self) -> String {
        self.filter.clone().unwrap_or_default()
    }
}

// Units, by name or by their fields.
#[derive(clap::Args)]
pub struct Units {
    #[command(flatten)]
    space: InSpace,

    /// A Unit, by slug; may be repeated
    #[arg(long = "unit", value_name = "UNIT", value_delimiter = ',')]
    units: Vec<String>,

    #[command(flatten)]
    filter: Where,

    /// Refuse if a Unit's head is no longer this revision
    #[arg(long, value_name = "NUMBER", value_parser = clap::value_parser!(u32).range(1..))]
    if_head: Option<u32>,
}

impl Units {
    pub fn selection(&self, named: Option<String>) -> Selection {
        let units = named.into_iter().chain(self.units.clone()).collect();
        let expected_head = self.if_head.map(|number| number.to_string()).unwrap_or_default();
        Selection {
            space: self.space.space.clone(),
            units,
            filter: self.filter.text(),
            expected_head,
            ..Selection::default()
        }
    }
}

// What every write of a Unit takes.
#[derive(clap::Args)]
pub struct WriteFlags {
    /// The description that is recorded on each written Unit
    #[arg(long, value_name = "TEXT")]
    change_desc: Option<String>,

    /// A guard that this change may pass, as KEY, KEY=VALUE[;VALUE...] or KEY!=VALUE[;VALUE...], or !KEY to refuse any
    /// path with that key; may be repeated. What a guard withholds becomes a conflict
    #[arg(long, value_name = "GUARD")]
    clearance: Vec<String>,

    /// A category that is recorded on each write: up to 64 letters and digits
    #[arg(long, value_name = "NAME")]
    subgroup: Option<String>,

    /// The Tag (slug, space/slug or ID) for the revision that each written Unit is left at
    #[arg(long)]
    tag: Option<String>,

    /// An open ChangeSet to record the writes in
    #[arg(long, value_name = "CHANGESET")]
    changeset: Option<String>,
}

impl WriteFlags {
    pub fn options(&self) -> WriteOptions {
        WriteOptions {
            description: self.change_desc.clone().unwrap_or_default(),
            clearance: self.clearance.clone(),
            subgroup: self.subgroup.clone().unwrap_or_default(),
            tag: self.tag.clone().unwrap_or_default(),
            change_set: self.changeset.clone().unwrap_or_default(),
            ..WriteOptions::default()
        }
    }
}

// What an edit takes besides.
#[derive(clap::Args)]
pub struct EditFlags {
    #[command(flatten)]
    write: WriteFlags,

    /// Guard the paths that this writes; may be repeated
    #[arg(long = "guard", value_name = "KEY=VALUE")]
    guards: Vec<String>,

    /// Hold the paths that this writes against uploads and promotions
    #[arg(long)]
    protect: bool,
}

impl EditFlags {
    pub fn options(&self) -> WriteOptions {
        WriteOptions { guards: self.guards.clone(), protects: self.protect, ..self.write.options() }
    }
}

#[derive(clap::Args)]
pub struct MetadataFlags {
    /// A label to set or, as KEY=-, to remove; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<String>,

    /// An annotation to set or, as KEY=-, to remove; may be repeated
    #[arg(long = "annotation", value_name = "KEY=VALUE")]
    annotations: Vec<String>,
}

impl MetadataFlags {
    /// The labels, and the annotations.
    pub fn entries(&self) -> anyhow::Result<[Labels; 2]> {
        Ok([pairs("--label", &self.labels)?, pairs("--annotation", &self.annotations)?])
    }

    pub fn patches(&self) -> anyhow::Result<[Patch; 2]> {
        let entry = |(key, value): (String, String)| (key, Some(value).filter(|value| value != "-"));
        Ok(self.entries()?.map(|entries| entries.into_iter().map(entry).collect()))
    }
}

// The labels of a Space that have flags of their own.
#[derive(clap::Args)]
pub struct SpaceLabels {
    /// The Space's Stage label, such as Canary
    #[arg(long)]
    stage: Option<String>,

    /// The Space's Environment label, such as Prod
    #[arg(long)]
    environment: Option<String>,

    /// The Space's Region label, such as us-east1
    #[arg(long)]
    region: Option<String>,

    /// The Space's Layer label, such as App
    #[arg(long)]
    layer: Option<String>,
}

impl SpaceLabels {
    pub fn with(&self, key: &str, value: Option<&str>) -> Labels {
        let own = [
            ("Stage", &self.stage),
            ("Environment", &self.environment),
            ("Region", &self.region),
            ("Layer", &self.layer),
        ];
        let all = own.into_iter().map(|(key, value)| (key, value.as_deref())).chain([(key, value)]);
        all.filter_map(|(key, value)| Some((key.into(), value?.into()))).collect()
    }
}

/// Each text is a list of `KEY=VALUE`. As in Go's flag library, commas part them, except inside double quotes.
pub fn pairs(flag: &str, texts: &[String]) -> anyhow::Result<Labels> {
    let mut entries = Labels::new();
    for text in texts {
        let mut is_quoted = false;
        let is_separator = |character| {
            is_quoted ^= character == '"';
            character == ',' && !is_quoted
        };
        for item in text.split(is_separator) {
            let quoted = item.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            let item = quoted.map_or_else(|| item.into(), |inner| inner.replace("\"\"", "\""));
            let (key, value) = item.split_once('=').with_context(|| format!("{flag} takes KEY=VALUE, not {item:?}"))?;
            entries.insert(key.into(), value.into());
        }
    }
    Ok(entries)
}

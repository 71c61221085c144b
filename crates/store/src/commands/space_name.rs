//! The slug of a Space that an upload or a clone makes, and the labels that it comes from.

use forelook_template::{Dict, Evaluator, Functions, MissingKey, Set, Settings, Syntax, Template};

use crate::error::{Result, invalid};
use crate::model::{Component, Labels};
use crate::names::check_slug;

const MAX_PATTERN_BYTES: usize = 512;
const DEFAULT_PATTERN: &str = "template:{{.Component.Slug}}-{{.Labels.Variant}}";

/// The labels of a Space that have flags of their own.
pub const WELL_KNOWN_LABELS: [&str; 8] =
    ["Component", "Environment", "Layer", "Namespace", "Owner", "Region", "Stage", "Variant"];

/// What a Space's slug is made from.
pub struct SpaceName<'n> {
    pub explicit: &'n str,
    pub pattern: &'n str,
    pub component: &'n Component,
    pub labels: &'n Labels,
}

impl SpaceName<'_> {
    pub fn slug(&self) -> Result<String> {
        if !self.explicit.is_empty() {
            return check_slug("the Space", self.explicit).map(|()| self.explicit.into());
        }
        let pattern = if self.pattern.is_empty() { DEFAULT_PATTERN } else { self.pattern };
        let template =
            pattern.strip_prefix("template:").ok_or_else(|| invalid("--space-pattern must start with template:"))?;
        if template.len() > MAX_PATTERN_BYTES {
            return Err(invalid(format!("--space-pattern may have up to {MAX_PATTERN_BYTES} bytes")));
        }
        let text = self.expand(template).map_err(|error| invalid(error).about("--space-pattern"))?;
        match text.contains(char::is_alphanumeric) {
            true => Ok(forelook_bundle::slug(&text)),
            false => Err(invalid(format!("--space-pattern gives {text:?}, which makes no slug"))),
        }
    }

    fn expand(&self, text: &str) -> std::result::Result<String, forelook_template::Error> {
        let dict = |labels: &Labels| Dict::from_iter(labels.iter().map(|(key, value)| (key.as_str(), value.clone())));
        let component = Dict::from_iter([
            ("Slug", self.component.slug.clone().into()),
            ("Labels", forelook_template::Value::from(dict(&self.component.labels))),
        ]);
        let data = Dict::from_iter([("Component", component), ("Labels", dict(self.labels))]);
        // Other writers wait meanwhile. The engine bounds the work, and with its fixed world only this function is slow.
        let syntax = Syntax::new(Functions::sprig().without(&["derivePassword"]));
        let template = Template::parse(text.to_owned().into(), &syntax)?;
        let mut set = Set::default();
        set.add("pattern", &template);
        // A misspelt label would otherwise quietly name another Space.
        let mut evaluator =
            Evaluator::new(&set, &syntax, Settings { missing_key: MissingKey::Error, ..Settings::default() });
        Ok(String::from_utf8_lossy(evaluator.render("pattern", &data.into())?).into_owned())
    }
}

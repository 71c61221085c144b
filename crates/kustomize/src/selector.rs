//! The `target` of a patch and the `select` of a replacement.

use forelook_yaml::Value;

use crate::error::Result;
use crate::id::Id;
use crate::index::{Facet, Query};
use crate::label_selector::LabelSelector;
use crate::pattern::Pattern;
use crate::resource::Resource;
use crate::resources::Resources;

#[derive(Debug)]
pub struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: LabelSelector,
    annotations: LabelSelector,
}

impl Selector {
    pub fn new(fields: &Value) -> Result<Self> {
        let pattern = |field| Pattern::whole(fields[field].text()).map_err(|error| error.in_field(field));
        let labels = |field| LabelSelector::parse(fields[field].text()).map_err(|error| error.in_field(field));
        Ok(Self {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: labels("labelSelector")?,
            annotations: labels("annotationSelector")?,
        })
    }

    /// The slots of the objects that a patch with this target applies to.
    pub fn select(&self, resources: &mut Resources) -> Vec<usize> {
        let mut slots = self.candidates(resources);
        slots.retain(|&slot| {
            let resource = &resources[slot];
            let ids = [resource.id(), resource.original_id()];
            self.matches_type(ids[0])
                && ids.iter().any(|id| self.name.matches(id.name))
                && ids.iter().any(|id| self.namespace.matches(id.effective_namespace()))
                && self.matches_metadata(resource)
        });
        slots
    }

    /// The slots of all objects that can match, narrowed by an index where there is one.
    pub fn candidates(&self, resources: &mut Resources) -> Vec<usize> {
        match self.name.literal() {
            Some(name) => resources.ever_named(name, self.namespace.literal()),
            None => resources.matching(|| self.query()),
        }
    }

    fn query(&self) -> Query {
        let exactly = |facet: Facet, pattern: &Pattern| {
            pattern.literal().map_or(Query::ANYTHING, |text| Query::Has(facet.key(text)))
        };
        Query::All(vec![
            self.name.name_query(),
            exactly(Facet::Kind, &self.kind),
            exactly(Facet::Namespace, &self.namespace),
            self.labels.query(Facet::LabelKey, Facet::Label),
            self.annotations.query(Facet::AnnotationKey, Facet::Annotation),
        ])
    }

    fn matches_type(&self, id: Id) -> bool {
        self.kind.matches(id.kind) && self.group.matches(id.group) && self.version.matches(id.version)
    }

    /// As replacements compare: against any one identity, with its namespace as written.
    pub fn matches_any_id(&self, resource: &Resource) -> bool {
        resource
            .ids()
            .any(|id| self.matches_type(id) && self.name.matches(id.name) && self.namespace.matches(id.namespace))
    }

    pub fn matches_metadata(&self, resource: &Resource) -> bool {
        let metadata = || &resource.value["metadata"];
        !self.tests_metadata()
            || (self.labels.matches(&metadata()["labels"]) && self.annotations.matches(&metadata()["annotations"]))
    }

    pub fn tests_id(&self) -> bool {
        [&self.group, &self.version, &self.kind, &self.name, &self.namespace]
            .iter()
            .any(|pattern| !matches!(pattern, Pattern::Anything))
    }

    pub fn tests_metadata(&self) -> bool {
        !self.labels.is_empty() || !self.annotations.is_empty()
    }
}

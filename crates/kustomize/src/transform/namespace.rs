//! The `namespace` field and its plugin.

use forelook_yaml::Value;

use crate::context::Context;
use crate::error::{Result, fail};
use crate::field_spec::{Create, FieldSpec};
use crate::resource::{FROM_HELM, Resource};
use crate::resources::Resources;
use crate::scalar::{self, Tag};

pub struct Namespace<'a> {
    name: &'a str,
    specs: &'a [FieldSpec],
    unset_only: bool,
    /// The field and value by which the subjects of a role binding are chosen to get the namespace.
    subjects: Option<(&'static str, &'static str)>,
}

impl<'a> Namespace<'a> {
    pub fn new(name: &'a str, specs: &'a [FieldSpec]) -> Self {
        Self { name, specs, unset_only: false, subjects: Some(("name", "default")) }
    }

    pub fn from_plugin(fields: &'a Value, specs: &'a [FieldSpec]) -> Result<Self> {
        let usual = Self::new(fields["metadata"]["namespace"].text(), specs);
        let subjects = match fields["setRoleBindingSubjects"].text() {
            "" | "defaultOnly" => usual.subjects,
            "allServiceAccounts" => Some(("kind", "ServiceAccount")),
            "none" => None,
            _ => fail!("`setRoleBindingSubjects` must be defaultOnly, allServiceAccounts or none"),
        };
        Ok(Self { subjects, unset_only: fields["unsetOnly"] == Value::Bool(true), ..usual })
    }

    pub fn apply(&self, resources: &mut Resources, context: &Context) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        resources.edit_all(context, |resource| {
            if resource.annotation(FROM_HELM).is_some_and(|mark| mark == "true") {
                return Ok(());
            }
            resource.remember_id();
            self.apply_to(resource)
        })?;
        resources.check_unique().map_err(|error| error.about(format_args!("after moving to namespace `{}`", self.name)))
    }

    pub fn apply_to(&self, resource: &mut Resource) -> Result<()> {
        let id = resource.id();
        let (is_binding, is_core) = (is_role_binding(id.kind), id.group.is_empty() && id.version == "v1");
        if !id.cluster_scoped {
            self.set(resource.metadata_mut().entry("namespace"))
                .map_err(|error| error.below("namespace").below("metadata"))?;
        }
        if is_binding {
            self.set_subjects(&mut resource.value)?;
        }
        let is_handled = |spec: &FieldSpec| match spec.path.as_str() {
            "metadata/namespace" => true,
            "metadata/name" => !is_core,
            "subjects/namespace" => is_binding && is_role_binding(&spec.gvk.kind),
            _ => false,
        };
        let mut specs = self.specs.iter().filter(|spec| !is_handled(spec));
        specs.try_for_each(|spec| spec.visit(resource, Create::Scalar, &mut |place| self.set(place)))
    }

    fn set(&self, place: &mut Value) -> Result<()> {
        if self.unset_only && !scalar::text(place).is_empty() {
            return Ok(());
        }
        scalar::overwrite(place, self.name, Tag::Str)
    }

    fn set_subjects(&self, binding: &mut Value) -> Result<()> {
        let (Some((field, wanted)), Some(subjects)) = (self.subjects, binding.get_mut("subjects")) else {
            return Ok(());
        };
        let is_subject = |subject: &Value| subject.as_map().is_some() || scalar::is_null(subject);
        match subjects {
            Value::List(subjects) if subjects.iter().all(is_subject) => {
                let mut chosen =
                    subjects.make_mut().iter_mut().filter(|subject| scalar::text(&subject[field]) == wanted);
                chosen.try_for_each(|subject| self.set(subject.make_map().entry("namespace")))
            }
            _ if scalar::is_null(subjects) => Ok(()),
            _ => fail!("`subjects` must be a list of maps"),
        }
    }
}

fn is_role_binding(kind: &str) -> bool {
    matches!(kind, "RoleBinding" | "ClusterRoleBinding")
}

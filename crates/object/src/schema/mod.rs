//! The scope and the list keys of built-in kinds, as static tables generated from Kubernetes' OpenAPI.
//!
//! ```
//! let pod = forelook_object::schema::shape("v1", "Pod");
//! let ports = pod.field("spec").field("containers").items().field("ports");
//! assert_eq!(ports.list_keys(), ["containerPort", "protocol"]);
//! ```

#[rustfmt::skip]
mod current;
#[rustfmt::skip]
mod kustomize;

use forelook_yaml::Value;

/// Whether objects of a kind live in a namespace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Cluster,
    Namespaced,
}

/// The part of a field's schema that says how the lists in and below it are matched.
#[derive(Debug)]
pub enum Shape {
    /// A map, with only those fields that lead to a keyed list.
    Fields(&'static [(&'static str, &'static Shape)]),
    List {
        /// The fields that identify an item.
        keys: &'static [&'static str],
        /// A strategic merge patch merges the items instead of replacing the list.
        merges: bool,
        /// The items are distinct scalars in no particular order.
        is_set: bool,
        items: &'static Shape,
    },
}

/// The shape of anything with no keyed list in it, and of anything unknown.
pub static PLAIN: Shape = Shape::Fields(&[]);

impl Shape {
    pub fn field(&self, name: &str) -> &'static Shape {
        let Self::Fields(fields) = self else { return &PLAIN };
        fields.iter().find(|(candidate, _)| *candidate == name).map_or(&PLAIN, |(_, shape)| shape)
    }

    pub fn items(&self) -> &'static Shape {
        if let Self::List { items, .. } = self { items } else { &PLAIN }
    }

    /// The fields that identify an item of this list; none if only its position does.
    pub fn list_keys(&self) -> &'static [&'static str] {
        if let Self::List { keys, .. } = self { keys } else { &[] }
    }

    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Fields([]))
    }
}

/// Kind, group, version, scope and shape. Tables are sorted.
type Kind = (&'static str, &'static str, &'static str, Scope, &'static Shape);

fn versions(table: &'static [Kind], group: &str, kind: &str) -> impl Iterator<Item = &'static Kind> {
    let start = table.partition_point(|row| row.0 < kind);
    table[start..].iter().take_while(move |row| row.0 == kind).filter(move |row| row.1 == group)
}

/// Current versions first, then those that Kubernetes has removed since 1.21.
fn known_versions(group: &str, kind: &str) -> impl Iterator<Item = &'static Kind> {
    versions(current::KINDS, group, kind).chain(versions(kustomize::KINDS, group, kind))
}

/// `group/version/Kind` for each built-in kind that is neither alpha nor beta, as a server lists them.
pub fn stable_kinds() -> impl Iterator<Item = String> {
    let stable = current::KINDS.iter().filter(|row| !row.2.contains(['a', 'b']));
    stable.map(|(kind, group, version, ..)| format!("{group}/{version}/{kind}").trim_start_matches('/').into())
}

/// The scope of a built-in kind, or `None` for a custom one.
pub fn scope(group: &str, kind: &str) -> Option<Scope> {
    known_versions(group, kind).next().map(|row| row.3)
}

/// Whether this is a built-in kind whose objects have no namespace.
pub fn is_cluster_scoped(group: &str, kind: &str) -> bool {
    scope(group, kind) == Some(Scope::Cluster)
}

/// The group and kind that `object` defines, and their scope, if it is a CustomResourceDefinition.
pub fn defined_by(object: &Value) -> Option<((&str, &str), Scope)> {
    (object["kind"].text() == "CustomResourceDefinition").then(|| {
        let spec = &object["spec"];
        let scope = if spec["scope"].text() == "Cluster" { Scope::Cluster } else { Scope::Namespaced };
        ((spec["group"].text(), spec["names"]["kind"].text()), scope)
    })
}

/// The shape of a built-in kind, taken from another of its versions if this one is unknown.
pub fn shape(api_version: &str, kind: &str) -> &'static Shape {
    let (group, version) = crate::split_api_version(api_version);
    let exact = known_versions(group, kind).find(|row| row.2 == version);
    exact.or_else(|| known_versions(group, kind).next()).map_or(&PLAIN, |row| row.4)
}

/// What kustomize knows of a kind. It embeds the schema of Kubernetes 1.21 and takes later kinds for custom ones.
pub fn as_kustomize_knows(group: &str, version: &str, kind: &str) -> Option<(Scope, &'static Shape)> {
    versions(kustomize::KINDS, group, kind).find(|row| row.2 == version).map(|row| (row.3, row.4))
}

/// A definition in kustomize's schema, such as `io.k8s.api.core.v1.PodSpec`, if it leads to a keyed list.
pub fn kustomize_definition(name: &str) -> Option<&'static Shape> {
    kustomize::DEFINITIONS.iter().find(|(candidate, _)| *candidate == name).map(|(_, shape)| *shape)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_cover_current_and_removed_kinds() {
        assert!(is_cluster_scoped("admissionregistration.k8s.io", "ValidatingAdmissionPolicy"));
        assert!(is_cluster_scoped("policy", "PodSecurityPolicy"));
        assert_eq!(scope("apps", "Deployment"), Some(Scope::Namespaced));
        assert_eq!(scope("example.com", "Namespace"), None);
    }

    #[test]
    fn stable_kinds_are_named_as_charts_ask_for_them() {
        let kinds = Vec::from_iter(stable_kinds());
        assert!(kinds.contains(&"v1/Pod".into()) && kinds.contains(&"policy/v1/PodDisruptionBudget".into()));
        assert!(!kinds.concat().contains("beta"));
    }

    #[test]
    fn kustomize_does_not_know_later_versions() {
        assert!(as_kustomize_knows("autoscaling", "v2", "HorizontalPodAutoscaler").is_none());
        assert!(as_kustomize_knows("autoscaling", "v2beta2", "HorizontalPodAutoscaler").is_some());
    }

    #[test]
    fn tables_are_sorted_for_binary_search() {
        assert!([current::KINDS, kustomize::KINDS].iter().all(|table| table.is_sorted_by_key(|row| row.0)));
    }
}

//! The names that an object has had.
//!
//! kustomize keeps them in annotations. Here they are typed, and one annotation stands in for them, so that an
//! edit which erases or overwrites annotations has the same effect.

use forelook_yaml::{Str, Value};

use crate::scalar;

pub const NAMES: &str = "internal.config.kubernetes.io/previousNames";
pub const STAND_IN: &str = ",";
const ANNOTATIONS: [&str; 5] = [
    "internal.config.kubernetes.io/previousKinds",
    NAMES,
    "internal.config.kubernetes.io/previousNamespaces",
    "internal.config.kubernetes.io/prefixes",
    "internal.config.kubernetes.io/suffixes",
];

#[derive(Debug, Clone)]
pub struct FormerId {
    pub kind: Str,
    pub name: Str,
    pub namespace: Str,
}

#[derive(Debug, Clone, Default)]
pub struct History {
    /// Oldest first.
    pub ids: Vec<FormerId>,
    pub prefixes: Vec<Str>,
    pub suffixes: Vec<Str>,
}

impl History {
    /// Takes over whatever history the annotations of `object` now tell.
    pub fn follow(&mut self, object: &mut Value) {
        match object["metadata"]["annotations"].get(NAMES) {
            None => *self = Self::default(),
            Some(names) if scalar::text(names) == STAND_IN => {}
            Some(_) => {
                let annotations = object.make_map().entry("metadata").make_map().entry("annotations").make_map();
                let split = |list: Value| scalar::text(&list).split(',').map(Str::from).collect::<Vec<_>>();
                let [kinds, names, namespaces, prefixes, suffixes] =
                    ANNOTATIONS.map(|key| annotations.remove(key).map(split).unwrap_or_default());
                let ids = kinds.into_iter().zip(names).zip(namespaces).map(|((kind, name), namespace)| FormerId {
                    kind,
                    name,
                    namespace,
                });
                *self = Self { ids: ids.collect(), prefixes, suffixes };
                annotations.insert(NAMES, STAND_IN);
            }
        }
    }

    /// Puts the real annotations in place of the stand-in.
    pub fn spell_out(&self, mut object: Value) -> Value {
        let column = |part: fn(&FormerId) -> &Str| self.ids.iter().map(part).cloned().collect::<Vec<_>>();
        let lists = [
            column(|id| &id.kind),
            column(|id| &id.name),
            column(|id| &id.namespace),
            self.prefixes.clone(),
            self.suffixes.clone(),
        ];
        for (key, list) in ANNOTATIONS.into_iter().zip(lists).filter(|(_, list)| !list.is_empty()) {
            let annotations = object.make_map().entry("metadata").make_map().entry("annotations").make_map();
            annotations.insert(key, Value::quoted(&list.join(",")));
        }
        object
    }
}

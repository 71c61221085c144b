//! Replaces secret values with markers.
//!
//! The two sides of a change are masked together, so that their markers differ exactly where the secrets do.

mod credentials;
mod text;

pub use credentials::Credentials;
use forelook_object::schema::Shape;
use forelook_object::{Object, ObjectId, Secrecy};
use forelook_yaml::{Map, Str, Value};

use crate::align::{self, Alignment};
use crate::fields::shape_of;

/// What stands for a value that is the same on both sides, and for the old and the new one where they differ.
pub struct Markers {
    pub same: &'static str,
    pub changed: [&'static str; 2],
}

pub const SECRET: Markers = Markers { same: "(secret)", changed: ["(secret, old)", "(secret, new)"] };
pub const ENCRYPTED: Markers = Markers { same: "(encrypted)", changed: ["(encrypted, old)", "(encrypted, new)"] };

static NULL: Value = Value::Null;

/// An object with no secret in it. Only this module makes one, and a report holds objects in no other form.
#[derive(Debug, Clone, PartialEq)]
pub struct Masked(Value);

impl std::ops::Deref for Masked {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Masked {
    /// A copy that is rewritten from its own content alone.
    pub(crate) fn rewritten(&self, rewrite: impl FnOnce(&mut Value)) -> Self {
        let mut value = self.0.clone();
        rewrite(&mut value);
        Self(value)
    }
}

/// Masks the old and the new form of an object.
pub fn mask_pair(objects: [Option<&Object>; 2], credentials: &Credentials) -> [Option<Masked>; 2] {
    let needs_masking = |object: &&Object| {
        object.secrecy != Secrecy::None || object.encrypted.is_some() || may_hold_secret(&object.value, credentials)
    };
    let mut present = objects.iter().flatten();
    let Some(shape) = present.find(|object| needs_masking(object)).map(|object| shape_of(&object.value)) else {
        return objects.map(|object| object.map(|object| Masked(object.value.clone())));
    };
    let masked = Masker { credentials }.values(objects.map(|object| object.map(Side::of)), "", shape);
    let mut originals = objects.into_iter();
    masked.map(|value| {
        let (original, mut value) = originals.next().flatten().zip(value)?;
        if original.secrecy == Secrecy::Whole {
            ["apiVersion", "kind"]
                .into_iter()
                .for_each(|key| value.make_map().insert(key, original.value[key].clone()));
        }
        Some(Masked(value))
    })
}

/// Masks an object that a report mentions but that did not change.
pub fn mask(object: &Object) -> Masked {
    let [masked, _] = mask_pair([Some(object), None], &Credentials::default());
    masked.unwrap_or(Masked(Value::Null))
}

/// The identity of `object` with any secret part masked.
pub fn public_id(id: &ObjectId, object: &Object) -> ObjectId {
    let metadata = Side::of(object).field("metadata");
    let shown = |key, text: &Str| match metadata.and_then(|metadata| metadata.field(key)) {
        Some(side) if !matches!(side.taint, Taint::Clear) && !text.is_empty() => SECRET.same.into(),
        _ => text.clone(),
    };
    ObjectId { namespace: shown("namespace", &id.namespace), name: shown("name", &id.name), ..id.clone() }
}

/// Whether anything in a masked value is hidden.
pub fn shows_marker(value: &Value) -> bool {
    [SECRET.same, ENCRYPTED.same].iter().any(|marker| value.text().contains(marker))
        || value.items().iter().any(shows_marker)
        || value.entries().iter().any(|(_, entry)| shows_marker(entry))
}

fn may_hold_secret(value: &Value, credentials: &Credentials) -> bool {
    match value {
        Value::Map(map) => is_secret(value) || map.values().any(|entry| may_hold_secret(entry, credentials)),
        Value::List(items) => items.iter().any(|item| may_hold_secret(item, credentials)),
        Value::Str(content) => text::embeds_secret(content) || credentials.may_be_in(content),
        _ => false,
    }
}

/// Also true of a Secret inside another object, such as a chart's values or a ResourceSet.
fn is_secret(value: &Value) -> bool {
    value["kind"].text() == "Secret"
}

/// How much of a value is secret.
#[derive(Clone, Copy)]
enum Taint<'v> {
    Clear,
    /// Whatever differs from this, which was rendered from other secrets.
    Unlike(&'v Value),
    /// Every scalar, but no key.
    Scalars,
    /// All of it, even its structure.
    Opaque,
}

/// One side's value at some path.
#[derive(Clone, Copy)]
struct Side<'v> {
    value: &'v Value,
    taint: Taint<'v>,
    /// What is at this path in the object's encrypted form.
    encrypted: &'v Value,
    is_secret_data: bool,
}

impl<'v> Side<'v> {
    fn of(object: &'v Object) -> Self {
        let taint = match &object.secrecy {
            Secrecy::None => Taint::Clear,
            Secrecy::DiffersFrom(other) => Taint::Unlike(other),
            Secrecy::Whole => Taint::Scalars,
        };
        Self {
            value: &object.value,
            taint,
            encrypted: object.encrypted.as_ref().unwrap_or(&NULL),
            is_secret_data: false,
        }
    }

    fn child(self, value: &'v Value, encrypted: &'v Value, within: impl Fn(&'v Value) -> Option<&'v Value>) -> Self {
        let taint = match self.taint {
            _ if self.is_secret_data => Taint::Opaque,
            Taint::Unlike(other) => match within(other) {
                Some(other) if other == value => Taint::Clear,
                Some(other) if other.kind() == value.kind() => Taint::Unlike(other),
                _ => Taint::Opaque,
            },
            inherited => inherited,
        };
        Self { value, taint, encrypted, is_secret_data: false }
    }

    fn field(self, key: &str) -> Option<Self> {
        let mut child = self.child(self.value.get(key)?, &self.encrypted[key], |other| other.get(key));
        let is_data = matches!(key, "data" | "stringData") && is_secret(self.value) && !child.value.is_null();
        if is_data && child.value.as_map().is_some() {
            child.is_secret_data = true;
        } else if is_data || key == "patch" && is_secret(&self.value["target"]) {
            child.taint = Taint::Opaque;
        }
        Some(child)
    }

    fn item(self, index: usize) -> Self {
        let (items, encrypted) = (self.value.items(), self.encrypted.items().get(index).unwrap_or(&NULL));
        self.child(&items[index], encrypted, |other| other.items().get(index))
    }

    fn has_secret_key(self, key: &str) -> bool {
        matches!(self.taint, Taint::Unlike(other) if self.value.get(key).is_some() && other.get(key).is_none())
    }

    fn ciphertext(self) -> Option<&'v str> {
        self.encrypted.as_str().filter(|text| text.starts_with("ENC["))
    }
}

type Sides<'v> = [Option<Side<'v>>; 2];

fn bare<'v>(sides: Sides<'v>) -> [&'v Value; 2] {
    sides.map(|side| side.map_or(&NULL, |side| side.value))
}

struct Masker<'c> {
    credentials: &'c Credentials,
}

impl Masker<'_> {
    /// `key` is the name of the field that holds these values.
    fn values(&self, sides: Sides, key: &str, shape: &Shape) -> [Option<Value>; 2] {
        let all = |test: fn(&Side) -> bool| sides.iter().flatten().all(test);
        if !all(|side| !matches!(side.taint, Taint::Opaque)) {
            markers(sides)
        } else if all(|side| side.value.as_map().is_some()) {
            self.maps(sides, shape)
        } else if all(|side| side.value.as_list().is_some()) {
            self.lists(sides, key, shape)
        } else if all(|side| !matches!(side.value, Value::Map(_) | Value::List(_))) {
            self.scalars(sides, key)
        } else {
            let [old, _] = self.values([sides[0], None], key, shape);
            let [_, new] = self.values([None, sides[1]], key, shape);
            [old, new]
        }
    }

    fn maps(&self, sides: Sides, shape: &Shape) -> [Option<Value>; 2] {
        let [old, new] = bare(sides);
        let mut masked = sides.map(|side| side.map(|_| Vec::new()));
        let mut secret_keys = 0;
        for (key, _) in align::entries(old, new) {
            let values = self.values(sides.map(|side| side?.field(key)), key, shape.field(key));
            let mut key = key.clone();
            if sides.iter().flatten().any(|side| side.has_secret_key(&key)) {
                secret_keys += 1;
                key = format!("(secret key {secret_keys})").into();
            }
            for (entries, value) in masked.iter_mut().zip(values) {
                entries.iter_mut().zip(value).for_each(|(entries, value)| entries.push((key.clone(), value)));
            }
        }
        masked.map(|entries| Some(Map::from_iter(entries?).into()))
    }

    fn lists(&self, sides: Sides, key: &str, shape: &Shape) -> [Option<Value>; 2] {
        let [old, new] = bare(sides).map(Value::items);
        let mut masked = [old, new].map(|items| vec![Value::Null; items.len()]);
        for positions in Alignment::new(old, new, shape).matches {
            let items = [0, 1].map(|side| Some(sides[side]?.item(positions[side]?)));
            for (side, value) in self.values(items, key, shape.items()).into_iter().enumerate() {
                if let Some((index, value)) = positions[side].zip(value) {
                    masked[side][index] = value;
                }
            }
        }
        [0, 1].map(|side| sides[side].map(|_| std::mem::take(&mut masked[side]).into()))
    }

    fn scalars(&self, sides: Sides, key: &str) -> [Option<Value>; 2] {
        let any = |test: &dyn Fn(&Side) -> bool| sides.iter().flatten().any(test);
        let is_reencrypted = matches!(sides, [Some(old), Some(new)] if old.ciphertext() != new.ciphertext());
        let is_secret = any(&|side| {
            let content = side.value.text();
            !matches!(side.taint, Taint::Clear) || self.credentials.is_in(content, key) || text::embeds_secret(content)
        });
        if is_reencrypted {
            markers(sides)
        } else if is_secret {
            text::mask_lines(sides, self.credentials).unwrap_or_else(|| markers(sides))
        } else {
            sides.map(|side| side.map(|side| side.value.clone()))
        }
    }
}

/// Hides both sides, even if only one is secret: the other may hold the same text.
fn markers(sides: Sides) -> [Option<Value>; 2] {
    let is_changed = matches!(sides, [Some(a), Some(b)] if (a.value, a.ciphertext()) != (b.value, b.ciphertext()));
    [0, 1].map(|index| {
        let markers = if sides[index]?.ciphertext().is_some() { &ENCRYPTED } else { &SECRET };
        Some(if is_changed { markers.changed[index] } else { markers.same }.into())
    })
}

//! One object's change, from the moment that its secrets are masked.

use forelook_object::stand_ins::PLACEHOLDER_START;
use forelook_object::{Object, ObjectId, Producer, Role, decode_base64};
use forelook_yaml::{Str, Value};

use super::normalise::normalise;
use super::pairing::{Pair, Placed};
use super::roster::shown_id;
use super::{crd, noise};
use crate::mask::{Credentials, Masked, mask_pair, public_id};
use crate::report::{Change, Status};
use crate::{FieldChange, Options, field_changes};

/// What the rules look at. They may decide by `pair`, but what they write must come from the other fields.
pub struct Delta<'c> {
    pub pair: Pair<'c>,
    /// The new object, or the old one if it is removed.
    pub latest: Placed<'c>,
    pub id: ObjectId,
    /// With their stripped attributes still in place.
    pub objects: [Option<Masked>; 2],
    pub fields: Vec<FieldChange>,
    /// The keys of a new Secret whose values the API server will refuse.
    pub malformed_keys: Vec<Str>,
    pub caveat: Option<String>,
    /// Set when even a change to stripped attributes matters.
    pub is_significant: bool,
}

impl<'c> Delta<'c> {
    /// `None` if the two are the same to the cluster.
    pub fn new(pair: Pair<'c>, credentials: &Credentials, options: &Options) -> Option<Self> {
        let latest = pair.iter().flatten().last()?.clone();
        let objects = pair.each_ref().map(|side| side.as_ref().map(|it| normalise(it.object, &it.id)));
        let is_moved = matches!(&pair, [Some(old), Some(new)] if old.producer.id != new.producer.id);
        let ignore = |value: &mut Value| {
            options.remove_ignored_fields(&latest.id.kind, value);
            if is_moved {
                noise::remove_attributes(value, "labels", &|key, _| noise::is_owner_label(key));
            }
        };
        let relevant = |object: &Object| {
            let mut forms = [object.value.clone(), object.encrypted.clone().unwrap_or_default()];
            forms.iter_mut().for_each(ignore);
            forms
        };
        if !is_moved && matches!(&objects, [Some(old), Some(new)] if relevant(old) == relevant(new)) {
            return None;
        }
        // Fields are dropped only after masking, since some of them say what is secret.
        let masked = mask_pair(objects.each_ref().map(Option::as_ref), credentials);
        let masked = masked.map(|object| Some(object?.rewritten(ignore)));
        let id = public_id(&latest.id, latest.object);
        let fields = if let [Some(old), Some(new)] = &masked { differing_fields(&id, old, new) } else { Vec::new() };
        let malformed_keys = objects[1].as_ref().zip(masked[1].as_ref()).map(malformed_keys).unwrap_or_default();
        Some(Self { pair, latest, id, objects: masked, fields, malformed_keys, caveat: None, is_significant: is_moved })
    }

    pub fn status(&self) -> Status {
        Status::of(self.pair[0].is_some(), self.pair[1].is_some())
    }

    pub fn role(&self) -> Role {
        self.latest.object.role
    }

    /// The old and the new object, if it is neither added nor removed.
    pub fn both(&self) -> Option<[&Value; 2]> {
        Some([self.objects[0].as_deref()?, self.objects[1].as_deref()?])
    }

    /// The producer that it leaves, if it moves to another.
    pub fn previous_producer(&self) -> Option<&'c Producer> {
        Some(self.pair[0].as_ref()?.producer).filter(|old| old.id != self.latest.producer.id)
    }

    /// The old name of a generated object.
    pub fn previous_name(&self) -> Option<Str> {
        let old = self.pair[0].as_ref().filter(|old| old.id.name != self.latest.id.name)?;
        Some(public_id(&old.id, old.object).name)
    }

    /// The change as a report lists it, or `None` if only stripped attributes differ and nothing comes of that.
    pub fn to_change(&self, options: &Options) -> Option<Change> {
        let strip = |object: &Masked| object.rewritten(|value| noise::strip(value, &options.strip_attrs));
        let objects = self.objects.each_ref().map(|object| object.as_ref().map(strip));
        let (mut fields, mut summary) = (Vec::new(), Vec::new());
        if let [Some(old), Some(new)] = &objects {
            if old == new && self.objects[0] != self.objects[1] && !self.is_significant {
                return None;
            }
            fields = differing_fields(&self.id, old, new);
            if self.id.kind == crd::KIND {
                summary = crd::summarise(old, new);
            }
            fields.retain(|field| field.path.below("metadata.name").is_none());
            if self.objects[0] == self.objects[1] && self.previous_producer().is_none() {
                summary.push("secret values changed".into());
            }
        }
        let chart_label = |object: &Masked| Str::from(object["metadata"]["labels"]["helm.sh/chart"].text());
        Some(Change {
            id: self.id.clone(),
            status: self.status(),
            objects,
            chart_labels: self.objects.each_ref().map(|object| object.as_ref().map(chart_label).unwrap_or_default()),
            fields,
            summary,
            caveat: self.caveat.clone(),
            previous_parent: self.previous_producer().map(shown_id),
            previous_name: self.previous_name(),
            origin: self.latest.object.origin.clone(),
        })
    }
}

fn differing_fields(id: &ObjectId, old: &Value, new: &Value) -> Vec<FieldChange> {
    match id.kind.as_str() {
        crd::KIND => field_changes(&crd::remainder(old, new), &crd::remainder(new, old)),
        _ => field_changes(old, new),
    }
}

fn malformed_keys((secret, masked): (&Object, &Masked)) -> Vec<Str> {
    let is_malformed = |value: &Value| match value {
        // An unresolved variable may well be valid in the cluster.
        Value::Str(text) => decode_base64(text).is_none() && !text.contains("${") && !text.contains(PLACEHOLDER_START),
        other => !other.is_null(),
    };
    let is_secret = secret.value["kind"].text() == "Secret" && secret.value["apiVersion"].text() == "v1";
    let malformed = secret.value["data"].entries().iter().filter(|(_, value)| is_secret && is_malformed(value));
    malformed.map(|(key, _)| key.clone()).filter(|key| masked["data"].get(key).is_some()).collect()
}

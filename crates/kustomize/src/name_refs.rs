//! Makes references follow objects that were renamed or moved.

use foldhash::{HashMap, HashSet};
use forelook_yaml::{Str, Value};

use crate::config::Config;
use crate::context::Context;
use crate::error::{Error, Result, fail};
use crate::field_spec::{Create, FieldSpec};
use crate::id::{Gvk, NO_NAMESPACE};
use crate::limits::Budget;
use crate::namesakes::Namesakes;
use crate::resource::{self, Resource};
use crate::resources::SCAN_LIMIT;
use crate::scalar::{self, Tag};

/// Built once, so that each reference costs a lookup and not a scan.
#[derive(Default)]
struct Index {
    by_former_name: HashMap<Str, Namesakes>,
    /// The same, split by present namespace, for the many objects that share a name across namespaces.
    by_former_name_in_namespace: HashMap<(Str, Str), Vec<usize>>,
    /// The present namespaces of the objects that started out in a namespace.
    destinations: HashMap<Str, HashSet<Str>>,
}

impl Index {
    fn new(resources: &[Resource]) -> Self {
        let mut index = Self::default();
        for (slot, resource) in resources.iter().enumerate() {
            let namespace = Str::from(resource.id().effective_namespace());
            for id in resource.former_ids() {
                let anywhere = &mut index.by_former_name.entry(id.name.into()).or_default().slots;
                if anywhere.last() != Some(&slot) {
                    anywhere.push(slot);
                    index
                        .by_former_name_in_namespace
                        .entry((id.name.into(), namespace.clone()))
                        .or_default()
                        .push(slot);
                }
            }
            index
                .destinations
                .entry(resource.original_id().effective_namespace().into())
                .or_default()
                .insert(namespace);
        }
        index
    }
}

pub fn fix(resources: &mut [Resource], config: &Config, context: &Context) -> Result<()> {
    let is_anything_renamed = resources.iter().any(|resource| resource.former_ids().next().is_some());
    let index = if is_anything_renamed { Index::new(resources) } else { Index::default() };
    // Objects of one kind tend to come together, so the specs for the latest kind are kept.
    let (mut last_kind, mut specs) = (None, Vec::new());
    for slot in 0..resources.len() {
        let id = resources[slot].original_id();
        let kind = Gvk::new(id.group, id.version, id.kind);
        if last_kind.as_ref() != Some(&kind) {
            let all = config
                .name_reference
                .iter()
                .flat_map(|referable| referable.referrers.iter().map(|spec| (&referable.gvk, spec)));
            specs.clear();
            specs.extend(all.filter(|(_, spec)| spec.gvk.selects(&kind)));
            last_kind = Some(kind);
        }
        if specs.is_empty() {
            continue;
        }
        let mut value = std::mem::take(&mut resources[slot].value);
        let fixed = Referrer::new(&resources[slot], &value, resources, &index, &context.budget)
            .and_then(|referrer| specs.iter().try_for_each(|(kind, spec)| referrer.fix(&mut value, kind, spec)));
        let resource = &mut resources[slot];
        resource.value = value;
        fixed.map_err(|error| error.in_object(resource.id(), &resource.site))?;
        resource.refresh(context);
    }
    Ok(())
}

struct Referrer<'a> {
    resource: &'a Resource,
    all: &'a [Resource],
    index: &'a Index,
    /// The effective namespaces that it can refer into. `None` for a cluster-scoped object, which sees them all.
    visible: Option<Vec<Str>>,
    role_kind: Option<Gvk>,
    budget: &'a Budget,
}

impl<'a> Referrer<'a> {
    fn new(
        resource: &'a Resource,
        value: &Value,
        all: &'a [Resource],
        index: &'a Index,
        budget: &'a Budget,
    ) -> Result<Self> {
        let id = resource.id();
        let mut visible: Vec<Str> = vec![NO_NAMESPACE.into(), id.effective_namespace().into()];
        let subjects = if id.kind == "RoleBinding" { value["subjects"].items() } else { &[] };
        if subjects.iter().any(|subject| subject.as_map().is_none()) {
            fail!("`subjects` must be a list of maps");
        }
        for subject in subjects.iter().filter(|subject| scalar::text(&subject["kind"]) == "ServiceAccount") {
            match subject.get("namespace").map(|namespace| scalar::Scalar::of(namespace).map(|scalar| scalar.settle()))
            {
                Some(Some(Ok(Value::Str(namespace)))) => visible.push(namespace),
                Some(_) => fail!("the `namespace` of a subject must be a string"),
                None => {}
            }
        }
        let role = |field| value["roleRef"].get(field).map(scalar::text);
        let role_kind = role("apiGroup").zip(role("kind")).map(|(group, kind)| Gvk::new(&group, "", &kind));
        Ok(Self { resource, all, index, visible: (!id.cluster_scoped).then_some(visible), role_kind, budget })
    }

    fn fix(&self, value: &mut Value, kind: &Gvk, spec: &FieldSpec) -> Result<()> {
        let role_kind = self.role_kind.as_ref().filter(|_| spec.path.ends_with("roleRef/name"));
        let kinds = [kind, role_kind.unwrap_or(kind)];
        spec.visit_any_kind(value, Create::Nothing, &mut |place| match place {
            Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| self.fix_one(item, kinds)),
            _ => self.fix_one(place, kinds),
        })
    }

    /// A reference is a name, or a map with `name` and perhaps `namespace`.
    fn fix_one(&self, place: &mut Value, kinds: [&Gvk; 2]) -> Result<()> {
        match place {
            Value::List(_) => fail!("expected a name, or a map with `name`, found a list"),
            Value::Map(map) => {
                let Some(name) = map.get("name").map(scalar::text) else { fail!("expected a `name` here") };
                let candidates = self.candidates(&name, map.get("namespace").map(scalar::text).as_deref(), kinds);
                let Some(target) = self.choose(candidates, true)?.map(Resource::id) else { return Ok(()) };
                resource::set_field(map, "name", target.name)?;
                if target.namespace.is_empty() {
                    Ok(())
                } else {
                    resource::set_field(map, "namespace", target.namespace)
                }
            }
            _ if scalar::is_null(place) => Ok(()),
            _ => match self.choose(self.candidates(&scalar::text(place), None, kinds), false)? {
                Some(target) if target.id().name != scalar::text(place) => {
                    scalar::overwrite(place, target.id().name, Tag::Open)
                }
                _ => Ok(()),
            },
        }
    }

    /// The visible objects that once had `name` and each of `kinds`, less some that [`Self::choose`] would pass over.
    fn candidates(&self, name: &str, namespace: Option<&str>, kinds: [&Gvk; 2]) -> Vec<&'a Resource> {
        let Some(namesakes) = self.index.by_former_name.get(name) else { return Vec::new() };
        let within = |namespace: &Str| self.index.by_former_name_in_namespace.get(&(name.into(), namespace.clone()));
        let visible = match &self.visible {
            None => vec![&namesakes.slots],
            Some(visible) => visible.iter().filter_map(within).collect(),
        };
        let fitting = |mut slots: Vec<usize>| {
            slots.sort_unstable();
            slots.dedup();
            let fits = |candidate: &&Resource| {
                kinds.iter().all(|kind| candidate.former_ids().any(|id| kind.selects_id(id)))
                    && self.can_use(candidate)
                    && namespace.is_none_or(|namespace| self.is_from(namespace, candidate))
            };
            Vec::from_iter(slots.into_iter().map(|slot| &self.all[slot]).filter(fits))
        };
        if visible.iter().map(|slots| slots.len()).sum::<usize>() > SCAN_LIMIT
            && let Some(mut akin) = namesakes.akin_to(&self.resource.history, self.all)
        {
            akin.retain(|slot| visible.iter().any(|slots| slots.binary_search(slot).is_ok()));
            let mut akin = fitting(akin);
            akin.retain(|candidate| self.agrees_with(candidate, true));
            // Otherwise a lone candidate wins, whatever its prefixes.
            if !akin.is_empty() {
                return akin;
            }
        }
        fitting(visible.into_iter().flatten().copied().collect())
    }

    /// Another namespace is seen only through a subject that spells it out, and only its service accounts are.
    fn can_use(&self, candidate: &Resource) -> bool {
        let (Some(visible), id) = (&self.visible, candidate.id()) else { return true };
        let (usual, through_subjects) = visible.split_at(2);
        usual.iter().any(|namespace| namespace == id.effective_namespace())
            || (id.kind == "ServiceAccount" && through_subjects.iter().any(|namespace| namespace == id.namespace))
    }

    /// `namespace` means where objects started out if any visible one did start there, and else where they are now.
    fn is_from(&self, namespace: &str, candidate: &Resource) -> bool {
        let means_origin = self.index.destinations.get(namespace).is_some_and(|destinations| {
            self.visible.as_ref().is_none_or(|visible| visible.iter().any(|namespace| destinations.contains(namespace)))
        });
        if means_origin { candidate.original_id() } else { candidate.id() }.effective_namespace() == namespace
    }

    /// Whether the outer prefixes and suffixes of both are the same.
    fn agrees_with(&self, other: &Resource, none_matches_any: bool) -> bool {
        let agree = |a: &[Str], b: &[Str]| match a.is_empty() || b.is_empty() {
            true => none_matches_any || a.len() == b.len(),
            false => a.ends_with(b) || b.ends_with(a),
        };
        let (own, other) = (&self.resource.history, &other.history);
        agree(&own.prefixes, &other.prefixes) && agree(&own.suffixes, &other.suffixes)
    }

    /// Of several candidates, prefers those that were given the referrer's own prefixes and suffixes.
    fn choose(&self, mut candidates: Vec<&'a Resource>, needs_namespace: bool) -> Result<Option<&'a Resource>> {
        for none_matches_any in [true, false] {
            if candidates.len() > 1 {
                candidates.retain(|other| self.agrees_with(other, none_matches_any));
            }
        }
        let Some(&first) = candidates.first() else { return Ok(None) };
        self.budget.spend(first.id().name.len() + first.id().namespace.len())?;
        let differs = |other: &&&Resource| {
            other.id().name != first.id().name || (needs_namespace && other.id().namespace != first.id().namespace)
        };
        match candidates.iter().find(differs) {
            None => Ok(Some(first)),
            Some(second) => Err(Error::new(format_args!("the reference could mean {} or {}", first.id(), second.id()))
                .with_note("one is declared", &first.site)
                .with_note("the other", &second.site)),
        }
    }
}

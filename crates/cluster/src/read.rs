//! Reads many named objects in few requests.
//!
//! A listed object costs the server a fraction of one that is asked for by name, unless the list is full of other
//! people's. So each kind goes through three stages, and each passes on what it did not settle:
//!
//! 1. Lists filtered by the labels that the objects probably have. These cannot show that an object is absent.
//! 2. Plain lists, which can.
//! 3. A request for each object.
//!
//! A list that is forbidden, too crowded or over its budget is tried again by namespace, and otherwise left to the
//! next stage.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use forelook_yaml::Value;

use crate::list::{PAGE, Page, Query};
use crate::request::Request;
use crate::tasks::concurrently;
use crate::transport::Transport;
use crate::{Client, Error, Resource, selector};

/// Fewer objects are read by name. A consistent list may wait 100 ms for the server's cache to catch up.
const MIN_LISTED: usize = 16;
/// Objects in more namespaces are listed across the cluster.
const MAX_NAMESPACES: usize = 4;
/// How many listed objects cost about as much as one that is read by name.
const LISTED_PER_GET: usize = 4;
/// The same for objects that the server decodes, and then leaves out for their labels.
const SCANNED_PER_GET: usize = 16;
/// Past this round trip, reads by name spend their time on the network, and cost more in proportion.
const FAR: Duration = Duration::from_millis(15);

/// An object to read.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub resource: &'a Resource,
    /// Ignored for a kind that has none.
    pub namespace: &'a str,
    pub name: &'a str,
    /// The labels that it probably has, or null. They only make the read faster.
    pub labels: &'a Value,
}

/// A wanted object, and the place for what becomes known of it.
struct Slot<'a> {
    wanted: Wanted<'a>,
    outcome: OnceCell<Result<Option<Value>, Error>>,
}

type Slots<'a> = Vec<&'a Slot<'a>>;

#[derive(Clone, Copy)]
enum Filter {
    Labels,
    None,
}

impl Client {
    /// The objects, in order. `None` means that the server says there is no such object.
    pub fn get_all(&self, wanted: &[Wanted]) -> Vec<Result<Option<Value>, Error>> {
        let _span = tracing::info_span!("cluster.read", objects = wanted.len()).entered();
        let (mut slots, mut known) = (Vec::new(), HashMap::default());
        let slot_of = |wanted: &_| {
            let Wanted { resource, namespace, name, labels } = *wanted;
            let namespace = if resource.is_namespaced { namespace } else { "" };
            *known.entry((resource, namespace, name)).or_insert_with(|| {
                let refusal = Request::object(resource, namespace, name).err();
                let outcome = refusal.map_or_else(OnceCell::new, |error| Err(error).into());
                slots.push(Slot { wanted: Wanted { resource, namespace, name, labels }, outcome });
                slots.len() - 1
            })
        };
        let order: Vec<usize> = wanted.iter().map(slot_of).collect();
        let kinds = group_by(&slots, |wanted| (&wanted.resource.api_version, &wanted.resource.plural));
        self.runtime.block_on(concurrently(kinds.values().map(|kind| read_kind(&self.transport, kind))));
        order
            .into_iter()
            .map(|index| slots[index].outcome.get().cloned().expect("the last stage settles all"))
            .collect()
    }
}

/// Groups those that are not yet settled.
fn group_by<'a, K: Ord>(
    slots: impl IntoIterator<Item = &'a Slot<'a>>,
    key: impl Fn(Wanted<'a>) -> K,
) -> BTreeMap<K, Slots<'a>> {
    let mut groups = BTreeMap::<K, Slots>::new();
    for slot in slots.into_iter().filter(|slot| slot.outcome.get().is_none()) {
        groups.entry(key(slot.wanted)).or_default().push(slot);
    }
    groups
}

fn unsettled<'a>(slots: &[&'a Slot<'a>]) -> Slots<'a> {
    slots.iter().copied().filter(|slot| slot.outcome.get().is_none()).collect()
}

async fn read_kind<'a>(transport: &Transport, slots: &[&'a Slot<'a>]) {
    let batches = selector::batches(slots, |slot| slot.wanted.labels, MIN_LISTED);
    concurrently(batches.iter().map(|batch| search(transport, batch, Filter::Labels))).await;
    if !slots[0].wanted.resource.is_secret() {
        search(transport, &unsettled(slots), Filter::None).await;
    }
    let read = async |slot: &Slot| {
        let Wanted { resource, namespace, name, .. } = slot.wanted;
        _ = slot.outcome.set(get(transport, resource, namespace, name).await);
    };
    concurrently(unsettled(slots).into_iter().map(read)).await;
}

async fn search<'a>(transport: &Transport, slots: &[&'a Slot<'a>], filter: Filter) {
    if slots.len() < MIN_LISTED {
        return;
    }
    let resource = slots[0].wanted.resource;
    let by_namespace = group_by(slots.iter().copied(), |wanted| wanted.namespace);
    // Other people's Secrets should not pass through this process, so they are never listed across the cluster.
    if by_namespace.len() > MAX_NAMESPACES && !resource.is_secret() {
        let cost = |slots: &Slots| slots.len().min(MIN_LISTED) + slots.len() / SCANNED_PER_GET;
        let narrower: usize = by_namespace.values().map(cost).sum();
        let total = count(transport, resource, "", &[]).await;
        let is_cheaper_at = |per_get| total.is_some_and(|total| is_cheaper(transport, total, per_get, narrower));
        let needs_selector = narrower < slots.len() && !is_cheaper_at(LISTED_PER_GET);
        if is_cheaper_at(SCANNED_PER_GET) && scan(transport, slots, "", filter, needs_selector).await {
            return;
        }
    }
    let narrow = async |(namespace, slots): (&&str, &Slots<'a>)| {
        let hoped_for = if matches!(filter, Filter::Labels) { &slots[..] } else { &[] };
        if slots.len() >= MIN_LISTED
            && let Some(total) = count(transport, resource, namespace, hoped_for).await
            && is_cheaper(transport, total, SCANNED_PER_GET, slots.len())
        {
            let rest = unsettled(slots);
            _ = !rest.is_empty() && scan(transport, &rest, namespace, filter, false).await;
        }
    };
    concurrently(by_namespace.iter().map(narrow)).await;
}

/// How many objects a list has after its first page. Before Kubernetes 1.31, or on an older etcd, the server decodes
/// them all, whatever the selector. That page has room for the objects `hoped_for`, so a namespace that holds little
/// else takes one request.
async fn count(transport: &Transport, resource: &Resource, namespace: &str, hoped_for: &[&Slot<'_>]) -> Option<usize> {
    // A count would fetch a Secret that may be someone else's.
    if resource.is_secret() {
        return Some(0);
    }
    let query = Query { resource, namespace, selector: "", is_metadata_only: hoped_for.is_empty() };
    let page = query.page(transport, first_page_size(hoped_for), "").await.ok()??;
    settle(&mut by_name(hoped_for), &page, true);
    Some(page.remaining.unwrap_or(0))
}

/// Whether a list of `objects` is likely to cost less than some reads by name.
fn is_cheaper(transport: &Transport, objects: usize, objects_per_get: usize, gets: usize) -> bool {
    // It is no yes or no, since the round trips so far may each have included a handshake.
    let distance = transport.round_trip().div_duration_f64(FAR).max(1.0);
    objects as f64 <= (gets * objects_per_get) as f64 * distance
}

/// Has a little room for objects that are not wanted, and is cheap to throw away.
fn first_page_size(slots: &[&Slot]) -> usize {
    (slots.len() + slots.len() / 4).clamp(1, PAGE)
}

type Missing<'a, 'b> = HashMap<(&'a str, &'a str), &'b Slot<'a>>;

fn by_name<'a, 'b>(slots: &[&'b Slot<'a>]) -> Missing<'a, 'b> {
    slots.iter().map(|slot| ((slot.wanted.namespace, slot.wanted.name), *slot)).collect()
}

/// The end of a list that `is_plain` shows that the rest are absent.
fn settle(missing: &mut Missing, page: &Page, is_plain: bool) {
    for item in &page.items {
        let metadata = &item["metadata"];
        if let Some(slot) = missing.get(&(metadata["namespace"].text(), metadata["name"].text())) {
            _ = slot.outcome.set(Ok(Some(item.clone())));
        }
    }
    missing.retain(|_, slot| slot.outcome.get().is_none());
    if page.next.is_empty() && is_plain {
        missing.drain().for_each(|(_, slot)| _ = slot.outcome.set(Ok(None)));
    }
}

/// Settles what one list can, and says whether a narrower one would add nothing. A list that `needs_selector`
/// pays only while that keeps others' objects out, so it ends with the first page that is full of them.
async fn scan(
    transport: &Transport,
    slots: &[&Slot<'_>],
    namespace: &str,
    filter: Filter,
    needs_selector: bool,
) -> bool {
    let selector = &match filter {
        Filter::Labels => selector::matching(slots.iter().map(|slot| slot.wanted.labels)),
        Filter::None => String::new(),
    };
    let query = Query { resource: slots[0].wanted.resource, namespace, selector, is_metadata_only: false };
    let (mut missing, mut limit) = (by_name(slots), first_page_size(slots));
    let (mut token, mut budget) = (String::new(), LISTED_PER_GET * slots.len());
    while let Ok(Some(page)) = query.page(transport, limit.min(PAGE), &token).await {
        budget = budget.saturating_sub(page.items.len().max(1));
        let missing_before = missing.len();
        settle(&mut missing, &page, selector.is_empty());
        if page.next.is_empty() || missing.is_empty() {
            return true;
        }
        if needs_selector && LISTED_PER_GET * (missing_before - missing.len()) < page.items.len() {
            break;
        }
        let worth = LISTED_PER_GET * missing.len();
        if page.remaining.map_or(budget == 0, |remaining| remaining > worth || budget == 0 && page.items.is_empty()) {
            break;
        }
        (token, limit) = (page.next, worth);
    }
    false
}

pub(crate) async fn get(
    transport: &Transport,
    resource: &Resource,
    namespace: &str,
    name: &str,
) -> Result<Option<Value>, Error> {
    let reply = transport.send(&Request::object(resource, namespace, name)?).await?;
    // A proxy's 404, or that of a kind which is not served, names no object and says nothing about one.
    if reply.code == 404 && !reply.status()["details"]["name"].text().is_empty() {
        return Ok(None);
    }
    reply.json().await.map(Some)
}

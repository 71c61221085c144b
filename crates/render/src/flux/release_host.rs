//! What a chart asks of the world while it renders: objects, schemas and addresses.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::net::ToSocketAddrs;

use forelook_helm as helm;
use forelook_object::{Failure, ObjectId};
use forelook_source::Request;
use forelook_yaml::Map;

use super::chart::helm_failure;
use super::lookup;
use super::profile::ReleaseProfile;
use crate::graph::run::Context;
use crate::live;

pub(super) struct Host<'h> {
    pub context: &'h Context<'h>,
    profile: &'h ReleaseProfile,
    pub used_network: Cell<bool>,
    /// Whether a `lookup` was answered.
    pub has_found: Cell<bool>,
    empty_lookups: RefCell<BTreeSet<String>>,
    failure: RefCell<Option<Failure>>,
}

pub(super) fn found_nothing(lookups: &[String]) -> String {
    format!("`lookup` found nothing for {}; it sees only what is given with `--supply`", lookups.join(", "))
}

impl<'h> Host<'h> {
    pub fn new(context: &'h Context<'h>, profile: &'h ReleaseProfile) -> Self {
        Self {
            context,
            profile,
            used_network: Cell::new(false),
            has_found: Cell::new(false),
            empty_lookups: RefCell::default(),
            failure: RefCell::default(),
        }
    }

    pub fn empty_lookups(&self) -> Vec<String> {
        self.empty_lookups.borrow().iter().cloned().collect()
    }

    /// The error, with what this host could not give the chart.
    pub fn explain(&self, error: helm::Error) -> Failure {
        let (mut failure, lookups) = (helm_failure(error), self.empty_lookups());
        failure.unreachable = self.failure.take().and_then(|failure| failure.unreachable);
        failure.notes.extend((!lookups.is_empty()).then(|| found_nothing(&lookups)));
        failure
    }
}

impl helm::Host for Host<'_> {
    fn lookup(&self, request: helm::Lookup) -> Result<Option<Map>, String> {
        let found = self.profile.findable.answer(request, self.context.is_shadow);
        if let (None, Some(live)) = (&found, &self.context.renderer.live) {
            let found =
                live.lookup(request).inspect_err(|why| _ = self.failure.replace(Some(live::unknown(why.clone()))))?;
            self.has_found.set(self.has_found.get() || !found.is_empty());
            return Ok(lookup::answer(request, &found, self.context.is_shadow));
        }
        if found.is_some() {
            self.has_found.set(true);
        } else {
            let name = if request.name.is_empty() { "*" } else { request.name };
            self.empty_lookups
                .borrow_mut()
                .insert(ObjectId::new("", request.kind, request.namespace, name).to_string());
        }
        Ok(found)
    }

    fn fetch_schema(&self, url: &str) -> Result<forelook_tree::Bytes, String> {
        self.used_network.set(true);
        let request = Request { interval: std::time::Duration::from_secs(24 * 3600), ..Request::url(url) };
        let fetched = self.context.renderer.sources.fetch(&request).map_err(super::source::source_failure);
        fetched
            .map(|fetched| fetched.bytes().clone())
            .map_err(|failure| self.failure.borrow_mut().insert(failure).message.clone())
    }

    fn resolve_name(&self, name: &str) -> Result<String, String> {
        let addresses = self
            .profile
            .enables_dns
            .then(|| (name, 0).to_socket_addrs())
            .transpose()
            .map_err(|error| error.to_string())?;
        Ok(addresses
            .into_iter()
            .flatten()
            .map(|address| address.ip())
            .min()
            .map(|address| address.to_string())
            .unwrap_or_default())
    }
}

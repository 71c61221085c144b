//! Lists, page by page.

use forelook_yaml::Value;

use crate::request::Request;
use crate::transport::Transport;
use crate::{Client, Error, ErrorKind, Resource};

pub(crate) const PAGE: usize = 500;
/// How often a list starts over when the snapshot that it pages through has expired.
const RESTARTS: usize = 3;
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub resource: &'a Resource,
    /// Empty for all.
    pub namespace: &'a str,
    pub selector: &'a str,
    pub is_metadata_only: bool,
}

pub(crate) struct Page {
    pub items: Vec<Value>,
    /// Empty on the last page.
    pub next: String,
    /// The server counts only without a selector.
    pub remaining: Option<usize>,
}

impl Client {
    /// Every object in a namespace, or in all if it is empty, that matches a selector, which may be empty too.
    pub fn list(&self, resource: &Resource, namespace: &str, label_selector: &str) -> Result<Vec<Value>, Error> {
        let _span = tracing::info_span!("cluster.read", lists = 1).entered();
        let query = Query { resource, namespace, selector: label_selector, is_metadata_only: false };
        self.runtime.block_on(query.all(&self.transport))
    }
}

impl Query<'_> {
    pub async fn all(self, transport: &Transport) -> Result<Vec<Value>, Error> {
        for _ in 0..=RESTARTS {
            let (mut items, mut token) = (Vec::new(), String::new());
            while let Some(page) = self.page(transport, PAGE, &token).await? {
                items.extend(page.items);
                if page.next.is_empty() {
                    return Ok(items);
                }
                token = page.next;
            }
        }
        Err(Error::new(ErrorKind::Other, format!("the list of {} keeps expiring before its end", self.resource.plural)))
    }

    /// `None` if the token has expired.
    pub async fn page(self, transport: &Transport, limit: usize, token: &str) -> Result<Option<Page>, Error> {
        let request = Request::list(self.resource, self.namespace)?;
        let request = if self.is_metadata_only { request.accepting(METADATA_ONLY) } else { request };
        let request = request.with("labelSelector", self.selector).with("limit", &limit.to_string());
        let reply = transport.send(&request.with("continue", token)).await?;
        if reply.code == 410 && !token.is_empty() {
            return Ok(None);
        }
        let mut list = reply.json().await?;
        let next = list["metadata"]["continue"].text().to_owned();
        let remaining = list["metadata"]["remainingItemCount"].as_int().and_then(|count| count.try_into().ok());
        // Taking anything else for an empty list would make every object look absent.
        let items = match list.make_map().remove("items") {
            _ if !next.is_empty() && next == token => None,
            Some(Value::List(items)) => Some(items),
            Some(Value::Null) => Some(Default::default()),
            _ => None,
        };
        let items = items.ok_or_else(|| Error::new(ErrorKind::Other, "the server's reply is not a page of a list"))?;
        let with_type = |mut item: Value| {
            item.make_map().insert("apiVersion", self.resource.api_version.clone());
            item.make_map().insert("kind", self.resource.kind.clone());
            item
        };
        Ok(Some(Page { items: items.into_iter().map(with_type).collect(), next, remaining }))
    }
}

//! Listing and reading objects by the S3 protocol.

use forelook_tree::Bytes;

use super::signature::{Keys, encode, sign};
use super::xml::{self, Object, Page};
use super::{aws, hosts};
use crate::fetcher::Fetcher;
use crate::http::{self, Call, Reply};
use crate::{Access, Bucket, Credentials, Error, ErrorKind};

const MAX_OBJECTS: usize = 200_000;

pub struct Client<'c> {
    /// The bucket's root, with no closing `/`.
    pub url: String,
    fetcher: &'c Fetcher,
    bucket: &'c Bucket,
    access: &'c Access,
    keys: Option<Keys>,
    region: String,
}

impl<'c> Client<'c> {
    pub fn new(fetcher: &'c Fetcher, bucket: &'c Bucket, access: &'c Access) -> Result<Self, Error> {
        let region =
            bucket.region.as_deref().or_else(|| hosts::region_of(&bucket.endpoint).flatten()).unwrap_or("us-east-1");
        let mut client = Self { url: String::new(), fetcher, bucket, access, keys: None, region: String::new() };
        client.move_to(region)?;
        client.keys = match &access.credentials {
            Some(Credentials::Basic { username, password }) => {
                Some(Keys { id: username.clone(), secret: password.clone(), token: None })
            }
            _ => aws::users_keys(fetcher, &bucket.endpoint, access)
                .map_err(|error| Error { kind: ErrorKind::Refused, ..error })?,
        };
        Ok(client)
    }

    fn move_to(&mut self, region: &str) -> Result<(), Error> {
        let Bucket { endpoint, name, .. } = self.bucket;
        let scheme = if self.access.insecure { "http" } else { "https" };
        self.region = region.into();
        self.url = hosts::root_url(scheme, endpoint, region, name);
        let is_plain = |text: &str, also: &str| {
            text.starts_with(|first: char| first != '.')
                && text.chars().all(|next| next.is_ascii_alphanumeric() || also.contains(next))
        };
        if !is_plain(endpoint, ".-_:[]") {
            return Err(Error::invalid(
                "",
                "a bucket's `endpoint` must be a host and perhaps a port, with no scheme or path",
            ));
        }
        if !is_plain(name, ".-_:") || !is_plain(region, "-_") {
            return Err(Error::invalid(&self.url, "the bucket's name or region is not valid"));
        }
        Ok(())
    }

    /// Every object under the prefix. If the bucket is in another region, the client moves there.
    pub fn list(&mut self) -> Result<Vec<Object>, Error> {
        let mut objects = Vec::new();
        let mut continuation = String::new();
        let query = format!("encoding-type=url&list-type=2&prefix={}", encode(&self.bucket.prefix));
        let mut reply = self.send(&format!("/?{query}"))?;
        if reply.status != 200
            && let Some(region) = stated_region(&reply).filter(|region| *region != self.region)
        {
            self.move_to(&region)?;
            reply = self.send(&format!("/?{query}"))?;
        }
        loop {
            let page = Page::parse(&self.successful(reply)?.text());
            let page = page.filter(|page| page.next.as_ref() != Some(&continuation));
            let page = page.ok_or_else(|| Error::corrupt(&self.url, "the answer is not a listing of a bucket"))?;
            objects.extend(page.objects);
            let Some(next) = page.next else { return Ok(objects) };
            if objects.len() > MAX_OBJECTS {
                return Err(Error::invalid(&self.url, format!("it has over {MAX_OBJECTS} objects"))
                    .hint("narrow it with `spec.prefix`"));
            }
            continuation = next;
            reply = self.send(&format!("/?continuation-token={}&{query}", encode(&continuation)))?;
        }
    }

    /// An object's ETag and content, if it exists.
    pub fn get(&self, key: &str) -> Result<Option<(String, Bytes)>, Error> {
        let path: String = key.split('/').map(|name| format!("/{}", encode(name))).collect();
        let reply = self.send(&path)?;
        if reply.status == 404 {
            return Ok(None);
        }
        let reply = self.successful(reply)?;
        Ok(Some((reply.header("etag").unwrap_or_default().trim_matches('"').into(), reply.body)))
    }

    /// `rest` is a path and a query whose parameters are in order, both encoded as a signature needs them.
    fn send(&self, rest: &str) -> Result<Reply, Error> {
        let mut call = Call::get(http::parse_url(&format!("{}{rest}", self.url))?);
        if let Some(keys) = &self.keys {
            call.credentials = sign(&call.url, keys, &self.region, jiff::Timestamp::now());
        }
        call.send(self.fetcher, self.access)
    }

    fn successful(&self, reply: Reply) -> Result<Reply, Error> {
        if reply.status == 200 {
            return Ok(reply);
        }
        let mut error = reply.error().if_refused(|| match self.access.credentials {
            Some(_) => "check `accesskey` and `secretkey` in the source's Secret".into(),
            None => aws::hint(&self.bucket.endpoint),
        });
        if let Some(code) =
            xml::first(&reply.text(), "Code").filter(|code| code.bytes().all(|byte| byte.is_ascii_alphabetic()))
        {
            error.cause = format!("{} ({code})", error.cause);
        }
        Err(error)
    }
}

fn stated_region(reply: &Reply) -> Option<String> {
    reply.header("x-amz-bucket-region").map(String::from).or_else(|| xml::first(&reply.text(), "Region"))
}

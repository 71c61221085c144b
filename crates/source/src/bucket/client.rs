//! Listing and reading objects by the S3 protocol.

use forelook_tree::Bytes;
use percent_encoding::percent_decode_str;

use super::aws;
use super::signature::{Keys, encode, sign};
use crate::fetcher::Fetcher;
use crate::http::{self, Call, Reply};
use crate::{Access, Bucket, Credentials, Error, ErrorKind};

const MAX_OBJECTS: usize = 200_000;

pub struct Object {
    pub key: String,
    pub etag: String,
    pub size: u64,
}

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
            bucket.region.as_deref().or_else(|| aws::region_of(&bucket.endpoint).flatten()).unwrap_or("us-east-1");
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
        self.url = format!("{scheme}://{endpoint}/{name}");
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
        if let Some(host) = aws::regional_host(endpoint, region) {
            self.url = format!("{scheme}://{host}/{name}");
        }
        Ok(())
    }

    /// Every object under the prefix. If the bucket is in another region, the client moves there.
    pub fn list(&mut self) -> Result<Vec<Object>, Error> {
        let mut objects = Vec::new();
        let mut continuation = String::new();
        let query = format!("encoding-type=url&list-type=2&prefix={}", encode(&self.bucket.prefix));
        let mut reply = self.send(&format!("/?{query}"))?;
        let region = reply.header("x-amz-bucket-region").map(String::from).or_else(|| element(&reply.text(), "Region"));
        if let Some(region) = region.filter(|region| reply.status != 200 && *region != self.region) {
            self.move_to(&region)?;
            reply = self.send(&format!("/?{query}"))?;
        }
        loop {
            let page = self.successful(reply)?;
            let page = page.text();
            let malformed = || Error::corrupt(&self.url, "the answer is not a listing of a bucket");
            let is_encoded = element(&page, "EncodingType").is_some_and(|encoding| encoding == "url");
            let listed = elements(&page, "Contents").map(|entry| read_object(entry, is_encoded));
            objects.extend(
                listed
                    .collect::<Option<Vec<_>>>()
                    .filter(|_| page.contains("</ListBucketResult>"))
                    .ok_or_else(malformed)?,
            );
            if element(&page, "IsTruncated").is_none_or(|more| more != "true") {
                return Ok(objects);
            }
            if objects.len() > MAX_OBJECTS {
                return Err(Error::invalid(&self.url, format!("it has over {MAX_OBJECTS} objects"))
                    .hint("narrow it with `spec.prefix`"));
            }
            continuation =
                element(&page, "NextContinuationToken").filter(|next| *next != continuation).ok_or_else(malformed)?;
            reply = self.send(&format!("/?continuation-token={}&{query}", encode(&continuation)))?;
        }
    }

    /// An object's ETag and content.
    pub fn get(&self, key: &str) -> Result<(String, Bytes), Error> {
        let path: String = key.split('/').map(|name| format!("/{}", encode(name))).collect();
        let reply = self.successful(self.send(&path)?)?;
        Ok((reply.header("etag").unwrap_or_default().trim_matches('"').into(), reply.body))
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
            element(&reply.text(), "Code").filter(|code| code.bytes().all(|byte| byte.is_ascii_alphabetic()))
        {
            error.cause = format!("{} ({code})", error.cause);
        }
        Err(error)
    }
}

fn read_object(entry: &str, is_encoded: bool) -> Option<Object> {
    let key = element(entry, "Key")?;
    Some(Object {
        key: if is_encoded { percent_decode_str(&key.replace('+', " ")).decode_utf8().ok()?.into() } else { key },
        etag: element(entry, "ETag").unwrap_or_default().trim_matches('"').into(),
        size: element(entry, "Size")?.parse().ok()?,
    })
}

/// What is inside each element of this name. S3's elements have no attributes and do not nest in themselves.
fn elements<'x>(mut xml: &'x str, name: &str) -> impl Iterator<Item = &'x str> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    std::iter::from_fn(move || {
        let inside;
        (inside, xml) = xml.split_once(&open)?.1.split_once(&close)?;
        Some(inside)
    })
}

/// The text of the first element of this name.
pub fn element(xml: &str, name: &str) -> Option<String> {
    let mut pieces = elements(xml, name).next()?.split('&');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (entity, rest) = piece.split_once(';')?;
        text.push(match entity {
            "amp" => '&',
            "lt" => '<',
            "gt" => '>',
            "quot" => '"',
            "apos" => '\'',
            _ if let Some(digits) = entity.strip_prefix("#x") => char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
            _ => char::from_u32(entity.strip_prefix('#')?.parse().ok()?)?,
        });
        text.push_str(rest);
    }
    Some(text)
}

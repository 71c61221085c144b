//! What to fetch from a bucket, and how Flux's Bucket says it.

use forelook_tree::{Bytes, Files};

use crate::fetcher::{Download, Fetcher};
use crate::flux::{Reader, text};
use crate::kinds::Fetchable;
use crate::{Access, Credentials, Error, ErrorKind, Revision, Target};

/// The objects of a bucket that speaks S3.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bucket {
    /// A host, perhaps with a port.
    pub endpoint: String,
    pub name: String,
    pub region: Option<String>,
    pub prefix: String,
    /// Rules to add to the bucket's own `.sourceignore`. What they exclude is not downloaded.
    pub ignore: String,
}

impl Fetchable for Bucket {
    fn location(&self) -> String {
        format!("s3://{}/{}/{}", self.endpoint, self.name, self.prefix)
    }

    fn identity(&self) -> String {
        format!("bucket {:?}", self.ignore)
    }

    fn download(&self, fetcher: &Fetcher, access: &Access, earlier: Option<&Revision>) -> Result<Download, Error> {
        super::fetch(fetcher, self, access, earlier)
    }

    fn open(&self, _: &Revision, content: &Bytes) -> Result<Option<Files>, Error> {
        Ok(Some(super::open(content.clone())))
    }
}

pub fn from_flux(reader: &mut Reader) -> Result<(Target, Access), Error> {
    let optional = |key| text(reader.spec, key).map(String::from);
    let required = |key| optional(key).ok_or_else(|| Error::invalid("", format!("`spec.{key}` is required")));
    let target = Target::Bucket(Bucket {
        endpoint: required("endpoint")?,
        name: required("bucketName")?,
        region: optional("region"),
        prefix: optional("prefix").unwrap_or_default(),
        ignore: optional("ignore").unwrap_or_default(),
    });
    let provider = reader.spec["provider"].text();
    if provider == "azure" {
        let error = Error::new(ErrorKind::Unreachable, target.kind().location(), "Azure Blob Storage is not supported");
        return Err(error.hint("download the container and name the folder with --source"));
    }
    let mut access = reader.access()?;
    if let Some(keys) = reader.keys("secretRef").filter(|_| provider != "gcp" && reader.spec["sts"].is_null()) {
        access.credentials = Some(Credentials::basic(keys.required("accesskey")?, keys.required("secretkey")?));
    }
    Ok((target, access))
}

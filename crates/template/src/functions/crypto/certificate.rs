//! X.509 certificates with the fields and extensions that Sprig gives them.

use std::net::IpAddr;

use forelook_golang::unicode::lossy;
use jiff::{SignedDuration, Timestamp};
use ring::digest::{SHA256, digest};

use super::der::{self, BIT_STRING, BOOLEAN, INTEGER, OCTET_STRING, OID, SEQUENCE, SET};
use super::der::{bit_string, element, explicit, implicit, integer, sequence, take};
use super::key::Key;
use crate::function::argument;
use crate::functions::encoding::decode_base64;
use crate::{Context, Error, Field, Object, Param, Text, Value};

const TYPE_NAME: &str = "sprig.certificate";
const TRUE: &[u8] = &[BOOLEAN, 1, 0xFF];
const COMMON_NAME: &[u8] = &[0x55, 4, 3];
const SERVER_AUTH: &[u8] = &[0x2B, 6, 1, 5, 5, 7, 3, 1];
const CLIENT_AUTH: &[u8] = &[0x2B, 6, 1, 5, 5, 7, 3, 2];

/// The last number of each extension's identifier, after 2.5.29.
const SUBJECT_KEY_ID: u8 = 14;
const KEY_USAGE: u8 = 15;
const ALTERNATIVE_NAMES: u8 = 17;
const BASIC_CONSTRAINTS: u8 = 19;
const AUTHORITY_KEY_ID: u8 = 35;
const EXTENDED_KEY_USAGE: u8 = 37;

/// A certificate and its key, in PEM.
pub(super) struct Certificate {
    certificate: Text,
    key: Text,
}

argument! {
    &'a Certificate: Param::Object(TYPE_NAME), value => value.as_object().expect("the type was checked");
}

impl Object for Certificate {
    fn type_name(&self) -> &'static str {
        TYPE_NAME
    }

    fn fields(&self) -> Vec<Field> {
        vec![Field::new("Cert", self.certificate.clone()), Field::new("Key", self.key.clone())]
    }
}

impl Certificate {
    pub fn from_base64(certificate: &[u8], key: &[u8]) -> Result<Value, Error> {
        let decode =
            |text, what| decode_base64(text).map_err(|_| Error::new(format!("unable to decode base64 {what}")));
        let (certificate, key) = (decode(certificate, "certificate")?, decode(key, "private key")?);
        Issuer::read(&certificate)?;
        Key::from_pem(&key)?;
        Ok(Value::object(Self { certificate: certificate.into(), key: key.into() }))
    }
}

/// What a certificate says that its children repeat.
struct Issuer {
    name: Vec<u8>,
    public_key: Vec<u8>,
    key_id: Option<Vec<u8>>,
}

impl Issuer {
    fn read(pem: &[u8]) -> Result<Self, Error> {
        der::from_pem(pem)
            .and_then(|(_, der)| Self::parse(&der))
            .ok_or_else(|| Error::new("unable to decode certificate"))
    }

    fn parse(mut der: &[u8]) -> Option<Self> {
        let mut fields = take(&mut take(&mut der, SEQUENCE)?, SEQUENCE)?;
        take(&mut fields, explicit(0));
        for serial_to_validity in [INTEGER, SEQUENCE, SEQUENCE, SEQUENCE] {
            take(&mut fields, serial_to_validity)?;
        }
        let (name, mut key_info) = (sequence(&[take(&mut fields, SEQUENCE)?]), take(&mut fields, SEQUENCE)?);
        take(&mut key_info, SEQUENCE)?;
        let public_key = take(&mut key_info, BIT_STRING)?.get(1..)?.into();
        let mut extensions =
            take(&mut fields, explicit(3)).and_then(|mut all| take(&mut all, SEQUENCE)).unwrap_or_default();
        let key_id = std::iter::from_fn(|| take(&mut extensions, SEQUENCE)).find_map(|mut extension| {
            take(&mut extension, OID).filter(|identifier| *identifier == extension_oid(SUBJECT_KEY_ID))?;
            take(&mut take(&mut extension, OCTET_STRING)?, OCTET_STRING).map(Vec::from)
        });
        Some(Self { name, public_key, key_id })
    }
}

pub(super) struct Request<'n> {
    common_name: &'n str,
    days: i64,
    is_authority: bool,
    /// Encoded, one after another.
    alternative_names: Vec<u8>,
}

impl<'n> Request<'n> {
    pub fn authority(common_name: &'n str, days: i64) -> Self {
        Self { common_name, days, is_authority: true, alternative_names: Vec::new() }
    }

    pub fn leaf(common_name: &'n str, ips: &[Value], hosts: &[Value], days: i64) -> Result<Self, Error> {
        let mut alternative_names = Vec::new();
        for host in hosts {
            let host = host
                .as_text()
                .filter(|host| host.is_ascii())
                .ok_or_else(|| Error::new("a DNS name is not ASCII text"))?;
            alternative_names.extend(element(implicit(2), &[host]));
        }
        for ip in ips {
            let address = ip.as_text().and_then(|text| lossy(text).parse::<IpAddr>().ok());
            alternative_names.extend(match address.ok_or_else(|| Error::new("error parsing ip"))?.to_canonical() {
                IpAddr::V4(address) => element(implicit(7), &[&address.octets()]),
                IpAddr::V6(address) => element(implicit(7), &[&address.octets()]),
            });
        }
        Ok(Self { common_name, days, is_authority: false, alternative_names })
    }

    /// Without a key, makes one. Without an issuer, the certificate signs itself.
    pub fn issue(
        &self,
        context: &mut Context,
        key: Option<&[u8]>,
        issuer: Option<&Certificate>,
    ) -> Result<Value, Error> {
        let key = key.map_or_else(|| Key::generate(context, "rsa", 2048), Key::from_pem)?;
        let (public, subject) = (key.public()?, self.subject());
        let issuer_key = issuer.map(|issuer| Key::from_pem(&issuer.key)).transpose()?;
        let signer = issuer_key.as_ref().unwrap_or(&key);
        let issuer = match issuer {
            Some(issuer) => Issuer::read(&issuer.certificate)?,
            None => Issuer { name: subject.clone(), public_key: public.bits.clone(), key_id: None },
        };
        let signer_public = signer.public()?;
        if signer_public.bits != issuer.public_key {
            return Err(Error::new("the authority's key does not match its certificate"));
        }
        let now = context.now();
        let end = now
            .checked_add(SignedDuration::from_nanos(self.days.wrapping_mul(86_400_000_000_000)))
            .map_err(Error::new)?;
        let extensions = self.extensions(&public.bits, issuer.key_id.as_deref().filter(|_| issuer.name != subject));
        let signed = sequence(&[
            &element(explicit(0), &[&integer(&[2])]),
            &integer(&context.random_bytes::<16>()?),
            &signer_public.signature_algorithm,
            &issuer.name,
            &sequence(&[&time(now), &time(end)]),
            &subject,
            &sequence(&[&public.algorithm, &bit_string(&public.bits)]),
            &element(explicit(3), &[&sequence(&[&extensions])]),
        ]);
        let der =
            sequence(&[&signed, &signer_public.signature_algorithm, &bit_string(&signer.sign(context, &signed)?)]);
        let (certificate, key) = (der::to_pem("CERTIFICATE", &der), key.to_pem());
        Ok(Value::object(Certificate { certificate: certificate.as_bytes().into(), key: key.as_bytes().into() }))
    }

    fn subject(&self) -> Vec<u8> {
        const PRINTABLE_STRING: u8 = 0x13;
        const UTF8_STRING: u8 = 0x0C;
        if self.common_name.is_empty() {
            return sequence(&[]);
        }
        let is_printable = self.common_name.chars().all(|c| c.is_ascii_alphanumeric() || " '()+,-./:=?".contains(c));
        let name = element(if is_printable { PRINTABLE_STRING } else { UTF8_STRING }, &[self.common_name.as_bytes()]);
        sequence(&[&element(SET, &[&sequence(&[&element(OID, &[COMMON_NAME]), &name])])])
    }

    fn extensions(&self, public_key: &[u8], issuer_key_id: Option<&[u8]>) -> Vec<u8> {
        let extension = |number, is_critical, value: Vec<u8>| {
            let criticality = if is_critical { TRUE } else { &[] };
            sequence(&[&element(OID, &[&extension_oid(number)]), criticality, &element(OCTET_STRING, &[&value])])
        };
        // Signing and key encipherment, and for an authority the signing of certificates.
        let usage: &[u8] = if self.is_authority { &[2, 0xA4] } else { &[5, 0xA0] };
        let purposes = sequence(&[&element(OID, &[SERVER_AUTH]), &element(OID, &[CLIENT_AUTH])]);
        let mut all = extension(KEY_USAGE, true, element(BIT_STRING, &[usage]));
        all.extend(extension(EXTENDED_KEY_USAGE, false, purposes));
        all.extend(extension(BASIC_CONSTRAINTS, true, sequence(&[if self.is_authority { TRUE } else { &[] }])));
        if self.is_authority {
            all.extend(extension(
                SUBJECT_KEY_ID,
                false,
                element(OCTET_STRING, &[&digest(&SHA256, public_key).as_ref()[..20]]),
            ));
        }
        if let Some(key_id) = issuer_key_id {
            all.extend(extension(AUTHORITY_KEY_ID, false, sequence(&[&element(implicit(0), &[key_id])])));
        }
        if !self.alternative_names.is_empty() {
            all.extend(extension(ALTERNATIVE_NAMES, self.common_name.is_empty(), sequence(&[&self.alternative_names])));
        }
        all
    }
}

fn extension_oid(number: u8) -> [u8; 3] {
    [0x55, 29, number]
}

fn time(instant: Timestamp) -> Vec<u8> {
    const UTC_TIME: u8 = 0x17;
    const GENERALIZED_TIME: u8 = 0x18;
    let text = instant.strftime("%Y%m%d%H%M%SZ").to_string();
    let has_short_form = ("1950".."2050").contains(&&text[..4]);
    if has_short_form {
        element(UTC_TIME, &[&text.as_bytes()[2..]])
    } else {
        element(GENERALIZED_TIME, &[text.as_bytes()])
    }
}

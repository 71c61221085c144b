//! X.509 certificates with the fields and extensions that Sprig gives them.

use std::net::IpAddr;

use forelook_golang::duration::HOUR;
use forelook_golang::unicode::lossy;
use jiff::{SignedDuration, Timestamp};
use ring::digest::{SHA256, digest};

use super::der::{self, BIT_STRING, BOOLEAN, INTEGER, OCTET_STRING, OID, SEQUENCE, SET};
use super::der::{bit_string, element, explicit, implicit, integer, sequence, take};
use super::key::Key;
use crate::{Context, Error, Value};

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

/// What a certificate says that its children repeat.
pub(super) struct Issuer {
    name: Vec<u8>,
    pub public_key: Vec<u8>,
    key_id: Option<Vec<u8>>,
}

impl Issuer {
    pub fn read(pem: &[u8]) -> Result<Self, Error> {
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

pub(super) struct Request {
    common_name: String,
    is_authority: bool,
    /// Encoded.
    validity: Vec<u8>,
    /// Encoded, one after another.
    alternative_names: Vec<u8>,
}

impl Request {
    pub fn authority(context: &mut Context, common_name: &str, days: i64) -> Result<Self, Error> {
        Ok(Self { is_authority: true, ..Self::leaf(context, common_name, &[], &[], days)? })
    }

    pub fn leaf(
        context: &mut Context,
        common_name: &str,
        ips: &[Value],
        hosts: &[Value],
        days: i64,
    ) -> Result<Self, Error> {
        let now = context.now();
        let end = now.checked_add(SignedDuration::from_nanos(days.wrapping_mul(24 * HOUR))).map_err(Error::new)?;
        let validity = sequence(&[&time(now), &time(end)]);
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
        Ok(Self { common_name: common_name.into(), is_authority: false, validity, alternative_names })
    }

    /// The certificate in PEM. Without an issuer, it signs itself.
    pub fn sign(&self, serial: [u8; 16], key: &Key, issuer: Option<&(Issuer, Key)>) -> Result<String, Error> {
        let (public, subject) = (key.public()?, self.subject());
        let signer = issuer.map_or(key, |(_, key)| key);
        let algorithm = signer.public()?.signature_algorithm;
        let other = issuer.map(|(issuer, _)| issuer).filter(|issuer| issuer.name != subject);
        let extensions = self.extensions(&public.bits, other.and_then(|issuer| issuer.key_id.as_deref()));
        let signed = sequence(&[
            &element(explicit(0), &[&integer(&[2])]),
            &integer(&serial),
            &algorithm,
            other.map_or(&subject, |issuer| &issuer.name),
            &self.validity,
            &subject,
            &sequence(&[&public.algorithm, &bit_string(&public.bits)]),
            &element(explicit(3), &[&sequence(&[&extensions])]),
        ]);
        Ok(der::to_pem("CERTIFICATE", &sequence(&[&signed, &algorithm, &bit_string(&signer.sign(&signed)?)])))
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

//! Passwords, keys and certificates.
//!
//! In a fixed [`World`](crate::World) every generated key is Ed25519, which is cheap, and a bcrypt hash is a
//! look-alike. Certificates are real either way.

mod certificate;
mod der;
mod key;
mod password;
mod x509;

use std::borrow::Cow;

use certificate::Certificate;
use key::Recipe;
use x509::Request;

use crate::{Function, List, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("bcrypt", context, |password: &[u8]| password::bcrypt(context, password)?),
    function!("htpasswd", context, |user: Cow<str>, password: &[u8]| {
        if user.contains(':') {
            format!("invalid username: {user}")
        } else {
            format!("{user}:{}", password::bcrypt(context, password)?)
        }
    }),
    function!("derivePassword", context, |counter: u64, kind: Cow<str>, secret: &[u8], user: &[u8], site: &[u8]| {
        password::derive(context, counter as u32, &kind, secret, user, site)?
    }),
    function!("encryptAES", context, |password: &[u8], text: &[u8]| password::encrypt(context, password, text)?),
    function!("decryptAES", |password: &[u8], text: &[u8]| password::decrypt(password, text)?),
    function!("genPrivateKey", context, |kind: Cow<str>| match &*kind {
        "" | "rsa" | "dsa" | "ecdsa" | "ed25519" => Recipe::new(context, &kind, 4096)?.generate()?.to_pem(),
        _ => format!("Unknown type {kind}"),
    }),
    function!("buildCustomCert", |certificate: &[u8], key: &[u8]| Certificate::from_base64(certificate, key)?),
    function!("genCA", context, |name: Cow<str>, days: i64| {
        Request::authority(context, &name, days).and_then(|request| Certificate::issue(context, request, None, None))?
    }),
    function!("genCAWithKey", context, |name: Cow<str>, days: i64, key: &[u8]| {
        Request::authority(context, &name, days)
            .and_then(|request| Certificate::issue(context, request, Some(key), None))?
    }),
    function!("genSelfSignedCert", context, |name: Cow<str>, ips: &List, hosts: &List, days: i64| {
        Request::leaf(context, &name, ips, hosts, days)
            .and_then(|request| Certificate::issue(context, request, None, None))?
    }),
    function!("genSelfSignedCertWithKey", context, |name: Cow<str>,
                                                    ips: &List,
                                                    hosts: &List,
                                                    days: i64,
                                                    key: &[u8]| {
        Request::leaf(context, &name, ips, hosts, days)
            .and_then(|request| Certificate::issue(context, request, Some(key), None))?
    }),
    function!("genSignedCert", context, |name: Cow<str>, ips: &List, hosts: &List, days: i64, issuer: &Certificate| {
        Request::leaf(context, &name, ips, hosts, days)
            .and_then(|request| Certificate::issue(context, request, None, Some(issuer)))?
    }),
    function!("genSignedCertWithKey", context, |name: Cow<str>,
                                                ips: &List,
                                                hosts: &List,
                                                days: i64,
                                                issuer: &Certificate,
                                                key: &[u8]| {
        Request::leaf(context, &name, ips, hosts, days)
            .and_then(|request| Certificate::issue(context, request, Some(key), Some(issuer)))?
    }),
];

//! The value that `genCA` and its kin return.
//!
//! Many charts make an authority and certificates whether or not they use them, and an RSA key costs more than all
//! the rest of a render. So the key is made only when a template looks at the result.

use std::cell::LazyCell;
use std::rc::Rc;

use super::key::{Key, Recipe};
use super::x509::{Issuer, Request};
use crate::function::argument;
use crate::functions::encoding::decode_base64;
use crate::{Context, Error, Field, Object, Param, Text, Value};

const TYPE_NAME: &str = "sprig.certificate";

/// A certificate and its key, in PEM.
type Pair = Result<(Text, Text), Error>;

#[derive(Clone)]
pub(super) struct Certificate {
    pair: Rc<LazyCell<Pair, Box<dyn FnOnce() -> Pair>>>,
    /// Made from the template's own text, so it may turn out unfit to sign with.
    is_custom: bool,
}

argument! {
    &'a Certificate: Param::Object(TYPE_NAME), value => value.as_object().expect("the type was checked");
}

impl Object for Certificate {
    fn type_name(&self) -> &'static str {
        TYPE_NAME
    }

    fn fields(&self) -> Vec<Field> {
        let (certificate, key) = self.pair().expect("all that can fail was checked when the certificate was asked for");
        vec![Field::new("Cert", certificate), Field::new("Key", key)]
    }
}

impl Certificate {
    fn pair(&self) -> Pair {
        Pair::clone(&self.pair)
    }

    pub fn from_base64(certificate: &[u8], key: &[u8]) -> Result<Value, Error> {
        let decode =
            |text, what| decode_base64(text).map_err(|_| Error::new(format!("unable to decode base64 {what}")));
        let (certificate, key) = (decode(certificate, "certificate")?, decode(key, "private key")?);
        Issuer::read(&certificate)?;
        Key::from_pem(&key)?;
        let pair = Rc::new(LazyCell::new(Box::new(|| Ok((certificate.into(), key.into()))) as Box<_>));
        Ok(Value::object(Self { pair, is_custom: true }))
    }

    fn as_issuer(&self) -> Result<(Issuer, Key), Error> {
        let (certificate, key) = self.pair()?;
        let (issuer, key) = (Issuer::read(&certificate)?, Key::from_pem(&key)?);
        if key.public()?.bits != issuer.public_key {
            return Err(Error::new("the authority's key does not match its certificate"));
        }
        Ok((issuer, key))
    }

    /// Without a key, makes one. Without an issuer, the certificate signs itself.
    pub fn issue(
        context: &mut Context,
        request: Request,
        key: Option<&[u8]>,
        issuer: Option<&Self>,
    ) -> Result<Value, Error> {
        let given = key.map(Key::from_pem).transpose()?;
        let is_sure_to_work = given.is_none() && !issuer.is_some_and(|issuer| issuer.is_custom);
        // Only a real RSA key is worth putting off, and the limit on those also keeps a chain of waiting issuers short.
        let is_put_off = is_sure_to_work && !context.is_fixed();
        let recipe = Recipe::new(context, if given.is_some() { "ed25519" } else { "rsa" }, 2048)?;
        let (serial, issuer) = (context.random_bytes()?, issuer.cloned());
        let make = move || {
            let key = given.map_or_else(|| recipe.generate(), Ok)?;
            let certificate = request.sign(serial, &key, issuer.as_ref().map(Self::as_issuer).transpose()?.as_ref())?;
            Ok((certificate.as_bytes().into(), key.to_pem().as_bytes().into()))
        };
        let certificate = Self { pair: Rc::new(LazyCell::new(Box::new(make))), is_custom: false };
        if !is_put_off {
            certificate.pair()?;
        }
        Ok(Value::object(certificate))
    }
}

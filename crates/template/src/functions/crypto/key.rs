//! Private keys, in the encodings that Sprig uses.

use std::convert::Infallible;

use p256::ecdsa::signature::Signer;
use ring::signature::{Ed25519KeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use rsa::pkcs1::EncodeRsaPrivateKey;
use rsa::rand_core::{TryCryptoRng, TryRng};

use super::der::{self, INTEGER, OCTET_STRING, OID, SEQUENCE, bit_string, element, explicit, integer, sequence, take};
use crate::{Context, Error};

const RSA: &[u8] = &[0x2A, 0x86, 0x48, 0x86, 0xF7, 0x0D, 1, 1, 1];
const RSA_WITH_SHA256: &[u8] = &[0x2A, 0x86, 0x48, 0x86, 0xF7, 0x0D, 1, 1, 11];
const EC: &[u8] = &[0x2A, 0x86, 0x48, 0xCE, 0x3D, 2, 1];
const P256: &[u8] = &[0x2A, 0x86, 0x48, 0xCE, 0x3D, 3, 1, 7];
const ECDSA_WITH_SHA256: &[u8] = &[0x2A, 0x86, 0x48, 0xCE, 0x3D, 4, 3, 2];
const ED25519: &[u8] = &[0x2B, 0x65, 0x70];
const NULL: &[u8] = &[5, 0];

const STEPS_PER_SEARCH_FOR_PRIMES: usize = 100_000;
const STEPS_PER_QUICK_KEY: usize = 5_000;

/// `Rsa`, `Ecdsa` and `Dsa` hold their traditional encodings.
pub(super) enum Key {
    Rsa(Vec<u8>),
    Ecdsa(Vec<u8>),
    Dsa(Vec<u8>),
    Ed25519([u8; 32]),
}

/// What a certificate needs to know of a key.
pub(super) struct Public {
    pub algorithm: Vec<u8>,
    pub signature_algorithm: Vec<u8>,
    pub bits: Vec<u8>,
}

struct Stream(blake3::OutputReader);

impl TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|number| number as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let mut bytes = [0; 8];
        self.try_fill_bytes(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(bytes);
        Ok(())
    }
}

impl TryCryptoRng for Stream {}

fn oid(identifier: &[u8]) -> Vec<u8> {
    element(OID, &[identifier])
}

fn unusable() -> Error {
    Error::new("only RSA keys of 2048 to 4096 bits, P-256 keys and Ed25519 keys can be used in a certificate")
}

/// A key that has been paid for and whose randomness has been drawn, but which is not yet made.
pub(super) struct Recipe {
    kind: Kind,
    stream: Stream,
}

enum Kind {
    Rsa { bits: usize },
    Ecdsa,
    Dsa,
    Ed25519,
}

impl Recipe {
    pub fn new(context: &mut Context, kind: &str, rsa_bits: usize) -> Result<Self, Error> {
        let (kind, steps) = match if context.is_fixed() { "ed25519" } else { kind } {
            "ed25519" => (Kind::Ed25519, STEPS_PER_QUICK_KEY),
            "ecdsa" => (Kind::Ecdsa, STEPS_PER_QUICK_KEY),
            "dsa" => (Kind::Dsa, 4 * STEPS_PER_SEARCH_FOR_PRIMES),
            _ => (Kind::Rsa { bits: rsa_bits }, (rsa_bits / 2048).pow(2) * STEPS_PER_SEARCH_FOR_PRIMES),
        };
        context.budget.spend(steps)?;
        Ok(Self { kind, stream: Stream(blake3::Hasher::new_keyed(&context.random_bytes()?).finalize_xof()) })
    }

    pub fn generate(mut self) -> Result<Key, Error> {
        let mut secret = [0; 32];
        self.stream.0.fill(&mut secret);
        match self.kind {
            Kind::Ed25519 => Ok(Key::Ed25519(secret)),
            // One draw in four thousand million is not below the order of the curve.
            Kind::Ecdsa => p256::ecdsa::SigningKey::from_slice(&secret)
                .map_or_else(|_| self.generate(), |key| Ok(Key::from_p256(&key))),
            Kind::Dsa => {
                let Ok(group) =
                    dsa::Components::try_generate_from_rng_with_key_size(&mut self.stream, dsa::KeySize::DSA_2048_256);
                let Ok(key) = dsa::SigningKey::try_generate_from_rng_with_components(&mut self.stream, group.clone());
                let numbers: [&dsa::BoxedUint; 5] = [group.p(), group.q(), group.g(), key.verifying_key().y(), key.x()];
                Ok(Key::Dsa(sequence(&[&integer(&[]), &numbers.map(|n| integer(&n.to_be_bytes())).concat()])))
            }
            Kind::Rsa { bits } => {
                let key = rsa::PrivateKey::new(&mut self.stream, bits).map_err(Error::new)?;
                Ok(Key::Rsa(key.to_pkcs1_der().map_err(Error::new)?.as_bytes().into()))
            }
        }
    }
}

impl Key {
    fn from_p256(key: &p256::ecdsa::SigningKey) -> Self {
        let point = bit_string(key.verifying_key().to_sec1_point(false).as_bytes());
        let (curve, point) = (element(explicit(0), &[&oid(P256)]), element(explicit(1), &[&point]));
        Self::Ecdsa(sequence(&[&integer(&[1]), &element(OCTET_STRING, &[&key.to_bytes()]), &curve, &point]))
    }

    pub fn from_pem(text: &[u8]) -> Result<Self, Error> {
        let (label, der) =
            der::from_pem(text).ok_or_else(|| Error::new("parsing private key: no PEM data in input"))?;
        let is_well_formed = take(&mut &der[..], SEQUENCE).and_then(|mut fields| take(&mut fields, INTEGER)).is_some();
        let key = match label {
            "RSA PRIVATE KEY" => Some(Self::Rsa(der)),
            "EC PRIVATE KEY" => Some(Self::Ecdsa(der)),
            "DSA PRIVATE KEY" => Some(Self::Dsa(der)),
            "PRIVATE KEY" => Self::from_pkcs8(&der),
            _ => None,
        };
        key.filter(|_| is_well_formed).ok_or_else(|| Error::new("parsing private key: not a key of a known type"))
    }

    fn from_pkcs8(mut der: &[u8]) -> Option<Self> {
        let mut fields = take(&mut der, SEQUENCE)?;
        take(&mut fields, INTEGER)?;
        let (mut algorithm, mut inner) = (take(&mut fields, SEQUENCE)?, take(&mut fields, OCTET_STRING)?);
        match take(&mut algorithm, OID)? {
            RSA => Some(Self::Rsa(inner.into())),
            EC if take(&mut algorithm, OID)? == P256 => p256_key(inner).as_ref().map(Self::from_p256),
            EC => Some(Self::Ecdsa(inner.into())),
            ED25519 => take(&mut inner, OCTET_STRING)?.try_into().ok().map(Self::Ed25519),
            _ => None,
        }
    }

    pub fn to_pem(&self) -> String {
        match self {
            Self::Rsa(der) => der::to_pem("RSA PRIVATE KEY", der),
            Self::Ecdsa(der) => der::to_pem("EC PRIVATE KEY", der),
            Self::Dsa(der) => der::to_pem("DSA PRIVATE KEY", der),
            Self::Ed25519(seed) => {
                let inner = element(OCTET_STRING, &[&element(OCTET_STRING, &[seed])]);
                der::to_pem("PRIVATE KEY", &sequence(&[&integer(&[]), &sequence(&[&oid(ED25519)]), &inner]))
            }
        }
    }

    pub fn public(&self) -> Result<Public, Error> {
        let (algorithm, signature_algorithm, bits) = match self {
            Self::Rsa(der) => {
                let bits = RsaKeyPair::from_der(der).map_err(|_| unusable())?.public_key().as_ref().into();
                (sequence(&[&oid(RSA), NULL]), sequence(&[&oid(RSA_WITH_SHA256), NULL]), bits)
            }
            Self::Ecdsa(der) => {
                let bits = p256_key(der).ok_or_else(unusable)?.verifying_key().to_sec1_point(false).as_bytes().into();
                (sequence(&[&oid(EC), &oid(P256)]), sequence(&[&oid(ECDSA_WITH_SHA256)]), bits)
            }
            Self::Ed25519(seed) => {
                let bits =
                    Ed25519KeyPair::from_seed_unchecked(seed).map_err(|_| unusable())?.public_key().as_ref().into();
                (sequence(&[&oid(ED25519)]), sequence(&[&oid(ED25519)]), bits)
            }
            Self::Dsa(_) => return Err(unusable()),
        };
        Ok(Public { algorithm, signature_algorithm, bits })
    }

    /// None of the three schemes draws on randomness, so a fixed world stays fixed.
    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature = match self {
            Self::Rsa(der) => RsaKeyPair::from_der(der).ok().and_then(|key| {
                let mut signature = vec![0; key.public().modulus_len()];
                let signed = key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), message, &mut signature);
                signed.ok().map(|()| signature)
            }),
            Self::Ecdsa(der) => p256_key(der).map(|key| {
                let (r, s) = Signer::<p256::ecdsa::Signature>::sign(&key, message).split_bytes();
                sequence(&[&integer(&r), &integer(&s)])
            }),
            Self::Ed25519(seed) => {
                Ed25519KeyPair::from_seed_unchecked(seed).ok().map(|key| key.sign(message).as_ref().into())
            }
            Self::Dsa(_) => None,
        };
        signature.ok_or_else(unusable)
    }
}

fn p256_key(mut sec1: &[u8]) -> Option<p256::ecdsa::SigningKey> {
    let mut fields = take(&mut sec1, SEQUENCE)?;
    take(&mut fields, INTEGER)?;
    let secret = take(&mut fields, OCTET_STRING)?;
    let is_p256 = take(&mut fields, explicit(0)).is_none_or(|curve| curve == oid(P256));
    p256::ecdsa::SigningKey::from_slice(secret).ok().filter(|_| is_p256)
}

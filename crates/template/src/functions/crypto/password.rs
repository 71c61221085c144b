//! Hashing, deriving and encrypting with a password.

use aes::Aes256;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use base64::engine::{GeneralPurpose, general_purpose};
use base64::prelude::*;
use ring::{digest, hmac};

use crate::functions::encoding::decode_base64;
use crate::{Context, Error};

const BCRYPT_COST: u32 = 10;
const STEPS_PER_SLOW_HASH: usize = 100_000;
const BLOCK: usize = 16;

pub(super) fn bcrypt(context: &mut Context, password: &[u8]) -> Result<String, Error> {
    if password.len() > 72 {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into());
    }
    let salt = context.random_bytes::<16>()?;
    if context.is_fixed() {
        let base64 = GeneralPurpose::new(&base64::alphabet::BCRYPT, general_purpose::NO_PAD);
        let hash = digest::digest(&digest::SHA256, &[&salt, password].concat());
        return Ok(format!("$2a${BCRYPT_COST}${}{}", base64.encode(salt), base64.encode(&hash.as_ref()[..23])));
    }
    context.budget.spend(STEPS_PER_SLOW_HASH)?;
    let hash = bcrypt::hash_with_salt(password, BCRYPT_COST, salt).map_err(Error::new)?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

fn patterns(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        _ => return None,
    })
}

fn alphabet(class: u8) -> &'static [u8] {
    const ALL: &[u8] = b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()";
    match class {
        b'v' => &ALL[5..10],
        b'C' => &ALL[10..31],
        b'c' => &ALL[31..52],
        b'a' => &ALL[..52],
        b'n' => &ALL[52..62],
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => ALL,
    }
}

/// The Master Password algorithm.
pub(super) fn derive(
    context: &mut Context,
    counter: u32,
    kind: &str,
    secret: &[u8],
    user: &[u8],
    site: &[u8],
) -> Result<Vec<u8>, Error> {
    let Some(patterns) = patterns(kind) else { return Ok(format!("cannot find password template {kind}").into()) };
    context.budget.spend(STEPS_PER_SLOW_HASH)?;
    let scoped = |text: &[u8]| [b"com.lyndir.masterpassword", &(text.len() as u32).to_be_bytes()[..], text].concat();
    let mut key = [0; 64];
    let cost = scrypt::Params::new(15, 8, 2).map_err(Error::new)?;
    scrypt::scrypt(secret, &scoped(user), &cost, &mut key).map_err(Error::new)?;
    let seed =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &[scoped(site), counter.to_be_bytes().into()].concat());
    let (seed, patterns) = (seed.as_ref(), Vec::from_iter(patterns.split(' ')));
    let classes = patterns[usize::from(seed[0]) % patterns.len()].bytes().map(alphabet);
    Ok(classes.zip(&seed[1..]).map(|(alphabet, &byte)| alphabet[usize::from(byte) % alphabet.len()]).collect())
}

/// The password itself is the key, cut or filled with zeros to size.
fn cipher(password: &[u8]) -> Aes256 {
    let key: [u8; 32] = std::array::from_fn(|index| password.get(index).copied().unwrap_or(0));
    Aes256::new(&key.into())
}

fn xor(a: &[u8], b: &[u8]) -> [u8; BLOCK] {
    std::array::from_fn(|index| a[index] ^ b[index])
}

/// AES-256 in CBC mode, in base64 with the initial vector first.
pub(super) fn encrypt(context: &mut Context, password: &[u8], text: &[u8]) -> Result<String, Error> {
    if text.is_empty() {
        return Ok(String::new());
    }
    let (cipher, padding) = (cipher(password), BLOCK - text.len() % BLOCK);
    let mut out = Vec::from(context.random_bytes::<BLOCK>()?);
    for plain in [text, &vec![padding as u8; padding]].concat().chunks(BLOCK) {
        let mut block = xor(plain, &out[out.len() - BLOCK..]).into();
        cipher.encrypt_block(&mut block);
        out.extend_from_slice(&block);
    }
    Ok(BASE64_STANDARD.encode(out))
}

pub(super) fn decrypt(password: &[u8], text: &[u8]) -> Result<Vec<u8>, Error> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let (cipher, encrypted) = (cipher(password), decode_base64(text).map_err(Error::new)?);
    let (blocks, remainder) = encrypted.as_chunks::<BLOCK>();
    let mut out = Vec::new();
    for pair in blocks.windows(2) {
        let mut block = pair[1].into();
        cipher.decrypt_block(&mut block);
        out.extend(xor(&block, &pair[0]));
    }
    let length = out.last().and_then(|&padding| out.len().checked_sub(padding.into())).filter(|_| remainder.is_empty());
    out.truncate(length.ok_or_else(|| Error::new("wrong password, or not encrypted text"))?);
    Ok(out)
}

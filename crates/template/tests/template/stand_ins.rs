//! Time, randomness and certificates, in a fixed world and the real one.

use forelook_template::World;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, ServerName, UnixTime};

use crate::{run, run_in};

const CHAIN: &str = r#"{{ $leaf := genSignedCert "web" (list "10.0.0.1") (list "web.example") 30 $ca }}{{ $ca.Cert }}{{ $leaf.Cert }}{{ $leaf.Key }}"#;
const FIXED_SECONDS: u64 = 1_577_836_800;

/// Whether a TLS client that trusts the first certificate accepts the second, at that time.
fn verifies(pem: &str, time: UnixTime) -> bool {
    let chain = Vec::from_iter(CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::unwrap));
    let (anchor, leaf) =
        (webpki::anchor_from_trusted_cert(&chain[0]).unwrap(), webpki::EndEntityCert::try_from(&chain[1]).unwrap());
    let is_for = |name| leaf.verify_is_valid_for_subject_name(&ServerName::try_from(name).unwrap()).is_ok();
    let (anchors, usage) = ([anchor], webpki::KeyUsage::server_auth());
    let is_trusted =
        leaf.verify_for_usage(webpki::ALL_VERIFICATION_ALGS, &anchors, &[], time, usage, None, None).is_ok();
    is_trusted && is_for("web.example") && is_for("10.0.0.1") && !is_for("other.example")
}

#[test]
fn stand_in_certificates_repeat_and_chain_from_the_fixed_instant() {
    let source = format!(r#"{{{{ $ca := genCA "ca" 365 }}}}{CHAIN}"#);
    let pem = run(&source).unwrap();
    assert_eq!(pem, run(&source).unwrap());
    let on_day = |day: u64| {
        verifies(&pem, UnixTime::since_unix_epoch(std::time::Duration::from_secs(FIXED_SECONDS + day * 86_400)))
    };
    assert_eq!([0, 29, 31].map(on_day), [true, true, false]);
}

#[test]
fn real_certificates_chain_under_each_type_of_key() {
    for authority in [r#"genCA "ca" 1"#, r#"genCAWithKey "ca" 1 (genPrivateKey "ecdsa")"#] {
        let pem = run_in(World::Real, format!("{{{{ $ca := {authority} }}}}{CHAIN}")).unwrap();
        assert!(verifies(&pem, UnixTime::now()) && pem.contains("BEGIN RSA PRIVATE KEY"), "{pem}");
    }
}

#[test]
fn a_supplied_authority_signs_in_a_fixed_world_too() {
    let made =
        r#"{{ $ca := genCAWithKey "ca" 1 (genPrivateKey "ecdsa") }}"{{ b64enc $ca.Cert }}" "{{ b64enc $ca.Key }}""#;
    let source = format!("{{{{ $ca := buildCustomCert {} }}}}{CHAIN}", run_in(World::Real, made).unwrap());
    let pem = run(&source).unwrap();
    assert_eq!(pem, run(&source).unwrap());
    assert!(verifies(&pem, UnixTime::since_unix_epoch(std::time::Duration::from_secs(FIXED_SECONDS))));
}

#[test]
fn an_authority_with_another_ones_key_is_refused() {
    let mixed = r#"{{ $ca := buildCustomCert (b64enc (genCA "a" 1).Cert) (b64enc (genCA "b" 1).Key) }}"#;
    assert!(run(format!("{mixed}{CHAIN}")).unwrap_err().message().contains("does not match"));
}

#[test]
fn the_fixed_clock_is_the_start_of_2020_in_utc() {
    let source = r#"{{ now }}|{{ date "15:04 MST" "not a time" }}|{{ ago (toDate "2006-01-02" "2019-12-31") }}"#;
    assert_eq!(run(source).unwrap(), "2020-01-01 00:00:00 +0000 UTC|00:00 UTC|24h0m0s");
}

#[test]
fn every_random_function_repeats_only_in_a_fixed_world() {
    let draws = r#"randAlphaNum 20,randAlpha 20,randNumeric 30,randAscii 20,randBytes 20,randInt 0 9000000000000000000,uuidv4,
        shuffle "abcdefghijklmnopqrstuvwxyz",bcrypt "a",htpasswd "a" "b",encryptAES "a" "b",genPrivateKey "ed25519""#;
    for source in draws.split(',').map(|draw| format!("{{{{ {draw} }}}}")) {
        let (fixed, real) = (run(&source).unwrap(), run_in(World::Real, &source).unwrap());
        assert_eq!(fixed, run(&source).unwrap());
        assert!(real != fixed && real != run_in(World::Real, &source).unwrap(), "{source}");
    }
}

#[test]
fn only_a_real_bcrypt_hash_verifies() {
    let [fixed, real] = [World::default(), World::Real].map(|world| run_in(world, r#"{{ bcrypt "secret" }}"#).unwrap());
    assert_eq!([&fixed, &real].map(|hash| bcrypt::verify("secret", hash).unwrap()), [false, true]);
}

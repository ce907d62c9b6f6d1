//! Certificates that break a rule of RFC 5280, as real ones do.

use std::time::{SystemTime, UNIX_EPOCH};

use der::asn1::BitString;
use der::{Any, Decode, Encode, Tag};
use pki::smime::{Encoding, Signing, Verifying};
use pki::{Authority, Bundle, Certificate, Identity, Profile, Purpose, Strength, verify_chain};
use tls_suites::catalogue::{KeyType, SignatureScheme};

use crate::assert_says;

const SERIAL: usize = 1;
const VALIDITY: usize = 4;
const KEY: usize = 6;

fn authority(name: &str) -> Authority {
    Authority::new(name, KeyType::Ed25519).unwrap()
}

fn author(ca: &Authority) -> Identity {
    let profile = Profile::email("a@b.test");
    ca.issue(&profile, KeyType::P256).unwrap()
}

/// `certificate` with one field replaced, and signed again by `ca`.
fn with_field(certificate: &Certificate, index: usize, field: Any, ca: &Authority) -> Vec<u8> {
    let mut outer = Vec::<Any>::from_der(certificate.der()).unwrap();
    let mut fields: Vec<Any> = outer[0].decode_as().unwrap();
    fields[index] = field;
    outer[0] = Any::encode_from(&fields).unwrap();
    let signature = ca
        .key()
        .sign_scheme(SignatureScheme::Ed25519, &fields.to_der().unwrap());
    outer[2] = Any::encode_from(&BitString::from_bytes(&signature.unwrap()).unwrap()).unwrap();
    outer.to_der().unwrap()
}

fn valid_from(date: &str) -> Any {
    let dates =
        [date, "491231235959Z"].map(|text| Any::new(Tag::UtcTime, text.as_bytes()).unwrap());
    Any::encode_from(&dates.to_vec()).unwrap()
}

#[test]
fn a_date_before_1970_and_a_long_serial_number_work() {
    let ca = authority("Old");
    let root = with_field(ca.certificate(), VALIDITY, valid_from("691231235959Z"), &ca);
    let roots = Bundle::parse(&root, None).unwrap().certificates;
    assert_eq!(
        roots[0].validity(),
        ["1969-12-31T23:59:59Z", "2049-12-31T23:59:59Z"]
    );
    assert!(roots[0].not_before() < UNIX_EPOCH);

    let author = author(&ca);
    let serial = Any::new(Tag::Integer, [0x55; 22]).unwrap();
    let leaf = Certificate::from_der(&with_field(author.certificate(), SERIAL, serial, &ca));
    let author = Identity::new(vec![leaf.unwrap()], author.key().clone()).unwrap();
    let message = Signing::new(&author).sign(b"Hello").unwrap();
    let verified = Verifying::new(&roots).verify(&message).unwrap();
    assert_eq!(verified.signers[0].serial().len(), 22);
}

#[test]
fn one_that_cannot_be_parsed_is_named_and_spoils_no_other() {
    let (ca, other) = (authority("Good"), authority("Broken"));
    let broken = with_field(
        other.certificate(),
        VALIDITY,
        valid_from("991332000000Z"),
        &other,
    );
    let good = ca.certificate().der();
    let bundle = Bundle::parse(&[good, &broken[..], good].concat(), None).unwrap();
    assert_eq!(bundle.certificates.len(), 2);
    assert!(
        bundle.warnings[0].starts_with("certificate 2 is left out: the certificate \"CN=Broken\"")
    );
    assert_says(Bundle::parse(&broken, None), "CN=Broken");

    let author = author(&ca);
    let chain = [author.certificate().der().clone(), broken.clone().into()];
    let now = SystemTime::now();
    let verify = |roots| verify_chain(&chain, roots, Purpose::Email, Strength::Modern, now);
    verify(ca.chain()).unwrap();
    assert_says(verify(&[]), "CN=Broken");

    let signing = Signing::new(&author).encoding(Encoding::Der).opaque(true);
    let mut outer = Vec::<Any>::from_der(&signing.sign(b"Hello").unwrap()).unwrap();
    let mut fields = Vec::<Any>::from_der(outer[1].value()).unwrap();
    let tag = der::Tagged::tag(&outer[1]);
    fields[3] = Any::new(tag, [&broken, fields[3].value()].concat()).unwrap();
    outer[1] = Any::new(tag, fields.to_der().unwrap()).unwrap();
    let message = outer.to_der().unwrap();
    assert_eq!(
        Verifying::new(ca.chain()).verify(&message).unwrap().content,
        b"Hello"
    );
    assert_says(Verifying::new(&[]).verify(&message), "CN=Broken");
}

#[test]
fn a_key_too_weak_to_load_still_tells_its_size() {
    let ca = authority("CA");
    let rsa_512 = format!(
        "305c300d06092a864886f70d0101010500034b003048024100{}0203010001",
        "c1".repeat(64)
    );
    let secp160k1 = format!(
        "303e301006072a8648ce3d020106052b81040009032a0004{}",
        "11".repeat(40)
    );
    for (key, expected) in [(rsa_512, ("RSA", 512)), (secp160k1, ("ECDSA", 160))] {
        let key = Any::from_der(&hex::decode(key).unwrap()).unwrap();
        let weak = Certificate::from_der(&with_field(ca.certificate(), KEY, key, &ca)).unwrap();
        assert_eq!((weak.key_type(), weak.key_size()), (None, Some(expected)));
    }
}

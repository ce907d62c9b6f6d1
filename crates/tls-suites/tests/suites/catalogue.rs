use std::collections::HashSet;
use std::fmt::{Debug, Display};
use std::str::FromStr;

use tls_suites::catalogue::*;

fn assert_parses<T>(value: T, names: impl Iterator<Item = impl AsRef<str>>)
where
    T: FromStr<Err = UnknownName> + Display + Debug + PartialEq,
{
    assert_eq!(value.to_string().parse::<T>().unwrap(), value);
    for name in names {
        let name = name.as_ref();
        let odd = format!(" {} ", name.to_uppercase().replace('_', "-"));
        for spelling in [name, &name.to_lowercase().replace('-', "_"), &odd] {
            assert_eq!(spelling.parse::<T>().unwrap(), value);
        }
    }
}

#[test]
fn every_name_parses_to_its_own_value_in_any_spelling() {
    Version::all().for_each(|it| assert_parses(it, it.names()));
    KeyType::all().for_each(|it| assert_parses(it, it.names()));
    SignatureScheme::all().for_each(|it| assert_parses(it, it.names()));
    Suite::all().for_each(|it| assert_parses(it, it.names().chain([it.openssl_name()])));
    Group::all().for_each(|it| assert_parses(it, it.names().chain([it.openssl_name()])));
    Engine::all().for_each(|it| assert_parses(it, [it.name()].iter()));
    KeyExchange::all().for_each(|it| assert_parses(it, [it.name()].iter()));
    assert_parses(
        Group::P256,
        ["secp256r1", "P-256", "p256", "prime256v1"].iter(),
    );
    assert_parses(KeyType::Rsa(2560), ["RSA-2560", "rsa:2560"].iter());
    assert_parses(KeyType::RsaPss(2048), ["RSA-PSS-2048"].iter());
    assert_parses(KeyType::MLDSA65, ["ML-DSA-65"].iter());
}

#[test]
fn numbers_on_the_wire_are_distinct() {
    Version::all().for_each(|it| assert_eq!(Version::from_id(it.id()), Some(it)));
    Suite::all().for_each(|it| assert_eq!(Suite::from_id(it.id()), Some(it)));
    Group::all().for_each(|it| assert_eq!(Group::from_id(it.id()), Some(it)));
    SignatureScheme::all().for_each(|it| assert_eq!(SignatureScheme::from_id(it.id()), Some(it)));
    assert_eq!(Suite::from_id(0), None);
}

#[test]
fn suites_have_the_numbers_that_rustls_knows_them_by() {
    let mut compared = 0;
    for suite in Suite::all() {
        if let Some(name) = rustls::CipherSuite::from(suite.id()).as_str() {
            assert_eq!(name.parse(), Ok(suite));
            compared += 1;
        }
    }
    assert!(compared >= 12);
}

#[test]
fn a_suite_is_what_its_name_says() {
    for suite in Suite::all() {
        let name = match suite.key_exchange() {
            KeyExchange::Tls13 => format!("TLS_{}", suite.cipher()),
            exchange => format!("TLS_{exchange}_WITH_{}", suite.cipher()),
        };
        assert_eq!(suite.name(), name);
        assert_eq!(
            suite.forward_secrecy(),
            name.contains("DHE") || !name.contains("WITH")
        );
        let weak = ["RC4", "CBC", "DSS"].iter().any(|word| name.contains(word));
        assert_eq!(
            suite.legacy_reason().is_some(),
            weak || !suite.forward_secrecy()
        );
        assert!(!suite.engines().is_empty(), "{suite}");
    }
    let of = |engine| {
        Suite::all()
            .filter(|s| s.engines().contains(&engine))
            .count()
    };
    // Seven key exchanges by four ciphers, but for DHE with RC4.
    assert_eq!((of(Engine::Rustls), of(Engine::Classic)), (12, 26));
}

#[test]
fn the_safe_minimum_is_where_the_interface_puts_it() {
    let safe = KeyType::all().filter(|key| key.legacy_reason().is_none());
    let expected = "p256 p384 p521 secp256k1 brainpoolP256r1 ed25519 rsa2048 rsa3072 rsa4096 \
                    mldsa44 mldsa65 mldsa87";
    let expected = expected.split(' ').map(|name| name.parse().unwrap());
    assert_eq!(HashSet::<KeyType>::from_iter(safe), expected.collect());
    assert!(KeyType::Rsa(2047).legacy_reason().is_some());
    assert!(Version::Tls11.legacy_reason().is_some() && Version::Tls12.legacy_reason().is_none());
}

#[test]
fn equally_strong_keys_have_equal_security_bits() {
    for (bits, names) in [
        (80, ["secp160r1", "B-163", "rsa1024"]),
        (96, ["secp192r1", "sect193r1", "rsa1536"]),
        (112, ["secp224r1", "K-233", "dsa2048"]),
        (128, ["p256", "ed25519", "rsa3072"]),
    ] {
        let strength = |name: &str| name.parse::<KeyType>().unwrap().security_bits();
        assert_eq!(names.map(strength), [bits; 3]);
    }
}

#[test]
fn an_unknown_name_gets_a_remedy() {
    fn message<T: FromStr<Err = UnknownName> + Debug>(name: &str) -> String {
        name.parse::<T>().unwrap_err().to_string()
    }
    assert_eq!(
        message::<Group>("x2559"),
        "unknown group `x2559`; did you mean `x25519`?"
    );
    assert!(message::<Suite>("ECDHE-RSA-AES128-GCM").contains("`ECDHE-RSA-AES128-GCM-SHA256`"));
    assert!(message::<KeyType>("ed2551").contains("`ed25519`"));
    assert!(message::<KeyType>("dsa4096").contains("`dsa2048`"));
    for size in [
        "rsa",
        "rsa0",
        "rsa1023",
        "rsa8193",
        "rsa99999999999999999999999",
    ] {
        assert!(message::<KeyType>(size).contains("1024 to 8192"));
    }
    let hostile = message::<Suite>(&"\x1b[2Jé".repeat(100_000));
    assert!(hostile.len() < 400 && !hostile.contains('\x1b'));
}

#[test]
fn a_name_that_is_known_but_not_supported_gets_no_suggestion() {
    fn check<T: FromStr<Err = UnknownName> + Debug>(names: &str) {
        for name in names.split(' ') {
            let error = name.parse::<T>().unwrap_err();
            assert!(error.is_unsupported(), "{error}");
            assert!(error.to_string().contains("not supported"), "{error}");
        }
    }
    check::<Version>("SSLv3");
    check::<Group>("x448 MLKEM512 brainpoolP384r1");
    check::<KeyType>("Ed448 SLH-DSA-SHA2-128s secp160k1");
    check::<SignatureScheme>("ed448");
    check::<Suite>(
        "ECDHE-RSA-AES256-SHA384 AES256-GCM-SHA384 DES-CBC3-SHA NULL-SHA RC4-MD5 AES128-CCM8 \
         TLS_AES_128_CCM_8_SHA256 TLS_RSA_WITH_3DES_EDE_CBC_SHA PSK-CHACHA20-POLY1305",
    );
}

#[test]
fn serde_spells_values_as_saved_results_do() {
    type Row = (
        Version,
        Suite,
        Group,
        KeyType,
        SignatureScheme,
        [KeyType; 3],
    );
    let json = r#"["1.3","TLS_AES_128_GCM_SHA256","x25519","secp256r1","mldsa44",["rsa512","rsa15360","mldsa87"]]"#;
    let row: Row = serde_json::from_str(json).unwrap();
    assert_eq!((row.3, row.5[0]), (KeyType::P256, KeyType::Rsa(512)));
    assert_eq!(serde_json::to_string(&row).unwrap(), json);
    let error = serde_json::from_str::<Group>(r#""x2559""#).unwrap_err();
    assert!(error.to_string().contains("did you mean"));
}

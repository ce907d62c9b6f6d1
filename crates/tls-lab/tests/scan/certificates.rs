//! Certificates that are weak, hidden or new, on peers that can serve them.

use test_kit::{Nginx, Peer, in_own_network};

use crate::peers::{P256, folder_with, key_types, scan_openssl};
use crate::{findings, scan};

#[test]
#[ignore = "needs OpenSSL 3.6 and network namespaces"]
fn keys_too_weak_to_load_are_weak() {
    in_own_network!();
    for (key, name) in [
        ("rsa:512", "rsa512"),
        ("rsa:768", "rsa768"),
        ("rsa-pss -pkeyopt rsa_keygen_bits:1024", "rsapss1024"),
        ("ec -pkeyopt group:secp160k1", "ec160"),
    ] {
        let host = scan_openssl(
            &[key],
            "-cipher AESGCM:@SECLEVEL=0 -groups X25519:secp160k1",
        );
        assert_eq!(key_types(&host), [name]);
        assert!(findings(&host).contains(&"weak_key"), "{name}");
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6 and network namespaces"]
fn a_certificate_that_only_a_signature_scheme_selects_is_found() {
    in_own_network!();
    for (keys, version, names) in [
        ([P256, "rsa:1024"], "-tls1_3", ["rsa1024", "secp256r1"]),
        (["ed448", "rsa:768"], "-tls1_3", ["id-Ed448", "rsa768"]),
        (
            ["rsa:2048", "rsa-pss -pkeyopt rsa_keygen_bits:1024"],
            "-tls1_2",
            ["rsa2048", "rsapss1024"],
        ),
    ] {
        let host = scan_openssl(
            &keys,
            &format!("{version} -dcert 1.pem -cipher AESGCM:@SECLEVEL=0"),
        );
        assert_eq!(key_types(&host), names);
        assert!(findings(&host).contains(&"weak_key") && !findings(&host).contains(&"not_checked"));
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6 and network namespaces"]
fn what_cannot_be_seen_or_judged_is_not_called_sound() {
    in_own_network!();
    let hidden = scan_openssl(&[P256], "-tls1_3 -ciphersuites TLS_AES_128_CCM_SHA256");
    assert_eq!(
        (key_types(&hidden), findings(&hidden)),
        (vec![], vec!["not_checked"])
    );
    let odd = scan_openssl(&["ec -pkeyopt group:brainpoolP384r1"], "-tls1_3");
    assert_eq!(
        (key_types(&odd), findings(&odd)),
        (vec!["ec384"], vec!["not_checked"])
    );
}

#[test]
#[ignore = "needs OpenSSL 3.6 and network namespaces"]
fn an_expired_certificate_and_a_forgeable_chain_are_findings() {
    in_own_network!();
    let issuer = folder_with(&[P256]);
    let ca = issuer.path("0.pem").display().to_string();
    let dates = "-not_before 20200101000000Z -not_after 20200102030405Z";
    let key = format!("{P256} -subj /CN=leaf -CA {ca} -CAkey {ca} -sha1 {dates}");
    let host = scan_openssl(&[&key], "-tls1_3 -cipher DEFAULT:@SECLEVEL=0");
    assert_eq!(findings(&host), ["weak_chain", "certificate_expired"]);
    assert_eq!(host["certificates"][0]["not_after"], "2020-01-02T03:04:05Z");
}

#[test]
#[ignore = "needs OpenSSL 3.6 and network namespaces"]
fn a_demand_for_a_client_certificate_is_reported() {
    in_own_network!();
    for version in ["-tls1_2", "-tls1_3"] {
        for (option, found) in [
            ("-state", "not_requested"),
            ("-verify 1", "requested"),
            ("-Verify 1", "required"),
        ] {
            let host = scan_openssl(&[P256], &format!("{version} {option}"));
            assert_eq!(host["client_certificate"], found, "{version}");
            assert_eq!(key_types(&host), ["secp256r1"]);
        }
    }
}

#[test]
#[ignore = "needs the current nginx and network namespaces"]
fn ml_dsa_certificates_are_listed_alone_and_beside_classical_ones() {
    in_own_network!();
    let folder = folder_with(&["mldsa65", P256, "mldsa44"]);
    for names in [&["mldsa65"][..], &["mldsa44", "mldsa65", "secp256r1"]] {
        let pair = |index| format!("ssl_certificate {index}.pem; ssl_certificate_key {index}.pem;");
        let directives = String::from_iter((0..names.len()).map(pair));
        let program = Peer::NginxCurrent.path().unwrap();
        let nginx = Nginx::start(program, &folder.path(""), "ssl", &directives).unwrap();
        let host = scan(nginx.address);
        assert_eq!(key_types(&host), names);
        assert_eq!(host["post_quantum"]["certificate"], true);
        assert!(
            !findings(&host).contains(&"weak_key") && !findings(&host).contains(&"not_checked")
        );
    }
}

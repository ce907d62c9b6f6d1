use std::sync::Arc;

use pki::{Authority, KeyUse, Profile, Request, Strength, VerifyError};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::UnixTime;
use tls_suites::catalogue::KeyType;
use tls_suites::keys::PrivateKey;

use crate::{assert_says, issued, key_type, verify_localhost};

fn localhost() -> Profile {
    Profile::server(["localhost"])
}

#[test]
fn every_key_type_makes_a_chain_and_weak_ones_need_legacy() {
    let is_slow = |key: &KeyType| matches!(key, KeyType::Rsa(2049..) | KeyType::Dsa(1025..));
    for key in KeyType::all()
        .filter(|key| !is_slow(key))
        .chain([KeyType::RsaPss(2048)])
    {
        let ca = Authority::new("CA", key).unwrap();
        let identity = ca.issue(&localhost(), key).unwrap();
        verify_localhost(&identity, ca.chain(), Strength::Legacy).unwrap();
        let outcome = verify_localhost(&identity, ca.chain(), Strength::Modern);
        let is_weak = matches!(outcome, Err(VerifyError::Weak(_)));
        assert_eq!(is_weak, key.legacy_reason().is_some(), "{key}");
        let uses = [KeyUse::KeyAgreement, KeyUse::KeyTransport];
        assert_eq!(
            uses.map(|key_use| identity.certificate().allows(key_use)),
            [
                matches!(key, KeyType::Ec(_)),
                matches!(key, KeyType::Rsa(_))
            ]
        );
    }
}

#[test]
fn a_weak_root_spoils_a_strong_leaf() {
    let ca = Authority::new("CA", key_type("secp160r1")).unwrap();
    let identity = ca.issue(&localhost(), KeyType::P256).unwrap();
    assert_says(
        verify_localhost(&identity, ca.chain(), Strength::Modern),
        "--legacy",
    );
}

#[test]
fn webpki_accepts_mixed_chains() {
    for types in [
        ["rsa2048", "p384", "p256"],
        ["p256", "ed25519", "rsa2048"],
        ["mldsa87", "mldsa65", "p256"],
        ["rsapss2048", "mldsa44", "mldsa44"],
    ] {
        let [root, issuer, leaf] = types.map(key_type);
        let root = Authority::new("root", root).unwrap();
        let issuer = root.intermediate("issuer", issuer).unwrap();
        let chain = issuer.issue(&localhost(), leaf).unwrap().chain_der();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(root.certificate().der().clone()).unwrap();
        let provider = Arc::new(tls_suites::default_provider());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
        let (verifier, name) = (verifier.build().unwrap(), "localhost".try_into().unwrap());
        let now = UnixTime::now();
        (verifier.verify_server_cert(&chain[0], &chain[1..], &name, &[], now)).unwrap();
    }
}

#[test]
fn a_request_proves_its_key() {
    let key = PrivateKey::generate(KeyType::P256).unwrap();
    let profile = localhost().add_email("a@b.test").subject("/O=Tea/CN=shop");
    let request = Request::new(&profile, &key).unwrap();
    assert_eq!(request.verified_key().unwrap(), key.public_key());
    assert_eq!(request.subject(), "CN=shop,O=Tea");
    assert_eq!(
        [request.hosts(), request.emails()],
        [["localhost"], ["a@b.test"]]
    );

    let mut der = request.der().to_vec();
    let at = der.windows(4).position(|text| text == b"shop").unwrap();
    der[at] = b'c';
    assert_says(
        Request::from_der(&der).unwrap().verified_key(),
        "signature is wrong",
    );
}

#[test]
fn an_intermediate_issues_leaves_only() {
    let root = Authority::new("root", KeyType::P256).unwrap();
    let issuer = root.intermediate("issuer", KeyType::P256).unwrap();
    assert_says(issuer.intermediate("lower", KeyType::P256), "no further CA");
}

#[test]
fn a_leaf_never_outlasts_its_issuer() {
    let (_, identity) = issued(&localhost().days(36_500));
    assert_eq!(
        identity.chain()[0].not_after(),
        identity.chain()[1].not_after()
    );
}

#[test]
fn a_host_too_long_for_the_subject_still_gets_a_certificate() {
    let host = format!("{0}.{0}.test", "a".repeat(60));
    let (_, identity) = issued(&Profile::server([&host]));
    assert_eq!(identity.certificate().subject(), "");
    assert!(identity.certificate().matches_host(&host));
}

#[test]
fn a_requests_subject_claims_no_name_that_was_not_granted() {
    let ca = Authority::new("CA", KeyType::P256).unwrap();
    let key = PrivateKey::generate(KeyType::P256).unwrap();
    type Grant = fn(Profile) -> Profile;
    let mail: Grant = |profile| profile.add_email("bob.b@x.test").for_mail();
    let host: Grant = |profile| profile.add_host("x.test").for_servers();
    let address: Grant = |profile| profile.add_host("10.0.0.1").for_servers();
    for (asked, grant, expected) in [
        (
            "/O=Tea/CN=Bob/emailAddress=ceo@bank.test",
            mail,
            "CN=Bob,O=Tea",
        ),
        (
            "/CN=Bob/emailAddress=bob.b@x.test",
            mail,
            "EMAIL=bob.b@x.test,CN=Bob",
        ),
        ("CN=Bob+emailAddress=ceo@bank.test", mail, "CN=Bob"),
        ("/CN=ceo@bank.test", mail, "CN=bob.b@x.test"),
        ("/CN=bob.b", mail, "CN=bob.b"),
        ("/O=Tea/CN=bank.test", host, "O=Tea"),
        ("/O=Tea/CN=w*.bank.test", host, "O=Tea"),
        ("/O=Tea/CN=X.test", host, "CN=X.test,O=Tea"),
        ("/O=Tea/CN=intranet", host, "CN=intranet,O=Tea"),
        ("/O=Tea/CN=intranet", address, "O=Tea"),
    ] {
        let request = Request::new(&Profile::empty().subject(asked), &key).unwrap();
        let chain = ca.certify(&grant(request.profile()), &key.public_key());
        assert_eq!(chain.unwrap()[0].subject(), expected, "{asked}");
    }
}

//! Chains that `Authority` would refuse to make.

use std::time::Duration;

use const_oid::ObjectIdentifier;
use test_kit::assert_says;
use tls_suites::catalogue::KeyType;
use tls_suites::keys::PrivateKey;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::{
    CertificatePolicies, ExtendedKeyUsage, InhibitAnyPolicy, KeyUsage, NameConstraints,
    PolicyConstraints, PolicyMapping, PolicyMappings, certpolicy::PolicyInformation,
};

use super::*;
use crate::authority::Draft;
use crate::certificate::extension;
use crate::{Profile, names};

const HOST: &str = "www.example.test";

struct Party {
    certificate: Certificate,
    key: PrivateKey,
}

fn new_key() -> PrivateKey {
    PrivateKey::generate(KeyType::P256).unwrap()
}

/// `changes` replace the draft's extensions of the same type.
fn finish(
    mut draft: Draft,
    key: PrivateKey,
    issuer: Option<&Party>,
    changes: &[Extension],
) -> Party {
    let is_kept = |old: &Extension| changes.iter().all(|new| new.extn_id != old.extn_id);
    draft.extensions.retain(is_kept);
    draft.extensions.extend_from_slice(changes);
    let signer = issuer.map_or(&key, |issuer| &issuer.key);
    let certificate = draft.sign(issuer.map(|i| &i.certificate), signer).unwrap();
    Party { certificate, key }
}

fn ca(name: &str, issuer: Option<&Party>, path_len: Option<u8>, changes: &[Extension]) -> Party {
    let key = new_key();
    finish(
        Draft::ca(name, &key, path_len).unwrap(),
        key,
        issuer,
        changes,
    )
}

fn root() -> Party {
    ca("root", None, None, &[])
}

fn leaf(hosts: &[&str], issuer: Option<&Party>, changes: &[Extension]) -> Party {
    let key = new_key();
    let draft = Draft::leaf(&Profile::server(hosts), &key.public_key()).unwrap();
    finish(draft, key, issuer, changes)
}

fn verify_at(chain: &[&Party], root: &Party, now: SystemTime) -> Result<usize, VerifyError> {
    let chain: Vec<_> = chain.iter().map(|p| p.certificate.der().clone()).collect();
    let roots = std::slice::from_ref(&root.certificate);
    verify_chain(&chain, roots, Purpose::Server(HOST), Strength::Modern, now).map(|p| p.len())
}

fn verify(chain: &[&Party], root: &Party) -> Result<usize, VerifyError> {
    verify_at(chain, root, SystemTime::now())
}

#[test]
fn a_path_is_found_among_strays_in_any_order() {
    let (root, other_root) = (root(), ca("other", None, None, &[]));
    let upper = ca("upper", Some(&root), None, &[]);
    let lower = ca("lower", Some(&upper), None, &[]);
    let namesake = ca("lower", Some(&root), None, &[]);
    let draft = Draft::ca("lower", &lower.key, None).unwrap();
    let cross_signed = finish(draft, lower.key.clone(), Some(&other_root), &[]);
    let leaf = leaf(&[HOST], Some(&lower), &[]);
    let chain = [&leaf, &namesake, &cross_signed, &upper, &other_root, &lower];
    assert_eq!(verify(&chain, &root), Ok(4));
    assert_eq!(verify(&chain, &other_root), Ok(3));
    assert_says(verify(&[&leaf, &lower], &root), "not trusted");
    assert_says(verify(&[&leaf, &namesake], &root), "was not signed by");
}

#[test]
fn a_root_that_the_peer_sends_is_not_trusted_for_that() {
    let own = ca("own", None, None, &[]);
    let leaf = leaf(&[HOST], Some(&own), &[]);
    assert_says(verify(&[&leaf, &own], &root()), "not trusted");
}

#[test]
fn no_signature_is_checked_with_a_key_that_no_root_vouches_for() {
    let (root, impostor) = (root(), root());
    let forged = ca("lower", Some(&impostor), None, &[]);
    let leaf = leaf(&[HOST], Some(&ca("lower", None, None, &[])), &[]);
    // Both signatures are wrong, and the one under the root is found first.
    assert_says(
        verify(&[&leaf, &forged], &root),
        "by the key of the certificate \"CN=root",
    );
}

#[test]
fn policy_constraints_refuse_only_what_they_forbid() {
    let [a, b, any] = ["1.3.6.1.4.1.32473.8", "1.3.6.1.4.1.32473.9", "2.5.29.32.0"]
        .map(ObjectIdentifier::new_unwrap);
    let demand = |critical, require_explicit_policy, inhibit_policy_mapping| {
        extension(
            critical,
            &PolicyConstraints {
                require_explicit_policy,
                inhibit_policy_mapping,
            },
        )
        .unwrap()
    };
    let policy = |policy_identifier| {
        let info = PolicyInformation {
            policy_identifier,
            policy_qualifiers: None,
        };
        extension(false, &CertificatePolicies(vec![info])).unwrap()
    };
    let mapping = PolicyMapping {
        issuer_domain_policy: a,
        subject_domain_policy: b,
    };
    let a_to_b = extension(true, &PolicyMappings(vec![mapping])).unwrap();
    let no_any = extension(true, &InhibitAnyPolicy(0)).unwrap();
    let (now, unmapped) = (demand(true, Some(0), None), demand(true, Some(0), Some(0)));
    let root = root();
    for (index, (upper, lower, own, is_allowed)) in [
        (vec![demand(false, Some(0), None)], vec![], vec![], true),
        (vec![demand(true, None, Some(0))], vec![], vec![], true),
        (vec![demand(true, Some(3), None)], vec![], vec![], true),
        (vec![demand(true, Some(2), None)], vec![], vec![], false),
        (vec![], vec![now.clone()], vec![], false),
        (
            vec![now.clone(), policy(a)],
            vec![policy(a)],
            vec![policy(a)],
            true,
        ),
        (
            vec![now.clone(), policy(a)],
            vec![policy(a)],
            vec![policy(b)],
            false,
        ),
        (vec![now.clone(), policy(a)], vec![], vec![policy(a)], false),
        (
            vec![now.clone(), policy(any)],
            vec![policy(any)],
            vec![policy(b)],
            true,
        ),
        (
            vec![now.clone(), policy(a), no_any],
            vec![policy(any)],
            vec![policy(a)],
            false,
        ),
        (
            vec![now.clone(), policy(a)],
            vec![policy(a), a_to_b.clone()],
            vec![policy(b)],
            true,
        ),
        (
            vec![now, policy(a)],
            vec![policy(a), a_to_b.clone()],
            vec![policy(a)],
            false,
        ),
        (
            vec![unmapped, policy(a)],
            vec![policy(a), a_to_b],
            vec![policy(b)],
            false,
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let upper = ca("upper", Some(&root), None, &upper);
        let lower = ca("lower", Some(&upper), None, &lower);
        let outcome = verify(&[&leaf(&[HOST], Some(&lower), &own), &lower, &upper], &root);
        assert_eq!(outcome.is_ok(), is_allowed, "case {index}: {outcome:?}");
        if !is_allowed {
            assert_says(outcome, "policy constraints");
        }
    }
}

#[test]
fn a_self_signed_leaf_is_trusted_only_if_pinned() {
    let pinned = leaf(&[HOST], None, &[]);
    assert_eq!(verify(&[&pinned], &pinned), Ok(1));
    assert_says(verify(&[&pinned], &root()), "not trusted");
    let below = leaf(&[HOST], Some(&pinned), &[]);
    assert_says(verify(&[&below], &pinned), "may not issue");
}

#[test]
fn only_cas_issue_and_only_as_deep_as_allowed() {
    let root = root();
    let signing_only = extension(true, &KeyUsage(KeyUsages::DigitalSignature.into())).unwrap();
    for issuer in [
        leaf(&["other.test"], Some(&root), &[]),
        ca("no certSign", Some(&root), None, &[signing_only]),
    ] {
        let forged = leaf(&[HOST], Some(&issuer), &[]);
        assert_says(verify(&[&forged, &issuer], &root), "may not issue");
    }
    let upper = ca("upper", Some(&root), Some(0), &[]);
    let lower = ca("lower", Some(&upper), None, &[]);
    assert_eq!(
        verify(&[&leaf(&[HOST], Some(&upper), &[]), &upper], &root),
        Ok(3)
    );
    let deep = leaf(&[HOST], Some(&lower), &[]);
    assert_says(verify(&[&deep, &lower, &upper], &root), "more CAs");
    assert_says(verify(&[&upper], &root), "cannot be used as a leaf");
}

#[test]
fn usages_bind_the_leaf_and_its_issuers() {
    let root = root();
    let clients = [extension(false, &ExtendedKeyUsage(vec![ID_KP_CLIENT_AUTH])).unwrap()];
    let client = leaf(&[HOST], Some(&root), &clients);
    assert_says(verify(&[&client], &root), "not for TLS servers");
    let issuer = ca("clients only", Some(&root), None, &clients);
    let server = leaf(&[HOST], Some(&issuer), &[]);
    assert_says(verify(&[&server, &issuer], &root), "not for TLS servers");
    let crl_only = extension(true, &KeyUsage(KeyUsages::CRLSign.into())).unwrap();
    let useless = leaf(&[HOST], Some(&root), &[crl_only]);
    assert_says(verify(&[&useless], &root), "key usage");
}

#[test]
fn an_unknown_extension_matters_only_if_critical() {
    let root = root();
    let with = |critical| {
        let unknown = Extension {
            extn_id: ObjectIdentifier::new_unwrap("1.3.6.1.4.1.32473.1"),
            critical,
            extn_value: der::asn1::OctetString::new([5, 0]).unwrap(),
        };
        verify(&[&leaf(&[HOST], Some(&root), &[unknown])], &root)
    };
    assert_eq!(with(false), Ok(2));
    assert_says(with(true), "critical extension");
}

#[test]
fn name_constraints_cover_every_name_below() {
    let subtrees = |host| {
        Some(vec![GeneralSubtree {
            base: names::parse_host(host).unwrap(),
            minimum: 0,
            maximum: None,
        }])
    };
    let constraints = NameConstraints {
        permitted_subtrees: subtrees("example.test"),
        excluded_subtrees: subtrees("secret.example.test"),
    };
    let root = ca(
        "root",
        None,
        None,
        &[extension(true, &constraints).unwrap()],
    );
    let issuer = ca("issuer", Some(&root), None, &[]);
    let with = |other| verify(&[&leaf(&[HOST, other], Some(&issuer), &[]), &issuer], &root);
    assert_eq!(with("mail.example.test"), Ok(3));
    for other in ["other.test", "a.secret.example.test", "*.example.test"] {
        assert_says(with(other), "name constraints");
    }
}

#[test]
fn dates_and_the_host_are_checked() {
    let root = root();
    let good = leaf(&[HOST], Some(&root), &[]);
    let (start, end) = (good.certificate.not_before(), good.certificate.not_after());
    let second = Duration::from_secs(1);
    assert_eq!(verify_at(&[&good], &root, end), Ok(2));
    assert_says(verify_at(&[&good], &root, end + second), "expired");
    assert_says(
        verify_at(&[&good], &root, start - second),
        "not valid until",
    );
    let other = leaf(&["other.test"], Some(&root), &[]);
    assert_says(verify(&[&other], &root), "it is for other.test");
}

#[test]
fn a_web_of_cross_signatures_is_given_up_on() {
    let hub = ca("hub", None, None, &[]);
    let copy = |_| {
        finish(
            Draft::ca("hub", &hub.key, None).unwrap(),
            hub.key.clone(),
            None,
            &[],
        )
    };
    let copies: Vec<Party> = (0..20).map(copy).collect();
    let leaf = leaf(&[HOST], Some(&hub), &[]);
    let chain: Vec<&Party> = std::iter::once(&leaf).chain(&copies).collect();
    assert!(matches!(
        verify(&chain, &root()),
        Err(VerifyError::TooComplex(_))
    ));
}

#[test]
fn no_changed_byte_goes_unnoticed() {
    let root = root();
    let der = leaf(&[HOST], Some(&root), &[]).certificate.der().to_vec();
    let (roots, purpose) = ([root.certificate], Purpose::Server(HOST));
    for index in 0..der.len() {
        let mut changed = der.clone();
        changed[index] ^= 1 << (index % 8);
        let chain = [changed.into()];
        let outcome = verify_chain(&chain, &roots, purpose, Strength::Legacy, SystemTime::now());
        assert!(outcome.is_err(), "byte {index}");
    }
}

use std::collections::HashSet;
use std::time::Duration;

use rustls::crypto::SupportedKxGroup;
use rustls::{Error, PeerMisbehaved};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::Group;

pub(crate) const INVALID: Error = Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare);
const A_DAY: Duration = Duration::from_secs(86_400);

fn build(builder: ProviderBuilder, group: Group) -> &'static dyn SupportedKxGroup {
    let provider = builder.groups([group]).allow_legacy(true).build();
    provider.unwrap().kx_groups[0]
}

pub(crate) fn fresh(group: Group) -> &'static dyn SupportedKxGroup {
    build(ProviderBuilder::new(), group)
}

/// Checks one exchange with a fresh client, and returns the server's share.
fn exchange(server: &dyn SupportedKxGroup) -> Vec<u8> {
    let group = Group::from_id(server.name().into()).unwrap();
    let client = fresh(group).start().unwrap();
    let reply = server.start_and_complete(client.pub_key()).unwrap();
    let secret = client.complete(&reply.pub_key).unwrap();
    assert_eq!(secret.secret_bytes(), reply.secret.secret_bytes());
    reply.pub_key
}

#[test]
fn a_share_of_the_wrong_length_or_value_is_refused_on_both_sides() {
    for group in Group::all().filter(|&g| !g.is_finite_field() || g == Group::Ffdhe2048) {
        let (kx, is_kem) = (fresh(group), group.name().starts_with("MLKEM"));
        let spoil = |share: &[u8]| {
            let mut spoilt = vec![vec![], share[1..].to_vec(), [share, &[0]].concat()];
            // All zeros are a well-formed ML-KEM key or ciphertext.
            spoilt.extend((!is_kem).then(|| vec![0; share.len()]));
            spoilt
        };
        for share in spoil(kx.start().unwrap().pub_key()) {
            assert_eq!(
                kx.start_and_complete(&share).err(),
                Some(INVALID),
                "{group}"
            );
        }
        for share in spoil(&exchange(kx)) {
            let refusal = kx.start().unwrap().complete(&share).err();
            assert_eq!(refusal, Some(INVALID), "{group}");
        }
    }
}

#[test]
fn a_point_must_be_uncompressed_and_on_the_curve() {
    for curve in Group::all().filter_map(Group::curve) {
        let kx = fresh(Group::Ec(curve));
        let mut share = exchange(kx);
        let point = ecc_core::PublicKey::from_sec1_bytes(curve, &share).unwrap();
        *share.last_mut().unwrap() ^= 1;
        for share in [share, point.to_compressed()] {
            assert_eq!(kx.start_and_complete(&share).err(), Some(INVALID));
        }
    }
}

#[test]
fn an_ml_kem_key_must_be_reduced() {
    for group in [Group::MlKem768, Group::MlKem1024, Group::X25519MlKem768] {
        let mut share = fresh(group).start().unwrap().pub_key().to_vec();
        share[..2].fill(0xff);
        assert_eq!(fresh(group).start_and_complete(&share).err(), Some(INVALID));
    }
}

#[test]
fn tls12_takes_a_short_dh_share_and_strips_the_secret() {
    // With the generator as the peer's share, the secret is our own share.
    let kx = fresh(Group::Ffdhe2048);
    let mut keys = std::iter::repeat_with(|| kx.start().unwrap());
    let key = keys.find(|key| key.pub_key()[0] == 0 && key.pub_key()[1] != 0);
    let key = key.unwrap();
    let expected = key.pub_key()[1..].to_vec();
    let secret = key.complete_for_tls_version(&[2], &rustls::version::TLS12);
    assert_eq!(secret.unwrap().secret_bytes(), expected);
}

#[test]
fn no_key_is_used_twice_by_default_or_from_the_pool() {
    for pool in [false, true] {
        for group in [
            Group::X25519,
            Group::P256,
            Group::P384,
            Group::X25519MlKem768,
        ] {
            let kx = build(ProviderBuilder::new().ephemeral_key_pool(pool), group);
            let tail = |share: Vec<u8>| share[share.len() - 32..].to_vec();
            let run = || Vec::from_iter((0..20).map(|_| tail(exchange(kx))));
            let shares = std::thread::scope(|scope| {
                [scope.spawn(run), scope.spawn(run)].map(|thread| thread.join().unwrap())
            });
            assert_eq!(HashSet::<Vec<u8>>::from_iter(shares.concat()).len(), 40);
        }
    }
}

#[test]
fn a_reused_key_serves_many_exchanges_in_either_role() {
    for group in [Group::X25519, Group::P256, "secp160r1".parse().unwrap()] {
        let kx = build(ProviderBuilder::new().reuse_ephemeral_keys(A_DAY), group);
        assert_eq!(exchange(kx), exchange(kx));
        assert_eq!(exchange(kx), kx.start().unwrap().pub_key());
    }
}

#[test]
fn a_reused_key_is_replaced_when_its_time_is_up() {
    let lifetime = Duration::from_millis(20);
    let kx = build(
        ProviderBuilder::new().reuse_ephemeral_keys(lifetime),
        Group::P256,
    );
    let first = exchange(kx);
    std::thread::sleep(lifetime);
    assert_ne!(exchange(kx), first);
}

#[test]
fn reuse_leaves_ml_kem_and_finite_fields_fresh() {
    let reusing = || ProviderBuilder::new().reuse_ephemeral_keys(A_DAY);
    let hybrid = build(reusing(), Group::X25519MlKem768);
    let [one, other] = [(); 2].map(|()| hybrid.start().unwrap().pub_key().to_vec());
    assert_ne!(one[..1184], other[..1184]);
    assert_eq!(one[1184..], other[1184..]);
    let dhe = build(reusing(), Group::Ffdhe2048);
    assert_ne!(exchange(dhe), exchange(dhe));
}

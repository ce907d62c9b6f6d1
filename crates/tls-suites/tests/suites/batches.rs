//! Key exchanges that are answered together.

use std::collections::HashSet;

use ecc_core::BATCH;
use rustls::crypto::ActiveKeyExchange;
use tls_suites::WaitingShare;
use tls_suites::catalogue::Group;

use crate::exchange::{INVALID, fresh};

const BATCHED: [Group; 4] = [
    Group::X25519,
    Group::P256,
    Group::X25519MlKem768,
    Group::SecP256r1MlKem768,
];

fn wait(group: Group) -> (Box<dyn ActiveKeyExchange>, WaitingShare) {
    let client = fresh(group).start().unwrap();
    let waiting = WaitingShare::new(group, client.pub_key()).unwrap();
    (client, waiting)
}

/// Checks that both sides get the same secret.
fn finish(group: Group, client: Box<dyn ActiveKeyExchange>) {
    let reply = fresh(group).start_and_complete(client.pub_key()).unwrap();
    let secret = client.complete(&reply.pub_key).unwrap();
    assert_eq!(secret.secret_bytes(), reply.secret.secret_bytes());
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn a_crowd_of_any_size_and_mix_gets_right_answers() {
    for count in (1..=2 * BATCH + 1).chain([20 * BATCH]) {
        for kinds in [1, 2, 4] {
            let groups = BATCHED[count % 2..].iter().take(kinds).cycle().take(count);
            let crowd = Vec::from_iter(groups.map(|&group| (group, wait(group))));
            let mut from_batches = 0;
            for (group, (client, waiting)) in crowd {
                from_batches += usize::from(waiting.is_answered());
                finish(group, client);
                assert!(!waiting.is_answered());
            }
            match (count, kinds) {
                (..4, _) => assert_eq!(from_batches, 0),
                (_, 1) => assert!(from_batches >= count / BATCH * (BATCH - 1), "{count}"),
                _ => {}
            }
        }
    }
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn a_replayed_share_never_gets_the_same_key() {
    for group in [Group::X25519, Group::P256] {
        let client = fresh(group).start().unwrap();
        let copies = [(); BATCH + 2].map(|()| WaitingShare::new(group, client.pub_key()).unwrap());
        let answer = || fresh(group).start_and_complete(client.pub_key()).unwrap();
        let mut keys = HashSet::from([answer().pub_key]);
        assert!(copies[1].is_answered());
        assert!((0..2 * BATCH).all(|_| keys.insert(answer().pub_key)));
    }
}

#[test]
#[ignore = "needs a CPU with ADX and AVX2"]
fn a_bad_share_fails_alone_and_a_dropped_one_is_skipped() {
    let off_the_curve = [&[4][..], &[1; 64]].concat();
    for (group, bad) in [(Group::X25519, vec![0; 32]), (Group::P256, off_the_curve)] {
        for place in 0..BATCH {
            let mut crowd = Vec::from_iter((0..place).map(|_| wait(group)));
            let _waiting = WaitingShare::new(group, &bad).unwrap();
            drop(wait(group));
            crowd.extend((place + 1..BATCH).map(|_| wait(group)));
            assert_eq!(fresh(group).start_and_complete(&bad).err(), Some(INVALID));
            for (client, waiting) in crowd.into_iter().rev() {
                assert!(waiting.is_answered());
                finish(group, client);
            }
        }
    }
}

#[test]
fn a_share_that_no_batch_takes_does_not_wait() {
    for (group, len) in [
        (Group::X25519, 31),
        (Group::P256, 33),
        (Group::X25519MlKem768, 31),
        (Group::MlKem768, 1184),
        (Group::Ffdhe2048, 256),
    ] {
        assert!(WaitingShare::new(group, &vec![4; len]).is_none(), "{group}");
    }
}

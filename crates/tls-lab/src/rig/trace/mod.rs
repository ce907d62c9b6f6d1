//! Runs real handshakes in memory, and notes their messages and public-key operations.

mod counting;
mod handshake;
mod records;

use ecc_core::Curve;
use tls_suites::catalogue::{Group, KeyType, Suite};
use tool_support::Failure;

use super::{Chain, Job, Keys, Operation, Stage, Store};
use crate::results::{Mode, OperationId, Results, TLS13};

const BOTH: &[Mode] = &[Mode::OneWay, Mode::Mutual];

/// The keys of the TLS 1.2 handshakes.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub(crate) bits: usize,
    pub(crate) curve: Curve,
}

struct Case {
    name: String,
    suite: Suite,
    chain: Chain,
    /// None for the 1024-bit finite field, which has no name.
    group: Option<Group>,
    dh_bits: Option<usize>,
    modes: &'static [Mode],
}

/// Traces the handshakes into `results`, and plans to time each operation that they did.
pub(crate) fn plan(
    sizes: Sizes,
    results: &mut Results,
    store: &Store,
) -> Result<Vec<Stage>, Failure> {
    let mut keys = Keys::new(store.work_folder());
    let unit = Operation::Verify(KeyType::Rsa(sizes.bits));
    let mut jobs = vec![Job::operation(OperationId::Unit, unit)];
    let mut timed = Vec::new();
    results.handshakes.clear();
    for case in sizes.cases().chain(modern_cases()) {
        for &mode in case.modes {
            let (handshake, work) = case.trace(mode, &mut keys).map_err(|error| {
                Failure::failed(format!("the {} handshake failed: {error}", case.name))
            })?;
            results.handshakes.push(handshake);
            for operation in work {
                if !timed.contains(&operation) {
                    timed.push(operation);
                    let name = operation.to_string();
                    jobs.push(Job::operation(OperationId::Named(&name), operation));
                }
            }
        }
    }
    Ok(vec![jobs])
}

impl Sizes {
    pub(crate) const PAPER: Self = Self {
        bits: 1024,
        curve: Curve::Secp192r1,
    };

    fn cases(self) -> impl Iterator<Item = Case> {
        let keys = [
            KeyType::Rsa(self.bits),
            KeyType::Dsa(self.bits),
            KeyType::Ec(self.curve),
        ];
        let [rsa, dsa, ec] = keys.map(Chain::server);
        let ec_by_rsa = Chain {
            root: rsa.key,
            ..ec
        };
        let cases = [
            ("RSA", Suite::TLS_RSA_WITH_AES_128_CBC_SHA, rsa),
            ("DHE-RSA", Suite::TLS_DHE_RSA_WITH_AES_128_CBC_SHA, rsa),
            ("DHE-DSA", Suite::TLS_DHE_DSS_WITH_AES_128_CBC_SHA, dsa),
            (
                "ECDH-RSA",
                Suite::TLS_ECDH_RSA_WITH_AES_128_CBC_SHA,
                ec_by_rsa,
            ),
            ("ECDH-ECDSA", Suite::TLS_ECDH_ECDSA_WITH_AES_128_CBC_SHA, ec),
            ("ECDHE-RSA", Suite::TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, rsa),
            (
                "ECDHE-ECDSA",
                Suite::TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA,
                ec,
            ),
        ];
        let is_dhe = |suite: Suite| suite.key_exchange().accepts_group(Group::Ffdhe2048);
        cases.into_iter().map(move |(name, suite, chain)| Case {
            name: name.into(),
            suite,
            chain,
            group: match is_dhe(suite) {
                true => format!("ffdhe{}", self.bits).parse().ok(),
                false => Some(Group::Ec(self.curve)),
            },
            dh_bits: is_dhe(suite).then_some(self.bits),
            modes: match suite {
                Suite::TLS_RSA_WITH_AES_128_CBC_SHA => &[Mode::OneWay, Mode::Mutual, Mode::Resumed],
                _ => BOTH,
            },
        })
    }
}

/// TLS 1.3 as it is today, then each post-quantum key exchange, then each ML-DSA key.
fn modern_cases() -> impl Iterator<Item = Case> {
    let case = |name, key, group, modes| Case {
        name,
        suite: Suite::TLS_AES_128_GCM_SHA256,
        chain: Chain::server(key),
        group: Some(group),
        dh_bits: None,
        modes,
    };
    let today = case(TLS13.into(), KeyType::P256, Group::X25519, BOTH);
    let groups = Group::all().filter(|group| group.is_post_quantum());
    let groups = groups.map(move |g| case(format!("{TLS13} {g}"), KeyType::P256, g, &BOTH[..1]));
    let keys = KeyType::all().filter(|key| key.is_post_quantum());
    let keys =
        keys.map(move |key| case(format!("{TLS13} {key}"), key, Group::X25519MlKem768, BOTH));
    [today].into_iter().chain(groups).chain(keys)
}

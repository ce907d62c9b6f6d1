//! Runs real handshakes in memory, and notes their messages and public-key operations.

mod classic;
mod counting;
mod tls13;

use ecc_core::Curve;
use tls_suites::catalogue::KeyType;
use tool_support::Failure;

use super::{Job, Keys, Operation, Stage, Store};
use crate::results::{Handshake, Message, Mode, Party, Results, Side, UNIT, operation_id};

#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub(crate) bits: usize,
    pub(crate) curve: Curve,
}

/// A handshake, and the operations of both its sides.
struct Traced {
    handshake: Handshake,
    work: Vec<Operation>,
}

/// Traces the handshakes into `results`, and plans to time each operation that they did.
pub(crate) fn plan(
    sizes: Sizes,
    results: &mut Results,
    store: &Store,
) -> Result<Vec<Stage>, Failure> {
    let mut keys = Keys::new(store.work_folder());
    let mut traced = classic::trace_all(sizes, &mut keys)?;
    for mode in [Mode::OneWay, Mode::Mutual] {
        traced.push(tls13::trace(mode, &mut keys)?);
    }
    let mut jobs = vec![Job::operation(
        UNIT,
        Operation::Verify(KeyType::Rsa(sizes.bits)),
    )];
    for &operation in traced.iter().flat_map(|traced| &traced.work) {
        let id = operation_id(&operation.to_string());
        if jobs.iter().all(|job| job.id != id) {
            jobs.push(Job::operation(id, operation));
        }
    }
    results.handshakes = traced.into_iter().map(|traced| traced.handshake).collect();
    Ok(vec![jobs])
}

impl Sizes {
    pub(crate) const PAPER: Self = Self {
        bits: 1024,
        curve: Curve::Secp192r1,
    };
}

impl Traced {
    /// `sides` has the bytes and the operations of the client, then of the server.
    fn new(
        exchange: &str,
        mode: Mode,
        key: KeyType,
        messages: Vec<Message>,
        sides: [(usize, Vec<Operation>); 2],
    ) -> Self {
        let parties = sides.each_ref().map(|(bytes_sent, work)| Party {
            bytes_sent: *bytes_sent,
            operations: work.iter().map(ToString::to_string).collect(),
        });
        Self {
            handshake: Handshake::new(exchange, mode, key, messages, parties),
            work: sides.into_iter().flat_map(|(_, work)| work).collect(),
        }
    }
}

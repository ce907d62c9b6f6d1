//! Answering several clients' key shares at once, in vector lanes.
//!
//! rustls asks for one exchange at a time. So a server first says which shares are waiting, and the
//! first exchange that rustls asks for works out the next ones too. Each answer has a fresh key of
//! its own, is handed out once, and is wiped if its handshake ends without it.

use std::array::from_fn;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ecc_core::{BATCH, Backend, EphemeralSecret, x25519};
use rustls::Error;
use rustls::crypto::SharedSecret;

use super::elliptic::point;
use super::{INVALID_SHARE, hybrid, share_len};
use crate::catalogue::{Curve, Group};
use crate::random::BlockRandom;

/// Shares are answered in the order that they came, so a search stops this far down the queue.
const SEARCH_DEPTH: usize = 4 * BATCH;
const MAX_QUEUE: usize = 16 * 1024;

thread_local!(static QUEUE: RefCell<VecDeque<Weak<Slot>>> = const { RefCell::new(VecDeque::new()) });

/// A client's key share that this thread is about to answer.
///
/// A server that has several hellos in hand makes one for each before it gives any to rustls, and
/// drops each once its hello is answered. If enough are waiting, their X25519 or P-256 exchanges run
/// as one batch. Nothing waits for a batch to fill.
pub struct WaitingShare(Arc<Slot>);

impl WaitingShare {
    /// Queues `share`, unless its group has no batches on this CPU.
    pub fn new(group: Group, share: &[u8]) -> Option<Self> {
        let (group, share) = match hybrid(group) {
            Some((classical, _, order)) => (classical, order.split(classical, share).ok()?.0),
            None => (group, share),
        };
        fewest(group).filter(|_| share.len() == share_len(group.curve()))?;
        let slot = Arc::new(Slot {
            group,
            share: share.into(),
            answer: Mutex::new(None),
        });
        let join = |queue: &RefCell<VecDeque<_>>| {
            let mut queue = queue.borrow_mut();
            drop_ended(&mut queue);
            (queue.len() < MAX_QUEUE).then(|| queue.push_back(Arc::downgrade(&slot)))
        };
        QUEUE.try_with(join).ok()??;
        Some(Self(slot))
    }

    /// Whether a batch has its answer ready.
    pub fn is_answered(&self) -> bool {
        self.0.answer().is_some()
    }
}

impl fmt::Debug for WaitingShare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WaitingShare({})", self.0.group)
    }
}

/// Our share, and the secret.
pub(super) type Answer = Result<(Vec<u8>, SharedSecret), Error>;

/// The answer to `share`, if a batch has made it or now can.
pub(super) fn answer(group: Group, share: &[u8]) -> Option<Answer> {
    let gather = |queue: &RefCell<_>| gather(&mut queue.borrow_mut(), group, share);
    let slots = QUEUE.try_with(gather).ok()??;
    if slots.len() >= fewest(group)? {
        let shares = from_fn(|lane| &*slots[lane % slots.len()].share);
        let answers = match group.curve() {
            None => on_x25519(shares),
            Some(curve) => on_curve(curve, shares),
        };
        for (slot, answer) in slots.iter().zip(answers?) {
            *slot.answer() = Some(answer);
        }
    }
    slots[0].answer().take()
}

struct Slot {
    group: Group,
    share: Box<[u8]>,
    answer: Mutex<Option<Answer>>,
}

impl Slot {
    fn answer(&self) -> MutexGuard<'_, Option<Answer>> {
        self.answer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The fewest exchanges that take longer one by one than a whole batch does.
fn fewest(group: Group) -> Option<usize> {
    match (Backend::best(), group) {
        (Backend::Ifma, Group::X25519 | Group::P256) => Some(4),
        (Backend::Avx512, Group::X25519 | Group::P256) => Some(5),
        (Backend::Adx, Group::X25519) => Some(6),
        (Backend::Adx, Group::P256) => Some(BATCH),
        _ => None,
    }
}

fn drop_ended(queue: &mut VecDeque<Weak<Slot>>) {
    while queue
        .pop_front_if(|slot| slot.strong_count() == 0)
        .is_some()
    {}
}

/// Takes the slot of `share` off the queue. Unless it has its answer, others that need one follow it.
fn gather(queue: &mut VecDeque<Weak<Slot>>, group: Group, share: &[u8]) -> Option<Vec<Arc<Slot>>> {
    drop_ended(queue);
    let is_own = |slot: Arc<Slot>| slot.group == group && *slot.share == *share;
    let position =
        (queue.iter().take(SEARCH_DEPTH)).position(|it| it.upgrade().is_some_and(is_own))?;
    let mut slots = vec![queue.remove(position)?.upgrade()?];
    if slots[0].answer().is_none() {
        let others = queue.iter().take(SEARCH_DEPTH).filter_map(Weak::upgrade);
        let unanswered = others.filter(|slot| slot.group == group && slot.answer().is_none());
        slots.extend(unanswered.take(BATCH - 1));
    }
    Some(slots)
}

fn on_x25519(shares: [&[u8]; BATCH]) -> Option<[Answer; BATCH]> {
    let keys = x25519::EphemeralSecret::generate_batch(&mut BlockRandom).ok()?;
    let ours = keys.each_ref().map(|key| key.public_key());
    // A point of small order fails its own lane, and no other.
    let peers = shares.map(|share| share.try_into().unwrap_or(&[0; 32]));
    let secrets = x25519::EphemeralSecret::diffie_hellman_batch(keys, peers);
    Some(from_fn(|lane| {
        let secret = secrets[lane].as_ref().map_err(|_| INVALID_SHARE)?;
        Ok((ours[lane].to_vec(), secret.as_bytes().into()))
    }))
}

fn on_curve(curve: Curve, shares: [&[u8]; BATCH]) -> Option<[Answer; BATCH]> {
    let keys = EphemeralSecret::generate_batch(curve, &mut BlockRandom).ok()?;
    let ours = keys.each_ref().map(|key| key.public_key().clone());
    let peers = shares.map(|share| point(curve, share));
    // A lane with no valid point works on its own, and its result is thrown away.
    let points = from_fn(|lane| peers[lane].as_ref().unwrap_or(&ours[lane]));
    let secrets = EphemeralSecret::diffie_hellman_batch(keys, points);
    Some(from_fn(|lane| match (&peers[lane], &secrets[lane]) {
        (Ok(_), Ok(secret)) => Ok((ours[lane].to_uncompressed(), secret.as_bytes().into())),
        _ => Err(INVALID_SHARE),
    }))
}

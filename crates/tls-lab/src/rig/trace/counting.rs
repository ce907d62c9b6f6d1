//! Wrappers that note each step of a key exchange that rustls asks for.

use std::cell::RefCell;

use rustls::crypto::{
    ActiveKeyExchange, CompletedKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup,
};
use rustls::{Error, NamedGroup};
use tls_suites::catalogue::Group;

use crate::rig::{Exchange, Operation};

thread_local! {
    static DONE: RefCell<Vec<Operation>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
struct Counted<T>(T, Group);

/// The operations on this thread since the last call.
pub(super) fn take() -> Vec<Operation> {
    DONE.take()
}

/// rustls wants its groups to live for ever, so this leaks a few bytes.
pub(super) fn provider(mut provider: CryptoProvider) -> CryptoProvider {
    for provided in &mut provider.kx_groups {
        if let Some(group) = Group::from_id(provided.name().into()) {
            *provided = Box::leak(Box::new(Counted(*provided, group)));
        }
    }
    provider
}

fn note(operation: Operation) {
    DONE.with_borrow_mut(|done| done.push(operation));
}

impl SupportedKxGroup for Counted<&'static dyn SupportedKxGroup> {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        note(Operation::GenerateKey(Exchange::Group(self.1)));
        Ok(Box::new(Counted(self.0.start()?, self.1)))
    }

    fn start_and_complete(&self, peer: &[u8]) -> Result<CompletedKeyExchange, Error> {
        if self.1.is_post_quantum() {
            note(Operation::Respond(self.1));
        } else {
            note(Operation::GenerateKey(Exchange::Group(self.1)));
            note(Operation::Agree(Exchange::Group(self.1)));
        }
        self.0.start_and_complete(peer)
    }

    fn name(&self) -> NamedGroup {
        self.0.name()
    }
}

impl ActiveKeyExchange for Counted<Box<dyn ActiveKeyExchange>> {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        note(match self.1.is_post_quantum() {
            true => Operation::Complete(self.1),
            false => Operation::Agree(Exchange::Group(self.1)),
        });
        self.0.complete(peer)
    }

    fn pub_key(&self) -> &[u8] {
        self.0.pub_key()
    }

    fn group(&self) -> NamedGroup {
        self.0.group()
    }
}

//! What one handshake consisted of.

use std::fmt;

use tls_suites::catalogue::{Group, KeyType};

/// The messages, bytes and public-key operations of a handshake, as one side saw them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// The messages of both sides in order, with each ChangeCipherSpec.
    pub messages: Vec<TracedMessage>,
    /// The bytes that this side put on the wire, with record headers, MACs and padding.
    pub bytes_sent: usize,
    /// The same for the peer.
    pub bytes_received: usize,
    /// This side's public-key operations in order.
    pub operations: Vec<Operation>,
}

impl Trace {
    /// How many times a side took its turn to send: four in a full handshake, three if resumed.
    pub fn flights(&self) -> usize {
        self.messages.last().map_or(0, |message| message.flight)
    }

    pub(crate) fn add_message(&mut self, sender: Side, name: &'static str, bytes: usize) {
        let same_turn = self.messages.last().is_some_and(|m| m.sender == sender);
        self.messages.push(TracedMessage {
            sender,
            name,
            bytes,
            flight: self.flights() + usize::from(!same_turn),
        });
    }
}

/// One end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The end that starts the handshake.
    Client,
    /// The end that answers.
    Server,
}

impl Side {
    pub(crate) fn peer(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// A message in a [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TracedMessage {
    /// Who sent it.
    pub sender: Side,
    /// Its name in RFC 5246, such as `ClientHello`.
    pub name: &'static str,
    /// Its length with its own header, but without the record around it.
    pub bytes: usize,
    /// The flight that it belongs to, counted from 1.
    pub flight: usize,
}

/// A public-key operation in a [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operation {
    /// What was done.
    pub action: Action,
    /// With what.
    pub algorithm: Algorithm,
}

/// The kinds of public-key operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Action {
    /// Encrypting the premaster secret to an RSA key.
    Encrypt,
    /// Decrypting it.
    Decrypt,
    /// Signing a handshake message.
    Sign,
    /// Verifying the signature in a handshake message.
    Verify,
    /// Verifying the signature on one certificate of the peer's chain.
    VerifyCertificate,
    /// Making an ephemeral Diffie-Hellman key.
    GenerateKey,
    /// Computing a Diffie-Hellman shared secret.
    Agree,
}

/// What an [`Operation`] ran on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// A certificate's key, to sign, verify, encrypt or decrypt.
    Key(KeyType),
    /// A named group, to make a key or agree on a secret. Static ECDH counts here too.
    Group(Group),
    /// Diffie-Hellman parameters without a name, of this many bits.
    Dh(usize),
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key_type) => key_type.fmt(f),
            Self::Group(group) => group.fmt(f),
            Self::Dh(bits) => write!(f, "dh{bits}"),
        }
    }
}

//! rustls's QUIC keys as quinn takes them.
//!
//! quinn has such adapters, but only with rustls's own `ring` provider compiled in, and behind a
//! session that tells nothing of what was agreed.

use std::sync::LazyLock;

use bytes::BytesMut;
use quinn::crypto::{self, CryptoError, KeyPair};
use quinn::{ConnectionId, Side};
use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use rustls::CipherSuite::TLS13_AES_128_GCM_SHA256;
use rustls::quic::{self, DirectionalKeys, HeaderProtectionKey, Version};

/// The longest packet number. A header's sample starts this far after the number does.
const MAX_NUMBER_LEN: usize = 4;

/// RFC 9001, 5.8.
const RETRY_KEY: u128 = 0xbe0c690b9f66575a1d766b54e368c84e;
const RETRY_NONCE: [u8; 12] = *b"\x46\x15\x99\xd3\x5d\x63\x2b\xf2\x23\x98\x25\xbb";

/// Initial packets use this suite whichever ones are offered (RFC 9001, 5.2).
static INITIAL_SUITE: LazyLock<quic::Suite> = LazyLock::new(|| {
    let mut suites = tls_suites::default_provider().cipher_suites.into_iter();
    let suite = suites.find(|suite| suite.suite() == TLS13_AES_128_GCM_SHA256);
    (suite.and_then(|suite| suite.tls13()?.quic_suite())).expect("the default provider runs QUIC")
});

pub(super) fn initial(id: &ConnectionId, side: Side) -> crypto::Keys {
    let side = match side {
        Side::Client => rustls::Side::Client,
        Side::Server => rustls::Side::Server,
    };
    both_ways(INITIAL_SUITE.keys(id, side, Version::V1))
}

pub(super) fn both_ways(keys: quic::Keys) -> crypto::Keys {
    let (local, remote) = (one_way(keys.local), one_way(keys.remote));
    crypto::Keys {
        header: KeyPair {
            local: local.0,
            remote: remote.0,
        },
        packet: KeyPair {
            local: local.1,
            remote: remote.1,
        },
    }
}

pub(super) type OneWay = (Box<dyn crypto::HeaderKey>, Box<dyn crypto::PacketKey>);

pub(super) fn one_way(keys: DirectionalKeys) -> OneWay {
    (Box::new(Header(keys.header)), packet(keys.packet))
}

pub(super) fn packet(key: Box<dyn quic::PacketKey>) -> Box<dyn crypto::PacketKey> {
    Box::new(Packet(key))
}

/// The tag of a Retry packet that answers the connection ID `first`. Its key is public.
pub(super) fn retry_tag(first: &ConnectionId, parts: [&[u8]; 2]) -> [u8; 16] {
    let covered = [&[first.len() as u8], &first[..], parts[0], parts[1]].concat();
    let tag = UnboundKey::new(&AES_128_GCM, &RETRY_KEY.to_be_bytes()).and_then(|key| {
        let nonce = Nonce::assume_unique_for_key(RETRY_NONCE);
        LessSafeKey::new(key).seal_in_place_separate_tag(nonce, Aad::from(covered), &mut [])
    });
    let tag = tag.ok().and_then(|tag| tag.as_ref().try_into().ok());
    tag.expect("AES-GCM seals an empty message")
}

struct Header(Box<dyn HeaderProtectionKey>);

impl Header {
    /// The sample, the first byte and the room of the packet number (RFC 9001, 5.4.2).
    fn split<'a>(
        &self,
        number_at: usize,
        packet: &'a mut [u8],
    ) -> Option<(&'a [u8], &'a mut u8, &'a mut [u8])> {
        let (header, rest) = packet.split_at_mut_checked(number_at)?;
        let (number, rest) = rest.split_at_mut_checked(MAX_NUMBER_LEN)?;
        Some((
            rest.get(..self.0.sample_len())?,
            header.first_mut()?,
            number,
        ))
    }
}

/// quinn pads and checks packets to hold a sample. One that did not would fail to decrypt.
impl crypto::HeaderKey for Header {
    fn decrypt(&self, number_at: usize, packet: &mut [u8]) {
        if let Some((sample, first, number)) = self.split(number_at, packet) {
            let _ = self.0.decrypt_in_place(sample, first, number);
        }
    }

    fn encrypt(&self, number_at: usize, packet: &mut [u8]) {
        if let Some((sample, first, number)) = self.split(number_at, packet) {
            let _ = self.0.encrypt_in_place(sample, first, number);
        }
    }

    fn sample_size(&self) -> usize {
        self.0.sample_len()
    }
}

struct Packet(Box<dyn quic::PacketKey>);

impl crypto::PacketKey for Packet {
    fn encrypt(&self, number: u64, packet: &mut [u8], header_len: usize) {
        let (sealed, tag_room) = packet.split_at_mut(packet.len() - self.0.tag_len());
        let (header, payload) = sealed.split_at_mut(header_len);
        match self.0.encrypt_in_place(number, header, payload) {
            Ok(tag) => tag_room.copy_from_slice(tag.as_ref()),
            // The packet will be sent regardless, so it must not hold the plaintext.
            Err(_) => payload.fill(0),
        }
    }

    fn decrypt(
        &self,
        number: u64,
        header: &[u8],
        payload: &mut BytesMut,
    ) -> Result<(), CryptoError> {
        let opened = self.0.decrypt_in_place(number, header, payload);
        let len = opened.map_err(|_| CryptoError)?.len();
        payload.truncate(len);
        Ok(())
    }

    fn tag_len(&self) -> usize {
        self.0.tag_len()
    }

    fn confidentiality_limit(&self) -> u64 {
        self.0.confidentiality_limit()
    }

    fn integrity_limit(&self) -> u64 {
        self.0.integrity_limit()
    }
}

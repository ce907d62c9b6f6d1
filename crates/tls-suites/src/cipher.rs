//! The ciphers that protect records and packets.

use std::fmt;
use std::sync::OnceLock;

use ring::aead::{self, Aad, LessSafeKey, UnboundKey};

use crate::wiped::Wiped;

/// An authenticated cipher with a nonce of 12 bytes and a tag of 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// AES-128-GCM.
    Aes128Gcm,
    /// AES-256-GCM.
    Aes256Gcm,
    /// ChaCha20-Poly1305.
    ChaCha20Poly1305,
}

impl Algorithm {
    /// In bytes.
    pub fn key_len(self) -> usize {
        self.in_ring().key_len()
    }

    fn in_ring(self) -> &'static aead::Algorithm {
        match self {
            Self::Aes128Gcm => &aead::AES_128_GCM,
            Self::Aes256Gcm => &aead::AES_256_GCM,
            Self::ChaCha20Poly1305 => &aead::CHACHA20_POLY1305,
        }
    }
}

/// The length of a tag.
pub const TAG_LEN: usize = 16;

/// A key, for both TLS engines, so that neither has the faster cipher. It is wiped on drop.
pub struct Key(Inner);

enum Inner {
    #[cfg(target_arch = "x86_64")]
    Wide(Box<limbs::gcm::Key>),
    Ring(Box<Wiped<LessSafeKey>>),
}

impl Key {
    /// `None` if `bytes` has the wrong length.
    pub fn new(algorithm: Algorithm, bytes: &[u8]) -> Option<Self> {
        static BLANKS: [OnceLock<Option<LessSafeKey>>; 3] = [const { OnceLock::new() }; 3];
        #[cfg(target_arch = "x86_64")]
        if algorithm != Algorithm::ChaCha20Poly1305
            && bytes.len() == algorithm.key_len()
            && let Some(proof) = limbs::cpu::Ifma::detect()
        {
            return Some(Self(Inner::Wide(limbs::gcm::Key::new(proof, bytes))));
        }
        let expand = |bytes| {
            UnboundKey::new(algorithm.in_ring(), bytes)
                .map(LessSafeKey::new)
                .ok()
        };
        let blank =
            BLANKS[algorithm as usize].get_or_init(|| expand(&[0; 32][..algorithm.key_len()]));
        let key = Wiped::new(expand(bytes)?, blank.as_ref()?);
        Some(Self(Inner::Ring(Box::new(key))))
    }

    /// Encrypts `text` and returns its tag. A nonce must never be used twice with one key.
    ///
    /// # Panics
    /// May, if `text` has 4 GiB or more.
    pub fn seal(&self, nonce: [u8; 12], header: &[u8], text: &mut [u8]) -> [u8; TAG_LEN] {
        match &self.0 {
            #[cfg(target_arch = "x86_64")]
            Inner::Wide(key) => key.seal(&nonce, header, text),
            Inner::Ring(key) => {
                let nonce = aead::Nonce::assume_unique_for_key(nonce);
                let tag = key.seal_in_place_separate_tag(nonce, Aad::from(header), text);
                let tag = tag.ok().and_then(|tag| tag.as_ref().try_into().ok());
                tag.expect("a record is far below the cipher's limit")
            }
        }
    }

    /// Decrypts a text that is followed by its tag, and returns the text's length. `None` if it is
    /// forged. Panics like [`Self::seal`].
    pub fn open(&self, nonce: [u8; 12], header: &[u8], sealed: &mut [u8]) -> Option<usize> {
        match &self.0 {
            #[cfg(target_arch = "x86_64")]
            Inner::Wide(key) => {
                let (text, tag) = sealed.split_last_chunk_mut()?;
                key.open(&nonce, header, text, tag).then_some(text.len())
            }
            Inner::Ring(key) => {
                let nonce = aead::Nonce::assume_unique_for_key(nonce);
                Some(
                    key.open_in_place(nonce, Aad::from(header), sealed)
                        .ok()?
                        .len(),
                )
            }
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").finish_non_exhaustive()
    }
}

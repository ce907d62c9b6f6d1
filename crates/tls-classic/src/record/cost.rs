//! The record layer's cipher and MAC, apart, for timing.

use std::hint::black_box;

use tls_suites::catalogue::{Suite, Version};

use super::cbc::CbcSealer;
use super::{Cipher, Context, Keys, MAX_CONTENT, Protection};
use crate::error::Result;
use crate::wire::content;

/// Runs the code that seals records, one half at a time, under a fixed key.
pub struct RecordCost {
    protection: Box<Protection<CbcSealer>>,
    sequence: u64,
}

impl RecordCost {
    /// Fails for a suite that this engine does not have.
    pub fn new(suite: Suite) -> Result<Self> {
        let cipher = Cipher::of(suite)?;
        let [mac, key, iv] = cipher.key_lengths().map(|len| &[0x5a; 32][..len]);
        let keys = Keys { mac, key, iv };
        Ok(Self {
            protection: Protection::new(cipher, Version::Tls12, &keys, CbcSealer::new),
            sequence: 0,
        })
    }

    /// Encrypts `bytes` in full records. GCM authenticates them in the same pass.
    pub fn cipher(&mut self, bytes: &mut [u8]) {
        for record in bytes.chunks_mut(MAX_CONTENT) {
            let context = self.next_context();
            match &mut *self.protection {
                Protection::Rc4(rc4) => rc4.apply(record),
                Protection::Cbc(cbc) => cbc.encrypt(record),
                Protection::Gcm(gcm) => _ = black_box(gcm.encrypt(context, record)),
            }
        }
    }

    /// Authenticates `bytes` in full records. GCM has nothing left to do.
    pub fn mac(&mut self, bytes: &[u8]) {
        for record in bytes.chunks(MAX_CONTENT) {
            let context = self.next_context();
            let mac = match &*self.protection {
                Protection::Rc4(rc4) => &rc4.mac,
                Protection::Cbc(cbc) => &cbc.mac,
                Protection::Gcm(_) => return,
            };
            black_box(mac.tag(context, record));
        }
    }

    fn next_context(&mut self) -> Context {
        let version = Version::Tls12.id();
        Context::next(&mut self.sequence, content::APPLICATION_DATA, version)
    }
}

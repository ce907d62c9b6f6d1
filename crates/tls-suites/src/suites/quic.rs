//! QUIC's packet and header protection (RFC 9001, sections 5.3 and 5.4).

use rustls::Error;
use rustls::crypto::cipher::{AeadKey, Iv, Nonce};
use rustls::quic::{Algorithm, HeaderProtectionKey, PacketKey, Tag};

use super::aead::{Aead, Key, Limits};
use crate::cipher::TAG_LEN;

impl Algorithm for Aead {
    fn packet_key(&self, key: AeadKey, iv: Iv) -> Box<dyn PacketKey> {
        Box::new(Packets(self.key(&key, iv), self.limits))
    }

    fn header_protection_key(&self, key: AeadKey) -> Box<dyn HeaderProtectionKey> {
        let key = ring::aead::quic::HeaderProtectionKey::new(self.header_mask, key.as_ref());
        Box::new(Headers(
            key.expect("rustls derives keys of the length that it was told"),
        ))
    }

    fn aead_key_len(&self) -> usize {
        self.algorithm.key_len()
    }
}

struct Packets(Key, Limits);

/// A connection with one path calls it path 0.
impl PacketKey for Packets {
    fn encrypt_in_place(&self, number: u64, header: &[u8], text: &mut [u8]) -> Result<Tag, Error> {
        self.encrypt_in_place_for_path(0, number, header, text)
    }

    fn encrypt_in_place_for_path(
        &self,
        path: u32,
        number: u64,
        header: &[u8],
        text: &mut [u8],
    ) -> Result<Tag, Error> {
        let nonce = Nonce::for_path(path, &self.0.iv, number);
        Ok(self.0.seal(nonce, header, text)[..].into())
    }

    fn decrypt_in_place<'a>(
        &self,
        number: u64,
        header: &[u8],
        sealed: &'a mut [u8],
    ) -> Result<&'a [u8], Error> {
        self.decrypt_in_place_for_path(0, number, header, sealed)
    }

    fn decrypt_in_place_for_path<'a>(
        &self,
        path: u32,
        number: u64,
        header: &[u8],
        sealed: &'a mut [u8],
    ) -> Result<&'a [u8], Error> {
        let nonce = Nonce::for_path(path, &self.0.iv, number);
        let len = self.0.open(nonce, header, sealed)?;
        Ok(&sealed[..len])
    }

    fn tag_len(&self) -> usize {
        TAG_LEN
    }

    fn confidentiality_limit(&self) -> u64 {
        self.1.packets
    }

    fn integrity_limit(&self) -> u64 {
        self.1.forged_packets
    }
}

struct Headers(ring::aead::quic::HeaderProtectionKey);

impl Headers {
    /// The packet number's length is in the first byte, as it is when unprotected. `plain` picks
    /// that from the byte before and after masking.
    fn apply(
        &self,
        sample: &[u8],
        first: &mut u8,
        number: &mut [u8],
        plain: fn(u8, u8) -> u8,
    ) -> Result<(), Error> {
        let mask = self.0.new_mask(sample).ok().filter(|_| number.len() <= 4);
        let refusal =
            || Error::General("the sample or the packet number has a wrong length".into());
        let [first_mask, number_mask @ ..] = mask.ok_or_else(refusal)?;
        let is_long_header = *first & 0x80 != 0;
        let masked = *first ^ (first_mask & if is_long_header { 0x0f } else { 0x1f });
        let last = plain(*first, masked) & 3;
        *first = masked;
        // The length is protected too, so it must not steer a branch (section 9.5).
        for (index, (byte, mask)) in (0..).zip(number.iter_mut().zip(number_mask)) {
            let is_beyond = last.wrapping_sub(index) >> 7;
            *byte ^= mask & is_beyond.wrapping_sub(1);
        }
        Ok(())
    }
}

/// ring does not wipe its keys, so a public one takes this one's place.
impl Drop for Headers {
    fn drop(&mut self) {
        let algorithm = self.0.algorithm();
        let zeros = &[0; 32][..algorithm.key_len()];
        if let Ok(blank) = ring::aead::quic::HeaderProtectionKey::new(algorithm, zeros) {
            self.0 = blank;
        }
        std::hint::black_box(&self.0);
    }
}

impl HeaderProtectionKey for Headers {
    fn encrypt_in_place(
        &self,
        sample: &[u8],
        first: &mut u8,
        number: &mut [u8],
    ) -> Result<(), Error> {
        self.apply(sample, first, number, |before, _| before)
    }

    fn decrypt_in_place(
        &self,
        sample: &[u8],
        first: &mut u8,
        number: &mut [u8],
    ) -> Result<(), Error> {
        self.apply(sample, first, number, |_, after| after)
    }

    fn sample_len(&self) -> usize {
        self.0.algorithm().sample_len()
    }
}

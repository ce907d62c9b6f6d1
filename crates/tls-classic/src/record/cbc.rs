//! AES-CBC with HMAC-SHA1, MAC then encrypt (RFC 5246, section 6.2.3.2).
//!
//! # Constant time
//! The length of a record is public. The length of its padding is not until the MAC is known to be
//! right, so opening does the same hashing and reads the same addresses whatever the padding says.
//! Anything less is the Lucky Thirteen attack.

use std::ops::Range;

use aes::{Aes128Dec, Aes128Enc, Aes256Dec, Aes256Enc, Block};
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit, SetIvState};
use limbs::ct::Mask;

use super::mac::{RecordMac, SecretLengthMac, TAG_LEN};
use super::{Context, KEY_LENGTHS, Keys};

pub(super) const BLOCK_LEN: usize = 16;
/// The most padding that a record can have, with its length byte.
const MAX_PADDING: usize = 256;

pub(super) struct CbcSealer {
    aes: Aes<cbc::Encryptor<Aes128Enc>, cbc::Encryptor<Aes256Enc>>,
    pub(super) mac: RecordMac,
    /// From TLS 1.1 on, the secret that makes each record's IV unpredictable.
    iv_mask: Option<zeroize::Zeroizing<[u8; BLOCK_LEN]>>,
}

impl CbcSealer {
    pub(super) fn new(keys: &Keys<'_>, explicit_iv: bool) -> Self {
        Self {
            aes: Aes::new(keys),
            mac: RecordMac::new(keys.mac),
            iv_mask: explicit_iv.then(|| <[u8; 16]>::try_from(keys.iv).expect(KEY_LENGTHS).into()),
        }
    }

    pub(super) fn prefix_len(&self) -> usize {
        self.iv_mask.as_ref().map_or(0, |_| BLOCK_LEN)
    }

    /// Seals `out[start..]`, which holds room for the prefix and then the content.
    pub(super) fn seal(&mut self, context: Context, out: &mut Vec<u8>, start: usize) {
        let tag = self.mac.tag(context, &out[start + self.prefix_len()..]);
        out.extend(tag);
        let padding = BLOCK_LEN - (out.len() - start) % BLOCK_LEN;
        out.resize(out.len() + padding, (padding - 1) as u8);
        if let Some(mask) = &self.iv_mask {
            // The IV on the wire becomes the encryption of a secret nonce (NIST SP 800-38A,
            // appendix C), which spares a call to the system's generator for each record.
            out[start..][..8].copy_from_slice(&context.sequence.to_be_bytes());
            match &mut self.aes {
                Aes::Bits128(aes) => aes.set_iv((&**mask).into()),
                Aes::Bits256(aes) => aes.set_iv((&**mask).into()),
            }
        }
        self.encrypt(&mut out[start..]);
    }

    pub(super) fn encrypt(&mut self, bytes: &mut [u8]) {
        let (blocks, _) = Block::slice_as_chunks_mut(bytes);
        match &mut self.aes {
            Aes::Bits128(aes) => aes.encrypt_blocks(blocks),
            Aes::Bits256(aes) => aes.encrypt_blocks(blocks),
        }
    }
}

pub(super) struct CbcOpener {
    aes: Aes<cbc::Decryptor<Aes128Dec>, cbc::Decryptor<Aes256Dec>>,
    mac: SecretLengthMac,
    prefix_len: usize,
}

impl CbcOpener {
    pub(super) fn new(keys: &Keys<'_>, explicit_iv: bool) -> Self {
        Self {
            aes: Aes::new(keys),
            mac: SecretLengthMac::new(keys.mac),
            prefix_len: if explicit_iv { BLOCK_LEN } else { 0 },
        }
    }

    /// Decrypts in place, and tells where the content is.
    pub(super) fn open(&mut self, context: Context, payload: &mut [u8]) -> Option<Range<usize>> {
        if !payload.len().is_multiple_of(BLOCK_LEN) || payload.len() <= self.prefix_len + TAG_LEN {
            return None;
        }
        // An explicit IV decrypts to noise, and chains into the next block as it should.
        let (blocks, _) = Block::slice_as_chunks_mut(payload);
        match &mut self.aes {
            Aes::Bits128(aes) => aes.decrypt_blocks(blocks),
            Aes::Bits256(aes) => aes.decrypt_blocks(blocks),
        }
        let plain = &payload[self.prefix_len..];
        let longest = plain.len() - TAG_LEN - 1;
        let shortest = longest.saturating_sub(MAX_PADDING - 1);

        let (padding_ok, len) = remove_padding(plain, longest);
        let expected = self.mac.tag(context, &plain[..longest], shortest, len);
        let mut tag_ok = Mask::FALSE;
        for offset in shortest..=longest {
            let is_here = Mask::equal(offset as u64, len);
            tag_ok = tag_ok | (is_here & tags_equal(&plain[offset..][..TAG_LEN], &expected));
        }

        // The peer learns the joint verdict anyway, and an authentic record's length is no secret.
        let is_authentic = (padding_ok & tag_ok).declassify();
        is_authentic.then(|| self.prefix_len..self.prefix_len + len as usize)
    }
}

enum Aes<Small, Large> {
    Bits128(Small),
    Bits256(Large),
}

impl<Small: KeyIvInit, Large: KeyIvInit> Aes<Small, Large> {
    fn new(keys: &Keys<'_>) -> Self {
        (Small::new_from_slices(keys.key, keys.iv).map(Self::Bits128))
            .or_else(|_| Large::new_from_slices(keys.key, keys.iv).map(Self::Bits256))
            .expect(KEY_LENGTHS)
    }
}

/// Whether the padding is right, and the content's length. Wrong padding counts as one byte.
fn remove_padding(plain: &[u8], longest: usize) -> (Mask, u64) {
    let claimed = u64::from(plain[plain.len() - 1]);
    let mut wrong = Mask::less(longest as u64, claimed).word();
    for (distance, &byte) in (0..).zip(plain.iter().rev().take(MAX_PADDING)) {
        wrong |= (!Mask::less(claimed, distance)).word() & (u64::from(byte) ^ claimed);
    }
    let is_right = Mask::is_zero(wrong);
    let len = (longest as u64).wrapping_sub(is_right.select(claimed, 0));
    (is_right, len)
}

/// Compares a word at a time, since a record needs up to 256 comparisons.
fn tags_equal(found: &[u8], expected: &[u8; TAG_LEN]) -> Mask {
    let pairs = found.as_chunks().0.iter().zip(expected.as_chunks().0);
    let differences = pairs.map(|(a, b)| u32::from_ne_bytes(*a) ^ u32::from_ne_bytes(*b));
    Mask::is_zero(differences.fold(0, |seen, bits| seen | bits).into())
}

#[cfg(test)]
mod tests {
    use super::super::mac::COMPRESSIONS;
    use super::*;

    const KEYS: Keys<'static> = Keys {
        mac: &[1; 20],
        key: &[2; 16],
        iv: &[3; 16],
    };
    const CONTEXT: Context = Context {
        sequence: 7,
        kind: 23,
        version: 0x0301,
    };

    /// A record of `total` bytes before encryption, with `padding` in its last byte.
    fn plain_record(total: usize, padding: usize) -> Vec<u8> {
        let mut plain = vec![0xa5; total - TAG_LEN - 1 - padding];
        plain.extend(RecordMac::new(KEYS.mac).tag(CONTEXT, &plain));
        plain.resize(total, padding as u8);
        plain
    }

    /// The verdict on a record, and the number of blocks hashed to reach it.
    fn open(mut plain: Vec<u8>) -> (Option<Range<usize>>, usize) {
        CbcSealer::new(&KEYS, false).encrypt(&mut plain);
        let mut opener = CbcOpener::new(&KEYS, false);
        COMPRESSIONS.set(0);
        (opener.open(CONTEXT, &mut plain), COMPRESSIONS.get())
    }

    #[test]
    fn every_padding_length_right_or_wrong_costs_the_same_hashing() {
        for total in [32, 48, 64, 80, 272, 288, 336, 352, 1024] {
            let (_, work) = open(plain_record(total, 0));
            assert!(work > total / 64);
            for padding in 0..MAX_PADDING.min(total - TAG_LEN) {
                let plain = plain_record(total, padding);
                let len = total - TAG_LEN - 1 - padding;
                assert_eq!(open(plain.clone()), (Some(0..len), work));
                for damaged in [0, len, len + TAG_LEN - 1, len + TAG_LEN, total - 1] {
                    let mut plain = plain.clone();
                    plain[damaged] ^= 0x40;
                    assert_eq!(open(plain), (None, work), "{total} {padding} {damaged}");
                }
            }
        }
    }

    #[test]
    fn padding_that_leaves_no_room_for_the_mac_is_refused() {
        for total in [0, 16, 32, 48, 256] {
            assert_eq!(open(vec![(total as u8).wrapping_sub(1); total]).0, None);
        }
    }
}

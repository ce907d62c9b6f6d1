//! The record layer: framing, and one direction's protection.

mod cbc;
mod cost;
mod gcm;
mod incoming;
mod mac;
mod rc4;

use std::ops::Range;

use tls_suites::catalogue::{self, Suite, Version};

use self::cbc::{CbcOpener, CbcSealer};
pub use self::cost::RecordCost;
use self::gcm::Gcm;
pub(crate) use self::incoming::{Incoming, Record};
use self::rc4::Rc4Sha;
use crate::error::{Alert, Error, Result, ensure};
use crate::wire::Writer;

/// The most content that one record holds.
pub(crate) const MAX_CONTENT: usize = 1 << 14;
/// The most that we add to a record's content: header, IV, MAC and padding.
pub(crate) const MAX_OVERHEAD: usize = HEADER_LEN + 2 * cbc::BLOCK_LEN + mac::TAG_LEN;
const HEADER_LEN: usize = 5;
const KEY_LENGTHS: &str = "the key block is cut to the cipher's lengths";

/// How a suite protects records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cipher {
    Rc4Sha,
    Aes128CbcSha,
    Aes256CbcSha,
    Aes128Gcm,
}

impl Cipher {
    /// Fails for a suite that this engine does not have.
    pub(crate) fn of(suite: Suite) -> Result<Self> {
        let is_classic = suite.versions().contains(&Version::Tls12);
        match suite.cipher() {
            catalogue::Cipher::Rc4_128Sha => Ok(Self::Rc4Sha),
            catalogue::Cipher::Aes128CbcSha => Ok(Self::Aes128CbcSha),
            catalogue::Cipher::Aes256CbcSha => Ok(Self::Aes256CbcSha),
            catalogue::Cipher::Aes128GcmSha256 if is_classic => Ok(Self::Aes128Gcm),
            _ => Err(Error::Local(format!("{suite} needs the rustls engine"))),
        }
    }

    /// The lengths of one direction's MAC key, cipher key and IV.
    pub(crate) fn key_lengths(self) -> [usize; 3] {
        match self {
            Self::Rc4Sha => [mac::TAG_LEN, 16, 0],
            Self::Aes128CbcSha => [mac::TAG_LEN, 16, cbc::BLOCK_LEN],
            Self::Aes256CbcSha => [mac::TAG_LEN, 32, cbc::BLOCK_LEN],
            Self::Aes128Gcm => [0, 16, gcm::SALT_LEN],
        }
    }
}

/// One direction's share of the key block.
pub(crate) struct Keys<'a> {
    pub(crate) mac: &'a [u8],
    pub(crate) key: &'a [u8],
    pub(crate) iv: &'a [u8],
}

/// Frames and protects the records that we send. The default leaves them in the clear.
#[derive(Default)]
pub(crate) struct Sealer {
    cipher: Option<Box<Protection<CbcSealer>>>,
    sequence: u64,
}

impl Sealer {
    pub(crate) fn new(cipher: Cipher, version: Version, keys: &Keys<'_>) -> Self {
        Self {
            cipher: Some(Protection::new(cipher, version, keys, CbcSealer::new)),
            sequence: 0,
        }
    }

    /// Whether an attacker knows the next record's IV, as in TLS 1.0 with CBC.
    pub(crate) fn has_predictable_iv(&self) -> bool {
        matches!(self.cipher.as_deref(), Some(Protection::Cbc(cbc)) if cbc.prefix_len() == 0)
    }

    /// Appends a record to `out`. `fill` appends its content, which is encrypted where it lies.
    pub(crate) fn seal(
        &mut self,
        kind: u8,
        version: Version,
        out: &mut Vec<u8>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) {
        let context = Context::next(&mut self.sequence, kind, version.id());
        out.push(kind);
        out.u16(context.version);
        out.nested::<2>(|out| {
            let start = out.len();
            let prefix_len = match self.cipher.as_deref() {
                Some(Protection::Cbc(cbc)) => cbc.prefix_len(),
                Some(Protection::Gcm(_)) => gcm::PREFIX_LEN,
                Some(Protection::Rc4(_)) | None => 0,
            };
            out.resize(start + prefix_len, 0);
            fill(out);
            match self.cipher.as_deref_mut() {
                Some(Protection::Rc4(rc4)) => rc4.seal(context, out, start),
                Some(Protection::Cbc(cbc)) => cbc.seal(context, out, start),
                Some(Protection::Gcm(gcm)) => gcm.seal(context, out, start),
                None => {}
            }
        });
    }
}

/// Checks and decrypts the records that we receive. The default takes them in the clear.
#[derive(Default)]
pub(crate) struct Opener {
    cipher: Option<Box<Protection<CbcOpener>>>,
    sequence: u64,
}

impl Opener {
    pub(crate) fn new(cipher: Cipher, version: Version, keys: &Keys<'_>) -> Self {
        Self {
            cipher: Some(Protection::new(cipher, version, keys, CbcOpener::new)),
            sequence: 0,
        }
    }

    /// Decrypts `payload` in place, and tells where in it the content is.
    pub(crate) fn open(&mut self, record: &Record, payload: &mut [u8]) -> Result<Range<usize>> {
        let context = Context::next(&mut self.sequence, record.kind, record.version);
        let content = match self.cipher.as_deref_mut() {
            Some(Protection::Rc4(rc4)) => rc4.open(context, payload),
            Some(Protection::Cbc(cbc)) => cbc.open(context, payload),
            Some(Protection::Gcm(gcm)) => gcm.open(context, payload),
            None => Some(0..payload.len()),
        };
        // One error for every cause, so that padding cannot be told from MAC.
        let content = content.ok_or(Alert::BAD_RECORD_MAC.because("a record failed its check"))?;
        let reason = "the peer sent more than 16 KiB in one record";
        ensure(content.len() <= MAX_CONTENT, Alert::RECORD_OVERFLOW, reason)?;
        Ok(content)
    }
}

#[allow(clippy::large_enum_variant, reason = "it always lives in a box")]
enum Protection<Cbc> {
    Rc4(Rc4Sha),
    Cbc(Cbc),
    Gcm(Gcm),
}

impl<Cbc> Protection<Cbc> {
    fn new(
        cipher: Cipher,
        version: Version,
        keys: &Keys<'_>,
        cbc: fn(&Keys<'_>, bool) -> Cbc,
    ) -> Box<Self> {
        Box::new(match cipher {
            Cipher::Rc4Sha => Self::Rc4(Rc4Sha::new(keys)),
            Cipher::Aes128CbcSha | Cipher::Aes256CbcSha => {
                Self::Cbc(cbc(keys, version != Version::Tls10))
            }
            Cipher::Aes128Gcm => Self::Gcm(Gcm::new(keys)),
        })
    }
}

/// What is authenticated along with a record's content.
#[derive(Clone, Copy)]
struct Context {
    sequence: u64,
    kind: u8,
    version: u16,
}

impl Context {
    /// A 64-bit count of records lasts for centuries at any speed.
    fn next(sequence: &mut u64, kind: u8, version: u16) -> Self {
        *sequence += 1;
        Self {
            sequence: *sequence - 1,
            kind,
            version,
        }
    }

    fn header(self, content_len: u64) -> [u8; 13] {
        let mut header = [0; 13];
        header[..8].copy_from_slice(&self.sequence.to_be_bytes());
        header[8] = self.kind;
        header[9..11].copy_from_slice(&self.version.to_be_bytes());
        header[11..].copy_from_slice(&(content_len as u16).to_be_bytes());
        header
    }
}

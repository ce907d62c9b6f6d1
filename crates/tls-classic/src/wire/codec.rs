//! Integers and length-prefixed vectors (RFC 5246, section 4). `N` is the width of the prefix.

use crate::error::{Alert, Error, Result, ensure};

const CUT_SHORT: Error = Alert::DECODE_ERROR.because("the peer sent a message that is cut short");

/// A cursor over bytes from the network. No method panics.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// Reads all of `bytes` with `read`.
    pub(crate) fn whole<T>(
        bytes: &'a [u8],
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut reader = Self(bytes);
        let value = read(&mut reader)?;
        let reason = "the peer sent a message with bytes left over";
        ensure(reader.is_empty(), Alert::DECODE_ERROR, reason)?;
        Ok(value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or(CUT_SHORT)
    }

    pub fn array<const LEN: usize>(&mut self) -> Result<[u8; LEN]> {
        self.take(LEN)?.try_into().map_err(|_| CUT_SHORT)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn length<const N: usize>(&mut self) -> Result<usize> {
        let bytes = self.take(N)?.iter();
        Ok(bytes.fold(0, |len, &byte| len << 8 | usize::from(byte)))
    }

    pub fn vector<const N: usize>(&mut self) -> Result<&'a [u8]> {
        let len = self.length::<N>()?;
        self.take(len)
    }

    /// A vector that may not be empty.
    pub(crate) fn filled<const N: usize>(&mut self) -> Result<&'a [u8]> {
        Some(self.vector::<N>()?)
            .filter(|bytes| !bytes.is_empty())
            .ok_or(CUT_SHORT)
    }

    /// A vector of items, each read by `item`.
    pub fn list<const N: usize, T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Self(self.vector::<N>()?);
        std::iter::from_fn(|| (!items.is_empty()).then(|| item(&mut items))).collect()
    }

    /// A vector of at least one 16-bit code.
    pub(crate) fn codes(&mut self) -> Result<Vec<u16>> {
        Some(self.list::<2, _>(Self::u16)?)
            .filter(|codes| !codes.is_empty())
            .ok_or(CUT_SHORT)
    }
}

/// Appends to a message. The caller keeps each vector within its prefix's range.
pub trait Writer {
    fn u16(&mut self, value: u16);

    /// A vector whose contents `fill` writes.
    fn nested<const N: usize>(&mut self, fill: impl FnOnce(&mut Self));

    fn vector<const N: usize>(&mut self, bytes: &[u8]);

    fn codes(&mut self, codes: impl IntoIterator<Item = u16>) {
        self.nested::<2>(|out| codes.into_iter().for_each(|code| out.u16(code)));
    }
}

impl Writer for Vec<u8> {
    fn u16(&mut self, value: u16) {
        self.extend(value.to_be_bytes());
    }

    fn nested<const N: usize>(&mut self, fill: impl FnOnce(&mut Self)) {
        self.extend([0; N]);
        let start = self.len();
        fill(self);
        let len = (self.len() - start) as u64;
        debug_assert!(len >> (8 * N) == 0);
        self[start - N..start].copy_from_slice(&len.to_be_bytes()[8 - N..]);
    }

    fn vector<const N: usize>(&mut self, bytes: &[u8]) {
        self.nested::<N>(|out| out.extend_from_slice(bytes));
    }
}

//! The one buffer in which received bytes are framed, decrypted and read.

use std::io::{self, Read};
use std::ops::Range;

use super::{HEADER_LEN, MAX_CONTENT, Opener};
use crate::error::{Alert, Result, ensure};
use crate::wire::content;

/// RFC 5246, section 6.2.3.
const MAX_PAYLOAD: usize = MAX_CONTENT + 2048;
/// Enough for most handshakes and requests, and for the life of most servers' connections.
const SMALL: usize = 4096;
const LARGE: usize = 2 * (HEADER_LEN + MAX_PAYLOAD);

/// A record that has arrived whole.
pub(crate) struct Record {
    pub(crate) kind: u8,
    pub(crate) version: u16,
    payload: Range<usize>,
}

impl Record {
    pub(crate) fn wire_len(&self) -> usize {
        HEADER_LEN + self.payload.len()
    }
}

#[derive(Default)]
pub(crate) struct Incoming {
    buffer: Vec<u8>,
    /// What is left of the last record opened. It lies before `sealed`.
    content: Range<usize>,
    /// The bytes not yet framed.
    sealed: Range<usize>,
}

impl Incoming {
    pub(crate) fn read_from(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
        self.make_room();
        let room = &mut self.buffer[self.sealed.end..];
        if room.is_empty() {
            let reason = "the receive buffer is full: process it and read the plaintext first";
            return Err(io::Error::other(reason));
        }
        let count = wire.read(room)?;
        self.sealed.end += count;
        Ok(count)
    }

    /// Frames the next record. A bad header fails at once, without waiting for its payload.
    pub(crate) fn next_record(&mut self) -> Result<Option<Record>> {
        let sealed = &self.buffer[self.sealed.clone()];
        let Some(&[kind, major, minor, len_high, len_low]) = sealed.first_chunk() else {
            return Ok(None);
        };
        let is_known = (content::CHANGE_CIPHER_SPEC..=content::APPLICATION_DATA).contains(&kind);
        let reason = "the peer does not speak TLS";
        ensure(is_known, Alert::UNEXPECTED_MESSAGE, reason)?;
        ensure(major == 3, Alert::PROTOCOL_VERSION, reason)?;
        let len = usize::from(u16::from_be_bytes([len_high, len_low]));
        let reason = "the peer announced a record of more than 18 KiB";
        ensure(len <= MAX_PAYLOAD, Alert::RECORD_OVERFLOW, reason)?;
        if sealed.len() < HEADER_LEN + len {
            return Ok(None);
        }
        let start = self.sealed.start + HEADER_LEN;
        self.sealed.start = start + len;
        Ok(Some(Record {
            kind,
            version: u16::from_be_bytes([major, minor]),
            payload: start..start + len,
        }))
    }

    /// Makes the content of `record` the current content.
    pub(crate) fn open(&mut self, record: &Record, opener: &mut Opener) -> Result<()> {
        let content = opener.open(record, &mut self.buffer[record.payload.clone()])?;
        self.content = record.payload.start + content.start..record.payload.start + content.end;
        Ok(())
    }

    pub(crate) fn content(&self) -> &[u8] {
        &self.buffer[self.content.clone()]
    }

    pub(crate) fn consume(&mut self, count: usize) {
        self.content.start += count.min(self.content.len());
    }

    pub(crate) fn take_content(&mut self) -> &[u8] {
        &self.buffer[std::mem::take(&mut self.content)]
    }

    fn make_room(&mut self) {
        if self.sealed.end == self.buffer.len() {
            let size = if self.buffer.is_empty() { SMALL } else { LARGE };
            self.buffer.resize(size, 0);
        }
        if self.content.is_empty() && self.sealed.start > 0 {
            self.buffer.copy_within(self.sealed.clone(), 0);
            self.sealed = 0..self.sealed.len();
            self.content = 0..0;
        }
    }
}

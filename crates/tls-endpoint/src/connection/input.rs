//! Bytes from the wire, handed to the engine a record at a time.
//!
//! That makes the count of a handshake's bytes exact. It also lets a client read ahead: rustls
//! reads 4 KiB at a time, which makes eight system calls of a 30 KB page, and this makes one.
//! On an open connection, a tokio-rustls client takes 23% more CPU for such a page (`stream_cost`).

use std::cell::Cell;
use std::io::{self, Read};
use std::ops::Range;

const HEADER_LEN: usize = 5;

thread_local! {
    /// A connection has a buffer only while bytes wait in it, so one mostly serves a whole thread.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub(super) struct Input {
    capacity: usize,
    buffer: Vec<u8>,
    /// What has come from the wire and not yet gone to the engine.
    waiting: Range<usize>,
    /// Of the current record.
    header: [u8; HEADER_LEN],
    position: usize,
}

impl Input {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            buffer: Vec::new(),
            waiting: 0..0,
            header: [0; HEADER_LEN],
            position: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn peek(&self) -> &[u8] {
        &self.buffer[self.waiting.clone()]
    }

    /// Reads once, unless bytes are waiting, and returns how many wait.
    pub(super) fn read(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
        if self.is_empty() {
            self.buffer = SPARE.take();
            self.buffer.resize(self.capacity, 0);
            self.waiting = 0..wire.read(&mut self.buffer).inspect_err(|_| self.clear())?;
        }
        Ok(self.waiting.len())
    }

    /// The waiting bytes up to the end of the current record, and that record's type.
    pub(super) fn next_piece(&mut self) -> (&[u8], u8) {
        let waiting = &self.buffer[self.waiting.clone()];
        if let Some(missing) = self.header.get_mut(self.position..) {
            let count = missing.len().min(waiting.len());
            missing[..count].copy_from_slice(&waiting[..count]);
        }
        // The length is stale only if the bytes end within the header, and then all are taken.
        let [kind, _, _, high, low] = self.header;
        let record_len = HEADER_LEN + usize::from(u16::from_be_bytes([high, low]));
        let count = waiting.len().min(record_len - self.position);
        self.position = (self.position + count) % record_len;
        self.waiting.start += count;
        (&waiting[..count], kind)
    }

    pub(super) fn clear(&mut self) {
        self.waiting = 0..0;
        if !self.buffer.is_empty() {
            SPARE.set(std::mem::take(&mut self.buffer));
        }
    }
}

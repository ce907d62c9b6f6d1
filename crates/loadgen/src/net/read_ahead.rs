//! rustls reads 4 KiB at a time, which makes eight system calls of a 30 KB page. This makes one.

use std::cell::Cell;
use std::io::{self, IoSlice, Read, Write};
use std::ops::Range;

use rustls::ClientConnection;
use tls_endpoint::{Negotiated, Session};
use tokio::io::ReadBuf;

const BUFFER_SIZE: usize = 64 * 1024;

thread_local! {
    /// A connection has a buffer only while bytes wait in it, so one mostly serves a whole thread.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub(super) struct ReadAhead {
    tls: ClientConnection,
    buffer: Vec<u8>,
    /// What has come from the socket and not yet gone to rustls.
    waiting: Range<usize>,
}

impl ReadAhead {
    pub(super) fn new(tls: ClientConnection) -> Self {
        Self {
            tls,
            buffer: Vec::new(),
            waiting: 0..0,
        }
    }

    fn give_back_buffer(&mut self) {
        self.waiting = 0..0;
        if !self.buffer.is_empty() {
            SPARE.set(std::mem::take(&mut self.buffer));
        }
    }
}

impl Session for ReadAhead {
    fn read_tls(&mut self, wire: &mut dyn Read) -> io::Result<usize> {
        if self.waiting.is_empty() {
            self.buffer = SPARE.take();
            self.buffer.resize(BUFFER_SIZE, 0);
            self.waiting = 0..wire
                .read(&mut self.buffer)
                .inspect_err(|_| self.give_back_buffer())?;
        }
        Ok(self.waiting.len())
    }

    /// Stops at the first plaintext, since rustls holds only one record of it.
    fn process(&mut self) -> io::Result<()> {
        while !self.waiting.is_empty() {
            self.waiting.start += self.tls.read_tls(&mut &self.buffer[self.waiting.clone()])?;
            let state = self
                .tls
                .process_new_packets()
                .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
            if state.peer_has_closed() {
                break;
            }
            if state.plaintext_bytes_to_read() > 0 && !self.waiting.is_empty() {
                return Ok(());
            }
        }
        self.give_back_buffer();
        Ok(())
    }

    fn read_plaintext(&mut self, buffer: &mut ReadBuf<'_>) -> io::Result<()> {
        match self.tls.read_plaintext(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && !self.waiting.is_empty() => {
                self.process()?;
                self.tls.read_plaintext(buffer)
            }
            read => read,
        }
    }

    fn wants_write(&self) -> bool {
        Session::wants_write(&self.tls)
    }

    fn write_tls(&mut self, wire: &mut dyn Write) -> io::Result<usize> {
        Session::write_tls(&mut self.tls, wire)
    }

    fn is_handshaking(&self) -> bool {
        Session::is_handshaking(&self.tls)
    }

    fn write_plaintext(&mut self, data: &[IoSlice<'_>]) -> io::Result<usize> {
        self.tls.write_plaintext(data)
    }

    fn close(&mut self) {
        self.tls.close();
    }

    fn negotiated(&self) -> Option<Negotiated> {
        self.tls.negotiated()
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.give_back_buffer();
    }
}

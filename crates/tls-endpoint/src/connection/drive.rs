//! Handshakes without a runtime.

use std::io::{self, Read, Write};

use super::Connection;
use crate::Negotiated;

/// Runs a handshake with no network between its sides, and returns the client's view of it.
///
/// The error is that of the side which failed first.
pub fn handshake_in_memory(
    client: &mut Connection,
    server: &mut Connection,
) -> io::Result<Negotiated> {
    while client.wants_write() || server.wants_write() {
        client.deliver_to(server)?;
        server.deliver_to(client)?;
    }
    let agreed = server.negotiated().and(client.negotiated());
    agreed.ok_or_else(|| io::Error::other("the two connections wait for each other"))
}

impl Connection {
    /// Hands all waiting records to `peer`, and returns them. The flight may hold up to 16 KiB of
    /// plaintext that `peer` has yet to read.
    pub fn deliver_to(&mut self, peer: &mut Self) -> io::Result<Vec<u8>> {
        let mut flight = Vec::new();
        self.flush(&mut flight)?;
        let mut rest = &flight[..];
        while !rest.is_empty() && peer.input.is_empty() {
            peer.read_tls(&mut rest)?;
            peer.process()?;
        }
        match rest.is_empty() {
            true => Ok(flight),
            false => Err(io::Error::other("the peer must read its plaintext first")),
        }
    }

    /// Runs the handshake over a blocking `wire`, whose deadlines are the caller's job.
    pub fn complete(&mut self, wire: &mut (impl Read + Write)) -> io::Result<Negotiated> {
        loop {
            self.flush(wire)?;
            match self.negotiated() {
                Some(agreed) => return Ok(agreed),
                None => self.receive(wire)?,
            }
        }
    }

    /// Reads once from a blocking `wire`, and acts on it.
    pub fn receive(&mut self, wire: &mut (impl Read + Write)) -> io::Result<()> {
        if self.read_tls(wire)? == 0 {
            return Err(self.cut_off());
        }
        // One try at sending the alert; the cause matters more than a failure to send it.
        self.process().inspect_err(|_| _ = self.flush(wire))
    }

    /// Writes all waiting records to a blocking `wire`.
    pub fn flush(&mut self, wire: &mut impl Write) -> io::Result<()> {
        while self.wants_write() {
            if self.write_tls(wire)? == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
        }
        Ok(())
    }
}

//! A handshake between two connections in one process.

use crate::connection::Connection;
use crate::error::{Error, Result};

/// Runs the handshake of `client` and `server` to its end, with no network between them.
///
/// The error is that of the side which failed first. The other side has its alert by then.
pub fn handshake_in_memory(client: &mut Connection, server: &mut Connection) -> Result<()> {
    while client.wants_write() || server.wants_write() {
        deliver(client, server)?;
        deliver(server, client)?;
    }
    if client.is_handshaking() || server.is_handshaking() {
        return Err(Error::local("the two connections wait for each other"));
    }
    Ok(())
}

fn deliver(from: &mut Connection, to: &mut Connection) -> Result<()> {
    transfer(from, to).inspect_err(|_| _ = transfer(to, from))
}

fn transfer(from: &mut Connection, to: &mut Connection) -> Result<()> {
    let mut flight = Vec::new();
    from.write_tls(&mut flight).map_err(Error::local)?;
    let mut rest = &flight[..];
    while !rest.is_empty() {
        to.read_tls(&mut rest).map_err(Error::local)?;
        to.process()?;
    }
    Ok(())
}

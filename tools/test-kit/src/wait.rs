//! Waiting with a limit, and ports to wait for.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};
use std::{io, thread};

/// The longest wait for anything. It is long so that no test fails on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `poll` gives a value or an error. `what` completes "gave up waiting until".
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> io::Result<Option<T>>) -> io::Result<T> {
    let started = Instant::now();
    loop {
        if let Some(value) = poll()? {
            return Ok(value);
        }
        let waited = started.elapsed();
        if waited > PATIENCE {
            return Err(io::Error::other(format!("gave up waiting until {what}")));
        }
        thread::sleep((waited / 8).clamp(Duration::from_millis(1), Duration::from_millis(20)));
    }
}

/// Waits until `holds`, and panics if it never does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || Ok(holds().then_some(()))).unwrap();
}

/// A loopback address for a server that cannot choose its own port.
///
/// The port is left in TIME_WAIT: the kernel then hands it to no other test, but a server with
/// `SO_REUSEADDR` can bind it.
pub fn free_address() -> SocketAddr {
    let reserve = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let _client = TcpStream::connect(address)?;
        drop(listener.accept()?);
        // A child that another thread is starting holds a copy until its exec, and would go on
        // listening. Only Linux can shut a listener down.
        let _ = rustix::net::shutdown(&listener, rustix::net::Shutdown::Read);
        io::Result::Ok(address)
    };
    reserve().expect("loopback is up")
}

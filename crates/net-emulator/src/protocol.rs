//! What a program and its helpers say to each other.
//!
//! A helper gets its [`Role`] as an argument. Its stdin and stdout are one Unix socket, on which it
//! is handed a stream for each kind of socket that it is to supply. It answers with a line of JSON
//! when it is ready, and with another for each byte that it is sent. It ends when that socket
//! closes, which happens however the program ends.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use crate::network::Network;

/// The first argument of a process that is to be a helper.
pub(crate) const MARKER: &str = "--hidden-net-emulator";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Keep a testbed's namespaces alive.
    Testbed,
    /// Carry a link's packets.
    Link(LinkPlan),
    /// Join the namespaces of process `beside`, and become the program in the further arguments.
    Run { beside: u32 },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct LinkPlan {
    /// The process that holds the testbed.
    pub(crate) testbed: u32,
    /// Counts the testbed's links. A closed link's device lingers, so the next needs another.
    pub(crate) serial: u32,
    pub(crate) subnet: Subnet,
    pub(crate) network: Network,
    /// Empty if the servers are in the testbed.
    pub(crate) relays: Vec<Relay>,
}

/// A server outside the testbed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Relay {
    /// Where the relay listens, in the testbed.
    pub(crate) inside: SocketAddr,
    pub(crate) server: SocketAddr,
    /// If nothing listens on the server's TCP port, neither does the relay, and clients are refused.
    pub(crate) tcp: bool,
}

/// One link's addresses: 10.N.0.0/16 for its clients, and 127.N.0.0/16 for its relays.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Subnet(pub(crate) u8);

impl Subnet {
    pub(crate) const PREFIX_BITS: u8 = 16;
    pub(crate) const HOSTS: usize = 65_534;

    pub(crate) fn base(self) -> Ipv4Addr {
        Ipv4Addr::new(10, self.0, 0, 0)
    }

    pub(crate) fn client(self, number: usize) -> Ipv4Addr {
        self.host(10, number)
    }

    pub(crate) fn relay(self, number: usize) -> Ipv4Addr {
        self.host(127, number)
    }

    /// The inverse of [`client`](Self::client).
    pub(crate) fn client_number(self, address: Ipv4Addr) -> Option<usize> {
        let offset = address.to_bits().checked_sub(self.client(0).to_bits())?;
        Some(offset as usize).filter(|&number| number < Self::HOSTS)
    }

    fn host(self, first: u8, number: usize) -> Ipv4Addr {
        let [high, low] = ((number % Self::HOSTS + 1) as u16).to_be_bytes();
        Ipv4Addr::new(first, self.0, high, low)
    }
}

pub(crate) fn send_descriptor(channel: impl AsFd, descriptor: impl AsFd) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let descriptors = [descriptor.as_fd()];
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let byte = [IoSlice::new(&[0])];
    retry_on_intr(|| sendmsg(&channel, &byte, &mut control, SendFlags::empty()))?;
    Ok(())
}

pub(crate) fn receive_descriptor(channel: impl AsFd) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut buffers = [IoSliceMut::new(&mut byte)];
    match retry_on_intr(|| recvmsg(&channel, &mut buffers, &mut control, flags)) {
        Ok(message) if message.bytes == 1 => {}
        _ => return Err(io::Error::other("the network emulator has stopped")),
    }
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    // The kernel leaves it out when this process has no room for another.
    descriptor.ok_or(Errno::MFILE.into())
}

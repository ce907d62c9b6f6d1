//! Taking frames off the middle namespace's two devices, and putting them back.

use std::io::{self, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::{Duration, Instant, SystemTime};

use nix::errno::Errno;
use nix::ifaddrs::getifaddrs;
use nix::libc;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, bind, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use socket2::{Domain, Protocol, Socket, Type};

use super::frame::{self, Frame};
use super::netlink::Device;
use crate::trace::Direction;

/// Frames wait here while the emulator has no core. An ordinary user gets `net.core.rmem_max`.
const RECEIVE_BUFFER: usize = 32 << 20;

pub(super) struct Tap {
    /// Hears IPv4 on both devices, but not what the other two send.
    receiver: Socket,
    to_clients: Socket,
    to_servers: Socket,
    control: Vec<u8>,
    /// The kernel's running count of frames that did not fit the buffer.
    overflows: u32,
    overflows_taken: u32,
}

impl Tap {
    pub(super) fn open(towards_clients: Device, towards_servers: Device) -> io::Result<Self> {
        let ipv4 = Protocol::from(i32::from((libc::ETH_P_IP as u16).to_be()));
        let receiver = Socket::new(Domain::PACKET, Type::RAW.nonblocking(), Some(ipv4))?;
        if setsockopt(&receiver, sockopt::RcvBufForce, &RECEIVE_BUFFER).is_err() {
            receiver.set_recv_buffer_size(RECEIVE_BUFFER)?;
        }
        setsockopt(&receiver, sockopt::ReceiveTimestampns, &true)?;
        setsockopt(&receiver, sockopt::RxqOvfl, &1)?;
        Ok(Self {
            receiver,
            to_clients: sender(towards_clients)?,
            to_servers: sender(towards_servers)?,
            control: nix::cmsg_space!(TimeSpec, u32),
            overflows: 0,
            overflows_taken: 0,
        })
    }

    /// The next frame and when it was sent. The kernel notes that time, so the wait for this call
    /// adds nothing to the delay.
    pub(super) fn receive(&mut self) -> io::Result<Option<(Vec<u8>, Instant)>> {
        let mut bytes = [0; frame::MAX_BYTES];
        let mut buffers = [IoSliceMut::new(&mut bytes)];
        let (socket, control) = (self.receiver.as_raw_fd(), Some(&mut self.control[..]));
        let message = match recvmsg::<()>(socket, &mut buffers, control, MsgFlags::empty()) {
            Err(Errno::EAGAIN | Errno::EINTR) => return Ok(None),
            other => other?,
        };
        let mut sent = Instant::now();
        for note in message.cmsgs()? {
            match note {
                ControlMessageOwned::ScmTimestampns(stamp) => {
                    let age = (SystemTime::UNIX_EPOCH + Duration::from(stamp)).elapsed();
                    sent = Instant::now()
                        .checked_sub(age.unwrap_or_default())
                        .unwrap_or(sent);
                }
                ControlMessageOwned::RxqOvfl(count) => self.overflows = count,
                _ => {}
            }
        }
        let length = message.bytes;
        Ok(Some((bytes[..length].to_vec(), sent)))
    }

    pub(super) fn send(&self, frame: &Frame) -> io::Result<()> {
        let socket = match frame.direction {
            Direction::Up => &self.to_servers,
            Direction::Down => &self.to_clients,
        };
        socket.send(frame.bytes()).map(drop)
    }

    /// How many frames did not fit the buffer since the last call.
    pub(super) fn take_overflows(&mut self) -> u32 {
        let before = std::mem::replace(&mut self.overflows_taken, self.overflows);
        self.overflows.wrapping_sub(before)
    }
}

impl AsFd for Tap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.receiver.as_fd()
    }
}

fn sender(device: Device) -> io::Result<Socket> {
    let address = getifaddrs()?
        .filter_map(|interface| interface.address?.as_link_addr().copied())
        .find(|address| address.ifindex() == device.0 as usize)
        .ok_or(io::ErrorKind::NotFound)?;
    let socket = Socket::new(Domain::PACKET, Type::RAW, None)?;
    bind(socket.as_raw_fd(), &address)?;
    Ok(socket)
}

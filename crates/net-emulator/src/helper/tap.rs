//! Taking frames off the middle namespace's two devices, and putting them back.

use std::io::{self, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::{Duration, Instant, SystemTime};

use nix::errno::Errno;
use nix::ifaddrs::getifaddrs;
use nix::libc;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, bind, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use socket2::{Domain, Protocol, SockFilter, Socket, Type};

use super::frame::{self, Frame};
use super::netlink::Device;
use crate::trace::Direction;

/// Frames wait here while the emulator has no core. An ordinary user's socket gets only
/// `net.core.rmem_max`, often under 200 frames, so several sockets then share the clients.
const RECEIVE_BUFFER: usize = 32 << 20;
const MAX_RECEIVERS: usize = 16;

pub(super) struct Tap {
    receivers: Vec<Receiver>,
    to_clients: Socket,
    to_servers: Socket,
    /// The receiver to read next.
    turn: usize,
    overflows_taken: u32,
}

/// Hears IPv4 on both devices, but not what the tap sends.
struct Receiver {
    socket: Socket,
    is_ready: bool,
    control: Vec<u8>,
    /// The kernel's running count of frames that did not fit the buffer.
    overflows: u32,
}

impl Tap {
    pub(super) fn open(towards_clients: Device, towards_servers: Device) -> io::Result<Self> {
        let mut receivers = vec![Receiver::open()?];
        let each = receivers[0].socket.recv_buffer_size()?;
        let count = RECEIVE_BUFFER.div_ceil(each).min(MAX_RECEIVERS);
        while receivers.len() < count {
            receivers.push(Receiver::open()?);
        }
        for (share, receiver) in receivers.iter().enumerate() {
            receiver.socket.attach_filter(&share_filter(share, count))?;
        }
        Ok(Self {
            receivers,
            to_clients: sender(towards_clients)?,
            to_servers: sender(towards_servers)?,
            turn: 0,
            overflows_taken: 0,
        })
    }

    /// Sleeps until a frame comes or the time is up. True if `also` has become readable.
    pub(super) fn wait(
        &mut self,
        time: Option<Duration>,
        also: Option<BorrowedFd>,
    ) -> io::Result<bool> {
        let time = time.and_then(|time| Timespec::try_from(time).ok());
        let sockets = self
            .receivers
            .iter()
            .map(|own| PollFd::new(&own.socket, PollFlags::IN));
        let also = also.map(|also| PollFd::from_borrowed_fd(also, PollFlags::IN));
        let mut watched: Vec<_> = sockets.chain(also).collect();
        retry_on_intr(|| poll(&mut watched, time.as_ref()))?;
        let ready: Vec<_> = watched
            .iter()
            .map(|one| !one.revents().is_empty())
            .collect();
        for (receiver, is_ready) in self.receivers.iter_mut().zip(&ready) {
            receiver.is_ready = *is_ready;
        }
        Ok(ready.get(self.receivers.len()) == Some(&true))
    }

    /// The next of the frames that [`wait`](Self::wait) found, and when it was sent.
    pub(super) fn receive(&mut self) -> io::Result<Option<(Vec<u8>, Instant)>> {
        for _ in 0..self.receivers.len() {
            self.turn = (self.turn + 1) % self.receivers.len();
            let receiver = &mut self.receivers[self.turn];
            if receiver.is_ready {
                match receiver.receive()? {
                    None => receiver.is_ready = false,
                    frame => return Ok(frame),
                }
            }
        }
        Ok(None)
    }

    pub(super) fn send(&self, frame: &Frame) -> io::Result<()> {
        let socket = match frame.direction {
            Direction::Up => &self.to_servers,
            Direction::Down => &self.to_clients,
        };
        socket.send(frame.bytes()).map(drop)
    }

    /// How many frames did not fit a buffer since the last call.
    pub(super) fn take_overflows(&mut self) -> u32 {
        let all = self
            .receivers
            .iter()
            .map(|own| own.overflows)
            .fold(0, u32::wrapping_add);
        all.wrapping_sub(std::mem::replace(&mut self.overflows_taken, all))
    }
}

impl Receiver {
    fn open() -> io::Result<Self> {
        let ipv4 = Protocol::from(i32::from((libc::ETH_P_IP as u16).to_be()));
        let socket = Socket::new(Domain::PACKET, Type::RAW.nonblocking(), Some(ipv4))?;
        if setsockopt(&socket, sockopt::RcvBufForce, &RECEIVE_BUFFER).is_err() {
            socket.set_recv_buffer_size(RECEIVE_BUFFER)?;
        }
        setsockopt(&socket, sockopt::ReceiveTimestampns, &true)?;
        setsockopt(&socket, sockopt::RxqOvfl, &1)?;
        Ok(Self {
            socket,
            is_ready: false,
            control: nix::cmsg_space!(TimeSpec, u32),
            overflows: 0,
        })
    }

    /// The kernel notes when a frame was sent, so the wait for this call adds nothing to its delay.
    fn receive(&mut self) -> io::Result<Option<(Vec<u8>, Instant)>> {
        let mut bytes = [0; frame::MAX_BYTES];
        let mut buffers = [IoSliceMut::new(&mut bytes)];
        let (socket, control) = (self.socket.as_raw_fd(), Some(&mut self.control[..]));
        let message = match recvmsg::<()>(socket, &mut buffers, control, MsgFlags::empty()) {
            Err(Errno::EAGAIN | Errno::EINTR) => return Ok(None),
            other => other?,
        };
        let mut age = Duration::ZERO;
        for note in message.cmsgs()? {
            match note {
                ControlMessageOwned::ScmTimestampns(stamp) => {
                    let sent = SystemTime::UNIX_EPOCH + Duration::from(stamp);
                    age = sent.elapsed().unwrap_or_default();
                }
                ControlMessageOwned::RxqOvfl(count) => self.overflows = count,
                _ => {}
            }
        }
        let (now, length) = (Instant::now(), message.bytes);
        Ok(Some((
            bytes[..length].to_vec(),
            now.checked_sub(age).unwrap_or(now),
        )))
    }
}

/// Classic BPF that takes one share of the frames, by the last bytes of their two addresses. So
/// each connection stays in order.
fn share_filter(share: usize, shares: usize) -> [SockFilter; 8] {
    use libc::{
        BPF_ABS, BPF_ALU, BPF_B, BPF_JEQ, BPF_JMP, BPF_LD, BPF_MISC, BPF_MOD, BPF_RET, BPF_TAX,
        BPF_X, BPF_XOR,
    };
    let step = |code: u32, value: usize| SockFilter::new(code as u16, 0, 0, value as u32);
    [
        step(BPF_LD | BPF_B | BPF_ABS, frame::ETHERNET_HEADER + 15),
        step(BPF_MISC | BPF_TAX, 0),
        step(BPF_LD | BPF_B | BPF_ABS, frame::ETHERNET_HEADER + 19),
        step(BPF_ALU | BPF_XOR | BPF_X, 0),
        step(BPF_ALU | BPF_MOD, shares),
        SockFilter::new((BPF_JMP | BPF_JEQ) as u16, 0, 1, share as u32),
        step(BPF_RET, frame::MAX_BYTES),
        step(BPF_RET, 0),
    ]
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

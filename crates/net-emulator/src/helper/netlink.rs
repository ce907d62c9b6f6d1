//! The four requests of rtnetlink(7) that a link needs, in the calling thread's namespace.

use std::io;
use std::net::Ipv4Addr;

use nix::libc;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType, recv, send, socket};

use super::namespace::Namespace;
use crate::network::Network;

// From linux/veth.h and linux/rtnetlink.h; libc lacks them.
const VETH_INFO_PEER: u16 = 1;
const RTAX_INITCWND: u16 = 11;
const RTAX_CC_ALGO: u16 = 16;
const RTNH_F_ONLINK: u32 = 4;

/// Without ARP a device sends to its own hardware address, so both ends have the same one.
const END_HARDWARE_ADDRESS: [u8; 6] = [2, 0, 0, 0, 0, 1];
/// Nobody has it. Routing through it takes one neighbour entry instead of one for each client.
const GATEWAY: Ipv4Addr = Ipv4Addr::new(169, 254, 0, 1);

/// An interface index.
#[derive(Clone, Copy)]
pub(super) struct Device(pub(super) u32);

/// An address and the length of its prefix.
pub(super) type Prefix = (Ipv4Addr, u8);

/// Makes `near` here, joined to `end` in `there`.
pub(super) fn add_veth(near: Device, end: Device, there: &Namespace) -> io::Result<()> {
    let peer = [
        link_header(end, 0),
        attribute(libc::IFLA_NET_NS_FD, there.descriptor().to_ne_bytes()),
        attribute(libc::IFLA_ADDRESS, END_HARDWARE_ADDRESS),
        // Or segmentation offload would hand over frames of 64 KB.
        attribute(libc::IFLA_GSO_MAX_SEGS, 1_u32.to_ne_bytes()),
    ];
    let info = [
        attribute(libc::IFLA_INFO_KIND, "veth"),
        attribute(
            libc::IFLA_INFO_DATA,
            attribute(VETH_INFO_PEER, peer.concat()),
        ),
    ];
    let parts = [
        link_header(near, 0),
        attribute(libc::IFLA_LINKINFO, info.concat()),
    ];
    request(
        libc::RTM_NEWLINK,
        libc::NLM_F_CREATE | libc::NLM_F_EXCL,
        &parts,
    )
}

pub(super) fn bring_up(device: Device) -> io::Result<()> {
    let header = link_header(device, libc::IFF_UP | libc::IFF_NOARP);
    request(libc::RTM_SETLINK, 0, &[header])
}

/// Makes every address of `prefix` this namespace's own.
pub(super) fn add_local_route(prefix: Prefix, device: Device) -> io::Result<()> {
    let class = (libc::RT_TABLE_LOCAL, libc::RT_SCOPE_HOST, libc::RTN_LOCAL);
    let route = route(prefix, device, class, 0);
    request(libc::RTM_NEWROUTE, libc::NLM_F_CREATE, &[route])
}

/// Sends `prefix` over the link. A route may name any congestion control that the kernel has, while
/// a namespace's default is confined to those that the host allows.
pub(super) fn add_link_route(
    prefix: Prefix,
    device: Device,
    source: Ipv4Addr,
    network: &Network,
) -> io::Result<()> {
    let metrics = [
        attribute(RTAX_INITCWND, network.initcwnd.to_ne_bytes()),
        attribute(RTAX_CC_ALGO, network.cc.name()),
    ];
    let class = (
        libc::RT_TABLE_MAIN,
        libc::RT_SCOPE_UNIVERSE,
        libc::RTN_UNICAST,
    );
    let parts = [
        route(prefix, device, class, RTNH_F_ONLINK),
        attribute(libc::RTA_GATEWAY, GATEWAY.octets()),
        attribute(libc::RTA_PREFSRC, source.octets()),
        attribute(libc::RTA_METRICS, metrics.concat()),
    ];
    request(
        libc::RTM_NEWROUTE,
        libc::NLM_F_CREATE | libc::NLM_F_REPLACE,
        &parts,
    )
}

/// A `struct ifinfomsg` that sets `flags`.
fn link_header(device: Device, flags: i32) -> Vec<u8> {
    [0, device.0, flags as u32, flags as u32]
        .map(u32::to_ne_bytes)
        .concat()
}

/// A `struct rtmsg`, with the destination and the device.
fn route(prefix: Prefix, device: Device, class: (u8, u8, u8), flags: u32) -> Vec<u8> {
    let ((address, bits), (table, scope, kind)) = (prefix, class);
    let family = libc::AF_INET as u8;
    [
        vec![family, bits, 0, 0, table, libc::RTPROT_STATIC, scope, kind],
        flags.to_ne_bytes().into(),
        attribute(libc::RTA_DST, address.octets()),
        attribute(libc::RTA_OIF, device.0.to_ne_bytes()),
    ]
    .concat()
}

fn attribute(kind: u16, value: impl AsRef<[u8]>) -> Vec<u8> {
    let value = value.as_ref();
    let length = 4 + value.len() as u16;
    let mut bytes = [&length.to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn request(kind: u16, flags: i32, parts: &[Vec<u8>]) -> io::Result<()> {
    const HEADER: usize = size_of::<libc::nlmsghdr>();
    let body = parts.concat();
    let length = ((HEADER + body.len()) as u32).to_ne_bytes();
    let flags = (flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
    let message = [
        &length[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        &body,
    ]
    .concat();
    let kernel = socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    send(&kernel, &message, SendFlags::empty())?;
    // The acknowledgement is a header and then a negated error number.
    let mut reply = [0; HEADER + 4];
    recv(&kernel, &mut reply, RecvFlags::empty())?;
    let [.., a, b, c, d] = reply;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(-code)),
    }
}

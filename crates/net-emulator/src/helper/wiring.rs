//! Building the testbed, and the namespaces, devices and routes of a link.

use std::net::{Ipv4Addr, UdpSocket};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use super::Doing;
use super::frame::Frame;
use super::namespace::{self, Namespace, set_sysctl, sysctl_path};
use super::netlink::{self, Device};
use super::tap::Tap;
use crate::Error;
use crate::network::CongestionControl;
use crate::protocol::{LinkPlan, Subnet};

const LOOPBACK: Device = Device(1);
// A veth whose peer has the same index takes up to a second to notice its carrier.
const TOWARDS_CLIENTS: Device = Device(101);
const TOWARDS_SERVERS: Device = Device(102);
const FIRST_END: u32 = 1000;

const START_TIME: Duration = Duration::from_secs(10);

/// Leaves the calling process in a new testbed.
pub(super) fn make_testbed() -> io::Result<Namespace> {
    namespace::gain_privileges()?;
    let testbed = Namespace::enter_new()?;
    netlink::bring_up(LOOPBACK)?;
    configure_end()?;
    Ok(testbed)
}

/// Leaves the calling thread in the clients' namespace, and returns that too.
pub(super) fn make_link(plan: &LinkPlan, testbed: &Namespace) -> Result<(Tap, Namespace), Error> {
    let end = Device(FIRST_END + plan.serial);
    let clients = Namespace::enter_new().map_err(namespace::forbidden)?;
    let _middle = Namespace::enter_new().map_err(namespace::forbidden)?;
    for (near, there) in [(TOWARDS_CLIENTS, &clients), (TOWARDS_SERVERS, testbed)] {
        let made = netlink::add_veth(near, end, there).and_then(|()| netlink::bring_up(near));
        made.doing("make a veth pair, for which the kernel needs `modprobe veth`")?;
    }
    let mut tap = Tap::open(TOWARDS_CLIENTS, TOWARDS_SERVERS).doing("open a packet socket")?;
    let server = connect_testbed(plan, testbed, end).doing("set up the servers' end")?;
    let client = connect_clients(plan, &clients, end).doing("set up the clients' end")?;
    wait_for_passage(&mut tap, plan.subnet, &client, &server).doing("pass a packet")?;
    Ok((tap, clients))
}

/// Checked beforehand, since for root the kernel would load a missing module into the host.
pub(super) fn check_congestion_control(wanted: CongestionControl) -> Result<(), Error> {
    match fs::read_to_string(sysctl_path("net.ipv4.tcp_available_congestion_control")) {
        Ok(names) if !names.split_whitespace().any(|name| name == wanted.name()) => {
            Err(Error::new(format!(
                "this kernel has no {wanted} congestion control; add cc=reno to --network, or load \
                 it with `sudo modprobe tcp_{wanted}`"
            )))
        }
        _ => Ok(()),
    }
}

fn configure_end() -> io::Result<()> {
    // 127.0.0.1 may then cross the link, so servers and URLs need no other address than usual.
    set_sysctl("net.ipv4.conf.all.route_localnet", "1")?;
    // Each connection is a new user's, and learns nothing from the last.
    set_sysctl("net.ipv4.tcp_no_metrics_save", "1")
}

fn connect_testbed(plan: &LinkPlan, testbed: &Namespace, end: Device) -> io::Result<UdpSocket> {
    testbed.enter()?;
    netlink::bring_up(end)?;
    let clients = (plan.subnet.base(), Subnet::PREFIX_BITS);
    netlink::add_link_route(clients, end, Ipv4Addr::LOCALHOST, &plan.network)?;
    UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))
}

/// The clients' loopback device stays down, so their 127.0.0.1 is the testbed's.
fn connect_clients(plan: &LinkPlan, clients: &Namespace, end: Device) -> io::Result<UdpSocket> {
    clients.enter()?;
    configure_end()?;
    // Linux's usual receive buffer would hold back a first window of over 44 segments.
    let buffer = (plan.network.initcwnd * 3000).max(131_072);
    set_sysctl("net.ipv4.tcp_rmem", &format!("4096 {buffer} 33554432"))?;
    netlink::bring_up(end)?;
    netlink::add_local_route((plan.subnet.base(), Subnet::PREFIX_BITS), end)?;
    let everywhere = (Ipv4Addr::UNSPECIFIED, 0);
    netlink::add_link_route(everywhere, end, plan.subnet.client(0), &plan.network)?;
    UdpSocket::bind((plan.subnet.client(0), 0))
}

/// A new device drops packets until the kernel has noticed its carrier, and a lost SYN costs a second.
fn wait_for_passage(
    tap: &mut Tap,
    subnet: Subnet,
    client: &UdpSocket,
    server: &UdpSocket,
) -> io::Result<()> {
    let deadline = Instant::now() + START_TIME;
    for (from, to) in [(client, server), (server, client)] {
        to.set_nonblocking(true)?;
        loop {
            from.send_to(&[0], to.local_addr()?)?;
            tap.wait(Some(Duration::ZERO), None)?;
            while let Some((bytes, _)) = tap.receive()? {
                if let Some(frame) = Frame::parse(bytes, subnet) {
                    let _ = tap.send(&frame);
                }
            }
            if to.recv(&mut [0]).is_ok() {
                break;
            }
            if Instant::now() > deadline {
                return Err(io::ErrorKind::TimedOut.into());
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
    Ok(())
}

//! The helper processes.
//!
//! ```text
//!  clients' namespace         middle namespace          testbed
//!  10.N.0.0/16  ==veth==  packet sockets, `Wire`  ==veth==  127.0.0.0/8
//! ```

mod frame;
mod meter;
mod namespace;
mod netlink;
mod pipe;
mod relay;
mod tap;
mod wire;
mod wiring;

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::{env, fmt, io, thread};

use serde::Serialize;
use socket2::{Domain, SockRef, Socket, Type};

use crate::Error;
use crate::protocol::{LinkPlan, MARKER, Role, receive_descriptor, send_descriptor};
use namespace::Namespace;
use wire::Wire;

/// Sockets in transit count against a limit for the whole user. So a supply holds half a dozen, and
/// some fifty once it has proved busy.
const BUSY_AFTER: u64 = 256;
const BUSY_BUFFER: usize = 20_000;

pub(crate) fn run_if_requested() {
    let mut args = env::args_os().skip(1);
    if args.next().is_none_or(|first| first != MARKER) {
        return;
    }
    let role = args.next().unwrap_or_default();
    let outcome = match serde_json::from_slice(role.as_encoded_bytes()) {
        Ok(Role::Testbed) => hold_testbed(),
        Ok(Role::Link(plan)) => carry_link(&plan),
        Ok(Role::Run { beside }) => {
            let Err(error) = become_program(beside, args);
            tool_support::note(format_args!("error: {error}"));
            process::exit(2);
        }
        Err(error) => Err(Error::new(format!("{MARKER} is for internal use: {error}"))),
    };
    if let Err(error) = outcome {
        answer(Err::<(), _>(error));
        process::exit(2);
    }
    process::exit(0);
}

fn hold_testbed() -> Result<(), Error> {
    let supplies = Supplies::receive()?;
    let testbed = wiring::make_testbed().map_err(namespace::forbidden)?;
    supplies.keep_full()?;
    answer(Ok(()));
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    testbed.kill_other_residents();
    Ok(())
}

fn carry_link(plan: &LinkPlan) -> Result<(), Error> {
    let supplies = Supplies::receive()?;
    wiring::check_congestion_control(plan.network.cc)?;
    // Only root may. Without it the self-check still tells if the packets were late.
    let _ = rustix::process::setpriority_process(None, -15);
    namespace::join_users_of(plan.testbed).doing("join the testbed")?;
    let testbed = Namespace::of(plan.testbed).doing("join the testbed")?;
    if !plan.relays.is_empty() {
        relay::start(&plan.relays, &testbed).doing("start the relay")?;
    }
    let (tap, clients) = wiring::make_link(plan, &testbed)?;
    supplies.keep_full()?;
    let mut wire = Wire::new(tap, plan);
    answer(Ok(()));
    let outcome = carry_until_closed(&mut wire).doing("carry packets");
    clients.kill_other_residents();
    wire.flush();
    outcome
}

fn carry_until_closed(wire: &mut Wire) -> io::Result<()> {
    let control = io::stdin();
    loop {
        wire.carry_until_readable(&control)?;
        if rustix::io::read(&control, &mut [0])? == 0 {
            return Ok(());
        }
        let report = wire.take_report();
        answer(Ok((&report, &report.traces)));
    }
}

fn become_program(
    beside: u32,
    mut args: impl Iterator<Item = OsString>,
) -> Result<Infallible, Error> {
    namespace::join_users_of(beside).doing("join the emulated network")?;
    let network = Namespace::of(beside).and_then(|network| network.enter());
    network.doing("join the emulated network")?;
    let program = args.next().unwrap_or_default();
    let error = Command::new(&program).args(args).exec();
    Err(Error::new(format!(
        "cannot run {}: {error}",
        program.display()
    )))
}

/// The streams from which the program takes its sockets.
struct Supplies {
    tcp: OwnedFd,
    udp: OwnedFd,
}

impl Supplies {
    fn receive() -> Result<Self, Error> {
        let next = || receive_descriptor(io::stdin()).doing("reach the program");
        let (tcp, udp) = (next()?, next()?);
        Ok(Self { tcp, udp })
    }

    /// The sockets belong to the calling thread's namespace.
    fn keep_full(self) -> Result<(), Error> {
        tool_support::raise_descriptor_limit();
        for (channel, kind) in [(self.tcp, Type::STREAM), (self.udp, Type::DGRAM)] {
            let filler = thread::Builder::new().spawn(move || fill(&channel, kind));
            filler.doing("supply sockets")?;
        }
        Ok(())
    }
}

fn fill(channel: &OwnedFd, kind: Type) -> io::Result<()> {
    SockRef::from(channel).set_send_buffer_size(0)?;
    (0..).try_for_each(|made| {
        if made == BUSY_AFTER {
            SockRef::from(channel).set_send_buffer_size(BUSY_BUFFER)?;
        }
        send_descriptor(
            channel,
            Socket::new(Domain::IPV4, kind.nonblocking(), None)?,
        )
    })
}

fn answer(answer: Result<impl Serialize, Error>) {
    // If the program has gone, the next read tells.
    let _ = tool_support::print(serde_json::to_string(&answer).unwrap_or_default());
}

trait Doing<T> {
    /// Says what failed.
    fn doing(self, task: &str) -> Result<T, Error>;
}

impl<T, E: fmt::Display> Doing<T> for Result<T, E> {
    fn doing(self, task: &str) -> Result<T, Error> {
        self.map_err(|error| Error::new(format!("the network emulator cannot {task}: {error}")))
    }
}

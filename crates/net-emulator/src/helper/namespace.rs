//! Making, entering and emptying namespaces.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{io, process, thread};

use nix::sched::{CloneFlags, setns, unshare};
use rustix::process::{Pid, Signal, getegid, geteuid, kill_process};
use rustix::thread::{CapabilitySet, capabilities};

use crate::Error;

/// A network namespace, kept alive.
pub(super) struct Namespace(File);

impl Namespace {
    /// Moves the calling thread into a new one.
    pub(super) fn enter_new() -> io::Result<Self> {
        unshare(CloneFlags::CLONE_NEWNET)?;
        File::open("/proc/thread-self/ns/net").map(Self)
    }

    pub(super) fn of(pid: u32) -> io::Result<Self> {
        File::open(format!("/proc/{pid}/ns/net")).map(Self)
    }

    /// Moves the calling thread into it.
    pub(super) fn enter(&self) -> io::Result<()> {
        Ok(setns(&self.0, CloneFlags::CLONE_NEWNET)?)
    }

    pub(super) fn descriptor(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// Only what was started for this namespace lives in it, such as a killed nginx's workers.
    pub(super) fn kill_other_residents(&self) {
        let Ok(own) = self.0.metadata() else { return };
        let is_resident = |pid: &u32| {
            let theirs = fs::metadata(format!("/proc/{pid}/ns/net"));
            *pid != process::id() && theirs.is_ok_and(|theirs| same_file(&own, &theirs))
        };
        // A resident may start another before its signal arrives.
        for _ in 0..100 {
            let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
            let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
            let killed = pids
                .filter(is_resident)
                .filter_map(|pid| kill_process(Pid::from_raw(pid as i32)?, Signal::KILL).ok());
            if killed.count() == 0 {
                return;
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Gains the right to make networks: in a new user namespace, unless this process has it already.
/// The user keeps their id there, so servers see the same files and owners as outside.
pub(super) fn gain_privileges() -> io::Result<()> {
    let needed = CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN | CapabilitySet::NET_RAW;
    if capabilities(None)?.effective.contains(needed) {
        return Ok(());
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(CloneFlags::CLONE_NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))
}

/// Joins the user namespace of process `pid`, if it has another.
pub(super) fn join_users_of(pid: u32) -> io::Result<()> {
    let theirs = File::open(format!("/proc/{pid}/ns/user"))?;
    if !same_file(&theirs.metadata()?, &fs::metadata("/proc/self/ns/user")?) {
        setns(theirs, CloneFlags::CLONE_NEWUSER)?;
    }
    Ok(())
}

/// Explains a testbed that could not be made.
pub(super) fn forbidden(cause: io::Error) -> Error {
    let switches = [
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("user.max_net_namespaces", "0", "10000"),
    ];
    let barred = switches.into_iter().find(|(name, forbids, _)| {
        fs::read_to_string(sysctl_path(name)).is_ok_and(|value| value.trim() == *forbids)
    });
    let (name, _, allows) = barred.unwrap_or(("user.max_user_namespaces", "0", "10000"));
    Error::new(format!(
        "emulating a network needs user namespaces, which this system forbids: {cause}; allow them \
         with `sudo sysctl {name}={allows}`, or run as root. Start a Docker container with \
         `--privileged`"
    ))
}

/// Sets a sysctl of the calling thread's namespace.
pub(super) fn set_sysctl(name: &str, value: &str) -> io::Result<()> {
    fs::write(sysctl_path(name), value)
}

pub(super) fn sysctl_path(name: &str) -> String {
    format!("/proc/sys/{}", name.replace('.', "/"))
}

fn same_file(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

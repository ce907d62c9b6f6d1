//! CPU time, memory, descriptors and cores. Other processes and cores need Linux.

use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

pub use system::{allowed_cores, peak_memory, pin_to_cores, process_cpu_time};

/// User and system CPU time of this process, without its children.
pub fn own_cpu_time() -> Duration {
    read_clock(ClockId::ProcessCPUTime)
}

/// User and system CPU time of the calling thread.
pub fn thread_cpu_time() -> Duration {
    read_clock(ClockId::ThreadCPUTime)
}

/// Raises the limit on open files as far as allowed, and returns the limit now in force.
pub fn raise_descriptor_limit() -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // Where the hard limit is "unlimited", the kernel still has a ceiling of its own.
    let mut wanted = maximum.into_iter().chain([1 << 20, 10_240]);
    let granted = wanted.find(|&limit| {
        let raised = Rlimit {
            current: Some(limit),
            maximum,
        };
        current.is_some_and(|current| current < limit)
            && setrlimit(Resource::Nofile, raised).is_ok()
    });
    granted.or(current).unwrap_or(u64::MAX)
}

fn read_clock(clock: ClockId) -> Duration {
    Duration::try_from(clock_gettime(clock)).unwrap_or_default()
}

#[cfg(target_os = "linux")]
mod system {
    use std::time::Duration;
    use std::{fs, io};

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    /// CPU time of process `pid` and all its descendants. Living processes are read from their
    /// nanosecond clocks; the kernel keeps the time of finished children only in ticks.
    pub fn process_cpu_time(pid: u32) -> io::Result<Duration> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, format!("no process {pid}"));
        let root = Process::read(pid).ok_or_else(missing)?;
        let mut total = root.cpu_time().ok_or_else(missing)?;
        let mut others: Vec<Process> = fs::read_dir("/proc")?
            .filter_map(|entry| Process::read(entry.ok()?.file_name().to_str()?.parse().ok()?))
            .collect();
        let mut parents = vec![pid];
        while let Some(parent) = parents.pop() {
            for child in others.extract_if(.., |process| process.parent == parent) {
                total += child.cpu_time().unwrap_or_default();
                parents.push(child.pid);
            }
        }
        Ok(total)
    }

    /// The most memory, in bytes, that process `pid` has had resident.
    pub fn peak_memory(pid: u32) -> io::Result<u64> {
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let kib = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
        Ok(kib.ok_or(io::ErrorKind::NotFound)? * 1024)
    }

    /// The cores that the calling thread may run on.
    pub fn allowed_cores() -> Vec<usize> {
        let Ok(allowed) = sched_getaffinity(None) else {
            return Vec::new();
        };
        let cores = 0..CpuSet::MAX_CPU;
        cores.filter(|&core| allowed.is_set(core)).collect()
    }

    /// Confines the calling thread, and the threads and processes it starts later, to `cores`.
    pub fn pin_to_cores(cores: &[usize]) -> io::Result<()> {
        let mut set = CpuSet::new();
        for &core in cores {
            if core >= CpuSet::MAX_CPU {
                return Err(io::ErrorKind::InvalidInput.into());
            }
            set.set(core);
        }
        Ok(sched_setaffinity(None, &set)?)
    }

    struct Process {
        pid: u32,
        parent: u32,
        finished_children: Duration,
    }

    impl Process {
        fn read(pid: u32) -> Option<Self> {
            let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
            // The name, field 2 in proc_pid_stat(5), may hold any bytes.
            let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
            let fields: Vec<&str> = after_name.split_whitespace().collect();
            let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
            let ticks = field(16)? + field(17)?;
            let millis = ticks * 1000 / rustix::param::clock_ticks_per_second();
            Some(Self {
                pid,
                parent: field(4)?.try_into().ok()?,
                finished_children: Duration::from_millis(millis),
            })
        }

        fn cpu_time(&self) -> Option<Duration> {
            let pid = nix::unistd::Pid::from_raw(self.pid.try_into().ok()?);
            let own = nix::time::clock_getcpuclockid(pid).ok()?.now().ok()?;
            Some(Duration::from(own) + self.finished_children)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::time::Duration;

    /// Needs Linux.
    pub fn process_cpu_time(_pid: u32) -> io::Result<Duration> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Needs Linux.
    pub fn peak_memory(_pid: u32) -> io::Result<u64> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Empty, since pinning needs Linux.
    pub fn allowed_cores() -> Vec<usize> {
        Vec::new()
    }

    /// Needs Linux.
    pub fn pin_to_cores(_cores: &[usize]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_living_grandchild_is_counted() {
        // The outer shell only waits; the inner one works, reports, and waits for stdin to close.
        let work = "(i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; echo; read x); :";
        let mut shell = Command::new("sh")
            .args(["-c", work])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        shell.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let time = process_cpu_time(shell.id()).unwrap();
        shell.wait().unwrap();
        assert!(time > Duration::from_millis(10), "{time:?}");
        assert!(process_cpu_time(shell.id()).is_err());
    }

    #[test]
    fn pinning_narrows_the_allowed_cores() {
        let first = allowed_cores()[0];
        pin_to_cores(&[first]).unwrap();
        assert_eq!(allowed_cores(), [first]);
        assert!(pin_to_cores(&[usize::MAX]).is_err());
    }
}

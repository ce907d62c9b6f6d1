//! CPU time, memory, descriptors and cores. Other processes and cores need Linux.

use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

pub use system::{ProcessTree, allowed_cores, busy_time_of_cores, peak_memory, pin_to_cores};

/// One reading of a [`ProcessTree`].
pub fn process_cpu_time(pid: u32) -> std::io::Result<Duration> {
    ProcessTree::new(pid)?.cpu_time()
}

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
    use std::time::{Duration, Instant};
    use std::{fs, io, thread};

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    const LONGEST_SETTLING: Duration = Duration::from_millis(20);
    const SETTLING_POLL: Duration = Duration::from_micros(100);

    /// A process and all its descendants, apart from the process that looks.
    #[derive(Clone, Copy, Debug)]
    pub struct ProcessTree {
        pid: u32,
        /// Tells the root from a later process with its number.
        started: u64,
    }

    impl ProcessTree {
        /// The tree under process `pid`.
        pub fn new(pid: u32) -> io::Result<Self> {
            let started = Process::read(pid).ok_or_else(|| missing(pid))?.started;
            Ok(Self { pid, started })
        }

        /// CPU time so far, or an error once the root has been waited for. Living processes are read from
        /// their nanosecond clocks; the kernel keeps the time of finished children only in ticks.
        pub fn cpu_time(&self) -> io::Result<Duration> {
            Ok(self.members()?.iter().filter_map(Process::cpu_time).sum())
        }

        /// Like [`Self::cpu_time`], but first gives the threads up to 20 ms to fall asleep, since
        /// the clock of one that is running lags by up to a scheduler tick. A root that has
        /// ended is an error at once.
        pub fn settled_cpu_time(&self) -> io::Result<Duration> {
            let (members, deadline) = (self.members()?, Instant::now() + LONGEST_SETTLING);
            if members[0].has_ended {
                return Err(missing(self.pid));
            }
            while members.iter().any(Process::is_running) && Instant::now() < deadline {
                thread::sleep(SETTLING_POLL);
            }
            Ok(members.iter().filter_map(Process::cpu_time).sum())
        }

        fn members(&self) -> io::Result<Vec<Process>> {
            let root = Process::read(self.pid)
                .filter(|root| root.started == self.started)
                .ok_or_else(|| missing(self.pid))?;
            let (mut members, mut visited) = (vec![root], 0);
            while let Some(parent) = members.get(visited) {
                let children = parent.children().into_iter();
                let others = children.filter(|&pid| pid != std::process::id());
                members.extend(others.filter_map(Process::read));
                visited += 1;
            }
            Ok(members)
        }
    }

    /// The time for which `cores` have run any process, or been held back by a hypervisor.
    pub fn busy_time_of_cores(cores: &[usize]) -> io::Result<Duration> {
        // user, nice, system and steal in proc_stat(5).
        const BUSY: [usize; 4] = [1, 2, 3, 8];
        let ticks_of = |line: &str| {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let core = fields.first()?.strip_prefix("cpu")?.parse().ok()?;
            let busy = BUSY.iter().filter(|_| cores.contains(&core));
            busy.map(|&index| fields.get(index)?.parse::<u64>().ok())
                .sum::<Option<u64>>()
        };
        let stat = fs::read_to_string("/proc/stat")?;
        Ok(from_ticks(stat.lines().filter_map(ticks_of).sum()))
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

    fn missing(pid: u32) -> io::Error {
        io::Error::new(io::ErrorKind::NotFound, format!("no process {pid}"))
    }

    fn from_ticks(ticks: u64) -> Duration {
        Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second())
    }

    fn numbered_entries(folder: &str) -> impl Iterator<Item = u32> + use<> {
        let entries = fs::read_dir(folder).into_iter().flatten();
        entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
    }

    /// The fields of proc_pid_stat(5) from the third on. The second, a name, may hold any bytes.
    fn stat_after_name(path: &str) -> Option<String> {
        let stat = fs::read(path).ok()?;
        let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        Some(after_name.trim_start().to_owned())
    }

    struct Process {
        pid: u32,
        parent: u32,
        started: u64,
        has_ended: bool,
        finished_children: Duration,
    }

    impl Process {
        fn read(pid: u32) -> Option<Self> {
            let stat = stat_after_name(&format!("/proc/{pid}/stat"))?;
            let fields: Vec<&str> = stat.split_whitespace().collect();
            let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
            Some(Self {
                pid,
                parent: field(4)?.try_into().ok()?,
                started: field(22)?,
                has_ended: stat.starts_with('Z') && field(20)? <= 1,
                finished_children: from_ticks(field(16)? + field(17)?),
            })
        }

        fn files_of_threads(&self, name: &'static str) -> impl Iterator<Item = String> {
            let folder = format!("/proc/{}/task", self.pid);
            numbered_entries(&folder).map(move |thread| format!("{folder}/{thread}/{name}"))
        }

        fn children(&self) -> Vec<u32> {
            let lists = self.files_of_threads("children").map(fs::read_to_string);
            match lists.flatten().reduce(|all, list| all + " " + &list) {
                Some(all) => all.split_whitespace().flat_map(str::parse).collect(),
                // A kernel without CONFIG_PROC_CHILDREN.
                None => numbered_entries("/proc")
                    .filter(|&pid| Self::read(pid).is_some_and(|other| other.parent == self.pid))
                    .collect(),
            }
        }

        fn is_running(&self) -> bool {
            self.files_of_threads("stat")
                .any(|path| stat_after_name(&path).is_some_and(|stat| stat.starts_with('R')))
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
    #[derive(Clone, Copy, Debug)]
    pub enum ProcessTree {}

    impl ProcessTree {
        /// Needs Linux.
        pub fn new(_pid: u32) -> io::Result<Self> {
            Err(io::Error::new(io::ErrorKind::Unsupported, "it needs Linux"))
        }

        /// Needs Linux.
        pub fn cpu_time(&self) -> io::Result<Duration> {
            match *self {}
        }

        /// Needs Linux.
        pub fn settled_cpu_time(&self) -> io::Result<Duration> {
            match *self {}
        }
    }

    /// Needs Linux.
    pub fn busy_time_of_cores(_cores: &[usize]) -> io::Result<Duration> {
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
        let tree = ProcessTree::new(shell.id()).unwrap();
        let time = tree.settled_cpu_time().unwrap();
        assert!(busy_time_of_cores(&allowed_cores()).unwrap() >= time);
        drop(shell.stdin.take());
        while tree.settled_cpu_time().is_ok() {}
        assert!(tree.cpu_time().unwrap() > Duration::from_millis(10));
        shell.wait().unwrap();
        assert!(time > Duration::from_millis(10), "{time:?}");
        assert!(tree.cpu_time().is_err() && ProcessTree::new(shell.id()).is_err());
    }

    #[test]
    fn pinning_narrows_the_allowed_cores() {
        let first = allowed_cores()[0];
        pin_to_cores(&[first]).unwrap();
        assert_eq!(allowed_cores(), [first]);
        assert!(pin_to_cores(&[usize::MAX]).is_err());
    }
}

//! Where the results were measured.

use std::fs;

use ecc_core::Backend;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Machine {
    pub(crate) cpu: String,
    pub(crate) cores: usize,
    pub(crate) system: String,
    pub(crate) backend: String,
    pub(crate) version: String,
    pub(crate) optimised: bool,
    /// Empty where nothing can be pinned.
    pub(crate) server_cores: Vec<usize>,
    pub(crate) client_cores: Vec<usize>,
}

/// More client threads than this only queue behind one server core.
const MOST_CLIENT_CORES: usize = 3;

impl Machine {
    pub(crate) fn describe() -> Self {
        let mut client_cores = tool_support::allowed_cores();
        let mut server_cores = Vec::new();
        if client_cores.len() > 1 {
            server_cores.extend(client_cores.pop());
            // Two threads of one core slow each other, so avoid that where there is a choice.
            let apart =
                |core: &usize| siblings(*core).is_none_or(|s| Some(s) != siblings(server_cores[0]));
            if client_cores.iter().any(apart) {
                client_cores.retain(apart);
            }
            client_cores.truncate(MOST_CLIENT_CORES);
        } else {
            client_cores.clear();
        }
        let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        let system = [std::env::consts::OS, release.trim(), std::env::consts::ARCH];
        Self {
            cpu: cpu_name().unwrap_or_else(|| "an unnamed CPU".into()),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            system: system.join(" "),
            backend: format!("{:?}", Backend::best()),
            version: env!("CARGO_PKG_VERSION").into(),
            optimised: !cfg!(debug_assertions),
            server_cores,
            client_cores,
        }
    }
}

fn cpu_name() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().into())
}

fn siblings(core: usize) -> Option<String> {
    fs::read_to_string(format!(
        "/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list"
    ))
    .ok()
}

//! Where the results were measured.

use std::fs;

use ecc_core::Backend;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::listed;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Machine {
    pub(crate) cpu: String,
    pub(crate) cores: usize,
    pub(crate) system: String,
    #[serde(serialize_with = "write_backend", deserialize_with = "read_backend")]
    pub(crate) backend: Backend,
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
            backend: Backend::best(),
            version: env!("CARGO_PKG_VERSION").into(),
            optimised: !cfg!(debug_assertions),
            server_cores,
            client_cores,
        }
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            cpu: String::new(),
            cores: 0,
            system: String::new(),
            backend: Backend::Portable,
            version: String::new(),
            optimised: false,
            server_cores: Vec::new(),
            client_cores: Vec::new(),
        }
    }
}

/// The back end of this name, if this CPU can run it.
pub fn runnable_backend(name: &str) -> Result<Backend, String> {
    let found = parse_backend(name).filter(|backend| *backend <= Backend::best());
    found.ok_or_else(|| format!("this CPU can run {}", listed(Backend::available())))
}

pub(super) fn parse_backend(name: &str) -> Option<Backend> {
    let name = name.trim().to_lowercase().replace('_', "-");
    let all = [
        Backend::Portable,
        Backend::Adx,
        Backend::Avx512,
        Backend::Ifma,
    ];
    // Saved results may call the last one `Ifma`.
    all.into_iter()
        .find(|backend| [name.clone(), format!("avx512-{name}")].contains(&backend.to_string()))
}

fn write_backend<S: Serializer>(backend: &Backend, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(backend)
}

fn read_backend<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Backend, D::Error> {
    let name = String::deserialize(deserializer)?;
    parse_backend(&name)
        .ok_or_else(|| serde::de::Error::custom(format!("no back end is called `{name}`")))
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

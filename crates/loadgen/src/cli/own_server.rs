//! The server for a command line that names no URL.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use https_server::child::Child;
use net_emulator::Testbed;
use tool_support::{Failure, note};

use super::args::RunArgs;
use super::planning::roots_in;
use super::urls::Templates;
use crate::engine::fetch_once;
use crate::{HttpVersion, NetworkOptions, Plan, Reuse, ServerCpu, Trust, Workload};

/// Where `https-server` listens unless told otherwise.
pub(super) const USUAL_URL: &str = "https://localhost:8443";
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// A server that lasts as long as this handle.
pub(super) struct OwnServer {
    _process: Arc<Child>,
    pub(super) workers: u32,
}

/// Points `plan` at a server, and says which.
pub(super) fn find_or_start(
    args: &RunArgs,
    plan: &mut Plan,
) -> Result<(Templates, Option<OwnServer>), Failure> {
    if plan.network.connect_to.is_some() || !plan.network.resolve.is_empty() {
        return Err(Failure::usage(
            "--connect-to and --resolve need a URL; give one",
        ));
    }
    let tls = &args.tls;
    if tls.plain && plan.http.version == HttpVersion::Http2 {
        return Err(Failure::usage(
            "loadgen's own server speaks HTTP/2 only over TLS; drop --plain, or give an http:// URL",
        ));
    }
    if plan.network.emulated.is_some() && (plan.network.ipv6 || plan.network.proxy.is_some()) {
        return Err(Failure::usage(
            "loadgen's own server is at the far end of --network, in IPv4; drop --ipv6 and --proxy, or give a URL",
        ));
    }
    let needs_its_own = tls.key_type.is_some()
        || tls.engine.is_some()
        || tls.legacy
        || tls.client_ca.is_some()
        || tls.plain
        || tls.early_data
        || plan.network.emulated.is_some();
    let usual = Templates::one(USUAL_URL.to_owned());
    if !needs_its_own && serves(&usual, args, plan) {
        let hint = if plan.server_cpu.is_none() {
            "; add --server-pid for its CPU time"
        } else {
            ""
        };
        note(format!(
            "using the https-server that is running at {USUAL_URL}{hint}"
        ));
        return Ok((usual, None));
    }
    if plan.server_cpu.is_some() {
        return Err(Failure::usage(
            "--server-pid and --server-metrics are for a server that is running; give its URL",
        ));
    }
    if tls.cert.is_some() && tls.client_ca.is_none() {
        return Err(Failure::usage(
            "loadgen's own server would not ask for --cert; name its CA with --client-ca, or give a URL",
        ));
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let share = if plan.cores.is_empty() {
        cores / 2
    } else {
        plan.cores.len()
    };
    let threads = *plan.threads.get_or_insert(share.max(1));
    let workers = cores.saturating_sub(threads).max(1);
    let flags = flags(args, plan, workers);
    let server = Arc::new(match &mut plan.network.emulated {
        None => Child::spawn(flags)?,
        Some(emulated) => {
            let program = std::env::current_exe().map_err(Failure::usage)?;
            let testbed = emulated.testbed.insert(Testbed::create()?);
            Child::spawn_command(testbed.command(program), flags)?
        }
    });
    let url = match server.plain_addr() {
        Some(address) => format!("http://localhost:{}", address.port()),
        None => format!("https://localhost:{}", server.addr().port()),
    };
    note(format!(
        "started its own https-server at {url} (process {})",
        server.pid()
    ));
    plan.server_cpu = Some(match cfg!(target_os = "linux") {
        // Only from outside can one see that the server has finished its work.
        true => ServerCpu::Pid(server.pid()),
        false => ServerCpu::Child(Arc::clone(&server)),
    });
    if let (Trust::System, Some(path)) = (&plan.tls.trust, server.ca_path()) {
        plan.tls.trust = roots_in(path)?;
    }
    let server = OwnServer {
        _process: server,
        workers: workers as u32,
    };
    Ok((Templates::one(url), Some(server)))
}

/// Whether a server there has a certificate from the development CA, and can do what is asked.
fn serves(usual: &Templates, args: &RunArgs, plan: &Plan) -> bool {
    let roots = pki::DevelopmentCa::roots(pki::Strength::Modern);
    let Ok(urls) = usual.fill(args.size.iter().copied().max()) else {
        return false;
    };
    let mut probe = Plan {
        workload: Workload::InTurn(urls),
        timeout: PROBE_TIMEOUT,
        reuse: Reuse::NONE,
        network: NetworkOptions {
            ipv6: plan.network.ipv6,
            ..NetworkOptions::default()
        },
        ..plan.clone()
    };
    probe.http.head = true;
    probe.tls.light_client = false;
    probe.tls.trust = Trust::Roots(roots.iter().map(|root| root.der().clone()).collect());
    !roots.is_empty() && fetch_once(&probe).is_ok()
}

fn flags(args: &RunArgs, plan: &Plan, workers: usize) -> Vec<OsString> {
    fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
        items
            .into_iter()
            .map(|item| item.to_string())
            .collect::<Vec<_>>()
            .join(",")
    }

    let (tls, pinned) = (&args.tls, &args.machines.cores);
    let address = if args.network.ipv6 {
        "[::1]:0"
    } else {
        "127.0.0.1:0"
    };
    let other_cores = tool_support::allowed_cores()
        .into_iter()
        .filter(|core| !pinned.is_empty() && !pinned.contains(core));
    let valued = [
        ("--listen", address.to_owned()),
        ("--listen-plain", list(tls.plain.then_some(address))),
        ("--workers", workers.to_string()),
        ("--pin", list(other_cores)),
        ("--tls", list(&tls.versions)),
        ("--suite", list(&plan.tls.suites)),
        ("--group", list(&tls.group)),
        ("--key-type", list(tls.key_type)),
        ("--engine", list(tls.engine)),
    ];
    let given = valued.into_iter().filter(|(_, value)| !value.is_empty());
    let mut flags: Vec<OsString> = given
        .flat_map(|(flag, value)| [flag.into(), value.into()])
        .collect();
    flags.extend(tls.early_data.then(|| "--early-data".into()));
    flags.extend((plan.http.version == HttpVersion::Http3).then(|| "--http3".into()));
    if plan.network.emulated.is_some() {
        // The fetch's own timeout decides when a slow or lossy link is too slow.
        flags.extend(["--handshake-timeout=1h", "--header-timeout=1h"].map(Into::into));
    }
    flags.extend(tls.legacy.then(|| "--legacy".into()));
    flags.extend(
        tls.client_ca
            .iter()
            .flat_map(|path| ["--client-ca".into(), path.into()]),
    );
    flags
}

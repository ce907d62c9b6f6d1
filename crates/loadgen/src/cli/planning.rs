//! From flags to a plan.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tls_endpoint::fingerprint;
use tool_support::{Failure, note, warn};

use super::args::{HttpArgs, LoadArgs, NetworkArgs, RunArgs, TlsArgs};
use super::{find_max, launcher, own_server, urls, values};
use crate::{
    Arrivals, BodyCheck, Emulated, HttpOptions, Length, Load, NetworkOptions, Plan, ServerCpu,
    TlsOptions, Trust,
};

/// TCP waits for seconds before it sends a lost packet a third time.
const EMULATED_TIMEOUT: Duration = Duration::from_secs(60);
/// The one user gets this part of the run's time on top, up to a limit.
const ONE_USER_PART: u32 = 5;
const LONGEST_ONE_USER: Duration = Duration::from_secs(2);

/// Everything but the workload, which may have to wait for a server.
pub(super) fn plan(args: &RunArgs) -> Result<Plan, Failure> {
    let mut plan = Plan::new(own_server::USUAL_URL.parse()?);
    let machines = &args.machines;
    plan.shard = launcher::shard(machines)?;
    if let Some(shard) = plan.shard {
        if args.load.find_max.is_some() {
            return Err(Failure::usage(
                "--find-max cannot be split into shards; run it in one process",
            ));
        }
        note(format!("running shard {shard} of the load"));
    }
    if args.network.emulated.is_some() {
        plan.timeout = EMULATED_TIMEOUT;
    }
    set_load(&mut plan, &args.load);
    plan.tls = tls(&args.tls)?;
    plan.http = http(&args.http);
    plan.network = network(&args.network)?;
    let metrics = machines.server_metrics.clone().map(ServerCpu::Prometheus);
    plan.server_cpu = machines.server_pid.map(ServerCpu::Pid).or(metrics);
    plan.threads = machines.threads;
    plan.cores.clone_from(&machines.cores);
    plan.start_at = machines.start_at;
    plan.validate()?;
    Ok(plan)
}

pub(super) fn roots_in(path: &Path) -> Result<Trust, Failure> {
    let roots = pki::load_certificates(path).map_err(Failure::usage)?;
    Ok(Trust::Roots(
        roots.iter().map(|root| root.der().clone()).collect(),
    ))
}

fn set_load(plan: &mut Plan, args: &LoadArgs) {
    let arrivals = match (args.jitter, args.poisson) {
        (true, _) => Arrivals::Jitter,
        (_, true) => Arrivals::Poisson,
        _ => Arrivals::Even,
    };
    let rate = args.rate.or(args.find_max.map(|_| find_max::FIRST_RATE));
    let default_clients = plan.shard.map_or(1, |shard| shard.count()).max(8);
    plan.load = match rate {
        Some(rate) => Load::Rate(rate, arrivals),
        None => Load::Parallel(args.parallel.unwrap_or(default_clients)),
    };
    let time: Option<Duration> = args.seconds.or(args.find_max.map(|_| find_max::STEP));
    plan.length = args
        .fetches
        .map(Length::Fetches)
        .or(time.map(Length::Time))
        .unwrap_or(plan.length);
    plan.max_parallel = args.max_parallel.unwrap_or(plan.max_parallel);
    plan.timeout = args.timeout.unwrap_or(plan.timeout);
    plan.warm_up = args.warm_up;
    plan.reuse = args.reuse;
    // Beside other shards the server is not idle.
    if let (None, None, None, Length::Time(time)) = (args.parallel, rate, plan.shard, plan.length) {
        plan.one_user = (time / ONE_USER_PART).min(LONGEST_ONE_USER);
    }
}

fn tls(args: &TlsArgs) -> Result<TlsOptions, Failure> {
    let options = TlsOptions {
        versions: args.versions.clone(),
        suites: args.suite.iter().flat_map(|list| list.0.clone()).collect(),
        groups: args.group.clone(),
        signature_schemes: args.signature_scheme.clone(),
        key_type: args.key_type,
        engine: args.engine,
        legacy: args.legacy,
        trust: trust(args)?,
        identity: args
            .cert
            .as_deref()
            .map(|cert| identity(cert, args))
            .transpose()?,
        server_name: args.sni.clone(),
        session_ids_only: args.no_tickets,
        light_client: args.light_client,
        cert_compression: args.cert_compression.0.clone(),
        early_data: args.early_data,
        ..TlsOptions::default()
    };
    options.offer()?;
    if args.legacy {
        warn("--legacy allows cryptography below today's safe minimum; use it only for measuring");
    }
    options.choice().warnings().into_iter().for_each(warn);
    Ok(options)
}

fn trust(args: &TlsArgs) -> Result<Trust, Failure> {
    if args.light_client && args.pin.is_some() {
        return Err(Failure::usage(
            "--light-client verifies nothing, so --pin would not hold; drop one of them",
        ));
    }
    if args.light_client {
        note(
            "light client: certificates and signatures are not verified, and one key share serves the run",
        );
    } else if args.insecure {
        note("certificates are not verified");
    }
    match (&args.cacert, &args.pin) {
        (Some(path), _) => roots_in(path),
        (_, Some(pin)) => pinned(pin).map(Trust::Pinned),
        _ => Ok(if args.insecure {
            Trust::Any
        } else {
            Trust::System
        }),
    }
}

fn pinned(pin: &Path) -> Result<[u8; 32], Failure> {
    let text = pin.to_string_lossy().to_ascii_lowercase().replace(':', "");
    let mut digest = [0; 32];
    if hex::decode_to_slice(text.trim_start_matches("sha256"), &mut digest).is_ok() {
        return Ok(digest);
    }
    let certificates = pki::load_certificates(pin).map_err(|error| {
        Failure::usage(format!(
            "--pin takes 64 hex digits or a certificate file: {error}"
        ))
    })?;
    Ok(fingerprint(certificates[0].der()))
}

fn identity(cert: &Path, args: &TlsArgs) -> Result<Arc<pki::Identity>, Failure> {
    let password = tool_support::read_password(args.key_password_file.as_deref())?;
    let password = password.as_ref().map(|text| text.as_str());
    let identity =
        pki::Identity::load(cert, args.key.as_deref(), password).map_err(Failure::usage)?;
    identity.warnings().iter().for_each(warn);
    Ok(Arc::new(identity))
}

fn http(args: &HttpArgs) -> HttpOptions {
    HttpOptions {
        version: args.http_version,
        head: args.method == http::Method::HEAD,
        headers: args.header.iter().cloned().collect(),
        fetches_per_connection: if args.keep_alive {
            u64::MAX
        } else {
            args.requests_per_connection
        },
        body_check: args.checksum.then_some(BodyCheck::Checksum),
        throttle: args.throttle,
    }
}

fn network(args: &NetworkArgs) -> Result<NetworkOptions, Failure> {
    let mut sources = args.source.clone();
    if let Some(path) = &args.source_file {
        for line in urls::read_list(path, "address")? {
            sources.push(values::ip(&line.text).map_err(|error| line.blame(error))?);
        }
    }
    Ok(NetworkOptions {
        connect_to: args.connect_to,
        resolve: args.resolve.clone(),
        ipv6: args.ipv6,
        sources,
        proxy: args.proxy.clone(),
        emulated: args.emulated.clone().map(|network| Emulated {
            network,
            testbed: None,
        }),
    })
}

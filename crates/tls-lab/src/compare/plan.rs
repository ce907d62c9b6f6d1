//! The cells of a comparison: the user's own, and those that the model needs.

use std::sync::Arc;

use loadgen::{Reuse, ServerCpu, Trust, Url};
use tool_support::{Failure, process_cpu_time};

use super::matrix::{self, product};
use super::options::{Options, Switch};
use crate::results::{Calibration, Comparison, Workload, alone_id};
use crate::rig::{Content, Fetch, Job, Load, Remote, Setup};

const MOST_CELLS: usize = 1000;
const USUAL_SIZE: u64 = 30 << 10;
/// Large enough for the cost of the bytes to stand out from the noise.
const CALIBRATION_SIZE: u64 = 128 << 10;
const SIZE: &str = "{size}";

pub(super) fn plan(options: &Options) -> Result<(Comparison, Vec<Job>), Failure> {
    let remote = remote(options)?.map(Arc::new);
    let sizes = sizes(options, remote.as_deref())?;
    let choices = matrix::choices(options)?;
    let reuses = if options.reuse.is_empty() {
        vec![Reuse::NONE]
    } else {
        options.reuse.clone()
    };
    if choices
        .len()
        .saturating_mul(reuses.len().saturating_mul(sizes.len()).saturating_add(5))
        > MOST_CELLS
    {
        return Err(Failure::usage(format!(
            "the matrix has over {MOST_CELLS} cells; shorten its lists"
        )));
    }
    let asked = distinct(product(&reuses, &sizes));
    let has_every_size = options.url.as_ref().is_none_or(|url| !url.contains(SIZE));
    let (calibration, needed) = calibrate(&sizes, has_every_size)?;
    let cells = distinct([asked.clone(), needed].concat());

    let fetch = |setup: Setup, (reuse, size): (Reuse, Option<u64>)| {
        let usual = Fetch::new(setup, Content::File(size.unwrap_or(0)));
        let load = options
            .parallel
            .map_or(usual.load.clone(), Load::Saturating);
        Fetch {
            reuse,
            load,
            remote: remote.clone(),
            ..usual
        }
    };
    let mut jobs = Vec::new();
    for &cell in &cells {
        jobs.extend(
            choices
                .iter()
                .map(|(name, setup)| Job::fetch(workload(cell).id(name), fetch(*setup, cell))),
        );
    }
    for (name, setup) in &choices {
        jobs.push(Job::fetch(
            alone_id(name),
            Fetch {
                load: Load::OneUser,
                ..fetch(*setup, (Reuse::NONE, sizes[0]))
            },
        ));
    }
    let comparison = Comparison {
        url: options.url.clone(),
        choices: choices.into_iter().map(|(name, _)| name).collect(),
        workloads: asked.into_iter().map(workload).collect(),
        calibration,
        parallel: options.parallel,
        reads_cpu: remote.as_ref().is_none_or(|remote| remote.cpu.is_some()),
        rate: options.rate.unwrap_or(10_000.0),
    };
    Ok((comparison, jobs))
}

type Point = (Reuse, Option<u64>);

fn workload((reuse, size): Point) -> Workload {
    Workload {
        reuse: reuse.share(),
        size,
    }
}

fn distinct(points: Vec<Point>) -> Vec<Point> {
    let mut kept: Vec<Point> = Vec::new();
    for point in points {
        if kept
            .iter()
            .all(|known| workload(*known).id("") != workload(point).id(""))
        {
            kept.push(point);
        }
    }
    kept
}

/// On somebody else's pages, only the sizes that they named can be counted on.
fn calibrate(
    sizes: &[Option<u64>],
    has_every_size: bool,
) -> Result<(Calibration, Vec<Point>), Failure> {
    let (least, most) = (
        sizes.iter().flatten().min().copied(),
        sizes.iter().flatten().max().copied(),
    );
    let (small, middle, large) = match most {
        Some(most) if has_every_size => {
            (Some(0), Some(USUAL_SIZE), Some(most.max(CALIBRATION_SIZE)))
        }
        _ => (least, sizes[sizes.len() / 2], most.filter(|_| most > least)),
    };
    let (half, all) = (Reuse::new(1, 2)?, Reuse::new(1, 1)?);
    let (full, resumed, held_out) = ((Reuse::NONE, small), (all, small), (half, middle));
    let large = large.map(|size| (all, Some(size)));
    let calibration = Calibration {
        full: workload(full),
        resumed: workload(resumed),
        large: large.map(workload),
        held_out: workload(held_out),
    };
    Ok((
        calibration,
        [full, resumed, held_out].into_iter().chain(large).collect(),
    ))
}

fn sizes(options: &Options, remote: Option<&Remote>) -> Result<Vec<Option<u64>>, Failure> {
    let is_fixed = remote.is_some_and(|remote| !remote.url.contains(SIZE));
    match (is_fixed, options.size.as_slice()) {
        (true, []) => Ok(vec![None]),
        (true, _) => Err(Failure::usage(
            "--size needs {size} in the URL, or a URL without a path",
        )),
        (false, []) => Ok(vec![Some(USUAL_SIZE)]),
        (false, sizes) => Ok(sizes.iter().copied().map(Some).collect()),
    }
}

fn remote(options: &Options) -> Result<Option<Remote>, Failure> {
    let Some(text) = &options.url else {
        let has_files = options.cacert.is_some() || options.cert.is_some() || options.key.is_some();
        let has_cpu = options.server_pid.is_some() || options.server_metrics.is_some();
        return match has_files || has_cpu || options.insecure {
            true => Err(Failure::usage(
                "--cacert, --insecure, --cert, --key and --server-* are about your own server; give its URL",
            )),
            false => Ok(None),
        };
    };
    let url = text.replace(SIZE, "0").parse::<Url>()?.to_string();
    let Some(rest) = url.strip_prefix("https://") else {
        return Err(Failure::usage(format!(
            "{text} has no TLS to compare; give an https:// URL"
        )));
    };
    let has_path = rest
        .split_once('/')
        .is_some_and(|(_, path)| !path.is_empty());
    let wants_bytes = !has_path && !options.size.is_empty();
    Ok(Some(Remote {
        url: if wants_bytes {
            format!("{}/bytes/{SIZE}", text.trim_end_matches('/'))
        } else {
            text.clone()
        },
        trust: trust(options)?,
        identity: identity(options)?,
        cpu: server_cpu(options)?,
        legacy: options.legacy,
    }))
}

fn trust(options: &Options) -> Result<Trust, Failure> {
    match (&options.cacert, options.insecure) {
        (Some(_), true) => Err(Failure::usage("give --cacert or --insecure, not both")),
        (Some(path), false) => {
            let roots = pki::load_certificates(path).map_err(Failure::usage)?;
            Ok(Trust::Roots(
                roots.iter().map(|root| root.der().clone()).collect(),
            ))
        }
        (None, true) => Ok(Trust::Any),
        (None, false) => Ok(Trust::System),
    }
}

fn identity(options: &Options) -> Result<Option<Arc<pki::Identity>>, Failure> {
    match &options.cert {
        Some(cert) => {
            let identity =
                pki::Identity::load(cert, options.key.as_deref(), None).map_err(Failure::usage)?;
            Ok(Some(Arc::new(identity)))
        }
        None if options.key.is_some() || options.client_cert.contains(&Switch::On) => {
            Err(Failure::usage(
                "a client certificate for your server has to come from its CA; give --cert",
            ))
        }
        None => Ok(None),
    }
}

fn server_cpu(options: &Options) -> Result<Option<ServerCpu>, Failure> {
    match (options.server_pid, &options.server_metrics) {
        (Some(_), Some(_)) => Err(Failure::usage(
            "give --server-pid or --server-metrics, not both",
        )),
        (Some(pid), None) => match process_cpu_time(pid) {
            Ok(_) => Ok(Some(ServerCpu::Pid(pid))),
            Err(error) => Err(Failure::usage(format!(
                "cannot read the CPU time of --server-pid: {error}"
            ))),
        },
        (None, Some(url)) => Ok(Some(ServerCpu::Prometheus(url.parse()?))),
        (None, None) => Ok(None),
    }
}

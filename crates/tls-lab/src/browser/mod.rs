//! `tls-lab browser`: times handshakes from inside a browser.
//!
//! One port serves a page over plain HTTP, so that the browser's first TLS connection is a measured
//! one. Each configuration has a port of its own. The page posts its times back after every round.

mod chromium;
mod matrix;
mod report;
mod round;
mod site;

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tool_support::{Failure, Outcome, note, warn};

use self::chromium::Chromium;
use self::matrix::{Matrix, Port};
pub(crate) use self::report::page;
use self::round::Batch;
use crate::results::{Cell, Kind, Results, Settings};
use crate::rig::{Delivery, Store};

const HEADLESS_VISITS: u32 = 3;
/// How long a headless browser may take over starting, or over one round.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Drive a Chromium found on PATH instead of waiting for a visitor
    #[arg(long)]
    headless: bool,
    /// The Chromium, Chrome or Edge to drive
    #[arg(long, value_name = "PROGRAM", requires = "headless")]
    chromium: Option<PathBuf>,
    /// Folder for report.html, results.json and results.csv
    #[arg(long, value_name = "DIR", default_value = "browser-report")]
    out: PathBuf,
    /// Warm connections to each configuration in one visit
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    rounds: u32,
    /// Stop after this many visits [default: 3 with --headless, otherwise at Ctrl-C]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    visits: Option<u32>,
    /// Address of the page. Each configuration takes a free port on the same address
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Name or address by which browsers reach this machine [default: that of --listen]
    #[arg(long, value_name = "NAME", conflicts_with = "headless")]
    host: Option<String>,
    #[command(flatten)]
    matrix: matrix::Args,
    #[command(flatten)]
    delivery: Delivery,
}

pub(crate) fn run(args: Args) -> Outcome {
    let program = (args.headless).then(|| chromium::find(args.chromium.as_deref()));
    let program = program.transpose()?;
    let host = args.host()?;
    let keys = tempfile::tempdir().map_err(Failure::usage)?;
    let matrix = Matrix::new(&args.matrix, &host, keys.path())?;
    let (sender, batches) = mpsc::channel(64);
    let (port, _servers) = site::start(&args, &host, &matrix, sender)?;
    let mut results = Results::new(Kind::Browser, Settings::default());
    let outputs = &mut args.delivery.outputs(&args.matrix.inputs());
    let store = args
        .delivery
        .claim(outputs, Some(&args.out), Kind::Browser)?;
    store.begin(&mut results, true)?;
    if !results.machine.optimised {
        warn("this is a debug build, whose servers are slow; build with --release to measure");
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let outcome = runtime.map_err(Failure::usage)?.block_on(async {
        let listen_for = |kind| signal(kind).map_err(Failure::usage);
        let mut session = Session {
            args: &args,
            matrix: &matrix,
            url: match host.parse::<IpAddr>() {
                Ok(ip) => format!("http://{}/", SocketAddr::new(ip, port)),
                Err(_) => format!("http://{host}:{port}/"),
            },
            batches,
            stop_signals: [
                listen_for(SignalKind::interrupt())?,
                listen_for(SignalKind::terminate())?,
            ],
            results: &mut results,
        };
        match &program {
            Some(program) => session.drive(program, &host).await,
            None => session.await_visitors(&store).await,
        }
    });
    if results.cells.iter().map(Cell::connections).sum::<usize>() == 0 {
        return outcome.and(Err(Failure::failed(
            "no browser completed a connection; check that it trusts the certificates",
        )));
    }
    results.complete = outcome.is_ok();
    let page = page(&results);
    outcome.and(store.close(&results, &page.to_html(), &page.to_text()))
}

impl Args {
    fn host(&self) -> Result<String, Failure> {
        match (&self.host, self.listen.ip()) {
            (Some(host), _) => Ok(host.trim_matches(['[', ']']).to_ascii_lowercase()),
            (None, ip) if !ip.is_unspecified() => Ok(ip.to_string()),
            _ => Err(Failure::usage(
                "--listen names every address; say with --host which one browsers will use",
            )),
        }
    }
}

struct Session<'a> {
    args: &'a Args,
    matrix: &'a Matrix,
    url: String,
    batches: mpsc::Receiver<(String, Batch)>,
    stop_signals: [Signal; 2],
    results: &'a mut Results,
}

enum Event {
    Round,
    VisitEnded,
    Stop,
}

impl Session<'_> {
    async fn await_visitors(&mut self, store: &Store) -> Outcome {
        note(format_args!(
            "open {} in each browser; Ctrl-C ends the run",
            self.url
        ));
        for root in &self.matrix.roots {
            note(format_args!(
                "the browser must trust {}",
                root.ca_path().display()
            ));
        }
        while self.args.visits != Some(self.visits() as u32) {
            match self.next_event().await {
                Event::Round => {}
                Event::Stop => break,
                Event::VisitEnded => {
                    note(format_args!("visit {} has ended", self.visits()));
                    store.publish(self.results, &page(self.results).to_html())?;
                }
            }
        }
        Ok(())
    }

    /// Each visit has a new profile, so that its first connections are cold.
    async fn drive(&mut self, program: &Path, host: &str) -> Outcome {
        let visits = self.args.visits.unwrap_or(HEADLESS_VISITS) as usize;
        for visit in 1..=visits {
            note(format_args!("visit {visit} of {visits}"));
            let mut browser = Chromium::start(program, &self.url, host, self.matrix)?;
            self.results.chains_unverified = !browser.verifies_chains();
            let mut last_heard = Instant::now();
            while last_heard.elapsed() < PATIENCE && self.visits() < visit {
                tokio::select! {
                    event = self.next_event() => match event {
                        Event::Stop => return Ok(()),
                        _ => last_heard = Instant::now(),
                    },
                    () = sleep(Duration::from_millis(500)) => browser.check_running()?,
                }
            }
            if self.visits() < visit {
                return Err(browser.failure(&format!("sent nothing for {PATIENCE:?}")));
            }
        }
        Ok(())
    }

    async fn next_event(&mut self) -> Event {
        let [interrupt, terminate] = &mut self.stop_signals;
        let received = tokio::select! {
            received = self.batches.recv() => received,
            _ = interrupt.recv() => None,
            _ = terminate.recv() => None,
        };
        let Some((browser, batch)) = received else {
            return Event::Stop;
        };
        let all: Vec<_> = self.matrix.ports.iter().map(Port::configuration).collect();
        if !batch.add_to(self.results, &browser, &all) {
            warn("the limit on samples has been reached, so the run ends here");
            Event::Stop
        } else if batch.last {
            Event::VisitEnded
        } else {
            Event::Round
        }
    }

    /// Each visit is one repeat of the experiment.
    fn visits(&self) -> usize {
        self.results.settings.repeats
    }
}

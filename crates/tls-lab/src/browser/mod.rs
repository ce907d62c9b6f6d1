//! `tls-lab browser`: times handshakes from inside a browser.
//!
//! One port serves a page over plain HTTP, so that the browser's first TLS connection is a measured
//! one. Each configuration has a port of its own. The page posts its times back after every round.

mod chromium;
mod matrix;
mod report;
mod results;
mod serve;

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tool_support::{
    Failure, Outcome, check_writable, note, print, warn, write_atomically, write_json,
};

use self::chromium::Chromium;
use self::matrix::Matrix;
pub(crate) use self::report::from_json as report_from_json;
use self::results::{Batch, Results};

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
    /// Also write the result as JSON; - makes it the only output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Outcome {
    let program = args
        .headless
        .then(|| chromium::find(args.chromium.as_deref()));
    let program = program.transpose()?;
    let host = args.host()?;
    let matrix = Matrix::new(&args.matrix, &host)?;
    std::fs::create_dir_all(&args.out).map_err(|error| {
        Failure::usage(format!(
            "cannot create the folder {}: {error}",
            args.out.display()
        ))
    })?;
    check_writable(args.out.join("report.html"))?;
    args.json.iter().try_for_each(check_writable)?;
    if cfg!(debug_assertions) {
        warn("this is a debug build, whose servers are slow; build with --release to measure");
    }
    // The servers run on a worker, so that writing the report never delays a handshake.
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_all().build();
    runtime.map_err(Failure::usage)?.block_on(async {
        let mut session = Session::start(&args, matrix, host).await?;
        let outcome = match &program {
            Some(program) => session.drive(program).await,
            None => session.await_visitors().await,
        };
        outcome.and(session.finish())
    })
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
    matrix: Arc<Matrix>,
    host: String,
    url: String,
    batches: mpsc::Receiver<(String, Batch)>,
    stop_signals: [Signal; 2],
    results: Results,
}

enum Event {
    Round,
    VisitEnded,
    Stop,
}

impl<'a> Session<'a> {
    async fn start(args: &'a Args, matrix: Matrix, host: String) -> Result<Self, Failure> {
        let listen_for = |kind| signal(kind).map_err(Failure::usage);
        let matrix = Arc::new(matrix);
        let (port, batches) = serve::start(args.listen, &host, &matrix, args.rounds).await?;
        Ok(Self {
            args,
            url: match host.parse::<IpAddr>() {
                Ok(ip) => format!("http://{}/", SocketAddr::new(ip, port)),
                Err(_) => format!("http://{host}:{port}/"),
            },
            host,
            batches,
            stop_signals: [
                listen_for(SignalKind::interrupt())?,
                listen_for(SignalKind::terminate())?,
            ],
            results: Results::new(matrix.ports.iter().map(|port| port.facts.clone())),
            matrix,
        })
    }

    async fn await_visitors(&mut self) -> Outcome {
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
        while self.args.visits != Some(self.results.visits) {
            match self.next_event().await {
                Event::Round => {}
                Event::Stop => break,
                Event::VisitEnded => {
                    note(format_args!("visit {} has ended", self.results.visits));
                    self.save()?;
                }
            }
        }
        Ok(())
    }

    /// Each visit has a new profile, so that its first connections are cold.
    async fn drive(&mut self, program: &Path) -> Outcome {
        let visits = self.args.visits.unwrap_or(HEADLESS_VISITS);
        for visit in 1..=visits {
            note(format_args!("visit {visit} of {visits}"));
            let mut browser = Chromium::start(program, &self.url, &self.host, &self.matrix)?;
            self.results.chains_verified = browser.verifies_chains();
            let mut last_heard = Instant::now();
            while last_heard.elapsed() < PATIENCE && self.results.visits < visit {
                tokio::select! {
                    event = self.next_event() => match event {
                        Event::Stop => return Ok(()),
                        _ => last_heard = Instant::now(),
                    },
                    () = sleep(Duration::from_millis(500)) => browser.check_running()?,
                }
            }
            if self.results.visits < visit {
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
        if !self.results.add(&browser, &batch) {
            warn("the limit on samples has been reached, so the run ends here");
            Event::Stop
        } else if batch.last {
            Event::VisitEnded
        } else {
            Event::Round
        }
    }

    fn save(&self) -> Outcome {
        if self.results.is_empty() {
            return Ok(());
        }
        let path = |name| self.args.out.join(name);
        write_json(path("results.json"), &self.results)?;
        write_atomically(path("results.csv"), report::csv(&self.results))?;
        write_atomically(path("report.html"), report::page(&self.results).to_html())
    }

    fn finish(&self) -> Outcome {
        if self.results.is_empty() {
            return Err(Failure::failed(
                "no browser completed a connection; check that it trusts the certificates",
            ));
        }
        self.save()?;
        if let Some(path) = &self.args.json {
            write_json(path, &self.results)?;
        }
        if self.args.json.as_deref() != Some(Path::new("-")) {
            print(report::text(&self.results))?;
        }
        note(format_args!(
            "wrote {}",
            self.args.out.join("report.html").display()
        ));
        Ok(())
    }
}

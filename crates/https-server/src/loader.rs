//! From settings to what the workers serve: at the start, when told to, and when files change.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tool_support::{OutputKind, Outputs, note, warn};

use crate::access_log::{ACCESS_LOG, AccessLog};
use crate::error::{Error, ErrorKind};
use crate::metrics::Metrics;
use crate::settings::{Names, Settings};
use crate::setup::{Current, Setup};
use crate::site::{FileVersion, Site, Store};
use crate::tls::{self, Tls};

/// Polling sees what change notices miss: a swapped symlink, a network file system.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Everything that a running server was made from.
pub(crate) struct Loader {
    settings: Settings,
    pub(crate) tls: Tls,
    pub(crate) store: Arc<Store>,
    pub(crate) current: Arc<Current>,
    metrics: Arc<Metrics>,
    /// The TLS files as they were just before they were last read.
    stamps: Stamps,
}

impl Loader {
    pub(crate) fn new(settings: &Settings, metrics: Arc<Metrics>) -> Result<Self, Error> {
        settings.validate()?;
        claim_logs(settings)?;
        let (store, stamps) = (
            Arc::new(Store::new(settings.limits.cache_size)),
            Stamps::of(settings.tls_files()),
        );
        let sites = Site::all(settings, &store)?.into();
        let tls = Tls::load(settings)?;
        store
            .secrets
            .learn(settings, tls.ca_path(), tls::key_log_path().as_deref());
        metrics.set_certificates(tls.expiries());
        let setup = Setup {
            names: Arc::new(Names::new(&settings.sites)?),
            sites,
            demands: tls.demands(),
            limits: settings.limits.clone(),
            log: open_log(settings, &metrics)?,
        };
        Ok(Self {
            settings: settings.clone(),
            current: Arc::new(Current::new(setup)),
            tls,
            store,
            metrics,
            stamps,
        })
    }

    /// Does all that a start does short of listening and creating files, and returns the warnings.
    pub(crate) fn check(settings: &Settings) -> Result<Vec<String>, Error> {
        claim_logs(settings)?;
        let mut settings = settings.clone();
        let future_keys = settings.tls.ticket_keys.take_if(|path| !path.exists());
        let future_log = settings
            .operation
            .access_log
            .take_if(|path| !path.is_file());
        for (setting, path) in [("ticket-keys", future_keys), ("access-log", future_log)] {
            let claim = |path| Outputs::default().claim(path, OutputKind::irreplaceable("file"));
            path.map(claim)
                .transpose()
                .map_err(|failure| Error::file(setting, failure))?;
        }
        Ok(Self::new(&settings, Arc::new(Metrics::new(0)))?.warnings())
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let open_metrics = self
            .settings
            .operation
            .metrics
            .filter(|address| !address.ip().is_loopback());
        let mut warnings = self.tls.warnings(&self.settings);
        warnings.extend(open_metrics.map(|address| {
            format!("--metrics: anyone who can reach {address} can read the counters and the sites' names")
        }));
        warnings
    }

    /// Puts `next` in force, or on an error changes nothing. Returns what was left as it was: the
    /// settings that need a restart, and the files that no longer load.
    pub(crate) fn apply(&mut self, mut next: Settings) -> Result<Vec<Error>, Error> {
        let fixed = next.keep_fixed(&self.settings);
        next.validate()?;
        let (old, new) = (&self.settings.operation, &next.operation);
        let log = match (&old.access_log, old.log_format) == (&new.access_log, new.log_format) {
            true => self.current.get().log.clone(),
            false => claim_logs(&next).and_then(|()| open_log(&next, &self.metrics))?,
        };
        let setup = Setup {
            names: Arc::new(Names::new(&next.sites)?),
            sites: Site::all(&next, &self.store)?.into(),
            demands: Vec::new(),
            limits: next.limits.clone(),
            log,
        };
        let mut left = self.install(next, setup)?;
        left.extend(fixed.into_iter().map(|flag| {
            Error::new(
                ErrorKind::Restart,
                format!("`{flag}` has changed, which takes a restart"),
            )
            .at(flag)
        }));
        Ok(left)
    }

    fn install(&mut self, settings: Settings, mut setup: Setup) -> Result<Vec<Error>, Error> {
        let stamps = Stamps::of(settings.tls_files());
        let stale = self.tls.reload(&settings)?;
        self.store.secrets.learn(
            &settings,
            self.tls.ca_path(),
            tls::key_log_path().as_deref(),
        );
        self.metrics.set_certificates(self.tls.expiries());
        setup.demands = self.tls.demands();
        self.current.replace(setup);
        (self.settings, self.stamps) = (settings, stamps);
        Ok(stale)
    }

    /// The configuration file again. If it is bad, renewed certificates are taken all the same.
    fn reload_all(&mut self) {
        let next = self
            .settings
            .read_again()
            .unwrap_or_else(|| Ok(self.settings.clone()));
        let outcome = next.and_then(|next| {
            let located = |error| next.locate(error);
            let left = self.apply(next.clone()).map_err(located)?;
            Ok(left.into_iter().map(located).collect())
        });
        if outcome.is_err() {
            let _ = self.reload_files();
        }
        self.report("the settings and certificates", outcome);
    }

    fn reload_files(&mut self) -> Result<Vec<Error>, Error> {
        // Also after a failure, which would otherwise be repeated at every poll.
        self.stamps = Stamps::of(self.settings.tls_files());
        self.install(self.settings.clone(), (*self.current.get()).clone())
    }

    fn report(&self, what: &str, outcome: Result<Vec<Error>, Error>) {
        let problems = outcome.unwrap_or_else(|error| vec![error]);
        for problem in &problems {
            match problem.kind() {
                ErrorKind::Restart => warn(format!("{problem}; the rest is in force")),
                _ => warn(format!(
                    "reload failed, so the last good one stays in use: {problem}"
                )),
            }
        }
        if problems.is_empty() {
            note(format!("reloaded {what}"));
            self.metrics.reloads_done.add(1);
        } else {
            self.metrics.reloads_failed.add(1);
        }
    }
}

/// The loader, and the thread that reloads, which ends when this is dropped.
pub(crate) struct Reloader {
    loader: Arc<Mutex<Loader>>,
    requests: SyncSender<()>,
}

impl Reloader {
    pub(crate) fn spawn(loader: Loader) -> Result<Self, Error> {
        let loader = Arc::new(Mutex::new(loader));
        let ((requests, received), shared) = (mpsc::sync_channel(1), loader.clone());
        crate::spawn_thread("reload", move || watch(&shared, &received))?;
        Ok(Self { loader, requests })
    }

    pub(crate) fn request(&self) {
        // If one is waiting already, it will do for both.
        let _ = self.requests.try_send(());
    }

    pub(crate) fn loader(&self) -> MutexGuard<'_, Loader> {
        lock(&self.loader)
    }
}

fn watch(shared: &Mutex<Loader>, requests: &Receiver<()>) {
    let mut seen = lock(shared).stamps.clone();
    loop {
        let is_asked = match requests.recv_timeout(POLL_INTERVAL) {
            Ok(()) => true,
            Err(RecvTimeoutError::Timeout) => false,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let mut loader = lock(shared);
        let before = std::mem::replace(&mut seen, loader.stamps.renewed());
        // A renewal writes two files, so a change has to hold still for one interval.
        if !is_asked && (seen != before || seen == loader.stamps) {
            continue;
        }
        let known_warnings = loader.warnings();
        if is_asked {
            loader.reload_all();
        } else {
            // The ticket keys move forward every hour, which is no news.
            let is_routine = seen
                .changed_since(&loader.stamps)
                .eq(&loader.settings.tls.ticket_keys);
            let outcome = loader.reload_files();
            if !(is_routine && outcome.as_ref().is_ok_and(Vec::is_empty)) {
                loader.report("the certificates", outcome);
            }
        }
        loader
            .warnings()
            .iter()
            .filter(|one| !known_warnings.contains(one))
            .for_each(warn);
    }
}

fn lock(loader: &Mutex<Loader>) -> MutexGuard<'_, Loader> {
    loader.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What is enough to tell that files have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Stamps {
    files: Arc<[PathBuf]>,
    versions: Vec<Option<FileVersion>>,
}

impl Stamps {
    fn of(files: impl Into<Arc<[PathBuf]>>) -> Self {
        let files = files.into();
        // A pipe, such as /dev/stdin, can be read only once.
        let regular = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file);
        let versions = files
            .iter()
            .map(|path| regular(path).as_ref().map(FileVersion::of))
            .collect();
        Self { files, versions }
    }

    fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a PathBuf> {
        let versions = self.versions.iter().zip(&earlier.versions);
        (self.files.iter().zip(versions))
            .filter_map(|(file, (now, then))| (now != then).then_some(file))
    }

    fn renewed(&self) -> Self {
        Self::of(self.files.clone())
    }
}

/// A log is appended to, which would spoil a key, a page or this server's own configuration.
fn claim_logs(settings: &Settings) -> Result<(), Error> {
    let inputs = settings
        .tls_files()
        .into_iter()
        .chain(settings.config.clone());
    let mut outputs = Outputs::new(settings.operation.force, inputs);
    // Whoever started the server has chosen where these lead.
    let inherited = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    let mut claim = |path: Option<&Path>, kind| match path {
        Some(path) if !inherited.iter().any(|name| path.starts_with(name)) => {
            outputs.claim_log(path, kind)
        }
        _ => Ok(()),
    };
    claim(settings.operation.access_log.as_deref(), ACCESS_LOG)
        .map_err(|failure| Error::file("access-log", failure))?;
    claim(tls::key_log_path().as_deref(), tls::KEY_LOG)
        .map_err(|failure| Error::new(ErrorKind::File, format!("SSLKEYLOGFILE: {failure}")))
}

fn open_log(settings: &Settings, metrics: &Arc<Metrics>) -> Result<Option<AccessLog>, Error> {
    let open = |path| AccessLog::open(path, settings.operation.log_format, metrics.clone());
    settings
        .operation
        .access_log
        .as_deref()
        .map(open)
        .transpose()
}

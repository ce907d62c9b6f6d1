//! The folder in which a run keeps its results, so that it can go on after an interruption.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tool_support::{Failure, Outcome, note, read_text, write_json};

use crate::results::{Kind, LARGEST_RESULTS, Results, create_folder, write_files};

const RESULTS: &str = "results.json";
const PREVIOUS: &str = "results.previous.json";
/// Throwaway keys and pages. It is removed when the run ends.
const WORK: &str = ".tls-lab-work";

pub(crate) enum Store {
    Folder { path: PathBuf, _lock: File },
    Temporary(TempDir),
}

impl Store {
    /// Keeps nothing.
    pub(crate) fn temporary() -> Result<Self, Failure> {
        tempfile::tempdir().map(Self::Temporary).map_err(|error| {
            Failure::usage(format!(
                "cannot make a temporary folder: {error}; set TMPDIR"
            ))
        })
    }

    /// Opens `folder`. Unless `fresh`, an unfinished run like `results` takes its place. Any other
    /// earlier results are moved aside.
    pub(crate) fn open(folder: &Path, results: &mut Results, fresh: bool) -> Result<Self, Failure> {
        create_folder(folder)?;
        let store = Self::Folder {
            path: folder.into(),
            _lock: lock(folder)?,
        };
        let path = folder.join(RESULTS);
        match unfinished(&path, results).filter(|_| !fresh) {
            Some(saved) => {
                note(format_args!(
                    "going on with {}; --fresh starts again",
                    path.display()
                ));
                *results = saved;
            }
            None if path.is_file() => {
                let previous = folder.join(PREVIOUS);
                fs::rename(&path, &previous).map_err(|error| unusable(folder, error))?;
                note(format_args!(
                    "the earlier results are now {}",
                    previous.display()
                ));
            }
            None => {}
        }
        create_folder(&store.work_folder())?;
        store.save(results).map_err(Failure::usage)?;
        Ok(store)
    }

    pub(crate) fn work_folder(&self) -> PathBuf {
        match self {
            Self::Folder { path, .. } => path.join(WORK),
            Self::Temporary(folder) => folder.path().into(),
        }
    }

    pub(super) fn save(&self, results: &Results) -> Outcome {
        match self {
            Self::Folder { path, .. } => write_json(path.join(RESULTS), results),
            Self::Temporary(_) => Ok(()),
        }
    }

    /// Writes the report beside the results.
    pub(crate) fn close(self, results: &Results, html: String) -> Outcome {
        let Self::Folder { path, .. } = &self else {
            return Ok(());
        };
        // Nothing is lost if this fails.
        let _ = fs::remove_dir_all(self.work_folder());
        write_files(path, html, Some(results))
    }
}

fn unfinished(path: &Path, wanted: &Results) -> Option<Results> {
    let saved = Results::parse(&read_text(path, LARGEST_RESULTS).ok()?, path).ok()?;
    let is_alike = saved.kind == wanted.kind
        && saved.settings == wanted.settings
        && saved.machine == wanted.machine;
    // After a failed comparison the user changes their server, and its old samples with it.
    let is_stale = saved.kind == Kind::Compare && saved.failures().next().is_some();
    (is_alike && !saved.complete && !is_stale).then_some(saved)
}

fn lock(folder: &Path) -> Result<File, Failure> {
    let file = File::open(folder).map_err(|error| unusable(folder, error))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(unusable(folder, "another run is using it")),
        // Some file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

fn unusable(folder: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::usage(format!(
        "cannot use {}: {cause}; choose another --out",
        folder.display()
    ))
}

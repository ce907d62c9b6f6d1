//! Where a run keeps its results, so that it can go on after an interruption.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tool_support::{Failure, Outcome, Output, Outputs, note, print, read_text};

use crate::results::{Folder, Kind, LARGEST_RESULTS, Results};

/// Throwaway keys and pages. It is removed when the run ends.
const WORK: &str = ".tls-lab-work";

/// The flags that every measuring command has for its output.
#[derive(clap::Args)]
pub(crate) struct Delivery {
    /// Write the results to this file, or to stdout for -
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Replace files that are not earlier outputs of the same kind
    #[arg(long)]
    force: bool,
}

pub(crate) struct Store {
    folder: Option<Folder>,
    json: Option<Output>,
    work: PathBuf,
    _temporary: Option<TempDir>,
}

impl Delivery {
    pub(crate) fn outputs(&self, inputs: &[&Path]) -> Outputs {
        Outputs::new(self.force, inputs)
    }

    /// [`Self::claim`] and [`Store::begin`], for a command that has no other files.
    pub(crate) fn open(
        &self,
        out: Option<&Path>,
        results: &mut Results,
        fresh: bool,
    ) -> Result<Store, Failure> {
        let store = self.claim(&mut self.outputs(&[]), out, results.kind)?;
        store.begin(results, fresh)?;
        Ok(store)
    }

    /// Checks that the files in the folder `out`, and that of `--json`, may be written.
    pub(crate) fn claim(
        &self,
        outputs: &mut Outputs,
        out: Option<&Path>,
        kind: Kind,
    ) -> Result<Store, Failure> {
        let folder = out.map(|out| Folder::claim(out, outputs)).transpose()?;
        let saved_at = folder.as_ref().map(Folder::results_path);
        let json = self.json.as_deref().filter(|json| Some(*json) != saved_at);
        let json = json
            .map(|path| outputs.claim(path, kind.output()))
            .transpose()?;
        let (work, _temporary) = match out {
            Some(out) => (out.join(WORK), None),
            None => temporary().map(|made| (made.path().into(), Some(made)))?,
        };
        // Servers run in other folders.
        let work = std::path::absolute(work).map_err(Failure::usage)?;
        Ok(Store {
            folder,
            json,
            work,
            _temporary,
        })
    }
}

impl Store {
    /// Unless `fresh`, an unfinished run like `results` in the folder takes its place. Any other
    /// earlier results are moved aside.
    pub(crate) fn begin(&self, results: &mut Results, fresh: bool) -> Outcome {
        if let Some(folder) = &self.folder {
            let path = folder.results_path();
            match unfinished(path, results).filter(|_| !fresh) {
                Some(saved) => {
                    note(format_args!(
                        "going on with {}; --fresh starts again",
                        path.display()
                    ));
                    *results = saved;
                }
                None => folder.keep_earlier_results()?,
            }
        }
        let made = fs::create_dir_all(&self.work);
        made.map_err(|error| {
            Failure::usage(format!("cannot make {}: {error}", self.work.display()))
        })?;
        self.save(results).map_err(Failure::usage)
    }

    pub(crate) fn work_folder(&self) -> PathBuf {
        self.work.clone()
    }

    pub(crate) fn save(&self, results: &Results) -> Outcome {
        (self.folder.as_ref()).map_or(Ok(()), |folder| folder.save(results))
    }

    /// Writes the results and their report to the folder.
    pub(crate) fn publish(&self, results: &Results, html: &str) -> Outcome {
        self.save(results)?;
        (self.folder.as_ref()).map_or(Ok(()), |folder| folder.publish(html, &results.to_csv()))
    }

    /// Writes the report and `--json`, prints `summary` unless the JSON went to stdout, and gives
    /// the command's outcome.
    pub(crate) fn close(self, results: &Results, html: &str, summary: &str) -> Outcome {
        // Nothing is lost if this fails.
        let _ = fs::remove_dir_all(&self.work);
        self.publish(results, html)?;
        if let Some(json) = &self.json {
            json.write_json(results)?;
        }
        if !self.json.as_ref().is_some_and(Output::is_stdout) && !summary.is_empty() {
            print(summary.trim_end())?;
        }
        results.outcome()
    }
}

fn temporary() -> Result<TempDir, Failure> {
    let failed = |error| format!("cannot make a temporary folder: {error}; set TMPDIR");
    tempfile::tempdir().map_err(|error| Failure::usage(failed(error)))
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

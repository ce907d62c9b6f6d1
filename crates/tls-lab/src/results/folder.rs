//! The folder of `--out`. Whichever command writes to it, earlier results stay, and so does any
//! file that is not the lab's.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tool_support::{Failure, Outcome, Output, OutputKind, Outputs, note};

const RESULTS: &str = "results.json";

const JSON: OutputKind = OutputKind {
    name: "tls-lab result",
    is_earlier: |contents| Outline::of(contents).is_some(),
};
const CSV: OutputKind = OutputKind {
    name: "table of results",
    is_earlier: |contents| {
        let headers = [
            "cell,metric,mean,low,high,",
            "rank,host,address,versions,suites,",
            "browser,key_type,version,group,cache,",
        ];
        (headers.iter()).any(|header| contents.starts_with(header.as_bytes()))
    },
};
/// A report is known by its policy and by the first of its colours.
const HTML: OutputKind = OutputKind {
    name: "report",
    is_earlier: |contents| {
        let text = String::from_utf8_lossy(contents);
        let head = text.split("<body").next().unwrap_or_default();
        head.contains("\"default-src 'none'; style-src 'unsafe-inline'\"")
            && head.contains("--paper:")
    },
};

/// A folder that this run has to itself.
pub(crate) struct Folder {
    results: Output,
    report: Report,
    _lock: File,
}

/// `report.html` and `results.csv`, which can always be drawn again from the results.
pub(crate) struct Report {
    html: Output,
    csv: Output,
}

/// As much of any command's results as tells whose they are.
#[derive(Deserialize)]
pub(super) struct Outline {
    #[serde(rename = "schema")]
    _schema: u64,
    pub(super) kind: Option<String>,
    hosts: Option<serde::de::IgnoredAny>,
}

impl Outline {
    pub(super) fn of(json: &[u8]) -> Option<Self> {
        let outline = serde_json::from_slice::<Self>(json).ok();
        outline.filter(|outline| outline.kind.is_some() || outline.hosts.is_some())
    }
}

impl Folder {
    /// A report, wherever it is written.
    pub(crate) const PAGE: OutputKind = HTML;

    /// Makes the folder if need be, and checks that its three files may be written.
    pub(crate) fn claim(path: &Path, outputs: &mut Outputs) -> Result<Self, Failure> {
        Ok(Self {
            report: Report::claim(path, outputs)?,
            _lock: lock(path)?,
            results: outputs.claim(path.join(RESULTS), JSON)?,
        })
    }

    pub(crate) fn results_path(&self) -> &Path {
        self.results.path()
    }

    /// Clears the way for a new measurement. The latest earlier one is `results.previous.json`,
    /// and those before it are numbered from the oldest.
    pub(crate) fn keep_earlier_results(&self) -> Outcome {
        let path = self.results.path();
        if !fs::metadata(path).is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        let is_taken = |path: &PathBuf| path.symlink_metadata().is_ok();
        let rename = |from: &Path, to: &Path| fs::rename(from, to).map_err(|e| unusable(from, e));
        let previous = path.with_extension("previous.json");
        if is_taken(&previous) {
            let mut numbered = (1u32..).map(|n| path.with_extension(format!("previous.{n}.json")));
            if let Some(free) = numbered.find(|path| !is_taken(path)) {
                rename(&previous, &free)?;
            }
        }
        rename(path, &previous)?;
        note(format_args!(
            "the earlier results are now {}",
            previous.display()
        ));
        Ok(())
    }

    /// Writes `results.json`, any number of times.
    pub(crate) fn save(&self, results: &impl serde::Serialize) -> Outcome {
        self.results.write_json(results)
    }

    /// Writes `report.html` and `results.csv` without a word, while the run goes on.
    pub(crate) fn draft(&self, html: &str, csv: &[u8]) -> Outcome {
        self.report.csv.write(csv)?;
        self.report.html.write(html)
    }

    /// Writes `report.html` and `results.csv`.
    pub(crate) fn publish(&self, html: &str, csv: &[u8]) -> Outcome {
        self.report.write(html, Some(csv))
    }
}

impl Report {
    pub(crate) fn claim(folder: &Path, outputs: &mut Outputs) -> Result<Self, Failure> {
        Self::claim_with(folder, outputs, CSV)
    }

    /// For a report whose table is of another kind than the lab's.
    pub(crate) fn claim_with(
        folder: &Path,
        outputs: &mut Outputs,
        table: OutputKind,
    ) -> Result<Self, Failure> {
        fs::create_dir_all(folder).map_err(|error| unusable(folder, error))?;
        Ok(Self {
            html: outputs.claim(folder.join("report.html"), HTML)?,
            csv: outputs.claim(folder.join("results.csv"), table)?,
        })
    }

    pub(crate) fn write(&self, html: &str, csv: Option<&[u8]>) -> Outcome {
        csv.map_or(Ok(()), |csv| self.csv.write(csv))?;
        self.html.write(html)?;
        note(format_args!("wrote {}", self.html.path().display()));
        Ok(())
    }
}

fn lock(folder: &Path) -> Result<File, Failure> {
    let file = File::open(folder).map_err(|error| unusable(folder, error))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(unusable(folder, "another run is using it")),
        // Some file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    let path = path.display();
    Failure::usage(format!("cannot use {path}: {cause}; choose another --out"))
}

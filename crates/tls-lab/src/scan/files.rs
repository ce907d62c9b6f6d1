//! The files of a scan, which are kept up to date while it runs.

use std::fs;
use std::path::Path;

use tls_scan::Report;
use tool_support::{Failure, Outcome, Output, OutputKind, Outputs};

use super::{Args, csv, page};
use crate::results::Folder;

type Format = fn(&Report) -> Result<Vec<u8>, Failure>;

const JSON: OutputKind = OutputKind {
    name: "scan result",
    is_earlier: |contents| serde_json::from_slice::<Report>(contents).is_ok(),
};

pub(super) struct Files {
    files: Vec<File>,
    folder: Option<Folder>,
    is_folder_cleared: bool,
}

struct File {
    format: Format,
    output: Output,
    /// Where unfinished results go. A stream gets none, and an earlier result is not given up for them.
    draft: Option<Output>,
}

impl Files {
    pub(super) fn claim(args: &Args) -> Result<Self, Failure> {
        let mut outputs = Outputs::new(args.force, &args.hosts);
        let folder = args
            .out
            .as_ref()
            .map(|path| Folder::claim(path, &mut outputs));
        let folder = folder.transpose()?;
        let mut files = Vec::new();
        let named: [(_, _, Format); 3] = [
            (&args.json, JSON, json),
            (&args.csv, csv::HOSTS, |report| Ok(csv::hosts(report))),
            (&args.html, Folder::PAGE, |report| {
                Ok(page::of(report).to_html().into())
            }),
        ];
        for (path, kind, format) in named {
            let Some(path) = path else { continue };
            let output = outputs.claim(path, kind)?;
            let draft = match fs::metadata(path) {
                _ if output.is_stdout() => None,
                Ok(file) if !file.is_file() => None,
                Ok(file) if file.len() > 0 => Some(outputs.claim(draft_path(path), kind)?),
                _ => Some(output.clone()),
            };
            files.push(File {
                format,
                output,
                draft,
            });
        }
        if let Some(path) = &args.out {
            let output = outputs.claim(path.join("summary.csv"), csv::SUMMARY)?;
            files.push(File {
                format: |report| Ok(csv::summary(report)),
                draft: Some(output.clone()),
                output,
            });
        }
        Ok(Self {
            files,
            folder,
            is_folder_cleared: false,
        })
    }

    pub(super) fn has_stdout(&self) -> bool {
        self.files.iter().any(|file| file.output.is_stdout())
    }

    /// One file that cannot be written does not cost the others.
    pub(super) fn write(&mut self, report: &Report) -> Outcome {
        let first = self.write_folder(report);
        (self.files.iter().map(|file| file.write(report))).fold(first, Result::and)
    }

    fn write_folder(&mut self, report: &Report) -> Outcome {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        if !self.is_folder_cleared {
            folder.keep_earlier_results()?;
            self.is_folder_cleared = true;
        }
        folder.save(report)?;
        let (html, csv) = (page::of(report).to_html(), csv::hosts(report));
        match report.complete {
            true => folder.publish(&html, &csv),
            false => folder.draft(&html, &csv),
        }
    }
}

impl File {
    fn write(&self, report: &Report) -> Outcome {
        if !report.complete {
            return (self.draft.iter()).try_for_each(|draft| draft.write((self.format)(report)?));
        }
        self.output.write((self.format)(report)?)?;
        if let Some(draft) = self
            .draft
            .as_ref()
            .filter(|draft| draft.path() != self.output.path())
        {
            // A short scan leaves none.
            let _ = fs::remove_file(draft.path());
        }
        Ok(())
    }
}

fn draft_path(path: &Path) -> impl AsRef<Path> {
    path.with_added_extension("unfinished")
}

fn json(report: &Report) -> Result<Vec<u8>, Failure> {
    let text = serde_json::to_string_pretty(report).map_err(Failure::failed)?;
    Ok((text + "\n").into())
}

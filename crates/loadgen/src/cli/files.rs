//! The files of `--json` and `--csv`, and which earlier ones they may replace.

use std::path::{Path, PathBuf};

use tool_support::{Failure, Outcome, Output, OutputKind, Outputs, note};

use super::args::OutputArgs;
use crate::{Saved, Shard};

const SHARD: &str = "{shard}";
const MAX_EARLIER_FILE: u64 = 256 << 20;

pub(super) struct ResultFiles {
    files: Vec<(Format, PathBuf)>,
    outputs: Outputs,
    author: Author,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    Csv,
}

/// Results by different authors are different kinds of file: neither replaces the other.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    WholeRun,
    Shard(u32),
}

impl ResultFiles {
    pub(super) fn claim<'p>(
        args: &OutputArgs,
        inputs: impl IntoIterator<Item = &'p PathBuf>,
        shard: Option<Shard>,
    ) -> Result<Self, Failure> {
        let named = [(Format::Json, &args.json), (Format::Csv, &args.csv)].into_iter();
        let files =
            named.filter_map(|(format, path)| Some((format, for_shard(path.as_ref()?, shard))));
        let files = Self {
            files: files.collect(),
            outputs: Outputs::new(args.force, inputs),
            author: Author::of(shard.map(Shard::index)),
        };
        if args.json.is_some() && args.json == args.csv {
            return Err(Failure::usage(
                "--json and --csv name the same place; give each its own",
            ));
        }
        files.claims().try_for_each(|(_, claim)| claim.map(drop))?;
        Ok(files)
    }

    pub(super) fn takes_stdout(&self) -> bool {
        self.files.iter().any(|(_, path)| is_stdout(path))
    }

    /// Tries every file even if one fails. Each is claimed anew, since another shard may have
    /// taken its name during the run.
    pub(super) fn write(&self, results: &Saved) -> Outcome {
        let write = |(format, claim): (Format, Result<Output, Failure>)| {
            let file = claim.map_err(Failure::failed)?;
            match format {
                Format::Json => file.write_json(results),
                Format::Csv => file.write(results.to_csv()),
            }
        };
        Vec::from_iter(self.claims().map(write))
            .into_iter()
            .collect()
    }

    fn claims(&self) -> impl Iterator<Item = (Format, Result<Output, Failure>)> {
        let mut outputs = self.outputs.clone();
        self.files.iter().map(move |(format, path)| {
            let name = match self.author {
                Author::WholeRun => "result",
                Author::Shard(_) => "shard's result",
            };
            let earlier = path
                .is_file()
                .then(|| file_io::read(path, MAX_EARLIER_FILE).ok());
            let is_ours = earlier
                .flatten()
                .and_then(|earlier| format.author(&earlier))
                == Some(self.author);
            let kind = match is_ours {
                true => OutputKind {
                    name,
                    is_earlier: |_| true,
                },
                false => OutputKind::irreplaceable(name),
            };
            (*format, outputs.claim(path, kind))
        })
    }
}

impl Format {
    /// None if `contents` are not a result in this format.
    fn author(self, contents: &[u8]) -> Option<Author> {
        let text = file_io::decode(contents)?;
        let shard = match self {
            Self::Json => Saved::parse(&text).ok()?.runs[0]
                .lone_shard()
                .map(Shard::index),
            Self::Csv => {
                let mut rows = csv::Reader::from_reader(text.as_bytes());
                let titles = rows.headers().ok()?.clone();
                if !titles
                    .iter()
                    .take(4)
                    .eq(["schema", "url", "size", "parallel"])
                {
                    return None;
                }
                let column = titles.iter().position(|title| title == "shard");
                let row = rows.records().next()?.ok()?;
                column.and_then(|column| row.get(column)?.parse().ok())
            }
        };
        Some(Author::of(shard))
    }
}

impl Author {
    fn of(shard: Option<u32>) -> Self {
        shard.map_or(Self::WholeRun, Self::Shard)
    }
}

fn for_shard(path: &Path, shard: Option<Shard>) -> PathBuf {
    if let Some(name) = path.to_str().filter(|name| name.contains(SHARD)) {
        let index = shard.map_or(0, Shard::index);
        return name.replace(SHARD, &index.to_string()).into();
    }
    if shard.is_some() && !is_stdout(path) {
        note(format!(
            "shards that share a folder need a file each; {SHARD} in a name is the shard's number"
        ));
    }
    path.to_owned()
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

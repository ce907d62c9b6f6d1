//! The one rule for every file that a command writes: without `--force`, it replaces no key, none
//! of its own inputs, and nothing but an earlier output of the same kind.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use file_io::{Access, Error, Existing, StagedFile};
use zeroize::Zeroizing;

use crate::text::write_stdout;
use crate::{Failure, Outcome};

/// No command writes more than this in one piece.
const LARGEST_OUTPUT: u64 = 256 << 20;
/// Enough of a log to hold its first line.
const LOG_HEAD: u64 = 128 << 10;

/// What a command writes, and how to know an earlier one.
#[derive(Clone, Copy, Debug)]
pub struct OutputKind {
    /// What users call it, with no article: "loadgen result".
    pub name: &'static str,
    /// Whether a file with these contents may be replaced. For a log, these are its first 128 KiB.
    pub is_earlier: fn(&[u8]) -> bool,
}

impl OutputKind {
    /// An output that only `--force` may replace, such as a key or a user's own content.
    pub const fn irreplaceable(name: &'static str) -> Self {
        Self {
            name,
            is_earlier: |_| false,
        }
    }
}

/// The files that one run of a command reads and writes.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    force: bool,
    inputs: Vec<Place>,
    claimed: Vec<Place>,
}

impl Outputs {
    /// `inputs` are all the files that the command reads.
    pub fn new(force: bool, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let inputs = inputs.into_iter().map(|path| Place::of(path.as_ref()));
        Self {
            force,
            inputs: inputs.collect(),
            claimed: Vec::new(),
        }
    }

    /// Tells before the work starts whether `path` may and can be written. `-` is stdout.
    pub fn claim(&mut self, path: impl AsRef<Path>, kind: OutputKind) -> Result<Output, Failure> {
        let output = self.admit(path.as_ref(), kind, LARGEST_OUTPUT)?;
        if !is_stream(&output.path) {
            StagedFile::new(&output.path, &[], Access::Private)?;
        }
        Ok(output)
    }

    /// Tells whether the caller may append to `path`.
    pub fn claim_log(&mut self, path: impl AsRef<Path>, kind: OutputKind) -> Outcome {
        self.admit(path.as_ref(), kind, LOG_HEAD).map(drop)
    }

    fn admit(&mut self, path: &Path, kind: OutputKind, looks_at: u64) -> Result<Output, Failure> {
        let output = Output {
            path: path.to_owned(),
            kind,
            force: self.force,
        };
        if is_stream(path) {
            return Ok(output);
        }
        let place = Place::of(path);
        if self.claimed.contains(&place) {
            let path = path.display();
            return Err(Failure::usage(format!(
                "{path} is named for two outputs; give each its own file"
            )));
        }
        if !self.force && self.inputs.contains(&place) {
            return Err(output.refusal("is also an input of this command"));
        }
        output.check_contents(looks_at)?;
        self.claimed.push(place);
        Ok(output)
    }
}

/// A file that the command may write, any number of times.
#[derive(Clone, Debug)]
pub struct Output {
    path: PathBuf,
    kind: OutputKind,
    force: bool,
}

impl Output {
    /// The name that was claimed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether this is `-`.
    pub fn is_stdout(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Replaces the file in one step, so that a failure leaves the old one whole.
    pub fn write(&self, contents: impl AsRef<[u8]>) -> Outcome {
        write_together(&[(self, contents.as_ref(), Access::Public)])
    }

    /// Writes `value` as indented JSON.
    pub fn write_json(&self, value: &impl serde::Serialize) -> Outcome {
        self.write(serde_json::to_string_pretty(value).map_err(Failure::failed)? + "\n")
    }

    fn check_contents(&self, looks_at: u64) -> Result<Existing, Failure> {
        let metadata = match fs::metadata(&self.path) {
            Ok(metadata) => metadata,
            Err(_) if !self.path.is_symlink() => return Ok(Existing::Keep),
            Err(_) if self.force => return Ok(Existing::Replace),
            Err(_) => return Err(self.refusal("is a link to nothing")),
        };
        if !metadata.is_file() {
            let cause = io::Error::other("it is not a regular file");
            return Err(Error::Write(self.path.clone(), cause).into());
        }
        // An empty file, as `mktemp` leaves, holds nothing to lose.
        if self.force || metadata.len() == 0 {
            return Ok(Existing::Replace);
        }
        let contents = head(&self.path, metadata.len().min(looks_at))
            .map_err(|error| self.refusal(&format!("exists and cannot be read ({error})")))?;
        if holds_private_key(&contents) {
            Err(self.refusal("already exists and holds a private key"))
        } else if (self.kind.is_earlier)(&contents) {
            Ok(Existing::Replace)
        } else {
            let name = self.kind.name;
            Err(self.refusal(&format!("already exists, and this {name} would destroy it")))
        }
    }

    fn refusal(&self, reason: &str) -> Failure {
        let path = self.path.display();
        Failure::usage(format!(
            "{path} {reason}; name another file for the output, or add --force to replace it"
        ))
    }
}

/// Writes files that belong together: all are complete on disk before any gets its name.
pub fn write_together(files: &[(&Output, &[u8], Access)]) -> Outcome {
    let mut staged = Vec::new();
    for &(output, contents, access) in files {
        let path = output.path();
        if output.is_stdout() {
            write_stdout(contents)?;
        } else if is_stream(path) {
            fs::write(path, contents)
                .map_err(|error| Failure::failed(Error::Write(path.to_owned(), error)))?;
        } else {
            // Something else may have taken the name during a long run.
            let existing = output.check_contents(LARGEST_OUTPUT)?;
            let file = StagedFile::new(path, contents, access).map_err(Failure::failed)?;
            staged.push((file, existing));
        }
    }
    (staged.into_iter())
        .try_for_each(|(file, existing)| file.commit(existing))
        .map_err(Failure::failed)
}

/// A file under whatever name or link it is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    File { device: u64, inode: u64 },
    Vacant(PathBuf),
}

impl Place {
    fn of(path: &Path) -> Self {
        let found = |metadata: Metadata| Self::File {
            device: metadata.dev(),
            inode: metadata.ino(),
        };
        let resolved = || {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        let vacant = |_| Self::Vacant(resolved().unwrap_or_else(|| path.to_owned()));
        fs::metadata(path).map_or_else(vacant, found)
    }
}

/// Stdout, a terminal, `/dev/null` or a pipe: writing to one replaces nothing.
fn is_stream(path: &Path) -> bool {
    let flows = |kind: fs::FileType| kind.is_char_device() || kind.is_fifo() || kind.is_socket();
    path == Path::new("-") || fs::metadata(path).is_ok_and(|found| flows(found.file_type()))
}

fn head(path: &Path, len: u64) -> io::Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(vec![0; len as usize]);
    File::open(path)?.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn holds_private_key(contents: &[u8]) -> bool {
    let mut lines = contents
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii);
    lines.any(|line| line.starts_with(b"-----BEGIN ") && line.ends_with(b"PRIVATE KEY-----"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESULT: OutputKind = OutputKind {
        name: "result",
        is_earlier: |contents| contents.starts_with(b"result"),
    };
    const NO_INPUTS: [&str; 0] = [];

    fn refusal(outputs: &mut Outputs, path: &Path) -> String {
        outputs.claim(path, RESULT).unwrap_err().to_string()
    }

    #[test]
    fn only_an_earlier_output_is_replaced_without_force() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        for (old, cause) in [
            ("", None),
            ("result 1", None),
            ("my notes", Some("would destroy it")),
            ("result\n-----BEGIN EC PRIVATE KEY-----\r\n", Some("key")),
        ] {
            fs::write(&path, old).unwrap();
            let mut outputs = Outputs::new(false, NO_INPUTS);
            if let Some(cause) = cause {
                assert!(refusal(&mut outputs, &path).contains(cause));
                assert!(outputs.claim_log(&path, RESULT).is_err());
                outputs = Outputs::new(true, NO_INPUTS);
            }
            let output = outputs.claim(&path, RESULT).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), old);
            output.write("result 2").unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), "result 2");
        }
    }

    #[test]
    fn an_input_is_safe_under_every_name() {
        let folder = tempfile::tempdir().unwrap();
        let [input, soft, hard] = ["in", "soft", "hard"].map(|name| folder.path().join(name));
        fs::write(&input, "result 1").unwrap();
        std::os::unix::fs::symlink(&input, &soft).unwrap();
        fs::hard_link(&input, &hard).unwrap();
        for path in [&input, &soft, &hard, &folder.path().join("./in")] {
            assert!(refusal(&mut Outputs::new(false, [&input]), path).contains("an input"));
        }
    }

    #[test]
    fn two_outputs_share_only_a_stream() {
        let folder = tempfile::tempdir().unwrap();
        let mut outputs = Outputs::new(true, NO_INPUTS);
        outputs.claim(folder.path().join("out"), RESULT).unwrap();
        assert!(refusal(&mut outputs, &folder.path().join("./out")).contains("two outputs"));
        for _ in 0..2 {
            outputs
                .claim("/dev/null", RESULT)
                .unwrap()
                .write("x")
                .unwrap();
        }
    }

    #[test]
    fn what_cannot_be_written_is_refused_before_the_work() {
        let folder = tempfile::tempdir().unwrap();
        for path in [&folder.path().join("missing/file"), folder.path()] {
            assert!(refusal(&mut Outputs::new(true, NO_INPUTS), path).contains("cannot write"));
        }
    }

    #[test]
    fn a_file_that_appears_during_the_work_stops_the_whole_set() {
        let folder = tempfile::tempdir().unwrap();
        let mut outputs = Outputs::new(false, NO_INPUTS);
        let [a, b] =
            ["a", "b"].map(|name| outputs.claim(folder.path().join(name), RESULT).unwrap());
        fs::write(b.path(), "my notes").unwrap();
        let set = [&a, &b].map(|output| (output, &b"result"[..], Access::Public));
        assert!(write_together(&set).is_err());
        assert_eq!(fs::read_to_string(b.path()).unwrap(), "my notes");
        assert!(!a.path().exists());
    }
}

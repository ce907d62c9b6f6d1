//! Writers that do not check what they replace.

use std::path::Path;

use crate::{Failure, Outcome, Output, OutputKind, Outputs};

fn claim(path: impl AsRef<Path>) -> Result<Output, Failure> {
    Outputs::new(true, [""; 0]).claim(path, OutputKind::irreplaceable("output"))
}

/// Use [`Outputs`].
pub fn write_output(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Outcome {
    claim(path)?.write(contents)
}

/// Use [`Outputs`].
pub fn write_json(path: impl AsRef<Path>, value: &impl serde::Serialize) -> Outcome {
    claim(path)?.write_json(value)
}

/// Use [`Outputs`].
pub fn check_writable(path: impl AsRef<Path>) -> Outcome {
    claim(path).map(drop)
}

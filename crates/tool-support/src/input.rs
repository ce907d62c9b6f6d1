//! Reading the files that users name.

use std::path::Path;

use zeroize::Zeroizing;

use crate::{Failure, warn};

const MAX_PASSWORD_FILE_LEN: u64 = 4096;

/// Reads a text file of at most `limit` bytes that holds no secret. Its lines end in `\n`.
pub fn read_text(path: impl AsRef<Path>, limit: u64) -> Result<String, Failure> {
    Ok(std::mem::take(&mut *file_io::read_text(path, limit)?))
}

/// Reads the first line that is not empty, if a file is named.
pub fn read_password(path: Option<&Path>) -> Result<Option<Zeroizing<String>>, Failure> {
    let Some(path) = path else { return Ok(None) };
    let text = file_io::read_text(path, MAX_PASSWORD_FILE_LEN)?;
    let line = text.lines().find(|line| !line.is_empty());
    let line = line.unwrap_or_default();
    if line != line.trim() {
        let path = path.display();
        warn(format_args!(
            "the password in {path} starts or ends with a space, which counts"
        ));
    }
    Ok(Some(line.to_owned().into()))
}

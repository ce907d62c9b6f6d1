//! Writing a set of files: all are prepared before any gets its name.

use std::fs;
use std::path::{Path, PathBuf};

use file_io::Access;
use pki::{Bundle, Certificate};
use tls_suites::keys::PrivateKey;
use tool_support::{Failure, Outcome, OutputKind, Outputs, print, write_together};
use zeroize::Zeroizing;

use crate::options::{Password, as_str};

/// Even a certificate may be the only copy of one that is in use.
const KIND: OutputKind = OutputKind::irreplaceable("output");

#[derive(clap::Args)]
pub(super) struct KeyOutput {
    /// Encrypt the private keys that are written with the first line of this file
    #[arg(long, value_name = "FILE")]
    out_password_file: Option<PathBuf>,
}

impl KeyOutput {
    pub(super) fn password(&self) -> Result<Password, Failure> {
        tool_support::read_password(self.out_password_file.as_deref())
    }
}

pub(super) struct Files {
    outputs: Outputs,
    pending: Vec<(PathBuf, Zeroizing<Vec<u8>>, Access)>,
}

impl Files {
    pub(super) fn new(force: bool) -> Self {
        Self {
            // No file with contents is replaced unasked, so the inputs need no mention.
            outputs: Outputs::new(force, None::<&Path>),
            pending: Vec::new(),
        }
    }

    /// Refuses a name that is taken. Call it before slow work; the write checks again.
    pub(super) fn check_free(&self, path: &Path) -> Outcome {
        match path.symlink_metadata() {
            Ok(_) => self.outputs.clone().claim(path, KIND).map(drop),
            Err(_) => Ok(()),
        }
    }

    pub(super) fn add(&mut self, path: PathBuf, contents: &[u8], access: Access) {
        self.pending.push((path, contents.to_vec().into(), access));
    }

    pub(super) fn add_chain(&mut self, path: PathBuf, chain: &[Certificate]) {
        let pem: String = chain.iter().map(Certificate::to_pem).collect();
        self.add(path, pem.as_bytes(), Access::Public);
    }

    pub(super) fn add_key(
        &mut self,
        path: PathBuf,
        key: &PrivateKey,
        password: &Password,
    ) -> Outcome {
        let mut bundle = Bundle::default();
        bundle.keys.push(key.clone());
        let pem = bundle.to_pem(as_str(password)).map_err(Failure::failed)?;
        self.add(path, pem.as_bytes(), Access::Private);
        Ok(())
    }

    /// Writes the files and prints their names. A file named `-` goes to stdout.
    pub(super) fn write(mut self) -> Outcome {
        let claims = self
            .pending
            .iter()
            .map(|(path, ..)| self.outputs.claim(path, KIND));
        let outputs = claims.collect::<Result<Vec<_>, _>>()?;
        let files = outputs.iter().zip(&self.pending);
        let files = files.map(|(output, (_, contents, access))| (output, &contents[..], *access));
        write_together(&Vec::from_iter(files))?;
        let mut named = outputs.iter().filter(|output| !output.is_stdout());
        named.try_for_each(|output| print(format_args!("wrote {}", output.path().display())))
    }
}

pub(super) fn create_folder(folder: &Path) -> Outcome {
    fs::create_dir_all(folder).map_err(|error| {
        let folder = folder.display();
        Failure::usage(format!("cannot create the folder {folder}: {error}"))
    })
}

//! Writing a set of files: all are prepared before any gets its name.

use std::fs;
use std::path::{Path, PathBuf};

use pki::{Access, Bundle, Certificate, Existing, StagedFile};
use tls_suites::keys::PrivateKey;
use tool_support::{Failure, Outcome, print, write_output};
use zeroize::Zeroizing;

use super::options::{Password, as_str};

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
    existing: Existing,
    pending: Vec<(PathBuf, Zeroizing<Vec<u8>>, Access)>,
}

impl Files {
    pub(super) fn new(force: bool) -> Self {
        Self {
            existing: if force {
                Existing::Replace
            } else {
                Existing::Keep
            },
            pending: Vec::new(),
        }
    }

    /// Refuses a name that is taken. Call it before slow work; the write checks again.
    pub(super) fn check_free(&self, path: &Path) -> Outcome {
        if self.existing == Existing::Keep && path.symlink_metadata().is_ok() {
            let path = path.display();
            return Err(Failure::usage(format!(
                "{path} already exists; choose another --out, or add --force to replace it"
            )));
        }
        Ok(())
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

    /// Writes the files and prints their names. A lone file named `-` goes to stdout.
    pub(super) fn write(self) -> Outcome {
        if let [(path, contents, _)] = &self.pending[..]
            && path == Path::new("-")
        {
            return write_output(path, contents);
        }
        let mut staged = Vec::new();
        for (path, contents, access) in &self.pending {
            self.check_free(path)?;
            staged.push(StagedFile::new(path, contents, *access).map_err(Failure::usage)?);
        }
        for file in staged {
            file.commit(self.existing).map_err(Failure::failed)?;
        }
        let mut paths = self.pending.iter().map(|(path, ..)| path.display());
        paths.try_for_each(|path| print(format_args!("wrote {path}")))
    }
}

pub(super) fn create_folder(folder: &Path) -> Outcome {
    fs::create_dir_all(folder).map_err(|error| {
        let folder = folder.display();
        Failure::usage(format!("cannot create the folder {folder}: {error}"))
    })
}

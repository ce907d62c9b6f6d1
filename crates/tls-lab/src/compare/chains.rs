//! The values of `--chain`.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use tls_suites::catalogue::KeyType;
use tool_support::{Failure, printable};

use crate::rig::{Chain, Keys};

#[derive(Clone, Debug)]
pub(super) enum ChainOption {
    /// One certificate, straight under the root.
    Bare,
    /// An intermediate and two timestamps, all of the server key's algorithm.
    Web,
    /// The same, with these keys for the intermediate and the root.
    Levels(KeyType, KeyType),
    File(PathBuf),
}

impl FromStr for ChainOption {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let text = text.trim();
        let levels = text
            .split_once('/')
            .and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        Ok(match (text.to_lowercase().as_str(), levels) {
            ("bare", _) => Self::Bare,
            ("web", _) => Self::Web,
            (_, Some((intermediate, root))) => Self::Levels(intermediate, root),
            (_, None) => Self::File(text.into()),
        })
    }
}

impl ChainOption {
    pub(super) fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Bare | Self::Web | Self::Levels(..) => None,
        }
    }

    pub(super) fn start_path_at(&mut self, folder: &Path) {
        if let Self::File(path) = self {
            *path = folder.join(&*path);
        }
    }

    /// Its name, and its chain for each of `keys`. A file has its own key instead.
    pub(super) fn chains(
        &self,
        keys: &[KeyType],
        issuer: &mut Keys,
    ) -> Result<(String, Vec<Chain>), Failure> {
        let each = |shape: &dyn Fn(KeyType) -> Chain| keys.iter().copied().map(shape).collect();
        Ok(match self {
            Self::Bare => ("bare".into(), each(&Chain::server)),
            Self::Web => ("web".into(), each(&Chain::web)),
            &Self::Levels(intermediate, root) => (
                format!("{intermediate}/{root}"),
                each(&|key| Chain {
                    intermediate: Some(intermediate),
                    root,
                    ..Chain::web(key)
                }),
            ),
            Self::File(path) => {
                let certificates = pki::load_certificates(path).map_err(|error| {
                    Failure::usage(format!("{error}; --chain takes bare, web, two key types such as rsa2048/rsa4096, or a file of certificates"))
                })?;
                let chain = issuer.imitate(certificates).map_err(|why| {
                    Failure::usage(format!("cannot use {}: {why}", path.display()))
                })?;
                (printable(&path.display().to_string()), vec![chain])
            }
        })
    }
}

//! The servers under test. Each is this program again, in a process of its own.

use std::ffi::OsString;
use std::path::PathBuf;

use https_server::child::Child;
use tls_suites::catalogue::{Engine, Group, Suite, Version};
use tool_support::Failure;

use super::{Chain, Content, Keys};

/// Idle servers cost only memory, but a large matrix should not start thousands.
const MOST_SERVERS: usize = 64;

/// One kind of handshake. What is `None` is left to the other server's choice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Setup {
    pub(crate) chain: Option<Chain>,
    pub(crate) version: Version,
    pub(crate) suite: Option<Suite>,
    pub(crate) group: Option<Group>,
    pub(crate) engine: Option<Engine>,
    pub(crate) client_certificate: bool,
    pub(crate) reuses_ephemeral_keys: bool,
}

pub(super) struct Servers {
    root: PathBuf,
    running: Vec<(Setup, Child)>,
}

impl Setup {
    pub(crate) fn new(
        engine: Engine,
        version: Version,
        suite: Suite,
        chain: Chain,
        group: Option<Group>,
    ) -> Self {
        Self {
            chain: Some(chain),
            version,
            suite: Some(suite),
            group,
            engine: Some(engine),
            client_certificate: false,
            reuses_ephemeral_keys: false,
        }
    }

    pub(super) fn server_chain(&self) -> Result<Chain, Failure> {
        self.chain
            .ok_or_else(|| Failure::failed("our own server needs a key type"))
    }
}

impl Servers {
    pub(super) fn new(work_folder: PathBuf) -> Self {
        Self {
            root: work_folder.join("site"),
            running: Vec::new(),
        }
    }

    pub(super) fn is_running(&self, setup: Setup) -> bool {
        self.running.iter().any(|(known, _)| *known == setup)
    }

    /// A server of `content` that speaks `setup` and nothing else.
    pub(super) fn serving(
        &mut self,
        setup: Setup,
        content: Content,
        cores: &[usize],
        keys: &mut Keys,
    ) -> Result<&Child, Failure> {
        content.write(&self.root).map_err(|error| {
            Failure::failed(format!(
                "cannot write pages in {}: {error}",
                self.root.display()
            ))
        })?;
        if let Some(place) = self.running.iter().position(|(known, _)| *known == setup) {
            return Ok(&self.running[place].1);
        }
        if self.running.len() == MOST_SERVERS {
            self.running.remove(0);
        }
        let child = Child::spawn(self.flags(setup, cores, keys)?)?;
        self.running.push((setup, child));
        Ok(&self.running[self.running.len() - 1].1)
    }

    fn flags(
        &self,
        setup: Setup,
        cores: &[usize],
        keys: &mut Keys,
    ) -> Result<Vec<OsString>, Failure> {
        let chain = setup.server_chain()?;
        let named = [
            ("--tls", Some(setup.version.to_string())),
            ("--suite", setup.suite.map(|suite| suite.to_string())),
            ("--group", setup.group.map(|group| group.to_string())),
            ("--engine", setup.engine.map(|engine| engine.to_string())),
            ("--pin", cores.first().map(usize::to_string)),
            (
                "--ephemeral-reuse",
                setup.reuses_ephemeral_keys.then(|| "1h".into()),
            ),
            ("--handshake-timeout", Some("2m".into())),
            ("--header-timeout", Some("2m".into())),
            ("--workers", Some("1".into())),
        ];
        let mut flags: Vec<OsString> = vec!["--legacy".into()];
        for (flag, value) in named {
            flags.extend(
                value
                    .into_iter()
                    .flat_map(|value| [flag.into(), value.into()]),
            );
        }
        flags.extend(["--root".into(), self.root.clone().into()]);
        flags.extend(["--cert".into(), keys.issue(chain)?.identity_file.into()]);
        if setup.client_certificate {
            let client = keys.issue(Chain::client(chain.key))?;
            flags.extend(["--client-ca".into(), client.root_file.into()]);
        }
        Ok(flags)
    }
}

//! The servers under test. Those that the rig starts have one worker each, in a process of its
//! own, and speak one kind of handshake.

mod builtin;
pub(crate) mod guard;
mod other;
mod template;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use https_server::child::Child;
use loadgen::{HttpVersion, ServerCpu, Trust};
use net_emulator::Testbed;
use tls_suites::catalogue::{Engine, Group, Suite, Version};
use tool_support::Failure;

pub(crate) use template::Template;

use self::guard::Guarded;
use super::site::Resource;
use super::{Chain, Content, Keys};
use crate::results::ServerFacts;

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
    pub(crate) http: HttpVersion,
    pub(crate) early_data: bool,
    pub(crate) cert_compression: bool,
}

/// Whom to fetch from. The default is our own server.
#[derive(Clone, Debug)]
pub(crate) struct Server {
    /// Servers of different names are different processes.
    pub(crate) name: String,
    pub(crate) source: Source,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// Our server: this program again, or another build of it.
    Builtin(Option<PathBuf>),
    Template(Arc<Template>),
    /// One that is running already.
    Remote(Arc<Remote>),
}

#[derive(Debug)]
pub(crate) struct Remote {
    /// `{size}` stands for the page size.
    pub(crate) url: String,
    pub(crate) trust: Trust,
    pub(crate) identity: Option<Arc<pki::Identity>>,
    pub(crate) cpu: Option<ServerCpu>,
    pub(crate) legacy: bool,
}

/// The servers of one stage. They end when this is dropped.
pub(super) struct Servers {
    work: PathBuf,
    core: Option<usize>,
    /// All that the stage fetches.
    files: Vec<Resource>,
    /// By name, handshake, and whether they are in a testbed.
    running: Vec<((String, Setup, bool), Arc<Running>)>,
    /// The first server that was asked for since this was taken.
    pub(super) first_used: Option<ServerFacts>,
}

pub(super) struct Running {
    pub(super) address: SocketAddr,
    process: Process,
    configuration: String,
    is_new: AtomicBool,
}

enum Process {
    Ours(Arc<Child>),
    Theirs(Guarded),
}

/// What a server is started with.
struct Launch<'a> {
    setup: Setup,
    work: &'a Path,
    core: Option<usize>,
    testbed: Option<&'a Testbed>,
    keys: &'a mut Keys,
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
            suite: Some(suite),
            group,
            engine: Some(engine),
            ..Self::open(version)
        }
    }

    /// Leaves all but the version to the server.
    pub(crate) fn open(version: Version) -> Self {
        Self {
            chain: None,
            version,
            suite: None,
            group: None,
            engine: None,
            client_certificate: false,
            reuses_ephemeral_keys: false,
            http: HttpVersion::Http11,
            early_data: false,
            cert_compression: false,
        }
    }

    pub(super) fn server_chain(&self) -> Result<Chain, Failure> {
        self.chain
            .ok_or_else(|| Failure::failed("a server that we start needs a key type"))
    }
}

impl Server {
    pub(crate) const BUILTIN: &str = "builtin";

    /// Another build of `https-server` or of this program.
    pub(crate) fn other_build(program: &Path) -> Result<Source, Failure> {
        let found = template::find(program).ok_or_else(|| {
            Failure::usage(format!("cannot find the program {}", program.display()))
        })?;
        Ok(Source::Builtin(Some(found)))
    }

    /// Its URL, or its program's version.
    pub(crate) fn origin(&self) -> String {
        match &self.source {
            Source::Builtin(None) => env!("CARGO_PKG_VERSION").into(),
            Source::Builtin(Some(program)) => program.display().to_string(),
            Source::Template(template) => template.version.clone(),
            Source::Remote(remote) => remote.url.clone(),
        }
    }

    pub(crate) fn remote(&self) -> Option<&Remote> {
        match &self.source {
            Source::Remote(remote) => Some(remote),
            Source::Builtin(_) | Source::Template(_) => None,
        }
    }
}

impl Default for Server {
    fn default() -> Self {
        Self {
            name: Self::BUILTIN.into(),
            source: Source::Builtin(None),
        }
    }
}

impl Servers {
    pub(super) fn new(
        work: PathBuf,
        core: Option<usize>,
        pages: impl IntoIterator<Item = Content>,
    ) -> Result<Self, Failure> {
        let mut files: Vec<Resource> = pages.into_iter().flat_map(Content::resources).collect();
        files.sort_by(|a, b| a.name.cmp(&b.name));
        files.dedup_by(|a, b| a.name == b.name);
        let root = work.join("site");
        let written = files.iter().try_for_each(|file| file.write(&root));
        written.map_err(|error| {
            Failure::failed(format!("cannot write pages in {}: {error}", root.display()))
        })?;
        Ok(Self {
            work,
            core,
            files,
            running: Vec::new(),
            first_used: None,
        })
    }

    /// `server`, speaking `setup` and nothing else, on this machine's loopback or in `testbed`.
    pub(super) fn get(
        &mut self,
        server: &Server,
        setup: Setup,
        testbed: Option<&Testbed>,
        keys: &mut Keys,
    ) -> Result<Arc<Running>, Failure> {
        let key = (server.name.clone(), setup, testbed.is_some());
        let running = match self.running.iter().find(|(known, _)| *known == key) {
            Some((_, running)) => running.clone(),
            None => {
                let launch = Launch {
                    setup,
                    work: &self.work,
                    core: self.core,
                    testbed,
                    keys,
                };
                let running = Arc::new(match &server.source {
                    Source::Builtin(program) => builtin::start(program.as_deref(), launch)?,
                    Source::Template(template) => other::start(template, &self.files, launch)?,
                    Source::Remote(_) => return Err(Failure::failed("a URL cannot be started")),
                });
                self.running.push((key, running.clone()));
                running
            }
        };
        self.first_used.get_or_insert_with(|| ServerFacts {
            name: server.name.clone(),
            version: server.origin(),
            tls_library: match &server.source {
                Source::Template(template) => template.tls_library.clone(),
                Source::Builtin(_) | Source::Remote(_) => builtin::library(setup).into(),
            },
            configuration: running.configuration.clone(),
        });
        Ok(running)
    }
}

impl Running {
    fn new(address: SocketAddr, process: Process, configuration: String) -> Self {
        Self {
            address,
            process,
            configuration,
            is_new: true.into(),
        }
    }

    /// True only the first time.
    pub(super) fn take_novelty(&self) -> bool {
        self.is_new.swap(false, Ordering::Relaxed)
    }

    /// Only Linux can wait for a process to go idle, or read another's clock. Elsewhere our own
    /// server is asked.
    pub(super) fn cpu(&self) -> Option<ServerCpu> {
        match (&self.process, cfg!(target_os = "linux")) {
            (Process::Ours(child), true) => Some(ServerCpu::Pid(child.pid())),
            (Process::Ours(child), false) => Some(ServerCpu::Child(child.clone())),
            (Process::Theirs(guarded), true) => Some(ServerCpu::Pid(guarded.pid())),
            (Process::Theirs(_), false) => None,
        }
    }
}

impl Launch<'_> {
    /// A command that runs `program`, or else this one, where the server is to be.
    fn command(&self, program: Option<&Path>) -> Result<Command, Failure> {
        let own = std::env::current_exe().map_err(Failure::failed)?;
        let program = program.unwrap_or(&own);
        Ok(match self.testbed {
            Some(testbed) => testbed.command(program),
            None => Command::new(program),
        })
    }
}

//! Installs the peers that Debian lacks into `target/peers`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use crate::{Stop, run, target_folder};

#[derive(Clone, Copy)]
enum Source {
    /// The name of an environment, and the packages in it.
    CondaForge(&'static str, &'static [&'static str]),
    /// A command and its version, for `go install`.
    Go(&'static str),
    /// A Go module of our own, from the workspace's root.
    GoFolder(&'static str),
}

const SERVERS: Source = Source::CondaForge("servers", &["nginx=1.31", "caddy=2.11", "openssl=3.6"]);

/// The variable through which tests find each peer, its program, and where that comes from.
const PEERS: &[(&str, &str, Source)] = &[
    (
        "OPENSSL_1_0_2",
        "openssl",
        Source::CondaForge("openssl_1_0_2", &["openssl=1.0.2u"]),
    ),
    ("OPENSSL_3_6", "openssl", SERVERS),
    (
        "OPENSSL_4",
        "openssl",
        Source::CondaForge("openssl_4", &["openssl=4"]),
    ),
    ("NGINX_CURRENT", "nginx", SERVERS),
    ("CADDY", "caddy", SERVERS),
    (
        "H2SPEC",
        "h2spec",
        Source::Go("github.com/summerwind/h2spec/cmd/h2spec@v2.2.1+incompatible"),
    ),
    (
        "QUIC_PEER",
        "quic-peer",
        Source::GoFolder("crates/https-server/tests/quic-peer"),
    ),
];

/// Each peer's variable and program. A variable that is already set is left to stand.
pub(crate) fn install() -> Result<Vec<(&'static str, PathBuf)>, Stop> {
    let locate = |&(variable, name, source)| match env::var_os(variable) {
        Some(program) => Ok((variable, program.into())),
        None => Ok((variable, install_program(variable, name, source)?)),
    };
    PEERS.iter().map(locate).collect()
}

fn install_program(variable: &str, name: &str, source: Source) -> Result<PathBuf, Stop> {
    let prefix = target_folder().join("peers").join(match source {
        Source::CondaForge(environment, _) => environment,
        Source::Go(_) | Source::GoFolder(_) => "go",
    });
    let program = prefix.join("bin").join(name);
    if !program.exists() || matches!(source, Source::GoFolder(_)) {
        let mut installer = source.installer(&prefix);
        run(installer.stdout(io::stderr())).map_err(|_| {
            let tool = installer.get_program().display();
            Stop::cannot_start(format!(
                "cannot install {name}: put {tool} on PATH, or set {variable} to that program"
            ))
        })?;
    }
    Ok(program)
}

impl Source {
    fn installer(self, prefix: &Path) -> Command {
        match self {
            Self::CondaForge(_, packages) => {
                let mut create = Command::new("micromamba");
                create.args(["create", "--yes", "--quiet", "--override-channels"]);
                create
                    .args(["-c", "conda-forge", "-p"])
                    .arg(prefix)
                    .args(packages);
                create
            }
            Self::Go(command) => {
                let mut install = Command::new("go");
                install
                    .args(["install", command])
                    .env("GOBIN", prefix.join("bin"));
                install
            }
            Self::GoFolder(folder) => {
                let mut install = Self::Go(".").installer(prefix);
                install.current_dir(target_folder().with_file_name(folder));
                install
            }
        }
    }
}

//! Runs `tls-classic` in both roles against OpenSSL 1.0.2 and NSS.
//!
//! `OPENSSL_1_0_2` names that version's `openssl` program; `cargo xtask interop` sets it. An
//! argument keeps only the checks whose description contains it.

mod cases;
mod credentials;
mod nss;
mod openssl;
mod ours;
mod process;

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use tool_support::{Failure, Outcome, print};

use crate::cases::Case;
use crate::credentials::{Credentials, Store};
use crate::nss::Nss;
use crate::openssl::OpenSsl;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    // The peers' servers listen on every interface, so they get a network with loopback alone.
    const INSIDE: &str = "INTEROP_CLASSIC_IN_NAMESPACE";
    if env::var_os(INSIDE).is_some() {
        return tool_support::exit_code(run());
    }
    let status = env::current_exe().and_then(|program| {
        let mut unshare = Command::new("unshare");
        unshare.arg("-rn").arg(program).args(env::args_os().skip(1));
        unshare.env(INSIDE, "1").status()
    });
    match status {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => tool_support::exit_code(Err(Failure::usage(format!(
            "cannot run `unshare`: {error}; this needs Linux with util-linux"
        )))),
    }
}

fn run() -> Outcome {
    let program = env::var_os("OPENSSL_1_0_2")
        .map(PathBuf::from)
        .ok_or_else(|| {
            Failure::usage("OPENSSL_1_0_2 is not set; run `cargo xtask interop`, which installs it")
        })?;
    process::run(Command::new("ip").args(["link", "set", "lo", "up"])).map_err(Failure::usage)?;
    let openssl = OpenSsl::new(program).map_err(Failure::usage)?;
    let nss = Nss::new(&openssl);
    let mut checks = Checks {
        store: Store::new().map_err(Failure::usage)?,
        filter: env::args().nth(1).unwrap_or_default(),
        passed: 0,
        failed: 0,
    };

    for case in cases::for_openssl() {
        checks.run("OpenSSL server", &case, |keys| {
            openssl.as_server(&case, keys)
        })?;
        checks.run("OpenSSL client", &case, |keys| {
            openssl.as_client(&case, keys)
        })?;
    }
    let case = cases::for_renegotiation();
    checks.run("OpenSSL server renegotiating", &case, |keys| {
        openssl.renegotiating_server(&case, keys)
    })?;
    checks.run("OpenSSL client renegotiating", &case, |keys| {
        openssl.renegotiating_client(&case, keys)
    })?;
    for case in cases::for_nss() {
        checks.run("NSS server", &case, |keys| nss.as_server(&case, keys))?;
        checks.run("NSS client", &case, |keys| nss.as_client(&case, keys))?;
    }

    print(format_args!(
        "{} passed, {} failed",
        checks.passed, checks.failed
    ))?;
    match (checks.passed, checks.failed) {
        (0, 0) => Err(Failure::usage("no check has that in its description")),
        (_, 0) => Ok(()),
        _ => Err(Failure::failed("the checks marked FAILED did not pass")),
    }
}

struct Checks {
    store: Store,
    filter: String,
    passed: usize,
    failed: usize,
}

impl Checks {
    fn run(
        &mut self,
        peer: &str,
        case: &Case,
        check: impl FnOnce(&Credentials) -> Result,
    ) -> Outcome {
        let description = format!("{peer}: {case}");
        if !description.contains(&self.filter) {
            return Ok(());
        }
        match self.store.credentials(case).and_then(check) {
            Ok(()) => {
                self.passed += 1;
                print(format_args!("ok      {description}"))
            }
            Err(error) => {
                self.failed += 1;
                print(format_args!("FAILED  {description}: {error}"))
            }
        }
    }
}

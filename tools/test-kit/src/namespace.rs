//! A network with loopback alone, for peers that listen on every interface and for fixed ports.

use std::process::{Command, ExitCode};
use std::{env, io, thread};

const INSIDE: &str = "TEST_KIT_IN_NAMESPACE";

/// Runs the rest of a test in a network of its own.
#[macro_export]
macro_rules! in_own_network {
    () => {
        if !$crate::is_in_own_network() {
            return;
        }
    };
}

/// Says whether this test is in a network of its own. If not, it runs the test again in one, and
/// panics unless that passes.
pub fn is_in_own_network() -> bool {
    let Some(mut again) = rerun().unwrap() else {
        return true;
    };
    let thread = thread::current();
    let test = thread.name().expect("a test's thread has its name");
    let output = again.args(["--exact", test, "--include-ignored"]).output();
    let output = output.expect("`unshare` is installed");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{stderr}");
    false
}

/// The same for a tool's `main`: `None` inside, and otherwise the status of the run inside.
pub fn enter_own_network() -> io::Result<Option<ExitCode>> {
    let Some(mut again) = rerun()? else {
        return Ok(None);
    };
    let status = again.args(env::args_os().skip(1)).status();
    let status = status.map_err(|e| io::Error::other(format!("cannot run `unshare`: {e}")))?;
    Ok(Some(ExitCode::from(status.code().unwrap_or(1) as u8)))
}

fn rerun() -> io::Result<Option<Command>> {
    if env::var_os(INSIDE).is_some() {
        crate::run(Command::new("ip").args(["link", "set", "lo", "up"]))?;
        return Ok(None);
    }
    let mut command = Command::new("unshare");
    command.arg("-rn").arg(env::current_exe()?).env(INSIDE, "1");
    Ok(Some(command))
}

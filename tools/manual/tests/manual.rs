//! The manual is true of today's programs and libraries.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use manual::{Block, blocks};
use rustix::process::{Pid, Signal, kill_process_group};
use test_kit::Process;

const PROGRAMS: [&str; 3] = ["https-server", "loadgen", "tls-lab"];

#[allow(unused, clippy::all, reason = "an example shows a part of a program")]
mod examples {
    type Outcome = Result<(), Box<dyn std::error::Error>>;
    include!(concat!(env!("OUT_DIR"), "/examples.rs"));
}

/// `cargo test --workspace` builds the programs there.
fn programs() -> PathBuf {
    let folder = env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned();
    let is_built = PROGRAMS.iter().all(|name| folder.join(name).exists());
    assert!(is_built, "run `cargo build` first");
    folder
}

#[test]
fn every_rust_example_is_compiled() {
    assert!(!examples::ALL.is_empty());
    assert_eq!(examples::ALL.len(), blocks("rust").len());
}

/// `MANUAL_PAGE=scan.md` runs one page.
#[test]
#[ignore = "needs the programs, curl, openssl and network namespaces"]
fn the_commands_of_each_page_run_in_order() {
    test_kit::in_own_network!();
    let mut blocks = blocks("sh");
    blocks.retain(|block| {
        env::var("MANUAL_PAGE")
            .ok()
            .is_none_or(|page| page == block.page)
    });
    assert!(!blocks.is_empty());
    let pages = blocks.chunk_by(|a, b| a.page == b.page);
    let failure = |page: &[Block]| Some(format!("\n{}: {}\n", page[0].page, run(page).err()?));
    let failures = String::from_iter(pages.filter_map(failure));
    assert!(failures.is_empty(), "{failures}");
}

fn run(page: &[Block]) -> io::Result<()> {
    let home = tempfile::tempdir()?;
    let folder = home.path().join("work");
    fs::create_dir(&folder)?;
    let mut script = include_str!("prelude.sh").to_owned();
    script.extend(
        page.iter()
            .map(|block| format!("BLOCK={}\n{}", block.line, block.code)),
    );
    let path = format!("{}:{}", programs().display(), env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-c", &script])
        .current_dir(folder)
        .stdin(Stdio::null());
    bash.env("PATH", path)
        .env("HOME", home.path())
        .env_remove("XDG_DATA_HOME");
    let mut bash = Process::logged(bash.process_group(0))?;
    let outcome = bash.finish();
    // This ends the page's last server, if it had one.
    let _ = kill_process_group(Pid::from_child(&bash), Signal::KILL);
    outcome.map(drop)
}

#[test]
#[ignore = "needs the programs"]
fn commands_that_are_not_run_use_flags_that_exist() {
    let (mut checked, mut unknown) = (0, Vec::new());
    for Block { page, line, code } in blocks("sh no_run") {
        for command in code.replace("\\\n", " ").split(['\n', '|', ';', '&']) {
            let words = command
                .split_whitespace()
                .take_while(|word| !word.starts_with('#'));
            let words = Vec::from_iter(words.filter(|&word| word != "--"));
            let name = |index: usize| words[index].rsplit('/').next().unwrap();
            let is_program = |&index: &usize| {
                PROGRAMS.contains(&name(index))
                    && !matches!(words[..index].last(), Some(&"-p" | &"--path"))
            };
            let Some(start) = (0..words.len()).find(is_program) else {
                continue;
            };
            let rest = &words[start + 1..];
            let subcommands = rest
                .iter()
                .take_while(|word| word.bytes().all(|b| b.is_ascii_lowercase()));
            let mut ask = Command::new(programs().join(name(start)));
            let help = test_kit::run(ask.args(subcommands).arg("--help")).expect(command);
            let help = String::from_utf8(help).unwrap();
            let known = Vec::from_iter(help.split(|c: char| c != '-' && !c.is_alphanumeric()));
            for flag in rest.iter().filter(|word| word.starts_with("--")) {
                checked += 1;
                if !known.contains(&flag.split('=').next().unwrap()) {
                    unknown.push(format!("{page}, the block at line {line}: {flag}"));
                }
            }
        }
    }
    assert!(checked > 0 && unknown.is_empty(), "{unknown:#?}");
}

//! Packs the programs beside this one into an archive that unpacks over a prefix like /usr/local.

use std::env::{self, consts};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, io};

use clap_complete::{Generator, Shell};
use tool_support::Failure;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions"),
    (Shell::Fish, "share/fish/vendor_completions.d"),
    (Shell::Zsh, "share/zsh/site-functions"),
];

fn main() -> ExitCode {
    let archive = pack().map_err(|error| Failure::failed(format!("cannot pack: {error}")));
    tool_support::exit_code(archive.and_then(|path| tool_support::print(path.display())))
}

fn programs() -> [clap::Command; 3] {
    [
        https_server::command_line(),
        loadgen::cli::command_line(),
        tls_lab::command_line(),
    ]
}

fn pack() -> io::Result<PathBuf> {
    let built = env::current_exe()?.with_file_name("");
    let version = env!("CARGO_PKG_VERSION");
    let name = format!("tls-lab-{version}-{}-{}", consts::ARCH, consts::OS);
    let staging = tempfile::tempdir()?;
    let prefix = staging.path().join(&name);
    for program in programs() {
        copy_into(&built.join(program.get_name()), &prefix.join("bin"))?;
        write_help(program, &prefix)?;
    }
    copy_documents(&prefix.join("share/doc/tls-lab"))?;

    let archive = folder(built.with_file_name("dist"))?.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "-czf"]).arg(&archive);
    match tar.arg("-C").arg(staging.path()).arg(&name).status()? {
        status if status.success() => Ok(archive),
        status => Err(io::Error::other(format!("tar ended with {status}"))),
    }
}

fn write_help(mut program: clap::Command, prefix: &Path) -> io::Result<()> {
    clap_mangen::generate_to(program.clone(), folder(prefix.join("share/man/man1"))?)?;
    let name = program.get_name().to_owned();
    for (shell, place) in COMPLETIONS {
        let mut file = fs::File::create(folder(prefix.join(place))?.join(shell.file_name(&name)))?;
        clap_complete::generate(shell, &mut program, &name, &mut file);
    }
    Ok(())
}

fn copy_documents(to: &Path) -> io::Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for name in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        copy_into(&workspace.join(name), to)?;
    }
    fs::read_dir(workspace.join("docs"))?
        .try_for_each(|page| copy_into(&page?.path(), &to.join("docs")))
}

fn copy_into(file: &Path, place: &Path) -> io::Result<()> {
    let copy = folder(place.to_owned())?.join(file.file_name().unwrap_or_default());
    let named = |error: io::Error| io::Error::other(format!("{}: {error}", file.display()));
    fs::copy(file, copy).map(drop).map_err(named)
}

fn folder(path: PathBuf) -> io::Result<PathBuf> {
    fs::create_dir_all(&path).map(|()| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_gets_a_page_and_completions() {
        let prefix = tempfile::tempdir().unwrap();
        for program in programs() {
            write_help(program, prefix.path()).unwrap();
        }
        for (file, word) in [
            ("share/man/man1/https-server.1", r"ticket\-keys"),
            ("share/man/man1/loadgen-merge.1", "json"),
            ("share/man/man1/tls-lab-cert-new.1", "host"),
            ("share/bash-completion/completions/loadgen.bash", "--reuse"),
            ("share/zsh/site-functions/_tls-lab", "study"),
        ] {
            let text = fs::read_to_string(prefix.path().join(file)).unwrap();
            assert!(text.contains(word), "{file}");
        }
    }
}

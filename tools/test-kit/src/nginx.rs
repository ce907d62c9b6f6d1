//! nginx as one process, with all its files in one folder.

use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::{Process, free_address};

/// A running nginx, killed when dropped.
pub struct Nginx {
    /// Where it listens.
    pub address: SocketAddr,
    /// Its only process, whose standard error is its error log.
    pub process: Process,
}

impl Nginx {
    /// Starts `program` in `folder`, to which paths in the directives are relative.
    ///
    /// `listen` follows the address, as `ssl http2` does. `directives` go in the `http` block,
    /// whose one server inherits them. There is no access log unless they name one.
    pub fn start(
        program: impl AsRef<Path>,
        folder: &Path,
        listen: &str,
        directives: &str,
    ) -> io::Result<Self> {
        let address = free_address();
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path nginx-scratch;"))
            .concat();
        // As root, nginx looks up a default user and group that may not exist.
        let is_root = rustix::process::geteuid().is_root();
        let user = if is_root { "user root root;" } else { "" };
        let names_log = directives.contains("access_log");
        let log = if names_log { "" } else { "access_log off;" };
        let file = folder.join(format!("nginx-{}.conf", address.port()));
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; {user}
             events {{ worker_connections 1024; }}
             http {{ {scratch} {log} {directives} server {{ listen {address} {listen}; }} }}"
        );
        fs::write(&file, config)?;
        let mut command = Command::new(program.as_ref());
        command.args(["-e", "stderr", "-c"]).arg(file);
        let mut process = Process::logged(command.arg("-p").arg(folder).stdin(Stdio::null()))?;
        process.wait_for_port(address)?;
        Ok(Self { address, process })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpStream;

    use super::*;

    #[test]
    #[ignore = "needs both builds of nginx, and network namespaces"]
    fn both_builds_serve_their_folder() {
        crate::in_own_network!();
        for program in ["nginx".into(), crate::Peer::NginxCurrent.path().unwrap()] {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("index.html"), "hello").unwrap();
            let nginx = Nginx::start(program, folder.path(), "", "root .;").unwrap();
            let mut stream = TcpStream::connect(nginx.address).unwrap();
            stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
            assert!(io::read_to_string(stream).unwrap().ends_with("hello"));
        }
    }
}

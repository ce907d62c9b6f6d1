//! The `tls-lab` command.

fn main() -> std::process::ExitCode {
    https_server::child::run_if_requested();
    tls_lab::main()
}

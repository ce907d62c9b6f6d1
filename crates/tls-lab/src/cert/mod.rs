//! `tls-lab cert`: the command line of the `pki` crate.

mod convert;
mod issue;
mod output;
mod show;

use tool_support::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a key and its certificate, and a CA unless --ca names one
    New(issue::NewArgs),
    /// Make a key and a certificate signing request
    Request(issue::RequestArgs),
    /// Issue a certificate for a signing request
    Sign(issue::SignArgs),
    /// Describe the certificates, keys and requests in a file, with their sizes
    Show(show::Args),
    /// Convert between PEM, DER and PKCS#12
    Convert(convert::Args),
}

pub(crate) fn run(args: Args) -> Outcome {
    match args.command {
        Command::New(args) => issue::new(args),
        Command::Request(args) => issue::request(args),
        Command::Sign(args) => issue::sign(args),
        Command::Show(args) => show::run(args),
        Command::Convert(args) => convert::run(args),
    }
}

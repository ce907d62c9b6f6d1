//! `tls-lab smime`: the command line of `pki::smime`.

use std::path::{Path, PathBuf};

use pki::smime::{self, Encoding, Rejection, Signing, Verifying};
use pki::{Certificate, Identity};
use tool_support::{Failure, Outcome, note, read_bytes, warn, write_output};

use crate::cert::options::{KeyPassword, Legacy, as_str};

const TEXT_HEADER: &[u8] = b"Content-Type: text/plain; charset=utf-8\r\n\r\n";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Sign a message
    Sign(SignArgs),
    /// Verify a signed message and write its content
    Verify(VerifyArgs),
}

#[derive(clap::Args)]
struct SignArgs {
    /// The signer's certificate and any intermediates
    #[arg(long, value_name = "FILE")]
    cert: PathBuf,
    /// The signer's private key [default: in the --cert file]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    password: KeyPassword,
    #[command(flatten)]
    streams: Streams,
    /// Put the content inside the signature instead of beside it
    #[arg(long, visible_alias = "nodetach")]
    opaque: bool,
    /// Sign the bytes as they are, without changing line endings to CRLF
    #[arg(long)]
    binary: bool,
    /// Put a text/plain header before the content, which mail programs need for bare text
    #[arg(long, conflicts_with = "binary")]
    text: bool,
    /// A mail message, or CMS alone
    #[arg(long, default_value = "mime", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    legacy: Legacy,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Mime,
    Pem,
    Der,
}

#[derive(clap::Args)]
struct VerifyArgs {
    /// The CAs to trust
    #[arg(long, value_name = "FILE", required = true)]
    cacert: Vec<PathBuf>,
    #[command(flatten)]
    streams: Streams,
    /// The file that was signed, for a signature that comes alone
    #[arg(long, value_name = "FILE")]
    content: Option<PathBuf>,
    /// Signers' and intermediate certificates that the message leaves out
    #[arg(long, value_name = "FILE")]
    cert: Vec<PathBuf>,
    /// Leave out the content's text/plain header
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    legacy: Legacy,
}

#[derive(clap::Args)]
struct Streams {
    /// File to read; - is stdin
    #[arg(long = "in", value_name = "FILE")]
    input: PathBuf,
    /// File to write; - is stdout
    #[arg(long, value_name = "FILE", default_value = "-")]
    out: PathBuf,
}

pub(crate) fn run(args: Args) -> Outcome {
    match args.command {
        Command::Sign(args) => sign(args),
        Command::Verify(args) => verify(args),
    }
}

fn sign(args: SignArgs) -> Outcome {
    let password = args.password.read()?;
    let identity = Identity::load(&args.cert, args.key.as_deref(), as_str(&password));
    let identity = identity.map_err(Failure::usage)?;
    args.legacy.permit(identity.legacy_reason())?;
    refuse_to_replace(&args.streams.out, args.key.iter().chain([&args.cert]))?;
    let mut content = read(&args.streams.input, smime::MAX_CONTENT_LEN)?;
    if args.text {
        content = [TEXT_HEADER, &content].concat();
    }
    let signing = Signing::new(&identity)
        .opaque(args.opaque)
        .binary(args.binary)
        .encoding(match args.format {
            Format::Mime => Encoding::Mime,
            Format::Pem => Encoding::Pem,
            Format::Der => Encoding::Der,
        });
    identity
        .warnings()
        .iter()
        .chain(&signing.warning())
        .for_each(warn);
    let message = signing.sign(&content).map_err(Failure::failed)?;
    write_output(&args.streams.out, message)
}

fn verify(args: VerifyArgs) -> Outcome {
    let (roots, others) = (load_all(&args.cacert)?, load_all(&args.cert)?);
    let message = read(&args.streams.input, smime::MAX_MESSAGE_LEN)?;
    let content = args.content.map(|path| read(&path, smime::MAX_CONTENT_LEN));
    let content = content.transpose()?;
    let verifying = Verifying::new(&roots)
        .certificates(&others)
        .strength(args.legacy.strength());
    let verifying = content.iter().fold(verifying, |v, bytes| v.content(bytes));
    let verified = verifying.verify(&message).map_err(|why| match why {
        Rejection::ContentNeeded => Failure::usage(why),
        _ => Failure::failed(why),
    })?;
    for signer in &verified.signers {
        args.legacy.permit(signer.legacy_reason())?;
        let key = signer.key_description();
        note(format_args!("verified: signed with {signer} ({key})"));
    }
    verified.warning.iter().for_each(warn);
    let content = match args.text {
        true => smime::text_body(&verified.content).ok_or_else(|| {
            Failure::failed("the content has no text/plain header; leave out --text")
        })?,
        false => &verified.content,
    };
    write_output(&args.streams.out, content)
}

fn read(path: &Path, limit: usize) -> Result<Vec<u8>, Failure> {
    let is_stdin = path == Path::new("-");
    read_bytes(
        if is_stdin {
            "/dev/stdin".as_ref()
        } else {
            path
        },
        limit as u64,
    )
}

fn load_all(paths: &[PathBuf]) -> Result<Vec<Certificate>, Failure> {
    let loaded: Result<Vec<_>, _> = paths.iter().map(pki::load_certificates).collect();
    Ok(loaded.map_err(Failure::usage)?.concat())
}

fn refuse_to_replace<'a>(out: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Outcome {
    match out.canonicalize() {
        Ok(out) if inputs.any(|path| path.canonicalize().is_ok_and(|path| path == out)) => Err(
            Failure::usage("--out names the signer's key or certificate; choose another file"),
        ),
        _ => Ok(()),
    }
}

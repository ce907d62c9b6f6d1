//! `tls-lab smime`: the command line of `pki::smime`.

use std::path::{Path, PathBuf};

use pki::smime::{self, Encoding, Rejection, Signing, Verifying};
use pki::{Bundle, Certificate, Identity};
use tool_support::{Failure, Outcome, Output, OutputKind, Outputs, note, warn};
use zeroize::Zeroizing;

use crate::options::{KeyPassword, Legacy, as_str, warn_of};

const TEXT_HEADER: &[u8] = b"Content-Type: text/plain; charset=utf-8\r\n\r\n";
const SIGNED: OutputKind = OutputKind {
    name: "signed message",
    is_earlier: smime::is_signed,
};
/// Nothing tells the content of one message from a user's own file.
const CONTENT: OutputKind = OutputKind::irreplaceable("content");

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
    /// Let --out replace a file that is not an earlier output
    #[arg(long)]
    force: bool,
}

impl Streams {
    fn claim<'a>(
        &'a self,
        others: impl Iterator<Item = &'a PathBuf>,
        kind: OutputKind,
    ) -> Result<Output, Failure> {
        Outputs::new(self.force, others.chain([&self.input])).claim(&self.out, kind)
    }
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
    let inputs = args
        .key
        .iter()
        .chain(&args.password.key_password_file)
        .chain([&args.cert]);
    let out = args.streams.claim(inputs, SIGNED)?;
    let mut content = read(&args.streams.input, smime::MAX_CONTENT_LEN)?;
    if args.text {
        content = [TEXT_HEADER, &content].concat().into();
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
    out.write(message)
}

fn verify(args: VerifyArgs) -> Outcome {
    let (roots, others) = (load_all(&args.cacert)?, load_all(&args.cert)?);
    let message = read(&args.streams.input, smime::MAX_MESSAGE_LEN)?;
    let content = args
        .content
        .as_ref()
        .map(|path| read(path, smime::MAX_CONTENT_LEN));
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
    let content = match args.text {
        true => smime::text_body(&verified.content).ok_or_else(|| {
            Failure::failed("the content has no text/plain header; leave out --text")
        })?,
        false => &verified.content,
    };
    // Verifying the same message again replaces nothing.
    let out = &args.streams.out;
    if out != Path::new("-")
        && out.is_file()
        && file_io::read(out, content.len() as u64).is_ok_and(|old| *old == content)
    {
        return Ok(());
    }
    let inputs = args.cacert.iter().chain(&args.cert).chain(&args.content);
    args.streams.claim(inputs, CONTENT)?.write(content)
}

fn read(path: &Path, limit: usize) -> Result<Zeroizing<Vec<u8>>, Failure> {
    let path = if path == Path::new("-") {
        Path::new("/dev/stdin")
    } else {
        path
    };
    Ok(file_io::read(path, limit as u64)?)
}

fn load_all(paths: &[PathBuf]) -> Result<Vec<Certificate>, Failure> {
    let mut all = Vec::new();
    for path in paths {
        let bundle = Bundle::load_trusted(path).map_err(Failure::usage)?;
        warn_of(path, &bundle);
        all.extend(bundle.certificates);
    }
    Ok(all)
}

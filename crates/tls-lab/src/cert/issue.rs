//! `cert new`, `cert request` and `cert sign`.

use std::path::{Path, PathBuf};

use file_io::Access;
use pki::{Authority, Bundle, Certificate, Profile, Request};
use tls_suites::catalogue::KeyType;
use tls_suites::keys::PrivateKey;
use tool_support::{Failure, Outcome, note, warn};

use super::output::{Files, KeyOutput, create_folder};
use crate::options::{KeyPassword, Legacy, as_str, key_type_help};

const DEFAULT_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(clap::Args)]
pub(super) struct NewArgs {
    #[arg(long, value_name = "TYPE", default_value = "p256", help = key_type_help())]
    key_type: KeyType,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    terms: Terms,
    /// Folder for cert.pem, key.pem, ca.pem and ca-key.pem
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Type of the new CA's key [default: as --key-type]
    #[arg(long, value_name = "TYPE", conflicts_with = "ca")]
    ca_key_type: Option<KeyType>,
    /// Put an intermediate CA in the chain [default type: as the CA's]
    #[arg(long, value_name = "TYPE")]
    intermediate: Option<Option<KeyType>>,
    /// Issue from this CA instead of a new one
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    #[command(flatten)]
    ca_key: CaKey,
    #[command(flatten)]
    key_output: KeyOutput,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub(super) struct RequestArgs {
    #[arg(long, value_name = "TYPE", default_value = "p256", help = key_type_help())]
    key_type: KeyType,
    /// Use this private key instead of a new one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["key_type", "out_password_file"])]
    key: Option<PathBuf>,
    #[command(flatten)]
    names: Names,
    /// Folder for request.pem and key.pem
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    key_output: KeyOutput,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub(super) struct SignArgs {
    /// The signing request. --host, --email and --subject replace what it asks for
    request: PathBuf,
    /// The CA's certificate
    #[arg(long, value_name = "FILE")]
    ca: PathBuf,
    #[command(flatten)]
    ca_key: CaKey,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    terms: Terms,
    /// File for the certificate and its intermediates; - is stdout
    #[arg(long, value_name = "FILE", default_value = "-")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub(super) fn new(args: NewArgs) -> Outcome {
    let mut names = args.names.clone();
    if names.host.is_empty() && names.email.is_empty() && names.subject.is_none() {
        names.host = DEFAULT_HOSTS.map(Into::into).into();
    }
    let profile = args
        .terms
        .apply(&names, names.apply(Profile::empty()), true);
    profile.check().map_err(Failure::usage)?;
    let mut key_types = vec![args.key_type];
    key_types.extend(
        args.ca_key_type
            .into_iter()
            .chain(args.intermediate.flatten()),
    );
    key_types.dedup();
    for key_type in key_types {
        args.common.legacy.permit_key(key_type)?;
    }
    let password = args.key_output.password()?;
    let mut files = Files::new(args.common.force);
    let path = |name: &str| args.out.join(name);
    files.check_free(&path("key.pem"))?;

    let mut ca = match &args.ca {
        Some(ca) => args.ca_key.load(ca, &args.common)?,
        None => {
            let key_type = args.ca_key_type.unwrap_or(args.key_type);
            let ca = Authority::new(&ca_name("CA")?, key_type).map_err(Failure::failed)?;
            files.add_key(path("ca-key.pem"), ca.key(), &password)?;
            ca
        }
    };
    let root = &ca.chain()[ca.chain().len() - 1..];
    if !pki::load_certificates(path("ca.pem")).is_ok_and(|found| found.contains(&root[0])) {
        files.add_chain(path("ca.pem"), root);
    }
    if let Some(key_type) = args.intermediate {
        let key_type = key_type.unwrap_or(ca.key().key_type());
        ca = (ca.intermediate(&ca_name("intermediate")?, key_type)).map_err(Failure::usage)?;
        files.add_key(path("intermediate-key.pem"), ca.key(), &password)?;
        files.add_chain(path("intermediate.pem"), ca.chain());
    }
    let identity = ca.issue(&profile, args.key_type).map_err(Failure::usage)?;
    files.add_key(path("key.pem"), identity.key(), &password)?;
    files.add_chain(path("cert.pem"), identity.chain());
    create_folder(&args.out)?;
    files.write()?;
    report(identity.chain(), &ca, &args.terms);
    Ok(())
}

pub(super) fn request(args: RequestArgs) -> Outcome {
    let profile = args.names.apply(Profile::empty());
    profile.check().map_err(Failure::usage)?;
    let mut files = Files::new(args.common.force);
    let key = match &args.key {
        Some(path) => {
            let bundle = args.common.load(path)?;
            let key = bundle.key().map_err(|error| in_file(path, error))?;
            args.common.legacy.permit_key(key.key_type())?;
            key.clone()
        }
        None => {
            let (path, password) = (args.out.join("key.pem"), args.key_output.password()?);
            files.check_free(&path)?;
            args.common.legacy.permit_key(args.key_type)?;
            let key = PrivateKey::generate(args.key_type).map_err(Failure::failed)?;
            files.add_key(path, &key, &password)?;
            key
        }
    };
    let pem = Request::new(&profile, &key)
        .map_err(Failure::usage)?
        .to_pem();
    files.add(args.out.join("request.pem"), pem.as_bytes(), Access::Public);
    create_folder(&args.out)?;
    files.write()
}

pub(super) fn sign(args: SignArgs) -> Outcome {
    let bundle = Bundle::load_certificates(&args.request, None).map_err(Failure::usage)?;
    let [request] = &bundle.requests[..] else {
        let why = "it must hold exactly one signing request; make one with `tls-lab cert request`";
        return Err(in_file(&args.request, why));
    };
    let key = request.verified_key();
    let key = key.map_err(|error| Failure::failed(in_file(&args.request, error)))?;
    args.common.legacy.permit_key(key.key_type())?;
    let ca = args.ca_key.load(&args.ca, &args.common)?;

    let mut names = args.names;
    if names.host.is_empty() && names.email.is_empty() {
        (names.host, names.email) = (request.hosts(), request.emails());
    }
    let profile = args
        .terms
        .apply(&names, names.apply(request.profile()), false);
    let chain = ca.certify(&profile, &key).map_err(Failure::usage)?;
    let mut files = Files::new(args.common.force);
    files.add_chain(args.out, &chain);
    files.write()?;
    if names.subject.is_none()
        && !request.subject().is_empty()
        && request.subject() != chain[0].subject()
    {
        let (asked, given) = (request.subject(), chain[0].subject());
        warn(format_args!(
            "the subject is \"{given}\", since \"{asked}\" names a host or mail address that is not \
             certified; grant it with --host or --email, or set --subject"
        ));
    }
    report(&chain, &ca, &args.terms);
    Ok(())
}

#[derive(Clone, clap::Args)]
struct Names {
    /// Host name, *.wildcard or IP address; repeat it or use commas
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    host: Vec<String>,
    /// Mail address; repeat it or use commas
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    email: Vec<String>,
    /// "CN=a,O=b", "/O=b/CN=a" or a common name [default: the first host or address]
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
}

impl Names {
    fn apply(&self, profile: Profile) -> Profile {
        let profile = self.host.iter().fold(profile, Profile::add_host);
        let profile = self.email.iter().fold(profile, Profile::add_email);
        match &self.subject {
            Some(subject) => profile.subject(subject),
            None => profile,
        }
    }
}

#[derive(clap::Args)]
struct Terms {
    /// What the certificate is good for [default: whatever its names suit]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    purpose: Vec<Purpose>,
    /// Lifetime in days
    #[arg(long, default_value_t = 365, value_parser = clap::value_parser!(u32).range(1..=36_500))]
    days: u32,
    /// Make it as large as a public CA's with this many certificate-transparency timestamps
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    timestamps: usize,
    /// Add random bytes until the certificate and its intermediates have this size
    #[arg(long, value_name = "BYTES")]
    pad_to: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Purpose {
    Server,
    Client,
    Email,
}

impl Terms {
    /// The user's own key may sign mail without an address. A stranger's request gets no such leave.
    fn apply(&self, names: &Names, profile: Profile, is_own_key: bool) -> Profile {
        let suits = |purpose: &Purpose| match purpose {
            _ if !self.purpose.is_empty() => self.purpose.contains(purpose),
            Purpose::Server => !names.host.is_empty(),
            Purpose::Client => true,
            Purpose::Email => is_own_key || !names.email.is_empty(),
        };
        let all = [Purpose::Server, Purpose::Client, Purpose::Email];
        let granted = all.into_iter().filter(suits);
        let profile = profile
            .days(self.days)
            .timestamps(self.timestamps)
            .padded_to(self.pad_to.unwrap_or(0));
        granted.fold(profile, |profile, purpose| match purpose {
            Purpose::Server => profile.for_servers(),
            Purpose::Client => profile.for_clients(),
            Purpose::Email => profile.for_mail(),
        })
    }
}

#[derive(clap::Args)]
struct CaKey {
    /// The CA's private key [default: NAME-key.pem beside NAME.pem, or else in the --ca file]
    #[arg(long, value_name = "FILE", requires = "ca")]
    ca_key: Option<PathBuf>,
}

impl CaKey {
    fn load(&self, ca: &Path, common: &Common) -> Result<Authority, Failure> {
        let mut sibling = ca.with_extension("").into_os_string();
        sibling.push("-key.pem");
        let sibling = Some(PathBuf::from(sibling)).filter(|path| path.exists());
        let key = self.ca_key.clone().or(sibling);
        let authority = Authority::load(ca, key.as_deref(), as_str(&common.password.read()?))
            .map_err(|error| match (error.cause(), &key) {
                (pki::Error::Missing(_), None) => in_file(
                    ca,
                    "it does not hold a CA's certificate and key; name the key's file with --ca-key",
                ),
                _ => Failure::usage(&error),
            })?;
        let weakness = authority
            .chain()
            .iter()
            .find_map(Certificate::legacy_reason);
        common.legacy.permit(weakness)?;
        Ok(authority)
    }
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    password: KeyPassword,
    #[command(flatten)]
    legacy: Legacy,
    /// Replace files that already exist
    #[arg(long)]
    force: bool,
}

impl Common {
    fn load(&self, path: &Path) -> Result<Bundle, Failure> {
        Bundle::load(path, as_str(&self.password.read()?)).map_err(Failure::usage)
    }
}

fn ca_name(role: &str) -> Result<String, Failure> {
    Authority::unique_name(role).map_err(Failure::failed)
}

fn in_file(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("{}: {why}", path.display()))
}

fn report(chain: &[Certificate], ca: &Authority, terms: &Terms) {
    let leaf = &chain[0];
    let ([_, end], names) = (leaf.validity(), leaf.names());
    let names = if names.is_empty() {
        leaf.subject()
    } else {
        names.join(", ")
    };
    let (key, purposes) = (leaf.key_description(), leaf.purposes().join(", "));
    note(format_args!(
        "issued for {names} ({key}; {purposes}) until {end}"
    ));
    let len: usize = chain
        .iter()
        .map(|certificate| certificate.der().len())
        .sum();
    if let Some(wanted) = terms.pad_to.filter(|&wanted| wanted != len) {
        warn(format_args!(
            "the chain has {len} bytes, the nearest that it can come to {wanted}"
        ));
    }
    if leaf.not_after() == ca.certificate().not_after() {
        warn("the certificate cannot outlast its CA, so it ends when the CA does");
    }
}

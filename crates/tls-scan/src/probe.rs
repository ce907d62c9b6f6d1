//! One hello and the server's answer to it. No handshake is completed, so any suite can be tried.

use std::io::{self, BufReader, Read, Write};

use rsa_core::{OsRandom, Random, dh};
use tls_classic::wire::{
    ClientHello, Extensions, NAMED_CURVE, RENEGOTIATION_SCSV, Reader, ServerHello, Writer, content,
    extension, message,
};
use tls_classic::{Alert, Error};
use tls_suites::catalogue;

use crate::registry::{Exchange, Group, Protocol, Suite};
use crate::result::{Cause, ScanError};

const SUPPORTED_VERSIONS: u16 = 43;
const KEY_SHARE: u16 = 51;

/// Signature schemes by the kind of key that they select, those that we cannot verify among them.
pub(crate) const SCHEME_FAMILIES: [&[u16]; 7] = [
    ECDSA_SCHEMES,
    RSA_SCHEMES,
    &[0x0809, 0x080a, 0x080b],                 // RSA-PSS keys
    &[0x0807],                                 // Ed25519
    &[0x0808],                                 // Ed448
    &[0x0904, 0x0905, 0x0906],                 // ML-DSA
    &[0x0402, 0x0502, 0x0602, 0x0302, 0x0202], // DSA
];
const ECDSA_SCHEMES: &[u16] = &[
    0x0403, 0x0503, 0x0603, 0x081a, 0x081b, 0x081c, 0x0303, 0x0203,
];
/// PKCS#1 is among them even in TLS 1.3: HAProxy picks an RSA certificate only for that.
const RSA_SCHEMES: &[u16] = &[
    0x0804, 0x0805, 0x0806, 0x0401, 0x0501, 0x0601, 0x0301, 0x0201,
];

#[derive(Clone)]
pub(crate) struct Hello {
    pub(crate) version: Protocol,
    pub(crate) suites: Vec<Suite>,
    pub(crate) groups: Vec<Group>,
    pub(crate) schemes: Vec<u16>,
    /// In TLS 1.3. Without one, the server names its suite and group in a HelloRetryRequest.
    pub(crate) key_shares: Vec<u8>,
}

/// What a server that accepted the hello went on to say.
pub(crate) struct Answer {
    pub(crate) suite: Suite,
    pub(crate) offers_ticket: bool,
    pub(crate) chain: Vec<Vec<u8>>,
    pub(crate) requests_certificate: bool,
    pub(crate) group: Option<Group>,
    pub(crate) dh_bits: Option<usize>,
    pub(crate) ephemeral_key: Vec<u8>,
}

/// A server's yes, or how it said no.
pub(crate) type Verdict<T> = Result<T, Refusal>;

pub(crate) enum Refusal {
    /// It does not speak this version, whatever else is offered.
    Version(ScanError),
    /// It may say yes to another hello.
    Offer(ScanError),
    /// It gave no reason, as a rate limiter or an overloaded server would not either.
    Unexplained(ScanError),
}

impl Refusal {
    pub(crate) fn alert(alert: Alert) -> Self {
        let error = Cause::Tls.because(format!("the alert {alert}"));
        match alert {
            Alert::PROTOCOL_VERSION => Self::Version(error),
            Alert::INTERNAL_ERROR | Alert(0 | 90) => Self::Unexplained(error),
            _ => Self::Offer(error),
        }
    }

    pub(crate) fn into_error(self) -> ScanError {
        let (Self::Version(error) | Self::Offer(error) | Self::Unexplained(error)) = self;
        error
    }
}

impl Hello {
    /// Offers `suites` with every group and scheme. Before TLS 1.3 it names no finite field, which
    /// makes a server show its own DH parameters.
    pub(crate) fn new(version: Protocol, suites: &[Suite]) -> Self {
        Self {
            version,
            suites: suites.to_vec(),
            groups: match version {
                Protocol::Tls13 => Group::all().collect(),
                _ => Group::curves(),
            },
            schemes: SCHEME_FAMILIES.concat(),
            key_shares: Vec::new(),
        }
    }

    /// Fails if the server hangs or does not speak TLS.
    pub(crate) fn send(
        &self,
        name: Option<&str>,
        mut wire: impl Read + Write,
    ) -> Result<Verdict<Answer>, ScanError> {
        let hello = self.encode(name)?;
        Stop::sort(|| {
            wire.write_all(&hello)?;
            let mut messages = Messages {
                wire: BufReader::new(wire),
                pending: Vec::new(),
            };
            let mut answer = self.read_hello(&mut messages)?;
            if self.version < Protocol::Tls13 {
                answer.read_flight(&mut messages)?;
            }
            Ok(answer)
        })
    }

    fn encode(&self, name: Option<&str>) -> Result<Vec<u8>, ScanError> {
        let mut random = [0; 32];
        OsRandom
            .fill(&mut random)
            .map_err(|error| Cause::Other.because(error))?;
        let hello = ClientHello {
            version: self.version.min(Protocol::Tls12).id(),
            random,
            session_id: &[],
            suites: (self.suites.iter().map(|suite| suite.id as u16))
                .chain([RENEGOTIATION_SCSV])
                .collect(),
            compression: &[0],
            extensions: self.extensions(name),
        };
        let mut record = vec![content::HANDSHAKE];
        record.u16(self.version.min(Protocol::Tls10).id());
        record.nested::<2>(|out| {
            out.push(message::CLIENT_HELLO);
            out.nested::<3>(|out| hello.write(out));
        });
        Ok(record)
    }

    fn extensions(&self, name: Option<&str>) -> Extensions {
        let mut extensions = Extensions::default();
        if self.version == Protocol::Ssl3 {
            return extensions;
        }
        if let Some(name) = name {
            extensions.add_server_name(name);
        }
        extensions.add_flag(extension::EXTENDED_MASTER_SECRET);
        extensions.add_flag(extension::SESSION_TICKET);
        extensions.add_point_formats();
        extensions.add(extension::SUPPORTED_GROUPS, |out| {
            out.codes(self.groups.iter().map(|group| group.id))
        });
        if self.version >= Protocol::Tls12 {
            let schemes = self.schemes.iter().copied();
            extensions.add(extension::SIGNATURE_ALGORITHMS, |out| out.codes(schemes));
        }
        if self.version == Protocol::Tls13 {
            extensions.add(SUPPORTED_VERSIONS, |out| {
                out.vector::<1>(&self.version.id().to_be_bytes())
            });
            extensions.add(KEY_SHARE, |out| out.vector::<2>(&self.key_shares));
        }
        extensions
    }

    fn read_hello(&self, messages: &mut Messages<impl Read>) -> Result<Answer, Stop> {
        let (message::SERVER_HELLO, body) = messages.next()? else {
            return Err(Stop::Fault(
                Cause::Tls.because("the first message is not a ServerHello"),
            ));
        };
        let hello = ServerHello::parse(&body)?;
        let version = hello.extensions.read(SUPPORTED_VERSIONS, Reader::u16)?;
        let unasked = || Cause::Tls.because("it chose what was not offered");
        if version.unwrap_or(hello.version) != self.version.id() {
            return Err(Stop::Refusal(Refusal::Version(unasked())));
        }
        let suite = (self
            .suites
            .iter()
            .find(|suite| suite.id == u32::from(hello.suite)))
        .ok_or_else(|| Stop::Refusal(Refusal::Offer(unasked())))?;
        let mut share = Reader(hello.extensions.get(KEY_SHARE).unwrap_or_default());
        Ok(Answer {
            suite: *suite,
            offers_ticket: hello.extensions.get(extension::SESSION_TICKET).is_some(),
            chain: Vec::new(),
            requests_certificate: false,
            group: share.u16().ok().and_then(group),
            dh_bits: None,
            ephemeral_key: share.0.to_vec(),
        })
    }
}

impl Answer {
    fn read_flight(&mut self, messages: &mut Messages<impl Read>) -> Result<(), Stop> {
        loop {
            let (kind, body) = messages.next()?;
            let fields = &mut Reader(&body);
            match (kind, self.suite.exchange()) {
                (message::SERVER_HELLO_DONE, _) => return Ok(()),
                (message::CERTIFICATE_REQUEST, _) => self.requests_certificate = true,
                (message::CERTIFICATE, _) => {
                    self.chain = fields.list::<3, _>(|entry| Ok(entry.vector::<3>()?.to_vec()))?;
                }
                (message::SERVER_KEY_EXCHANGE, Exchange::Ecdhe) if fields.u8()? == NAMED_CURVE => {
                    self.group = group(fields.u16()?);
                    self.ephemeral_key = fields.vector::<1>()?.to_vec();
                }
                (message::SERVER_KEY_EXCHANGE, Exchange::Dhe) => self.read_dh_parameters(fields)?,
                _ => {}
            }
        }
    }

    fn read_dh_parameters(&mut self, fields: &mut Reader<'_>) -> Result<(), Error> {
        let (p, _generator) = (fields.vector::<2>()?, fields.vector::<2>()?);
        self.ephemeral_key = fields.vector::<2>()?.to_vec();
        let p = &p[p.iter().take_while(|&&byte| byte == 0).count()..];
        let bits = 8 * p.len() - p.first().map_or(0, |top| top.leading_zeros() as usize);
        self.dh_bits = Some(bits);
        let (name, known) = match bits {
            2048 => (catalogue::Group::Ffdhe2048, dh::Group::ffdhe2048()),
            3072 => (catalogue::Group::Ffdhe3072, dh::Group::ffdhe3072()),
            4096 => (catalogue::Group::Ffdhe4096, dh::Group::ffdhe4096()),
            6144 => (catalogue::Group::Ffdhe6144, dh::Group::ffdhe6144()),
            8192 => (catalogue::Group::Ffdhe8192, dh::Group::ffdhe8192()),
            _ => return Ok(()),
        };
        self.group = (known.p() == p).then(|| name.into());
        Ok(())
    }
}

fn group(id: u16) -> Option<Group> {
    Group::all().find(|group| group.id == id)
}

/// The suites that a server shares with an SSLv2 hello, and its certificate.
type Ssl2Answer = (Vec<Suite>, Vec<u8>);

pub(crate) fn ssl2(mut wire: impl Read + Write) -> Result<Verdict<Ssl2Answer>, ScanError> {
    const CLIENT_HELLO: u8 = 1;
    const SERVER_HELLO: u8 = 4;
    const LONG_HEADER: u8 = 0x80;
    let code = |suite: &Suite| suite.id.to_be_bytes()[1..].to_vec();
    let mut suites = Suite::of(Protocol::Ssl2);
    let codes: Vec<u8> = suites.iter().flat_map(code).collect();
    // The version, then the lengths of the suites, the session ID and the challenge.
    let fields = [CLIENT_HELLO, 0, 2, 0, codes.len() as u8, 0, 0, 0, 16];
    let body = [&fields[..], &codes, &[0x5a; 16]].concat();
    let not_ssl2 = || Stop::Refusal(Refusal::Version(Cause::Tls.because("no SSLv2")));
    Stop::sort(|| {
        wire.write_all(&[&[LONG_HEADER, body.len() as u8], &body[..]].concat())?;
        let mut header = [0; 2];
        wire.read_exact(&mut header)?;
        let high = header[0].checked_sub(LONG_HEADER).ok_or_else(not_ssl2)?;
        let mut body = vec![0; u16::from_be_bytes([high, header[1]]).into()];
        wire.read_exact(&mut body)?;
        let mut fields = Reader(&body);
        let Ok([SERVER_HELLO, _, _, 0, 2]) = fields.array() else {
            return Err(not_ssl2());
        };
        let [certificate_len, suites_len, _] = [(); 3].map(|()| fields.length::<2>());
        let certificate = fields.take(certificate_len?)?.to_vec();
        let shared = fields.take(suites_len?)?;
        suites.retain(|suite| shared.chunks(3).any(|found| found == code(suite)));
        Ok((suites, certificate))
    })
}

enum Stop {
    Refusal(Refusal),
    Fault(ScanError),
}

impl Stop {
    fn sort<T>(exchange: impl FnOnce() -> Result<T, Self>) -> Result<Verdict<T>, ScanError> {
        match exchange() {
            Ok(answer) => Ok(Ok(answer)),
            Err(Self::Refusal(refusal)) => Ok(Err(refusal)),
            Err(Self::Fault(fault)) => Err(fault),
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match ScanError::from(error) {
            error if error.cause == Cause::Reset => Self::Refusal(Refusal::Unexplained(error)),
            error => Self::Fault(error),
        }
    }
}

impl From<Error> for Stop {
    fn from(_: Error) -> Self {
        Self::Fault(Cause::Tls.because("the server sent a malformed handshake message"))
    }
}

/// Handshake messages in the clear, however they are cut into records.
struct Messages<W> {
    wire: BufReader<W>,
    pending: Vec<u8>,
}

impl<W: Read> Messages<W> {
    fn next(&mut self) -> Result<(u8, Vec<u8>), Stop> {
        loop {
            let mut fields = Reader(&self.pending);
            if let (Ok(kind), Ok(body)) = (fields.u8(), fields.vector::<3>()) {
                let body = body.to_vec();
                self.pending.drain(..message::HEADER_LEN + body.len());
                return Ok((kind, body));
            }
            self.read_record()?;
        }
    }

    fn read_record(&mut self) -> Result<(), Stop> {
        let mut header = [0; 5];
        self.wire.read_exact(&mut header)?;
        let len = match header {
            [content::HANDSHAKE | content::ALERT, 3, _, high, low] => {
                u16::from_be_bytes([high, low])
            }
            [0x80, 3, 0, ..] => {
                return Err(Stop::Refusal(Refusal::Version(
                    Cause::Tls.because("an SSLv2 error"),
                )));
            }
            _ => {
                let start = header.escape_ascii();
                return Err(Stop::Fault(
                    Cause::Tls.because(format!("the answer is not TLS: it starts `{start}`")),
                ));
            }
        };
        let mut payload = vec![0; len.into()];
        self.wire.read_exact(&mut payload)?;
        match (header[0], &payload[..]) {
            (content::HANDSHAKE, _) => self.pending.extend(payload),
            // A warning, such as unrecognized_name, leaves the handshake going.
            (_, &[1, code]) if code != 0 => {}
            (_, alert) => {
                let alert = Alert(alert.last().copied().unwrap_or_default());
                return Err(Stop::Refusal(Refusal::alert(alert)));
            }
        }
        Ok(())
    }
}

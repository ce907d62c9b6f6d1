//! One hello and the server's answer to it. No handshake is completed, so any suite can be tried.

use std::io::{self, BufReader, Read, Write};

use rsa_core::{OsRandom, Random, dh};
use tls_classic::wire::{
    ClientHello, Extensions, NAMED_CURVE, RENEGOTIATION_SCSV, Reader, ServerHello, Writer, content,
    extension, message,
};
use tls_classic::{Alert, Error};
use tls_suites::catalogue::{Group, SignatureScheme};

use crate::registry::{SSL2_SUITES, Suite};
use crate::result::{Cause, ScanError};

pub(crate) const SSL3: u16 = 0x0300;
pub(crate) const TLS12: u16 = 0x0303;
pub(crate) const TLS13: u16 = 0x0304;
const SUPPORTED_VERSIONS: u16 = 43;
const KEY_SHARE: u16 = 51;
/// Ed448, and PSS with a key made for it, which the catalogue lacks.
const OTHER_SCHEMES: [u16; 4] = [0x0808, 0x0809, 0x080a, 0x080b];

pub(crate) struct Hello<'a> {
    pub(crate) version: u16,
    pub(crate) suites: &'a [Suite],
    pub(crate) groups: &'a [u16],
    /// In TLS 1.3. Without one, the server names its suite and group in a HelloRetryRequest.
    pub(crate) key_share: &'a [u8],
}

/// What a server that accepted the hello went on to say.
pub(crate) struct Answer {
    pub(crate) suite: Suite,
    pub(crate) offers_ticket: bool,
    pub(crate) chain: Vec<Vec<u8>>,
    pub(crate) group: Option<u16>,
    pub(crate) dh_bits: Option<usize>,
    pub(crate) ephemeral_key: Vec<u8>,
}

/// A server's yes, or how it said no.
pub(crate) type Verdict = Result<Answer, ScanError>;

impl Hello<'_> {
    /// Fails if the server hangs or does not speak TLS.
    pub(crate) fn send(
        &self,
        name: Option<&str>,
        wire: impl Read + Write,
    ) -> Result<Verdict, ScanError> {
        let mut messages = Messages {
            wire: BufReader::new(wire),
            pending: Vec::new(),
        };
        let written = messages.wire.get_mut().write_all(&self.encode(name)?);
        let mut answer = match written
            .map_err(Stop::from)
            .and_then(|()| self.read_hello(&mut messages))
        {
            Ok(answer) => answer,
            Err(Stop::Refusal(refusal)) => return Ok(Err(refusal)),
            Err(Stop::Fault(fault)) => return Err(fault),
        };
        if self.version == TLS13 {
            return Ok(Ok(answer));
        }
        match answer.read_flight(&mut messages) {
            Ok(()) => Ok(Ok(answer)),
            Err(Stop::Refusal(refusal)) => Ok(Err(refusal)),
            Err(Stop::Fault(fault)) => Err(fault),
        }
    }

    fn encode(&self, name: Option<&str>) -> Result<Vec<u8>, ScanError> {
        let mut random = [0; 32];
        OsRandom
            .fill(&mut random)
            .map_err(|error| Cause::Other.because(error))?;
        let hello = ClientHello {
            version: self.version.min(TLS12),
            random,
            session_id: &[],
            suites: (self.suites.iter().map(|suite| suite.id))
                .chain([RENEGOTIATION_SCSV])
                .collect(),
            compression: &[0],
            extensions: self.extensions(name),
        };
        let mut record = vec![content::HANDSHAKE];
        record.u16(self.version.min(SSL3 + 1));
        record.nested::<2>(|out| {
            out.push(message::CLIENT_HELLO);
            out.nested::<3>(|out| hello.write(out));
        });
        Ok(record)
    }

    fn extensions(&self, name: Option<&str>) -> Extensions {
        let mut extensions = Extensions::default();
        if self.version == SSL3 {
            return extensions;
        }
        if let Some(name) = name {
            extensions.add_server_name(name);
        }
        extensions.add_flag(extension::EXTENDED_MASTER_SECRET);
        extensions.add_flag(extension::SESSION_TICKET);
        extensions.add_point_formats();
        extensions.add(extension::SUPPORTED_GROUPS, |out| {
            out.codes(self.groups.iter().copied())
        });
        if self.version >= TLS12 {
            let schemes = SignatureScheme::all()
                .map(SignatureScheme::id)
                .chain(OTHER_SCHEMES);
            extensions.add(extension::SIGNATURE_ALGORITHMS, |out| out.codes(schemes));
        }
        if self.version == TLS13 {
            extensions.add(SUPPORTED_VERSIONS, |out| {
                out.vector::<1>(&TLS13.to_be_bytes())
            });
            extensions.add(KEY_SHARE, |out| out.vector::<2>(self.key_share));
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
        let suite = (self.suites.iter().find(|suite| suite.id == hello.suite))
            .filter(|_| version.unwrap_or(hello.version) == self.version)
            .ok_or_else(|| Stop::Refusal(Cause::Tls.because("it chose what was not offered")))?;
        let mut share = Reader(hello.extensions.get(KEY_SHARE).unwrap_or_default());
        Ok(Answer {
            suite: *suite,
            offers_ticket: hello.extensions.get(extension::SESSION_TICKET).is_some(),
            chain: Vec::new(),
            group: share.u16().ok(),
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
            match (kind, self.suite.parts.key_exchange()) {
                (message::SERVER_HELLO_DONE, _) => return Ok(()),
                (message::CERTIFICATE, _) => {
                    self.chain = fields.list::<3, _>(|entry| Ok(entry.vector::<3>()?.to_vec()))?;
                }
                (message::SERVER_KEY_EXCHANGE, "ECDHE") if fields.u8()? == NAMED_CURVE => {
                    self.group = Some(fields.u16()?);
                    self.ephemeral_key = fields.vector::<1>()?.to_vec();
                }
                (message::SERVER_KEY_EXCHANGE, "DHE") => self.read_dh_parameters(fields)?,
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
            2048 => (Group::Ffdhe2048, dh::Group::ffdhe2048()),
            3072 => (Group::Ffdhe3072, dh::Group::ffdhe3072()),
            4096 => (Group::Ffdhe4096, dh::Group::ffdhe4096()),
            6144 => (Group::Ffdhe6144, dh::Group::ffdhe6144()),
            8192 => (Group::Ffdhe8192, dh::Group::ffdhe8192()),
            _ => return Ok(()),
        };
        self.group = (known.p() == p).then(|| name.id());
        Ok(())
    }
}

/// The suites that a server shares with an SSLv2 hello, and its certificate.
pub(crate) fn ssl2(mut wire: impl Read + Write) -> Option<(Vec<&'static str>, Vec<u8>)> {
    const CLIENT_HELLO: u8 = 1;
    const SERVER_HELLO: u8 = 4;
    const LONG_HEADER: u8 = 0x80;
    let suites = SSL2_SUITES.map(|(code, _)| code).concat();
    // The version, then the lengths of the suites, the session ID and the challenge.
    let fields = [CLIENT_HELLO, 0, 2, 0, suites.len() as u8, 0, 0, 0, 16];
    let body = [&fields[..], &suites, &[0x5a; 16]].concat();
    wire.write_all(&[&[LONG_HEADER, body.len() as u8], &body[..]].concat())
        .ok()?;

    let mut header = [0; 2];
    wire.read_exact(&mut header).ok()?;
    let mut body =
        vec![0; u16::from_be_bytes([header[0].checked_sub(LONG_HEADER)?, header[1]]).into()];
    wire.read_exact(&mut body).ok()?;
    let mut fields = Reader(&body);
    let [SERVER_HELLO, _, _, 0, 2] = fields.array().ok()? else {
        return None;
    };
    let [certificate_len, suites_len, _] = [(); 3].map(|()| fields.length::<2>().ok());
    let certificate = fields.take(certificate_len?).ok()?.to_vec();
    let (codes, _) = fields.take(suites_len?).ok()?.as_chunks();
    let shared = SSL2_SUITES.iter().filter(|(code, _)| codes.contains(code));
    Some((shared.map(|&(_, name)| name).collect(), certificate))
}

enum Stop {
    /// The server said no to this hello, and may say yes to another.
    Refusal(ScanError),
    Fault(ScanError),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match ScanError::from(error) {
            error if error.cause == Cause::Reset => Self::Refusal(error),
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
            [0x80, 3, 0, ..] => return Err(Stop::Refusal(Cause::Tls.because("an SSLv2 error"))),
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
                return Err(Stop::Refusal(
                    Cause::Tls.because(format!("the alert {alert}")),
                ));
            }
        }
        Ok(())
    }
}

//! The two hello messages and their extensions.

use super::{Reader, Writer};
use crate::error::{Alert, Result, ensure};

/// The types of extension.
pub mod extension {
    pub const SERVER_NAME: u16 = 0;
    pub const SUPPORTED_GROUPS: u16 = 10;
    pub(crate) const POINT_FORMATS: u16 = 11;
    pub const SIGNATURE_ALGORITHMS: u16 = 13;
    pub(crate) const ALPN: u16 = 16;
    pub const EXTENDED_MASTER_SECRET: u16 = 23;
    pub const SESSION_TICKET: u16 = 35;
    pub const RENEGOTIATION_INFO: u16 = 0xff01;
}

const UNCOMPRESSED: u8 = 0;
const HOST_NAME: u8 = 0;
const MAX_EXTENSIONS: usize = 128;

pub struct ClientHello<'a> {
    pub version: u16,
    pub random: [u8; 32],
    pub session_id: &'a [u8],
    pub suites: Vec<u16>,
    pub compression: &'a [u8],
    pub extensions: Extensions,
}

impl<'a> ClientHello<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        Reader::whole(body, |fields| {
            Ok(Self {
                version: fields.u16()?,
                random: fields.array()?,
                session_id: session_id(fields)?,
                suites: fields.codes()?,
                compression: fields.filled::<1>()?,
                extensions: Extensions::parse(fields)?,
            })
        })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.u16(self.version);
        out.extend(self.random);
        out.vector::<1>(self.session_id);
        out.codes(self.suites.iter().copied());
        out.vector::<1>(self.compression);
        self.extensions.write(out);
    }
}

pub struct ServerHello<'a> {
    pub version: u16,
    pub random: [u8; 32],
    pub session_id: &'a [u8],
    pub suite: u16,
    pub compression: u8,
    pub extensions: Extensions,
}

impl<'a> ServerHello<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        Reader::whole(body, |fields| {
            Ok(Self {
                version: fields.u16()?,
                random: fields.array()?,
                session_id: session_id(fields)?,
                suite: fields.u16()?,
                compression: fields.u8()?,
                extensions: Extensions::parse(fields)?,
            })
        })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.u16(self.version);
        out.extend(self.random);
        out.vector::<1>(self.session_id);
        out.u16(self.suite);
        out.push(self.compression);
        self.extensions.write(out);
    }
}

/// A well-formed list of extensions with no type twice, kept as it is on the wire.
#[derive(Clone, Default)]
pub struct Extensions(Vec<u8>);

impl Extensions {
    pub fn add(&mut self, kind: u16, fill: impl FnOnce(&mut Vec<u8>)) {
        self.0.u16(kind);
        self.0.nested::<2>(fill);
    }

    pub fn add_flag(&mut self, kind: u16) {
        self.add(kind, |_| {});
    }

    pub fn add_server_name(&mut self, name: &str) {
        self.add(extension::SERVER_NAME, |out| {
            out.nested::<2>(|out| {
                out.push(HOST_NAME);
                out.vector::<2>(name.as_bytes());
            });
        });
    }

    pub fn add_point_formats(&mut self) {
        self.add(extension::POINT_FORMATS, |out| {
            out.vector::<1>(&[UNCOMPRESSED]);
        });
    }

    pub(crate) fn add_protocols(&mut self, protocols: &[Vec<u8>]) {
        self.add(extension::ALPN, |out| {
            out.nested::<2>(|out| protocols.iter().for_each(|name| out.vector::<1>(name)));
        });
    }

    pub fn get(&self, kind: u16) -> Option<&[u8]> {
        self.iter()
            .find_map(|(found, body)| (found == kind).then_some(body))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u16, &[u8])> {
        let mut rest = Reader(&self.0);
        std::iter::from_fn(move || Some((rest.u16().ok()?, rest.vector::<2>().ok()?)))
    }

    /// Reads the whole body of an extension, if it is there.
    pub fn read<'a, T>(
        &'a self,
        kind: u16,
        read: impl FnOnce(&mut Reader<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        (self.get(kind).map(|body| Reader::whole(body, read))).transpose()
    }

    /// Whether an extension that must be empty is there.
    pub(crate) fn flag(&self, kind: u16) -> Result<bool> {
        Ok(self.read(kind, |_| Ok(()))?.is_some())
    }

    /// The host name in lower case (RFC 6066, section 3).
    pub fn server_name(&self) -> Result<Option<String>> {
        let names = self.read(extension::SERVER_NAME, |body| {
            body.list::<2, _>(|entry| Ok((entry.u8()?, entry.filled::<2>()?)))
        })?;
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(byte);
        match names.as_deref() {
            None => Ok(None),
            Some([(HOST_NAME, name)]) if name.len() <= 254 && name.iter().all(is_plain) => {
                let name = String::from_utf8_lossy(name);
                Ok(Some(name.trim_end_matches('.').to_ascii_lowercase()))
            }
            Some(_) => Err(Alert::ILLEGAL_PARAMETER.because("the server name is not a host name")),
        }
    }

    pub(crate) fn protocols(&self) -> Result<Option<Vec<&[u8]>>> {
        self.read(extension::ALPN, |body| {
            body.list::<2, _>(Reader::filled::<1>)
        })
    }

    /// Whether the point formats are listed. A list must hold the uncompressed one.
    pub(crate) fn point_formats(&self) -> Result<bool> {
        let formats = self.read(extension::POINT_FORMATS, Reader::filled::<1>)?;
        ensure(
            formats.is_none_or(|formats| formats.contains(&UNCOMPRESSED)),
            Alert::ILLEGAL_PARAMETER,
            "the peer does not accept uncompressed points",
        )?;
        Ok(formats.is_some())
    }

    /// Whether secure renegotiation is signalled. A first handshake has nothing to bind to.
    pub(crate) fn renegotiation_info(&self) -> Result<bool> {
        let previous = self.read(extension::RENEGOTIATION_INFO, Reader::vector::<1>)?;
        ensure(
            previous.is_none_or(<[u8]>::is_empty),
            Alert::HANDSHAKE_FAILURE,
            "the peer takes this first handshake for a renegotiation",
        )?;
        Ok(previous.is_some())
    }

    fn parse(fields: &mut Reader<'_>) -> Result<Self> {
        if fields.is_empty() {
            return Ok(Self::default());
        }
        let bytes = { *fields }.vector::<2>()?;
        let mut kinds = fields.list::<2, _>(|entry| {
            let kind = entry.u16()?;
            entry.vector::<2>().and(Ok(kind))
        })?;
        kinds.sort_unstable();
        ensure(
            kinds.len() <= MAX_EXTENSIONS && kinds.is_sorted_by(|a, b| a < b),
            Alert::DECODE_ERROR,
            "the peer sent an extension twice, or more than 128",
        )?;
        Ok(Self(bytes.to_vec()))
    }

    fn write(&self, out: &mut Vec<u8>) {
        if !self.0.is_empty() {
            out.vector::<2>(&self.0);
        }
    }
}

fn session_id<'a>(fields: &mut Reader<'a>) -> Result<&'a [u8]> {
    let id = fields.vector::<1>()?;
    let reason = "the session ID is longer than 32 bytes";
    ensure(id.len() <= 32, Alert::DECODE_ERROR, reason)?;
    Ok(id)
}

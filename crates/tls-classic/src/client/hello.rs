//! What the client offers, and whether the server's answer keeps to it.

use std::sync::{Arc, Weak};
use std::time::Instant;

use rustls::pki_types::ServerName;
use tls_suites::catalogue::{Engine, Group, Suite, Version};

use super::ClientConfig;
use crate::channel::Channel;
use crate::connection::Negotiated;
use crate::error::{Alert, Error, Result, ensure};
use crate::handshake::{Agreed, downgrade_mark, random, runs, uses_curves};
use crate::secrets::Randoms;
use crate::session::{ClientSession, Session};
use crate::wire::{ClientHello, Extensions, ServerHello, Writer, extension, message};

/// The longest ticket that we offer back, which leaves the hello's other extensions room.
pub(super) const MAX_TICKET: usize = 48 * 1024;

/// What the ClientHello said.
pub(super) struct Offer {
    pub(super) config: Arc<ClientConfig>,
    pub(super) name: ServerName<'static>,
    pub(super) version: Version,
    pub(super) groups: Vec<Group>,
    pub(super) session: Option<Arc<ClientSession>>,
    session_id: Vec<u8>,
    random: [u8; 32],
    extensions: Vec<u16>,
}

impl Offer {
    pub(super) fn send(
        config: Arc<ClientConfig>,
        name: ServerName<'static>,
        session: Option<Session>,
        channel: &mut Channel,
    ) -> Result<Self> {
        let (version, suites) = usable(&config)?;
        let session = (session.map(|session| session.0))
            .filter(|session| can_resume(session, &config, &name));
        let session_id = match &session {
            None => Vec::new(),
            // The server accepts a ticket by echoing any ID (RFC 5077, section 3.4).
            Some(session) if session.id.is_empty() => random::<32>()?.to_vec(),
            Some(session) => session.id.clone(),
        };
        let mut offer = Self {
            groups: groups_for(&suites, &config),
            config,
            name,
            version,
            session,
            session_id,
            random: random()?,
            extensions: Vec::new(),
        };
        let hello = ClientHello {
            version: version.id(),
            random: offer.random,
            session_id: &offer.session_id,
            suites: suites.iter().map(|suite| suite.id()).collect(),
            compression: &[0],
            extensions: offer.extensions(suites.iter().copied().any(uses_curves)),
        };
        channel.send(message::CLIENT_HELLO, |out| hello.write(out));
        offer.extensions = hello.extensions.iter().map(|(kind, _)| kind).collect();
        Ok(offer)
    }

    pub(super) fn accept(&self, hello: &ServerHello<'_>, channel: &mut Channel) -> Result<Agreed> {
        let reason = "the server chose a TLS version that this client does not allow";
        let version = Version::from_id(hello.version)
            .filter(|version| *version <= self.version && self.config.versions.contains(version))
            .ok_or(Alert::PROTOCOL_VERSION.because(reason))?;
        channel.version = Some(version);
        let is_marked = hello.random.ends_with(downgrade_mark(version));
        ensure(
            !(is_marked && self.version == Version::Tls12 && version < self.version),
            Alert::ILLEGAL_PARAMETER,
            "both sides have TLS 1.2, but something between them forced an older version",
        )?;
        let reason = "the server chose a suite or a compression that was not offered";
        let suite = Suite::from_id(hello.suite)
            .filter(|suite| runs(*suite, version) && self.config.suites.contains(suite))
            .filter(|_| hello.compression == 0)
            .ok_or(Alert::ILLEGAL_PARAMETER.because(reason))?;

        let extensions = &hello.extensions;
        ensure(
            (extensions.iter()).all(|(kind, _)| self.extensions.contains(&kind)),
            Alert::UNSUPPORTED_EXTENSION,
            "the server answered with an extension that was not offered",
        )?;
        extensions.renegotiation_info()?;
        extensions.point_formats()?;
        let negotiated = Negotiated {
            version,
            suite,
            group: None,
            dh_bits: None,
            key_type: None,
            signature_scheme: None,
            resumed: self.session.is_some() && hello.session_id == self.session_id,
            extended_master_secret: extensions.flag(extension::EXTENDED_MASTER_SECRET)?,
            alpn_protocol: self.chosen_protocol(extensions)?,
            server_name: self.host_name().map(str::to_ascii_lowercase),
        };
        let randoms = Randoms {
            client: self.random,
            server: hello.random,
        };
        Ok(Agreed {
            negotiated,
            randoms,
        })
    }

    fn extensions(&self, uses_curves: bool) -> Extensions {
        let config = &self.config;
        let mut extensions = Extensions::default();
        if let Some(name) = self.host_name() {
            extensions.add_server_name(name);
        }
        extensions.add_flag(extension::EXTENDED_MASTER_SECRET);
        if config.tickets {
            let ticket = self.session.as_ref().map_or(&[][..], |s| &s.ticket);
            extensions.add(extension::SESSION_TICKET, |out| out.extend(ticket));
        }
        if !self.groups.is_empty() {
            let groups = self.groups.iter().map(|group| group.id());
            extensions.add(extension::SUPPORTED_GROUPS, |out| out.codes(groups));
        }
        if uses_curves {
            extensions.add_point_formats();
        }
        if self.version == Version::Tls12 && !config.signature_schemes.is_empty() {
            let schemes = config.signature_schemes.iter().map(|scheme| scheme.id());
            extensions.add(extension::SIGNATURE_ALGORITHMS, |out| out.codes(schemes));
        }
        if !config.alpn_protocols.is_empty() {
            extensions.add_protocols(&config.alpn_protocols);
        }
        // Last, since some servers cannot take an empty extension in that place.
        extensions.add(extension::RENEGOTIATION_INFO, |out| out.vector::<1>(&[]));
        extensions
    }

    /// An address is not sent, nor a final dot (RFC 6066, section 3).
    fn host_name(&self) -> Option<&str> {
        match &self.name {
            ServerName::DnsName(name) => Some(name.as_ref().trim_end_matches('.')),
            _ => None,
        }
    }

    fn chosen_protocol(&self, extensions: &Extensions) -> Result<Option<Vec<u8>>> {
        let offered = &self.config.alpn_protocols;
        match extensions.protocols()?.as_deref() {
            None => Ok(None),
            Some([name]) if offered.iter().any(|ours| ours == name) => Ok(Some(name.to_vec())),
            Some(_) => Err(Alert::ILLEGAL_PARAMETER
                .because("the server chose an application protocol that was not offered")),
        }
    }
}

/// The highest version and the suites that can be offered.
fn usable(config: &ClientConfig) -> Result<(Version, Vec<Suite>)> {
    let protocols = &config.alpn_protocols;
    if protocols.len() > 32 || protocols.iter().any(|name| !(1..256).contains(&name.len())) {
        return Err(Error::local(
            "give up to 32 ALPN protocols, of 1 to 255 bytes each",
        ));
    }
    let versions = config.versions.iter().copied();
    let version = versions.filter(|version| *version <= Version::Tls12).max();
    let suites: Vec<_> = (config.suites.iter().copied())
        .filter(|&suite| version.is_some_and(|version| runs(suite, version)))
        .collect();
    version
        .filter(|_| !suites.is_empty())
        .map(|version| (version, suites))
        .ok_or_else(|| {
            Error::local(
                "the classic engine runs none of these suites in these versions; \
             it has TLS 1.0 to 1.2 with RC4, AES-CBC and, in 1.2 alone, AES-128-GCM",
            )
        })
}

/// The groups that mean something to one of `suites`.
fn groups_for(suites: &[Suite], config: &ClientConfig) -> Vec<Group> {
    let mut groups = Vec::new();
    for &group in config.groups.iter().chain(&config.certificate_curves) {
        let is_wanted = (suites.iter()).any(|suite| suite.key_exchange().accepts_group(group));
        if is_wanted && group.engines().contains(&Engine::Classic) && !groups.contains(&group) {
            groups.push(group);
        }
    }
    groups
}

fn can_resume(session: &ClientSession, config: &ClientConfig, name: &ServerName<'_>) -> bool {
    session.name == *name
        && std::ptr::addr_eq(session.verifier.as_ptr(), Arc::as_ptr(&config.verifier))
        && session.identity.as_ref().map(Weak::as_ptr) == config.identity.as_ref().map(Arc::as_ptr)
        && config.versions.contains(&session.core.version)
        && config.suites.contains(&session.core.suite)
        && Instant::now() < session.expires
}

//! What the client offers, and what the server picks from it.

use std::sync::Arc;

use pki::Identity;
use tls_suites::catalogue::{Group, KeyExchange, KeyType, SignatureScheme, Suite, Version};

use super::ServerConfig;
use crate::channel::Channel;
use crate::connection::Negotiated;
use crate::error::{Alert, Result, ensure};
use crate::exchange::Domain;
use crate::handshake::{Agreed, downgrade_mark, runs, uses_curves};
use crate::identity::can_serve;
use crate::secrets::Randoms;
use crate::signature::Method;
use crate::wire::{
    ClientHello, Extensions, FALLBACK_SCSV, RENEGOTIATION_SCSV, Reader, ServerHello, Writer,
    extension, message,
};

/// What a TLS 1.2 client means by naming no scheme (RFC 5246, section 7.4.1.4.1).
const IMPLIED_SCHEMES: [SignatureScheme; 3] = [
    SignatureScheme::RsaPkcs1Sha1,
    SignatureScheme::DsaSha1,
    SignatureScheme::EcdsaSha1,
];
/// The numbers set aside for finite fields, known to us or not (RFC 7919, section 2).
const FINITE_FIELDS: std::ops::Range<u16> = 256..512;

/// A ClientHello that is sound, and whose version we accept.
pub(super) struct Offer<'a> {
    pub(super) config: &'a ServerConfig,
    pub(super) hello: ClientHello<'a>,
    pub(super) version: Version,
    pub(super) server_name: Option<String>,
    pub(super) extended_master_secret: bool,
    secure_renegotiation: bool,
    point_formats: bool,
    /// `None` if the client leaves the choice to us.
    groups: Option<Vec<u16>>,
    schemes: Vec<u16>,
    alpn_protocol: Option<Vec<u8>>,
}

/// What a full handshake will use.
pub(super) struct Choice {
    pub(super) suite: Suite,
    pub(super) identity: Arc<Identity>,
    /// Where the ephemeral key lives and how it is signed, if the suite has one.
    pub(super) ephemeral: Option<(Domain, Method)>,
}

impl<'a> Offer<'a> {
    pub(super) fn read(
        body: &'a [u8],
        config: &'a ServerConfig,
        channel: &mut Channel,
    ) -> Result<Self> {
        let hello = ClientHello::parse(body)?;
        let version = choose_version(&hello, config)?;
        channel.version = Some(version);
        let reason = "the client insists on compression";
        ensure(
            hello.compression.contains(&0),
            Alert::HANDSHAKE_FAILURE,
            reason,
        )?;
        let extensions = &hello.extensions;
        Ok(Self {
            config,
            version,
            server_name: extensions.server_name()?,
            extended_master_secret: extensions.flag(extension::EXTENDED_MASTER_SECRET)?,
            secure_renegotiation: extensions.renegotiation_info()?
                || hello.suites.contains(&RENEGOTIATION_SCSV),
            point_formats: extensions.point_formats()?,
            groups: extensions.read(extension::SUPPORTED_GROUPS, Reader::codes)?,
            schemes: (extensions.read(extension::SIGNATURE_ALGORITHMS, Reader::codes)?)
                .unwrap_or_else(|| IMPLIED_SCHEMES.map(SignatureScheme::id).to_vec()),
            alpn_protocol: choose_protocol(extensions, config)?,
            hello,
        })
    }

    pub(super) fn allows(&self, suite: Suite) -> bool {
        self.config.suites.contains(&suite)
            && self.hello.suites.contains(&suite.id())
            && runs(suite, self.version)
    }

    pub(super) fn choose(&self) -> Result<Choice> {
        let identities = self.config.resolver.resolve(self.server_name.as_deref());
        let reason = "there is no certificate for the name that the client asked for";
        ensure(!identities.is_empty(), Alert::UNRECOGNIZED_NAME, reason)?;
        let mut suites = self.config.suites.clone();
        suites.retain(|&suite| self.allows(suite));
        let reason = "the client offers no suite that this server accepts";
        ensure(!suites.is_empty(), Alert::HANDSHAKE_FAILURE, reason)?;
        if self.config.prefer_client_order {
            suites.sort_by_cached_key(|suite| {
                self.hello.suites.iter().position(|&id| id == suite.id())
            });
        }
        let reason = "no shared suite fits a certificate and the client's groups and signatures";
        (suites.iter())
            .find_map(|&suite| {
                identities
                    .iter()
                    .find_map(|identity| self.fit(suite, identity))
            })
            .ok_or(Alert::HANDSHAKE_FAILURE.because(reason))
    }

    /// Sends the ServerHello.
    pub(super) fn answer(&self, mut answer: Answer<'_>, channel: &mut Channel) -> Agreed {
        let has_tls12 = self.config.versions.contains(&Version::Tls12);
        if self.config.tls13_available || (has_tls12 && self.version < Version::Tls12) {
            answer.random[24..].copy_from_slice(downgrade_mark(self.version));
        }
        let hello = ServerHello {
            version: self.version.id(),
            random: answer.random,
            session_id: answer.session_id,
            suite: answer.suite.id(),
            compression: 0,
            extensions: self.extensions(&answer),
        };
        channel.send(message::SERVER_HELLO, |out| hello.write(out));
        Agreed {
            negotiated: Negotiated {
                version: self.version,
                suite: answer.suite,
                group: None,
                dh_bits: None,
                key_type: None,
                signature_scheme: None,
                resumed: answer.resumed,
                extended_master_secret: self.extended_master_secret,
                alpn_protocol: self.alpn_protocol.clone(),
                server_name: self.server_name.clone(),
            },
            randoms: Randoms {
                client: self.hello.random,
                server: answer.random,
            },
        }
    }

    fn extensions(&self, answer: &Answer<'_>) -> Extensions {
        let mut extensions = Extensions::default();
        for (kind, is_on) in [
            (
                extension::SERVER_NAME,
                self.server_name.is_some() && !answer.resumed,
            ),
            (
                extension::EXTENDED_MASTER_SECRET,
                self.extended_master_secret,
            ),
            (extension::SESSION_TICKET, answer.promises_ticket),
        ] {
            if is_on {
                extensions.add_flag(kind);
            }
        }
        if self.point_formats && uses_curves(answer.suite) {
            extensions.add_point_formats();
        }
        if self.alpn_protocol.is_some() {
            extensions.add_protocols(self.alpn_protocol.as_slice());
        }
        if self.secure_renegotiation {
            extensions.add(extension::RENEGOTIATION_INFO, |out| out.vector::<1>(&[]));
        }
        extensions
    }

    fn fit(&self, suite: Suite, identity: &Arc<Identity>) -> Option<Choice> {
        let key = identity.key().key_type();
        let knows_curve = match key {
            KeyType::Ec(curve) => {
                (self.groups.as_ref()).is_none_or(|groups| groups.contains(&Group::Ec(curve).id()))
            }
            KeyType::Rsa(_) | KeyType::RsaPss(_) | KeyType::Dsa(_) => true,
            KeyType::Ed25519 | KeyType::MlDsa(_) => true,
        };
        if !knows_curve || !can_serve(identity, suite) {
            return None;
        }
        let ephemeral = if suite.forward_secrecy() {
            let ours = &self.config.signature_schemes;
            let method = Method::choose(self.version, key, ours, &self.schemes)?;
            Some((self.domain(suite.key_exchange())?, method))
        } else {
            None
        };
        Some(Choice {
            suite,
            identity: identity.clone(),
            ephemeral,
        })
    }

    fn domain(&self, exchange: KeyExchange) -> Option<Domain> {
        let is_dhe = exchange.accepts_group(Group::Ffdhe2048);
        let mut ours = self.config.groups.clone();
        ours.retain(|&group| exchange.accepts_group(group));
        match &self.config.dh_parameters {
            Some(parameters) if is_dhe => return Some(Domain::field(parameters.clone())),
            _ if is_dhe && ours.is_empty() => ours.push(Group::Ffdhe2048),
            _ => {}
        }
        let theirs = (self.groups.as_deref())
            .filter(|ids| !is_dhe || ids.iter().any(|id| FINITE_FIELDS.contains(id)));
        let group = match theirs {
            Some(ids) => ids
                .iter()
                .find_map(|&id| ours.iter().find(|group| group.id() == id)),
            // A client that names no curve is older than X25519.
            None => ours.iter().min_by_key(|&&group| group == Group::X25519),
        };
        Domain::named(*group?)
    }
}

/// The parts of a ServerHello that do not follow from the offer.
pub(super) struct Answer<'a> {
    pub(super) suite: Suite,
    pub(super) random: [u8; 32],
    pub(super) session_id: &'a [u8],
    pub(super) resumed: bool,
    pub(super) promises_ticket: bool,
}

fn choose_version(hello: &ClientHello<'_>, config: &ServerConfig) -> Result<Version> {
    let ours = (config.versions.iter().copied()).filter(|&version| version <= Version::Tls12);
    let reason = "the client's TLS version is older than this server accepts";
    let version = (ours
        .clone()
        .filter(|version| version.id() <= hello.version)
        .max())
    .ok_or(Alert::PROTOCOL_VERSION.because(reason))?;
    ensure(
        ours.max() == Some(version) || !hello.suites.contains(&FALLBACK_SCSV),
        Alert::INAPPROPRIATE_FALLBACK,
        "the client fell back to an older version than both sides have",
    )?;
    Ok(version)
}

/// RFC 7301, section 3.2.
fn choose_protocol(extensions: &Extensions, config: &ServerConfig) -> Result<Option<Vec<u8>>> {
    let ours = &config.alpn_protocols;
    let Some(theirs) = extensions.protocols()?.filter(|_| !ours.is_empty()) else {
        return Ok(None);
    };
    let reason = "the client offers no application protocol that this server speaks";
    (ours.iter().find(|name| theirs.contains(&name.as_slice())))
        .map(|name| Some(name.clone()))
        .ok_or(Alert::NO_APPLICATION_PROTOCOL.because(reason))
}

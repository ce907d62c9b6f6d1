//! The steps that client and server share.

use ecc_core::{OsRandom, Random};
use limbs::ct::Mask;
use pki::Certificate;
use rustls::KeyLog;
use rustls::pki_types::{CertificateDer, ServerName};
use tls_suites::catalogue::{Engine, Group, KeyExchange, Suite, Version};
use tls_suites::keys::PublicKey;

use crate::channel::Channel;
use crate::connection::Negotiated;
use crate::error::{Alert, Error, Result, ensure};
use crate::record::{Cipher, Opener, Sealer};
use crate::secrets::{MasterSecret, Randoms};
use crate::session::SessionCore;
use crate::trace::{Action, Algorithm};
use crate::verify::VerifiesPeer;
use crate::wire::{Reader, Writer, message};

const MAX_CHAIN: usize = 16;

/// How a server's random ends when it settles for `version` but has a newer one. The random is
/// signed, so a client that has a newer one too sees an attacker's hand (RFC 8446, section 4.1.3).
pub(crate) fn downgrade_mark(version: Version) -> &'static [u8; 8] {
    match version {
        Version::Tls12 => b"DOWNGRD\x01",
        _ => b"DOWNGRD\x00",
    }
}

/// What the hellos settled.
pub(crate) struct Agreed {
    pub(crate) negotiated: Negotiated,
    pub(crate) randoms: Randoms,
}

impl Agreed {
    /// What a ServerKeyExchange with these parameters signs.
    pub(crate) fn signed_parameters(&self, parameters: &[u8]) -> Vec<u8> {
        [&self.randoms.client, &self.randoms.server, parameters].concat()
    }

    /// The transcript must end with the ClientKeyExchange.
    pub(crate) fn master_secret(&self, premaster: &[u8], channel: &Channel) -> MasterSecret {
        if self.negotiated.extended_master_secret {
            MasterSecret::extended(self.negotiated.version, premaster, channel.transcript())
        } else {
            MasterSecret::new(self.negotiated.version, premaster, &self.randoms)
        }
    }

    pub(crate) fn with_master(
        self,
        master: MasterSecret,
        key_log: Option<&dyn KeyLog>,
        channel: &Channel,
    ) -> Result<Keyed> {
        if let Some(log) = key_log.filter(|log| log.will_log("CLIENT_RANDOM")) {
            log.log("CLIENT_RANDOM", &self.randoms.client, &*master.0);
        }
        let Negotiated { version, suite, .. } = self.negotiated;
        let (sealer, opener) =
            master.protection(version, Cipher::of(suite)?, &self.randoms, channel.side);
        Ok(Keyed {
            negotiated: self.negotiated,
            master,
            sealer,
            opener,
        })
    }
}

/// A handshake that has its keys, and only the two Finished messages to go.
pub(crate) struct Keyed {
    pub(crate) negotiated: Negotiated,
    master: MasterSecret,
    sealer: Sealer,
    opener: Opener,
}

impl Keyed {
    pub(crate) fn send_finished(&mut self, channel: &mut Channel) {
        let version = self.negotiated.version;
        let verify_data = (self.master).finished(version, channel.side, channel.transcript());
        channel.change_cipher(std::mem::take(&mut self.sealer));
        channel.send(message::FINISHED, |out| out.extend(verify_data));
    }

    pub(crate) fn accept_cipher_change(&mut self, channel: &mut Channel) {
        channel.opener = std::mem::take(&mut self.opener);
    }

    pub(crate) fn check_finished(&self, body: &[u8], channel: &Channel) -> Result<()> {
        let transcript = channel.transcript_before(body);
        let sender = channel.side.peer();
        let expected = (self.master).finished(self.negotiated.version, sender, transcript);
        // The peer learns the verdict anyway.
        let is_right = Mask::bytes_equal(body, &expected).declassify();
        let reason = "the peer's Finished does not match the handshake that we saw";
        ensure(is_right, Alert::DECRYPT_ERROR, reason)
    }

    pub(crate) fn session(&self, channel: &Channel) -> SessionCore {
        SessionCore {
            version: self.negotiated.version,
            suite: self.negotiated.suite,
            extended_master_secret: self.negotiated.extended_master_secret,
            master: self.master.clone(),
            peer_certificates: channel.peer_certificates.clone(),
        }
    }
}

pub(crate) fn write_chain<'a>(
    chain: impl Iterator<Item = &'a CertificateDer<'static>>,
    out: &mut Vec<u8>,
) {
    out.nested::<3>(|out| chain.for_each(|der| out.vector::<3>(der)));
}

pub(crate) fn read_chain(fields: &mut Reader<'_>) -> Result<Vec<CertificateDer<'static>>> {
    let chain = fields.list::<3, _>(Reader::filled::<3>)?;
    if chain.len() > MAX_CHAIN {
        return Err(
            Alert::BAD_CERTIFICATE.for_certificate("its chain has more than 16 certificates")
        );
    }
    Ok(chain.into_iter().map(|der| der.to_vec().into()).collect())
}

/// Reads and verifies a Certificate message. Returns the peer's own certificate, if it sent any.
pub(crate) fn accept_certificate(
    body: &[u8],
    verifier: &dyn VerifiesPeer,
    name: Option<&ServerName<'_>>,
    channel: &mut Channel,
) -> Result<Option<Certificate>> {
    let chain = Reader::whole(body, read_chain)?;
    let Some(leaf) = chain.first() else {
        return Ok(None);
    };
    let leaf = Certificate::from_der(leaf)
        .map_err(|error| Alert::BAD_CERTIFICATE.for_certificate(error))?;
    for key in verifier.verify(&chain, name)? {
        channel.note_operation(Action::VerifyCertificate, Algorithm::Key(key));
    }
    channel.peer_certificates = chain;
    Ok(Some(leaf))
}

pub(crate) fn public_key(certificate: &Certificate) -> Result<&PublicKey> {
    (certificate.public_key())
        .map_err(|error| Alert::UNSUPPORTED_CERTIFICATE.for_certificate(error))
}

pub(crate) fn random<const LEN: usize>() -> Result<[u8; LEN]> {
    let mut bytes = [0; LEN];
    OsRandom.fill(&mut bytes).map_err(Error::local)?;
    Ok(bytes)
}

/// Whether this engine runs `suite` in `version`.
pub(crate) fn runs(suite: Suite, version: Version) -> bool {
    suite.engines().contains(&Engine::Classic) && suite.versions().contains(&version)
}

pub(crate) fn uses_curves(suite: Suite) -> bool {
    suite.key_exchange().accepts_group(Group::P256)
}

pub(crate) fn default_suites() -> Vec<Suite> {
    Suite::all()
        .filter(|&suite| runs(suite, Version::Tls12) && suite.legacy_reason().is_none())
        .filter(|suite| suite.key_exchange() != KeyExchange::DheRsa)
        .collect()
}

pub(crate) fn default_groups() -> Vec<Group> {
    vec![Group::X25519, Group::P256, Group::P384, Group::P521]
}

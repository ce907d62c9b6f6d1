//! The client's side of a full handshake, from the server's certificate to our key exchange.

use ecc_core::{OsRandom, Random};
use pki::{Certificate, Identity};
use tls_suites::catalogue::{Group, KeyExchange, KeyType, Version};
use tls_suites::keys::PublicKey;
use zeroize::Zeroizing;

use super::hello::Offer;
use crate::channel::Channel;
use crate::error::{Alert, Error, OUT_OF_ORDER, Result};
use crate::exchange::{Domain, Premaster};
use crate::handshake::{Agreed, Keyed, accept_certificate, public_key, write_chain};
use crate::identity::key_fits;
use crate::secrets::MASTER_LEN;
use crate::signature::{Method, Signed, certificate_type};
use crate::trace::{Action, Algorithm};
use crate::wire::{Reader, Writer, message};

/// What the server's flight has said so far.
pub(super) struct Full {
    agreed: Agreed,
    certificate: Certificate,
    ephemeral: Option<(Domain, Vec<u8>)>,
    request: Option<Request>,
}

/// How we will answer a CertificateRequest.
enum Request {
    Decline,
    Sign(Method),
}

impl Full {
    pub(super) fn from_certificate(
        mut agreed: Agreed,
        body: &[u8],
        offer: &Offer,
        channel: &mut Channel,
    ) -> Result<Self> {
        let verifier = &*offer.config.verifier;
        let certificate = accept_certificate(body, verifier, Some(&offer.name), channel)?
            .ok_or_else(|| Alert::BAD_CERTIFICATE.for_certificate("the server sent none"))?;
        let key = public_key(&certificate)?.key_type();
        let suite = agreed.negotiated.suite;
        agreed.negotiated.key_type = Some(key);
        if !key_fits(&certificate, suite.key_exchange()) {
            let reason = format!("its {key} key is not of a type or use that fits {suite}");
            return Err(Alert::UNSUPPORTED_CERTIFICATE.for_certificate(reason));
        }
        if matches!(key, KeyType::Ec(curve) if !offer.groups.contains(&Group::Ec(curve))) {
            let reason = format!("its curve, {key}, is not among the groups offered");
            return Err(Alert::UNSUPPORTED_CERTIFICATE.for_certificate(reason));
        }
        Ok(Self {
            agreed,
            certificate,
            ephemeral: None,
            request: None,
        })
    }

    /// Whether a ServerKeyExchange must come next. With other suites it must not come at all.
    pub(super) fn needs_key_exchange(&self) -> bool {
        self.agreed.negotiated.suite.forward_secrecy() && self.ephemeral.is_none()
    }

    pub(super) fn was_asked_for_certificate(&self) -> bool {
        self.request.is_some()
    }

    pub(super) fn read_key_exchange(
        &mut self,
        body: &[u8],
        offer: &Offer,
        channel: &mut Channel,
    ) -> Result<()> {
        let (config, negotiated) = (&offer.config, &self.agreed.negotiated);
        let key = public_key(&self.certificate)?;
        let key_type = key.key_type();
        let (domain, public, parameters, signed) = Reader::whole(body, |fields| {
            let domain = match negotiated.suite.key_exchange() {
                KeyExchange::DheRsa | KeyExchange::DheDss => {
                    Domain::read_field(fields, config.min_dh_bits)?
                }
                _ => Domain::read_curve(fields, &offer.groups)?,
            };
            let public = domain.read_public(fields)?;
            let parameters = &body[..body.len() - fields.0.len()];
            let signed = Signed::read(
                fields,
                negotiated.version,
                key_type,
                &config.signature_schemes,
            )?;
            Ok((domain, public, parameters, signed))
        })?;
        if config.verifier.checks_signatures() {
            channel.note_operation(Action::Verify, Algorithm::Key(key_type));
            signed.verify(key, &self.agreed.signed_parameters(parameters))?;
        }
        self.agreed.negotiated.signature_scheme = signed.method.scheme();
        self.ephemeral = Some((domain, public.to_vec()));
        Ok(())
    }

    pub(super) fn read_request(&mut self, body: &[u8], offer: &Offer) -> Result<()> {
        let version = self.agreed.negotiated.version;
        let (types, schemes) = Reader::whole(body, |fields| {
            let types = fields.filled::<1>()?;
            let schemes = (version == Version::Tls12)
                .then(|| fields.codes())
                .transpose()?;
            // With one certificate to show, the server's list of authorities changes nothing.
            fields.vector::<2>()?;
            Ok((types, schemes.unwrap_or_default()))
        })?;
        let method = (offer.config.identity.as_ref())
            .map(|identity| identity.key().key_type())
            .filter(|&key| types.contains(&certificate_type(key)))
            .and_then(|key| {
                Method::choose(version, key, &offer.config.signature_schemes, &schemes)
            });
        self.request = Some(method.map_or(Request::Decline, Request::Sign));
        Ok(())
    }

    /// Answers ServerHelloDone with the whole of our second flight.
    pub(super) fn respond(mut self, offer: &Offer, channel: &mut Channel) -> Result<Keyed> {
        let signer = match self.request {
            Some(Request::Sign(method)) => offer.config.identity.as_deref().zip(Some(method)),
            _ => None,
        };
        if self.request.is_some() {
            let chain = signer.map_or(&[][..], |(identity, _)| identity.chain());
            channel.send(message::CERTIFICATE, |out| {
                write_chain(chain.iter().map(Certificate::der), out);
            });
        }
        let premaster = self.send_key_exchange(offer, channel)?;
        let master = self.agreed.master_secret(&premaster, channel);
        if let Some((identity, method)) = signer {
            send_proof(identity, method, channel)?;
        }
        let key_log = offer.config.key_log.as_deref();
        let mut keyed = self.agreed.with_master(master, key_log, channel)?;
        keyed.send_finished(channel);
        Ok(keyed)
    }

    fn send_key_exchange(&mut self, offer: &Offer, channel: &mut Channel) -> Result<Premaster> {
        let config = &offer.config;
        let mut send_share = |domain: Domain, channel: &mut Channel| {
            domain.describe(&mut self.agreed.negotiated);
            let share = (config.reused_keys).get(domain, config.ephemeral_key_lifetime, channel)?;
            channel.send(message::CLIENT_KEY_EXCHANGE, |out| share.write_public(out));
            Ok::<_, Error>(share)
        };
        match (self.ephemeral.take(), public_key(&self.certificate)?) {
            (Some((domain, public)), _) => send_share(domain, channel)?.agree(&public, channel),
            (None, PublicKey::Ec(key)) => send_share(Domain::Curve(key.curve()), channel)?
                .agree_with_certificate(key, channel),
            (None, PublicKey::Rsa(key)) => send_premaster(key, offer.version, channel),
            (None, _) => Err(OUT_OF_ORDER),
        }
    }
}

/// RFC 5246, section 7.4.7.1. The secret starts with the version offered, against a rollback.
fn send_premaster(
    key: &rsa_core::PublicKey,
    offered: Version,
    channel: &mut Channel,
) -> Result<Premaster> {
    let mut premaster = Zeroizing::new(vec![0; MASTER_LEN]);
    OsRandom.fill(&mut premaster).map_err(Error::local)?;
    premaster[..2].copy_from_slice(&offered.id().to_be_bytes());
    channel.note_operation(Action::Encrypt, Algorithm::Key(KeyType::Rsa(key.bits())));
    let encrypted = (key.encrypt_pkcs1(&premaster, &mut OsRandom)).map_err(Error::local)?;
    channel.send(message::CLIENT_KEY_EXCHANGE, |out| {
        out.vector::<2>(&encrypted)
    });
    Ok(premaster)
}

fn send_proof(identity: &Identity, method: Method, channel: &mut Channel) -> Result<()> {
    channel.note_operation(Action::Sign, Algorithm::Key(identity.key().key_type()));
    let signed = method.sign(identity.key(), channel.transcript())?;
    channel.send(message::CERTIFICATE_VERIFY, |out| out.extend(signed));
    Ok(())
}

//! The server's side of a full handshake, from our certificate to the client's proof of its own.

use std::sync::Arc;

use ecc_core::{OsRandom, Random};
use limbs::ct::Mask;
use pki::{Certificate, KeyUse};
use tls_suites::catalogue::{KeyType, Version};
use tls_suites::keys::PrivateKey;
use zeroize::Zeroizing;

use super::ServerConfig;
use super::hello::{Choice, Offer};
use crate::channel::Channel;
use crate::error::{Alert, Error, Result, ensure};
use crate::exchange::{KeyShare, Premaster};
use crate::handshake::{Agreed, Keyed, accept_certificate, public_key, write_chain};
use crate::secrets::MASTER_LEN;
use crate::signature::{CERTIFICATE_TYPES, Signed};
use crate::trace::{Action, Algorithm};
use crate::verify::VerifiesPeer;
use crate::wire::{Reader, Writer, message};

/// A longer list of authorities is left out, which asks for a certificate from any.
const MAX_AUTHORITIES_LEN: usize = 16 * 1024;

/// A handshake that waits for the client's key exchange.
pub(super) struct Full {
    agreed: Agreed,
    key: ServerKey,
    client_certificate: Option<Certificate>,
}

enum ServerKey {
    /// With the version in the ClientHello, which the premaster secret must repeat.
    Rsa(Arc<rsa_core::PrivateKey>, u16),
    Share(Arc<KeyShare>),
}

impl Full {
    /// Sends all that follows the ServerHello in our first flight.
    pub(super) fn start(
        mut agreed: Agreed,
        choice: Choice,
        offer: &Offer<'_>,
        channel: &mut Channel,
    ) -> Result<Self> {
        let (config, identity) = (offer.config, choice.identity);
        channel.send(message::CERTIFICATE, |out| {
            write_chain(identity.chain().iter().map(Certificate::der), out);
        });
        agreed.negotiated.key_type = Some(identity.key().key_type());
        let key = match (choice.ephemeral, identity.key()) {
            (Some((domain, method)), key) => {
                let share =
                    (config.reused_keys).get(domain, config.ephemeral_key_lifetime, channel)?;
                agreed.negotiated.signature_scheme = method.scheme();
                let mut body = Vec::new();
                share.domain.write(&mut body);
                share.write_public(&mut body);
                channel.note_operation(Action::Sign, Algorithm::Key(key.key_type()));
                body.extend(method.sign(key, &agreed.signed_parameters(&body))?);
                channel.send(message::SERVER_KEY_EXCHANGE, |out| out.extend(body));
                ServerKey::Share(share)
            }
            (None, PrivateKey::Rsa(key)) => ServerKey::Rsa(key.clone(), offer.hello.version),
            (None, PrivateKey::Ec(key)) => {
                ServerKey::Share(KeyShare::of_certificate(key.clone()).into())
            }
            (None, _) => return Err(Error::local("the certificate's key can only sign")),
        };
        if let ServerKey::Share(share) = &key {
            share.domain.describe(&mut agreed.negotiated);
        }
        if let Some(verifier) = &config.client_verifier {
            request_certificate(&**verifier, offer, channel);
        }
        channel.send(message::SERVER_HELLO_DONE, |_| {});
        Ok(Self {
            agreed,
            key,
            client_certificate: None,
        })
    }

    pub(super) fn read_certificate(
        &mut self,
        body: &[u8],
        verifier: &dyn VerifiesPeer,
        is_optional: bool,
        channel: &mut Channel,
    ) -> Result<()> {
        self.client_certificate = accept_certificate(body, verifier, None, channel)?;
        match &self.client_certificate {
            Some(certificate) if !certificate.allows(KeyUse::Signature) => {
                Err(Alert::UNSUPPORTED_CERTIFICATE.for_certificate("its key may not sign"))
            }
            Some(_) => Ok(()),
            None => ensure(
                is_optional,
                Alert::HANDSHAKE_FAILURE,
                "the client sent no certificate",
            ),
        }
    }

    /// Returns the keys, and the certificate that the client has yet to prove.
    pub(super) fn read_key_exchange(
        self,
        body: &[u8],
        config: &ServerConfig,
        channel: &mut Channel,
    ) -> Result<(Keyed, Option<Certificate>)> {
        let premaster = match &self.key {
            ServerKey::Rsa(key, offered) => {
                let bits = key.public_key().bits();
                channel.note_operation(Action::Decrypt, Algorithm::Key(KeyType::Rsa(bits)));
                decrypt_premaster(key, Reader::whole(body, Reader::vector::<2>)?, *offered)?
            }
            ServerKey::Share(share) => {
                let public = Reader::whole(body, |fields| share.domain.read_public(fields))?;
                share.agree(public, channel)?
            }
        };
        let master = self.agreed.master_secret(&premaster, channel);
        let keyed = (self.agreed).with_master(master, config.key_log.as_deref(), channel)?;
        Ok((keyed, self.client_certificate))
    }
}

/// Checks a CertificateVerify.
pub(super) fn check_proof(
    body: &[u8],
    certificate: &Certificate,
    version: Version,
    config: &ServerConfig,
    channel: &mut Channel,
) -> Result<()> {
    let key = public_key(certificate)?;
    let signed = Reader::whole(body, |fields| {
        Signed::read(fields, version, key.key_type(), &config.signature_schemes)
    })?;
    channel.note_operation(Action::Verify, Algorithm::Key(key.key_type()));
    signed.verify(key, channel.transcript_before(body))
}

fn request_certificate(verifier: &dyn VerifiesPeer, offer: &Offer<'_>, channel: &mut Channel) {
    let mut authorities = verifier.authorities();
    if authorities.iter().map(|name| 2 + name.len()).sum::<usize>() > MAX_AUTHORITIES_LEN {
        authorities.clear();
    }
    channel.send(message::CERTIFICATE_REQUEST, |out| {
        out.vector::<1>(&CERTIFICATE_TYPES);
        if offer.version == Version::Tls12 {
            out.codes(
                offer
                    .config
                    .signature_schemes
                    .iter()
                    .map(|scheme| scheme.id()),
            );
        }
        out.nested::<2>(|out| authorities.iter().for_each(|name| out.vector::<2>(name)));
    });
}

/// RFC 5246, section 7.4.7.1. A wrong padding, length or version yields a random secret, with no
/// branch on which it was, so that the handshake fails later as it would for any wrong secret.
fn decrypt_premaster(
    key: &rsa_core::PrivateKey,
    encrypted: &[u8],
    offered: u16,
) -> Result<Premaster> {
    let mut fallback = Zeroizing::new([0; MASTER_LEN]);
    OsRandom.fill(&mut *fallback).map_err(Error::local)?;
    let mut premaster = Zeroizing::new(fallback.to_vec());
    // It fails only for what anyone can see, such as a number above the modulus. The fallback is
    // then still in place.
    let _ = key.decrypt_pkcs1_exact(encrypted, &mut premaster, &mut OsRandom);
    let version_is_right = Mask::bytes_equal(&premaster[..2], &offered.to_be_bytes());
    for (byte, &random) in premaster.iter_mut().zip(&*fallback) {
        *byte = version_is_right.select((*byte).into(), random.into()) as u8;
    }
    Ok(premaster)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sound_premaster_secret_comes_through() {
        let key = rsa_core::PrivateKey::generate(1024, &mut OsRandom).unwrap();
        let encrypt = |secret: &[u8]| {
            key.public_key()
                .encrypt_pkcs1(secret, &mut OsRandom)
                .unwrap()
        };
        let secret = [3; MASTER_LEN];
        assert_eq!(
            **decrypt_premaster(&key, &encrypt(&secret), 0x0303).unwrap(),
            secret
        );

        for (why, encrypted, offered) in [
            ("rolled back", encrypt(&secret), 0x0304),
            ("short secret", encrypt(&[3; 47]), 0x0303),
            ("long secret", encrypt(&[3; 49]), 0x0303),
            ("no padding", vec![1; 128], 0x0303),
            ("above the modulus", vec![0xff; 128], 0x0303),
            ("short ciphertext", vec![1; 5], 0x0303),
        ] {
            let [first, second] =
                [(); 2].map(|()| decrypt_premaster(&key, &encrypted, offered).unwrap());
            assert_eq!(first.len(), MASTER_LEN, "{why}");
            assert_ne!(first[2..], second[2..], "{why}");
        }
    }
}

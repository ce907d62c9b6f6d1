//! Which certificate can stand behind which suite.

use std::sync::Arc;

use pki::{Certificate, Identity, KeyUse, Signer};
use tls_suites::catalogue::{KeyExchange, Suite};

/// Gives a server its certificates. It is asked once in each full handshake, so it may change its
/// answer when certificates are reloaded.
pub trait ResolvesIdentity: Send + Sync {
    /// The candidates for `server_name`, which is in lower case, the best first.
    ///
    /// The handshake takes the first that fits its suite and the client's curves and signature
    /// schemes. With no candidate at all, the client gets `unrecognized_name`.
    fn resolve(&self, server_name: Option<&str>) -> Vec<Arc<Identity>>;
}

/// Offers the certificates that name the host, or all of them if none does.
impl ResolvesIdentity for Vec<Arc<Identity>> {
    fn resolve(&self, server_name: Option<&str>) -> Vec<Arc<Identity>> {
        let named: Self = (self.iter())
            .filter(|identity| {
                server_name.is_some_and(|name| identity.certificate().matches_host(name))
            })
            .cloned()
            .collect();
        if named.is_empty() {
            self.clone()
        } else {
            named
        }
    }
}

/// Whether a server can run `suite` with `identity`: the key's type and permitted uses fit, and for
/// static ECDH so does the type of the issuer's key (RFC 4492, section 5.3).
pub fn can_serve(identity: &Identity, suite: Suite) -> bool {
    let certificate = identity.certificate();
    let issuer_fits = match suite.key_exchange() {
        KeyExchange::EcdhEcdsa => certificate.signer() == Some(Signer::Ecdsa),
        KeyExchange::EcdhRsa => certificate.signer() == Some(Signer::Rsa),
        _ => true,
    };
    issuer_fits && key_fits(certificate, suite.key_exchange())
}

pub(crate) fn key_fits(certificate: &Certificate, exchange: KeyExchange) -> bool {
    let key_use = match exchange {
        KeyExchange::Rsa => KeyUse::KeyTransport,
        KeyExchange::EcdhEcdsa | KeyExchange::EcdhRsa => KeyUse::KeyAgreement,
        _ => KeyUse::Signature,
    };
    certificate.allows(key_use)
        && (certificate.key_type()).is_some_and(|key| exchange.accepts_key(key))
}

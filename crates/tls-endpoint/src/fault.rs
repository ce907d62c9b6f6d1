//! Why a client's connection failed, and what the server lacks.
//!
//! An alert seldom says more than "handshake failure". What the client left out of its offer
//! narrows that down.

use std::error::Error;
use std::io;

use rustls::{CertificateError, PeerIncompatible, PeerMisbehaved};
use tls_classic::Alert;
use tls_suites::catalogue::{Engine, Group, KeyExchange, KeyType, Suite, Version};

use crate::lists::list;
use crate::{Negotiated, Offer};

/// A failure of TLS on a client. It is the source of the connection's [`io::Error`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// We refused the server's certificate.
    #[error("{0}")]
    Certificate(String),
    /// Anything else, with the likely cause and its remedy where there is one.
    #[error("{0}")]
    Protocol(String),
}

impl Fault {
    /// The fault behind an error of a [`Connection`](crate::Connection) or its stream.
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    pub(crate) fn renegotiation() -> Self {
        Self::Protocol(
            "the server asked to renegotiate, which this client refuses; servers do that to ask \
             for a client certificate on some paths, so have it ask in the first handshake"
                .into(),
        )
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::new(io::ErrorKind::InvalidData, fault)
    }
}

/// What a client asked for.
#[derive(Debug)]
pub(crate) struct Demands {
    pub(crate) offer: Offer,
    pub(crate) key_type: Option<KeyType>,
    pub(crate) names_groups: bool,
    pub(crate) names_suites: bool,
    pub(crate) names_schemes: bool,
    pub(crate) own_key: Option<KeyType>,
}

impl Demands {
    pub(crate) fn check(&self, agreed: &Negotiated) -> Result<(), Fault> {
        match (self.key_type, agreed.key_type) {
            (Some(asked), used) if used != Some(asked) => Err(Fault::Protocol(format!(
                "the server used a key of {}, not {asked}; change --key-type or leave it out",
                used.map_or("an unknown type".into(), |used| format!("type {used}"))
            ))),
            _ => Ok(()),
        }
    }

    /// `is_agreed` says whether the server has got as far as showing a certificate or resuming.
    pub(crate) fn explain(&self, error: &(dyn Error + 'static), is_agreed: bool) -> Fault {
        use rustls::Error as Rustls;
        let alert = match (error.downcast_ref(), error.downcast_ref()) {
            (Some(Rustls::InvalidCertificate(CertificateError::Other(why))), _) => {
                return Fault::Certificate(why.to_string());
            }
            (Some(Rustls::InvalidCertificate(_)), _)
            | (_, Some(tls_classic::Error::Certificate { .. })) => {
                return Fault::Certificate(error.to_string());
            }
            (Some(Rustls::AlertReceived(alert)), _) => Some(Alert((*alert).into())),
            (_, Some(tls_classic::Error::AlertReceived(alert))) => Some(*alert),
            (Some(Rustls::PeerMisbehaved(PeerMisbehaved::SignedKxWithWrongAlgorithm)), _) => {
                return Fault::Protocol(
                    "the server's signature does not fit its suite; if its key is RSA-PSS, TLS 1.2 \
                     needs --engine classic"
                        .into(),
                );
            }
            (Some(Rustls::PeerMisbehaved(PeerMisbehaved::SelectedUnofferedKxGroup)), _) => {
                return Fault::Protocol(
                    "the server chose a group that was not offered; if it has DH parameters of its \
                     own, use --engine classic"
                        .into(),
                );
            }
            (Some(Rustls::PeerIncompatible(why)), _) if is_about_version(why) => {
                return Fault::Protocol(self.no_version());
            }
            (_, Some(ours)) if ours.alert() == Some(Alert::PROTOCOL_VERSION) && !is_agreed => {
                return Fault::Protocol(self.no_version());
            }
            _ => None,
        };
        alert.map_or_else(
            || Fault::Protocol(error.to_string()),
            |alert| self.explain_alert(alert, is_agreed),
        )
    }

    pub(crate) fn explain_alert(&self, alert: Alert, is_agreed: bool) -> Fault {
        let hint = match alert {
            Alert::PROTOCOL_VERSION => self.no_version(),
            Alert::NO_APPLICATION_PROTOCOL => {
                "it does not offer this version of HTTP; change --http".into()
            }
            Alert::UNRECOGNIZED_NAME => {
                "it has no site of this name; check the host or --sni".into()
            }
            Alert::CERTIFICATE_REQUIRED => self.no_client_certificate(),
            Alert::HANDSHAKE_FAILURE if is_agreed => self.no_client_certificate(),
            Alert::UNKNOWN_CA => "it does not trust the CA of the client's certificate".into(),
            Alert::CERTIFICATE_EXPIRED => "the client's certificate or its CA has expired".into(),
            Alert::BAD_CERTIFICATE
            | Alert::UNSUPPORTED_CERTIFICATE
            | Alert::CERTIFICATE_UNKNOWN => self.no_client_certificate(),
            _ if !is_agreed => self.what_it_lacks(),
            _ => return Fault::Protocol(format!("the server sent the alert {alert}")),
        };
        Fault::Protocol(format!("the server sent the alert {alert}: {hint}"))
    }

    fn no_version(&self) -> String {
        let versions = list(&self.offer.versions);
        format!("the server does not speak TLS {versions}; change --tls, or see `tls-lab scan`")
    }

    fn no_client_certificate(&self) -> String {
        match self.own_key {
            None => "it wants a client certificate; give one with --cert".into(),
            Some(key) if key.versions() == [Version::Tls13] => format!(
                "it did not take the client's certificate; {key} needs TLS 1.3 and a server that knows it"
            ),
            Some(key) => format!("it did not take the client's {key} certificate"),
        }
    }

    /// The parts of the offer that are narrower than a browser's.
    pub(crate) fn what_it_lacks(&self) -> String {
        let Offer {
            versions,
            suites,
            groups,
            ..
        } = &self.offer;
        let mut suspects = Vec::new();
        if let Some(key) = self.key_type {
            suspects.push(format!(
                "no {} certificate (--key-type {key})",
                key.algorithm_name()
            ));
        } else if let Some(kind) = certificate_for(suites) {
            suspects.push(format!("no {kind} certificate, which these suites need"));
        }
        if self.names_groups && groups.iter().copied().all(Group::is_post_quantum) {
            suspects.push(format!("no ML-KEM key exchange (--group {})", list(groups)));
        } else if self.names_groups {
            suspects.push(format!("none of the groups {} (--group)", list(groups)));
        }
        if self.names_suites {
            suspects.push("none of these suites (--suite)".into());
        }
        if self.names_schemes {
            suspects.push("no certificate for these signature schemes".into());
        }
        if suspects.is_empty() && versions.len() == 1 {
            suspects.push(format!(
                "no suite or certificate for TLS {} (--tls)",
                versions[0]
            ));
        } else if suspects.is_empty() {
            suspects.push(
                "no certificate for this name (--sni), or only weak suites (--legacy)".into(),
            );
        }
        if self.offer.engine == Engine::Rustls
            && versions == &[Version::Tls12]
            && self.key_type.is_none()
        {
            suspects.push("an RSA-PSS key (--engine classic)".into());
        }
        let suspects = suspects.join(", or ");
        format!("it seems to have {suspects}; `tls-lab scan` lists what it has")
    }
}

fn is_about_version(why: &PeerIncompatible) -> bool {
    matches!(
        why,
        PeerIncompatible::ServerDoesNotSupportTls12Or13
            | PeerIncompatible::ServerTlsVersionIsDisabledByOurConfig
    )
}

/// The one kind of certificate with which all of `suites` run, if there is one.
fn certificate_for(suites: &[Suite]) -> Option<&'static str> {
    let kinds = [KeyType::P256, KeyType::Rsa(2048), KeyType::Dsa(2048)];
    let needs = |&key: &KeyType| {
        let mut exchanges = suites.iter().map(|suite| suite.key_exchange());
        exchanges.all(|exchange| exchange != KeyExchange::Tls13 && exchange.accepts_key(key))
    };
    kinds.into_iter().find(needs).map(KeyType::algorithm_name)
}

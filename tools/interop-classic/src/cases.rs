//! The handshakes to try. Each runs in full and, where the peer can, resumed.

use std::fmt;

use ecc_core::Curve;
use tls_suites::catalogue::{Engine, Group, KeyExchange, KeyType, Suite, Version};

const RSA: KeyType = KeyType::Rsa(2048);
const DSA: KeyType = KeyType::Dsa(1024);

#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub(crate) suite: Suite,
    pub(crate) version: Version,
    pub(crate) key: KeyType,
    /// The curve of the key exchange, if it has one.
    pub(crate) curve: Curve,
    pub(crate) tickets: bool,
    pub(crate) mutual: bool,
}

impl Case {
    fn new(suite: Suite, version: Version) -> Self {
        let fits = |key: &KeyType| suite.key_exchange().accepts_key(*key);
        Self {
            suite,
            version,
            key: [RSA, DSA].into_iter().find(fits).unwrap_or(KeyType::P256),
            curve: Curve::P256,
            tickets: false,
            mutual: false,
        }
    }

    /// The type of the CA's key.
    pub(crate) fn issuer(&self) -> KeyType {
        match self.suite.key_exchange() {
            KeyExchange::EcdhRsa => RSA,
            _ => self.key,
        }
    }

    /// The named group that the full handshake must report. A DHE server picks its own.
    pub(crate) fn group(&self) -> Option<Group> {
        Some(Group::Ec(self.curve)).filter(|&group| self.suite.key_exchange().accepts_group(group))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resumption = if self.tickets { "ticket" } else { "ID" };
        write!(f, "TLS {} {}, {} key", self.version, self.suite, self.key)?;
        if let Some(group) = self.group() {
            write!(f, ", {group}")?;
        }
        write!(f, ", session {resumption}")?;
        f.write_str(if self.mutual {
            ", client certificate"
        } else {
            ""
        })
    }
}

pub(crate) fn for_openssl() -> Vec<Case> {
    let mut cases = Vec::new();
    for suite in Suite::all().filter(|suite| suite.engines().contains(&Engine::Classic)) {
        for &version in suite.versions() {
            let case = Case::new(suite, version);
            cases.extend([
                case,
                Case {
                    tickets: true,
                    mutual: true,
                    ..case
                },
            ]);
        }
    }
    for version in [Version::Tls10, Version::Tls12] {
        let case = |suite| Case {
            tickets: version == Version::Tls12,
            ..Case::new(suite, version)
        };
        for key in [1024, 1536].map(KeyType::Rsa) {
            cases.push(Case {
                key,
                ..case(Suite::TLS_RSA_WITH_RC4_128_SHA)
            });
        }
        cases.push(Case {
            key: KeyType::Dsa(2048),
            ..case(Suite::TLS_DHE_DSS_WITH_AES_128_CBC_SHA)
        });
        for &curve in Curve::ALL {
            let key = KeyType::Ec(curve);
            cases.extend([
                Case {
                    key,
                    curve,
                    ..case(Suite::TLS_ECDH_ECDSA_WITH_RC4_128_SHA)
                },
                Case {
                    key,
                    curve,
                    mutual: true,
                    ..case(Suite::TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA)
                },
            ]);
        }
    }
    cases
}

pub(crate) fn for_renegotiation() -> Case {
    Case::new(Suite::TLS_RSA_WITH_AES_128_CBC_SHA, Version::Tls12)
}

/// Each key exchange and each cipher once. NSS has the extended master secret, which OpenSSL 1.0.2
/// lacks, so both kinds of transcript hash are here.
pub(crate) fn for_nss() -> Vec<Case> {
    use Version::{Tls10, Tls11, Tls12};
    [
        (Suite::TLS_RSA_WITH_RC4_128_SHA, Tls10, false, false),
        (Suite::TLS_RSA_WITH_AES_256_CBC_SHA, Tls12, true, true),
        (Suite::TLS_ECDH_ECDSA_WITH_RC4_128_SHA, Tls10, false, false),
        (Suite::TLS_ECDH_RSA_WITH_AES_128_CBC_SHA, Tls11, true, false),
        (
            Suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
            Tls12,
            false,
            true,
        ),
        (Suite::TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, Tls10, true, true),
        (
            Suite::TLS_DHE_RSA_WITH_AES_128_GCM_SHA256,
            Tls12,
            true,
            false,
        ),
        (Suite::TLS_DHE_DSS_WITH_AES_128_CBC_SHA, Tls10, false, false),
    ]
    .map(|(suite, version, tickets, mutual)| Case {
        tickets,
        mutual,
        ..Case::new(suite, version)
    })
    .into()
}

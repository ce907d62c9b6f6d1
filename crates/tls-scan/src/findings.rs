//! What is wrong with a host, and how to put it right.

use serde::{Deserialize, Serialize};
use tls_suites::catalogue::Group::{self, X25519, X25519MlKem768};

use crate::certificate::Strength;
use crate::price::Price;
use crate::registry::{Authentication, Exchange};
use crate::{Host, Protocol, Readiness, Suite};

/// Something to change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Its kind.
    pub id: FindingId,
    /// What was seen.
    pub message: String,
    /// What to do.
    pub remedy: String,
    /// The command that prices the remedy on the scanned server.
    pub compare: Option<String>,
    /// If that server does not yet accept both choices, the same on the lab's own server.
    pub compare_builtin: Option<String>,
}

labels! {
    /// The kinds of [`Finding`].
    pub enum FindingId {
        NoForwardSecrecy = "no_forward_secrecy",
        ForwardSecrecyNotPreferred = "forward_secrecy_not_preferred",
        StaticKeyExchange = "static_key_exchange",
        DhWeakerThanKey = "dh_weaker_than_key",
        WeakDh = "weak_dh",
        WeakVersion = "weak_version",
        WeakSuite = "weak_suite",
        CbcSuite = "cbc_suite",
        WeakKey = "weak_key",
        WeakChain = "weak_chain",
        CertificateExpired = "certificate_expired",
        WeakGroup = "weak_group",
        EphemeralKeyReuse = "ephemeral_key_reuse",
        NoPostQuantum = "no_post_quantum",
        PostQuantumNotPreferred = "post_quantum_not_preferred",
        /// It has something that the scan could not see or judge.
        NotChecked = "not_checked",
    }
}

impl FindingId {
    /// Whether it rests on what was not seen, and so needs a scan that went to its end.
    fn needs_whole_scan(self) -> bool {
        matches!(
            self,
            Self::NoForwardSecrecy
                | Self::ForwardSecrecyNotPreferred
                | Self::NoPostQuantum
                | Self::PostQuantumNotPreferred
                | Self::NotChecked
        )
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::NoForwardSecrecy => "Enable ECDHE suites or TLS 1.3, and prefer them.",
            Self::ForwardSecrecyNotPreferred => "Put the ECDHE suites first in the server's order.",
            Self::StaticKeyExchange | Self::CbcSuite => {
                "Before TLS 1.3, keep only the ECDHE suites with AES-GCM or ChaCha20-Poly1305."
            }
            Self::DhWeakerThanKey => {
                "Use ECDHE instead, or DH parameters at least as large as the key."
            }
            Self::WeakDh => "Use ECDHE instead, or ffdhe2048 or larger.",
            Self::WeakVersion => "Allow TLS 1.2 and 1.3 only.",
            Self::WeakSuite => {
                "Disable null, anonymous, export, RC2, RC4, DES, 3DES and IDEA suites."
            }
            Self::WeakKey => "Get a certificate for a P-256 key, or for RSA of 2048 bits or more.",
            Self::WeakChain => {
                "Get a certificate from a CA with a strong key that signs with SHA-256 or better."
            }
            Self::CertificateExpired => "Renew the certificate.",
            Self::WeakGroup => "Keep X25519MLKEM768, X25519, P-256 and P-384 only.",
            Self::EphemeralKeyReuse => {
                "Make a new key for each handshake, or at least replace it every few minutes."
            }
            Self::NoPostQuantum => {
                "Enable TLS 1.3 with the group X25519MLKEM768, which needs OpenSSL 3.5, Go 1.24 or the like."
            }
            Self::PostQuantumNotPreferred => "Put X25519MLKEM768 first among the server's groups.",
            Self::NotChecked => "Check that by other means, or disable it.",
        }
    }

    /// What to say of it, if the host has it.
    fn check(self, host: &Host) -> Option<String> {
        let suites = |test: fn(Suite) -> bool| list(host.suites().filter(|&suite| test(suite)));
        let has_forward_secrecy = host.suites().any(Suite::forward_secrecy);
        let dh_bits = host.dh_bits.first().copied();
        let mut certificates = host.certificates.iter();
        let readiness = host.post_quantum.as_ref().map(|found| found.key_exchange);
        Some(match self {
            Self::NoForwardSecrecy => (!has_forward_secrecy).then_some("No suite has forward secrecy: a stolen key opens all recorded traffic")?.into(),
            Self::ForwardSecrecyNotPreferred => {
                let first = host.favourite().filter(|suite| has_forward_secrecy && !suite.forward_secrecy())?;
                format!("It has forward secrecy, but prefers {first}, which has none")
            }
            Self::StaticKeyExchange => format!("It accepts suites whose recorded traffic a stolen key opens: {}", suites(Suite::is_static)?),
            Self::DhWeakerThanKey => {
                let bits = dh_bits?;
                let key = &certificates.find(|facts| facts.modulus_bits() > dh_bits)?.key_type;
                format!("Its {bits}-bit DH parameters are weaker than the certificate's {key} key")
            }
            Self::WeakDh => {
                let bits = dh_bits.filter(|&bits| bits < 2048)?;
                format!("Its {bits}-bit DH parameters are under the minimum of 2048 bits")
            }
            Self::WeakVersion => {
                let old = list(host.versions.iter().filter(|&&version| version < Protocol::Tls12))?;
                format!("It accepts outdated versions: {old}")
            }
            Self::WeakSuite => format!("It accepts broken suites: {}", suites(Suite::is_broken)?),
            Self::CbcSuite => format!("It accepts CBC suites, which invite padding oracles: {}", suites(Suite::is_dated)?),
            Self::WeakKey => {
                let weak = certificates.filter_map(|facts| match facts.judgement.key {
                    Strength::Weak(reason) => Some(format!("{} ({reason})", facts.key_type)),
                    Strength::Sound | Strength::Unknown => None,
                });
                format!("It has a certificate with a weak key: {}", list(weak)?)
            }
            Self::WeakChain => {
                let weakness = certificates.find_map(|facts| facts.judgement.chain_weakness.as_ref())?;
                format!("Its chain could be forged: {weakness}")
            }
            Self::CertificateExpired => {
                let facts = certificates.find(|facts| facts.judgement.has_expired)?;
                format!("Its {} certificate expired at {}", facts.key_type, facts.not_after.as_ref()?)
            }
            Self::WeakGroup => {
                let weak = list(host.groups.iter().filter(|group| group.is_weak()))?;
                format!("It accepts small or binary curves: {weak}")
            }
            Self::EphemeralKeyReuse => host.reuses_ephemeral_keys?.then_some("It uses one ephemeral key for several connections")?.into(),
            Self::NoPostQuantum => (readiness? == Readiness::None).then_some("It has no post-quantum key exchange: a future quantum computer could open traffic recorded today")?.into(),
            Self::PostQuantumNotPreferred => match readiness? {
                Readiness::Offered => "It has post-quantum key exchange, but gives browsers a classical one".into(),
                Readiness::Retry => "Its post-quantum key exchange costs clients a retry, which is one more round trip".into(),
                Readiness::None | Readiness::Preferred => return None,
            },
            Self::NotChecked => format!("The scan could not judge {}", list(unchecked(host))?),
        })
    }

    fn price(self, host: &Host) -> Option<Price> {
        match self {
            Self::NoForwardSecrecy | Self::ForwardSecrecyNotPreferred | Self::StaticKeyExchange => {
                Price::of_suite(host, Suite::is_static)
            }
            Self::DhWeakerThanKey | Self::WeakDh => {
                Price::of_suite(host, |suite| suite.exchange() == Exchange::Dhe)
            }
            Self::WeakSuite => Price::of_suite(host, Suite::is_broken),
            Self::CbcSuite => Price::of_suite(host, Suite::is_dated),
            Self::WeakVersion => Some(Price::of_version(host)),
            Self::WeakKey => {
                let mut keys = host
                    .certificates
                    .iter()
                    .filter_map(|facts| facts.key_type.known());
                Some(Price::of_key(
                    host,
                    keys.find(|key| key.legacy_reason().is_some()),
                ))
            }
            Self::WeakGroup => Some(Price::of_groups(host, &[Group::P256, X25519])),
            Self::NoPostQuantum | Self::PostQuantumNotPreferred => {
                let today = [X25519, Group::P256]
                    .into_iter()
                    .find(|&group| host.groups.contains(&group.into()));
                Some(Price::of_groups(
                    host,
                    &[today.unwrap_or(X25519), X25519MlKem768],
                ))
            }
            Self::WeakChain
            | Self::CertificateExpired
            | Self::EphemeralKeyReuse
            | Self::NotChecked => None,
        }
    }
}

pub(crate) fn of(host: &Host) -> Vec<Finding> {
    let ids = FindingId::ALL.iter().copied();
    let finding = |id: FindingId| {
        let (message, price) = (id.check(host)?, id.price(host));
        Some(Finding {
            id,
            message,
            remedy: id.remedy().into(),
            compare: price.as_ref().map(|price| price.on(host)),
            compare_builtin: price.and_then(|price| price.on_stand_in()),
        })
    };
    ids.filter(|id| host.error.is_none() || !id.needs_whole_scan())
        .filter_map(finding)
        .collect()
}

fn unchecked(host: &Host) -> Vec<String> {
    let keys = (host.certificates.iter()).filter(|facts| facts.judgement.key == Strength::Unknown);
    let suites = host
        .suites()
        .filter(|suite| !suite.is_understood() && !suite.is_broken());
    let needs_certificate =
        |suite: Suite| suite.authentication() != Some(Authentication::Anonymous);
    let lacks_certificate = match host.versions.contains(&Protocol::Tls13) {
        true => !host.saw_tls13_certificate,
        false => host.certificates.is_empty() && host.suites().any(needs_certificate),
    };
    let lacks_curve = host.groups.is_empty()
        && host
            .suites()
            .any(|suite| suite.exchange() == Exchange::Ecdhe);
    (keys.map(|facts| format!("a certificate's key ({})", facts.key_type)))
        .chain(suites.map(|suite| suite.to_string()))
        .chain(lacks_certificate.then(|| "the certificate, which it could not fetch".into()))
        .chain(lacks_curve.then(|| "a curve that has no name".into()))
        .collect()
}

/// The first few of `items`, if there are any.
fn list(items: impl IntoIterator<Item: ToString>) -> Option<String> {
    const SHOWN: usize = 4;
    let names = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    match names.len() {
        0 => None,
        1..=SHOWN => Some(names.join(", ")),
        count => Some(format!(
            "{} and {} more",
            names[..SHOWN].join(", "),
            count - SHOWN
        )),
    }
}

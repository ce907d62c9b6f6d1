//! What is wrong with a host, how to put it right, and how to price that.

use tls_suites::catalogue::{KeyType, Suite};

use crate::registry::{Parts, is_weak_group};
use crate::result::{Finding, Host};

pub(crate) const NOT_PREFERRED: &str = "forward_secrecy_not_preferred";
pub(crate) const DH_WEAKER_THAN_KEY: &str = "dh_weaker_than_key";

pub(crate) fn of(host: &Host) -> Vec<Finding> {
    let checks = [
        forward_secrecy,
        dh_against_key,
        small_dh,
        versions,
        broken_suites,
        cbc,
        keys,
        groups,
        reuse,
    ];
    checks.iter().filter_map(|check| check(host)).collect()
}

fn forward_secrecy(host: &Host) -> Option<Finding> {
    let has_any = host.parts().any(Parts::forward_secrecy);
    let (id, message, remedy) = if has_any {
        let favourite = host.favourite().filter(|suite| !suite.forward_secrecy())?;
        let message = format!(
            "It has forward secrecy, but prefers {}, which has none",
            favourite.0
        );
        (
            NOT_PREFERRED,
            message,
            "Put the ECDHE suites first in the server's order.",
        )
    } else {
        let message =
            "No suite has forward secrecy: a stolen key opens all recorded traffic".into();
        (
            "no_forward_secrecy",
            message,
            "Enable ECDHE suites or TLS 1.3, and prefer them.",
        )
    };
    let compare = against_ecdhe(host, |suite| !suite.forward_secrecy());
    Some(Finding {
        id,
        message,
        remedy,
        compare,
    })
}

fn dh_against_key(host: &Host) -> Option<Finding> {
    let bits = *host.dh_bits.first()?;
    let key = key_types(host)
        .find(|key| matches!(*key, KeyType::Rsa(size) | KeyType::Dsa(size) if size > bits))?;
    Some(Finding {
        id: DH_WEAKER_THAN_KEY,
        message: format!(
            "Its {bits}-bit DH parameters are weaker than the certificate's {key} key"
        ),
        remedy: "Use ECDHE instead, or DH parameters at least as large as the key.",
        compare: against_ecdhe(host, is_dhe),
    })
}

fn small_dh(host: &Host) -> Option<Finding> {
    let bits = host.dh_bits.first().filter(|&&bits| bits < 2048)?;
    Some(Finding {
        id: "weak_dh",
        message: format!("Its {bits}-bit DH parameters are under the minimum of 2048 bits"),
        remedy: "Use ECDHE instead, or ffdhe2048 or larger.",
        compare: against_ecdhe(host, is_dhe),
    })
}

fn versions(host: &Host) -> Option<Finding> {
    let old = host
        .versions
        .iter()
        .copied()
        .filter(|version| !["1.2", "1.3"].contains(version));
    Some(Finding {
        id: "weak_version",
        message: format!("It accepts versions under TLS 1.2: {}", list(old)?),
        remedy: "Allow TLS 1.2 and 1.3 only.",
        compare: Some("tls-lab compare --tls 1.2,1.3".into()),
    })
}

fn broken_suites(host: &Host) -> Option<Finding> {
    let broken = host.parts().filter(|suite| suite.is_broken());
    Some(Finding {
        id: "weak_suite",
        message: format!(
            "It accepts broken suites: {}",
            list(broken.map(|suite| suite.0))?
        ),
        remedy: "Disable null, anonymous, export, RC2, RC4, DES, 3DES and IDEA suites.",
        compare: against_ecdhe(host, |suite| suite.is_broken()),
    })
}

fn cbc(host: &Host) -> Option<Finding> {
    let is_dated = |suite: Parts<'_>| suite.mac() != "AEAD" && !suite.is_broken();
    let dated = host.parts().filter(|&suite| is_dated(suite));
    Some(Finding {
        id: "cbc_suite",
        message: format!(
            "It accepts CBC suites, which invite padding oracles: {}",
            list(dated.map(|suite| suite.0))?
        ),
        remedy: "Keep the AES-GCM and ChaCha20-Poly1305 suites only.",
        compare: against_ecdhe(host, is_dated),
    })
}

fn keys(host: &Host) -> Option<Finding> {
    let (key, reason) = key_types(host).find_map(|key| Some((key, key.legacy_reason()?)))?;
    Some(Finding {
        id: "weak_key",
        message: format!("The certificate's {key} key is weak: {reason}"),
        remedy: "Get a certificate for a P-256 key, or for RSA of 2048 bits or more.",
        compare: Some("tls-lab compare --key-type rsa2048,p256".into()),
    })
}

fn groups(host: &Host) -> Option<Finding> {
    let weak = host
        .groups
        .iter()
        .map(String::as_str)
        .filter(|name| is_weak_group(name));
    Some(Finding {
        id: "weak_group",
        message: format!("It accepts small or binary curves: {}", list(weak)?),
        remedy: "Keep X25519MLKEM768, X25519, P-256 and P-384 only.",
        compare: Some("tls-lab compare --group x25519,p256,X25519MLKEM768".into()),
    })
}

fn reuse(host: &Host) -> Option<Finding> {
    host.reuses_ephemeral_keys?.then(|| Finding {
        id: "ephemeral_key_reuse",
        message: "It uses one ephemeral key for several connections".into(),
        remedy: "Make a new key for each handshake, or at least replace it every few minutes.",
        compare: None,
    })
}

/// Prices one of the host's suites that is `at_fault` against ECDHE with the same key.
fn against_ecdhe(host: &Host, at_fault: impl Fn(Parts<'_>) -> bool) -> Option<String> {
    let mut ours = (host.parts().filter(|&suite| at_fault(suite)))
        .filter_map(|suite| suite.0.parse::<Suite>().ok());
    let (old, key) = ours.find_map(|old| {
        Some((
            old,
            key_types(host).find(|&key| old.key_exchange().accepts_key(key))?,
        ))
    })?;
    let new = Suite::all().find(|new| {
        !Parts(new.name()).is_tls13()
            && new.legacy_reason().is_none()
            && new.key_exchange().accepts_key(key)
    })?;
    Some(format!(
        "tls-lab compare --legacy --tls 1.2 --key-type {key} --suite {old},{new}"
    ))
}

fn is_dhe(suite: Parts<'_>) -> bool {
    suite.key_exchange() == "DHE"
}

fn key_types(host: &Host) -> impl Iterator<Item = KeyType> {
    (host.certificates.iter()).filter_map(|facts| match (facts.key_type.get(..3), facts.key_bits) {
        (Some("rsa"), Some(bits)) => Some(KeyType::Rsa(bits)),
        (Some("dsa"), Some(bits)) => Some(KeyType::Dsa(bits)),
        _ => facts.key_type.parse().ok(),
    })
}

/// The first few of `names`, if there are any.
fn list<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    const SHOWN: usize = 4;
    let names: Vec<_> = names.collect();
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

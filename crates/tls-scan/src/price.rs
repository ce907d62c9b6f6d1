//! The `tls-lab compare` commands that price a remedy.

use tls_suites::catalogue::{self, Group, KeyType};

use crate::{Host, Protocol, Suite};

/// What the host does today and what it should do, as flags of `compare`.
pub(crate) struct Price {
    flags: String,
    /// Whether the host accepts both already.
    is_measurable: bool,
}

impl Price {
    /// One of the host's suites that is `at_fault`, against ECDHE and AEAD with the same key.
    pub(crate) fn of_suite(host: &Host, at_fault: impl Fn(Suite) -> bool) -> Option<Self> {
        let in_tls12 = host.suites_in(Protocol::Tls12);
        let has = |suite| in_tls12.iter().any(|found| found.known() == Some(suite));
        let mut faulty = host
            .suites()
            .filter(|&suite| at_fault(suite))
            .filter_map(Suite::known);
        let (old, key) = faulty.find_map(|old| {
            Some((
                old,
                keys(host).find(|&key| old.key_exchange().accepts_key(key))?,
            ))
        })?;
        let sound = catalogue::Suite::all().filter(|new| {
            new.versions().contains(&catalogue::Version::Tls12)
                && new.legacy_reason().is_none()
                && new.key_exchange().accepts_key(key)
        });
        let new = sound.min_by_key(|&new| !has(new))?;
        Some(Self {
            flags: format!("--legacy --tls 1.2 --key-type {key} --suite {old},{new}"),
            is_measurable: has(old) && has(new),
        })
    }

    pub(crate) fn of_version(host: &Host) -> Self {
        Self {
            flags: "--tls 1.2,1.3".into(),
            is_measurable: host.versions.ends_with(&[Protocol::Tls12, Protocol::Tls13]),
        }
    }

    /// A weak key, or RSA-2048 if we cannot run that one, against P-256.
    pub(crate) fn of_key(host: &Host, weak: Option<KeyType>) -> Self {
        let old = weak.filter(|&weak| KeyType::all().any(|key| key == weak));
        let has = |wanted| keys(host).any(|key| key == wanted);
        Self {
            flags: old.map_or("--key-type rsa2048,p256".into(), |old| {
                format!("--legacy --tls 1.2 --key-type {old},p256")
            }),
            is_measurable: has(old.unwrap_or(KeyType::Rsa(2048)))
                && has(KeyType::P256)
                && host.versions.contains(&Protocol::Tls12),
        }
    }

    pub(crate) fn of_groups(host: &Host, groups: &[Group]) -> Self {
        let names = Vec::from_iter(groups.iter().map(|group| group.name()));
        Self {
            flags: format!("--group {}", names.join(",")),
            is_measurable: groups
                .iter()
                .all(|&group| host.groups.contains(&group.into())),
        }
    }

    /// The command for the host itself.
    pub(crate) fn on(&self, host: &Host) -> String {
        let url = format!("https://{}/", host.host);
        // A host's name has nothing else that a shell would read.
        let quote = if url.contains('[') { "'" } else { "" };
        let is_unverifiable =
            (host.certificates.iter()).any(|facts| facts.judgement.is_unverifiable);
        let trust = if is_unverifiable { " --insecure" } else { "" };
        format!("tls-lab compare {quote}{url}{quote}{trust} {}", self.flags)
    }

    /// The command for the lab's own server, while the host lacks one of the choices.
    pub(crate) fn on_stand_in(&self) -> Option<String> {
        (!self.is_measurable).then(|| format!("tls-lab compare {}", self.flags))
    }
}

fn keys(host: &Host) -> impl Iterator<Item = KeyType> {
    (host.certificates.iter()).filter_map(|facts| facts.key_type.known())
}

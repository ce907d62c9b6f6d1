//! What to negotiate.

use std::fmt;

use tls_suites::catalogue::{Engine, Group, KeyType, SignatureScheme, Suite, Version};

/// Choices that are `None` stay at both sides' defaults.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Case {
    pub(crate) version: Version,
    pub(crate) key: KeyType,
    pub(crate) suite: Option<Suite>,
    pub(crate) group: Option<Group>,
    /// Pinned on our side only, which leaves the peer no other to sign or verify with.
    pub(crate) scheme: Option<SignatureScheme>,
}

impl Case {
    /// A case for each thing that the provider has, with ordinary choices for the rest.
    pub(crate) fn all() -> Vec<Self> {
        let mut cases = Vec::new();
        for case in [Version::Tls12, Version::Tls13]
            .map(Self::of_version)
            .concat()
        {
            if !cases.contains(&case) {
                cases.push(case);
            }
        }
        cases
    }

    /// Whether it needs anything below today's safe minimum.
    pub(crate) fn is_legacy(&self) -> bool {
        let group = self.group.and_then(Group::legacy_reason);
        let scheme = self.scheme.and_then(SignatureScheme::legacy_reason);
        self.key.legacy_reason().or(group).or(scheme).is_some()
    }

    fn of_version(version: Version) -> Vec<Self> {
        let runs = |engines: &[Engine], versions: &[Version]| {
            engines.contains(&Engine::Rustls) && versions.contains(&version)
        };
        let open = |key| Self {
            version,
            key,
            suite: None,
            group: None,
            scheme: None,
        };
        let pin = |case: Self| case.completed();
        let mut cases = Vec::from([KeyType::P256, RSA].map(open));
        for suite in Suite::all().filter(|s| runs(s.engines(), s.versions())) {
            let by_ec = suite.key_exchange().accepts_key(KeyType::P256);
            let mut case = open(if by_ec { KeyType::P256 } else { RSA });
            case.suite = Some(suite);
            cases.push(pin(case));
        }
        for group in Group::all().filter(|g| runs(g.engines(), g.versions())) {
            // In TLS 1.2 an EC certificate would need its own curve among the groups.
            let mut case = open(RSA);
            case.group = Some(group);
            cases.push(pin(case));
        }
        let keys = KeyType::all().filter(|k| runs(k.engines(), k.versions()));
        cases.extend(keys.map(open).map(pin));
        for scheme in SignatureScheme::all().filter(|s| runs(s.engines(), s.versions())) {
            // In TLS 1.2 these pair each hash with each curve.
            let keys = [KeyType::P256, KeyType::P384, KeyType::P521, RSA];
            for key in keys.into_iter().filter(|&k| scheme.accepts_key(k, version)) {
                let mut case = open(key);
                case.scheme = Some(scheme);
                cases.push(pin(case));
            }
        }
        cases
    }

    /// Pins the suite and the group, where they are open, to ordinary ones that fit.
    fn completed(self) -> Self {
        let own_curve = match self.key {
            KeyType::Ec(curve) => Some(Group::Ec(curve)),
            _ => None,
        };
        let groups = match self.group {
            Some(group) => vec![group],
            None => Vec::from_iter(
                own_curve
                    .into_iter()
                    .chain([Group::X25519, Group::Ffdhe2048]),
            ),
        };
        let suites = Suite::all()
            .filter(|&suite| self.suite.is_none_or(|pinned| pinned == suite))
            .filter(|suite| suite.versions().contains(&self.version))
            .filter(|suite| suite.key_exchange().accepts_key(self.key));
        let (suite, group) = suites
            .flat_map(|suite| groups.iter().map(move |&group| (suite, group)))
            .find(|(suite, group)| suite.key_exchange().accepts_group(*group))
            .expect("the catalogue has a suite and a group for every key");
        Self {
            suite: Some(suite),
            group: Some(group),
            ..self
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TLS {} key={}", self.version, self.key)?;
        match (self.suite, self.group) {
            (Some(suite), Some(group)) => write!(f, " suite={suite} group={group}")?,
            _ => write!(f, " defaults")?,
        }
        (self.scheme).map_or(Ok(()), |scheme| write!(f, " scheme={scheme}"))
    }
}

const RSA: KeyType = KeyType::Rsa(2048);

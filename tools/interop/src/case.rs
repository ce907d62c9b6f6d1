//! What to negotiate.

use std::fmt;

use tls_suites::catalogue::Version::{Tls10, Tls11, Tls12, Tls13};
use tls_suites::catalogue::{Curve, Engine, Group, KeyType, SignatureScheme, Suite, Version};

pub(crate) const RSA: KeyType = KeyType::Rsa(2048);
pub(crate) const RSA_PSS: KeyType = KeyType::RsaPss(2048);

/// Choices that are `None` stay at both sides' defaults.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Case {
    pub(crate) engine: Engine,
    pub(crate) version: Version,
    pub(crate) key: KeyType,
    pub(crate) suite: Option<Suite>,
    pub(crate) group: Option<Group>,
    /// Pinned on our side only, which leaves the peer no other to sign or verify with.
    pub(crate) scheme: Option<SignatureScheme>,
    pub(crate) mutual: bool,
    /// Whether sessions resume by ticket, rather than by ID.
    pub(crate) tickets: bool,
    /// Whether the peer asks to renegotiate, which we must refuse.
    pub(crate) renegotiates: bool,
}

/// A case for each thing that the provider has, with ordinary choices for the rest.
pub(crate) fn for_rustls() -> Vec<Case> {
    let mut cases = Vec::new();
    for case in [Tls12, Tls13].map(for_rustls_in).concat() {
        if !cases.contains(&case) {
            cases.extend([case, case.with(true, false)]);
        }
    }
    cases
}

fn for_rustls_in(version: Version) -> Vec<Case> {
    let runs = |engines: &[Engine], versions: &[Version]| {
        engines.contains(&Engine::Rustls) && versions.contains(&version)
    };
    let open = |key| Case::new(Engine::Rustls, version, key).with(false, true);
    let mut cases = Vec::new();
    for suite in Suite::all().filter(|s| runs(s.engines(), s.versions())) {
        let by_ec = suite.key_exchange().accepts_key(KeyType::P256);
        let mut case = open(if by_ec { KeyType::P256 } else { RSA });
        case.suite = Some(suite);
        cases.push(case);
    }
    for group in Group::all().filter(|g| runs(g.engines(), g.versions())) {
        // In TLS 1.2 an EC certificate would need its own curve among the groups.
        let group = Some(group);
        cases.push(Case { group, ..open(RSA) });
    }
    let keys = KeyType::all().filter(|k| runs(k.engines(), k.versions()));
    cases.extend(keys.map(open));
    for scheme in SignatureScheme::all().filter(|s| runs(s.engines(), s.versions())) {
        // In TLS 1.2 these pair each hash with each curve.
        let keys = [KeyType::P256, KeyType::P384, KeyType::P521, RSA];
        // In TLS 1.2, rustls verifies with no RSA-PSS key.
        let keys = keys
            .into_iter()
            .chain((version == Tls13).then_some(RSA_PSS));
        for key in keys.filter(|&k| scheme.accepts_key(k, version)) {
            let mut case = open(key);
            case.scheme = Some(scheme);
            cases.push(case);
        }
    }
    let pinned = cases.into_iter().map(Case::completed);
    let usual = [KeyType::P256, RSA, KeyType::MLDSA65].into_iter();
    let usual = usual.filter(|key| key.versions().contains(&version));
    pinned.chain(usual.map(open)).collect()
}

/// Every classic suite in every version, then the papers' keys and every curve.
pub(crate) fn for_old_openssl() -> Vec<Case> {
    let mut cases = Vec::new();
    for suite in Suite::all().filter(|suite| suite.engines().contains(&Engine::Classic)) {
        for case in suite.versions().iter().map(|&v| Case::classic(suite, v)) {
            cases.extend([case, case.with(true, true)]);
        }
    }
    for version in [Tls10, Tls12] {
        let mut add = |suite, key, mutual| {
            let mut case = Case::classic(suite, version).with(mutual, version == Tls12);
            if let KeyType::Ec(curve) = key {
                case.group = Some(Group::Ec(curve));
            }
            cases.push(Case { key, ..case });
        };
        add(Suite::TLS_RSA_WITH_RC4_128_SHA, KeyType::Rsa(1024), false);
        add(Suite::TLS_RSA_WITH_RC4_128_SHA, KeyType::Rsa(1536), false);
        let dss = Suite::TLS_DHE_DSS_WITH_AES_128_CBC_SHA;
        add(dss, KeyType::Dsa(2048), false);
        for key in Curve::ALL.iter().copied().map(KeyType::Ec) {
            add(Suite::TLS_ECDH_ECDSA_WITH_RC4_128_SHA, key, false);
            add(Suite::TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, key, true);
        }
    }
    let mut renegotiating = Case::classic(Suite::TLS_RSA_WITH_AES_128_CBC_SHA, Tls12);
    renegotiating.renegotiates = true;
    cases.push(renegotiating);
    cases
}

/// Each key exchange and each cipher once. NSS has the extended master secret, which OpenSSL 1.0.2
/// lacks, so both kinds of transcript hash are here.
pub(crate) fn for_nss() -> Vec<Case> {
    let case = |name: &str, version| Case::classic(name.parse().expect("a suite"), version);
    vec![
        case("RC4-SHA", Tls10),
        case("AES256-SHA", Tls12).with(true, true),
        case("ECDH-ECDSA-RC4-SHA", Tls10),
        case("ECDH-RSA-AES128-SHA", Tls11).with(false, true),
        case("ECDHE-ECDSA-AES128-GCM-SHA256", Tls12).with(true, false),
        case("ECDHE-RSA-AES128-SHA", Tls10).with(true, true),
        case("DHE-RSA-AES128-GCM-SHA256", Tls12).with(false, true),
        case("DHE-DSS-AES128-SHA", Tls10),
    ]
}

impl Case {
    fn new(engine: Engine, version: Version, key: KeyType) -> Self {
        Self {
            engine,
            version,
            key,
            suite: None,
            group: None,
            scheme: None,
            mutual: false,
            tickets: false,
            renegotiates: false,
        }
    }

    fn classic(suite: Suite, version: Version) -> Self {
        let mut keys = [RSA, KeyType::Dsa(1024)].into_iter();
        let key = keys.find(|&key| suite.key_exchange().accepts_key(key));
        let mut case = Self::new(Engine::Classic, version, key.unwrap_or(KeyType::P256));
        (case.suite, case.group) = (Some(suite), Some(Group::P256));
        case
    }

    fn with(mut self, mutual: bool, tickets: bool) -> Self {
        (self.mutual, self.tickets) = (mutual, tickets);
        self
    }

    /// Whether it needs anything below today's safe minimum.
    pub(crate) fn is_legacy(&self) -> bool {
        let group = self.group.and_then(Group::legacy_reason);
        let scheme = self.scheme.and_then(SignatureScheme::legacy_reason);
        self.key.legacy_reason().or(group).or(scheme).is_some()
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
        write!(f, "{} TLS {} key={}", self.engine, self.version, self.key)?;
        match (self.suite, self.group) {
            (Some(suite), Some(group)) => write!(f, " suite={suite} group={group}")?,
            _ => write!(f, " defaults")?,
        }
        (self.scheme.iter()).try_for_each(|scheme| write!(f, " scheme={scheme}"))?;
        f.write_str(if self.mutual { " mutual" } else { " one-way" })?;
        f.write_str(if self.tickets { " ticket" } else { " ID" })?;
        f.write_str(if self.renegotiates {
            " renegotiating"
        } else {
            ""
        })
    }
}

//! The rule by which versions, suites and keys pick an engine and demand `--legacy`.
//!
//! Servers and clients share it, so that the same flags mean the same to both.

use tls_suites::catalogue::{Cipher, Engine, Group, KeyExchange, KeyType, Suite, Version};

use crate::Error;
use crate::lists::{distinct, list};

/// The size of the one finite-field group that has no name.
pub(crate) const WEAK_DH_BITS: usize = 1024;

const FINITE_FIELD_GROUPS: [(usize, Group); 5] = [
    (2048, Group::Ffdhe2048),
    (3072, Group::Ffdhe3072),
    (4096, Group::Ffdhe4096),
    (6144, Group::Ffdhe6144),
    (8192, Group::Ffdhe8192),
];

/// What the user named. An empty list leaves the choice to the defaults.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// `--tls`
    pub versions: Vec<Version>,
    /// `--suite`
    pub suites: Vec<Suite>,
    /// `--group`
    pub groups: Vec<Group>,
    /// The server's keys, if they are known.
    pub key_types: Vec<KeyType>,
    /// `--dh-bits`
    pub dh_bits: Option<usize>,
    /// `--engine`
    pub engine: Option<Engine>,
    /// `--legacy`
    pub legacy: bool,
}

/// One engine's part of a [`Choice`], with the defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The engine.
    pub engine: Engine,
    /// Never empty.
    pub versions: Vec<Version>,
    /// Never empty; the most preferred first.
    pub suites: Vec<Suite>,
    /// Never empty; the most preferred first.
    pub groups: Vec<Group>,
}

impl Offer {
    pub(crate) fn rustls_versions(&self) -> Vec<&'static rustls::SupportedProtocolVersion> {
        self.versions.iter().filter_map(|v| v.to_rustls()).collect()
    }
}

impl Choice {
    /// The offer of the first engine that can do all that was named; failing that, of both.
    ///
    /// A named suite that cannot run, or that needs `--legacy`, is left out if another remains.
    pub fn offers(&self) -> Result<Vec<Offer>, Error> {
        let allowed = self.without_weak_suites();
        allowed.check_strength()?;
        let groups = allowed.named_groups()?;
        let engines = Engine::all().filter(|e| self.engine.is_none_or(|forced| forced == *e));
        let offers: Vec<_> = engines.filter_map(|e| allowed.offer(e, &groups)).collect();
        if let Some(problem) = allowed.unserved(&offers) {
            return Err(Error::new(problem));
        }
        let suffices = |offer: &&Offer| {
            let mut usable = self.suites.iter().filter(|suite| has_suite(&offers, suite));
            usable.all(|suite| offer.suites.contains(suite))
                && allowed.unserved(std::slice::from_ref(offer)).is_none()
        };
        let single = offers.iter().find(suffices).cloned();
        Ok(single.map_or(offers, |single| vec![single]))
    }

    /// What the user should know of a choice that runs: what is weak, and what is left out.
    pub fn warnings(&self) -> Vec<String> {
        let offers = self.offers().unwrap_or_default();
        let left_out = self
            .suites
            .iter()
            .filter(|suite| !has_suite(&offers, suite));
        let why = |suite: &Suite| match suite.legacy_reason().filter(|_| !self.legacy) {
            Some(reason) => format!("a suite is left out: {suite} needs --legacy: {reason}"),
            None => format!("a suite is left out: {}", self.explain(*suite)),
        };
        let mut warnings = self.without_weak_suites().weaknesses();
        warnings.extend(left_out.map(why));
        warnings
    }

    /// The offer of a client, which has to speak through one engine.
    pub fn client_offer(&self) -> Result<Offer, Error> {
        match <[Offer; 1]>::try_from(self.offers()?) {
            Ok([offer]) => Ok(offer),
            Err(_) => Err(Error::new(
                "these versions and suites need both engines; run them one at a time",
            )),
        }
    }

    /// Each named thing that is below today's safe minimum, with the reason.
    pub fn weaknesses(&self) -> Vec<String> {
        let versions = (self.versions.iter()).map(|v| (format!("TLS {v}"), v.legacy_reason()));
        let suites = (self.suites.iter()).map(|s| (s.to_string(), s.legacy_reason()));
        let groups = (self.groups.iter()).map(|g| (format!("the group {g}"), g.legacy_reason()));
        let keys =
            (self.key_types.iter()).map(|k| (format!("the key type {k}"), k.legacy_reason()));
        let dh = (self.dh_bits == Some(WEAK_DH_BITS)).then_some("it is under 2048 bits");
        (versions.chain(suites).chain(groups).chain(keys))
            .chain([("the 1024-bit DH group".to_owned(), dh)])
            .filter_map(|(name, reason)| Some(format!("{name} is weak: {}", reason?)))
            .collect()
    }

    /// The keys that a server needs for the named suites when no key type is named.
    pub fn default_key_types(&self) -> Vec<KeyType> {
        let usual = [KeyType::P256, KeyType::Rsa(2048), KeyType::Dsa(2048)];
        let suites = self.without_weak_suites().suites;
        let exchanges = suites.iter().map(|suite| suite.key_exchange());
        let mut keys = distinct(
            exchanges
                .filter(|exchange| *exchange != KeyExchange::Tls13)
                .filter_map(|exchange| self.default_key_for(exchange, &usual)),
        );
        if keys.is_empty() {
            let needs_rsa = self.wants_finite_field() && !self.versions.contains(&Version::Tls13);
            keys.push(usual[usize::from(needs_rsa && self.suites.is_empty())]);
        }
        keys
    }

    fn default_key_for(&self, exchange: KeyExchange, usual: &[KeyType]) -> Option<KeyType> {
        // In static ECDH the certificate's curve is the group.
        let named_curve = self.groups.iter().find_map(|group| group.curve());
        match (exchange, named_curve) {
            (KeyExchange::EcdhEcdsa | KeyExchange::EcdhRsa, Some(curve)) => {
                Some(KeyType::Ec(curve))
            }
            _ => usual.iter().copied().find(|key| exchange.accepts_key(*key)),
        }
    }

    fn without_weak_suites(&self) -> Self {
        let mut allowed = self.clone();
        let is_safe = |suite: &Suite| suite.legacy_reason().is_none();
        if !self.legacy && self.suites.iter().any(is_safe) {
            allowed.suites.retain(is_safe);
        }
        allowed
    }

    fn check_strength(&self) -> Result<(), Error> {
        match self.weaknesses() {
            weak if weak.is_empty() || self.legacy => Ok(()),
            weak => Err(Error::new(format!(
                "{}; add --legacy to use weak cryptography anyway",
                weak.join("; ")
            ))),
        }
    }

    /// `--group`, and the group of `--dh-bits` if it has a name.
    fn named_groups(&self) -> Result<Vec<Group>, Error> {
        let sized = FINITE_FIELD_GROUPS
            .iter()
            .find(|g| Some(g.0) == self.dh_bits);
        if sized.is_none() && self.dh_bits.is_some_and(|bits| bits != WEAK_DH_BITS) {
            return Err(Error::new(
                "--dh-bits is 1024, 2048, 3072, 4096, 6144 or 8192",
            ));
        }
        Ok(distinct(
            sized.map(|g| g.1).into_iter().chain(self.groups.clone()),
        ))
    }

    fn wants_finite_field(&self) -> bool {
        self.dh_bits.is_some() || self.groups.iter().any(|group| group.is_finite_field())
    }

    fn offer(&self, engine: Engine, named_groups: &[Group]) -> Option<Offer> {
        let wanted = match self.versions.is_empty() {
            true => vec![Version::Tls12, Version::Tls13],
            false => distinct(self.versions.iter().copied()),
        };
        let mut versions: Vec<_> = (wanted.into_iter())
            .filter(|version| !self.suites_for(engine, *version).is_empty())
            .collect();
        versions.sort_unstable();
        let newest_first = versions.iter().rev();
        let suites = distinct(newest_first.flat_map(|version| self.suites_for(engine, *version)));
        let groups = self.groups_for(engine, named_groups, &versions, &suites);
        (!suites.is_empty()).then_some(Offer {
            engine,
            versions,
            suites,
            groups,
        })
    }

    /// The named suites that can run; or the safe ones; or, for a version or key that has no safe
    /// suite, the least bad.
    fn suites_for(&self, engine: Engine, version: Version) -> Vec<Suite> {
        let runs = |suite: &Suite| self.can_run(engine, version, *suite);
        if !self.suites.is_empty() {
            return self.suites.iter().copied().filter(runs).collect();
        }
        let has_dsa = self.key_types.iter().any(|k| matches!(k, KeyType::Dsa(_)));
        let allows_legacy = self.legacy && (version < Version::Tls12 || has_dsa);
        Suite::all()
            .filter(|suite| suite.forward_secrecy() && suite.cipher() != Cipher::Rc4_128Sha)
            .filter(|suite| suite.legacy_reason().is_none() || allows_legacy)
            .filter(|suite| match suite.key_exchange() {
                KeyExchange::DheRsa => self.wants_finite_field(),
                KeyExchange::DheDss => has_dsa,
                _ => true,
            })
            .filter(runs)
            .collect()
    }

    fn can_run(&self, engine: Engine, version: Version, suite: Suite) -> bool {
        let exchange = suite.key_exchange();
        let fits = |versions: &[Version], engines: &[Engine]| {
            versions.contains(&version) && engines.contains(&engine)
        };
        // rustls knows the signatures of RSA-PSS keys in TLS 1.3 alone.
        let lacks_pss = engine == Engine::Rustls && version < Version::Tls13;
        let key_fits = |k: &KeyType| {
            exchange.accepts_key(*k)
                && fits(k.versions(), k.engines())
                && !(lacks_pss && matches!(k, KeyType::RsaPss(_)))
        };
        let group_fits = |g: &Group| exchange.accepts_group(*g) && fits(g.versions(), g.engines());
        let has_group = match (is_finite_field(suite), self.dh_bits) {
            (true, Some(WEAK_DH_BITS)) => engine == Engine::Classic,
            (true, Some(_)) => true,
            (false, Some(_)) if self.groups.is_empty() => {
                !self.suites.is_empty() || self.versions.contains(&Version::Tls13)
            }
            _ if !exchange.forward_secrecy() => true,
            _ => self.groups.is_empty() || self.groups.iter().any(group_fits),
        };
        has_group
            && fits(suite.versions(), suite.engines())
            && version.engines().contains(&engine)
            && (self.key_types.is_empty() || self.key_types.iter().any(key_fits))
    }

    fn groups_for(
        &self,
        engine: Engine,
        named: &[Group],
        versions: &[Version],
        suites: &[Suite],
    ) -> Vec<Group> {
        let usable = |group: &Group| {
            group.engines().contains(&engine)
                && versions.iter().any(|v| group.versions().contains(v))
        };
        let mut groups: Vec<_> = named.iter().copied().filter(usable).collect();
        if self.groups.is_empty() || groups.is_empty() {
            let finite_field = groups.is_empty() && suites.iter().any(|s| is_finite_field(*s));
            groups.extend(self.default_groups(finite_field).filter(usable));
        }
        distinct(groups)
    }

    fn default_groups(&self, finite_field: bool) -> impl Iterator<Item = Group> {
        let usual: Vec<_> = (tls_suites::default_provider().kx_groups.iter())
            .filter_map(|group| Group::from_id(group.name().into()))
            .filter(|group| !group.is_finite_field())
            .collect();
        // Before TLS 1.3 a client lists the certificate's curve among its groups, maybe alone.
        let mut of_keys: Vec<_> = Group::all()
            .filter(|g| matches!(g, Group::Ec(c) if self.key_types.contains(&KeyType::Ec(*c))))
            .collect();
        of_keys.retain(|group| !usual.contains(group));
        let knows_no_key = self.legacy && self.key_types.is_empty();
        let any_curve = Group::all().filter(move |g| knows_no_key && matches!(g, Group::Ec(_)));
        let fields = FINITE_FIELD_GROUPS.into_iter().map(|(_, group)| group);
        (of_keys.into_iter().chain(usual).chain(any_curve))
            .chain(fields.filter(move |_| finite_field).take(3))
    }

    /// What keeps `offers` from doing all that was named.
    fn unserved(&self, offers: &[Offer]) -> Option<String> {
        let has_version = |version: &&Version| offers.iter().any(|o| o.versions.contains(version));
        let has_key = |key: &&KeyType| {
            let mut suites = offers.iter().flat_map(|offer| &offer.suites);
            !self.suites.is_empty() || suites.any(|suite| suite.key_exchange().accepts_key(**key))
        };
        let is_mute = |key: &&KeyType| key.is_post_quantum();
        let has_tls13 = offers.iter().any(|o| o.versions.contains(&Version::Tls13));
        let lacks_version = !self.versions.iter().all(|version| has_version(&version));
        let lacks_key = !self.key_types.iter().all(|key| has_key(&key));
        if let Some(key) = self.key_types.iter().find(is_mute)
            && (offers.is_empty() || lacks_key || lacks_version)
            && (!has_tls13 || self.key_types.iter().all(|key| is_mute(&key)))
            && self.leaves_tls13()
        {
            let reason = version_of_key(*key);
            return Some(format!(
                "{reason}; use TLS 1.3 with it, and another key for the rest"
            ));
        }
        if let (Some(suite), []) = (self.suites.first(), offers) {
            return Some(self.explain(*suite));
        }
        let subject = match self.versions.iter().find(|version| !has_version(version)) {
            Some(version) => format!("TLS {version}"),
            None if offers.is_empty() || lacks_key => "TLS".to_owned(),
            None => return None,
        };
        Some(format!(
            "{subject} cannot run with {}; change or leave out one of them",
            self.describe()
        ))
    }

    /// Whether something that only the older versions have was named.
    fn leaves_tls13(&self) -> bool {
        self.versions
            .iter()
            .any(|version| *version < Version::Tls13)
            || self
                .suites
                .iter()
                .any(|suite| suite.key_exchange() != KeyExchange::Tls13)
            || self.engine == Some(Engine::Classic)
    }

    fn explain(&self, suite: Suite) -> String {
        let exchange = suite.key_exchange();
        let has_key = self.key_types.iter().any(|key| exchange.accepts_key(*key));
        let has_version = self.versions.iter().any(|v| suite.versions().contains(v));
        if !self.key_types.is_empty() && !has_key {
            let keys = KeyType::all().filter(|key| exchange.accepts_key(*key));
            let example = keys.min_by_key(|key| key.legacy_reason().is_some());
            let (have, want) = (list(&self.key_types), list(example.as_slice()));
            format!("{suite} cannot use a key of type {have}; it needs one such as {want}")
        } else if !self.versions.is_empty() && !has_version {
            let (have, want) = (list(&self.versions), list(suite.versions()));
            format!("{suite} is not part of TLS {have}; it needs --tls {want}")
        } else if self.engine.is_some_and(|e| !suite.engines().contains(&e)) {
            let engines = list(suite.engines());
            format!("{suite} runs only on the {engines} engine; leave out --engine")
        } else {
            let others = self.describe();
            format!("{suite} cannot run with {others}; change or leave out one of them")
        }
    }

    fn describe(&self) -> String {
        let named = [
            ("--tls", list(&self.versions)),
            ("--suite", list(&self.suites)),
            ("--group", list(&self.groups)),
            ("--dh-bits", list(self.dh_bits.as_slice())),
            ("--engine", list(self.engine.as_slice())),
            ("the key type", list(&self.key_types)),
        ];
        let given = named.iter().filter(|(_, values)| !values.is_empty());
        let phrases: Vec<_> = given
            .map(|(flag, values)| format!("{flag} {values}"))
            .collect();
        phrases.join(" and ")
    }
}

fn is_finite_field(suite: Suite) -> bool {
    matches!(
        suite.key_exchange(),
        KeyExchange::DheRsa | KeyExchange::DheDss
    )
}

fn has_suite(offers: &[Offer], suite: &Suite) -> bool {
    offers.iter().any(|offer| offer.suites.contains(suite))
}

/// Why some versions cannot use `key`.
pub(crate) fn version_of_key(key: KeyType) -> String {
    match key.is_post_quantum() {
        true => format!("{key} signs in TLS 1.3 alone, since TLS 1.2 is frozen and has no ML-DSA"),
        false => format!("{key} signs only in TLS {}", list(key.versions())),
    }
}

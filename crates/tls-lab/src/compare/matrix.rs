//! The choices that the user's lists stand for.

use loadgen::HttpVersion;
use tls_suites::catalogue::{Cipher, Engine, Group, KeyExchange, KeyType, Suite, Version};
use tool_support::{Failure, note, warn};

use super::chains::ChainOption;
use super::demand::Demand;
use super::options::{Options, Switch, parse_http};
use crate::results::{Aspect, Choice, listed};
use crate::rig::{Chain, Keys, Server, Setup, Source};

const MOST_COMBINATIONS: usize = 1000;

/// A choice, and how to measure it.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) server: Server,
    pub(super) setup: Setup,
    chain: Option<String>,
}

/// Each combination that can run. The rest are passed over aloud.
pub(super) fn entries(
    options: &Options,
    servers: &[Server],
    demand: &Demand,
    keys: &mut Keys,
) -> Result<Vec<Entry>, Failure> {
    let combinations = combinations(options, servers, demand, keys)?;
    check_strength(options, &combinations)?;
    let (mut entries, mut refusals) = (Vec::<Entry>::new(), Vec::new());
    for wanted in combinations {
        let entry = match completed(wanted.setup, options) {
            Ok(setup) => Entry { setup, ..wanted },
            Err(why) => {
                refusals.push(format!("{}: {why}", wanted.choice(options).id()));
                continue;
            }
        };
        let id = entry.choice(options).id();
        match entries
            .iter()
            .find(|known| known.choice(options).id() == id)
        {
            None => entries.push(entry),
            Some(known) if known.setup == entry.setup || options.url.is_empty() => {}
            Some(_) => {
                return Err(Failure::usage(format!(
                    "two key types both come to `{id}`, since a client cannot choose the size of a \
                 server's key; name one of them, or leave out the URL to use our server"
                )));
            }
        }
    }
    if entries.is_empty() {
        return Err(Failure::usage(format!(
            "no combination can run. {}",
            refusals.join("; ")
        )));
    }
    refusals
        .iter()
        .for_each(|refusal| note(format_args!("leaving out {refusal}")));
    share_an_engine(&mut entries, options);
    Ok(entries)
}

/// The id of the choice that `--baseline` names, or else of the first.
pub(super) fn baseline(options: &Options, choices: &[Choice]) -> Result<String, Failure> {
    let text = options.baseline.as_deref().unwrap_or_default().trim();
    let mut left: Vec<&Choice> = choices.iter().collect();
    for word in text
        .split([',', '+'])
        .map(str::trim)
        .filter(|word| !word.is_empty())
    {
        // `p256` is a key type first, and a group if no key has it.
        let having = |aspect: &Aspect| {
            Vec::from_iter(
                left.iter()
                    .copied()
                    .filter(|choice| has(choice, *aspect, word)),
            )
        };
        left = Aspect::ALL
            .iter()
            .map(having)
            .find(|found| !found.is_empty())
            .ok_or_else(|| {
                let ids = listed(
                    choices
                        .iter()
                        .take(8)
                        .map(|choice| format!("`{}`", choice.id())),
                );
                Failure::usage(format!(
                    "--baseline: no choice has `{word}`; there are {ids}"
                ))
            })?;
    }
    let exact = choices.iter().find(|choice| choice.id() == text);
    Ok(exact.unwrap_or(left[0]).id())
}

fn has(choice: &Choice, aspect: Aspect, word: &str) -> bool {
    let is = |name: Option<&str>| name.is_some_and(|name| name.eq_ignore_ascii_case(word));
    let has_value = match aspect {
        Aspect::Server => is(choice.server.as_deref()),
        Aspect::Key => word.parse().is_ok_and(|key| choice.key_type == Some(key)),
        Aspect::Chain => is(choice.chain.as_deref()),
        Aspect::Group => word.parse().is_ok_and(|group| choice.group == Some(group)),
        Aspect::Version => word
            .parse()
            .is_ok_and(|version: Version| choice.version == version),
        Aspect::Suite => word.parse().is_ok_and(|suite| choice.suite == Some(suite)),
        Aspect::Http => parse_http(word) == Ok(choice.http),
        Aspect::ClientCertificate | Aspect::EarlyData | Aspect::Compression => false,
    };
    has_value
        || is(choice.word(aspect).as_deref())
        || choice.id().split(" + ").any(|part| is(Some(part)))
}

impl Entry {
    pub(super) fn choice(&self, options: &Options) -> Choice {
        let setup = self.setup;
        let key_type = setup.chain.map(|chain| chain.key);
        let is_open_by_url = |key| match key {
            KeyType::Rsa(_) | KeyType::RsaPss(_) | KeyType::Dsa(_) => true,
            KeyType::Ec(_) => setup.version < Version::Tls13,
            KeyType::Ed25519 | KeyType::MlDsa(_) => false,
        };
        let is_named = !options.server.is_empty() || options.url.len() > 1;
        Choice {
            server: is_named.then(|| self.server.name.clone()),
            key_type,
            any_key_size: !options.url.is_empty() && key_type.is_some_and(is_open_by_url),
            chain: self.chain.clone(),
            group: setup.group,
            version: setup.version,
            suite: setup.suite.filter(|_| !options.suite.is_empty()),
            client_certificate: setup.client_certificate,
            http: setup.http,
            early_data: setup.early_data,
            cert_compression: setup.cert_compression,
        }
    }

    /// The handshake of a client that has only this version and, unless the user named the groups,
    /// this group. A client that cannot be served so is counted as one that can.
    pub(super) fn for_client(
        &self,
        version: Option<Version>,
        group: Option<Group>,
        options: &Options,
    ) -> Setup {
        let version = version.unwrap_or(self.setup.version);
        let group = group
            .or(self.setup.group)
            .filter(|group| group.versions().contains(&version));
        let suite = self.setup.suite.filter(|_| !options.suite.is_empty());
        let is_newest = version == Version::Tls13;
        let wanted = Setup {
            version,
            group,
            suite,
            engine: None,
            early_data: self.setup.early_data && is_newest,
            cert_compression: self.setup.cert_compression && is_newest,
            ..self.setup
        };
        completed(wanted, options).unwrap_or(self.setup)
    }
}

fn check_strength(options: &Options, entries: &[Entry]) -> Result<(), Failure> {
    let chains = entries.iter().filter_map(|entry| entry.setup.chain);
    let mut key_types: Vec<KeyType> = Vec::new();
    for key in chains.flat_map(|chain| {
        [chain.key, chain.root]
            .into_iter()
            .chain(chain.intermediate)
    }) {
        if !key_types.contains(&key) {
            key_types.push(key);
        }
    }
    let all = tls_endpoint::Choice {
        versions: options.tls.clone(),
        suites: options.suite.clone(),
        groups: options.group.clone(),
        key_types,
        ..Default::default()
    };
    let weaknesses = all.weaknesses();
    if !options.legacy && !weaknesses.is_empty() {
        return Err(Failure::usage(format!(
            "{}; add --legacy to measure it anyway",
            weaknesses.join("; ")
        )));
    }
    weaknesses.iter().for_each(warn);
    Ok(())
}

fn combinations(
    options: &Options,
    servers: &[Server],
    demand: &Demand,
    keys: &mut Keys,
) -> Result<Vec<Entry>, Failure> {
    let usual = Setup {
        client_certificate: options.cert.is_some(),
        group: demand.usual_group(),
        ..Setup::open(demand.newest_version())
    };
    let entry = |server: &Server| Entry {
        server: server.clone(),
        setup: usual,
        chain: None,
    };
    let mut all = Combinations(servers.iter().map(entry).collect());
    all.times(&chains(options, keys)?, |entry, (name, chain)| {
        (entry.chain, entry.setup.chain) = (name.clone(), Some(*chain));
    })?;
    all.times(&options.group, |entry, group| {
        entry.setup.group = Some(*group)
    })?;
    all.times(&options.tls, |entry, version| {
        entry.setup.version = *version
    })?;
    all.times(&options.suite, |entry, suite| {
        entry.setup.suite = Some(*suite);
        if let Some(newest) = suite
            .versions()
            .iter()
            .max()
            .filter(|_| options.tls.is_empty())
        {
            entry.setup.version = *newest;
        }
    })?;
    all.times(&options.client_cert, |entry, on| {
        entry.setup.client_certificate = *on == Switch::On
    })?;
    all.times(&options.http, |entry, http| entry.setup.http = *http)?;
    all.times(&options.early_data, |entry, on| {
        entry.setup.early_data = *on == Switch::On
    })?;
    all.times(&options.cert_compression, |entry, on| {
        entry.setup.cert_compression = *on == Switch::On
    })?;
    Ok(all.0)
}

struct Combinations(Vec<Entry>);

impl Combinations {
    /// An empty list changes nothing.
    fn times<T>(&mut self, values: &[T], set: impl Fn(&mut Entry, &T)) -> Result<(), Failure> {
        if self.0.len().saturating_mul(values.len()) > MOST_COMBINATIONS {
            return Err(Failure::usage(format!(
                "the matrix has over {MOST_COMBINATIONS} combinations; shorten its lists"
            )));
        }
        let with = |entry: &Entry, value| {
            let mut entry = entry.clone();
            set(&mut entry, value);
            entry
        };
        if !values.is_empty() {
            self.0 = self
                .0
                .iter()
                .flat_map(|entry| values.iter().map(|value| with(entry, value)))
                .collect();
        }
        Ok(())
    }
}

fn chains(options: &Options, keys: &mut Keys) -> Result<Vec<(Option<String>, Chain)>, Failure> {
    let key_types = match (&options.key_type[..], &options.url[..]) {
        ([], []) => &[KeyType::Rsa(2048), KeyType::P256][..],
        (named, _) => named,
    };
    if options.chain.is_empty() {
        return Ok(key_types
            .iter()
            .map(|key| (None, Chain::server(*key)))
            .collect());
    }
    if !options.key_type.is_empty()
        && options
            .chain
            .iter()
            .all(|chain| ChainOption::file(chain).is_some())
    {
        return Err(Failure::usage(
            "a chain file has its own key; to compare --key-type with it, add `web` to --chain",
        ));
    }
    let mut all = Vec::new();
    for option in &options.chain {
        let (name, chains) = option.chains(key_types, keys)?;
        all.extend(chains.into_iter().map(|chain| (Some(name.clone()), chain)));
    }
    Ok(all)
}

/// Fills in the group, the engine and, for a server that we start, the suite.
fn completed(mut setup: Setup, options: &Options) -> Result<Setup, Failure> {
    let needs_tls13 = [
        (setup.early_data, "early data"),
        (setup.cert_compression, "certificate compression"),
        (setup.http == HttpVersion::Http3, "HTTP/3"),
    ];
    if let Some((_, what)) = needs_tls13
        .iter()
        .find(|(is_on, _)| *is_on && setup.version < Version::Tls13)
    {
        return Err(Failure::usage(format!("{what} needs TLS 1.3")));
    }
    let has_dsa = setup
        .chain
        .is_some_and(|chain| matches!(chain.key, KeyType::Dsa(_)));
    setup.group = match setup.suite.map(Suite::key_exchange) {
        Some(exchange) if !exchange.forward_secrecy() => None,
        Some(KeyExchange::DheRsa | KeyExchange::DheDss) => setup.group.or(Some(Group::Ffdhe2048)),
        _ if has_dsa => setup.group.or(Some(Group::Ffdhe2048)),
        _ => setup.group.or(Some(Group::X25519)),
    };
    let offer = offer(setup, options)?;
    setup.engine = Some(offer.engine);
    if options.url.is_empty() {
        let is_usual = |suite: &&Suite| suite.cipher() == Cipher::Aes128GcmSha256;
        setup.suite = offer
            .suites
            .iter()
            .find(is_usual)
            .or(offer.suites.first())
            .copied();
    }
    Ok(setup)
}

fn offer(setup: Setup, options: &Options) -> Result<tls_endpoint::Offer, Failure> {
    let choice = tls_endpoint::Choice {
        versions: vec![setup.version],
        suites: setup.suite.into_iter().collect(),
        groups: setup.group.into_iter().collect(),
        key_types: setup.chain.iter().map(|chain| chain.key).collect(),
        engine: setup.engine,
        legacy: options.legacy,
        ..Default::default()
    };
    choice.client_offer().map_err(Failure::usage)
}

/// If one choice needs the classic engine, all of our server's that can run on it do, so that the
/// engine is not what is compared.
fn share_an_engine(entries: &mut [Entry], options: &Options) {
    if entries
        .iter()
        .all(|entry| entry.setup.engine != Some(Engine::Classic))
    {
        return;
    }
    for entry in entries
        .iter_mut()
        .filter(|entry| !matches!(entry.server.source, Source::Template(_)))
    {
        let classic = Setup {
            engine: Some(Engine::Classic),
            ..entry.setup
        };
        if offer(classic, options).is_ok() {
            entry.setup = classic;
        }
    }
}

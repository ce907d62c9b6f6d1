//! The handshakes that the user's lists stand for.

use tls_endpoint::Choice;
use tls_suites::catalogue::{Cipher, Engine, Group, KeyExchange, KeyType, Suite, Version};
use tool_support::{Failure, note, warn};

use super::options::{Options, Switch};
use crate::rig::{Chain, Setup};

const MOST_COMBINATIONS: usize = 1000;

/// Each combination that can run, with its name. The rest are passed over aloud.
pub(super) fn choices(options: &Options) -> Result<Vec<(String, Setup)>, Failure> {
    check_strength(options)?;
    let mut choices: Vec<(String, Setup)> = Vec::new();
    let mut refusals = Vec::new();
    for wanted in combinations(options)? {
        match completed(wanted, options) {
            Ok(setup) if choices.iter().any(|(_, known)| *known == setup) => {}
            Ok(setup) => choices.push((name(setup, options), setup)),
            Err(why) => refusals.push(format!("{}: {why}", name(wanted, options))),
        }
    }
    if choices.is_empty() {
        return Err(Failure::usage(format!(
            "no combination can run. {}",
            refusals.join("; ")
        )));
    }
    refusals
        .iter()
        .for_each(|refusal| note(format_args!("leaving out {refusal}")));
    check_distinct(&choices)?;
    share_an_engine(&mut choices, options);
    Ok(choices)
}

fn check_strength(options: &Options) -> Result<(), Failure> {
    let all = Choice {
        versions: options.tls.clone(),
        suites: options.suite.clone(),
        groups: options.group.clone(),
        key_types: options.key_type.clone(),
        ..Choice::default()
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

fn combinations(options: &Options) -> Result<Vec<Setup>, Failure> {
    let keys = match (options.key_type.is_empty(), &options.url) {
        (true, None) => vec![Some(KeyType::Rsa(2048)), Some(KeyType::P256)],
        _ => or_open(&options.key_type),
    };
    let usual = if options.cert.is_some() {
        Switch::On
    } else {
        Switch::Off
    };
    let (groups, versions, suites) = (
        or_open(&options.group),
        or_open(&options.tls),
        or_open(&options.suite),
    );
    let switches = or_open(&options.client_cert);
    let lengths = [
        keys.len(),
        groups.len(),
        versions.len(),
        suites.len(),
        switches.len(),
    ];
    if lengths.into_iter().fold(1, usize::saturating_mul) > MOST_COMBINATIONS {
        return Err(Failure::usage(format!(
            "the matrix has over {MOST_COMBINATIONS} combinations; shorten its lists"
        )));
    }
    let mut all = Vec::new();
    for (key, group) in product(&keys, &groups) {
        for ((version, suite), switch) in product(&product(&versions, &suites), &switches) {
            let newest = suite.and_then(|suite| suite.versions().iter().copied().max());
            all.push(Setup {
                chain: key.map(Chain::server),
                version: version.or(newest).unwrap_or(Version::Tls13),
                suite,
                group,
                engine: None,
                client_certificate: switch.unwrap_or(usual) == Switch::On,
                reuses_ephemeral_keys: false,
            });
        }
    }
    Ok(all)
}

fn or_open<T: Copy>(values: &[T]) -> Vec<Option<T>> {
    if values.is_empty() {
        vec![None]
    } else {
        values.iter().copied().map(Some).collect()
    }
}

pub(super) fn product<A: Copy, B: Copy>(left: &[A], right: &[B]) -> Vec<(A, B)> {
    left.iter()
        .flat_map(|a| right.iter().map(|b| (*a, *b)))
        .collect()
}

/// Fills in the group, the engine and, for our own server, the suite.
fn completed(mut setup: Setup, options: &Options) -> Result<Setup, Failure> {
    let has_dsa = setup
        .chain
        .is_some_and(|chain| matches!(chain.key, KeyType::Dsa(_)));
    setup.group = match setup.suite.map(Suite::key_exchange) {
        Some(exchange) if !exchange.forward_secrecy() => None,
        Some(KeyExchange::DheRsa | KeyExchange::DheDss) => setup.group.or(Some(Group::Ffdhe2048)),
        _ => setup.group.or(Some(if has_dsa {
            Group::Ffdhe2048
        } else {
            Group::X25519
        })),
    };
    let offer = choice(setup, options).client_offer()?;
    setup.engine = Some(offer.engine);
    if options.url.is_none() {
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

fn choice(setup: Setup, options: &Options) -> Choice {
    Choice {
        versions: vec![setup.version],
        suites: setup.suite.into_iter().collect(),
        groups: setup.group.into_iter().collect(),
        key_types: setup.chain.iter().map(|chain| chain.key).collect(),
        engine: setup.engine,
        legacy: options.legacy,
        ..Choice::default()
    }
}

/// If one choice needs the classic engine, all that can run on it do, so that the engine is not
/// what is compared.
fn share_an_engine(choices: &mut [(String, Setup)], options: &Options) {
    if choices
        .iter()
        .all(|(_, setup)| setup.engine != Some(Engine::Classic))
    {
        return;
    }
    for (_, setup) in choices {
        let classic = Setup {
            engine: Some(Engine::Classic),
            ..*setup
        };
        if choice(classic, options).client_offer().is_ok() {
            *setup = classic;
        }
    }
}

fn check_distinct(choices: &[(String, Setup)]) -> Result<(), Failure> {
    let is_repeat = |(index, (name, _)): &(usize, &(String, Setup))| {
        choices[..*index].iter().any(|(other, _)| other == name)
    };
    match choices.iter().enumerate().find(is_repeat) {
        None => Ok(()),
        Some((_, (name, _))) => Err(Failure::usage(format!(
            "two key types both come to `{name}`, since a client cannot choose the size of a \
             server's key; name one of them, or leave out the URL to use our server"
        ))),
    }
}

fn name(setup: Setup, options: &Options) -> String {
    // By URL we know only which signatures we accepted.
    let key = setup.chain.map(|chain| match chain.key {
        KeyType::Rsa(_) if options.url.is_some() => "rsa".into(),
        KeyType::Dsa(_) if options.url.is_some() => "dsa".into(),
        KeyType::Ec(_) if options.url.is_some() && setup.version < Version::Tls13 => "ecdsa".into(),
        key => key.to_string(),
    });
    let words = [
        key.map(|key| format!("{key} key")),
        setup.group.map(|group| group.to_string()),
        Some(format!("TLS {}", setup.version)),
        setup
            .suite
            .filter(|_| !options.suite.is_empty())
            .map(|suite| suite.openssl_name().into()),
        setup.client_certificate.then(|| "mutual".into()),
    ];
    words
        .into_iter()
        .flatten()
        .collect::<Vec<String>>()
        .join(" + ")
}

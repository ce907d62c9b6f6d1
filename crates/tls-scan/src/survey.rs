//! The questions put to one host.
//!
//! Lists are found by elimination: offer everything, strike out what the server picks, and offer
//! the rest. That takes one connection for each thing accepted, and gives the server's order.

use std::collections::HashSet;

use pki::Certificate;
use rustls::pki_types::ServerName;
use tls_classic::wire::Writer;
use tls_suites::catalogue::{self, Group, KeyType, Version};

use crate::dialer::{Dialer, Pacer};
use crate::probe::{self, Answer, Hello, SSL3, TLS12, TLS13};
use crate::registry::{self, SUITES, Suite};
use crate::result::{Cause, CertificateFacts, Host, ScanError, VersionSuites};
use crate::resume::Attempt;
use crate::targets::Target;
use crate::{Options, findings, tame};

/// How often a hello is repeated to catch a reused key. Each of a server's workers may have its own.
const REPEATS: usize = 4;
const MAX_CERTIFICATES: usize = 8;

type Result<T = ()> = std::result::Result<T, ScanError>;

pub(crate) fn scan(target: &Target, options: &Options, pacer: &Pacer) -> Host {
    let mut host = Host {
        host: target.to_string(),
        ..Host::default()
    };
    let outcome = Survey::new(target, options, pacer, &mut host).and_then(|mut survey| {
        let outcome = survey.run();
        survey.host.connections = survey.dialer.connections;
        outcome
    });
    host.by_version.reverse();
    host.versions = host.by_version.iter().map(|found| found.version).collect();
    match outcome {
        Ok(()) => host.findings = findings::of(&host),
        Err(error)
            if host.suites.is_empty()
                || !matches!(error.cause, Cause::Timeout | Cause::Refused) =>
        {
            host.fail(error);
        }
        Err(error) => host.fail(Cause::Blocked.because(format!(
            "it stopped answering ({}); try a lower --rate",
            error.detail
        ))),
    }
    host
}

struct Survey<'a> {
    host: &'a mut Host,
    dialer: Dialer<'a>,
    name: ServerName<'static>,
    ephemeral_keys: HashSet<Vec<u8>>,
    offers_ticket: bool,
    /// How it refused TLS 1.2, which says more than its refusal of older versions.
    refusal: Option<ScanError>,
}

impl<'a> Survey<'a> {
    fn new(
        target: &Target,
        options: &'a Options,
        pacer: &'a Pacer,
        host: &'a mut Host,
    ) -> Result<Self> {
        let name = options
            .sni
            .as_ref()
            .unwrap_or(target)
            .host
            .trim_end_matches('.')
            .to_owned();
        Ok(Self {
            host,
            name: name
                .try_into()
                .map_err(|error| Cause::InvalidHostname.because(error))?,
            dialer: Dialer::new(target, options, pacer)?,
            ephemeral_keys: HashSet::new(),
            offers_ticket: false,
            refusal: None,
        })
    }

    fn run(&mut self) -> Result {
        let mut has_newest_old_version = false;
        for version in (SSL3..=TLS13).rev() {
            let suites = self.find_suites(version)?;
            if suites.is_empty() {
                continue;
            }
            if version == TLS13 {
                self.examine_tls13(&suites)?;
            } else if !std::mem::replace(&mut has_newest_old_version, true) {
                self.examine_before_tls13(version, &suites)?;
            }
        }
        if let Some((suites, certificate)) = probe::ssl2(self.dialer.connect()?) {
            self.note_version("SSLv2", suites, None);
            self.note_chain(&[certificate]);
        }
        match self.refusal.take() {
            Some(ScanError { cause, detail }) if self.host.by_version.is_empty() => {
                Err(cause.because(format!("every hello was refused ({detail})")))
            }
            _ => Ok(()),
        }
    }

    fn find_suites(&mut self, version: u16) -> Result<Vec<Suite>> {
        let groups = usual_groups(version);
        let mut untried = SUITES.clone();
        untried.retain(|suite| suite.parts.is_tls13() == (version == TLS13));
        let mut accepted = Vec::new();
        while let Some(answer) = self.ask(version, &untried, &groups, &[])? {
            untried.retain(|&suite| suite != answer.suite);
            accepted.push(answer.suite);
        }
        let preference = match accepted[..] {
            [] => return Ok(accepted),
            [_] => None,
            [first, ..] => {
                let reversed: Vec<_> = accepted.iter().rev().copied().collect();
                let answer = self.ask(version, &reversed, &groups, &[])?;
                answer.map(|answer| {
                    if answer.suite == first {
                        "server"
                    } else {
                        "client"
                    }
                })
            }
        };
        let name = Version::from_id(version).map_or("SSLv3", Version::name);
        self.note_version(
            name,
            accepted.iter().map(|suite| suite.parts.0).collect(),
            preference,
        );
        Ok(accepted)
    }

    fn examine_tls13(&mut self, suites: &[Suite]) -> Result {
        let groups = self.find_groups(TLS13, suites, usual_groups(TLS13), Vec::new())?;
        let provider = tls_suites::default_provider();
        // A hybrid's answer is a new ciphertext each time, even if the key behind it is reused.
        let is_plain = |id| Group::from_id(id).is_some_and(|group| !group.is_post_quantum());
        let shared = (provider.kx_groups.iter())
            .find(|group| is_plain(group.name().into()) && groups.contains(&group.name().into()));
        if let Some(key) = shared.and_then(|group| group.start().ok()) {
            let group = u16::from(key.group());
            let mut share = group.to_be_bytes().to_vec();
            share.vector::<2>(key.pub_key());
            for _ in 0..REPEATS {
                self.ask(TLS13, suites, &[group], &share)?;
            }
        }
        self.host.resumption.tls13 = self.try_resuming(TLS13, suites, true)?;
        Ok(())
    }

    fn examine_before_tls13(&mut self, version: u16, suites: &[Suite]) -> Result {
        let fields = Group::all()
            .filter(|group| group.is_finite_field())
            .map(Group::id);
        for (exchange, groups) in [("ECDHE", registry::curve_ids()), ("DHE", fields.collect())] {
            let mut family = suites.to_vec();
            family.retain(|suite| suite.parts.key_exchange() == exchange);
            self.find_groups(version, &family, groups, self.certificate_curves())?;
            for _ in 0..REPEATS {
                self.ask(version, &family, &usual_groups(version), &[])?;
            }
        }
        let by_id = self.try_resuming(version, suites, false)?;
        self.host.resumption.id = by_id;
        self.host.resumption.ticket = match self.offers_ticket {
            true => self.try_resuming(version, suites, true)?,
            false => Some(false),
        };
        Ok(())
    }

    /// Before TLS 1.3 a hello must also list the curve of the certificate, so those in `kept` stay
    /// at its end for as long as that helps.
    fn find_groups(
        &mut self,
        version: u16,
        suites: &[Suite],
        mut untried: Vec<u16>,
        mut kept: Vec<u16>,
    ) -> Result<Vec<u16>> {
        let mut accepted = Vec::new();
        loop {
            let mut offered = untried.clone();
            offered.extend(kept.iter().filter(|id| !untried.contains(id)));
            match self
                .ask(version, suites, &offered, &[])?
                .and_then(|answer| answer.group)
            {
                Some(group) if untried.contains(&group) => {
                    untried.retain(|&id| id != group);
                    accepted.push(group);
                }
                _ if kept.is_empty() => return Ok(accepted),
                _ => kept.clear(),
            }
        }
    }

    fn try_resuming(
        &mut self,
        version: u16,
        suites: &[Suite],
        tickets: bool,
    ) -> Result<Option<bool>> {
        let Some(version) = Version::from_id(version) else {
            return Ok(None);
        };
        let suites = suites
            .iter()
            .filter_map(|suite| catalogue::Suite::from_id(suite.id))
            .collect();
        let trial = Attempt {
            name: &self.name,
            version,
            suites,
            tickets,
        }
        .run(&mut self.dialer)?;
        self.note_chain(&trial.chain);
        Ok(trial.resumed)
    }

    /// Sends one hello, and notes all that its answer shows.
    fn ask(
        &mut self,
        version: u16,
        suites: &[Suite],
        groups: &[u16],
        key_share: &[u8],
    ) -> Result<Option<Answer>> {
        if suites.is_empty() || groups.is_empty() {
            return Ok(None);
        }
        let wire = self.dialer.connect()?;
        self.host.address = self.dialer.addresses.first().map(ToString::to_string);
        let name = match &self.name {
            ServerName::DnsName(name) => Some(name.as_ref()),
            _ => None,
        };
        match (Hello {
            version,
            suites,
            groups,
            key_share,
        })
        .send(name, wire)?
        {
            Ok(answer) => {
                self.note_answer(&answer);
                Ok(Some(answer))
            }
            Err(refusal) => {
                if version >= TLS12 {
                    self.refusal = Some(refusal);
                }
                Ok(None)
            }
        }
    }

    fn note_answer(&mut self, answer: &Answer) {
        self.offers_ticket |= answer.offers_ticket;
        self.host.dh_bits.extend(answer.dh_bits);
        add_new(&mut self.host.suites, [answer.suite.parts.0]);
        add_new(
            &mut self.host.groups,
            answer.group.map(registry::group_name),
        );
        self.note_chain(&answer.chain);
        if !answer.ephemeral_key.is_empty() {
            let is_new = self.ephemeral_keys.insert(answer.ephemeral_key.clone());
            *self.host.reuses_ephemeral_keys.get_or_insert(false) |= !is_new;
        }
    }

    fn note_version(
        &mut self,
        version: &'static str,
        suites: Vec<&'static str>,
        preference: Option<&'static str>,
    ) {
        add_new(&mut self.host.suites, suites.iter().copied());
        self.host.by_version.push(VersionSuites {
            version,
            suites,
            preference,
        });
    }

    fn note_chain(&mut self, chain: &[Vec<u8>]) {
        let Some(der) = chain
            .first()
            .filter(|_| self.host.certificates.len() < MAX_CERTIFICATES)
        else {
            return;
        };
        let leaf = Certificate::from_der(der).ok();
        let text = |read: fn(&Certificate) -> String| {
            leaf.as_ref()
                .map_or("unreadable".into(), |leaf| tame(&read(leaf)))
        };
        let key = leaf.as_ref().and_then(Certificate::key_type);
        let facts = CertificateFacts {
            subject: text(Certificate::subject),
            issuer: text(Certificate::issuer),
            key_type: key.map_or_else(|| text(Certificate::key_description), |key| key.to_string()),
            key_bits: key.map(|key| match key {
                KeyType::Rsa(bits) | KeyType::Dsa(bits) => bits,
                KeyType::Ec(curve) => curve.field_bits(),
                _ => 255,
            }),
            signature: text(Certificate::signature_algorithm),
            chain_certificates: chain.len(),
            chain_bytes: chain.iter().map(Vec::len).sum(),
        };
        add_new(&mut self.host.certificates, [facts]);
    }

    fn certificate_curves(&self) -> Vec<u16> {
        let groups = self
            .host
            .certificates
            .iter()
            .filter_map(|facts| facts.key_type.parse().ok());
        groups.map(Group::id).collect()
    }
}

/// Before TLS 1.3, naming no finite field makes a server show its own DH parameters.
fn usual_groups(version: u16) -> Vec<u16> {
    if version == TLS13 {
        registry::group_ids().collect()
    } else {
        registry::curve_ids()
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

//! The questions put to one host.
//!
//! Lists are found by elimination: offer everything, strike out what the server picks, and offer
//! the rest. That takes one connection for each thing accepted, and gives the server's order.

use tls_classic::wire::Writer;
use tls_endpoint::Probe;
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{self, KeyType};

use crate::dialer::Dialer;
use crate::handshake::{Seen, probe_for};
use crate::interview::{Interview, Result, add_new};
use crate::probe::{self, Hello, Refusal, SCHEME_FAMILIES};
use crate::registry::{Authentication, Exchange};
use crate::result::{Cause, ScanError};
use crate::{
    Group, Host, Key, PostQuantum, Preference, Protocol, Readiness, Scanner, Suite, Target,
    VersionSuites, findings, http3,
};

/// How often a hello is repeated to catch a reused key. Each of a server's workers may have its own.
const REPEATS: usize = 4;

pub(crate) fn scan(target: &Target, scanner: &Scanner) -> Host {
    let mut host = Host::named(target.to_string());
    let name = scanner.options.sni.as_ref().unwrap_or(target).server_name();
    let name = name.expect("a target has a valid name");
    let outcome = Dialer::new(target, scanner).and_then(|dialer| {
        let mut interview = Interview::new(&mut host, dialer, name);
        let outcome = interview.run();
        if outcome.is_ok() {
            let (address, timeout) = (interview.dialer.addresses[0], scanner.options.timeout);
            interview.host.http3 = http3::is_spoken(address, &interview.name, timeout);
        }
        interview.host.connections = interview.dialer.connections;
        outcome
    });
    if let Err(mut error) = outcome {
        let has_stopped = matches!(
            error.cause,
            Cause::Timeout | Cause::Refused | Cause::Blocked
        );
        if has_stopped && !host.suites.is_empty() {
            let detail = format!(
                "it stopped answering ({}); try a lower --rate",
                error.detail
            );
            error = Cause::Blocked.because(detail);
        }
        host.fail(error);
    }
    host.findings = findings::of(&host);
    host
}

impl Interview<'_> {
    fn run(&mut self) -> Result {
        self.find_versions()?;
        let modern = self.host.suites_in(Protocol::Tls13).to_vec();
        if !modern.is_empty() {
            self.examine_tls13(&modern)?;
        }
        let older = self.host.newest_before_tls13().cloned();
        if let Some(found) = older.filter(|found| found.version > Protocol::Ssl2) {
            self.examine_before_tls13(found.version, &found.suites)?;
        }
        self.host.post_quantum = Some(self.post_quantum(&modern)?);
        // Some limiters refuse with an alert, and would have cut every list short.
        self.repeat_control()
    }

    fn find_versions(&mut self) -> Result {
        let (mut telling, mut unchecked) = (None, Vec::new());
        for &version in Protocol::ALL[1..].iter().rev() {
            let refusal = self.find_suites(version)?;
            if std::mem::take(&mut self.has_unchecked_refusal) {
                unchecked.push(version);
            }
            // How it refused TLS 1.2 says more than its refusal of other versions.
            if version == Protocol::Tls12 {
                telling = refusal;
            }
        }
        if self.has_control() {
            for version in unchecked {
                self.find_suites(version)?;
            }
        }
        match self.insist(probe::ssl2) {
            Ok(Ok((suites, certificate))) => {
                self.note_version(Protocol::Ssl2, &suites, None);
                self.note_chain(&[certificate]);
            }
            Ok(Err(_)) => {}
            // Many servers wait for the rest of what they take for a TLS record.
            Err(error) if error.cause == Cause::Timeout => self.repeat_control()?,
            Err(error) => return Err(error),
        }
        match telling.map(Refusal::into_error) {
            Some(ScanError { cause, detail }) if self.host.by_version.is_empty() => {
                Err(cause.because(format!("every hello was refused ({detail})")))
            }
            _ => Ok(()),
        }
    }

    /// Returns the refusal if the version has no suite at all.
    fn find_suites(&mut self, version: Protocol) -> Result<Option<Refusal>> {
        let mut accepted = Vec::new();
        let refusal = self.eliminate(version, Suite::of(version), &mut accepted)?;
        // HAProxy picks its certificate first: any ECDSA suite in a hello hides the RSA suites.
        if version < Protocol::Tls13 && !matches!(refusal, Refusal::Version(_)) {
            for method in [Authentication::Rsa, Authentication::Ecdsa] {
                let mut family = Suite::of(version);
                family.retain(|suite| {
                    suite.authentication() == Some(method) && !accepted.contains(suite)
                });
                self.eliminate(version, family, &mut accepted)?;
            }
        }
        if accepted.is_empty() {
            return Ok(Some(refusal));
        }
        let preference = self.find_preference(version, &accepted)?;
        self.note_version(version, &accepted, preference);
        Ok(None)
    }

    fn eliminate(
        &mut self,
        version: Protocol,
        mut untried: Vec<Suite>,
        accepted: &mut Vec<Suite>,
    ) -> Result<Refusal> {
        loop {
            match self.ask(&Hello::new(version, &untried))? {
                Ok(answer) => {
                    untried.retain(|&suite| suite != answer.suite);
                    accepted.push(answer.suite);
                    self.note_version(version, accepted, None);
                }
                Err(refusal) => return Ok(refusal),
            }
        }
    }

    /// Compares suites of one certificate if it can, since a server may pick that first.
    fn find_preference(
        &mut self,
        version: Protocol,
        accepted: &[Suite],
    ) -> Result<Option<Preference>> {
        let kin = |of: &Suite| {
            let suites = accepted.iter().copied();
            Vec::from_iter(suites.filter(|suite| suite.authentication() == of.authentication()))
        };
        let mut families = accepted.iter().map(kin).chain([accepted.to_vec()]);
        let Some(mut rivals) = families.find(|family| family.len() > 1) else {
            return Ok(None);
        };
        let first = rivals[0];
        rivals.reverse();
        let answer = self.ask(&Hello::new(version, &rivals))?.ok();
        Ok(answer.map(|answer| match answer.suite == first {
            true => Preference::Server,
            false => Preference::Client,
        }))
    }

    fn examine_tls13(&mut self, suites: &[Suite]) -> Result {
        let mut hello = Hello::new(Protocol::Tls13, suites);
        let groups = self.find_groups(hello.clone(), Vec::new())?;
        // A hybrid's answer is a new ciphertext each time, even if the key behind it is reused.
        let mut plain = groups.iter().filter(|group| !group.is_post_quantum());
        if let Some((group, share)) =
            plain.find_map(|&group| Some((group, key_share(group.known()?)?)))
        {
            (hello.groups, hello.key_shares) = (vec![group], share);
            (0..REPEATS).try_for_each(|_| self.ask(&hello).map(drop))?;
        }
        self.host.resumption.tls13 = self.try_resuming(Protocol::Tls13, suites, true)?;
        // In TLS 1.3 a scheme names the curve or the level too, so a family may hold several keys.
        for family in SCHEME_FAMILIES {
            let (mut schemes, mut chains) = (family.to_vec(), Vec::new());
            while let Some(mut probe) = probe_for(Protocol::Tls13, suites, &schemes, true)
                && let Some(seen) = self.shake_hands(&mut probe)?
                && let Some(used) = schemes
                    .iter()
                    .position(|&id| Some(id) == seen.sighting.scheme)
                && !chains.contains(&seen.sighting.chain)
            {
                self.host.saw_tls13_certificate = true;
                schemes.remove(used);
                chains.push(seen.sighting.chain);
            }
        }
        Ok(())
    }

    fn examine_before_tls13(&mut self, version: Protocol, suites: &[Suite]) -> Result {
        self.find_older_certificates(version, suites)?;
        let fields = catalogue::Group::all().filter(|group| group.is_finite_field());
        let fields = fields.map(Group::from).collect();
        for (exchange, groups) in [(Exchange::Ecdhe, Group::curves()), (Exchange::Dhe, fields)] {
            let mut hello = Hello::new(version, suites);
            hello.suites.retain(|suite| suite.exchange() == exchange);
            self.find_groups(
                Hello {
                    groups,
                    ..hello.clone()
                },
                self.certificate_curves(),
            )?;
            (0..REPEATS).try_for_each(|_| self.ask(&hello).map(drop))?;
        }
        self.host.resumption.id = self.try_resuming(version, suites, false)?;
        self.host.resumption.ticket = match self.offers_ticket {
            true => self.try_resuming(version, suites, true)?,
            false => Some(false),
        };
        Ok(())
    }

    /// Finds those that no suite selects, but only the signature schemes or the curves.
    fn find_older_certificates(&mut self, version: Protocol, suites: &[Suite]) -> Result {
        let mut hello = Hello::new(version, suites);
        // A suite that signs nothing would be served by its own certificate, whatever the schemes.
        hello.suites.retain(|suite| suite.forward_secrecy());
        if version == Protocol::Tls12 {
            for family in SCHEME_FAMILIES {
                let schemes = family.to_vec();
                _ = self.ask(&Hello {
                    schemes,
                    ..hello.clone()
                })?;
            }
        }
        loop {
            let (curves, before) = (self.certificate_curves(), hello.groups.len());
            hello.groups.retain(|group| !curves.contains(group));
            if hello.groups.len() == before {
                return Ok(());
            }
            _ = self.ask(&hello)?;
        }
    }

    /// Before TLS 1.3 a hello must also list the curve of the certificate, so those in `kept` stay
    /// at its end for as long as that helps.
    fn find_groups(&mut self, mut hello: Hello, mut kept: Vec<Group>) -> Result<Vec<Group>> {
        let (mut untried, mut accepted) = (hello.groups.clone(), Vec::new());
        loop {
            hello.groups.clone_from(&untried);
            add_new(&mut hello.groups, kept.iter().copied());
            match self.ask(&hello)?.ok().and_then(|answer| answer.group) {
                Some(group) if untried.contains(&group) => {
                    untried.retain(|&other| other != group);
                    accepted.push(group);
                }
                _ if kept.is_empty() => return Ok(accepted),
                _ => kept.clear(),
            }
        }
    }

    fn post_quantum(&mut self, suites: &[Suite]) -> Result<PostQuantum> {
        use catalogue::Group::{X25519, X25519MlKem768};
        let is_ml_dsa = |key: &Key| key.known().is_some_and(KeyType::is_post_quantum);
        let mut found = PostQuantum {
            key_exchange: Readiness::None,
            retries_classical_share: false,
            certificate: (self.host.certificates.iter()).any(|facts| is_ml_dsa(&facts.key_type)),
        };
        if self.host.groups.iter().any(|group| group.is_post_quantum()) {
            found.key_exchange = self.answer_to_shares(suites, &[X25519MlKem768, X25519])?;
            found.retries_classical_share =
                self.answer_to_shares(suites, &[X25519])? == Readiness::Retry;
        }
        Ok(found)
    }

    /// What a client gets that lists every group, the post-quantum ones first.
    fn answer_to_shares(
        &mut self,
        suites: &[Suite],
        shares: &[catalogue::Group],
    ) -> Result<Readiness> {
        let mut hello = Hello::new(Protocol::Tls13, suites);
        hello.groups.sort_by_key(|group| !group.is_post_quantum());
        hello.key_shares = shares
            .iter()
            .filter_map(|&group| key_share(group))
            .flatten()
            .collect();
        let answer = self.ask(&hello)?.ok();
        Ok(
            match answer.filter(|answer| answer.group.is_some_and(Group::is_post_quantum)) {
                Some(answer) if answer.ephemeral_key.is_empty() => Readiness::Retry,
                Some(_) => Readiness::Preferred,
                None => Readiness::Offered,
            },
        )
    }

    fn try_resuming(
        &mut self,
        version: Protocol,
        suites: &[Suite],
        tickets: bool,
    ) -> Result<Option<bool>> {
        let Some(mut probe) = probe_for(version, suites, &SCHEME_FAMILIES.concat(), tickets) else {
            return Ok(None);
        };
        let mut resumed =
            || Result::Ok(self.shake_hands(&mut probe)?.and_then(|seen| seen.resumed));
        resumed()?.map_or(Ok(None), |_| resumed())
    }

    fn shake_hands(&mut self, probe: &mut Probe) -> Result<Option<Seen>> {
        let name = self.name.clone();
        let seen = self.insist(|wire| Seen::by(probe, &name, wire))?.ok();
        if let Some(seen) = &seen {
            self.note_chain(&seen.sighting.chain);
            if let Some(found) = seen.client_certificate(self.host.client_certificate) {
                self.note_client_certificate(found);
            }
        }
        Ok(seen)
    }

    fn note_version(
        &mut self,
        version: Protocol,
        suites: &[Suite],
        preference: Option<Preference>,
    ) {
        let host = &mut *self.host;
        add_new(&mut host.suites, suites.iter().copied());
        host.by_version.retain(|found| found.version != version);
        let suites = suites.to_vec();
        host.by_version.push(VersionSuites {
            version,
            suites,
            preference,
        });
        host.by_version.sort_by_key(|found| found.version);
        host.versions = host.by_version.iter().map(|found| found.version).collect();
    }

    /// An EC key has the name of its curve.
    fn certificate_curves(&self) -> Vec<Group> {
        let keys = Vec::from_iter(
            self.host
                .certificates
                .iter()
                .map(|facts| facts.key_type.to_string()),
        );
        let curves = Group::curves().into_iter();
        curves
            .filter(|curve| keys.contains(&curve.to_string()))
            .collect()
    }
}

/// A fresh entry for the `key_share` extension.
fn key_share(group: catalogue::Group) -> Option<Vec<u8>> {
    let provider = ProviderBuilder::new().allow_legacy(true).groups([group]);
    let key = provider.build().ok()?.kx_groups.first()?.start().ok()?;
    let mut entry = group.id().to_be_bytes().to_vec();
    entry.vector::<2>(key.pub_key());
    Some(entry)
}

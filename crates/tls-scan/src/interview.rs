//! Putting one question at a time to a host, and noting all that its answers show.
//!
//! Much of a scan rests on refusals, and a rate limiter that accepts and then closes looks like
//! one. So a refusal without a reason counts only between hellos that the server still answers.

use std::collections::HashSet;

use rustls::pki_types::ServerName;

use crate::dialer::{Dialer, Wire};
use crate::probe::{Answer, Hello, Refusal, Verdict};
use crate::result::{Cause, ScanError};
use crate::{CertificateFacts, ClientCertificate, Host, Protocol, Target};

/// A server that makes a certificate for each connection would otherwise fill the results.
const MAX_CERTIFICATES: usize = 16;

pub(crate) type Result<T = ()> = std::result::Result<T, ScanError>;

pub(crate) struct Interview<'a> {
    pub(crate) host: &'a mut Host,
    pub(crate) dialer: Dialer<'a>,
    pub(crate) name: ServerName<'static>,
    pub(crate) offers_ticket: bool,
    /// One came without a reason before any hello had been accepted.
    pub(crate) has_unchecked_refusal: bool,
    /// The first hello that was accepted.
    control: Option<Hello>,
    ephemeral_keys: HashSet<Vec<u8>>,
}

impl<'a> Interview<'a> {
    pub(crate) fn new(host: &'a mut Host, dialer: Dialer<'a>, name: ServerName<'static>) -> Self {
        Self {
            host,
            dialer,
            name,
            offers_ticket: false,
            has_unchecked_refusal: false,
            control: None,
            ephemeral_keys: HashSet::new(),
        }
    }

    /// Whether a refusal without a reason can be checked yet.
    pub(crate) fn has_control(&self) -> bool {
        self.control.is_some()
    }

    /// Sends one hello, unless it would offer nothing.
    pub(crate) fn ask(&mut self, hello: &Hello) -> Result<Verdict<Answer>> {
        if hello.suites.is_empty() || hello.groups.is_empty() {
            return Ok(Err(Refusal::Offer(Cause::Other.because("nothing is left"))));
        }
        let name = self.sni();
        let verdict = self.insist(|wire| hello.send(name.as_deref(), wire))?;
        if let Ok(answer) = &verdict {
            self.control.get_or_insert_with(|| hello.clone());
            self.note_answer(hello.version, answer);
        }
        Ok(verdict)
    }

    /// Runs `exchange` until it is accepted or its refusal can be believed.
    ///
    /// The order is: refused twice, two controls, refused again, one control. A limiter that passes
    /// or drops every nth connection, or so many a second, cannot keep to it.
    pub(crate) fn insist<T>(
        &mut self,
        mut exchange: impl FnMut(Wire) -> Result<Verdict<T>>,
    ) -> Result<Verdict<T>> {
        let mut verdict = exchange(self.connect()?)?;
        for (controls_before, controls_after) in [(0, 0), (2, 1)] {
            let is_unexplained = matches!(verdict, Err(Refusal::Unexplained(_)));
            if !(is_unexplained && self.has_control()) {
                self.has_unchecked_refusal |= is_unexplained;
                break;
            }
            (0..controls_before).try_for_each(|_| self.repeat_control())?;
            verdict = exchange(self.connect()?)?;
            (0..controls_after).try_for_each(|_| self.repeat_control())?;
        }
        Ok(verdict)
    }

    /// Fails if a hello that worked before no longer does.
    pub(crate) fn repeat_control(&mut self) -> Result {
        let Some(control) = self.control.clone() else {
            return Ok(());
        };
        match control.send(self.sni().as_deref(), self.connect()?)? {
            Ok(_) => Ok(()),
            Err(refusal) => Err(Cause::Blocked.because(refusal.into_error().detail)),
        }
    }

    pub(crate) fn note_chain(&mut self, chain: &[Vec<u8>]) {
        // With --sni, a remedy's command still names the host itself.
        let own_name = self
            .host
            .host
            .parse()
            .ok()
            .as_ref()
            .and_then(Target::server_name);
        let own_name = own_name.unwrap_or_else(|| self.name.clone());
        if self.host.certificates.len() < MAX_CERTIFICATES {
            add_new(
                &mut self.host.certificates,
                CertificateFacts::of(chain, &own_name),
            );
        }
    }

    /// The strictest that any handshake showed stands.
    pub(crate) fn note_client_certificate(&mut self, found: ClientCertificate) {
        self.host.client_certificate = self.host.client_certificate.max(Some(found));
    }

    fn note_answer(&mut self, version: Protocol, answer: &Answer) {
        self.offers_ticket |= answer.offers_ticket;
        self.host.dh_bits.extend(answer.dh_bits);
        add_new(&mut self.host.suites, [answer.suite]);
        add_new(&mut self.host.groups, answer.group);
        self.note_chain(&answer.chain);
        if version < Protocol::Tls13 {
            self.note_client_certificate(match answer.requests_certificate {
                true => ClientCertificate::Requested,
                false => ClientCertificate::NotRequested,
            });
        }
        if !answer.ephemeral_key.is_empty() {
            let is_new = self.ephemeral_keys.insert(answer.ephemeral_key.clone());
            *self.host.reuses_ephemeral_keys.get_or_insert(false) |= !is_new;
        }
    }

    fn connect(&mut self) -> Result<Wire> {
        let wire = self.dialer.connect()?;
        self.host.address = self.dialer.addresses.first().map(ToString::to_string);
        Ok(wire)
    }

    fn sni(&self) -> Option<String> {
        matches!(self.name, ServerName::DnsName(_)).then(|| self.name.to_str().into())
    }
}

pub(crate) fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

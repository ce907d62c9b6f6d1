//! Whole handshakes, for what a hello's answer does not show: resumption, a demand for a client
//! certificate, and the certificates of TLS 1.3.

use std::io;

use rustls::pki_types::ServerName;
use tls_classic::Alert;
use tls_endpoint::{Probe, Sighting};

use crate::dialer::Wire;
use crate::probe::{Refusal, Verdict};
use crate::result::{Cause, ScanError};
use crate::{ClientCertificate, Protocol, Suite};

/// What one handshake showed, even if it then failed.
pub(crate) struct Seen {
    pub(crate) sighting: Sighting,
    /// Whether the server gave up after we had sent our part.
    was_turned_away: bool,
    /// `None` if it was not completed.
    pub(crate) resumed: Option<bool>,
}

impl Seen {
    pub(crate) fn by(
        probe: &mut Probe,
        name: &ServerName<'static>,
        mut wire: Wire,
    ) -> Result<Verdict<Self>, ScanError> {
        let (sighting, outcome) = probe.shake_hands(name, &mut wire);
        let (has_answered, resumed) = (sighting.has_answered, outcome.as_ref().ok().copied());
        let failure = outcome
            .err()
            .map(|error| (alert_in(&error), ScanError::from(error)));
        let was_turned_away = match failure {
            None => false,
            Some((_, error)) if error.cause == Cause::Timeout => return Err(error),
            Some((Some(alert), _)) if !has_answered => return Ok(Err(Refusal::alert(alert))),
            Some((None, error)) if error.cause != Cause::Reset => false,
            Some((_, error)) if !has_answered => return Ok(Err(Refusal::Unexplained(error))),
            Some(_) => true,
        };
        Ok(Ok(Self {
            sighting,
            was_turned_away,
            resumed,
        }))
    }

    /// `known` is what other connections have shown.
    pub(crate) fn client_certificate(
        &self,
        known: Option<ClientCertificate>,
    ) -> Option<ClientCertificate> {
        let is_asked = self.sighting.was_asked || known >= Some(ClientCertificate::Requested);
        match (is_asked, self.was_turned_away) {
            (true, true) => Some(ClientCertificate::Required),
            (true, false) => Some(ClientCertificate::Requested),
            (false, _) => self
                .sighting
                .scheme
                .map(|_| ClientCertificate::NotRequested),
        }
    }
}

/// `None` if we can run none of the server's `suites`.
pub(crate) fn probe_for(
    version: Protocol,
    suites: &[Suite],
    schemes: &[u16],
    tickets: bool,
) -> Option<Probe> {
    let version = version.known().filter(|_| !schemes.is_empty())?;
    let suites = Vec::from_iter(suites.iter().filter_map(|suite| suite.known()));
    Probe::new(version, &suites, schemes, tickets)
}

fn alert_in(error: &io::Error) -> Option<Alert> {
    let inner = error.get_ref()?;
    match (inner.downcast_ref(), inner.downcast_ref()) {
        (Some(rustls::Error::AlertReceived(alert)), _) => Some(Alert((*alert).into())),
        (_, Some(tls_classic::Error::AlertReceived(alert))) => Some(*alert),
        _ => None,
    }
}

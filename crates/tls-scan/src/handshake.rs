//! Whole handshakes, for what a hello's answer does not show: resumption, a demand for a client
//! certificate, and the certificates of TLS 1.3.
//!
//! The programs' own client verifies what it is sent, and so cannot look at a key that it cannot
//! use. This one verifies nothing, and sends no data.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{ResolvesClientCert, Resumption, Tls12Resumption};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use rustls::{DigitallySignedStruct, HandshakeKind};
use tls_classic::{AcceptAnyCertificate, Alert, Connection};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{self, Engine, Group, SignatureScheme, Version};

use crate::dialer::Wire;
use crate::probe::{Refusal, Verdict};
use crate::result::{Cause, ScanError};
use crate::{ClientCertificate, Protocol, Suite};

/// What one handshake showed, even if it then failed.
#[derive(Debug, Default)]
pub(crate) struct Seen {
    /// Only rustls notes the chain, the scheme and a request. Before TLS 1.3 a hello shows them.
    pub(crate) chain: Vec<Vec<u8>>,
    pub(crate) scheme: Option<u16>,
    was_asked: bool,
    /// Whether the server gave up after we had sent our part.
    was_turned_away: bool,
    /// `None` if it was not completed.
    pub(crate) resumed: Option<bool>,
}

impl Seen {
    /// `known` is what other connections have shown.
    pub(crate) fn client_certificate(
        &self,
        known: Option<ClientCertificate>,
    ) -> Option<ClientCertificate> {
        let is_asked = self.was_asked || known >= Some(ClientCertificate::Requested);
        match (is_asked, self.was_turned_away) {
            (true, true) => Some(ClientCertificate::Required),
            (true, false) => Some(ClientCertificate::Requested),
            (false, _) => self.scheme.map(|_| ClientCertificate::NotRequested),
        }
    }
}

/// Each of its handshakes tries to resume the one before.
pub(crate) enum Client {
    Classic(Arc<tls_classic::ClientConfig>, Option<tls_classic::Session>),
    Rustls(Arc<rustls::ClientConfig>, Arc<Witness>),
}

impl Client {
    /// `None` if we can run none of the server's `suites`.
    pub(crate) fn new(
        version: Protocol,
        suites: &[Suite],
        schemes: &[u16],
        tickets: bool,
    ) -> Option<Self> {
        let version = version.known().filter(|_| !schemes.is_empty())?;
        let on = |engine| {
            let known = suites.iter().filter_map(|suite| suite.known());
            Vec::from_iter(known.filter(|suite| suite.engines().contains(&engine)))
        };
        let classic = on(Engine::Classic);
        if classic.is_empty() {
            let witness = Witness::new(schemes.to_vec());
            let mut config = rustls_config(version, on(Engine::Rustls), &witness)?;
            if !tickets {
                config.resumption =
                    Resumption::default().tls12_resumption(Tls12Resumption::SessionIdOnly);
            }
            return Some(Self::Rustls(config.into(), witness));
        }
        let mut config = tls_classic::ClientConfig::new(Arc::new(AcceptAnyCertificate));
        config.versions = vec![version];
        config.suites = classic;
        config.groups.extend(Group::all());
        config.signature_schemes = SignatureScheme::ALL.into();
        config.min_dh_bits = 1024;
        config.tickets = tickets;
        Some(Self::Classic(config.into(), None))
    }

    pub(crate) fn shake_hands(
        &mut self,
        name: &ServerName<'static>,
        mut wire: Wire,
    ) -> Result<Verdict<Seen>, ScanError> {
        let mut has_answered = false;
        let (outcome, mut seen) = match self {
            Self::Classic(config, session) => {
                let started = Connection::client(config.clone(), name.clone(), session.take());
                let finished = finish_classic(started, &mut wire, &mut has_answered);
                let outcome = finished.map(|connection| {
                    *session = connection.session();
                    connection.negotiated().is_some_and(|found| found.resumed)
                });
                (outcome, Seen::default())
            }
            Self::Rustls(config, witness) => {
                let outcome = finish_rustls(config, name, &mut wire);
                let seen = std::mem::take(&mut *witness.seen());
                has_answered = seen.scheme.is_some();
                (outcome, seen)
            }
        };
        match outcome {
            Ok(resumed) => seen.resumed = Some(resumed),
            Err(error) => match (alert_in(&error), ScanError::from(error)) {
                (_, error) if error.cause == Cause::Timeout => return Err(error),
                (Some(alert), _) if !has_answered => return Ok(Err(Refusal::alert(alert))),
                (None, error) if error.cause != Cause::Reset => {}
                (_, error) if !has_answered => return Ok(Err(Refusal::Unexplained(error))),
                _ => seen.was_turned_away = true,
            },
        }
        Ok(Ok(seen))
    }
}

fn rustls_config(
    version: Version,
    suites: Vec<catalogue::Suite>,
    witness: &Arc<Witness>,
) -> Option<rustls::ClientConfig> {
    let mut groups =
        Vec::from_iter(Group::all().filter(|group| group.versions().contains(&version)));
    // The first gets the key share, and nearly every server has these.
    groups.sort_by_key(|group| ![Group::X25519, Group::P256].contains(group));
    let provider = ProviderBuilder::new().allow_legacy(true).suites(suites);
    let provider = provider.groups(groups).build().ok()?;
    let builder = rustls::ClientConfig::builder_with_provider(provider.into());
    let builder = builder
        .with_protocol_versions(&[version.to_rustls()?])
        .ok()?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(witness.clone());
    Some(builder.with_client_cert_resolver(witness.clone()))
}

fn alert_in(error: &io::Error) -> Option<Alert> {
    let inner = error.get_ref()?;
    match (inner.downcast_ref(), inner.downcast_ref()) {
        (Some(rustls::Error::AlertReceived(alert)), _) => Some(Alert((*alert).into())),
        (_, Some(tls_classic::Error::AlertReceived(alert))) => Some(*alert),
        _ => None,
    }
}

fn finish_classic(
    started: Result<Connection, tls_classic::Error>,
    wire: &mut Wire,
    has_answered: &mut bool,
) -> io::Result<Connection> {
    let mut connection = started?;
    let mut flights = 0;
    loop {
        // Servers forget a session whose connection ends without close_notify.
        if !connection.is_handshaking() {
            connection.close();
        }
        flights += usize::from(connection.wants_write());
        *has_answered = flights > 1;
        while connection.wants_write() {
            connection.write_tls(wire)?;
        }
        if !connection.is_handshaking() {
            return Ok(connection);
        }
        if connection.read_tls(wire)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        connection.process()?;
    }
}

/// Says whether it resumed.
fn finish_rustls(
    config: &Arc<rustls::ClientConfig>,
    name: &ServerName<'static>,
    wire: &mut Wire,
) -> io::Result<bool> {
    let connection = rustls::ClientConnection::new(config.clone(), name.clone());
    let mut connection = connection.map_err(io::Error::other)?;
    connection.complete_io(wire)?;
    connection.send_close_notify();
    // A server that has turned us away may have gone already, and its alert is still to be read.
    while connection.wants_write() && connection.write_tls(wire).is_ok() {}
    // In TLS 1.3, tickets and the refusal of a client without a certificate come only now.
    while connection.read_tls(wire).is_ok_and(|count| count > 0) {
        let state = connection.process_new_packets().map_err(io::Error::other)?;
        if state.peer_has_closed() || connection.tls13_tickets_received() > 0 {
            break;
        }
    }
    Ok(connection.handshake_kind() == Some(HandshakeKind::Resumed))
}

/// Stands where rustls has its verifier and its client certificate, and notes what passes.
#[derive(Debug)]
pub(crate) struct Witness {
    schemes: Vec<u16>,
    seen: Mutex<Seen>,
}

impl Witness {
    fn new(schemes: Vec<u16>) -> Arc<Self> {
        let seen = Mutex::default();
        Arc::new(Self { schemes, seen })
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ServerCertVerifier for Witness {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.seen().chain = [leaf]
            .into_iter()
            .chain(issuers)
            .map(|der| der.to_vec())
            .collect();
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.seen().scheme = Some(signature.scheme.into());
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.verify_tls12_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.schemes.iter().map(|&id| id.into()).collect()
    }
}

impl ResolvesClientCert for Witness {
    fn resolve(&self, _: &[&[u8]], _: &[rustls::SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.seen().was_asked = true;
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}

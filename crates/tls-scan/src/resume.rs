//! Whole handshakes, to see whether a server resumes. No certificate is verified and no data sent.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, Tls12Resumption};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, HandshakeKind};
use tls_classic::{AcceptAnyCertificate, Connection};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Engine, Group, SignatureScheme, Suite, Version};

use crate::dialer::{Dialer, Wire};
use crate::result::ScanError;

/// What two handshakes in a row showed.
#[derive(Default)]
pub(crate) struct Trial {
    /// `None` if we could not complete them.
    pub(crate) resumed: Option<bool>,
    pub(crate) chain: Vec<Vec<u8>>,
}

pub(crate) struct Attempt<'a> {
    pub(crate) name: &'a ServerName<'static>,
    pub(crate) version: Version,
    /// The server's, as far as we have them.
    pub(crate) suites: Vec<Suite>,
    pub(crate) tickets: bool,
}

impl Attempt<'_> {
    pub(crate) fn run(&self, dialer: &mut Dialer<'_>) -> Result<Trial, ScanError> {
        let runs_on = |engine| {
            self.suites
                .iter()
                .any(|suite| suite.engines().contains(&engine))
        };
        if runs_on(Engine::Classic) {
            self.on_classic(dialer)
        } else if runs_on(Engine::Rustls) {
            self.on_rustls(dialer)
        } else {
            Ok(Trial::default())
        }
    }

    fn on_classic(&self, dialer: &mut Dialer<'_>) -> Result<Trial, ScanError> {
        let mut config = tls_classic::ClientConfig::new(Arc::new(AcceptAnyCertificate));
        config.versions = vec![self.version];
        config.suites = self.suites.clone();
        config.groups.extend(Group::all());
        config.signature_schemes = SignatureScheme::ALL.into();
        config.min_dh_bits = 1024;
        config.tickets = self.tickets;
        let config = Arc::new(config);
        let (mut trial, mut session) = (Trial::default(), None);
        for _ in 0..2 {
            let wire = dialer.connect()?;
            let started = Connection::client(config.clone(), self.name.clone(), session);
            let Some(connection) = completed(finish_classic(started, wire))? else {
                return Ok(Trial::default());
            };
            trial.resumed = connection.negotiated().map(|negotiated| negotiated.resumed);
            session = connection.session();
        }
        Ok(trial)
    }

    fn on_rustls(&self, dialer: &mut Dialer<'_>) -> Result<Trial, ScanError> {
        let mut trial = Trial::default();
        let Some(config) = self.rustls_config() else {
            return Ok(trial);
        };
        for _ in 0..2 {
            let mut wire = dialer.connect()?;
            let Ok(mut connection) =
                rustls::ClientConnection::new(config.clone(), self.name.clone())
            else {
                break;
            };
            let outcome = finish_rustls(&mut connection, &mut wire);
            let chain = connection.peer_certificates().unwrap_or_default();
            trial.chain = chain.iter().map(|der| der.to_vec()).collect();
            trial.resumed = completed(outcome)?
                .map(|()| connection.handshake_kind() == Some(HandshakeKind::Resumed));
        }
        Ok(trial)
    }

    fn rustls_config(&self) -> Option<Arc<rustls::ClientConfig>> {
        let groups = [Group::X25519, Group::P256].into_iter();
        let others = Group::all().filter(|group| ![Group::X25519, Group::P256].contains(group));
        let provider = ProviderBuilder::new()
            .allow_legacy(true)
            .suites(
                (self.suites.iter().copied())
                    .filter(|suite| suite.engines().contains(&Engine::Rustls)),
            )
            .groups(
                groups
                    .chain(others)
                    .filter(|group| group.versions().contains(&self.version)),
            )
            .build();
        let mut config = rustls::ClientConfig::builder_with_provider(provider.ok()?.into())
            .with_protocol_versions(&[self.version.to_rustls()?])
            .ok()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Unverified))
            .with_no_client_auth();
        if !self.tickets {
            config.resumption =
                Resumption::default().tls12_resumption(Tls12Resumption::SessionIdOnly);
        }
        Some(config.into())
    }
}

/// A refused handshake, for want of a client certificate say, leaves the question open.
fn completed<T>(outcome: io::Result<T>) -> Result<Option<T>, ScanError> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(error.into()),
        outcome => Ok(outcome.ok()),
    }
}

fn finish_classic(
    started: Result<Connection, tls_classic::Error>,
    mut wire: Wire,
) -> io::Result<Connection> {
    let mut connection = started?;
    loop {
        // Servers forget a session whose connection ends without close_notify.
        if !connection.is_handshaking() {
            connection.close();
        }
        while connection.wants_write() {
            connection.write_tls(&mut wire)?;
        }
        if !connection.is_handshaking() {
            return Ok(connection);
        }
        connection.read_tls(&mut wire)?;
        connection.process()?;
    }
}

fn finish_rustls(connection: &mut rustls::ClientConnection, wire: &mut Wire) -> io::Result<()> {
    connection.complete_io(wire)?;
    connection.send_close_notify();
    while connection.wants_write() {
        connection.write_tls(wire)?;
    }
    // In TLS 1.3, tickets and the refusal of a client without a certificate come only now.
    while connection.read_tls(wire).is_ok_and(|count| count > 0) {
        let state = connection.process_new_packets().map_err(io::Error::other)?;
        if state.peer_has_closed() || connection.tls13_tickets_received() > 0 {
            break;
        }
    }
    Ok(())
}

#[derive(Debug)]
struct Unverified;

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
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
        SignatureScheme::all()
            .map(|scheme| scheme.id().into())
            .collect()
    }
}

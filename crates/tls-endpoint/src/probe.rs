//! Handshakes that only look at a server, for the scanner.
//!
//! A [`Client`](crate::Client) verifies what it is sent, and so cannot look at a key that it cannot
//! use. A probe verifies nothing. It never hands out its connection, so no data can cross one.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{ResolvesClientCert, Resumption, Tls12Resumption};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use rustls::{DigitallySignedStruct, HandshakeKind};
use tls_classic::{AcceptAnyCertificate, Connection};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::{Engine, Group, SignatureScheme, Suite, Version};

use crate::choice::WEAK_DH_BITS;

/// Shakes hands with a server and hangs up. Each handshake tries to resume the one before.
pub struct Probe(Config);

enum Config {
    Classic(Arc<tls_classic::ClientConfig>, Option<tls_classic::Session>),
    Rustls(Arc<rustls::ClientConfig>, Arc<Witness>),
}

/// What a handshake showed, even if it then failed. The classic engine notes only `has_answered`,
/// since before TLS 1.3 the rest can be read off the wire.
#[derive(Debug, Default)]
pub struct Sighting {
    /// Whether the server accepted the hello.
    pub has_answered: bool,
    /// The server's certificates.
    pub chain: Vec<Vec<u8>>,
    /// The number of the scheme with which it signed.
    pub scheme: Option<u16>,
    /// Whether it asked for a client certificate.
    pub was_asked: bool,
}

impl Probe {
    /// Offers `suites` with every group. `schemes` go by number, since they may be ones that we
    /// cannot verify. `None` if no engine can run any of the suites.
    pub fn new(version: Version, suites: &[Suite], schemes: &[u16], tickets: bool) -> Option<Self> {
        let on = |engine| {
            let all = suites.iter().copied();
            Vec::from_iter(all.filter(|suite| suite.engines().contains(&engine)))
        };
        let classic = on(Engine::Classic);
        if classic.is_empty() {
            let witness = Witness::new(schemes.to_vec());
            let mut config = rustls_config(version, on(Engine::Rustls), &witness)?;
            if !tickets {
                config.resumption =
                    Resumption::default().tls12_resumption(Tls12Resumption::SessionIdOnly);
            }
            return Some(Self(Config::Rustls(config.into(), witness)));
        }
        let mut config = tls_classic::ClientConfig::new(Arc::new(AcceptAnyCertificate));
        config.versions = vec![version];
        config.suites = classic;
        config.groups.extend(Group::all());
        config.signature_schemes = SignatureScheme::ALL.into();
        config.min_dh_bits = WEAK_DH_BITS;
        config.tickets = tickets;
        Some(Self(Config::Classic(config.into(), None)))
    }

    /// Runs one handshake over a blocking `wire`, and says whether it resumed. An error's source
    /// is the engine's own.
    pub fn shake_hands(
        &mut self,
        name: &ServerName<'static>,
        wire: &mut (impl Read + Write),
    ) -> (Sighting, io::Result<bool>) {
        match &mut self.0 {
            Config::Classic(config, session) => {
                let mut seen = Sighting::default();
                let started = Connection::client(config.clone(), name.clone(), session.take());
                let outcome = finish_classic(started, wire, &mut seen.has_answered).map(|done| {
                    *session = done.session();
                    done.negotiated().is_some_and(|found| found.resumed)
                });
                (seen, outcome)
            }
            Config::Rustls(config, witness) => {
                let outcome = finish_rustls(config, name, wire);
                let mut seen = std::mem::take(&mut *witness.seen());
                seen.has_answered = seen.scheme.is_some();
                (seen, outcome)
            }
        }
    }
}

fn rustls_config(
    version: Version,
    suites: Vec<Suite>,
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

fn finish_classic(
    started: Result<Connection, tls_classic::Error>,
    wire: &mut (impl Read + Write),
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
    wire: &mut (impl Read + Write),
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
struct Witness {
    schemes: Vec<u16>,
    seen: Mutex<Sighting>,
}

impl Witness {
    fn new(schemes: Vec<u16>) -> Arc<Self> {
        let seen = Mutex::default();
        Arc::new(Self { schemes, seen })
    }

    fn seen(&self) -> MutexGuard<'_, Sighting> {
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

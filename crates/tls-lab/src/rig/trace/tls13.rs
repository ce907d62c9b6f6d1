//! Traces a TLS 1.3 handshake of rustls in memory. Most of its messages are encrypted, so they
//! are read with the secrets from the key log.

use std::sync::{Arc, Mutex, PoisonError};

use ring::{aead, hkdf};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::SingleCertAndKey;
use rustls::{
    ClientConfig, ClientConnection, Connection, HandshakeType, KeyLog, RootCertStore, ServerConfig,
    ServerConnection,
};
use tls_suites::ProviderBuilder;
use tls_suites::catalogue::Suite;
use tool_support::Failure;
use zeroize::Zeroizing;

use super::counting::{self, GROUP, KEY};
use super::{Message, Mode, Side, Traced};
use crate::results::TLS13;
use crate::rig::{Chain, Fallible, Keys};

const CHANGE_CIPHER_SPEC: u8 = 20;
const APPLICATION_DATA: u8 = 23;

pub(super) fn trace(mode: Mode, keys: &mut Keys) -> Result<Traced, Failure> {
    shake_hands(mode, keys)
        .map_err(|error| Failure::failed(format!("the {TLS13} handshake failed: {error}")))
}

fn shake_hands(mode: Mode, keys: &mut Keys) -> Fallible<Traced> {
    let secrets = Arc::new(Secrets::default());
    let (mut client, mut server) = configure(mode, keys)?;
    client.key_log = secrets.clone();
    server.send_tls13_tickets = 0;
    counting::take();
    let mut ends = [
        Connection::from(ClientConnection::new(
            Arc::new(client),
            "localhost".try_into()?,
        )?),
        Connection::from(ServerConnection::new(Arc::new(server))?),
    ];
    let (mut work, mut sent) = ([counting::take(), Vec::new()], [0, 0]);
    let mut flights = Vec::new();
    for (from, side) in [(0, Side::Client), (1, Side::Server), (0, Side::Client)] {
        let mut flight = Vec::new();
        while ends[from].wants_write() {
            sent[from] += ends[from].write_tls(&mut flight)?;
        }
        let mut unread = &flight[..];
        while !unread.is_empty() {
            ends[1 - from].read_tls(&mut unread)?;
            ends[1 - from].process_new_packets()?;
        }
        work[1 - from].extend(counting::take());
        flights.push((side, flight));
    }
    if ends.iter().any(|end| end.is_handshaking()) {
        return Err("it did not end after three flights".into());
    }
    let mut messages = Vec::new();
    for (side, flight) in flights {
        messages.extend(read_flight(side, flight, &secrets).ok_or("its records cannot be read")?);
    }
    let [client, server] = work;
    Ok(Traced::new(
        TLS13,
        mode,
        KEY,
        messages,
        [(sent[0], client), (sent[1], server)],
    ))
}

fn configure(mode: Mode, keys: &mut Keys) -> Fallible<(ClientConfig, ServerConfig)> {
    let provider = ProviderBuilder::new()
        .suites([Suite::TLS_AES_128_GCM_SHA256])
        .groups([GROUP])
        .build()?;
    let provider = Arc::new(counting::provider(provider));
    let versions = [&rustls::version::TLS13];
    let (server_key, server_roots) = credentials(Chain::server(KEY), keys)?;
    let client = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&versions)?
        .with_root_certificates(server_roots);
    let server =
        ServerConfig::builder_with_provider(provider.clone()).with_protocol_versions(&versions)?;
    if mode != Mode::Mutual {
        return Ok((
            client.with_no_client_auth(),
            server.with_no_client_auth().with_cert_resolver(server_key),
        ));
    }
    let (client_key, client_roots) = credentials(Chain::client(KEY), keys)?;
    let verifier = WebPkiClientVerifier::builder_with_provider(client_roots, provider).build()?;
    Ok((
        client.with_client_cert_resolver(client_key),
        server
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(server_key),
    ))
}

fn credentials(
    chain: Chain,
    keys: &mut Keys,
) -> Fallible<(Arc<SingleCertAndKey>, Arc<RootCertStore>)> {
    let issued = keys.issue(chain)?;
    let mut certified = issued.identity.certified_key()?;
    certified.key = counting::key(certified.key);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(issued.roots.iter().map(|root| root.der().clone()));
    Ok((Arc::new(certified.into()), Arc::new(roots)))
}

/// The messages in one flight. Each side has one flight under its handshake key.
fn read_flight(sender: Side, mut flight: Vec<u8>, secrets: &Secrets) -> Option<Vec<Message>> {
    let (mut messages, mut stream, mut sequence) = (Vec::new(), Vec::new(), 0);
    let mut rest = &mut flight[..];
    while let Some((header, after)) = rest.split_first_chunk_mut::<5>() {
        let body;
        (body, rest) =
            after.split_at_mut_checked(u16::from_be_bytes([header[3], header[4]]).into())?;
        match header[0] {
            CHANGE_CIPHER_SPEC => messages.push(Message {
                sender,
                name: "ChangeCipherSpec".into(),
                bytes: body.len(),
            }),
            APPLICATION_DATA => {
                // The last byte is the real content type.
                stream.extend_from_slice(
                    secrets
                        .open(sender, sequence, *header, body)?
                        .split_last()?
                        .1,
                );
                sequence += 1;
            }
            _ => stream.extend_from_slice(body),
        }
        while let [kind, a, b, c, ..] = stream[..] {
            let bytes = 4 + u32::from_be_bytes([0, a, b, c]) as usize;
            if stream.len() < bytes {
                break;
            }
            stream.drain(..bytes);
            messages.push(Message {
                sender,
                name: format!("{:?}", HandshakeType::from(kind)),
                bytes,
            });
        }
    }
    stream.is_empty().then_some(messages)
}

#[derive(Default)]
struct Secrets(Mutex<Vec<(String, Zeroizing<Vec<u8>>)>>);

impl Secrets {
    /// RFC 8446, 5.2, 5.3 and 7.3.
    fn open<'a>(
        &self,
        sender: Side,
        sequence: u8,
        header: [u8; 5],
        body: &'a mut [u8],
    ) -> Option<&'a [u8]> {
        let wanted = format!("{sender:?}_HANDSHAKE_TRAFFIC_SECRET").to_uppercase();
        let secrets = self.0.lock().ok()?;
        let (_, secret) = secrets.iter().find(|(label, _)| *label == wanted)?;
        let secret = hkdf::Prk::new_less_safe(hkdf::HKDF_SHA256, secret);
        let key = aead::UnboundKey::new(&aead::AES_128_GCM, &expand::<16>(&secret, b"tls13 key")?)
            .ok()?;
        let mut nonce = expand::<12>(&secret, b"tls13 iv")?;
        nonce[11] ^= sequence;
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        Some(
            aead::LessSafeKey::new(key)
                .open_in_place(nonce, aead::Aad::from(header), body)
                .ok()?,
        )
    }
}

impl KeyLog for Secrets {
    fn log(&self, label: &str, _: &[u8], secret: &[u8]) {
        let mut secrets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        secrets.push((label.into(), Zeroizing::new(secret.into())));
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}

/// HKDF-Expand-Label with no context.
fn expand<const LEN: usize>(secret: &hkdf::Prk, label: &[u8]) -> Option<[u8; LEN]> {
    struct Length(usize);
    impl hkdf::KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }
    let info: [&[u8]; 3] = [&[0, LEN as u8, label.len() as u8], label, &[0]];
    let mut out = [0; LEN];
    secret
        .expand(&info, Length(LEN))
        .ok()?
        .fill(&mut out)
        .ok()?;
    Some(out)
}

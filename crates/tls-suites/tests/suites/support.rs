//! Minimal certificates, and handshakes in memory.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, ConnectionCommon, Error, RootCertStore, ServerConfig,
    ServerConnection,
};
use tls_suites::catalogue::{KeyType, SignatureScheme, Version};
use tls_suites::keys::PrivateKey;

pub(crate) const RSA: KeyType = KeyType::Rsa(2048);
pub(crate) const VERSIONS: [Version; 2] = [Version::Tls12, Version::Tls13];

/// rustls's ring provider, the independent side of comparisons.
pub(crate) fn ring() -> CryptoProvider {
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider()
}

/// One key of each type for the whole run, since RSA keys are slow to make.
pub(crate) fn key(key_type: KeyType) -> PrivateKey {
    static KEYS: LazyLock<Mutex<HashMap<KeyType, PrivateKey>>> = LazyLock::new(Mutex::default);
    let generate = || PrivateKey::generate(key_type).unwrap();
    let mut keys = KEYS.lock().unwrap_or_else(PoisonError::into_inner);
    keys.entry(key_type).or_insert_with(generate).clone()
}

pub(crate) fn pkcs8(key: &PrivateKey) -> PrivateKeyDer<'static> {
    PrivateKeyDer::Pkcs8(key.to_pkcs8_der().to_vec().into())
}

/// A root, and a certificate for `localhost` under it.
pub(crate) struct Chain {
    root: CertificateDer<'static>,
    pub(crate) leaf: CertificateDer<'static>,
    pub(crate) key: PrivateKey,
}

impl Chain {
    /// A chain whose root has an Ed25519 key.
    pub(crate) fn new(leaf: KeyType) -> Self {
        Self::signed(
            leaf,
            KeyType::Ed25519,
            SignatureScheme::Ed25519,
            "06032b6570",
        )
    }

    /// A chain whose signatures name their algorithm with the hexadecimal DER in `identifier`.
    pub(crate) fn signed(
        leaf: KeyType,
        root: KeyType,
        scheme: SignatureScheme,
        identifier: &str,
    ) -> Self {
        let algorithm = sequence(&[&hex::decode(identifier).unwrap()]);
        let issue = |subject, key_type| {
            let body = certificate_body(&algorithm, subject, &key(key_type));
            let signature = key(root).sign_scheme(scheme, &body).unwrap();
            sequence(&[&body, &algorithm, &tagged(0x03, &[&[0], &signature])]).into()
        };
        Self {
            root: issue("root", root),
            leaf: issue("leaf", leaf),
            key: key(leaf),
        }
    }

    /// A client that has this certificate too, for servers that ask.
    pub(crate) fn mutual_client(
        &self,
        provider: &CryptoProvider,
        version: Version,
    ) -> ClientConfig {
        let builder = self.client_builder(provider, version);
        let config = builder.with_client_auth_cert(vec![self.leaf.clone()], pkcs8(&self.key));
        config.unwrap()
    }

    pub(crate) fn client(&self, provider: &CryptoProvider, version: Version) -> ClientConfig {
        self.client_builder(provider, version).with_no_client_auth()
    }

    /// A server that verifies a client's certificate if there is one.
    pub(crate) fn server(&self, provider: &CryptoProvider) -> Result<ServerConfig, Error> {
        let provider = Arc::new(provider.clone());
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots(), provider.clone());
        ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.allow_unauthenticated().build().unwrap())
            .with_single_cert(vec![self.leaf.clone()], pkcs8(&self.key))
    }

    fn client_builder(
        &self,
        provider: &CryptoProvider,
        version: Version,
    ) -> rustls::ConfigBuilder<ClientConfig, rustls::client::WantsClientCert> {
        ClientConfig::builder_with_provider(Arc::new(provider.clone()))
            .with_protocol_versions(&[version.to_rustls().unwrap()])
            .unwrap()
            .with_root_certificates(self.roots())
    }

    fn roots(&self) -> Arc<RootCertStore> {
        let mut roots = RootCertStore::empty();
        roots.add(self.root.clone()).unwrap();
        Arc::new(roots)
    }
}

/// Completes a handshake, sends a few bytes through, and returns the server's side.
pub(crate) fn handshake(
    client: &ClientConfig,
    server: &ServerConfig,
) -> Result<ServerConnection, Error> {
    use std::io::{Read as _, Write as _};
    let name = "localhost".try_into().unwrap();
    let mut client = ClientConnection::new(Arc::new(client.clone()), name)?;
    let mut server = ServerConnection::new(Arc::new(server.clone()))?;
    client.writer().write_all(b"ping").unwrap();
    while client.wants_write() || server.wants_write() {
        transfer(&mut client, &mut server)?;
        transfer(&mut server, &mut client)?;
    }
    let mut received = [0; 4];
    server.reader().read_exact(&mut received).unwrap();
    assert_eq!(&received, b"ping");
    Ok(server)
}

fn transfer<A, B>(
    from: &mut ConnectionCommon<A>,
    to: &mut ConnectionCommon<B>,
) -> Result<(), Error> {
    let mut wire = Vec::new();
    while from.wants_write() {
        from.write_tls(&mut wire).unwrap();
    }
    let mut unread = &wire[..];
    while !unread.is_empty() {
        to.read_tls(&mut unread).unwrap();
        to.process_new_packets()?;
    }
    Ok(())
}

fn certificate_body(algorithm: &[u8], subject: &str, key: &PrivateKey) -> Vec<u8> {
    let name = |name: &str| {
        let common_name = sequence(&[&[6, 3, 85, 4, 3], &tagged(0x0c, &[name.as_bytes()])]);
        sequence(&[&tagged(0x31, &[&common_name])])
    };
    let time = |year: &[u8]| tagged(0x18, &[year, b"0101000000Z"]);
    let hosts = sequence(&[&tagged(0x82, &[b"localhost"])]);
    let alt_name = sequence(&[&[6, 3, 85, 29, 17], &tagged(0x04, &[&hosts])]);
    let (version_3, serial_1) = ([0xa0, 3, 2, 1, 2], [2, 1, 1]);
    sequence(&[
        &version_3,
        &serial_1,
        algorithm,
        &name("root"),
        &sequence(&[&time(b"2000"), &time(b"2999")]),
        &name(subject),
        &key.public_key().to_spki_der(),
        &tagged(0xa3, &[&sequence(&[&alt_name])]),
    ])
}

fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    tagged(0x30, parts)
}

fn tagged(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let header = match (content.len() as u16).to_be_bytes() {
        [0, len @ ..0x80] => vec![tag, len],
        [0, len] => vec![tag, 0x81, len],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [header, content].concat()
}

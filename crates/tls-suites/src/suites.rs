//! The catalogue's suites as rustls takes them, on the ciphers and hashes of its ring provider.

use rustls::crypto::ring::cipher_suite as ring;
use rustls::crypto::{CipherSuiteCommon, KeyExchangeAlgorithm};
use rustls::{SupportedCipherSuite, Tls12CipherSuite};

use crate::catalogue::{Cipher, KeyExchange, SignatureAlgorithm, SignatureScheme, Suite, Version};
use crate::interner::Interner;

/// `suite` must be one that rustls runs.
pub(crate) fn suite(suite: Suite) -> SupportedCipherSuite {
    static TLS12: Interner<Suite, Tls12CipherSuite> = Interner::new();
    let (tls13, tls12) = match suite.cipher() {
        Cipher::Aes128GcmSha256 => (
            ring::TLS13_AES_128_GCM_SHA256,
            ring::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        ),
        Cipher::Aes256GcmSha384 => (
            ring::TLS13_AES_256_GCM_SHA384,
            ring::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
        ),
        Cipher::ChaCha20Poly1305Sha256 => (
            ring::TLS13_CHACHA20_POLY1305_SHA256,
            ring::TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
        ),
        cipher => unreachable!("the catalogue keeps {cipher} from rustls"),
    };
    match tls12 {
        SupportedCipherSuite::Tls12(records) if suite.key_exchange() != KeyExchange::Tls13 => {
            SupportedCipherSuite::Tls12(TLS12.get(&suite, || tls12_suite(suite, records)))
        }
        _ => tls13,
    }
}

fn tls12_suite(suite: Suite, records: &Tls12CipherSuite) -> Tls12CipherSuite {
    use SignatureAlgorithm::{Ecdsa, Ed25519, RsaPkcs1, RsaPss, RsaPssPss};
    let rsa = &[RsaPss, RsaPssPss, RsaPkcs1][..];
    let (kx, algorithms) = match suite.key_exchange() {
        KeyExchange::EcdheEcdsa => (KeyExchangeAlgorithm::ECDHE, &[Ecdsa, Ed25519][..]),
        KeyExchange::EcdheRsa => (KeyExchangeAlgorithm::ECDHE, rsa),
        _ => (KeyExchangeAlgorithm::DHE, rsa),
    };
    // Weak schemes are listed too: the key and the verifiers apply the provider's policy.
    let schemes = SignatureScheme::all()
        .filter(|scheme| algorithms.contains(&scheme.algorithm()))
        .filter(|scheme| scheme.versions().contains(&Version::Tls12))
        .map(|scheme| scheme.id().into());
    Tls12CipherSuite {
        common: CipherSuiteCommon {
            suite: suite.id().into(),
            ..records.common
        },
        kx,
        sign: Vec::from_iter(schemes).leak(),
        ..*records
    }
}

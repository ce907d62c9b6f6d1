//! The catalogue's suites as rustls takes them.
//!
//! rustls has such suites behind its `ring` feature. But Cargo would turn that on for the whole
//! program, and beside rustls's default features it makes `ClientConfig::builder()` panic.

mod aead;
mod hash;
mod quic;

use rustls::crypto::{CipherSuiteCommon, KeyExchangeAlgorithm};
use rustls::{SupportedCipherSuite, Tls12CipherSuite, Tls13CipherSuite};

use self::aead::{AES_128_GCM, AES_256_GCM, CHACHA20_POLY1305};
use self::hash::{PRF_SHA256, PRF_SHA384, SHA256, SHA384};
use crate::catalogue::{Cipher, KeyExchange, SignatureAlgorithm, SignatureScheme, Suite, Version};
use crate::interner::Interner;

/// `suite` must be one that rustls runs.
pub(crate) fn suite(suite: Suite) -> SupportedCipherSuite {
    static TLS12: Interner<Suite, Tls12CipherSuite> = Interner::new();
    static TLS13: Interner<Suite, Tls13CipherSuite> = Interner::new();
    let (aead, hash, prf) = match suite.cipher() {
        Cipher::Aes128GcmSha256 => (&AES_128_GCM, &SHA256, &PRF_SHA256),
        Cipher::Aes256GcmSha384 => (&AES_256_GCM, &SHA384, &PRF_SHA384),
        Cipher::ChaCha20Poly1305Sha256 => (&CHACHA20_POLY1305, &SHA256, &PRF_SHA256),
        cipher => unreachable!("the catalogue keeps {cipher} from rustls"),
    };
    let common = CipherSuiteCommon {
        suite: suite.id().into(),
        hash_provider: hash,
        confidentiality_limit: aead.limits.records,
    };
    use SignatureAlgorithm::{Ecdsa, Ed25519, RsaPkcs1, RsaPss, RsaPssPss};
    let rsa = &[RsaPss, RsaPssPss, RsaPkcs1][..];
    let (kx, algorithms) = match suite.key_exchange() {
        KeyExchange::Tls13 => {
            return SupportedCipherSuite::Tls13(TLS13.get(&suite, || Tls13CipherSuite {
                common,
                hkdf_provider: hash,
                aead_alg: aead,
                quic: Some(aead),
            }));
        }
        KeyExchange::EcdheEcdsa => (KeyExchangeAlgorithm::ECDHE, &[Ecdsa, Ed25519][..]),
        KeyExchange::EcdheRsa => (KeyExchangeAlgorithm::ECDHE, rsa),
        _ => (KeyExchangeAlgorithm::DHE, rsa),
    };
    // Weak schemes are listed too: the key and the verifiers apply the provider's policy.
    let schemes = SignatureScheme::all()
        .filter(|scheme| algorithms.contains(&scheme.algorithm()))
        .filter(|scheme| scheme.versions().contains(&Version::Tls12))
        .map(|scheme| scheme.id().into());
    SupportedCipherSuite::Tls12(TLS12.get(&suite, || Tls12CipherSuite {
        common,
        prf_provider: prf,
        kx,
        sign: Vec::from_iter(schemes).leak(),
        aead_alg: aead,
    }))
}

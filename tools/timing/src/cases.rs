//! The operations, and the two classes of input for each.

use std::hint::black_box;
use std::io::IoSlice;
use std::sync::Arc;

use ecc_core::{
    BATCH, Backend, Curve, EphemeralSecret, OsRandom, Random, RandomError, SHA256, SecretKey,
    ed25519, x25519,
};
use limbs::bignum::{Modulus, Power, pow_each};
use pki::{Authority, Profile};
use pq_core::ml_kem;
use rsa_core::dh;
use tls_classic::{
    AcceptAnyCertificate, ClientConfig, Connection, ServerConfig, handshake_in_memory,
};
use tls_suites::cipher::{Algorithm, Key, TAG_LEN};

use crate::Expect::{ConstantTime, Leak};
use crate::{Tester, random_bytes};

pub(crate) fn run(tester: &mut Tester) {
    let name = "canary, a comparison that stops early: sparse or random bytes";
    let first_set_byte =
        |bytes: &mut Script| bytes.0[..32].iter().position(|&byte| black_box(byte) > 1);
    tester.case(name, Backend::Portable, Leak, Script::new, first_set_byte);
    for backend in Backend::available().filter(|&backend| backend >= Backend::Avx512) {
        x25519_batch(tester, backend);
        powers(tester, backend);
    }
    for backend in Backend::available().filter(|&backend| backend >= Backend::Adx) {
        nist_curves(tester, backend);
    }
    curve_25519(tester);
    // The best back end, and each that valgrind cannot run.
    let lowest = Backend::best().min(Backend::Avx512);
    for backend in Backend::available().filter(|&backend| backend >= lowest) {
        finite_fields(tester, backend);
    }
    cbc_padding(tester);
    ml_kem(tester);
    if Backend::best() == Backend::Ifma {
        aes_gcm(tester);
    }
}

/// Valgrind checks all of it but Keccak in AVX-512.
fn ml_kem(tester: &mut Tester) {
    let level = ml_kem::Level::L768;
    let key = ml_kem::DecapsulationKey::generate(level, &mut OsRandom).expect("a key");
    let ciphertext = |is_forged: bool| {
        let sent = ml_kem::encapsulate(level, key.public_key(), &mut OsRandom);
        let mut ciphertext = sent.expect("a ciphertext").1;
        ciphertext[0] ^= u8::from(is_forged);
        ciphertext
    };
    let name = "ML-KEM-768: forged or true ciphertext";
    tester.case_up_to(name, Backend::best(), ciphertext, |sent| {
        key.decapsulate(sent)
    });
}

fn aes_gcm(tester: &mut Tester) {
    const LEN: usize = 300;
    for algorithm in [Algorithm::Aes128Gcm, Algorithm::Aes256Gcm] {
        let key = |bytes: &[u8]| Key::new(algorithm, &bytes[..algorithm.key_len()]).expect("a key");
        let name = format!("{algorithm:?}: zero or random key and text");
        let input = |is_zero: bool| random_bytes::<LEN>().map(|byte| byte * u8::from(!is_zero));
        tester.case(&name, Backend::Ifma, ConstantTime, input, |bytes| {
            key(bytes).seal([0; 12], b"header", bytes)
        });

        let secret = random_bytes::<32>();
        let forged = |is_first: bool| {
            let mut sealed = [0; LEN + TAG_LEN];
            let tag = key(&secret).seal([0; 12], b"", &mut sealed[..LEN]);
            sealed[LEN..].copy_from_slice(&tag);
            sealed[LEN] ^= u8::from(is_first);
            sealed[LEN + TAG_LEN - 1] ^= u8::from(!is_first);
            sealed
        };
        let name = format!("{algorithm:?}: a tag wrong in its first or its last byte");
        tester.case(&name, Backend::Ifma, ConstantTime, forged, |sealed| {
            key(&secret).open([0; 12], b"", sealed)
        });
    }
}

/// A key exchange runs both of a curve's kernels, and signing runs no other.
fn nist_curves(tester: &mut Tester, backend: Backend) {
    for (name, curve) in [("P-256", Curve::P256), ("P-384", Curve::P384)] {
        let peer = SecretKey::generate(curve, &mut OsRandom).expect("a key");
        tester.case(
            &format!("{name}: sparse or random key"),
            backend,
            ConstantTime,
            Script::new,
            |script| EphemeralSecret::generate(curve, script)?.diffie_hellman(peer.public_key()),
        );
        tester.case(
            &format!("{name} batch: sparse or random keys"),
            backend,
            ConstantTime,
            Script::new,
            |script| {
                let secrets = EphemeralSecret::generate_batch(curve, script).expect("keys");
                EphemeralSecret::diffie_hellman_batch(secrets, [peer.public_key(); BATCH])
            },
        );
    }
}

fn x25519_batch(tester: &mut Tester, backend: Backend) {
    let peer = x25519::StaticSecret::from_bytes(&random_bytes()).public_key();
    tester.case(
        "X25519 batch: sparse or random keys",
        backend,
        ConstantTime,
        Script::new,
        |script| {
            let secrets = x25519::EphemeralSecret::generate_batch(script).expect("keys");
            x25519::EphemeralSecret::diffie_hellman_batch(secrets, [&peer; BATCH])
        },
    );
}

/// An RSA key's primes and exponents are fixed, so this varies them in the kernels that one
/// RSA-2048 operation and a batch of them use.
fn powers(tester: &mut Tester, backend: Backend) {
    let operands = |random: bool| {
        let script = Script::new(random);
        let (words, _) = script.0.as_chunks();
        let number = |index: usize| -> [u64; 16] {
            std::array::from_fn(|i| u64::from_le_bytes(words[16 * index + i]))
        };
        let mut modulus = number(0);
        modulus[0] |= 1;
        modulus[15] |= 1 << 63;
        let modulus = Modulus::new(&modulus).expect("an odd number");
        (modulus, number(1), number(2))
    };
    for count in [2, BATCH] {
        tester.case(
            &format!("{count} powers of 1024 bits: sparse or random modulus, base and exponent"),
            backend,
            ConstantTime,
            operands,
            |(modulus, base, exponent)| {
                let power = Power {
                    modulus,
                    base,
                    exponent,
                };
                pow_each(&[power; BATCH][..count], 1024)
            },
        );
    }
}

fn curve_25519(tester: &mut Tester) {
    let peer = x25519::StaticSecret::from_bytes(&random_bytes()).public_key();
    let exchange =
        |script: &mut Script| x25519::EphemeralSecret::generate(script)?.diffie_hellman(&peer);
    tester.case_up_to(
        "X25519: sparse or random key",
        Backend::best(),
        Script::new,
        exchange,
    );
    // Made ahead, since that decodes the public key, in a time that depends on it.
    let key = |random| ed25519::SigningKey::generate(&mut Script::new(random)).expect("a key");
    let sign = |key: &mut ed25519::SigningKey| key.sign(b"");
    let name = "Ed25519 signing: one key or random keys";
    tester.case_up_to(name, Backend::best(), key, sign);
}

fn finite_fields(tester: &mut Tester, highest: Backend) {
    let key = rsa_core::PrivateKey::generate(2048, &mut OsRandom).expect("a key");
    let ciphertext = |well_padded: bool| {
        let good = key
            .public_key()
            .encrypt_pkcs1(&random_bytes::<48>(), &mut OsRandom);
        let bad = key
            .public_key()
            .encrypt_oaep(SHA256, b"", &random_bytes::<48>(), &mut OsRandom);
        // Copied, so that where it lies on the heap does not depend on the class.
        <[u8; 256]>::try_from(
            &[bad, good][usize::from(well_padded)]
                .as_ref()
                .expect("a ciphertext")[..],
        )
        .expect("2048 bits")
    };
    let decrypt = |ciphertext: &mut [u8; 256]| {
        key.decrypt_pkcs1_exact(ciphertext, &mut [0; 48], &mut OsRandom)
    };
    tester.case_up_to(
        "RSA-2048 premaster: right or wrong padding",
        highest,
        ciphertext,
        decrypt,
    );

    let group = dh::Group::ffdhe2048();
    let peer = dh::StaticSecret::generate(&group, &mut OsRandom).expect("a key");
    let exchange = |script: &mut Script| {
        dh::EphemeralSecret::generate(&group, script)?.diffie_hellman(peer.public_key())
    };
    tester.case_up_to(
        "ffdhe2048: sparse or random exponent",
        highest,
        Script::new,
        exchange,
    );
}

fn cbc_padding(tester: &mut Tester) {
    let key_type = "p256".parse().expect("a key type");
    let authority = Authority::new("Timing", key_type).expect("an authority");
    let identity = authority
        .issue(&Profile::server(["localhost"]), key_type)
        .expect("an identity");
    let mut server = ServerConfig::new(Arc::new(vec![Arc::new(identity)]));
    let mut client = ClientConfig::new(Arc::new(AcceptAnyCertificate));
    server.suites = vec!["ECDHE-ECDSA-AES128-SHA".parse().expect("a suite")];
    client.suites.clone_from(&server.suites);
    let (server, client) = (Arc::new(server), Arc::new(client));

    let server_with_a_bad_record = |padding_is_right: bool| {
        let name = "localhost".try_into().expect("a name");
        let mut client = Connection::client(client.clone(), name, None).expect("a client");
        let mut server = Connection::server(server.clone());
        handshake_in_memory(&mut client, &mut server).expect("a handshake");
        // With its MAC this fills whole blocks, so the last block is all padding.
        client
            .write_plaintext(&[IoSlice::new(&[0; 300])])
            .expect("room");
        let mut record = Vec::new();
        client.write_tls(&mut record).expect("a record");
        // A change to one block of ciphertext shows in the next block of plaintext.
        let position = record.len() - 17 - 64 * usize::from(padding_is_right);
        record[position] ^= 0xf0;
        server.read_tls(&mut &record[..]).expect("room");
        server
    };
    let open = |server: &mut Connection| server.process().expect_err("a bad record");
    let name = "CBC record with a wrong MAC: right or wrong padding";
    tester.case(
        name,
        Backend::Portable,
        ConstantTime,
        server_with_a_bad_record,
        open,
    );
}

/// Stands in for the generator: either random bytes, or zeros with a bit set in every 16 bytes.
struct Script([u8; 512], usize);

impl Script {
    fn new(random: bool) -> Self {
        let sparse = std::array::from_fn(|i| u8::from(i % 16 == 9));
        Self([sparse, random_bytes()][usize::from(random)], 0)
    }
}

impl Random for Script {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        out.copy_from_slice(self.0.get(self.1..self.1 + out.len()).ok_or(RandomError)?);
        self.1 += out.len();
        Ok(())
    }
}

//! What ring lacks, against the `openssl` command.

use der::Decode;
use der::asn1::UintRef;
use rsa_core::{OsRandom, Padding, PrivateKey, PublicKey, SHA256, dh, dsa};
use test_kit::{Desk, assert_says};

use crate::{generate, hashes};

const MESSAGE: &[u8] = b"a message";

/// Its folder starts with the file `message`.
fn openssl() -> Desk {
    let openssl = Desk::new("openssl");
    openssl.write("message", MESSAGE);
    openssl
}

/// Generates the file `key`, and returns it as PKCS#8 and as SPKI.
fn generate_key(openssl: &Desk, options: &str) -> (Vec<u8>, Vec<u8>) {
    openssl.output(&format!("genpkey -out key {options}"));
    (
        openssl.output("pkcs8 -topk8 -nocrypt -in key -outform DER"),
        openssl.output("pkey -in key -pubout -outform DER"),
    )
}

/// Has OpenSSL check `ours`, and returns its own signature.
fn trade_signatures(openssl: &Desk, options: &str, ours: &[u8]) -> Vec<u8> {
    openssl.write("signature", ours);
    openssl.output(&format!(
        "dgst -prverify key {options} -signature signature message"
    ));
    openssl.output(&format!("dgst -sign key {options} message"))
}

/// Has OpenSSL decrypt `ours`, and returns its own ciphertext.
fn trade_ciphertexts(openssl: &Desk, options: &str, ours: &[u8]) -> Vec<u8> {
    openssl.write("ciphertext", ours);
    assert_eq!(
        openssl.output(&format!(
            "pkeyutl -decrypt -inkey key -in ciphertext {options}"
        )),
        MESSAGE
    );
    openssl.output(&format!(
        "pkeyutl -encrypt -inkey key -in message {options}"
    ))
}

#[test]
#[ignore = "needs openssl"]
fn rsa_keys_signatures_and_ciphertexts_cross_over() {
    let (openssl, rng) = (openssl(), &mut OsRandom);
    for (bits, e) in [(1024, 65537), (1025, 3), (1536, 17)] {
        let (pkcs8, spki) = generate_key(
            &openssl,
            &format!(
                "-algorithm RSA -pkeyopt rsa_keygen_bits:{bits} -pkeyopt rsa_keygen_pubexp:{e}"
            ),
        );
        let (key, public) = (
            PrivateKey::from_pkcs8_der(&pkcs8).unwrap(),
            PublicKey::from_spki_der(&spki).unwrap(),
        );
        assert_eq!(
            (&*key.to_pkcs8_der(), &key.public_key().to_spki_der()),
            (&pkcs8, &spki)
        );

        for (name, hash) in hashes() {
            let pss = "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:20";
            for (padding, options) in [(Padding::Pkcs1, ""), (Padding::PssWithSaltLen(20), pss)] {
                let ours = key.sign(padding, hash, MESSAGE, rng).unwrap();
                let theirs = trade_signatures(&openssl, &format!("-{name} {options}"), &ours);
                public.verify(padding, hash, MESSAGE, &theirs).unwrap();
            }
        }
        let raw = openssl.output("pkeyutl -sign -inkey key -in message");
        assert_eq!(key.sign_pkcs1_raw(MESSAGE, rng).unwrap(), raw);
        public.verify_pkcs1_raw(MESSAGE, &raw).unwrap();

        let theirs = trade_ciphertexts(&openssl, "", &public.encrypt_pkcs1(MESSAGE, rng).unwrap());
        assert_eq!(*key.decrypt_pkcs1(&theirs, SHA256, rng).unwrap(), MESSAGE);
        for (name, hash) in &hashes()[..3] {
            let options = format!(
                "-pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:{name} -pkeyopt rsa_oaep_label:6869"
            );
            let ours = public.encrypt_oaep(*hash, b"hi", MESSAGE, rng).unwrap();
            let theirs = trade_ciphertexts(&openssl, &options, &ours);
            assert_eq!(
                *key.decrypt_oaep(*hash, b"hi", &theirs, rng).unwrap(),
                MESSAGE
            );
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn generated_keys_pass_its_checks() {
    let openssl = openssl();
    for bits in [1024, 1537, 2048] {
        openssl.write("key", generate(bits).to_pkcs8_der());
        assert_eq!(
            openssl.output("pkey -inform DER -in key -check -noout"),
            b"Key is valid\n"
        );
    }
    let parameters = dsa::Parameters::generate(2048, &mut OsRandom).unwrap();
    let der = parameters.to_der();
    for prime in &Vec::<UintRef>::from_der(&der).unwrap()[..2] {
        let verdict = openssl.output(&format!("prime -hex {}", hex::encode(prime.as_bytes())));
        assert!(verdict.ends_with(b") is prime\n"));
    }
}

#[test]
#[ignore = "needs openssl"]
fn keys_of_three_primes_are_refused_by_name() {
    let (pkcs8, _) = generate_key(&openssl(), "-algorithm RSA -pkeyopt rsa_keygen_primes:3");
    assert_says(PrivateKey::from_pkcs8_der(&pkcs8), "two primes");
}

#[test]
#[ignore = "needs openssl"]
fn dsa_keys_and_signatures_cross_over() {
    let openssl = openssl();
    for bits in [1024, 2048] {
        openssl.output(&format!(
            "genpkey -genparam -algorithm DSA -pkeyopt pbits:{bits} -out parameters"
        ));
        let (pkcs8, spki) = generate_key(&openssl, "-paramfile parameters");
        let key = dsa::PrivateKey::from_pkcs8_der(&pkcs8).unwrap();
        let public = dsa::PublicKey::from_spki_der(&spki).unwrap();
        assert_eq!(
            (&*key.to_pkcs8_der(), &key.public_key().to_spki_der()),
            (&pkcs8, &spki)
        );
        for (name, hash) in hashes() {
            let ours = key.sign(hash, MESSAGE, &mut OsRandom).unwrap();
            let theirs = trade_signatures(&openssl, &format!("-{name}"), &ours);
            public.verify(hash, MESSAGE, &theirs).unwrap();
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn diffie_hellman_agrees_in_every_named_group() {
    let openssl = openssl();
    for group in crate::diffie_hellman::named_groups() {
        let (_, spki) = generate_key(
            &openssl,
            &format!("-algorithm DH -pkeyopt group:ffdhe{}", group.bits()),
        );
        let mut info = spki::SubjectPublicKeyInfoRef::from_der(&spki).unwrap();
        let theirs = UintRef::from_der(info.subject_public_key.raw_bytes()).unwrap();

        let secret = dh::EphemeralSecret::generate(&group, &mut OsRandom).unwrap();
        let ours = der::Encode::to_der(&UintRef::new(secret.public_key()).unwrap()).unwrap();
        info.subject_public_key = der::asn1::BitStringRef::from_bytes(&ours).unwrap();
        openssl.write("peer", der::Encode::to_der(&info).unwrap());

        let shared =
            openssl.output("pkeyutl -derive -inkey key -peerform DER -peerkey peer -pkeyopt pad:1");
        assert_eq!(
            secret.diffie_hellman(theirs.as_bytes()).unwrap().as_bytes(),
            shared
        );
    }
}

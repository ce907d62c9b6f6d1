//! What ring lacks, against the `openssl` command.

use std::fs;
use std::process::Command;

use der::Decode;
use der::asn1::UintRef;
use rsa_core::{OsRandom, Padding, PrivateKey, PublicKey, SHA256, dh, dsa};
use tempfile::TempDir;

use crate::{generate, hashes};

const MESSAGE: &[u8] = b"a message";

/// Runs in a folder of its own, which starts with the file `message`.
struct OpenSsl(TempDir);

impl OpenSsl {
    fn new() -> Self {
        let openssl = Self(tempfile::tempdir().unwrap());
        openssl.write("message", MESSAGE);
        openssl
    }

    fn write(&self, name: &str, contents: &[u8]) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn run(&self, arguments: &str) -> Vec<u8> {
        let mut command = Command::new("openssl");
        let output = command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    /// Generates the file `key`, and returns it as PKCS#8 and as SPKI.
    fn generate(&self, options: &str) -> (Vec<u8>, Vec<u8>) {
        self.run(&format!("genpkey -out key {options}"));
        (
            self.run("pkcs8 -topk8 -nocrypt -in key -outform DER"),
            self.run("pkey -in key -pubout -outform DER"),
        )
    }

    /// Has OpenSSL check `ours`, and returns its own signature.
    fn trade_signatures(&self, options: &str, ours: &[u8]) -> Vec<u8> {
        self.write("signature", ours);
        self.run(&format!(
            "dgst -prverify key {options} -signature signature message"
        ));
        self.run(&format!("dgst -sign key {options} message"))
    }

    /// Has OpenSSL decrypt `ours`, and returns its own ciphertext.
    fn trade_ciphertexts(&self, options: &str, ours: &[u8]) -> Vec<u8> {
        self.write("ciphertext", ours);
        assert_eq!(
            self.run(&format!(
                "pkeyutl -decrypt -inkey key -in ciphertext {options}"
            )),
            MESSAGE
        );
        self.run(&format!(
            "pkeyutl -encrypt -inkey key -in message {options}"
        ))
    }
}

#[test]
#[ignore = "needs openssl"]
fn rsa_keys_signatures_and_ciphertexts_cross_over() {
    let (openssl, rng) = (OpenSsl::new(), &mut OsRandom);
    for (bits, e) in [(1024, 65537), (1025, 3), (1536, 17)] {
        let (pkcs8, spki) = openssl.generate(&format!(
            "-algorithm RSA -pkeyopt rsa_keygen_bits:{bits} -pkeyopt rsa_keygen_pubexp:{e}"
        ));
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
                let theirs = openssl.trade_signatures(&format!("-{name} {options}"), &ours);
                public.verify(padding, hash, MESSAGE, &theirs).unwrap();
            }
        }
        let raw = openssl.run("pkeyutl -sign -inkey key -in message");
        assert_eq!(key.sign_pkcs1_raw(MESSAGE, rng).unwrap(), raw);
        public.verify_pkcs1_raw(MESSAGE, &raw).unwrap();

        let theirs = openssl.trade_ciphertexts("", &public.encrypt_pkcs1(MESSAGE, rng).unwrap());
        assert_eq!(*key.decrypt_pkcs1(&theirs, SHA256, rng).unwrap(), MESSAGE);
        for (name, hash) in &hashes()[..3] {
            let options = format!(
                "-pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:{name} -pkeyopt rsa_oaep_label:6869"
            );
            let ours = public.encrypt_oaep(*hash, b"hi", MESSAGE, rng).unwrap();
            let theirs = openssl.trade_ciphertexts(&options, &ours);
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
    let openssl = OpenSsl::new();
    for bits in [1024, 1537, 2048] {
        openssl.write("key", &generate(bits).to_pkcs8_der());
        assert_eq!(
            openssl.run("pkey -inform DER -in key -check -noout"),
            b"Key is valid\n"
        );
    }
    let parameters = dsa::Parameters::generate(2048, &mut OsRandom).unwrap();
    let der = parameters.to_der();
    for prime in &Vec::<UintRef>::from_der(&der).unwrap()[..2] {
        let verdict = openssl.run(&format!("prime -hex {}", hex::encode(prime.as_bytes())));
        assert!(verdict.ends_with(b") is prime\n"));
    }
}

#[test]
#[ignore = "needs openssl"]
fn keys_of_three_primes_are_refused_by_name() {
    let (pkcs8, _) = OpenSsl::new().generate("-algorithm RSA -pkeyopt rsa_keygen_primes:3");
    assert!(
        PrivateKey::from_pkcs8_der(&pkcs8)
            .unwrap_err()
            .to_string()
            .contains("two primes")
    );
}

#[test]
#[ignore = "needs openssl"]
fn dsa_keys_and_signatures_cross_over() {
    let openssl = OpenSsl::new();
    for bits in [1024, 2048] {
        openssl.run(&format!(
            "genpkey -genparam -algorithm DSA -pkeyopt pbits:{bits} -out parameters"
        ));
        let (pkcs8, spki) = openssl.generate("-paramfile parameters");
        let key = dsa::PrivateKey::from_pkcs8_der(&pkcs8).unwrap();
        let public = dsa::PublicKey::from_spki_der(&spki).unwrap();
        assert_eq!(
            (&*key.to_pkcs8_der(), &key.public_key().to_spki_der()),
            (&pkcs8, &spki)
        );
        for (name, hash) in hashes() {
            let ours = key.sign(hash, MESSAGE, &mut OsRandom).unwrap();
            let theirs = openssl.trade_signatures(&format!("-{name}"), &ours);
            public.verify(hash, MESSAGE, &theirs).unwrap();
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn diffie_hellman_agrees_in_every_named_group() {
    let openssl = OpenSsl::new();
    for group in crate::diffie_hellman::named_groups() {
        let (_, spki) = openssl.generate(&format!(
            "-algorithm DH -pkeyopt group:ffdhe{}",
            group.bits()
        ));
        let mut info = spki::SubjectPublicKeyInfoRef::from_der(&spki).unwrap();
        let theirs = UintRef::from_der(info.subject_public_key.raw_bytes()).unwrap();

        let secret = dh::EphemeralSecret::generate(&group, &mut OsRandom).unwrap();
        let ours = der::Encode::to_der(&UintRef::new(secret.public_key()).unwrap()).unwrap();
        info.subject_public_key = der::asn1::BitStringRef::from_bytes(&ours).unwrap();
        openssl.write("peer", &der::Encode::to_der(&info).unwrap());

        let shared =
            openssl.run("pkeyutl -derive -inkey key -peerform DER -peerkey peer -pkeyopt pad:1");
        assert_eq!(
            secret.diffie_hellman(theirs.as_bytes()).unwrap().as_bytes(),
            shared
        );
    }
}

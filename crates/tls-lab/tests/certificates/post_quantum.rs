//! ML-DSA and RSA-PSS files, and the development CA, against an OpenSSL that has them all.

use pki::{DevelopmentCa, Identity, Profile};
use test_kit::{Peer, assert_has};
use tls_suites::catalogue::KeyType;

use crate::{desk, program};

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn openssl_accepts_our_chains_keys_requests_and_mail() {
    let (desk, openssl) = (desk(), program(Peer::OpenSsl36));
    let run = |args: &str| desk.ask(&openssl, args);
    desk.write("message", "Content-Type: text/plain\r\n\r\nHello\r\n");
    for [leaf, issuer, root] in [
        ["mldsa44", "mldsa65", "mldsa87"],
        ["mldsa65", "rsapss2048", "p256"],
        ["mldsa87", "p256", "mldsa44"],
        ["rsapss2048", "mldsa44", "ed25519"],
    ] {
        let common = format!("--key-type {leaf} --host a.test --force");
        desk.expect(
            0,
            &format!(
                "cert new {common} --intermediate {issuer} --ca-key-type {root} --timestamps 2 \
             --pad-to 20000 --out d"
            ),
        );
        run(
            "verify -x509_strict -purpose sslserver -CAfile d/ca.pem -untrusted d/cert.pem d/cert.pem",
        );
        // OpenSSL decodes timestamps only if they have the algorithms of today's logs.
        if issuer == "p256" {
            let text = run("x509 -in d/cert.pem -noout -text");
            assert_eq!(text.matches("Signed Certificate Timestamp").count(), 2);
        }
        assert_eq!(
            run("pkey -in d/key.pem -pubout"),
            run("x509 -in d/cert.pem -noout -pubkey")
        );
        desk.expect(0, &format!("cert request {common} --out r"));
        run("req -in r/request.pem -verify -noout");

        desk.expect(
            0,
            "smime sign --cert d/cert.pem --key d/key.pem --in message --out signed",
        );
        assert_eq!(
            run("cms -verify -CAfile d/ca.pem -in signed"),
            desk.read("message")
        );
        let padding = if leaf == "rsapss2048" {
            "-keyopt rsa_padding_mode:pss"
        } else {
            ""
        };
        run(&format!(
            "cms -sign -md sha512 -signer d/cert.pem -inkey d/key.pem {padding} -certfile d/intermediate.pem -in message -out signed"
        ));
        assert_eq!(
            desk.expect(0, "smime verify --cacert d/ca.pem --in signed")
                .stdout,
            desk.read("message")
        );
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn every_form_of_openssls_keys_loads_signs_and_converts() {
    let (desk, openssl) = (desk(), program(Peer::OpenSsl36));
    let run = |args: &str| desk.ask(&openssl, args);
    let forms = ["seed-only", "priv-only", "seed-priv"];
    let ml_dsa = ["44", "65", "87"].into_iter().flat_map(|level| {
        forms.map(|form| format!("ML-DSA-{level} -provparam ml-dsa.output_formats={form}"))
    });
    let limited = "RSA-PSS -pkeyopt rsa_pss_keygen_md:sha384 -pkeyopt rsa_pss_keygen_mgf1_md:sha384 \
                   -pkeyopt rsa_pss_keygen_saltlen:48";
    for algorithm in ml_dsa.chain(["RSA-PSS", limited].map(Into::into)) {
        run(&format!("genpkey -algorithm {algorithm} -out ca-key.pem"));
        run(
            "req -x509 -key ca-key.pem -subj /CN=CA -addext basicConstraints=critical,CA:TRUE -out ca.pem",
        );
        run("req -new -key ca-key.pem -subj /CN=a.test -out request");
        desk.expect(0, "cert sign request --ca ca.pem --out cert --force");
        run("verify -CAfile ca.pem cert");
        Identity::load(&desk.path("cert"), Some(&desk.path("ca-key.pem")), None).unwrap();
        desk.expect(0, "cert convert ca-key.pem --out key.der --force");
        assert_eq!(
            run("pkey -in key.der -inform DER -pubout"),
            run("x509 -in ca.pem -noout -pubkey"),
            "{algorithm}"
        );
    }
}

#[test]
#[ignore = "needs OpenSSL 3.6"]
fn openssl_holds_the_development_ca_to_loopback() {
    let (desk, openssl) = (desk(), program(Peer::OpenSsl36));
    let ca = DevelopmentCa::open_in(desk.path("data"), KeyType::P256).unwrap();
    let folder = "data/v1/secp256r1";
    let own = ca.authority().issue(
        &Profile::server(["localhost", "127.0.0.1", "::1"]),
        KeyType::P256,
    );
    desk.write("own.pem", own.unwrap().to_pem());
    let verify = format!("verify -CAfile {folder}/ca.pem");
    desk.ask(
        &openssl,
        &format!("{verify} -x509_strict -purpose sslserver own.pem"),
    );
    for name in [
        "DNS:a.test",
        "IP:192.0.2.1",
        "IP:2001:db8::1",
        "email:a@localhost",
        "URI:spiffe://a.test/b",
    ] {
        desk.ask(&openssl, &format!(
            "req -x509 -key own.pem -subj /CN=other -addext subjectAltName={name} -CA {folder}/ca.pem -CAkey {folder}/ca-key.pem -out other.pem"
        ));
        let args = format!("{verify} other.pem");
        let refusal = test_kit::run(&mut desk.command_for(&openssl, &args)).unwrap_err();
        assert_has(&refusal.to_string(), "subtree violation");
    }
}

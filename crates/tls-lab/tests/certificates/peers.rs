//! Files made by other programs, and ours read by them.

use pki::Identity;
use test_kit::{Desk, Ran, assert_has};

use crate::{desk, openssls};

const PASS: &str = "-passout file:pw";

fn is_1_0(desk: &Desk, openssl: &str) -> bool {
    desk.ask(openssl, "version").starts_with("OpenSSL 1.0")
}

/// Loads as the server does, and returns the length of the chain.
#[track_caller]
fn load(desk: &Desk, cert: &str, key: Option<&str>, context: &str) -> usize {
    let (cert, key) = (desk.path(cert), key.map(|key| desk.path(key)));
    let with = |password| Identity::load(&cert, key.as_deref(), Some(password));
    if let Err(error) = with("wrong") {
        assert!(
            matches!(error.cause(), pki::Error::WrongPassword),
            "{context}: {error}"
        );
    }
    let identity = with("secret").unwrap_or_else(|error| panic!("{context}: {error}"));
    identity.chain().len()
}

#[test]
#[ignore = "needs openssl"]
fn openssl_accepts_every_kind_of_chain_key_and_request() {
    let desk = desk();
    let all = "p256 p384 p521 secp160r1 secp256k1 brainpoolP256r1 sect163k1 sect571r1 rsa1024 \
               rsa2048 dsa1024 ed25519";
    for key in all.split_whitespace() {
        let common = format!("--key-type {key} --host a.test --legacy --force");
        desk.expect(0, &format!("cert new {common} --intermediate --out d"));
        desk.expect(0, &format!("cert request {common} --out r"));
        for openssl in openssls().filter(|o| key != "ed25519" || !is_1_0(&desk, o)) {
            let run = |args: &str| desk.ask(&openssl, args);
            for purpose in ["sslserver", "sslclient", "smimesign"] {
                let verdict = run(&format!(
                    "verify -x509_strict -purpose {purpose} -verify_hostname a.test -CAfile \
                     d/ca.pem -untrusted d/cert.pem d/cert.pem"
                ));
                assert_eq!(verdict, "d/cert.pem: OK\n", "{openssl} {key}");
            }
            assert_eq!(
                run("pkey -in d/key.pem -pubout"),
                run("x509 -in d/cert.pem -noout -pubkey")
            );
            let mut check = desk.command_for(&openssl, "req -in r/request.pem -verify -noout");
            let checked = Ran::of(&mut check);
            assert_has(&(checked.stdout + &checked.stderr), "verify OK");
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn openssl_reads_what_convert_writes() {
    let desk = desk();
    desk.expect(0, "cert new --out d --intermediate");
    desk.expect(
        0,
        "cert convert d/cert.pem d/key.pem --out all.p12 --out-password-file pw",
    );
    desk.expect(
        0,
        "cert convert d/key.pem --out locked.pem --out-password-file pw",
    );
    desk.expect(0, "cert convert d/key.pem --out key.der");
    for openssl in openssls() {
        let run = |args: &str| desk.ask(&openssl, args);
        run("pkcs12 -in all.p12 -passin file:pw -nodes -out all.pem");
        assert_eq!(load(&desk, "all.pem", None, &openssl), 2);
        let public = run("x509 -in d/cert.pem -noout -pubkey");
        assert_eq!(run("pkey -in locked.pem -passin file:pw -pubout"), public);
        assert_eq!(run("pkey -in key.der -inform DER -pubout"), public);
    }
}

#[test]
#[ignore = "needs openssl"]
fn every_form_of_openssls_keys_loads() {
    let desk = desk();
    desk.expect(0, "cert new --out ca");
    for openssl in openssls() {
        let run = |args: &str| desk.ask(&openssl, args);
        let is_old = is_1_0(&desk, &openssl);
        let (traditional, legacy) = match is_old {
            true => ("", ""),
            false => ("-traditional", "-provider legacy -provider default"),
        };
        run("dsaparam -out dsa.params 1024");
        for (tool, generate) in [
            ("ec".into(), "ecparam -genkey -name prime256v1 -out key"),
            ("ec".into(), "ecparam -genkey -name sect163r2 -out key"),
            (format!("rsa {traditional}"), "genrsa -out key 1024"),
            ("dsa".into(), "gendsa -out key dsa.params"),
        ] {
            run(generate);
            run("req -new -key key -subj /CN=a.test -out request");
            desk.expect(
                0,
                "cert sign request --ca ca/ca.pem --out cert --legacy --force",
            );
            assert_eq!(load(&desk, "cert", Some("key"), generate), 1);
            let mut forms = vec![
                tool.clone(),
                format!("{tool} -outform DER"),
                format!("{tool} -aes128 {PASS}"),
                format!("{tool} -aes256 {PASS}"),
                format!("{tool} -des3 {PASS}"),
                "pkcs8 -topk8 -nocrypt".into(),
                "pkcs8 -topk8 -nocrypt -outform DER".into(),
                format!("pkcs8 -topk8 {PASS}"),
                format!("pkcs8 -topk8 -v2 des3 -outform DER {PASS}"),
                format!("pkcs8 -topk8 -v1 PBE-SHA1-3DES {PASS}"),
                format!("pkcs8 -topk8 -v1 PBE-MD5-DES {legacy} {PASS}"),
            ];
            forms.extend((!is_old).then(|| format!("pkcs8 -topk8 -scrypt -scrypt_N 256 {PASS}")));
            forms.extend((!is_old && tool == "ec").then(|| "ec -no_public".into()));
            forms.extend(
                generate
                    .contains("prime")
                    .then(|| "ec -conv_form compressed".into()),
            );
            for form in forms {
                run(&format!("{form} -in key -out other"));
                let context = format!("{openssl} {generate}; {form}");
                load(&desk, "cert", Some("other"), &context);
            }
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn every_form_of_openssls_chains_loads() {
    let desk = desk();
    desk.expect(0, "cert new --out . --intermediate");
    for openssl in openssls() {
        let run = |args: &str| desk.ask(&openssl, args);
        let mut options = vec![
            "",
            "-nomac",
            "-nomaciter -keypbe NONE -certpbe NONE",
            // As Windows exports it.
            "-keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1 -keyex -CSP Provider -LMK",
            "-keypbe AES-128-CBC -certpbe AES-256-CBC -macalg sha512",
        ];
        options.extend((!is_1_0(&desk, &openssl)).then_some("-legacy"));
        options.extend(
            run("version")
                .starts_with("OpenSSL 4")
                .then_some("-pbmac1_pbkdf2"),
        );
        let export = "pkcs12 -export -in cert.pem -inkey key.pem -certfile ca.pem -out all";
        for option in options {
            run(&format!("{export} {option} {PASS}"));
            assert_eq!(load(&desk, "all", None, &format!("{openssl} {option}")), 3);
        }
        for password in ["", "pässwörd"] {
            run(&format!("{export} -passout pass:{password}"));
            let given = Some(password).filter(|password| !password.is_empty());
            Identity::load(&desk.path("all"), None, given).expect(&openssl);
        }
        for (form, len) in [
            ("crl2pkcs7 -nocrl -certfile ca.pem -certfile cert.pem", 3),
            ("crl2pkcs7 -nocrl -certfile cert.pem -outform DER", 2),
            ("x509 -in cert.pem -outform DER", 1),
            ("x509 -in cert.pem -text", 1),
            ("x509 -in cert.pem -trustout -addtrust serverAuth", 1),
        ] {
            run(&format!("{form} -out chain"));
            assert_eq!(load(&desk, "chain", Some("key.pem"), form), len);
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn openssls_usual_mistakes_are_explained() {
    let desk = desk();
    let run = |args: &str| desk.ask("openssl", args);
    let load =
        |cert: &str, key: &str| Identity::load(&desk.path(cert), Some(&desk.path(key)), None);
    let error = |cert, key| load(cert, key).unwrap_err().to_string();
    run("ecparam -genkey -name prime256v1 -out key");
    run("pkey -in key -pubout -outform DER -out public");
    for name in ["localhost", "Root"] {
        run(&format!(
            "req -x509 -key key -subj /CN={name} -addext basicConstraints=CA:TRUE -out {name}"
        ));
    }
    assert!(load("localhost", "key").unwrap().warnings()[0].contains("CA:FALSE"));
    assert!(error("Root", "key").contains("is a CA certificate"));
    assert!(error("localhost", "public").contains("only a public key"));

    // `ca` is the one command that sets past dates in every version.
    let config = "[ca]\ndefault_ca=c\n[c]\ndatabase=index\nserial=serial\nnew_certs_dir=.\n\
                  default_md=sha256\npolicy=p\nunique_subject=no\n[p]\ncommonName=supplied\n";
    desk.write("ca.cnf", config);
    desk.write("index", "");
    desk.write("serial", "01\n");
    run("req -new -key key -subj /CN=a.test -out request");
    run(
        "ca -batch -config ca.cnf -cert Root -keyfile key -in request -out old \
         -startdate 20200101000000Z -enddate 20210101000000Z",
    );
    assert!(error("old", "key").contains("expired at 2021-01-01"));
}

#[test]
#[ignore = "needs keytool"]
fn keytool_and_we_read_each_other() {
    let desk = desk();
    let keytool = |args: &str| desk.ask("keytool", &format!("{args} -storepass secret"));
    for (kind, algorithm) in [("PKCS12", "EC"), ("JKS", "RSA -keysize 2048")] {
        keytool(&format!(
            "-genkeypair -keyalg {algorithm} -dname CN=a.test -ext san=dns:a.test -keypass secret \
             -storetype {kind} -keystore {kind}"
        ));
        assert_eq!(load(&desk, kind, None, kind), 1);
    }
    desk.expect(0, "cert new --out d --intermediate");
    keytool("-certreq -keystore PKCS12 -file request");
    desk.expect(0, "cert sign request --ca d/ca.pem --out signed");
    assert_eq!(load(&desk, "signed", Some("PKCS12"), "a signed request"), 1);

    desk.expect(
        0,
        "cert convert d/cert.pem d/key.pem --out all.p12 --out-password-file pw",
    );
    keytool("-importkeystore -srckeystore all.p12 -srcstorepass secret -destkeystore back");
    assert_eq!(load(&desk, "back", None, "through keytool"), 2);
    desk.expect(
        0,
        "cert convert d/ca.pem --out trust.p12 --out-password-file pw",
    );
    assert!(keytool("-list -keystore trust.p12").contains("trustedCertEntry"));
}

#[test]
#[ignore = "needs the NSS tools"]
fn nss_takes_our_pkcs12_and_we_take_its_ber() {
    let desk = desk();
    desk.expect(0, "cert new --out d");
    desk.expect(
        0,
        "cert convert d/cert.pem d/key.pem --out ours.p12 --out-password-file pw",
    );
    desk.ask("certutil", "-N --empty-password -d sql:.");
    desk.ask("pk12util", "-i ours.p12 -W secret -d sql:.");
    desk.ask("pk12util", "-o theirs.p12 -n localhost -W secret -d sql:.");
    assert_eq!(load(&desk, "theirs.p12", None, "pk12util"), 1);
}

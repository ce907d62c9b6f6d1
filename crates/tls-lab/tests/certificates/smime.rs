use test_kit::Desk;

use crate::{desk, openssls, show};

const SIGN: &str = "smime sign --cert cert.pem --key key.pem --in message --out signed";
const VERIFY: &str = "smime verify --cacert ca.pem --in signed";
const MESSAGE: &str = "Content-Type: text/plain\r\n\r\npay 10 \r\n\r\nthanks\r\n";

fn desk_with(key_type: &str) -> Desk {
    let desk = desk();
    desk.expect(
        0,
        &format!("cert new --key-type {key_type} --legacy --intermediate --out ."),
    );
    desk.write("message", MESSAGE);
    desk
}

#[test]
fn a_failure_says_which_and_writes_nothing() {
    let desk = desk_with("p256");
    desk.expect(0, SIGN);
    assert_eq!(desk.expect(0, VERIFY).stdout, MESSAGE);
    desk.expect(0, "cert new --out other");
    desk.expect(1, "smime verify --cacert other/ca.pem --in signed")
        .says("untrusted")
        .prints_nothing();
    desk.write("signed", desk.read("signed").replace("pay 10", "pay 99"));
    desk.expect(1, &format!("{VERIFY} --out content"))
        .says("changed")
        .prints_nothing();
    assert!(!desk.path("content").exists());
    desk.refuses(&SIGN.replace("signed", "key.pem"), "also an input");
}

#[test]
fn only_an_earlier_output_is_replaced_unasked() {
    let desk = desk_with("p256");
    for flags in ["--format der", "--format pem", "--opaque", ""] {
        desk.expect(0, &format!("{SIGN} {flags}"));
    }
    desk.write("notes", "mine");
    for out in ["notes", "ca-key.pem", "ca.pem", "cert.pem"] {
        let before = desk.read(out);
        desk.refuses(&SIGN.replace("signed", out), "--force");
        desk.refuses(&format!("{VERIFY} --out {out}"), "--force");
        assert_eq!(desk.read(out), before);
    }
    desk.refuses(&SIGN.replace("signed", "message"), "also an input");
    desk.refuses(&format!("{VERIFY} --out signed"), "also an input");
    for flags in ["--force", ""] {
        desk.expect(0, &format!("{VERIFY} --out notes {flags}"));
        assert_eq!(desk.read("notes"), MESSAGE);
    }
}

#[test]
fn a_request_cannot_smuggle_in_a_sender() {
    let desk = desk();
    desk.expect(0, "cert new --out ca");
    desk.expect(
        0,
        "cert request --subject /CN=Bob/emailAddress=ceo@bank.test --out .",
    );
    desk.expect(
        0,
        "cert sign request.pem --ca ca/ca.pem --email bob@x.test --out cert.pem",
    );
    assert_eq!(
        show(&desk, "cert.pem")["certificates"][0]["subject"],
        "CN=Bob"
    );
    let verify = "smime verify --cacert ca/ca.pem --in signed";
    desk.write("message", "From: bob@x.test (Bob)\n\nHello\n");
    desk.expect(0, SIGN);
    desk.expect(0, verify);
    desk.write("message", "From: ceo@bank.test\n\nHello\n");
    desk.expect(0, SIGN);
    desk.expect(1, verify)
        .says("claims to be from \"ceo@bank.test\"")
        .prints_nothing();
}

#[test]
fn bare_text_gets_a_header_and_loses_it_again() {
    let desk = desk_with("p256");
    desk.write("message", "Hello\n");
    desk.expect(0, &format!("{SIGN} --text"));
    assert!(
        desk.expect(0, VERIFY)
            .stdout
            .starts_with("Content-Type: text/plain")
    );
    assert_eq!(
        desk.expect(0, &format!("{VERIFY} --text")).stdout,
        "Hello\r\n"
    );
}

#[test]
fn weak_keys_need_legacy_on_both_sides() {
    let desk = desk_with("secp160r1");
    desk.refuses(SIGN, "--legacy");
    desk.expect(0, &format!("{SIGN} --legacy"));
    desk.expect(1, VERIFY).says("--legacy").prints_nothing();
    assert_eq!(
        desk.expect(0, &format!("{VERIFY} --legacy")).stdout,
        MESSAGE
    );
}

#[test]
#[ignore = "needs openssl"]
fn openssl_verifies_ours() {
    for key_type in ["p256", "p384", "rsa2048"] {
        let desk = desk_with(key_type);
        for (ours, theirs) in [
            ("", ""),
            ("--opaque", ""),
            ("--format pem --opaque", "-inform PEM"),
            ("--format der", "-inform DER -content crlf"),
        ] {
            desk.write("crlf", MESSAGE);
            for ending in ["\r\n", "\n"] {
                desk.write("message", MESSAGE.replace("\r\n", ending));
                desk.expect(0, &format!("{SIGN} {ours}"));
                if theirs.is_empty() {
                    desk.write("signed", desk.read("signed").replace("\r\n", ending));
                }
                for (openssl, tool) in tools() {
                    let args = format!("{tool} -verify -CAfile ca.pem -in signed {theirs}");
                    assert_eq!(desk.ask(&openssl, &args), MESSAGE, "{openssl} {args}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn we_verify_openssls() {
    for key_type in ["p256", "rsa2048"] {
        let desk = desk_with(key_type);
        let lf = MESSAGE.replace("\r\n", "\n");
        for (openssl, tool) in tools() {
            let mut forms = vec![
                ("", ""),
                ("-crlfeol -md sha512", ""),
                ("-binary", ""),
                ("-noattr", ""),
                ("-nodetach", ""),
                ("-nodetach -stream -outform DER", ""),
                ("-nocerts", "--cert cert.pem"),
                ("-outform PEM", "--content message"),
                ("-md sha1", "--legacy"),
            ];
            forms.extend((tool == "cms").then_some(("-keyid", "")));
            let has_pss = tool == "cms" && key_type == "rsa2048";
            forms.extend(has_pss.then_some(("-keyopt rsa_padding_mode:pss", "")));
            for ((theirs, ours), message) in forms.iter().flat_map(|f| [(f, MESSAGE), (f, &lf)]) {
                desk.write("message", message);
                let args = format!(
                    "{tool} -sign -signer cert.pem -inkey key.pem -certfile intermediate.pem \
                     -in message -out signed {theirs}"
                );
                desk.ask(&openssl, &args);
                let expected = if *theirs == "-binary" {
                    message
                } else {
                    MESSAGE
                };
                assert_eq!(
                    desk.expect(0, &format!("{VERIFY} {ours}")).stdout,
                    expected,
                    "{openssl} {args}"
                );
                if *ours == "--legacy" {
                    desk.expect(1, VERIFY).says("SHA-1").prints_nothing();
                }
            }
        }
    }
}

fn tools() -> impl Iterator<Item = (String, &'static str)> {
    openssls().flat_map(|openssl| [(openssl.clone(), "smime"), (openssl, "cms")])
}

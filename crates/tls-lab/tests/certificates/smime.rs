use crate::{Desk, openssls};

const SIGN: &str = "smime sign --cert cert.pem --key key.pem --in message --out signed";
const VERIFY: &str = "smime verify --cacert ca.pem --in signed";
const MESSAGE: &str = "Content-Type: text/plain\r\n\r\npay 10 \r\n\r\nthanks\r\n";

fn desk_with(key_type: &str) -> Desk {
    let desk = Desk::new();
    desk.lab(&format!(
        "cert new --key-type {key_type} --legacy --intermediate --out ."
    ));
    desk.write("message", MESSAGE);
    desk
}

#[test]
fn a_failure_says_which_and_writes_nothing() {
    let desk = desk_with("p256");
    desk.lab(SIGN);
    assert_eq!(desk.lab(VERIFY), MESSAGE);
    desk.lab("cert new --out other");
    desk.refused(
        "smime verify --cacert other/ca.pem --in signed",
        1,
        "untrusted",
    );
    desk.write("signed", desk.read("signed").replace("pay 10", "pay 99"));
    desk.refused(&format!("{VERIFY} --out content"), 1, "changed");
    assert!(!desk.path("content").exists());
    desk.refused(&SIGN.replace("signed", "key.pem"), 2, "also an input");
}

#[test]
fn only_an_earlier_output_is_replaced_unasked() {
    let desk = desk_with("p256");
    for flags in ["--format der", "--format pem", "--opaque", ""] {
        desk.lab(&format!("{SIGN} {flags}"));
    }
    desk.write("notes", "mine");
    for out in ["notes", "ca-key.pem", "ca.pem", "cert.pem"] {
        let before = desk.read(out);
        desk.refused(&SIGN.replace("signed", out), 2, "--force");
        desk.refused(&format!("{VERIFY} --out {out}"), 2, "--force");
        assert_eq!(desk.read(out), before);
    }
    desk.refused(&SIGN.replace("signed", "message"), 2, "also an input");
    desk.refused(&format!("{VERIFY} --out signed"), 2, "also an input");
    for flags in ["--force", ""] {
        desk.lab(&format!("{VERIFY} --out notes {flags}"));
        assert_eq!(desk.read("notes"), MESSAGE);
    }
}

#[test]
fn a_request_cannot_smuggle_in_a_sender() {
    let desk = Desk::new();
    desk.lab("cert new --out ca");
    desk.lab("cert request --subject /CN=Bob/emailAddress=ceo@bank.test --out .");
    desk.lab("cert sign request.pem --ca ca/ca.pem --email bob@x.test --out cert.pem");
    assert_eq!(
        desk.show("cert.pem")["certificates"][0]["subject"],
        "CN=Bob"
    );
    let verify = "smime verify --cacert ca/ca.pem --in signed";
    desk.write("message", "From: bob@x.test (Bob)\n\nHello\n");
    desk.lab(SIGN);
    desk.lab(verify);
    desk.write("message", "From: ceo@bank.test\n\nHello\n");
    desk.lab(SIGN);
    desk.refused(verify, 1, "claims to be from \"ceo@bank.test\"");
}

#[test]
fn bare_text_gets_a_header_and_loses_it_again() {
    let desk = desk_with("p256");
    desk.write("message", "Hello\n");
    desk.lab(&format!("{SIGN} --text"));
    assert!(desk.lab(VERIFY).starts_with("Content-Type: text/plain"));
    assert_eq!(desk.lab(&format!("{VERIFY} --text")), "Hello\r\n");
}

#[test]
fn weak_keys_need_legacy_on_both_sides() {
    let desk = desk_with("secp160r1");
    desk.refused(SIGN, 2, "--legacy");
    desk.lab(&format!("{SIGN} --legacy"));
    desk.refused(VERIFY, 1, "--legacy");
    assert_eq!(desk.lab(&format!("{VERIFY} --legacy")), MESSAGE);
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
                desk.lab(&format!("{SIGN} {ours}"));
                if theirs.is_empty() {
                    desk.write("signed", desk.read("signed").replace("\r\n", ending));
                }
                for (openssl, tool) in tools() {
                    let args = format!("{tool} -verify -CAfile ca.pem -in signed {theirs}");
                    assert_eq!(desk.run(&openssl, &args), MESSAGE, "{openssl} {args}");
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
                desk.run(&openssl, &args);
                let expected = if *theirs == "-binary" {
                    message
                } else {
                    MESSAGE
                };
                assert_eq!(
                    desk.lab(&format!("{VERIFY} {ours}")),
                    expected,
                    "{openssl} {args}"
                );
                if *ours == "--legacy" {
                    desk.refused(VERIFY, 1, "SHA-1");
                }
            }
        }
    }
}

fn tools() -> impl Iterator<Item = (String, &'static str)> {
    openssls().flat_map(|openssl| [(openssl.clone(), "smime"), (openssl, "cms")])
}

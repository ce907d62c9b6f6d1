use pki::smime::{Encoding, Rejection, Signing, Verifying};
use pki::{Authority, Identity, Profile};

use crate::{assert_says, issued};

fn author() -> (Authority, Identity) {
    issued(&Profile::email("author@example.test"))
}

fn signed_text(identity: &Identity, content: &str) -> String {
    String::from_utf8(Signing::new(identity).sign(content.as_bytes()).unwrap()).unwrap()
}

#[test]
fn every_form_gives_back_its_content() {
    let (ca, author) = author();
    let cases: [(&[u8], &[u8]); 5] = [
        (b"", b""),
        (b"no ending", b"no ending"),
        (b"\none\r\ntwo \n\n", b"\r\none\r\ntwo \r\n\r\n"),
        (b"\0\xff\n", b"\0\xff\n"),
        (b"lone\rreturn\n", b"lone\rreturn\n"),
    ];
    for (content, expected) in cases {
        for encoding in [Encoding::Mime, Encoding::Pem, Encoding::Der] {
            for opaque in [false, true] {
                let signing = Signing::new(&author).encoding(encoding).opaque(opaque);
                let message = signing.sign(content).unwrap();
                let mut verifying = Verifying::new(ca.chain());
                if !opaque && encoding != Encoding::Mime {
                    assert_eq!(
                        verifying.verify(&message).unwrap_err(),
                        Rejection::ContentNeeded
                    );
                    verifying = verifying.content(content);
                }
                assert_eq!(verifying.verify(&message).unwrap().content, expected);
            }
        }
    }
}

#[test]
fn a_message_verifies_however_it_was_saved() {
    let (ca, author) = author();
    let message = signed_text(&author, "Grüße\n");
    let marked = format!("\u{feff}{message}");
    for saved in [
        message.replace("\r\n", "\n").into_bytes(),
        message.replace("\r\n", "\r").into(),
        format!("\nFrom mbox Fri Jan  1 00:00:00 2021\n{message}\n\n").into(),
        message.replace("Content-Type", "CONTENT-TYPE").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.into(),
    ] {
        let verified = Verifying::new(ca.chain()).verify(&saved).unwrap();
        assert_eq!(verified.content, "Grüße\r\n".as_bytes());
    }
}

#[test]
fn a_change_and_an_untrusted_signer_are_told_apart() {
    let ((ca, author), (other_ca, _)) = (author(), author());
    let message = signed_text(&author, "pay 10\n");
    let verify = |ca: &Authority, text: &str| Verifying::new(ca.chain()).verify(text.as_bytes());
    let changed = verify(&ca, &message.replace("pay 10", "pay 99"));
    assert_eq!(changed.unwrap_err(), Rejection::Changed);
    assert!(matches!(
        verify(&other_ca, &message),
        Err(Rejection::Untrusted(_))
    ));

    let boundary = message.lines().last().unwrap().strip_suffix("--").unwrap();
    let extended = format!("{boundary}\r\n\r\npay 99\r\n{boundary}--");
    let extended = message.replace(&format!("{boundary}--"), &extended);
    assert_says(verify(&ca, &extended), "not one content and one signature");
    assert_says(verify(&ca, "pay 10\n"), "no signature");

    let (ca, server) = issued(&Profile::server(["localhost"]));
    assert!(Signing::new(&server).warning().is_some());
    assert_says(verify(&ca, &signed_text(&server, "")), "not for mail");
}

#[test]
fn addressing_is_repeated_outside_and_the_sender_is_checked() {
    let (ca, author) = author();
    for (sender, is_signer) in [("author@example.test", true), ("boss@example.test", false)] {
        let headers = format!("From: A <{sender}>\r\nSubject: two\r\n lines\r\n");
        let message = signed_text(&author, &format!("{headers}X-Other: 1\n\nHello\n"));
        assert!(
            message.starts_with(&(headers + "MIME-Version")),
            "{message}"
        );
        let verified = Verifying::new(ca.chain()).verify(message.as_bytes());
        assert_eq!(verified.is_ok(), is_signer);
    }
}

#[test]
fn a_false_sender_fails_wherever_and_however_it_is_written() {
    let (ca, author) = issued(
        &Profile::email("me@x.test")
            .add_host("bank.test")
            .subject("/CN=Me/emailAddress=ceo@bank.test"),
    );
    let many = "X: y\r\n".repeat(2000);
    for (headers, is_true) in [
        ("From: me@x.test (A Doe)", true),
        ("From: \"Doe, A\"\r\n <ME@x.test>", true),
        ("from: =?utf-8?q?J=C3=B6rg?= <me@x.test>", true),
        ("From: \"me@x.test\" <me@x.test>", true),
        ("From: Team: me@x.test;", true),
        ("From: Me @ home <me@x.test>", true),
        ("From: ceo@bank.test", false),
        ("From: ceo@bank.test (<me@x.test>)", false),
        ("From: ceo@bank.test, me@x.test", false),
        ("From: <me@x.test>,\r\n <ceo@bank.test>", false),
        ("From: <ceo@bank.test> <me@x.test>", false),
        ("From: <me@x.test> <ceo@bank.test>", false),
        ("From: ceo@bank.test <me@x.test>", false),
        ("From: =?utf-8?q?ceo=40bank.test?= <me@x.test>", false),
        ("From: Team: me@x.test, ceo@bank.test;", false),
        ("From: <bank.test>", false),
        ("From: Boss (ceo@bank.test):;", false),
        ("From : ceo@bank.test", false),
        ("From: me@x.test\r\nFrom: ceo@bank.test", false),
        (&format!("{many}From: ceo@bank.test"), false),
    ] {
        let inside = format!("{headers}\r\n\r\nHello\r\n");
        let wrapped = format!("Content-Type: message/rfc822\r\n\r\n{inside}");
        let without_envelope =
            |message: String| message[message.find("MIME-Version").unwrap()..].to_owned();
        for message in [
            format!("{headers}\r\n{}", signed_text(&author, "Hello\n")),
            format!(
                "From: me@x.test\r\n{}",
                without_envelope(signed_text(&author, &inside))
            ),
            signed_text(&author, &wrapped),
            signed_text(&author, &wrapped.replacen("rfc822", "rfc822 (x)", 1)),
        ] {
            match Verifying::new(ca.chain()).verify(message.as_bytes()) {
                Ok(_) => assert!(is_true, "{headers}"),
                Err(Rejection::FalseSender { .. }) if !is_true => {}
                Err(other) => panic!("{headers}: {other}"),
            }
        }
    }
}

#[test]
fn a_bare_signature_of_notes_has_no_sender() {
    let (ca, author) = author();
    let signing = Signing::new(&author).encoding(Encoding::Der).opaque(true);
    let notes = b"my notes\r\nFrom: bob@x.test\r\n";
    let verified = Verifying::new(ca.chain()).verify(&signing.sign(notes).unwrap());
    assert_eq!(verified.unwrap().content, notes);
}

#[test]
fn no_damage_to_a_signature_yields_other_content() {
    let (ca, author) = author();
    let signing = Signing::new(&author).encoding(Encoding::Der).opaque(true);
    let der = signing.sign(b"pay 10").unwrap();
    for index in 0..der.len() {
        let mut changed = der.clone();
        changed[index] ^= 1 << (index % 8);
        if let Ok(verified) = Verifying::new(ca.chain()).verify(&changed) {
            assert_eq!(verified.content, b"pay 10", "byte {index}");
        }
    }
}

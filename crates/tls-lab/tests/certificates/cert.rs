use std::fs;

use serde_json::json;
use test_kit::assert_fields;

use crate::{desk, show};

#[test]
fn new_makes_a_mixed_chain_with_private_keys() {
    let desk = desk();
    desk.expect(
        0,
        "cert new --host A.test,::1 --ca-key-type rsa2048 --intermediate p384 --out d",
    );
    let shown = show(&desk, "d/cert.pem d/ca.pem d/key.pem");
    let each = |field: &str| json!([0, 1, 2].map(|n| &shown["certificates"][n][field]));
    assert_eq!(
        each("key_type"),
        json!(["secp256r1", "secp384r1", "rsa2048"])
    );
    assert_eq!(each("names")[0], json!(["a.test", "::1"]));
    assert_eq!(shown["keys"][0]["certificate"], 1);
    for name in ["d/key.pem", "d/ca-key.pem", "d/intermediate-key.pem"] {
        assert_eq!(desk.mode(name), 0o600, "{name}");
    }
    desk.expect(0, "cert convert d/cert.pem --only leaf --out leaf.der");
    let size = fs::metadata(desk.path("leaf.der")).unwrap().len();
    assert!(
        desk.expect(0, "cert show d/cert.pem")
            .stdout
            .starts_with(&format!("certificate 1: {size} bytes"))
    );
}

#[test]
fn nothing_is_replaced_or_half_written_unless_asked() {
    let desk = desk();
    desk.expect(0, "cert new --out d");
    let (key, ca) = (desk.read("d/key.pem"), desk.read("d/ca.pem"));
    desk.refuses("cert new --out d", "--force");
    desk.refuses("cert request --host a.test --out d", "--force");
    desk.refuses("cert convert d/ca.pem --out d/key.pem", "--force");
    assert_eq!(desk.read("d/key.pem"), key);

    desk.expect(0, "cert new --ca d/ca.pem --out d --force");
    assert_ne!(desk.read("d/key.pem"), key);
    assert_eq!(desk.read("d/ca.pem"), ca);

    fs::remove_file(desk.path("d/key.pem")).unwrap();
    desk.refuses("cert new --out d", "already exists");
    assert_eq!(fs::read_dir(desk.path("d")).unwrap().count(), 3);
}

#[test]
fn a_description_replaces_only_an_earlier_one() {
    let desk = desk();
    desk.expect(0, "cert new --out d");
    desk.write("own.json", r#"{"schema": 1}"#);
    for name in ["d/ca-key.pem", "d/ca.pem", "d/cert.pem", "own.json"] {
        let before = desk.read(name);
        desk.refuses(&format!("cert show --json {name} d/cert.pem"), "--force");
        assert_eq!(desk.read(name), before);
    }
    desk.expect(0, "cert show --json own.json --force d/cert.pem");
    desk.expect(0, "cert show --json own.json d/ca.pem");
    assert!(desk.read("own.json").contains(r#""is_ca": true"#));
}

#[test]
fn a_post_quantum_chain_is_made_padded_and_converted() {
    let desk = desk();
    desk.expect(
        0,
        "cert new --key-type ML-DSA-44 --intermediate mldsa65 --ca-key-type p384 --timestamps 2 \
         --pad-to 20000 --out d",
    );
    desk.expect(
        0,
        "cert convert d/cert.pem d/key.pem --out all.p12 --out-password-file pw",
    );
    let shown = show(&desk, "all.p12");
    let each = |field: &str| json!([0, 1].map(|n| &shown["certificates"][n][field]));
    assert_eq!(each("key_type"), json!(["mldsa44", "mldsa65"]));
    assert_eq!(
        each("signature"),
        json!(["ML-DSA-65", "ECDSA with SHA-384"])
    );
    assert_fields!(shown, "chain_bytes": 20_000, "keys.0.certificate": 1);
}

#[test]
fn a_request_is_signed_for_its_names_or_the_cas_choice() {
    let desk = desk();
    desk.expect(0, "cert new --out ca --intermediate");
    desk.expect(
        0,
        "cert request --key-type ed25519 --host a.test --subject /O=Tea/CN=a --out r",
    );
    for (flags, names, purposes) in [
        ("", "a.test", json!(["serverAuth", "clientAuth"])),
        (
            "--email u@b.test --purpose email",
            "u@b.test",
            json!(["emailProtection"]),
        ),
    ] {
        let args = format!("cert sign r/request.pem --ca ca/intermediate.pem {flags}");
        desk.write("signed.pem", desk.expect(0, &args).stdout);
        let shown = show(&desk, "signed.pem r/key.pem");
        let leaf = &shown["certificates"][0];
        assert_fields!(leaf, "names": [names], "purposes": purposes, "subject": "CN=a,O=Tea");
        assert_eq!(shown["certificates"][1]["subject"], leaf["issuer"]);
        assert_eq!(shown["keys"][0]["certificate"], 1);
    }
}

#[test]
fn a_password_file_may_come_from_windows() {
    let desk = desk();
    let wide = "\u{feff}secret\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    desk.write("wide", wide.collect::<Vec<u8>>());
    desk.expect(0, "cert new --out d");
    desk.expect(
        0,
        "cert convert d/key.pem d/cert.pem --out all.PFX --out-password-file wide",
    );
    assert_eq!(show(&desk, "all.PFX"), show(&desk, "d/cert.pem d/key.pem"));
    desk.refuses("cert show all.PFX", "--key-password-file");
}

#[test]
fn mistakes_are_explained() {
    let desk = desk();
    desk.expect(0, "cert new --out d");
    desk.expect(0, "cert request --host a.test --out r");
    fs::copy(desk.path("d/ca.pem"), desk.path("lone.pem")).unwrap();
    for (args, words) in [
        ("new --out x --key-type secp160r1", "--legacy"),
        ("new --out x --ca-key-type rsa1024", "--legacy"),
        ("new --out x --key-type p265", "P-256"),
        ("new --out x --host https://a.test", "not a host name"),
        ("new --out x --subject a --purpose server", "--host"),
        (
            "new --out x --ca d/cert.pem --ca-key d/key.pem",
            "not a CA's",
        ),
        (
            "new --out x --ca d/ca.pem --ca-key d/key.pem",
            "does not match",
        ),
        ("request --out x", "needs a name"),
        ("sign r/request.pem --ca lone.pem", "--ca-key"),
        ("sign d/cert.pem --ca d/ca.pem", "signing request"),
        ("show pw", "holds no certificate"),
        ("show absent.pem", "cannot read absent.pem"),
        ("convert d/cert.pem d/key.pem --out x.der", "--only"),
        (
            "convert d/cert.pem d/key.pem --out x.p12",
            "--out-password-file",
        ),
    ] {
        desk.refuses(&format!("cert {args}"), words);
    }
    assert!(!desk.path("x").exists());
}

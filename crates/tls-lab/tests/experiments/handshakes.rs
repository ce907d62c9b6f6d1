use serde_json::{Value, json};
use test_kit::assert_fields;

use crate::{BRIEF, cells, desk};

fn printed_json(args: &str) -> Value {
    desk().expect(0, &format!("{args} {BRIEF} --json -")).json()
}

#[test]
fn anatomy_counts_what_the_standards_prescribe() {
    let results = printed_json("anatomy");
    let find = |exchange: &str, mode: &str| {
        let mut all = results["handshakes"].as_array().unwrap().iter();
        all.find(|found| found["exchange"] == exchange && found["mode"] == mode)
            .unwrap()
    };
    let names = |handshake: &Value| {
        let messages = handshake["messages"].as_array().unwrap().iter();
        messages
            .map(|message| message["name"].as_str().unwrap())
            .filter(|name| *name != "ChangeCipherSpec")
            .collect::<Vec<_>>()
            .join(" ")
    };
    let rsa = find("RSA", "one-way");
    assert_eq!(
        names(rsa),
        "ClientHello ServerHello Certificate ServerHelloDone ClientKeyExchange Finished Finished"
    );
    assert_fields!(rsa,
        "client.operations": ["rsa1024 verify", "rsa1024 encrypt"],
        "server.operations": ["rsa1024 decrypt"],
        "round_trips": 2,
    );
    assert_eq!(find("RSA", "resumed")["server"]["operations"], json!([]));
    assert_eq!(
        find("DHE-DSA", "mutual")["server"]["operations"]
            .as_array()
            .unwrap()
            .len(),
        5
    );

    let modern = find("TLS 1.3", "mutual");
    let proof = "Certificate CertificateVerify Finished";
    assert_eq!(
        names(modern),
        format!("ClientHello ServerHello EncryptedExtensions CertificateRequest {proof} {proof}")
    );
    assert_eq!(modern["round_trips"], 1);
    let operations = [
        "x25519 keygen",
        "x25519 agree",
        "secp256r1 sign",
        "secp256r1 verify",
        "secp256r1 verify",
    ];
    assert_eq!(modern["server"]["operations"], json!(operations));

    let quantum = find("TLS 1.3 mldsa65", "one-way");
    let [server, client] = ["server", "client"].map(|side| &quantum[side]["operations"]);
    assert_eq!(*server, json!(["X25519MLKEM768 respond", "mldsa65 sign"]));
    let exchange = ["X25519MLKEM768 keygen", "X25519MLKEM768 complete"];
    assert_eq!(
        *client,
        json!([exchange[0], exchange[1], "mldsa65 verify", "mldsa65 verify"])
    );
    let mut messages = quantum["messages"].as_array().unwrap().iter();
    let proof = messages.find(|message| message["name"] == "CertificateVerify");
    assert_eq!(proof.unwrap()["bytes"], 4 + 4 + 3309);
}

#[test]
fn anatomy_counts_round_trips_to_the_first_byte() {
    let table = desk().expect(0, &format!("anatomy {BRIEF}")).stdout;
    for (handshake, trips) in [
        ("RSA", "4"),
        ("RSA, resumed", "3"),
        ("TLS 1.3", "3"),
        ("TLS 1.3 ML-DSA-65", "3"),
    ] {
        let row = table
            .lines()
            .find_map(|line| line.strip_prefix(&format!("{handshake}  ")));
        assert_eq!(
            row.unwrap().split_whitespace().next(),
            Some(trips),
            "{handshake}"
        );
    }
}

#[test]
fn speed_times_each_operation_of_what_is_named() {
    let results =
        printed_json("speed RSA1024 P-256,prime256v1 x25519mlkem768 ffdhe2048 --backend portable");
    let ids: Vec<&str> = cells(&results)
        .iter()
        .map(|cell| cell["id"].as_str().unwrap())
        .collect();
    assert_eq!(ids.len(), 4 + 4 + 3 + 2, "{ids:?}");
    for cell in cells(&results) {
        assert!(cell["samples"]["operation_us"][1].as_f64().unwrap() > 0.0);
        assert_eq!(cell["labels"]["backend"], "portable");
    }
    desk().refuses("speed x25518", "x25519");
}

use serde_json::{Value, json};

use crate::{BRIEF, Bench, cells};

fn printed_json(args: &str) -> Value {
    serde_json::from_str(
        &Bench::new()
            .expect(0, &format!("{args} {BRIEF} --json -"))
            .stdout,
    )
    .unwrap()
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
    assert_eq!(
        rsa["client"]["operations"],
        json!(["rsa1024 verify", "rsa1024 encrypt"])
    );
    assert_eq!(rsa["server"]["operations"], json!(["rsa1024 decrypt"]));
    assert_eq!(rsa["round_trips"], 2);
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
}

#[test]
fn speed_times_each_operation_of_what_is_named() {
    let results =
        printed_json("speed RSA1024 P-256,prime256v1 x25519mlkem768 ffdhe2048 --backend portable");
    let ids: Vec<&str> = cells(&results)
        .iter()
        .map(|cell| cell["id"].as_str().unwrap())
        .collect();
    assert_eq!(ids.len(), 4 + 4 + 2 + 2, "{ids:?}");
    for cell in cells(&results) {
        assert!(cell["samples"]["operation_us"][1].as_f64().unwrap() > 0.0);
        assert_eq!(cell["labels"]["backend"], "portable");
    }
    Bench::new().refuses("speed x25518", "x25519");
}

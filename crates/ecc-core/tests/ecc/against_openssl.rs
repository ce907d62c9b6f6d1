//! Every named curve against the `openssl` command, in both directions.

use ecc_core::*;
use test_kit::Desk;

use crate::key;

#[test]
#[ignore = "needs openssl"]
fn keys_agreements_and_signatures() {
    let openssl = Desk::new("openssl");
    let hashes = [
        ("sha1", SHA1),
        ("sha224", SHA224),
        ("sha256", SHA256),
        ("sha384", SHA384),
        ("sha512", SHA512),
    ];
    for (i, &curve) in Curve::ALL.iter().enumerate() {
        let sec1 = openssl.output(&format!(
            "ecparam -name {curve} -genkey -noout -outform DER"
        ));
        let theirs = SecretKey::from_sec1_der(&sec1).unwrap();
        assert_eq!(*theirs.to_sec1_der(), sec1, "{curve}");
        openssl.write("theirs", &sec1);
        let pkcs8 = openssl.output("pkcs8 -topk8 -nocrypt -inform DER -in theirs -outform DER");
        assert_eq!(*theirs.to_pkcs8_der(), pkcs8, "{curve}");
        let compressed =
            openssl.output("ec -inform DER -in theirs -pubout -conv_form compressed -outform DER");
        assert_eq!(
            &PublicKey::from_spki_der(&compressed).unwrap(),
            theirs.public_key()
        );
        assert!(compressed.ends_with(&theirs.public_key().to_compressed()));

        let ours = key(curve, 1);
        openssl.write("ours", ours.public_key().to_spki_der());
        let shared = openssl
            .output("pkeyutl -derive -keyform DER -inkey theirs -peerform DER -peerkey ours");
        assert_eq!(
            ours.diffie_hellman(theirs.public_key()).unwrap().as_bytes(),
            shared,
            "{curve}"
        );

        for (name, hash) in [hashes[i % 4], hashes[4]] {
            let signature = ours.sign(hash, b"message", &mut OsRandom).unwrap().to_der();
            openssl.write("message", "message");
            openssl.write("signature", signature);
            openssl.output(&format!(
                "dgst -{name} -keyform DER -verify ours -signature signature message"
            ));
            let der = openssl.output(&format!("dgst -{name} -keyform DER -sign theirs message"));
            let signature = Signature::from_der(curve, &der).unwrap();
            assert_eq!(
                theirs.public_key().verify(hash, b"message", &signature),
                Ok(()),
                "{curve}"
            );
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn explicit_parameters_and_other_curves_are_refused() {
    let openssl = Desk::new("openssl");
    for curve in ["prime256v1 -param_enc explicit", "secp128r1"] {
        let sec1 = openssl.output(&format!(
            "ecparam -name {curve} -genkey -noout -outform DER"
        ));
        assert_eq!(
            SecretKey::from_sec1_der(&sec1).unwrap_err(),
            Error::UnsupportedCurve
        );
        openssl.write("key", &sec1);
        let spki = openssl.output("ec -inform DER -in key -pubout -outform DER");
        assert_eq!(
            PublicKey::from_spki_der(&spki),
            Err(Error::UnsupportedCurve)
        );
    }
}

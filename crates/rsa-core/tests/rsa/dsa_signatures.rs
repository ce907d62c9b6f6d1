//! DSA: the answers of RFC 6979, round trips and bad input.

use pk_common::{SeededRandom, signature_der};
use rsa_core::dsa::{Parameters, PrivateKey, PublicKey};
use rsa_core::{Backend, Error, SHA1, SHA256};

use crate::{assert_bad_key, assert_bad_parameters, big, hashes};

/// p, q and g of RFC 6979, A.2.1.
pub(crate) fn rfc_6979_numbers() -> [Vec<u8>; 3] {
    let p = "86f5ca03dcfeb225063ff830a0c769b9dd9d6153ad91d7ce27f787c43278b447\
             e6533b86b18bed6e8a48b784a14c252c5be0dbf60b86d6385bd2f12fb763ed88\
             73abfd3f5ba2e0a8c0a59082eac056935e529daf7c610467899c77adedfc846c\
             881870b7b19b2b58f9be0521a17002e3bdd6b86685ee90b3d9a1b02b782b1779";
    let g = "07b0f92546150b62514bb771e2a0c0ce387f03bda6c56b505209ff25fd3c133d\
             89bbcd97e904e09114d9a7defdeadfc9078ea544d2e401aeecc40bb9fbbf78fd\
             87995a10a1c27cb7789b594ba7efb5c4326a9fe59a070e136db77175464adca4\
             17be5dce2f40d10a46a3a3943f26ab7fd9c0398ff8c76ee0a56826a8a88f1dbd";
    [p, "996f967f6c8e388d9e28d01e205fba957a5698b1", g].map(|number| hex::decode(number).unwrap())
}

fn rfc_6979_key() -> PrivateKey {
    let [p, q, g] = rfc_6979_numbers();
    let x = hex::decode("411602cb19a6ccc34494d79d98ef1e7ed5af25f7").unwrap();
    PrivateKey::from_components(&Parameters::from_components(&p, &q, &g).unwrap(), &x).unwrap()
}

#[test]
fn deterministic_signatures_are_those_of_rfc_6979() {
    let key = rfc_6979_key();
    for (hash, r, s) in [
        (
            SHA1,
            "2e1a0c2562b2912caaf89186fb0f42001585da55",
            "29efb6b0aff2d7a68eb70ca313022253b9a88df5",
        ),
        (
            SHA256,
            "81f2f5850be5bc123c43f71a3033e9384611c545",
            "4cdd914b65eb6c66a8aaad27299bee6b035f5e89",
        ),
    ] {
        let expected = signature_der::encode(&hex::decode(r).unwrap(), &hex::decode(s).unwrap());
        for backend in Backend::available().flat_map(|backend| [backend; 3]) {
            assert_eq!(
                backend
                    .limit(|| key.sign_deterministic(hash, b"sample"))
                    .0
                    .unwrap(),
                expected
            );
        }
    }
}

#[test]
fn generated_keys_survive_encoding_and_sign_with_fresh_nonces() {
    let rng = &mut SeededRandom(1);
    for (bits, order_bits) in [(1024, 160), (2048, 256), (3072, 256)] {
        let parameters = Parameters::generate(bits, rng).unwrap();
        assert_eq!(
            (parameters.bits(), parameters.order_bits()),
            (bits, order_bits)
        );
        let key = PrivateKey::generate(&parameters, rng).unwrap();
        let public = PublicKey::from_spki_der(&key.public_key().to_spki_der()).unwrap();
        let key = PrivateKey::from_pkcs8_der(&key.to_pkcs8_der()).unwrap();
        assert_eq!(key.public_key(), &public);
        for (_, hash) in hashes() {
            let signature = key.sign(hash, b"one", rng).unwrap();
            assert_ne!(key.sign(hash, b"one", rng).unwrap(), signature);
            assert_eq!(public.verify(hash, b"one", &signature), Ok(()));
            assert_eq!(
                public.verify(hash, b"two", &signature),
                Err(Error::InvalidSignature)
            );
        }
    }
}

#[test]
fn signatures_out_of_range_or_with_trailing_bytes_are_refused() {
    let (key, [_, q, _]) = (rfc_6979_key(), rfc_6979_numbers());
    let good = key.sign_deterministic(SHA256, b"").unwrap();
    let (r, s) = signature_der::decode(&good).unwrap();
    let plus_q = |half| (big(half) + big(&q)).to_bytes_be();
    let pairs = [
        (&[0][..], s),
        (r, &[0]),
        (&q, s),
        (r, &q),
        (&plus_q(r), s),
        (r, &plus_q(s)),
    ];
    let encoded = pairs.map(|(r, s)| signature_der::encode(r, s));
    for bad in encoded.iter().chain(&[[&good[..], &[0]].concat(), vec![]]) {
        assert_eq!(
            key.public_key().verify(SHA256, b"", bad),
            Err(Error::InvalidSignature)
        );
    }
}

#[test]
fn keys_outside_the_group_are_refused() {
    let (key, [p, q, g]) = (rfc_6979_key(), rfc_6979_numbers());
    let parameters = key.public_key().parameters();
    for y in [&[][..], &[1], &[2], &p] {
        assert_bad_key(PublicKey::from_components(parameters, y));
    }
    for x in [&[0][..], &q] {
        assert_bad_key(PrivateKey::from_components(parameters, x));
    }
    for (q, g) in [(&q[1..], &g[..]), (&q, &[1]), (&q, &[2]), (&[0xff; 20], &g)] {
        assert_bad_parameters(Parameters::from_components(&p, q, g));
    }
}

use pki::{ChainShape, IssuedChain, Profile, Strength};
use tls_suites::catalogue::{KeyType, MlDsaLevel};

use crate::{assert_says, verify_localhost};

fn issue(shape: ChainShape) -> IssuedChain {
    let chain = shape.issue(&Profile::server(["localhost"])).unwrap();
    let roots = std::slice::from_ref(&chain.root);
    verify_localhost(&chain.identity, roots, Strength::Modern).unwrap();
    chain
}

fn sent(shape: ChainShape) -> Vec<u8> {
    let chain = issue(shape).identity.chain_der();
    chain.iter().flat_map(|der| der.to_vec()).collect()
}

#[test]
fn a_web_chain_has_two_keys_and_four_signatures() {
    for level in MlDsaLevel::ALL {
        let len = sent(ChainShape::web(KeyType::MlDsa(level))).len();
        let rest = len - 2 * level.public_key_len() - 4 * level.signature_len();
        assert!((600..1100).contains(&rest), "{rest}");
    }
}

#[test]
fn each_level_has_its_own_key() {
    let shape = ChainShape::web(KeyType::P256).intermediate(KeyType::MLDSA44);
    let IssuedChain { root, identity } = issue(shape.root(KeyType::MLDSA87));
    let all = identity.chain().iter().chain([&root]);
    let keys = Vec::from_iter(all.map(|certificate| certificate.key_description()));
    assert_eq!(keys, ["secp256r1", "mldsa44", "mldsa87"]);
    assert_eq!(identity.certificate().signature_algorithm(), "ML-DSA-44");
}

#[test]
fn padding_reaches_the_size_and_never_repeats() {
    for key_type in [KeyType::P256, KeyType::Ed25519] {
        for len in [3000, 14_001, 64_000] {
            let bytes = sent(ChainShape::web(key_type).padded_to(len));
            assert_eq!(bytes.len(), len);
            let distinct = std::collections::HashSet::<_>::from_iter(bytes.windows(4));
            assert!(distinct.len() > len - 700);
        }
    }
    assert!(sent(ChainShape::web(KeyType::P256).padded_to(100)).len() < 2000);
    let shape = ChainShape::new(KeyType::P256);
    for shape in [shape.padded_to(64_001), shape.timestamps(9)] {
        assert_says(shape.issue(&Profile::server(["localhost"])), "at most");
    }
}

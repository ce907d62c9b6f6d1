//! Our AES-GCM against ring's, which is what the portable back end runs.

use ecc_core::Backend;
use pk_common::{Random as _, SeededRandom};
use tls_suites::cipher::{Algorithm, Key};

fn bytes(rng: &mut SeededRandom, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    match len % 7 {
        0 => bytes.fill(0xff),
        _ => rng.fill(&mut bytes).unwrap(),
    }
    bytes
}

fn key_on(backend: Backend, algorithm: Algorithm, bytes: &[u8]) -> Key {
    let (key, used) = backend.limit(|| Key::new(algorithm, bytes).unwrap());
    assert_eq!(used, backend);
    key
}

#[test]
#[ignore = "needs a CPU with AVX-512 IFMA"]
fn with_ifma_our_kernel_agrees_with_ring_at_every_length() {
    let rng = &mut SeededRandom(1);
    // The long one carries into the counter's third byte.
    let texts = (0..=(1 << 14) + 256)
        .chain([1 << 20 | 77])
        .map(|len| (len % 29, len));
    for (header_len, len) in texts.chain((0..1300).map(|len| (len, len % 37))) {
        for algorithm in [Algorithm::Aes128Gcm, Algorithm::Aes256Gcm] {
            let key = bytes(rng, algorithm.key_len());
            let [ours, theirs] =
                [Backend::Ifma, Backend::Portable].map(|on| key_on(on, algorithm, &key));
            let nonce = bytes(rng, 12).try_into().unwrap();
            let (header, text) = (bytes(rng, header_len), bytes(rng, len));
            let [mut sealed, expected] = [&ours, &theirs].map(|key| {
                // The bytes around the text must stay as they are.
                let mut padded = [&[1][..], &text, &[2; 64]].concat();
                let tag = key.seal(nonce, &header, &mut padded[1..][..len]);
                padded[1 + len..][..16]
                    .iter_mut()
                    .zip(tag)
                    .for_each(|(byte, tag)| *byte ^= 2 ^ tag);
                padded
            });
            assert!(sealed == expected, "{algorithm:?} {header_len} {len}");
            assert_eq!(
                ours.open(nonce, &header, &mut sealed[1..][..len + 16]),
                Some(len)
            );
            assert!(sealed[1..][..len] == text && sealed[1 + len..] == expected[1 + len..]);
        }
    }
}

#[test]
fn any_changed_bit_is_refused_and_leaves_no_plaintext() {
    for algorithm in [
        Algorithm::Aes128Gcm,
        Algorithm::Aes256Gcm,
        Algorithm::ChaCha20Poly1305,
    ] {
        let key = Key::new(algorithm, &[7; 32][..algorithm.key_len()]).unwrap();
        let mut whole = [0x55; 12 + 5 + 300 + 16];
        let tag = key.seal([0x55; 12], &[0x55; 5], &mut whole[17..317]);
        whole[317..].copy_from_slice(&tag);
        for bit in 0..8 * whole.len() {
            let mut changed = whole;
            changed[bit / 8] ^= 1 << (bit % 8);
            let (nonce, rest) = changed.split_first_chunk_mut().unwrap();
            let (header, sealed) = rest.split_at_mut(5);
            assert_eq!(key.open(*nonce, header, sealed), None, "{bit}");
            assert_eq!(sealed[..300], [0; 300]);
        }
        assert_eq!(key.open([0; 12], &[], &mut [0; 15]), None);
        assert!(Key::new(algorithm, &[7; 24]).is_none());
    }
}

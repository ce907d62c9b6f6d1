//! Our hashes, key derivation and packet protection against those of rustls's ring provider.

use pk_common::{Random as _, SeededRandom};
use rustls::crypto::cipher::{InboundOpaqueMessage, OutboundPlainMessage};
use rustls::{
    ContentType, Error, HandshakeKind, ProtocolVersion, Side, SupportedCipherSuite,
    Tls13CipherSuite, quic,
};
use tls_suites::catalogue::{KeyType, Version};
use tls_suites::default_provider;

use crate::support::{Chain, RSA, handshake, ring};

/// Each of our suites, with ring's of the same number.
fn pairs() -> impl Iterator<Item = [SupportedCipherSuite; 2]> {
    let theirs = |ours: SupportedCipherSuite| {
        ring()
            .cipher_suites
            .into_iter()
            .find(|it| it.suite() == ours.suite())
    };
    let ours = default_provider().cipher_suites.into_iter();
    ours.map(move |ours| [ours, theirs(ours).unwrap()])
}

fn tls13_pairs() -> impl Iterator<Item = [&'static Tls13CipherSuite; 2]> {
    pairs().filter_map(|[ours, theirs]| Some([ours.tls13()?, theirs.tls13()?]))
}

fn bytes(rng: &mut SeededRandom, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes).unwrap();
    bytes
}

#[test]
fn every_suite_talks_to_rings_in_both_roles_full_and_resumed() {
    for pair in pairs() {
        let version = Version::from_id(pair[0].version().version.into()).unwrap();
        let is_rsa = format!("{:?}", pair[0]).contains("RSA");
        let chain = Chain::new(if is_rsa { RSA } else { KeyType::P256 });
        let [ours, theirs] = pair.map(|suite| rustls::crypto::CryptoProvider {
            cipher_suites: vec![suite],
            ..ring()
        });
        for (client, server) in [(&ours, &theirs), (&theirs, &ours)] {
            // A provider needs a suite of each version that it is configured for.
            let mut server = server.clone();
            server.cipher_suites.extend(ring().cipher_suites);
            let (client, server) = (
                chain.client(client, version),
                chain.server(&server).unwrap(),
            );
            for kind in [HandshakeKind::Full, HandshakeKind::Resumed] {
                let done = handshake(&client, &server).unwrap();
                assert_eq!(done.handshake_kind(), Some(kind), "{pair:?}");
            }
        }
    }
}

#[test]
fn hkdf_agrees_at_every_length_and_refuses_too_much() {
    let rng = &mut SeededRandom(1);
    for pair in tls13_pairs() {
        let most = 255 * pair[0].common.hash_provider.output_len();
        for len in (0..150).chain([most, most + 1]) {
            let (salt, secret) = (bytes(rng, len % 150), bytes(rng, len % 70));
            let [ours, theirs] = pair.map(|suite| {
                let hkdf = suite.hkdf_provider;
                [None, Some(&salt[..])]
                    .map(|salt| {
                        [
                            hkdf.extract_from_zero_ikm(salt),
                            hkdf.extract_from_secret(salt, &secret),
                        ]
                    })
                    .map(|both| {
                        both.map(|expander| {
                            let (info, mut output) = ([&secret[..], b"label"], vec![0; len]);
                            let output = expander
                                .expand_slice(&info, &mut output)
                                .ok()
                                .map(|()| output);
                            (output, expander.expand_block(&info).as_ref().to_vec())
                        })
                    })
            });
            assert_eq!(ours, theirs, "{len}");
        }
    }
}

#[test]
fn a_record_opens_only_as_it_was_sealed() {
    let rng = &mut SeededRandom(2);
    let key = || [7; 32].into();
    // Only rustls can make a key of 16 bytes.
    for pair in pairs().filter(|[ours, _]| !format!("{ours:?}").contains("AES_128")) {
        let [(_, mut opener), (mut sealer, _)] = pair.map(|suite| match suite {
            SupportedCipherSuite::Tls13(suite) => {
                let (aead, iv) = (suite.aead_alg, || [9; 12].into());
                (aead.encrypter(key(), iv()), aead.decrypter(key(), iv()))
            }
            SupportedCipherSuite::Tls12(suite) => {
                let aead = suite.aead_alg;
                let (iv, extra) = [9; 12].split_at(aead.key_block_shape().fixed_iv_len);
                (aead.encrypter(key(), iv, extra), aead.decrypter(key(), iv))
            }
        });
        let (typ, version) = (ContentType::ApplicationData, ProtocolVersion::TLSv1_2);
        let mut open = |sealed: &[u8], sequence| {
            let mut sealed = sealed.to_vec();
            let record = InboundOpaqueMessage::new(typ, version, &mut sealed);
            opener
                .decrypt(record, sequence)
                .map(|plain| plain.payload.to_vec())
        };
        for len in [0, 1, 17, 1 << 14, (1 << 14) + 1] {
            let (text, sequence) = (bytes(rng, len), rng.word() >> 1);
            let payload = text[..].into();
            let sealed = sealer.encrypt(
                OutboundPlainMessage {
                    typ,
                    version,
                    payload,
                },
                sequence,
            );
            let mut sealed = sealed.unwrap().payload.as_ref().to_vec();
            let expected = (len <= 1 << 14)
                .then_some(text)
                .ok_or(Error::PeerSentOversizedRecord);
            assert_eq!(open(&sealed, sequence), expected);
            assert_eq!(open(&sealed, sequence + 1), Err(Error::DecryptError));
            for at in 0..sealed.len().min(40) {
                assert_eq!(open(&sealed[..at], sequence), Err(Error::DecryptError));
                sealed[at] ^= 1;
                assert_eq!(open(&sealed, sequence), Err(Error::DecryptError));
                sealed[at] ^= 1;
            }
        }
    }
}

#[test]
fn quic_protection_agrees_for_every_first_byte_and_on_any_path() {
    let rng = &mut SeededRandom(3);
    for pair in tls13_pairs() {
        let keys = pair.map(|suite| {
            (suite.quic_suite().unwrap())
                .keys(b"an id", Side::Client, quic::Version::V1)
                .local
        });
        for first in 0..=255 {
            let (sample, number) = (bytes(rng, 16), bytes(rng, 4));
            let [ours, theirs] = keys.each_ref().map(|keys| {
                let (mut byte, mut masked, mut text) = (first, number.clone(), sample.clone());
                keys.header
                    .encrypt_in_place(&sample, &mut byte, &mut masked)
                    .unwrap();
                let header = (byte, masked.clone());
                keys.header
                    .decrypt_in_place(&sample, &mut byte, &mut masked)
                    .unwrap();
                assert_eq!((byte, &masked), (first, &number));
                assert!(
                    keys.header
                        .decrypt_in_place(&sample[1..], &mut byte, &mut masked)
                        .is_err()
                );

                let (packet, path) = (&keys.packet, first.into());
                let tag = packet.encrypt_in_place_for_path(path, 5, &number, &mut text);
                text.extend(tag.unwrap().as_ref());
                let sealed = text.clone();
                assert_eq!(
                    packet
                        .decrypt_in_place_for_path(path, 5, &number, &mut text)
                        .unwrap(),
                    sample
                );
                (
                    header,
                    sealed,
                    packet.confidentiality_limit(),
                    packet.integrity_limit(),
                )
            });
            assert_eq!(ours, theirs);
        }
        assert_eq!(
            pair[0].common.confidentiality_limit,
            pair[1].common.confidentiality_limit
        );
    }
}

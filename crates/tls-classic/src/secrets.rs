//! From the premaster secret to record keys and Finished (RFC 2246 and 5246, sections 5 to 8).

use hmac::digest::Digest;
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use sha1::Sha1;
use tls_suites::catalogue::Version;
use zeroize::Zeroizing;

use crate::record::{Cipher, Keys, Opener, Sealer};
use crate::trace::Side;

pub(crate) const MASTER_LEN: usize = 48;

/// The randoms of the two hellos.
#[derive(Clone, Copy)]
pub(crate) struct Randoms {
    pub(crate) client: [u8; 32],
    pub(crate) server: [u8; 32],
}

#[derive(Clone)]
pub(crate) struct MasterSecret(pub(crate) Zeroizing<[u8; MASTER_LEN]>);

impl MasterSecret {
    pub(crate) fn new(version: Version, premaster: &[u8], randoms: &Randoms) -> Self {
        let seed = [&b"master secret"[..], &randoms.client, &randoms.server];
        Self::derive(version, premaster, &seed)
    }

    /// RFC 7627. `transcript` ends with the ClientKeyExchange.
    pub(crate) fn extended(version: Version, premaster: &[u8], transcript: &[u8]) -> Self {
        let hash = transcript_hash(version, transcript);
        Self::derive(version, premaster, &[b"extended master secret", &hash])
    }

    /// The record protection of `side`.
    pub(crate) fn protection(
        &self,
        version: Version,
        cipher: Cipher,
        randoms: &Randoms,
        side: Side,
    ) -> (Sealer, Opener) {
        let lengths = cipher.key_lengths();
        let mut block = Zeroizing::new(vec![0; 2 * lengths.iter().sum::<usize>()]);
        let seed = [&b"key expansion"[..], &randoms.server, &randoms.client];
        prf(version, &*self.0, &seed, &mut block);

        let mut rest = &block[..];
        let [mac, key, iv] = lengths.map(|len| {
            let pair;
            (pair, rest) = rest.split_at(2 * len);
            let (client, server) = pair.split_at(len);
            match side {
                Side::Client => [client, server],
                Side::Server => [server, client],
            }
        });
        let [ours, theirs] = [0, 1].map(|owner| Keys {
            mac: mac[owner],
            key: key[owner],
            iv: iv[owner],
        });
        (
            Sealer::new(cipher, version, &ours),
            Opener::new(cipher, version, &theirs),
        )
    }

    /// The body of the Finished that `sender` sends after `transcript`.
    pub(crate) fn finished(&self, version: Version, sender: Side, transcript: &[u8]) -> [u8; 12] {
        let label = match sender {
            Side::Client => b"client finished",
            Side::Server => b"server finished",
        };
        let hash = transcript_hash(version, transcript);
        let mut verify_data = [0; 12];
        prf(version, &*self.0, &[label, &hash], &mut verify_data);
        verify_data
    }

    fn derive(version: Version, premaster: &[u8], seed: &[&[u8]]) -> Self {
        let mut master = Zeroizing::new([0; MASTER_LEN]);
        prf(version, premaster, seed, &mut *master);
        Self(master)
    }
}

/// The joint hash of the versions before 1.2.
pub(crate) fn md5_sha1(message: &[u8]) -> Vec<u8> {
    [&Md5::digest(message)[..], &Sha1::digest(message)].concat()
}

fn transcript_hash(version: Version, transcript: &[u8]) -> Vec<u8> {
    if version == Version::Tls12 {
        ecc_core::SHA256.digest(&[transcript]).to_vec()
    } else {
        md5_sha1(transcript)
    }
}

/// Fills `out`, which holds zeros. The label is the first part of `seed`.
fn prf(version: Version, secret: &[u8], seed: &[&[u8]], out: &mut [u8]) {
    let seed = seed.concat();
    if version == Version::Tls12 {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret);
        expand(&seed, out, |first, second| {
            let mut mac = ring::hmac::Context::with_key(&key);
            mac.update(first);
            mac.update(second);
            ecc_core::Digest::new(mac.sign().as_ref())
        });
    } else {
        // The halves of a secret of odd length share its middle byte.
        let half = secret.len().div_ceil(2);
        expand_with::<Hmac<Md5>>(&secret[..half], &seed, out);
        expand_with::<Hmac<Sha1>>(&secret[secret.len() - half..], &seed, out);
    }
}

fn expand_with<M: Mac + KeyInit + Clone>(secret: &[u8], seed: &[u8], out: &mut [u8]) {
    let keyed = M::new_from_slice(secret).expect("HMAC takes any key");
    expand(seed, out, |first, second| {
        let mac = keyed.clone().chain_update(first).chain_update(second);
        ecc_core::Digest::new(mac.finalize().as_bytes())
    });
}

/// XORs P_hash into `out`. `mac` authenticates the concatenation of its arguments.
fn expand(seed: &[u8], out: &mut [u8], mac: impl Fn(&[u8], &[u8]) -> ecc_core::Digest) {
    let mut link = mac(seed, &[]);
    for (index, chunk) in out.chunks_mut(link.len()).enumerate() {
        if index > 0 {
            link = mac(&link, &[]);
        }
        let block = mac(&link, seed);
        chunk
            .iter_mut()
            .zip(&*block)
            .for_each(|(out, byte)| *out ^= byte);
    }
}

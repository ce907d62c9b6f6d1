//! SHA-256 and SHA-384 as transcript hash, HMAC and HKDF (RFC 5869).

use std::sync::OnceLock;

use ring::{digest, hmac};
use rustls::crypto::hash::{Context, Hash, HashAlgorithm, Output};
use rustls::crypto::hmac::{Hmac, Key, Tag};
use rustls::crypto::tls12::PrfUsingHmac;
use rustls::crypto::tls13::{Hkdf, HkdfExpander, OkmBlock, OutputLengthError};
use subtle::ConstantTimeEq as _;

use crate::wiped::Wiped;

static SHA256_STATE: OnceLock<Constants> = OnceLock::new();
static SHA384_STATE: OnceLock<Constants> = OnceLock::new();
pub(super) static SHA256: Sha2 = Sha2(&hmac::HMAC_SHA256, HashAlgorithm::SHA256, &SHA256_STATE);
pub(super) static SHA384: Sha2 = Sha2(&hmac::HMAC_SHA384, HashAlgorithm::SHA384, &SHA384_STATE);
pub(super) static PRF_SHA256: PrfUsingHmac<'_> = PrfUsingHmac(&SHA256);
pub(super) static PRF_SHA384: PrfUsingHmac<'_> = PrfUsingHmac(&SHA384);

pub(super) struct Sha2(
    &'static hmac::Algorithm,
    HashAlgorithm,
    &'static OnceLock<Constants>,
);

impl Sha2 {
    fn digest(&self) -> &'static digest::Algorithm {
        self.0.digest_algorithm()
    }

    fn constants(&self) -> &'static Constants {
        self.2.get_or_init(|| Constants::new(*self.0))
    }

    fn key(&self, bytes: &[u8]) -> Prepared {
        let key = hmac::Key::new(*self.0, bytes);
        Prepared(Wiped::new(key, &self.constants().no_salt))
    }
}

impl Hash for Sha2 {
    fn start(&self) -> Box<dyn Context> {
        Box::new(Transcript(digest::Context::new(self.digest())))
    }

    fn hash(&self, data: &[u8]) -> Output {
        // The key schedule asks for this before each of its stages.
        match data {
            [] => Output::new(self.constants().of_nothing.as_ref()),
            _ => Output::new(digest::digest(self.digest(), data).as_ref()),
        }
    }

    fn output_len(&self) -> usize {
        self.digest().output_len()
    }

    fn algorithm(&self) -> HashAlgorithm {
        self.1
    }
}

impl Hmac for Sha2 {
    fn with_key(&self, key: &[u8]) -> Box<dyn Key> {
        Box::new(self.key(key))
    }

    fn hash_output_len(&self) -> usize {
        self.output_len()
    }
}

impl Hkdf for Sha2 {
    fn extract_from_zero_ikm(&self, salt: Option<&[u8]>) -> Box<dyn HkdfExpander> {
        match salt {
            None => Box::new(self.constants()),
            Some(_) => self.extract_from_secret(salt, &ZEROS[..self.output_len()]),
        }
    }

    fn extract_from_secret(&self, salt: Option<&[u8]>, secret: &[u8]) -> Box<dyn HkdfExpander> {
        let constants = self.constants();
        let extracted = match salt {
            None => hmac::sign(&constants.no_salt, secret),
            // This tells only whether the session is resumed, which the hellos say in the clear.
            Some(salt) if salt.ct_eq(constants.derived.as_ref()).into() => {
                hmac::sign(&constants.derived_salt, secret)
            }
            Some(salt) => hmac::sign(&self.key(salt).0, secret),
        };
        Box::new(self.key(extracted.as_ref()))
    }

    fn expander_for_okm(&self, okm: &OkmBlock) -> Box<dyn HkdfExpander> {
        Box::new(self.key(okm.as_ref()))
    }

    fn hmac_sign(&self, key: &OkmBlock, message: &[u8]) -> Tag {
        self.key(key.as_ref()).sign(&[message])
    }
}

const ZEROS: [u8; 64] = [0; 64];

struct Transcript(digest::Context);

impl Context for Transcript {
    fn fork_finish(&self) -> Output {
        Output::new(self.0.clone().finish().as_ref())
    }

    fn fork(&self) -> Box<dyn Context> {
        Box::new(Self(self.0.clone()))
    }

    fn finish(self: Box<Self>) -> Output {
        Output::new(self.0.finish().as_ref())
    }

    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }
}

/// An HMAC key with both of its pads hashed, so that each use costs two compressions and not four.
struct Prepared(Wiped<hmac::Key>);

impl Key for Prepared {
    fn sign_concat(&self, first: &[u8], middle: &[&[u8]], last: &[u8]) -> Tag {
        Tag::new(sign(&self.0, first, middle, last).as_ref())
    }

    fn tag_len(&self) -> usize {
        output_len(&self.0)
    }
}

impl HkdfExpander for Prepared {
    fn expand_slice(&self, info: &[&[u8]], output: &mut [u8]) -> Result<(), OutputLengthError> {
        expand(&self.0, info, output)
    }

    fn expand_block(&self, info: &[&[u8]]) -> OkmBlock {
        OkmBlock::new(sign(&self.0, &[], info, &[1]).as_ref())
    }

    fn hash_len(&self) -> usize {
        output_len(&self.0)
    }
}

/// The start of the key schedule (RFC 8446, section 7.1), which is public and the same for every
/// handshake with no pre-shared key. As an expander, it is the early secret.
struct Constants {
    of_nothing: digest::Digest,
    no_salt: hmac::Key,
    early_secret: hmac::Key,
    derived_label: Vec<u8>,
    derived: hmac::Tag,
    derived_salt: hmac::Key,
}

impl Constants {
    fn new(algorithm: hmac::Algorithm) -> Self {
        let of_nothing = digest::digest(algorithm.digest_algorithm(), &[]);
        let len = of_nothing.as_ref().len();
        let no_salt = hmac::Key::new(algorithm, &[]);
        let early_secret = hmac::Key::new(algorithm, hmac::sign(&no_salt, &ZEROS[..len]).as_ref());
        let label = [
            &[0, len as u8][..],
            b"\x0dtls13 derived",
            &[len as u8],
            of_nothing.as_ref(),
        ];
        let derived = sign(&early_secret, &[], &label, &[1]);
        Self {
            derived_label: label.concat(),
            derived_salt: hmac::Key::new(algorithm, derived.as_ref()),
            of_nothing,
            no_salt,
            early_secret,
            derived,
        }
    }
}

impl HkdfExpander for &Constants {
    fn expand_slice(&self, info: &[&[u8]], output: &mut [u8]) -> Result<(), OutputLengthError> {
        expand(&self.early_secret, info, output)
    }

    fn expand_block(&self, info: &[&[u8]]) -> OkmBlock {
        let rest = (info.iter()).try_fold(&self.derived_label[..], |rest, part| {
            rest.strip_prefix(*part)
        });
        match rest {
            Some([]) => OkmBlock::new(self.derived.as_ref()),
            _ => OkmBlock::new(sign(&self.early_secret, &[], info, &[1]).as_ref()),
        }
    }

    fn hash_len(&self) -> usize {
        output_len(&self.early_secret)
    }
}

fn expand(key: &hmac::Key, info: &[&[u8]], output: &mut [u8]) -> Result<(), OutputLengthError> {
    let mut previous: &[u8] = &[];
    for (index, block) in output.chunks_mut(output_len(key)).enumerate() {
        let counter = u8::try_from(index + 1).map_err(|_| OutputLengthError)?;
        block.copy_from_slice(&sign(key, previous, info, &[counter]).as_ref()[..block.len()]);
        previous = block;
    }
    Ok(())
}

fn sign(key: &hmac::Key, first: &[u8], middle: &[&[u8]], last: &[u8]) -> hmac::Tag {
    let mut context = hmac::Context::with_key(key);
    context.update(first);
    middle.iter().for_each(|part| context.update(part));
    context.update(last);
    context.sign()
}

fn output_len(key: &hmac::Key) -> usize {
    key.algorithm().digest_algorithm().output_len()
}

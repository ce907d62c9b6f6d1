//! Private keys and the private operation.

use alloc::vec::Vec;
use core::fmt;

use der::Decode;
use der::asn1::AnyRef;
use limbs::bignum::{Divisor, Factor, Modulus, Natural, Power, pow_each};
use limbs::registers::Scrub;
use limbs::words;
use pkcs1::RsaPrivateKeyRef;
use zeroize::Zeroizing;

use super::blinding::{Blinding, Blindings};
use super::public::without_parameters;
use super::{ALGORITHM, PublicKey};
use crate::encoding::{integer, read_below, read_nonzero, to_der};
use crate::error::require;
use crate::{Error, Random};

const MIN_PRIME_BITS: usize = 256;

/// An RSA private key, which signs and decrypts. Threads can share one without waiting.
///
/// Loading checks that all the numbers of the key agree and that its factors pass a Fermat test.
///
/// ```
/// use rsa_core::{OsRandom, PrivateKey};
///
/// let key = PrivateKey::generate(2048, &mut OsRandom)?;
/// let loaded = PrivateKey::from_pkcs8_der(&key.to_pkcs8_der())?;
/// assert_eq!(loaded.public_key(), key.public_key());
/// # Ok::<(), rsa_core::Error>(())
/// ```
#[derive(Clone)]
pub struct PrivateKey {
    pub(super) public: PublicKey,
    pub(super) d: Natural,
    /// p and q.
    primes: [Modulus; 2],
    /// d mod (p - 1) and d mod (q - 1).
    exponents: [Natural; 2],
    /// 1 / q mod p.
    coefficient: Factor,
    blindings: Blindings,
}

impl PrivateKey {
    /// From the big-endian modulus, exponents and primes. The primes may come in either order.
    pub fn from_components(
        n: &[u8],
        e: &[u8],
        d: &[u8],
        p: &[u8],
        q: &[u8],
    ) -> Result<Self, Error> {
        let public = PublicKey::from_components(n, e)?;
        let too_large = Error::InvalidKey("the private exponent is not below the modulus");
        let d = read_below(d, public.n.value(), too_large)?;
        let read_prime = |bytes| {
            let prime = read_nonzero(bytes, public.n.value(), NOT_FACTORS)?;
            Modulus::new(&prime).ok_or(NOT_FACTORS)
        };
        let primes = [read_prime(p)?, read_prime(q)?];
        Self::assemble(public, d, primes)
    }

    /// Reads a PKCS#1 `RSAPrivateKey`, the contents of `BEGIN RSA PRIVATE KEY`.
    pub fn from_pkcs1_der(der: &[u8]) -> Result<Self, Error> {
        let _scrub = Scrub;
        let stored = RsaPrivateKeyRef::from_der(der);
        let stored = stored.map_err(|_| Error::Encoding("PKCS#1 RSA private key"))?;
        if stored.other_prime_infos.is_some() {
            return Err(Error::InvalidKey("only keys of two primes are supported"));
        }
        let key = Self::from_components(
            stored.modulus.as_bytes(),
            stored.public_exponent.as_bytes(),
            stored.private_exponent.as_bytes(),
            stored.prime1.as_bytes(),
            stored.prime2.as_bytes(),
        )?;
        let mismatch = Error::InvalidKey("a CRT value does not match the rest of the key");
        let stored = [stored.exponent1, stored.exponent2, stored.coefficient];
        for (stored, derived) in stored.iter().zip(key.crt_values()) {
            let stored = read_below(stored.as_bytes(), key.public.n.value(), mismatch)?;
            require(words::equal(&stored, &derived), mismatch)?;
        }
        Ok(key)
    }

    /// Reads a PKCS#8 `PrivateKeyInfo`, the contents of `BEGIN PRIVATE KEY`.
    pub fn from_pkcs8_der(der: &[u8]) -> Result<Self, Error> {
        Self::from_pkcs1_der(without_parameters(ALGORITHM.unwrap_pkcs8(der)?)?)
    }

    /// Writes a PKCS#1 `RSAPrivateKey`.
    pub fn to_pkcs1_der(&self) -> Zeroizing<Vec<u8>> {
        let _scrub = Scrub;
        let (version, e) = (Natural::zero(1), Natural::resized(&[self.public.e], 1));
        let [p, q] = self.primes.each_ref().map(Modulus::value);
        let [dp, dq, coefficient] = &self.crt_values();
        let n = self.public.n.value();
        let fields = [&version, n, &e, &self.d, p, q, dp, dq, coefficient];
        let fields = fields.map(|field| field.to_be_bytes(8 * field.len()));
        to_der(&fields.each_ref().map(|field| integer(field))).into()
    }

    /// Writes an unencrypted PKCS#8 `PrivateKeyInfo`.
    pub fn to_pkcs8_der(&self) -> Zeroizing<Vec<u8>> {
        let _scrub = Scrub;
        ALGORITHM.wrap_pkcs8(AnyRef::NULL, &self.to_pkcs1_der())
    }

    /// The public half.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// Checks the numbers against each other, and derives the rest.
    pub(super) fn assemble(
        public: PublicKey,
        d: Natural,
        primes: [Modulus; 2],
    ) -> Result<Self, Error> {
        let _scrub = Scrub;
        let [p, q] = primes.each_ref().map(Modulus::value);
        require(words::equal(&p.times(q), public.n.value()), NOT_FACTORS)?;
        if primes.iter().any(|prime| prime.bits() < MIN_PRIME_BITS) {
            return Err(Error::InvalidKey("a prime has under 256 bits"));
        }
        let exponents = [
            crt_exponent(&d, public.e, p)?,
            crt_exponent(&d, public.e, q)?,
        ];
        // Inverting by Fermat's little theorem tests each prime, with the other as the base.
        let inverses = invert_mod_each(&primes, [q, p]);
        for ((prime, inverse), other) in primes.iter().zip(&inverses).zip([q, p]) {
            let composite = Error::InvalidKey("the factors are not two distinct primes");
            require(words::equal(&prime.mul(inverse, other), &[1]), composite)?;
        }
        Ok(Self {
            coefficient: primes[0].factor(&inverses[0]),
            public,
            d,
            primes,
            exponents,
            blindings: Blindings::default(),
        })
    }

    /// RSADP and RSASP1 of a number below the modulus, as bytes.
    pub(super) fn apply(
        &self,
        input: Natural,
        rng: &mut dyn Random,
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        let _scrub = Scrub;
        let blinded = self.blind(input, rng)?;
        self.unblind(
            &blinded,
            &pow_each(&self.halves(&blinded), self.prime_bits()),
        )
    }

    /// [`Self::apply`] for several numbers side by side. An error stays in its place.
    pub(super) fn apply_each(
        &self,
        inputs: Vec<Result<Natural, Error>>,
        rng: &mut dyn Random,
    ) -> Vec<Result<Zeroizing<Vec<u8>>, Error>> {
        let _scrub = Scrub;
        let blinded = Vec::from_iter(inputs.into_iter().map(|input| self.blind(input?, rng)));
        let powers = Vec::from_iter(blinded.iter().flatten().flat_map(|one| self.halves(one)));
        let roots = pow_each(&powers, self.prime_bits());
        let mut roots = roots.chunks(2);
        (blinded.into_iter())
            .map(|one| self.unblind(&one?, roots.next().ok_or(Error::Fault)?))
            .collect()
    }

    fn blind(&self, input: Natural, rng: &mut dyn Random) -> Result<Blinded, Error> {
        let Blinding { before, after, .. } =
            self.blindings.next(&self.primes, self.public.e, rng)?;
        Ok(Blinded {
            residues: [0, 1].map(|i| self.primes[i].mul_by(&input, &before[i])),
            after,
            input,
        })
    }

    fn halves<'a>(&'a self, blinded: &'a Blinded) -> [Power<'a>; 2] {
        [0, 1].map(|i| Power {
            modulus: &self.primes[i],
            base: &blinded.residues[i],
            exponent: &self.exponents[i],
        })
    }

    fn prime_bits(&self) -> usize {
        self.primes[0].bits().max(self.primes[1].bits())
    }

    fn unblind(&self, blinded: &Blinded, roots: &[Natural]) -> Result<Zeroizing<Vec<u8>>, Error> {
        let [p, q] = &self.primes;
        let [mod_p, mod_q] = [0, 1].map(|i| self.primes[i].mul_by(&roots[i], &blinded.after[i]));

        // Garner's formula (RFC 8017, 5.1.2).
        let multiple = p.mul_by(&p.sub(&mod_p, &mod_q), &self.coefficient);
        let output = multiple.times(q.value()).wrapping_add(&mod_q);

        // A result that is wrong modulo only one prime would give that prime away.
        require(
            words::equal(&self.public.apply(&output), &blinded.input),
            Error::Fault,
        )?;
        Ok(output.to_be_bytes(self.public.modulus_len()))
    }

    fn crt_values(&self) -> [Natural; 3] {
        let [dp, dq] = self.exponents.clone();
        [dp, dq, self.primes[0].mul_by(&[1], &self.coefficient)]
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("PrivateKey"))
            .field("public", &self.public)
            .finish_non_exhaustive()
    }
}

/// A private operation that awaits its two exponentiations.
struct Blinded {
    input: Natural,
    residues: [Natural; 2],
    after: [Factor; 2],
}

const NOT_FACTORS: Error = Error::InvalidKey("the primes do not multiply to the modulus");

/// `d mod (prime - 1)`, which must be the inverse of `e`.
fn crt_exponent(d: &[u64], e: u64, prime: &Natural) -> Result<Natural, Error> {
    let mismatch = Error::InvalidKey("the private exponent does not match the public one");
    let order = Divisor::new(&prime.wrapping_sub(&[1])).ok_or(mismatch)?;
    let exponent = order.remainder(d);
    require(
        words::equal(&order.remainder(&exponent.times(&[e])), &[1]),
        mismatch,
    )?;
    Ok(exponent)
}

/// The inverse of each value modulo its prime.
pub(super) fn invert_mod_each(primes: &[Modulus; 2], values: [&[u64]; 2]) -> Vec<Natural> {
    let exponents = primes.each_ref().map(|p| p.value().wrapping_sub(&[2]));
    let powers = [0, 1].map(|i| Power {
        modulus: &primes[i],
        base: values[i],
        exponent: &exponents[i],
    });
    pow_each(&powers, primes[0].bits().max(primes[1].bits()))
}

#[cfg(test)]
mod tests {
    use pk_common::SeededRandom;

    use super::*;

    #[test]
    fn a_fault_in_either_half_is_caught() {
        let rng = &mut SeededRandom(1);
        let key = PrivateKey::generate(1024, rng).unwrap();
        let input = Natural::resized(&[2], 16);
        assert!(key.apply(input.clone(), rng).is_ok());
        for half in 0..2 {
            let mut faulty = key.clone();
            faulty.exponents[half][3] ^= 1;
            assert_eq!(faulty.apply(input.clone(), rng), Err(Error::Fault));
        }
    }
}

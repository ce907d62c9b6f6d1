//! What Diffie-Hellman and DSA share: a generator modulo a prime, and checks of membership.

use core::sync::atomic::{AtomicUsize, Ordering};

use limbs::bignum::{Comb, Modulus, Natural};
use limbs::ct::Mask;
use limbs::words;
use spin::Once;

use crate::Error;
use crate::encoding::read_below;
use crate::error::require;

pub(crate) const EVEN_MODULUS: Error = Error::InvalidParameters("p is even");
pub(crate) const BAD_GENERATOR: Error =
    Error::InvalidParameters("g is not from 2 to p - 2, or does not have order q");
pub(crate) const BAD_PUBLIC_VALUE: Error =
    Error::InvalidKey("the public value is out of range or outside the group");
pub(crate) const BAD_EXPONENT: Error = Error::InvalidKey("the secret is not from 1 to q - 1");

const MIN_ORDER_BITS: usize = 160;

/// A table costs about one power, which would be wasted on a peer's group that is used once.
const USES_BEFORE_TABLE: usize = 2;

/// A generator, which is raised to many powers.
pub(crate) struct Generator {
    p: Modulus,
    g: Natural,
    exponent_bits: usize,
    /// A table for each layout, and the number of powers taken without it.
    combs: [(Once<Comb>, AtomicUsize); Comb::LAYOUTS],
}

impl Generator {
    /// `exponent_bits` is the usual length of an exponent.
    pub(crate) fn new(p: Modulus, g: Natural, exponent_bits: usize) -> Self {
        Self {
            p,
            g,
            exponent_bits,
            combs: Default::default(),
        }
    }

    pub(crate) fn modulus(&self) -> &Modulus {
        &self.p
    }

    pub(crate) fn value(&self) -> &Natural {
        &self.g
    }

    pub(crate) fn exponent_bits(&self) -> usize {
        self.exponent_bits
    }

    /// `g ^ exponent mod p`, for a secret exponent of at most `bits` bits.
    pub(crate) fn pow(&self, exponent: &[u64], bits: usize) -> Natural {
        let by_table = (bits <= self.exponent_bits).then(|| self.comb()?.pow(&self.p, exponent));
        (by_table.flatten()).unwrap_or_else(|| self.p.pow(&self.g, exponent, bits))
    }

    /// Exactly one caller builds the table, and the others do without rather than wait for it.
    fn comb(&self) -> Option<&Comb> {
        let (comb, misses) = &self.combs[Comb::layout(&self.p)];
        if !comb.is_completed() && misses.fetch_add(1, Ordering::Relaxed) == USES_BEFORE_TABLE {
            comb.call_once(|| Comb::new(&self.p, &self.g, self.exponent_bits));
        }
        comb.get()
    }
}

/// Reads a number from 2 to `p - 2`.
pub(crate) fn read_element(bytes: &[u8], p: &Modulus, otherwise: Error) -> Result<Natural, Error> {
    let element = read_below(bytes, p.value(), otherwise)?;
    require(is_nontrivial(&element, p), otherwise)?;
    Ok(element)
}

/// Whether a residue is other than 0, 1 and -1.
pub(crate) fn is_nontrivial(element: &[u64], p: &Modulus) -> Mask {
    words::less(&[1], element) & words::less(element, &p.value().wrapping_sub(&[1]))
}

/// Reads the order of `g`, and checks that it is that.
pub(crate) fn read_order(bytes: &[u8], p: &Modulus, g: &[u64]) -> Result<Modulus, Error> {
    let bad = Error::InvalidParameters("q is not an odd factor of p - 1 with 160 bits or more");
    let q = Modulus::new(&read_below(bytes, p.value(), bad)?);
    let q = q.filter(|q| q.bits() >= MIN_ORDER_BITS).ok_or(bad)?;
    require(words::equal(&q.reduce(p.value()), &[1]), bad)?;
    check_order(g, q.value(), p, BAD_GENERATOR)?;
    Ok(q)
}

/// Checks that `element ^ q` is 1.
pub(crate) fn check_order(
    element: &[u64],
    q: &Natural,
    p: &Modulus,
    otherwise: Error,
) -> Result<(), Error> {
    require(
        words::equal(&p.pow(element, q, q.bits_vartime()), &[1]),
        otherwise,
    )
}

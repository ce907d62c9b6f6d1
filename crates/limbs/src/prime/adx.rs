//! The MULX/ADX kernels: a set for each prime with a special shape, and one for each size.

use super::{Arithmetic, Field, Job, PrimeField};
use crate::cpu::Adx;
use crate::modulus::Modulus;
use crate::words;

#[rustfmt::skip]
#[path = "generated"]
mod generated {
    pub(super) mod any3;
    pub(super) mod any4;
    pub(super) mod any6;
    pub(super) mod any9;
    pub(super) mod p256;
    pub(super) mod p384;
    pub(super) mod p521;
    pub(super) mod secp160r1;
    pub(super) mod secp192r1;
    pub(super) mod secp224r1;
    pub(super) mod secp256k1;
}

pub(super) fn run<J: Job>(adx: Adx, field: &PrimeField, job: J) -> J::Output {
    let modulus = &field.modulus;
    let is = |prime: &[u64]| field.named && *modulus.value() == words::resize(prime);
    match modulus.word_len() {
        3 if is(&generated::secp160r1::PRIME) => job.run(P160(adx)),
        3 if is(&generated::secp192r1::PRIME) => job.run(P192(adx)),
        3 => job.run(Any3(adx, modulus)),
        4 if is(&generated::p256::PRIME) => job.run(P256(adx)),
        4 if is(&generated::secp224r1::PRIME) => job.run(P224(adx)),
        4 if is(&generated::secp256k1::PRIME) => job.run(K256(adx)),
        4 => job.run(Any4(adx, modulus)),
        6 if is(&generated::p384::PRIME) => job.run(P384(adx)),
        6 => job.run(Any6(adx, modulus)),
        _ if is(&generated::p521::PRIME) => job.run(P521(adx)),
        _ => job.run(Any9(adx, modulus)),
    }
}

/// Implements `Arithmetic` by calling `module`, with the given fields of `self` as first arguments.
macro_rules! arithmetic {
    ($name:ty, $module:ident, $len:expr, $($context:tt),*) => {
        impl Arithmetic for $name {
            type Repr = [u64; $len];

            #[inline(always)]
            fn mul(self, a: &Self::Repr, b: &Self::Repr) -> Self::Repr {
                generated::$module::mul($(self.$context),*, a, b)
            }

            #[inline(always)]
            fn square(self, a: &Self::Repr) -> Self::Repr {
                generated::$module::square($(self.$context),*, a)
            }

            #[inline(always)]
            fn add(self, a: &Self::Repr, b: &Self::Repr) -> Self::Repr {
                generated::$module::add($(self.$context),*, a, b)
            }

            #[inline(always)]
            fn sub(self, a: &Self::Repr, b: &Self::Repr) -> Self::Repr {
                generated::$module::sub($(self.$context),*, a, b)
            }

            #[inline(always)]
            fn half(self, a: &Self::Repr) -> Self::Repr {
                generated::$module::half($(self.$context),*, a)
            }
        }
    };
}

macro_rules! special_fields {
    ($($name:ident $module:ident $($flag:ident)*),*) => {$(
        #[derive(Clone, Copy)]
        struct $name(Adx);

        arithmetic!($name, $module, generated::$module::PRIME.len(), 0);

        impl Field for $name {
            $(const $flag: bool = true;)*

            #[inline(always)]
            fn modulus(&self) -> &Modulus {
                use generated::$module::PRIME;
                const { &Modulus::new(words::resize(&PRIME), PRIME.len()) }
            }

            #[inline(always)]
            fn adx(self) -> Option<Adx> {
                Some(self.0)
            }
        }
    )*};
}
special_fields!(
    P160 secp160r1 IS_LAZY IS_PLAIN,
    P192 secp192r1,
    P224 secp224r1 HAS_LANES,
    P256 p256 HAS_LANES HAS_BATCHES,
    K256 secp256k1,
    P384 p384 HAS_LANES HAS_BATCHES,
    P521 p521
);

macro_rules! sized_fields {
    ($($name:ident $module:ident $len:literal),*) => {$(
        #[derive(Clone, Copy)]
        struct $name<'m>(Adx, &'m Modulus);

        arithmetic!($name<'_>, $module, $len, 0, 1);

        impl Field for $name<'_> {
            #[inline(always)]
            fn modulus(&self) -> &Modulus {
                self.1
            }

            #[inline(always)]
            fn adx(self) -> Option<Adx> {
                Some(self.0)
            }
        }
    )*};
}
sized_fields!(Any3 any3 3, Any4 any4 4, Any6 any6 6, Any9 any9 9);

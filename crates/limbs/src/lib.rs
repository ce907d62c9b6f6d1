//! Constant-time word arithmetic and the CPU kernels under `ecc-core`, `rsa-core` and `pq-core`.
//!
//! This crate is the inside of those three. Its modules are hidden from the documentation because
//! they change whenever a faster method turns up; depend on the cores instead.
//!
//! # Constant time
//! Lengths and bit sizes are public; values are not. No value steers a branch or an address,
//! except in functions whose name ends in `_vartime` and through [`ct::Mask::declassify`].
//!
//! # Safety
//! All of the workspace's `unsafe` is here, and it is of two kinds. Instructions beyond the
//! baseline run only behind a token from [`cpu`], which proves that the CPU has them. Assembly and
//! vector loads touch only memory whose length the safe wrapper's types or checks establish.

#![no_std]
#![allow(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

/// Repeats a block for each index, since the optimiser gives up on unrolling loops this large.
///
/// With `const`, the index is a constant, and only those below the bound are compiled.
macro_rules! unroll {
    ($index:ident in [$($value:literal)*] $body:block) => {$({
        let $index: usize = $value;
        $body
    })*};
    (const $index:ident < $bound:expr, $body:block) => {
        unroll!(const $index < $bound, [0 1 2 3 4 5 6 7 8] $body)
    };
    (const $index:ident < $bound:expr, [$($value:literal)*] $body:block) => {$({
        const $index: usize = $value;
        if const { $index < $bound } $body
    })*};
}

#[doc(hidden)]
pub mod bignum;
#[doc(hidden)]
pub mod cpu;
#[doc(hidden)]
pub mod ct;
#[doc(hidden)]
pub mod curve25519;
#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
pub mod gcm;
#[doc(hidden)]
pub mod gf2m;
#[doc(hidden)]
pub mod invert;
#[doc(hidden)]
pub mod lattice;
#[doc(hidden)]
pub mod modulus;
#[doc(hidden)]
pub mod prime;
#[doc(hidden)]
pub mod registers;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod tuning;
#[cfg(feature = "valgrind")]
#[doc(hidden)]
pub mod valgrind;
#[doc(hidden)]
pub mod words;

mod column;
#[cfg(test)]
mod oracle;
#[cfg(target_arch = "x86_64")]
mod vector;

//! SHA-3 and SHAKE (FIPS 202), for up to four unrelated inputs at a time.

use core::{array, slice};

use limbs::lattice::Kernels;
use limbs::lattice::keccak::{self, State};

#[derive(Clone, Copy)]
pub(crate) struct Function {
    rate: usize,
    /// The bits that set the function apart, and the first of the padding.
    suffix: u8,
}

pub(crate) const SHA3_256: Function = Function::new(256, 0x06);
pub(crate) const SHA3_512: Function = Function::new(512, 0x06);
pub(crate) const SHAKE128: Function = Function::new(128, 0x1f);
pub(crate) const SHAKE256: Function = Function::new(256, 0x1f);

impl Function {
    const fn new(strength: usize, suffix: u8) -> Self {
        let rate = 200 - strength / 4;
        Self { rate, suffix }
    }

    /// This function of up to three parts, one after the other.
    pub(crate) fn of<const N: usize>(self, parts: [&[u8]; N]) -> Job<'_> {
        const { assert!(N <= 3) };
        Job {
            function: self,
            parts: array::from_fn(|i| parts.get(i).copied().unwrap_or_default()),
        }
    }
}

/// The low byte of a public number, as a part of a job.
pub(crate) fn byte(number: usize) -> &'static [u8] {
    static BYTES: [u8; 256] = {
        let (mut bytes, mut i) = ([0; 256], 0);
        while i < 256 {
            (bytes[i], i) = (i as u8, i + 1);
        }
        bytes
    };
    slice::from_ref(&BYTES[number % 256])
}

/// A function, and the input that it has yet to absorb.
pub(crate) struct Job<'a> {
    function: Function,
    parts: [&'a [u8]; 3],
}

impl Job<'_> {
    pub(crate) fn write(self, kernels: Kernels, out: &mut [u8]) {
        write_each(kernels, &mut [self].into_iter(), out.len(), out);
    }

    /// Absorbs one block, and says whether it was the last.
    fn absorb(&mut self, state: &mut State) -> bool {
        let (block, mut at) = (&mut state[..self.function.rate], 0);
        for part in &mut self.parts {
            let (now, later) = part.split_at(part.len().min(block.len() - at));
            (block[at..].iter_mut().zip(now)).for_each(|(state, input)| *state ^= input);
            (*part, at) = (later, at + now.len());
        }
        let is_last = at < block.len();
        if is_last {
            block[at] ^= self.function.suffix;
            block[block.len() - 1] ^= 0x80;
        }
        is_last
    }
}

pub(crate) type Jobs<'a, 'b> = &'a mut dyn Iterator<Item = Job<'b>>;

/// Is given a job's number, a counter of its own that starts at 0, and its next block of output.
/// Says whether the job is done.
pub(crate) type Reader<'a> = &'a mut dyn FnMut(usize, &mut usize, &[u8]) -> bool;

/// Runs the jobs in four lanes. A lane takes the next job as soon as it is free, so that one long
/// input can be hashed beside many short streams.
pub(crate) fn run(kernels: Kernels, jobs: Jobs<'_, '_>, read: Reader<'_>) {
    struct Lane<'a> {
        number: usize,
        job: Job<'a>,
        is_absorbed: bool,
        counter: usize,
    }
    let mut waiting = jobs.enumerate().fuse().map(|(number, job)| Lane {
        number,
        job,
        is_absorbed: false,
        counter: 0,
    });
    let mut states: [State; 4] = Default::default();
    let mut lanes: [_; 4] = array::from_fn(|_| waiting.next());
    while lanes.iter().any(Option::is_some) {
        for (lane, state) in lanes.iter_mut().zip(&mut states) {
            if let Some(lane) = lane {
                lane.is_absorbed = lane.is_absorbed || lane.job.absorb(state);
            }
        }
        keccak::permute(kernels, &mut states, lanes.each_ref().map(Option::is_some));
        for (slot, state) in lanes.iter_mut().zip(&mut states) {
            if let Some(lane) = slot
                && lane.is_absorbed
                && read(
                    lane.number,
                    &mut lane.counter,
                    &state[..lane.job.function.rate],
                )
            {
                *slot = waiting.next();
                state.fill(0);
            }
        }
    }
}

/// Writes `len` bytes of each job, one after the other.
pub(crate) fn write_each(kernels: Kernels, jobs: Jobs<'_, '_>, len: usize, out: &mut [u8]) {
    run(kernels, jobs, &mut |number, written, block| {
        append(&mut out[number * len..][..len], written, block)
    });
}

/// Adds as much of `more` as fits after the `filled` part of `out`, and says whether that is full.
pub(crate) fn append<T: Copy>(out: &mut [T], filled: &mut usize, more: &[T]) -> bool {
    let len = more.len().min(out.len() - *filled);
    out[*filled..][..len].copy_from_slice(&more[..len]);
    *filled += len;
    *filled == out.len()
}

#[cfg(test)]
mod tests {
    use alloc::vec;
    use alloc::vec::Vec;

    use sha3::{Digest as _, Sha3_256, Sha3_512};
    use shake::{ExtendableOutput, Shake128, Shake256};

    use super::*;
    use crate::testing::{bytes, on_each_backend};

    fn shake<X: ExtendableOutput + Default>(input: &[u8]) -> Vec<u8> {
        let mut out = vec![0; 1 + input.len() * 7 % 600];
        X::digest_xof(input, &mut out);
        out
    }

    #[test]
    fn every_length_of_every_function_agrees_with_rustcrypto_alone_and_among_others() {
        let input = bytes::<520>(1);
        let cases = (0..=input.len())
            .map(|len| &input[..len])
            .flat_map(|input| {
                [
                    (SHA3_256, input, Sha3_256::digest(input).to_vec()),
                    (SHA3_512, input, Sha3_512::digest(input).to_vec()),
                    (SHAKE128, input, shake::<Shake128>(input)),
                    (SHAKE256, input, shake::<Shake256>(input)),
                ]
            });
        let cases = Vec::from_iter(cases);
        on_each_backend(|| {
            for group in [1, 2, 3, 4, 11].iter().flat_map(|&size| cases.chunks(size)) {
                let mut jobs = group.iter().map(|(function, input, _)| {
                    let (first, second) = (input.len() / 3, input.len() * 3 / 4);
                    function.of([&input[..first], &input[first..second], &input[second..]])
                });
                let mut outs = Vec::from_iter(group.iter().map(|case| vec![0; case.2.len()]));
                run(Kernels::detect(), &mut jobs, &mut |job, filled, block| {
                    append(&mut outs[job], filled, block)
                });
                for ((_, input, expected), out) in group.iter().zip(&outs) {
                    assert_eq!(out, expected, "{} bytes", input.len());
                }
            }
        });
    }
}

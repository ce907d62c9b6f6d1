//! What each fuzz target checks, and the inputs that it starts from.

mod classic;
mod kernels;
mod key_files;
mod points;
mod signatures;
mod text;

use std::path::PathBuf;
use std::{env, fs};

pub use classic::{CLASSIC_CLIENT, CLASSIC_SERVER, SCAN_READER};
pub use kernels::KERNELS;
pub use key_files::KEY_FILES;
pub use points::POINTS;
pub use signatures::SIGNATURES;
pub use text::{LISTS, REQUESTS, RESPONSES};

/// One thing to fuzz.
pub struct Target {
    /// Panics on a finding. Says whether the input was accepted, as every seed must be.
    pub check: fn(&[u8]) -> bool,
    /// Good inputs. Those that hold keys are made by the process that checks them.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    /// Writes the seeds into the folder that `FUZZ_CORPUS` names, if it is set.
    pub fn write_seeds(&self) {
        let Some(folder) = env::var_os("FUZZ_CORPUS").map(PathBuf::from) else {
            return;
        };
        for (number, seed) in (self.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed).expect("a writable corpus");
        }
    }
}

/// Hands a [`Target`] to libFuzzer.
#[macro_export]
macro_rules! entry_point {
    ($target:expr) => {
        libfuzzer_sys::fuzz_target!(init: $target.write_seeds(), |input: &[u8]| {
            ($target.check)(input);
        });
    };
}

/// The item that an input's byte selects.
fn pick<T>(items: &[T], byte: u8) -> &T {
    &items[usize::from(byte) % items.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! seeds_are_accepted {
        ($($name:ident: $target:expr,)*) => {$(
            #[test]
            fn $name() {
                let seeds = ($target.seeds)();
                assert!(!seeds.is_empty());
                for (number, seed) in seeds.iter().enumerate() {
                    assert!(($target.check)(seed), "seed {number} is refused");
                }
            }
        )*};
    }

    seeds_are_accepted! {
        classic_client: CLASSIC_CLIENT,
        classic_server: CLASSIC_SERVER,
        kernels: KERNELS,
        key_files: KEY_FILES,
        lists: LISTS,
        points: POINTS,
        requests: REQUESTS,
        responses: RESPONSES,
        scan_reader: SCAN_READER,
        signatures: SIGNATURES,
    }
}

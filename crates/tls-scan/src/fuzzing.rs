//! What a fuzzer checks of the scanner's readers.

use std::io::{self, Read, Write};

use crate::probe::{self, Hello};
use crate::{Protocol, Suite, Target, parse_list};

/// Reads `answer` as a server's reply to each kind of hello, and counts those that it accepts.
///
/// # Panics
/// If more is read out of the answer than it holds.
pub fn check_answer(answer: &[u8]) -> usize {
    let accepted = Protocol::ALL[1..].iter().filter_map(|&version| {
        let hello = Hello::new(version, &Suite::of(version));
        let found = hello.send(None, Recording(answer)).ok()?.ok()?;
        Some(found.chain.concat().len() + found.ephemeral_key.len())
    });
    let ssl2 = probe::ssl2(Recording(answer))
        .into_iter()
        .flatten()
        .map(|(_, certificate)| certificate.len());
    let sizes: Vec<usize> = accepted.chain(ssl2).collect();
    assert!(sizes.iter().all(|&size| size < answer.len()));
    sizes.len()
}

/// Reads a list of hosts, and counts the valid ones.
///
/// # Panics
/// If a host does not read back as it is written.
pub fn check_host_list(text: &str) -> usize {
    let entries = parse_list(text);
    let valid = entries.iter().flat_map(|entry| entry.text.parse());
    let targets: Vec<Target> = valid.collect();
    for target in &targets {
        assert_eq!(target.to_string().parse().as_ref(), Ok(target));
    }
    targets.len()
}

/// A server that says the same whatever it hears.
struct Recording<'a>(&'a [u8]);

impl Read for Recording<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Recording<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

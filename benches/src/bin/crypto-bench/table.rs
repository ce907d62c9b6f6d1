//! The Markdown.

use std::fmt;

use benches::{Library, Work};
use ecc_core::Backend;
use tls_lab::bench::Estimate;

use crate::SLICE;

/// Times are in microseconds.
pub(crate) struct Row {
    pub(crate) work: Work,
    /// In the order of [`Library::ALL`].
    pub(crate) providers: [Option<f64>; 4],
    pub(crate) openssl: Option<f64>,
    pub(crate) ratio: Option<Estimate>,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "| {} |", self.work)?;
        for time in self.providers.iter().chain([&self.openssl]) {
            match time {
                Some(time @ ..100.0) => write!(f, " {time:.1} |")?,
                Some(time) => write!(f, " {time:.0} |")?,
                None => write!(f, " – |")?,
            }
        }
        match self.ratio {
            Some(ratio) => write!(f, " {ratio} |"),
            None => write!(f, " – |"),
        }
    }
}

pub(crate) fn header() -> String {
    let names = Library::ALL.map(Library::name).join(" | ");
    let rule = " ---: |".repeat(Library::ALL.len() + 2);
    format!("| work, in µs | {names} | OpenSSL | ratio |\n| --- |{rule}")
}

pub(crate) fn method(backend: Backend, openssl: Option<&str>) -> String {
    let mut text = format!(
        "\nCPU: {}. Back end: up to {backend}; the peers choose their own.\n\n\
         The ratio is our speed over that of the fastest peer, so below 1 we lose. Each library is \
         called through its default rustls provider on one thread, with the same keys. They take \
         turns of about {SLICE:?}; a time is the mean CPU time of an operation over the turns, \
         and a ratio comes from paired rounds, with its 95% interval. A key exchange is the server's side: a \
         fresh key and an agreement. RSA signs with PSS. A handshake is the server's side of a \
         full one in memory, with AES-128-GCM and no tickets. Pooled keys are off by default, and \
         batches call the cores directly; in those rows the peers work one at a time.",
        cpu_name(),
    );
    if let Some(version) = openssl {
        text += &format!(
            "\n\nThe OpenSSL column is `openssl speed` of {version}, which shares one core with \
             ours for the whole row; both are mean CPU times. ECDH is the agreement alone, and RSA \
             under 2048 bits signs with PKCS#1 v1.5. Our times include hashing and reading the \
             public key; OpenSSL's do not."
        );
    }
    text
}

fn cpu_name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        let fields = info.lines().filter_map(|line| line.split_once(':'));
        let mut found = fields.filter(|(key, _)| key.trim() == name);
        found.next().map(|(_, value)| value.trim())
    };
    // A virtual machine's model name seldom tells the generation.
    match (field("model name"), field("cpu family"), field("model")) {
        (Some(name), Some(family), Some(model)) => {
            format!("{name} (family {family}, model {model})")
        }
        _ => format!("unknown {}", std::env::consts::ARCH),
    }
}

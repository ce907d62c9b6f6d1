//! The providers that are compared.

use rustls::crypto::{CryptoProvider, aws_lc_rs};
use tls_suites::catalogue::Group;

/// A rustls provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    /// `tls_suites::default_provider()`.
    Ours,
    /// aws-lc-rs.
    AwsLc,
    /// ring.
    Ring,
    /// graviola.
    Graviola,
}

impl Library {
    /// Ours, and then the peers.
    pub const ALL: [Self; 4] = [Self::Ours, Self::AwsLc, Self::Ring, Self::Graviola];

    /// Its name in a table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "tls-suites",
            Self::AwsLc => "aws-lc-rs",
            Self::Ring => "ring",
            Self::Graviola => "graviola",
        }
    }

    /// Its default provider, if it runs on this CPU.
    pub(crate) fn provider(self) -> Option<CryptoProvider> {
        match self {
            Self::Ours => Some(tls_suites::default_provider()),
            Self::AwsLc => Some(aws_lc_rs::default_provider()),
            #[allow(deprecated)]
            Self::Ring => Some(rustls::crypto::ring::default_provider()),
            Self::Graviola => graviola(),
        }
    }

    /// Its default provider with only this group, if it has it.
    pub(crate) fn provider_for(self, group: Group) -> Option<CryptoProvider> {
        let mut provider = self.provider()?;
        provider
            .kx_groups
            .retain(|it| it.name() == group.id().into());
        (!provider.kx_groups.is_empty()).then_some(provider)
    }
}

/// graviola panics on a CPU that lacks the instructions it was written for.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn graviola() -> Option<CryptoProvider> {
    #[cfg(target_arch = "x86_64")]
    let runs = ecc_core::Backend::best() >= ecc_core::Backend::Adx;
    #[cfg(target_arch = "aarch64")]
    let runs = std::arch::is_aarch64_feature_detected!("aes")
        && std::arch::is_aarch64_feature_detected!("sha2");
    runs.then(rustls_graviola::default_provider)
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn graviola() -> Option<CryptoProvider> {
    None
}

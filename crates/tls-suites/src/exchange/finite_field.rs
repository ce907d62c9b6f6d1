//! DHE in the groups of RFC 7919.

use std::fmt;

use pk_common::OsRandom;
use rsa_core::dh;
use rustls::crypto::{ActiveKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::ffdhe_groups::{self, FfdheGroup};
use rustls::{Error, NamedGroup, ProtocolVersion, SupportedProtocolVersion};

use super::{INVALID_SHARE, no_randomness};
use crate::catalogue::Group;

#[derive(Clone, Copy)]
pub(super) struct FiniteFieldGroup {
    group: Group,
    /// As rustls sends and recognises them in TLS 1.2.
    parameters: FfdheGroup<'static>,
    generate: fn() -> Result<dh::EphemeralSecret, rsa_core::Error>,
}

macro_rules! groups {
    ($($constant:ident $variant:ident $function:ident;)*) => {
        impl FiniteFieldGroup {
            $(pub(super) const $constant: Self = Self {
                group: Group::$variant,
                parameters: ffdhe_groups::$constant,
                generate: || dh::EphemeralSecret::generate(&dh::Group::$function(), &mut OsRandom),
            };)*
        }
    };
}
groups! {
    FFDHE2048 Ffdhe2048 ffdhe2048;
    FFDHE3072 Ffdhe3072 ffdhe3072;
    FFDHE4096 Ffdhe4096 ffdhe4096;
    FFDHE6144 Ffdhe6144 ffdhe6144;
    FFDHE8192 Ffdhe8192 ffdhe8192;
}

impl SupportedKxGroup for FiniteFieldGroup {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let secret = (self.generate)().map_err(no_randomness)?;
        Ok(Box::new(Exchange {
            group: *self,
            share: secret.public_key().to_vec(),
            secret,
        }))
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        Some(self.parameters)
    }

    fn name(&self) -> NamedGroup {
        self.group.id().into()
    }
}

impl fmt::Debug for FiniteFieldGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.group.name())
    }
}

struct Exchange {
    group: FiniteFieldGroup,
    share: Vec<u8>,
    secret: dh::EphemeralSecret,
}

impl ActiveKeyExchange for Exchange {
    /// RFC 8446, 4.2.8.1 and 7.4.1: share and secret are padded to the length of the prime.
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        if peer.len() != self.share.len() {
            return Err(INVALID_SHARE);
        }
        let agreed = self.secret.diffie_hellman(peer);
        Ok(agreed.map_err(|_| INVALID_SHARE)?.as_bytes().into())
    }

    /// RFC 5246, 8.1.2: the share need not be padded, and the secret loses its leading zeros.
    /// Their number shows in the time taken, which is harmless because no key is used twice.
    fn complete_for_tls_version(
        self: Box<Self>,
        peer: &[u8],
        version: &SupportedProtocolVersion,
    ) -> Result<SharedSecret, Error> {
        if version.version != ProtocolVersion::TLSv1_2 {
            return self.complete(peer);
        }
        let agreed = self.secret.diffie_hellman(peer);
        let agreed = agreed.map_err(|_| INVALID_SHARE)?;
        let zeros = agreed.as_bytes().iter().take_while(|&&byte| byte == 0);
        Ok(agreed.as_bytes()[zeros.count()..].into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn ffdhe_group(&self) -> Option<FfdheGroup<'static>> {
        self.group.ffdhe_group()
    }

    fn group(&self) -> NamedGroup {
        self.group.name()
    }
}

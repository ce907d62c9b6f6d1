//! The named curves.

use core::fmt;

use der::asn1::ObjectIdentifier;

use crate::group::Group;
use crate::{binary, prime};

macro_rules! curves {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $oid:literal, $bits:literal;)*) => {
        /// A named curve in Weierstrass form. Those under 255 bits and the binary ones are here to
        /// be measured, not to be relied on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Curve {
            $($(#[$doc])* $variant,)*
        }

        impl Curve {
            /// Every named curve.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in SEC 2 or RFC 5639.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The identifier in certificates and key files.
            pub const fn oid(self) -> ObjectIdentifier {
                match self {
                    $(Self::$variant => const { ObjectIdentifier::new_unwrap($oid) },)*
                }
            }

            /// The length of a coordinate in bits.
            pub const fn field_bits(self) -> usize {
                match self {
                    $(Self::$variant => $bits,)*
                }
            }
        }
    };
}

curves! {
    /// The 160-bit curve that is matched with RSA-1024.
    Secp160r1 = "secp160r1", "1.3.132.0.8", 160;
    /// NIST P-192.
    Secp192r1 = "secp192r1", "1.2.840.10045.3.1.1", 192;
    /// NIST P-224.
    Secp224r1 = "secp224r1", "1.3.132.0.33", 224;
    /// NIST P-256.
    P256 = "secp256r1", "1.2.840.10045.3.1.7", 256;
    /// NIST P-384.
    P384 = "secp384r1", "1.3.132.0.34", 384;
    /// NIST P-521.
    P521 = "secp521r1", "1.3.132.0.35", 521;
    /// The Koblitz prime curve of SEC 2.
    Secp256k1 = "secp256k1", "1.3.132.0.10", 256;
    /// The 256-bit curve of RFC 5639.
    BrainpoolP256r1 = "brainpoolP256r1", "1.3.36.3.3.2.8.1.1.7", 256;
    /// NIST K-163.
    Sect163k1 = "sect163k1", "1.3.132.0.1", 163;
    /// NIST B-163.
    Sect163r2 = "sect163r2", "1.3.132.0.15", 163;
    /// A binary curve of SEC 2, version 1.
    Sect193r1 = "sect193r1", "1.3.132.0.24", 193;
    /// NIST K-233.
    Sect233k1 = "sect233k1", "1.3.132.0.26", 233;
    /// NIST B-233.
    Sect233r1 = "sect233r1", "1.3.132.0.27", 233;
    /// NIST K-283.
    Sect283k1 = "sect283k1", "1.3.132.0.16", 283;
    /// NIST B-283.
    Sect283r1 = "sect283r1", "1.3.132.0.17", 283;
    /// NIST K-409.
    Sect409k1 = "sect409k1", "1.3.132.0.36", 409;
    /// NIST B-409.
    Sect409r1 = "sect409r1", "1.3.132.0.37", 409;
    /// NIST K-571.
    Sect571k1 = "sect571k1", "1.3.132.0.38", 571;
    /// NIST B-571.
    Sect571r1 = "sect571r1", "1.3.132.0.39", 571;
}

impl Curve {
    /// The curve with this identifier.
    pub fn from_oid(oid: ObjectIdentifier) -> Option<Self> {
        Self::ALL.iter().copied().find(|curve| curve.oid() == oid)
    }

    /// The length of the group's order in bits.
    pub fn order_bits(self) -> usize {
        self.group().order().bits()
    }

    /// The length of a coordinate, and of a shared secret, in bytes.
    pub const fn field_len(self) -> usize {
        self.field_bits().div_ceil(8)
    }

    /// The length of a private key, and of half a fixed-width signature, in bytes.
    pub fn scalar_len(self) -> usize {
        self.group().scalar_len()
    }

    /// Whether the field is GF(2^m) rather than GF(p).
    pub const fn is_binary(self) -> bool {
        prime::named(self).is_none()
    }
}

impl fmt::Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What keys can be on: a [`Curve`] or a [`GenericCurve`](crate::generic::GenericCurve).
#[expect(private_bounds, reason = "seals the trait")]
pub trait Domain: HasGroup + Clone + Eq + fmt::Debug {}

pub(crate) trait HasGroup {
    fn group(&self) -> &dyn Group;
}

impl Domain for Curve {}

impl HasGroup for Curve {
    fn group(&self) -> &dyn Group {
        match prime::named(*self) {
            Some(curve) => curve,
            None => binary::named(*self),
        }
    }
}

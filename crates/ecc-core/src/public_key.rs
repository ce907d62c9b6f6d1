//! Public keys: validated points, and their SEC 1 encodings.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use limbs::modulus::Words;
use limbs::words;

use crate::group::Point;
use crate::{Curve, Domain, Error};

const UNCOMPRESSED: u8 = 4;
const COMPRESSED_EVEN: u8 = 2;
const COMPRESSED_ODD: u8 = 3;

/// A point of the curve's prime-order subgroup, other than infinity. No other can be constructed.
#[derive(Clone, PartialEq, Eq)]
pub struct PublicKey<C: Domain = Curve> {
    pub(crate) curve: C,
    pub(crate) point: Point,
}

impl<C: Domain> PublicKey<C> {
    /// Reads a compressed or uncompressed point (SEC 1, 2.3.4) and validates it in full.
    pub fn from_sec1_bytes(curve: C, bytes: &[u8]) -> Result<Self, Error> {
        let group = curve.group();
        let len = group.field_len();
        let point = match bytes {
            [0] => return Err(Error::PointAtInfinity),
            [UNCOMPRESSED, both @ ..] if both.len() == 2 * len => Point {
                x: coordinate(&both[..len]),
                y: coordinate(&both[len..]),
            },
            [form @ (COMPRESSED_EVEN | COMPRESSED_ODD), x @ ..] if x.len() == len => {
                group.decompress(&coordinate(x), *form == COMPRESSED_ODD)?
            }
            _ => return Err(Error::PointEncoding),
        };
        group.validate(&point)?;
        Ok(Self { curve, point })
    }

    /// `04 || x || y`, the form that TLS uses.
    pub fn to_uncompressed(&self) -> Vec<u8> {
        self.encode(UNCOMPRESSED, &[&self.point.x, &self.point.y])
    }

    /// `02 || x` or `03 || x`.
    pub fn to_compressed(&self) -> Vec<u8> {
        let y_bit = self.curve.group().y_bit(&self.point);
        self.encode(COMPRESSED_EVEN + u8::from(y_bit), &[&self.point.x])
    }

    /// The curve that the key is on.
    pub fn curve(&self) -> C {
        self.curve.clone()
    }

    fn encode(&self, form: u8, coordinates: &[&Words]) -> Vec<u8> {
        let len = self.curve.group().field_len();
        let mut bytes = vec![form; 1 + coordinates.len() * len];
        for (coordinate, out) in coordinates.iter().zip(bytes[1..].chunks_mut(len)) {
            words::write_be_bytes(*coordinate, out);
        }
        bytes
    }
}

impl<C: Domain> fmt::Debug for PublicKey<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({:?}, ", self.curve)?;
        (self.to_compressed().iter()).try_for_each(|byte| write!(f, "{byte:02x}"))?;
        f.write_str(")")
    }
}

/// No field's bytes overflow `Words`.
fn coordinate(bytes: &[u8]) -> Words {
    let mut value = Words::default();
    words::read_be_bytes(&mut value, bytes);
    value
}

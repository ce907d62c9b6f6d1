//! Curves y² + xy = x³ + ax² + b over GF(2^m).

use alloc::sync::Arc;

use crate::group::{Group, Unvalidated};
use crate::{Curve, Error};

/// The group of a curve for which `is_binary` holds.
pub(crate) fn named(_: Curve) -> &'static dyn Group {
    unimplemented!()
}

/// Validates a curve over the field whose polynomial has these `exponents`, highest first.
pub(crate) fn generic(_exponents: &[usize], _: Unvalidated) -> Result<Arc<dyn Group>, Error> {
    Err(Error::UnsupportedCurve)
}

//! Generated files for `curve25519`.

use crate::Generated;

pub(crate) fn files() -> Vec<Generated> {
    Vec::new()
}

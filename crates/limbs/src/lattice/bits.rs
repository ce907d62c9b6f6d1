//! 256 numbers of one width as a string of bits, lowest first. The string's length gives the width.

/// Calls the instance of a function for the width, since constant shifts are twice as fast.
macro_rules! for_width {
    ($len:expr, $function:ident $arguments:tt) => {
        for_width!($len, $function $arguments, 1 3 4 5 6 10 11 12 13 18 20)
    };
    ($len:expr, $function:ident $arguments:tt, $($width:literal)*) => {
        match $len {
            $(len if len == 32 * $width => $function::<$width> $arguments,)*
            _ => unreachable!("neither standard has this width"),
        }
    };
}

/// Each value must fit the width.
pub fn pack(values: &[i32; 256], bytes: &mut [u8]) {
    for_width!(bytes.len(), pack_as(values, bytes));
}

pub fn unpack(bytes: &[u8], values: &mut [i32; 256]) {
    for_width!(bytes.len(), unpack_as(bytes, values));
}

fn pack_as<const WIDTH: usize>(values: &[i32; 256], bytes: &mut [u8]) {
    let groups = values.as_chunks::<8>().0;
    for (group, bytes) in groups.iter().zip(bytes.as_chunks_mut::<WIDTH>().0) {
        let mut words = [0; 3];
        for (i, &value) in group.iter().enumerate() {
            let (value, word, shift) = (u64::from(value as u32), i * WIDTH / 64, i * WIDTH % 64);
            words[word] |= value << shift;
            if shift + WIDTH > 64 {
                words[word + 1] |= value >> (64 - shift);
            }
        }
        bytes.copy_from_slice(&words.map(u64::to_le_bytes).as_flattened()[..WIDTH]);
    }
}

fn unpack_as<const WIDTH: usize>(bytes: &[u8], values: &mut [i32; 256]) {
    let groups = values.as_chunks_mut::<8>().0;
    for (group, bytes) in groups.iter_mut().zip(bytes.as_chunks::<WIDTH>().0) {
        for (i, value) in group.iter_mut().enumerate() {
            // The four bytes around the value, or as many as the group has.
            let (len, mut window) = (WIDTH.min(4), [0; 4]);
            let start = (i * WIDTH / 8).min(WIDTH - len);
            window[..len].copy_from_slice(&bytes[start..start + len]);
            *value = (i32::from_le_bytes(window) >> (i * WIDTH - 8 * start)) & ((1 << WIDTH) - 1);
        }
    }
}

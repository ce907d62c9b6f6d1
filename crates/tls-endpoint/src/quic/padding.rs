//! Initial packets are padded to 1,200 bytes, and quinn parses each of those bytes as a frame of its
//! own. That took a twentieth of a server's time for a new connection, so the runs are cut first.

use quinn::VarInt;
use quinn_proto::coding::Codec;

/// The types of frame (RFC 9000, 19).
const PADDING: u8 = 0;
const PING: u8 = 1;
const ACK: u8 = 2;
const ACK_WITH_ECN: u8 = 3;
const CRYPTO: u8 = 6;

/// The same frames, with one byte for each run of padding. All from the first frame that is not
/// understood stays as it is, for quinn to judge.
pub(super) fn shorten(mut frames: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    while let Some(rest) = after_frame(frames) {
        let len = match frames[0] {
            PADDING => 1,
            _ => frames.len() - rest.len(),
        };
        kept.extend_from_slice(&frames[..len]);
        frames = rest;
    }
    kept.extend_from_slice(frames);
    kept
}

fn after_frame(frames: &[u8]) -> Option<&[u8]> {
    let (&kind, mut rest) = frames.split_first()?;
    let mut number = || VarInt::decode(&mut rest).ok().map(u64::from);
    let data_len = match kind {
        PADDING => rest.iter().take_while(|&&byte| byte == PADDING).count(),
        PING => 0,
        ACK | ACK_WITH_ECN => {
            let (_largest, _delay, ranges) = (number()?, number()?, number()?);
            let counts = if kind == ACK { 0 } else { 3 };
            (0..1 + 2 * ranges + counts).try_for_each(|_| number().map(drop))?;
            0
        }
        CRYPTO => number().and(number())?.try_into().ok()?,
        _ => return None,
    };
    rest.get(data_len..)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_zeros_between_frames_go() {
        let frames: [&[u8]; 5] = [
            &[PING],
            &[ACK, 0, 0, 0, 0],
            &[ACK_WITH_ECN, 0x40, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0],
            &[CRYPTO, 0x80, 0, 0, 0, 0x40, 4, 0, 0, 0, 0],
            &[CRYPTO, 0, 0],
        ];
        for (first, second) in frames.iter().flat_map(|&a| frames.map(|b| (a, b))) {
            let with = |gap: &[u8]| [gap, first, gap, second, first, gap].concat();
            assert_eq!(shorten(&with(&[0; 300])), with(&[0]));
            assert_eq!(shorten(&with(&[])), with(&[]));
        }
    }

    #[test]
    fn what_is_cut_short_or_unknown_stays() {
        let endless_ranges = [&[ACK, 0, 0][..], &[0xff; 8], &[0; 9]].concat();
        for rest in [
            &[][..],
            &[CRYPTO, 0, 4, 0, 0, 0],
            &[CRYPTO, 0xc0, 0, 0],
            &[ACK_WITH_ECN, 0, 0, 0, 0, 0, 0],
            &endless_ranges,
            &[0x1c, 0, 0, 0, 0, 0],
        ] {
            assert_eq!(shorten(&[&[0; 9], rest].concat()), [&[0], rest].concat());
        }
    }
}

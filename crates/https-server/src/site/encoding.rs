//! Compressed copies: making them, and choosing among them (RFC 9110 12.5.3).

use std::io::{self, Write};

use http::HeaderMap;
use http::header::ACCEPT_ENCODING;

use super::lookup::Representation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Encoding {
    Identity,
    Gzip,
    Zstd,
    Brotli,
}

pub(super) type Compressor = fn(&[u8]) -> io::Result<Vec<u8>>;

impl Encoding {
    /// The most preferred last.
    pub(super) const COMPRESSED: [Self; 3] = [Self::Gzip, Self::Zstd, Self::Brotli];

    /// `None` for an encoding that the server takes only ready-made. The levels are those past
    /// which the first visitor's wait grows much faster than the saving.
    pub(super) fn compressor(self) -> Option<Compressor> {
        match self {
            Self::Identity | Self::Zstd => None,
            Self::Gzip => Some(|text| {
                let mut gzip =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(6));
                gzip.write_all(text)?;
                gzip.finish()
            }),
            Self::Brotli => Some(|mut text| {
                let parameters = brotli::enc::BrotliEncoderParams {
                    quality: 5,
                    size_hint: text.len(),
                    ..Default::default()
                };
                let mut compressed = Vec::new();
                brotli::BrotliCompress(&mut text, &mut compressed, &parameters)?;
                Ok(compressed)
            }),
        }
    }

    pub(super) fn name(self) -> &'static str {
        ["identity", "gzip", "zstd", "br"][self as usize]
    }

    pub(super) fn suffix(self) -> &'static str {
        ["", ".gz", ".zst", ".br"][self as usize]
    }
}

/// The copy that the client rates highest, or the original, which comes first in `all`.
pub(super) fn choose<'a>(all: &'a [Representation], request: &HeaderMap) -> &'a Representation {
    if all.len() == 1 {
        return &all[0];
    }
    let rated = all
        .iter()
        .map(|copy| (quality(copy.encoding, request), copy));
    rated
        .filter(|(quality, _)| *quality > 0)
        .max_by_key(|(quality, _)| *quality)
        .map_or(&all[0], |(_, copy)| copy)
}

/// In thousandths. Zero is "not acceptable" or "not mentioned".
fn quality(encoding: Encoding, request: &HeaderMap) -> u16 {
    let lines = request.get_all(ACCEPT_ENCODING).into_iter();
    let mut wildcard = 0;
    for item in lines.flat_map(|line| line.to_str().unwrap_or_default().split(',')) {
        let (name, weight) = item.split_once(';').unwrap_or((item, "q=1"));
        let (name, weight) = (name.trim(), parse_weight(weight).unwrap_or(0));
        let is_alias = encoding == Encoding::Gzip && name.eq_ignore_ascii_case("x-gzip");
        if is_alias || name.eq_ignore_ascii_case(encoding.name()) {
            return weight;
        }
        if name == "*" {
            wildcard = weight;
        }
    }
    wildcard
}

fn parse_weight(text: &str) -> Option<u16> {
    let number = text.trim().strip_prefix(['q', 'Q'])?.strip_prefix('=')?;
    let weight: f32 = number.parse().ok()?;
    Some((weight.clamp(0.0, 1.0) * 1000.0).round() as u16)
}

//! Round trips, worked out from a handshake's bytes, for where no network is emulated.

use loadgen::HttpVersion;
use tls_suites::catalogue::Version;

use super::Choice;

/// Ten full packets, which is what TCP may send before its first acknowledgement (RFC 6928).
const TCP_WINDOW: f64 = 10.0 * 1448.0;
/// What is left of a first QUIC packet's 1,200 bytes for the handshake.
const QUIC_PACKET: f64 = 1140.0;
const QUIC_WINDOW: f64 = 10.0 * QUIC_PACKET;
/// A QUIC server sends at most this many times what a new client has (RFC 9000, section 8).
const AMPLIFICATION: f64 = 3.0;

impl Choice {
    /// From a new user's first packet to the first byte of the response, without a HelloRetryRequest.
    pub(crate) fn round_trips(&self, sent: f64, received: f64) -> f64 {
        if self.http == HttpVersion::Http3 {
            // A post-quantum key share makes the hello two packets long.
            let hello_packets = (sent / QUIC_PACKET).ceil().clamp(1.0, 2.0);
            let first = AMPLIFICATION * hello_packets * QUIC_PACKET;
            let rest =
                (received > first).then(|| 1.0 + stalls(received - first, QUIC_WINDOW + first));
            return 2.0 + rest.unwrap_or(0.0);
        }
        let least = if self.version == Version::Tls13 {
            3.0
        } else {
            4.0
        };
        least + tcp_stalls(sent) + tcp_stalls(received)
    }
}

pub(super) fn tcp_stalls(bytes: f64) -> f64 {
    stalls(bytes, TCP_WINDOW)
}

/// How often a sender has to wait for a window that doubles each time.
fn stalls(bytes: f64, first_window: f64) -> f64 {
    (bytes / first_window + 1.0).log2().floor()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_what_an_emulated_network_shows() {
        for (http, version, sent, received, expected) in [
            (HttpVersion::Http11, Version::Tls13, 1538, 1867, 3),
            (HttpVersion::Http2, Version::Tls12, 300, 900, 4),
            (HttpVersion::Http11, Version::Tls13, 1538, 12_900, 3),
            (HttpVersion::Http11, Version::Tls13, 1538, 17_900, 4),
            (HttpVersion::Http3, Version::Tls13, 312, 852, 2),
            (HttpVersion::Http3, Version::Tls13, 1541, 1939, 2),
            (HttpVersion::Http3, Version::Tls13, 1509, 7886, 3),
            (HttpVersion::Http3, Version::Tls13, 284, 12_495, 3),
        ] {
            let choice = Choice {
                http,
                ..Choice::new(version)
            };
            let count = choice.round_trips(sent.into(), received.into());
            assert_eq!(count, f64::from(expected), "{http:?}, {received} bytes");
        }
    }
}

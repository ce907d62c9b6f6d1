//! What a cell can measure.

macro_rules! metrics {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A quantity that has one value in each round.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        pub enum Metric {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Metric {
            /// Its name in the JSON and the CSV.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

metrics! {
    /// The server's CPU time for one fetch.
    ServerCpu = "server_cpu_us",
    /// The client's CPU time for one fetch.
    ClientCpu = "client_cpu_us",
    /// Fetches a second, by the wall clock.
    Rate = "fetches_per_second",
    /// The rate that was asked for.
    Offered = "offered_per_second",
    /// The median time to the first byte of the response.
    FirstResponse = "first_response_p50_ms",
    /// Its 99th percentile.
    FirstResponseP99 = "first_response_p99_ms",
    /// The share of handshakes that resumed.
    Resumed = "resumed_share",
    /// The body of one fetch.
    Body = "body_bytes",
    /// 1 if the client was the limit.
    ClientBound = "client_bound",
    /// CPU time for one operation.
    Operation = "operation_us",
    /// The certificates that a server sends.
    Chain = "chain_bytes",
    /// Field multiplications in one point multiplication.
    Multiplications = "multiplications",
    /// Field squarings in it.
    Squarings = "squarings",
    /// Field additions in it.
    Additions = "additions",
    /// Field inversions in it.
    Inversions = "inversions",
    /// The mean time to the first byte of the response.
    FirstResponseMean = "first_response_mean_ms",
    /// Its 95th percentile.
    FirstResponseP95 = "first_response_p95_ms",
    /// The median time to the last byte.
    LastByte = "last_byte_p50_ms",
    /// Its 95th percentile.
    LastByteP95 = "last_byte_p95_ms",
    /// The median time of the TCP connect and the handshake together.
    Established = "established_p50_ms",
    /// Its 95th percentile.
    EstablishedP95 = "established_p95_ms",
    /// What the client sends in a handshake: a full one, unless all resumed.
    HandshakeSent = "handshake_sent_bytes",
    /// What it receives in that handshake.
    HandshakeReceived = "handshake_received_bytes",
    /// The share of handshakes in which the server asked for another key share.
    RetryShare = "hello_retry_share",
    /// The mean round trip that packets met on an emulated network.
    RoundTrip = "network_rtt_ms",
    /// The share of them that were lost.
    Loss = "network_loss_percent",
    /// A browser's TLS handshake, when it has yet to verify the certificate.
    ColdTls = "cold_tls_ms",
    /// The same with the TCP connect.
    ColdTcpTls = "cold_tcp_tls_ms",
    /// A browser's later TLS handshakes.
    WarmTls = "warm_tls_ms",
    /// The same with the TCP connect.
    WarmTcpTls = "warm_tcp_tls_ms",
    /// How many of a browser's handshakes needed a HelloRetryRequest.
    HelloRetries = "hello_retries",
    /// How many of its connections failed.
    Failed = "failed",
}

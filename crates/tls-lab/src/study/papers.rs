//! The sections of the report: one for each paper, with the parts that repeat it.

use clap::ValueEnum;

use super::parts::Part;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Paper {
    /// Gupta and others: RSA against ECC on a web server
    WebTransactions,
    /// The cost of forward secrecy
    ForwardSecrecy,
    /// The handshake on embedded devices
    Embedded,
    /// Eberle and others: hardware for ECC
    Accelerators,
    /// Paquin, Stebila and Tamvada: handshakes over a lossy network
    Network,
    /// Kampanakis and Childs-Klein: the post-quantum move
    PostQuantum,
    /// The last section, which repeats no paper
    #[value(skip)]
    None,
}

impl Paper {
    pub(super) fn sections() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied().chain([Self::None])
    }

    pub(super) fn parts(self) -> &'static [Part] {
        match self {
            Self::WebTransactions => &[Part::Primitives, Part::Cost, Part::Latency, Part::Reuse],
            Self::ForwardSecrecy => &[Part::Secrecy],
            Self::Embedded => &[Part::Anatomy],
            Self::Accelerators => &[Part::Accelerators],
            Self::Network => &[Part::Network],
            Self::PostQuantum => &[Part::PostQuantum],
            Self::None => &[Part::Today, Part::Engines],
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::WebTransactions => "RSA against ECC on a web server",
            Self::ForwardSecrecy => "Forward secrecy",
            Self::Embedded => "Handshakes on embedded devices",
            Self::Accelerators => "Hardware accelerators",
            Self::Network => "Over a network",
            Self::PostQuantum => "The post-quantum move",
            Self::None => "TLS 1.3 today",
        }
    }

    pub(super) fn source(self) -> &'static str {
        match self {
            Self::WebTransactions => {
                "Gupta, Stebila, Fung, Chang Shantz, Gura and Eberle, \"Speeding up Secure Web \
                 Transactions Using Elliptic Curve Cryptography\". Its table 4 and figure 6 are \
                 also table 1 and figure 1 of \"Integrating Elliptic Curve Cryptography into the \
                 Web's Security Infrastructure\" (2004). They ran Apache on a 900 MHz UltraSPARC \
                 III, over 100 Mbit/s Ethernet. We run their suites: RSA and ECDH-ECDSA, with RC4 \
                 in TLS 1.0."
            }
            Self::ForwardSecrecy => {
                "A study of forward secrecy in TLS deployments (2014). It ran Apache on a 2.1 GHz \
                 Opteron, over 40 Mbit/s."
            }
            Self::Embedded => {
                "\"Performance Evaluation of the TLS Handshake in the Context of Embedded \
                 Devices\". The claims come from its last page. The first is table 3 of the web \
                 transactions paper."
            }
            Self::Accelerators => {
                "Eberle, Gupta, Chang and Gura, \"Securing the Web with the Next-Generation \
                 Public-Key Cryptosystem\", a talk of 2003."
            }
            Self::Network => {
                "Paquin, Stebila and Tamvada, \"Benchmarking Post-Quantum Cryptography in TLS\". \
                 The figures come from its published data. Our links are emulated, and carry real \
                 packets through the kernel's TCP."
            }
            Self::PostQuantum => {
                "The claims come from the abstract of Kampanakis and Childs-Klein (IACR ePrint \
                 2024/176)."
            }
            Self::None => "The older papers' question, for the choices that servers have now.",
        }
    }
}

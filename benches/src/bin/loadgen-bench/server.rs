//! The server that every tool fetches from. It allows one set of parameters, and does the counting.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use https_server::child::Child;

use crate::{Kind, Result, Workload};

/// The share of a turn's fetches that may have had another kind of handshake: each connection's
/// first, and those that the end of the turn cut off.
const TOLERANCE: f64 = 0.1;

pub(crate) struct Server {
    child: Child,
    size: &'static str,
}

pub(crate) struct Counts {
    responses: f64,
    full: f64,
    resumed: f64,
}

impl Server {
    pub(crate) fn start(workload: &Workload, core: Option<usize>) -> Result<Self> {
        let suite = match workload.version {
            "1.3" => "TLS_AES_128_GCM_SHA256",
            _ => "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
        };
        // wrk and oha resume whenever they can, so only the server can make handshakes full.
        let resumption = if workload.kind == Kind::Full {
            "off"
        } else {
            "both"
        };
        let pin = core.map(|core| format!("--pin {core}")).unwrap_or_default();
        let flags = format!(
            "--tls {} --suite {suite} --group x25519 --key-type p256 --resumption {resumption} \
             --workers 1 {pin} --metrics 127.0.0.1:0",
            workload.version
        );
        Ok(Self {
            child: Child::spawn(flags.split_whitespace())?,
            size: workload.size,
        })
    }

    pub(crate) fn url(&self) -> String {
        format!("https://{}/bytes/{}", self.child.addr(), self.size)
    }

    pub(crate) fn ca(&self) -> Result<&Path> {
        Ok(self
            .child
            .ca_path()
            .ok_or("the server has no development CA")?)
    }

    pub(crate) fn counts(&self) -> Result<Counts> {
        let mut stream = TcpStream::connect(self.child.metrics_addr().ok_or("no metrics port")?)?;
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
        let mut page = String::new();
        stream.read_to_string(&mut page)?;
        let value = |series: &str| {
            let value = page
                .lines()
                .find_map(|line| line.strip_prefix(series)?.trim().parse().ok());
            value.ok_or_else(|| format!("the server's metrics have no {series}"))
        };
        Ok(Counts {
            responses: value(r#"https_server_responses_total{class="2xx"}"#)?,
            full: value(r#"https_server_handshakes_total{kind="full"}"#)?,
            resumed: value(r#"https_server_handshakes_total{kind="resumed"}"#)?,
        })
    }
}

impl Counts {
    /// The fetches of a turn, if their handshakes were of the kind that it was meant to measure.
    pub(crate) fn fetches_since(&self, before: &Self, kind: Kind) -> Result<f64> {
        let fetches = self.responses - before.responses;
        let (full, resumed) = (self.full - before.full, self.resumed - before.resumed);
        let others = match kind {
            Kind::Full => (fetches - full).abs() + resumed,
            Kind::Resumed => (fetches - resumed).abs().max(full),
            Kind::KeepAlive => full + resumed,
        };
        if others >= TOLERANCE * fetches {
            return Err(format!("{fetches} fetches had {full} full and {resumed} resumed handshakes, so the tools did unequal work").into());
        }
        Ok(fetches)
    }
}

//! The part of a plan that a result records. Headers and keys stay out, as they may be secret.

use serde::{Deserialize, Serialize};
use tls_suites::catalogue::Engine;

use crate::{Arrivals, HttpVersion, Length, Load, Plan, Trust, Workload};

/// What a run was asked to do. For a shard, the load and length are those of the whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The first URL.
    pub url: String,
    /// How many URLs there were.
    pub urls: u64,
    /// Whether each fetch was a whole page.
    pub page: bool,
    /// The value of `--size`, in bytes.
    pub size: Option<u64>,
    /// Whether `loadgen` started the server itself.
    pub own_server: bool,
    /// Virtual clients of a closed loop.
    pub parallel: Option<u32>,
    /// Fetches a second of an open loop.
    pub rate: Option<f64>,
    /// The gaps of an open loop.
    pub arrivals: Option<Arrivals>,
    /// The number of fetches asked for.
    pub fetches: Option<u64>,
    /// The time asked for.
    pub seconds: Option<f64>,
    /// Unmeasured time before the run.
    pub warm_up_seconds: f64,
    /// The longest that a fetch could take.
    pub timeout_seconds: f64,
    /// The share of connections that were to resume.
    pub reuse: f64,
    /// `GET` or `HEAD`.
    pub method: String,
    /// The version of HTTP.
    pub http: HttpVersion,
    /// Fetches on one connection, or none if it was kept for the whole run.
    pub fetches_per_connection: Option<u64>,
    /// None without TLS.
    pub engine: Option<Engine>,
    /// How the server's certificate was checked.
    pub verification: Verification,
    /// Whether the client had a certificate.
    pub client_certificate: bool,
    /// Whether the client verified nothing and kept one key share.
    pub light_client: bool,
    /// Whether weak cryptography was allowed.
    pub legacy: bool,
    /// Whether resumed connections sent their request as early data.
    pub early_data: bool,
    /// The kinds of certificate compression that were offered.
    pub cert_compression: Vec<String>,
    /// The emulated network.
    pub network: Option<net_emulator::Network>,
}

/// How the server's certificate was checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verification {
    /// By its chain to a trusted root.
    Chain,
    /// By its fingerprint.
    Pin,
    /// Not at all.
    #[default]
    None,
}

impl Settings {
    pub(crate) fn of(plan: &Plan, engine: Option<Engine>) -> Self {
        let urls = plan.workload.urls();
        let (parallel, rate, arrivals) = match plan.load {
            Load::Parallel(clients) => (Some(clients), None, None),
            Load::Rate(rate, arrivals) => (None, Some(rate), Some(arrivals)),
        };
        let (fetches, seconds) = match plan.length {
            Length::Fetches(count) => (Some(count), None),
            Length::Time(time) => (None, Some(time.as_secs_f64())),
        };
        let verification = match plan.tls.trust {
            _ if plan.tls.light_client || engine.is_none() => Verification::None,
            Trust::System | Trust::Roots(_) => Verification::Chain,
            Trust::Pinned(_) => Verification::Pin,
            Trust::Any => Verification::None,
        };
        Self {
            url: urls.first().map(ToString::to_string).unwrap_or_default(),
            urls: urls.len() as u64,
            page: matches!(plan.workload, Workload::Page(_)),
            size: None,
            own_server: false,
            parallel,
            rate,
            arrivals,
            fetches,
            seconds,
            warm_up_seconds: plan.warm_up.as_secs_f64(),
            timeout_seconds: plan.timeout.as_secs_f64(),
            reuse: plan.reuse.share(),
            method: plan.http.method().to_string(),
            http: plan.http.version,
            fetches_per_connection: Some(plan.http.fetches_per_connection)
                .filter(|&n| n != u64::MAX),
            engine,
            verification,
            client_certificate: plan.tls.identity.is_some(),
            light_client: plan.tls.light_client,
            legacy: plan.tls.legacy,
            early_data: plan.tls.early_data,
            cert_compression: plan
                .tls
                .cert_compression
                .iter()
                .map(|kind| kind.name().to_owned())
                .collect(),
            network: plan
                .network
                .emulated
                .as_ref()
                .map(|emulated| emulated.network.clone()),
        }
    }

    /// Each setting that differs from `other`'s, as `name: this, that`.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        let as_json = |settings| serde_json::to_value(settings).unwrap_or_default();
        let (ours, theirs) = (as_json(self), as_json(other));
        // A server of loadgen's own has a new port each time.
        let ignored = |name: &str| name == "url" && self.own_server && other.own_server;
        let fields = ours.as_object().into_iter().flatten();
        fields
            .filter(|(name, value)| theirs[name] != **value && !ignored(name))
            .map(|(name, value)| format!("{name}: {value} against {}", theirs[name]))
            .collect()
    }
}

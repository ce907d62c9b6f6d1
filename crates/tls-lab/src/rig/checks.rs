//! From a run of the load generator to a sample, if the run did what its cell says.

use loadgen::{RunResult, Warning, WarningKind};

use super::{Fetch, Load, Sample, Source, Stop};
use crate::results::{Label, Labels, Metric};

/// The share of its time for which a client that limits the rate is busy. A turn starts and ends
/// with fewer fetches in flight, so it is never busy throughout.
const SATURATED: f64 = 0.8;
/// The share of handshakes that a server may decline to resume, as when it changes its keys.
const TOLERATED_REFUSALS: f64 = 0.02;

impl Fetch {
    pub(super) fn sample(&self, run: &RunResult) -> Result<Sample, Stop> {
        self.check(run)?;
        Ok(Sample {
            labels: self.labels(run),
            ..self.figures(run)
        })
    }

    fn check(&self, run: &RunResult) -> Result<(), Stop> {
        // The rig judges the rate, the reuse and the emulator itself.
        let spoils = |warning: &&Warning| match warning.kind() {
            WarningKind::RateMissed | WarningKind::ReuseNotReached | WarningKind::EmulatorFault => {
                false
            }
            WarningKind::FetchesFailed => true,
            _ => warning.spoils_the_run(),
        };
        if let Some(warning) = run.warnings.iter().find(spoils) {
            return Err(Stop::Failed(warning.to_string()));
        }
        let handshakes = &run.handshakes;
        let tolerated = TOLERATED_REFUSALS * (handshakes.full + handshakes.resumed) as f64;
        if handshakes.resumption_refused as f64 > tolerated {
            let why = format!(
                "it declined to resume {} of {} sessions; turn on its session tickets or cache, and share them among its workers",
                handshakes.resumption_refused,
                handshakes.resumption_refused + handshakes.resumed
            );
            return Err(self.refusal(why));
        }
        let setup = &self.setup;
        if setup.early_data && handshakes.resumed > 0 && handshakes.early_data == 0 {
            return Err(self.refusal("it accepted no early data".into()));
        }
        for found in &run.negotiated {
            let is_as_asked = found.version == setup.version
                && setup.suite.is_none_or(|suite| found.suite == suite)
                && setup.group.is_none_or(|group| found.group == Some(group));
            if !is_as_asked {
                let group = found.group.map_or("no group", |group| group.name());
                return Err(Stop::Failed(format!(
                    "it negotiated TLS {}, {} and {group}, which is not what was asked",
                    found.version, found.suite
                )));
            }
        }
        let expected = if self.head {
            0
        } else {
            run.fetches.ok * self.content.bytes()
        };
        if self.server.remote().is_none() && run.body_bytes != expected {
            return Err(Stop::Failed(format!(
                "it received {} bytes, not {expected}",
                run.body_bytes
            )));
        }
        Ok(())
    }

    /// Our own server has no excuse.
    fn refusal(&self, why: String) -> Stop {
        match self.server.source {
            Source::Builtin(_) => Stop::Failed(why),
            Source::Template(_) | Source::Remote(_) => Stop::Unsupported(why),
        }
    }

    fn figures(&self, run: &RunResult) -> Sample {
        let (client, fetches) = (run.client, run.fetches.ok as f64);
        let is_client_bound = match (&self.load, run.server_cpu_seconds) {
            (Load::OneUser | Load::Users(_), _) => false,
            // A server that we start has one core, so the side that needs more of a core sets the pace.
            (Load::Saturating(_) | Load::Crowd(_), Some(server))
                if self.server.remote().is_none() =>
            {
                client.cpu_seconds / client.threads as f64 > server
            }
            _ => client.busy >= SATURATED,
        };
        let (first, last) = (&run.first_response_ms, &run.total_ms);
        let mut sample = Sample::of([
            (Metric::Rate, run.fetches.per_second),
            (Metric::FirstResponse, first.percentile(50.0)),
            (Metric::FirstResponseMean, first.mean()),
            (Metric::FirstResponseP99, first.percentile(99.0)),
            (Metric::LastByte, last.percentile(50.0)),
            (Metric::Resumed, run.handshakes.resumed_share()),
            (Metric::Body, run.body_bytes as f64 / fetches),
            (Metric::ClientBound, f64::from(u8::from(is_client_bound))),
            (Metric::ClientCpu, 1e6 * client.cpu_seconds / fetches),
        ]);
        if let Some(seconds) = run.server_cpu_seconds {
            sample
                .values
                .insert(Metric::ServerCpu, 1e6 * seconds / fetches);
        }
        if self.load == Load::OneUser {
            let share = run.handshakes.hello_retries as f64 / fetches;
            sample.values.insert(Metric::RetryShare, share);
        }
        sample.cpu_unmeasured = run.server_cpu_unmeasured.map(|why| why.to_string());
        let bytes = match run.handshakes.full {
            0 => run.handshake_bytes.resumed,
            _ => run.handshake_bytes.full,
        };
        sample
            .values
            .insert(Metric::HandshakeSent, bytes.sent as f64);
        sample
            .values
            .insert(Metric::HandshakeReceived, bytes.received as f64);
        sample
    }

    fn labels(&self, run: &RunResult) -> Labels {
        let agreed = run.negotiated.first();
        let started_with = self.setup.chain.filter(|_| self.server.remote().is_none());
        let seen = run.negotiated.iter().find_map(|found| found.key_type);
        Labels {
            version: agreed.map(|agreed| agreed.version).into(),
            suite: agreed.map(|agreed| agreed.suite).into(),
            group: agreed.map_or(Label::Absent, |agreed| {
                agreed.group.map_or(Label::Empty, Label::Is)
            }),
            key_type: started_with.map(|chain| chain.key).or(seen).into(),
            engine: self.setup.engine.into(),
            connections: match self.load {
                Load::Saturating(each) | Load::Crowd(each) => {
                    Label::Is(each * self.content.hosts())
                }
                Load::OneUser | Load::ShareOf(..) | Load::Users(_) => Label::Absent,
            },
            client_certificate: Label::Is(self.setup.client_certificate),
            reuse: Label::Is(self.reuse.share()),
            page: Label::Is(self.content.to_string()),
            ..Labels::default()
        }
    }
}

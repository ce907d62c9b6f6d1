//! What is doubtful about a run, and what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Cause;

const MAX_NAMED_SHARDS: usize = 20;

/// Something doubtful about a run. It displays as a sentence with a remedy.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`WarningKind` describes each one")]
pub enum Warning {
    FetchesFailed {
        cause: Cause,
        count: u64,
        due: u64,
        example: String,
    },
    OneUserFailed {
        cause: Cause,
        example: String,
    },
    NothingFetched {
        failed: u64,
    },
    StoppedEarly {
        seconds: f64,
    },
    ShardMissing {
        missing: Vec<String>,
        present: usize,
    },
    RateMissed {
        reached: f64,
        asked: f64,
        queue_grew: bool,
        client_bound: bool,
    },
    ReuseNotReached {
        reached: f64,
        asked: f64,
        refused: Option<u64>,
    },
    ClientSaturated {
        busy: f64,
        could_be_lighter: bool,
    },
    ClientDroppedPackets {
        count: u64,
    },
    ScheduleLagged {
        p99_ms: f64,
    },
    StartSkewed {
        seconds: f64,
    },
    RequestsRetried {
        count: u64,
    },
    ServerCpuUnmeasured(Unmeasured),
    MachineBusy {
        share: f64,
    },
    EarlyDataUnused {
        resumed: u64,
        refused: u64,
    },
    EmulatorFault(net_emulator::Fault),
    /// As read from a saved result.
    Saved {
        kind: WarningKind,
        text: String,
    },
}

/// What a warning is about: its name in the JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WarningKind {
    /// The client's CPU or its buffers were the limit, so the rate is a lower bound.
    ClientSaturated,
    /// Fetches of an open loop started late. Their times include the delay.
    ScheduleLagged,
    /// An open loop did not reach its rate. The run is not valid.
    RateMissed,
    /// Too few handshakes resumed. The run is not valid.
    ReuseNotReached,
    /// The client ran out of source ports. The run is not valid.
    PortsExhausted,
    /// The client ran out of file descriptors. The run is not valid.
    DescriptorsExhausted,
    /// Some fetches failed.
    FetchesFailed,
    /// No fetch succeeded. The run is not valid.
    NothingFetched,
    /// The run was stopped before its end. It is not valid.
    StoppedEarly,
    /// A merged result lacks a shard. It is not valid.
    ShardMissing,
    /// The shards did not start together.
    StartSkewed,
    /// The server often closed a kept connection without answering.
    RequestsRetried,
    /// The server's CPU time was asked for, and what was read cannot be right.
    ServerCpuUnmeasured,
    /// Other programs took much of the client's cores.
    MachineBusy,
    /// The server took early data on few of the resumed connections.
    EarlyDataUnused,
    /// The network emulator ran late or lost packets by accident. The run is not valid.
    EmulatorFault,
}

/// Why the server's CPU time is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unmeasured {
    /// The clock moved too little to be that of the server.
    #[error(
        "its clock hardly moved, so it is not that of the process that served the fetches; check --server-pid or --server-metrics, and run for long enough that the counter is updated"
    )]
    Idle,
    /// The counter moved by only a step or two.
    #[error("its counter has steps of 10 ms, and moved too few; make more fetches")]
    TooCoarse,
    /// The server, or one of its processes, started anew.
    #[error("the server restarted during the run, and its clock with it; run again")]
    Restarted,
    /// The clock could not be read.
    #[error(
        "its clock could no longer be read, as when the server has ended or restarted; see the server's log"
    )]
    Unreadable,
    /// No shard watched the whole run, and their times cannot be added.
    #[error(
        "the shards ran partly at the same time, or only some watched the server; start them together with --start-at"
    )]
    ShardsApart,
}

impl Warning {
    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        match self {
            Self::FetchesFailed { cause, .. } => match cause {
                Cause::PortsExhausted => WarningKind::PortsExhausted,
                Cause::DescriptorsExhausted => WarningKind::DescriptorsExhausted,
                _ => WarningKind::FetchesFailed,
            },
            Self::OneUserFailed { .. } => WarningKind::FetchesFailed,
            Self::NothingFetched { .. } => WarningKind::NothingFetched,
            Self::StoppedEarly { .. } => WarningKind::StoppedEarly,
            Self::ShardMissing { .. } => WarningKind::ShardMissing,
            Self::RateMissed { .. } => WarningKind::RateMissed,
            Self::ReuseNotReached { .. } => WarningKind::ReuseNotReached,
            Self::ClientSaturated { .. } | Self::ClientDroppedPackets { .. } => {
                WarningKind::ClientSaturated
            }
            Self::ScheduleLagged { .. } => WarningKind::ScheduleLagged,
            Self::StartSkewed { .. } => WarningKind::StartSkewed,
            Self::RequestsRetried { .. } => WarningKind::RequestsRetried,
            Self::ServerCpuUnmeasured(_) => WarningKind::ServerCpuUnmeasured,
            Self::MachineBusy { .. } => WarningKind::MachineBusy,
            Self::EarlyDataUnused { .. } => WarningKind::EarlyDataUnused,
            Self::EmulatorFault(_) => WarningKind::EmulatorFault,
            Self::Saved { kind, .. } => *kind,
        }
    }

    /// Whether it means that the run did not do what was asked.
    pub fn spoils_the_run(&self) -> bool {
        !matches!(
            self.kind(),
            WarningKind::ClientSaturated
                | WarningKind::ScheduleLagged
                | WarningKind::FetchesFailed
                | WarningKind::StartSkewed
                | WarningKind::RequestsRetried
                | WarningKind::ServerCpuUnmeasured
                | WarningKind::MachineBusy
                | WarningKind::EarlyDataUnused
        )
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let either = |first: bool, this, that| if first { this } else { that };
        match self {
            Self::FetchesFailed {
                cause,
                count,
                due,
                example,
            } => {
                write!(
                    f,
                    "{count} of {due} fetches failed ({cause}): {}",
                    cause.explain(example)
                )
            }
            Self::OneUserFailed { cause, example } => {
                write!(
                    f,
                    "a fetch of the one user failed ({cause}): {}",
                    cause.explain(example)
                )
            }
            Self::NothingFetched { failed } => {
                let remedy = either(*failed > 0, "mend the failures first", "run for longer");
                write!(
                    f,
                    "no fetch succeeded, so the figures mean nothing; {remedy}"
                )
            }
            Self::StoppedEarly { seconds } => write!(
                f,
                "the run was interrupted, and the figures cover only {seconds:.1} s; let it finish for a valid result"
            ),
            Self::ShardMissing { missing, present } => {
                let named = missing[..missing.len().min(MAX_NAMED_SHARDS)].join(", ");
                let (absent, all) = (missing.len(), missing.len() + present);
                write!(
                    f,
                    "missing shard {named} ({absent} of {all}); give every shard's result to loadgen merge"
                )
            }
            Self::RateMissed {
                reached,
                asked,
                queue_grew,
                client_bound,
            } => {
                let queue = either(*queue_grew, ", the queue kept growing", "");
                let limit = either(*client_bound, "the client", "the server or the network");
                write!(
                    f,
                    "the rate was missed: {reached:.1} fetches a second succeeded, of {asked:.1} asked for{queue}, and {limit} was the limit; lower --rate, or search with --find-max"
                )
            }
            Self::ReuseNotReached {
                reached,
                asked,
                refused,
            } => {
                let (reached, asked) = (reached * 100.0, asked * 100.0);
                write!(
                    f,
                    "reuse was not reached: {reached:.1}% of handshakes resumed, of {asked:.1}% asked for: "
                )?;
                match refused {
                    Some(count) => write!(f, "the server declined to resume {count} times; turn on its session tickets or cache, and share them among its workers"),
                    None => f.write_str("each virtual client's first connection is a full handshake; make more connections, lower --parallel or add --warm-up"),
                }
            }
            Self::ClientSaturated {
                busy,
                could_be_lighter,
            } => {
                let (busy, lighter) = (
                    busy * 100.0,
                    either(*could_be_lighter, "use --light-client, ", ""),
                );
                write!(
                    f,
                    "the client's CPU was the limit ({busy:.0}% busy), so the rate is a lower bound and the times under load include waiting for the client; {lighter}give it more cores, or split the run with --shard"
                )
            }
            Self::ClientDroppedPackets { count } => write!(
                f,
                "the client was the limit: it dropped {count} packets for lack of buffer, so the rate is a lower bound and the times include sending them again; raise net.core.rmem_max, lower --parallel, or give it more cores"
            ),
            Self::ScheduleLagged { p99_ms } => write!(
                f,
                "the schedule lagged: 1% of fetches started {p99_ms:.0} ms late or more, which their times include; give the client idle cores, raise --max-parallel or lower --rate"
            ),
            Self::StartSkewed { seconds } => write!(
                f,
                "the start was out of step by {seconds:.1} s, so the whole load was not applied at once; give every shard a --start-at that is still ahead, and synchronise the clocks"
            ),
            Self::RequestsRetried { count } => write!(
                f,
                "{count} requests were sent again, since the server closed a kept connection without answering; see its keep-alive limits and its log"
            ),
            Self::ServerCpuUnmeasured(why) => {
                write!(f, "the server's CPU time was not measured: {why}")
            }
            Self::MachineBusy { share } => write!(
                f,
                "this machine was busy: other programs took {:.0}% of its CPU, which lowers rates and raises times; stop them, or compare with tls-lab compare, whose paired turns cancel it out",
                share * 100.0
            ),
            Self::EarlyDataUnused { resumed, refused } => write!(
                f,
                "most of the {resumed} resumed connections did without early data, which the server refused {refused} times and otherwise did not allow; turn it on there, with TLS 1.3"
            ),
            Self::EmulatorFault(fault) => fault.fmt(f),
            Self::Saved { text, .. } => f.write_str(text),
        }
    }
}

/// The JSON has the texts, and their kinds in the same order.
pub(super) mod as_two_lists {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Warning, WarningKind};

    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Lists {
        warnings: Vec<String>,
        warning_kinds: Vec<WarningKind>,
    }

    pub(crate) fn serialize<S: Serializer>(warnings: &[Warning], to: S) -> Result<S::Ok, S::Error> {
        let lists = Lists {
            warnings: warnings.iter().map(Warning::to_string).collect(),
            warning_kinds: warnings.iter().map(Warning::kind).collect(),
        };
        lists.serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<Warning>, D::Error> {
        let lists = Lists::deserialize(from)?;
        let pairs = lists.warning_kinds.into_iter().zip(lists.warnings);
        Ok(pairs
            .map(|(kind, text)| Warning::Saved { kind, text })
            .collect())
    }
}

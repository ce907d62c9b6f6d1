//! What the servers are asked to serve: from the flags, and for the rest from an access log.

use loadgen::Reuse;
use tls_suites::catalogue::{Group, Version};
use tool_support::{Failure, format_size};

use super::options::{LARGEST_PAGE, MOST_REQUESTS, Options, Switch};
use super::servers::SIZE;
use crate::results::listed;
use crate::rig::Server;
use crate::traffic::{self, Gap, Traffic};

pub(super) const USUAL_SIZE: u64 = 30 << 10;
const USUAL_RATE: f64 = 10_000.0;
/// A connection is measured whole, so it has to be short.
const LARGEST_CONNECTION: f64 = (256 << 20) as f64;
/// Rarer clients than this, and any past the most kinds, count as the commoner ones.
const LEAST_SHARE: f64 = 0.02;
const MOST_KINDS: usize = 4;

pub(super) struct Demand {
    pub(super) reuses: Vec<Reuse>,
    /// `None` where the URL names one fixed page.
    pub(super) sizes: Vec<Option<u64>>,
    pub(super) requests: Vec<f64>,
    pub(super) rate: f64,
    /// Never empty; the commonest first.
    pub(super) clients: Vec<Clients>,
    /// What the log told, and what was assumed.
    pub(super) notes: Vec<String>,
}

/// A share of the connections. What is `None` is as in the choice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Clients {
    pub(super) version: Option<Version>,
    pub(super) group: Option<Group>,
    pub(super) share: f64,
}

impl Demand {
    pub(super) fn of(options: &Options, servers: &[Server]) -> Result<Self, Failure> {
        let remotes = servers.iter().filter_map(Server::remote);
        let fixed = remotes.filter(|remote| !remote.url.contains(SIZE)).count();
        if fixed > 0 && (!options.size.is_empty() || fixed < servers.len()) {
            return Err(Failure::usage(
                "sizes need {size} in every URL, or --size and URLs without a path",
            ));
        }
        let has_early_data = options.early_data.contains(&Switch::On);
        let mut demand = Self {
            reuses: vec![if has_early_data {
                Reuse::new(2, 3)?
            } else {
                Reuse::NONE
            }],
            sizes: vec![(fixed == 0).then_some(USUAL_SIZE)],
            requests: vec![1.0],
            rate: USUAL_RATE,
            clients: clients(&[], &[]),
            notes: Vec::new(),
        };
        if let Some(path) = &options.traffic {
            demand.learn(&traffic::read(path)?, options)?;
        }
        replace(&mut demand.reuses, options.reuse.iter().copied());
        replace(&mut demand.sizes, options.size.iter().copied().map(Some));
        replace(
            &mut demand.requests,
            options.requests_per_connection.iter().copied(),
        );
        demand.rate = options.rate.unwrap_or(demand.rate);
        let largest = demand.sizes.iter().flatten().max().copied().unwrap_or(0);
        if demand
            .requests
            .iter()
            .any(|requests| requests * largest as f64 > LARGEST_CONNECTION)
        {
            return Err(Failure::usage(
                "a connection may carry 256m at most; lower --size or --requests-per-connection",
            ));
        }
        Ok(demand)
    }

    pub(super) fn newest_version(&self) -> Version {
        let versions = self.clients.iter().filter_map(|clients| clients.version);
        versions.max().unwrap_or(Version::Tls13)
    }

    pub(super) fn usual_group(&self) -> Option<Group> {
        self.clients[0].group
    }

    fn learn(&mut self, traffic: &Traffic, options: &Options) -> Result<(), Failure> {
        self.notes.clone_from(&traffic.found);
        self.rate = traffic.peak_rate;
        let mut assume = |what: &str, gap| {
            self.notes
                .push(format!("Assumed: {what}. {}", Traffic::how_to_log(gap)))
        };
        match traffic.requests_per_connection {
            Some(requests) => {
                self.requests = vec![(10.0 * requests.min(MOST_REQUESTS)).round().max(10.0) / 10.0]
            }
            None if options.requests_per_connection.is_empty() => assume(
                "one request a connection, the dearest case; with keep-alive, the cores may be several times too many",
                Gap::RequestsPerConnection,
            ),
            None => {}
        }
        match traffic.resumed {
            Some(share) => self.reuses = vec![Reuse::new((100.0 * share).round() as u64, 100)?],
            None if options.reuse.is_empty() && self.reuses == [Reuse::NONE] => {
                assume("no session is resumed, the dearest case", Gap::Resumption);
            }
            None => {}
        }
        let takes_versions = options.tls.is_empty() && options.suite.is_empty();
        let takes_groups = options.group.is_empty() && options.suite.is_empty();
        if takes_versions && traffic.versions.is_empty() {
            assume("all clients speak TLS 1.3", Gap::Versions);
        }
        if takes_groups && traffic.groups.is_empty() {
            assume("all clients use X25519", Gap::Groups);
        }
        let is_allowed = |weakness: Option<&str>| options.legacy || weakness.is_none();
        let (mut versions, mut groups) = (traffic.versions.clone(), traffic.groups.clone());
        versions.retain(|(version, _)| takes_versions && is_allowed(version.legacy_reason()));
        groups.retain(|(group, _)| takes_groups && is_allowed(group.legacy_reason()));
        self.clients = clients(&versions, &groups);
        if self.clients.len() > 1 {
            let kind = |clients: &Clients| {
                let words = [
                    clients.version.map(|v| format!("TLS {v}")),
                    clients.group.map(|g| g.openssl_name().into()),
                ];
                let words = Vec::from_iter(words.into_iter().flatten()).join(" with ");
                format!("{:.0}% {words}", 100.0 * clients.share)
            };
            self.notes.push(format!(
                "Measured with this mix of clients: {}.",
                listed(self.clients.iter().map(kind))
            ));
        }
        if self.sizes == [None] {
            self.notes.push(
                "The URL names one page, so the log's sizes play no part; put {size} in it.".into(),
            );
        } else if options.size.is_empty() {
            let size = traffic.mean_size.min(LARGEST_PAGE);
            self.sizes = vec![Some(size)];
            self.notes.push(format!("Every page has the log's mean size, {} bytes, since cost grows in step with bytes.", format_size(size)));
        }
        Ok(())
    }
}

fn replace<T>(values: &mut Vec<T>, given: impl ExactSizeIterator<Item = T>) {
    if given.len() > 0 {
        *values = given.collect();
    }
}

/// The log counts versions and groups apart. Post-quantum groups go with TLS 1.3, and the others
/// are spread evenly over what is left.
fn clients(versions: &[(Version, f64)], groups: &[(Group, f64)]) -> Vec<Clients> {
    fn shares<T: Copy>(known: impl Iterator<Item = (T, f64)> + Clone) -> Vec<(Option<T>, f64)> {
        match known.clone().map(|(_, share)| share).sum::<f64>() {
            total if total > 0.0 => known
                .map(|(value, share)| (Some(value), share / total))
                .collect(),
            _ => vec![(None, 1.0)],
        }
    }
    let of_kind = |is_new: bool| {
        groups
            .iter()
            .copied()
            .filter(move |(group, _)| group.is_post_quantum() == is_new)
    };
    let mut all = Vec::new();
    for (version, mut left) in shares(versions.iter().copied()) {
        for (group, share) in of_kind(true).filter(|_| version.is_none_or(|v| v == Version::Tls13))
        {
            all.push(Clients {
                version,
                group: Some(group),
                share: share.min(left),
            });
            left -= share.min(left);
        }
        all.extend(
            shares(of_kind(false))
                .into_iter()
                .map(|(group, share)| Clients {
                    version,
                    group,
                    share: share * left,
                }),
        );
    }
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    all.truncate(
        all.partition_point(|clients| clients.share >= LEAST_SHARE)
            .clamp(1, MOST_KINDS),
    );
    let total: f64 = all.iter().map(|clients| clients.share).sum();
    all.iter_mut().for_each(|clients| clients.share /= total);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn post_quantum_clients_keep_their_share() {
        let versions = [(Version::Tls13, 0.75), (Version::Tls12, 0.25)];
        let groups = [(Group::X25519MlKem768, 0.625), (Group::X25519, 0.375)];
        let kinds = clients(&versions, &groups).into_iter();
        let kinds: Vec<_> = kinds
            .map(|kind| (kind.version.unwrap(), kind.group.unwrap(), kind.share))
            .collect();
        let wanted = [
            (Version::Tls13, Group::X25519MlKem768, 0.625),
            (Version::Tls12, Group::X25519, 0.25),
            (Version::Tls13, Group::X25519, 0.125),
        ];
        assert_eq!(kinds, wanted);
    }
}

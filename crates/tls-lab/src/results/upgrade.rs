//! Brings results that an earlier version saved into today's form.

use tls_suites::catalogue::{Curve, KeyType, Version};

use super::{Choice, Kind, Metric, Results, parse_backend};

/// Applied to all results, so it must leave today's as they are.
pub(super) fn upgrade(results: &mut Results) {
    let renamed = |name: &str| parse_backend(name).map(|backend| backend.to_string());
    if let Some(comparison) = &mut results.settings.comparison
        && comparison.details.is_empty()
    {
        comparison.details = comparison
            .choices
            .iter()
            .map(|id| (id.clone(), choice(id)))
            .collect();
        comparison.baseline = comparison.choices.first().cloned().unwrap_or_default();
    }
    for cell in &mut results.cells {
        // Back ends went by their names in the code.
        if results.kind == Kind::Study
            && let Some((start, end)) = cell.id.rsplit_once('/')
            && let Some(name) = renamed(end)
        {
            cell.id = format!("{start}/{name}");
        }
        // A counter that stood still was saved as no cost at all.
        let cpu = cell.samples.get(Metric::ServerCpu.name());
        if cpu.is_some_and(|values| values.iter().all(|value| *value == 0.0)) {
            cell.samples.remove(Metric::ServerCpu.name());
        }
    }
}

/// A choice was saved only as its id, such as `rsa key + x25519 + TLS 1.3 + mutual`.
fn choice(id: &str) -> Choice {
    let mut choice = Choice::new(Version::Tls13);
    for word in id.split(" + ") {
        if let Some(key) = word.strip_suffix(" key") {
            let any = match key {
                "rsa" => Some(KeyType::Rsa(2048)),
                "dsa" => Some(KeyType::Dsa(2048)),
                "ecdsa" => Some(KeyType::Ec(Curve::P256)),
                _ => None,
            };
            (choice.any_key_size, choice.key_type) = (any.is_some(), any.or(key.parse().ok()));
        } else if let Some(Ok(version)) = word.strip_prefix("TLS ").map(str::parse) {
            choice.version = version;
        } else {
            choice.client_certificate |= word == "mutual";
            choice.group = choice.group.or(word.parse().ok());
            choice.suite = choice.suite.or(word.parse().ok());
        }
    }
    choice
}

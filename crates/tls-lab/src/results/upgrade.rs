//! Brings results that an earlier version saved into today's form.

use super::{Kind, Metric, Results, parse_backend};

/// Applied to all results, so it must leave today's as they are.
pub(super) fn upgrade(results: &mut Results) {
    let renamed = |name: &str| parse_backend(name).map(|backend| backend.to_string());
    for cell in &mut results.cells {
        // Back ends went by their names in the code.
        if let Some(label) = cell.labels.get_mut("backend")
            && let Some(name) = renamed(label)
        {
            *label = name;
        }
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

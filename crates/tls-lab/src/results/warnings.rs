//! What a reader has to know before trusting any figure.

use super::{Metric, Results, Samples};

/// The share of the cores that other programs may take without a warning.
const QUIET: f64 = 0.2;
/// Under a saturating load, the busier side should have had at least this much of a core.
const UNCONTENDED: f64 = 0.6;

impl Results {
    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.machine.optimised {
            warnings.push(
                "This is an unoptimised build, so its figures mislead. Build with --release."
                    .into(),
            );
        }
        if self
            .other_work
            .map_or_else(|| self.was_contended(), |share| share > QUIET)
        {
            let share = self.other_work.map_or("much".into(), |share| {
                format!("about {:.0}%", 100.0 * share)
            });
            warnings.push(format!(
                "This machine was busy: other programs took {share} of its cores. Wall-clock rates and \
                 waits mislead, and CPU times are inflated; changes in CPU time suffer least."
            ));
        }
        let mut sound = self.cells.iter().filter(|cell| cell.is_sound());
        if let Some((id, why)) =
            sound.find_map(|cell| Some((&cell.id, cell.cpu_unmeasured.as_ref()?)))
        {
            warnings.push(format!(
                "The server's CPU time was not measured for {id}: {why}."
            ));
        }
        let faulty = self
            .cells
            .iter()
            .filter_map(|cell| Some((&cell.id, cell.labels.network_fault.value()?)));
        if let Some((id, fault)) = faulty.clone().next() {
            let cause = fault.split(';').next().unwrap_or_default();
            warnings.push(format!(
                "{} of the waits over a network are invalid; run again on an idle machine. For {id}, {cause}.",
                faulty.count()
            ));
        }
        match self.failures().count() {
            0 if self.complete => {}
            0 => warnings.push("This run is not finished. Run the same command again to go on.".into()),
            failures => warnings.push(format!(
                "{failures} of {} measurements failed and are left out. The report lists the causes under Method.",
                self.cells.len()
            )),
        }
        warnings
    }

    /// For results that did not note the machine's other work.
    fn was_contended(&self) -> bool {
        let saturated = self
            .cells
            .iter()
            .filter(|cell| !cell.labels.connections.is_absent());
        let busy = saturated.map(|cell| {
            let busier = cell
                .server_cpu()
                .zip(&cell.get(Metric::ClientCpu), f64::max);
            busier
                .zip(&cell.get(Metric::Rate), |cpu, rate| cpu * rate / 1e6)
                .mean()
        });
        let busy: Samples = busy.filter(|share| share.is_finite()).collect();
        self.started_its_servers()
            && !self.machine.server_cores.is_empty()
            && busy.mean() < UNCONTENDED
    }

    pub(crate) fn started_its_servers(&self) -> bool {
        (self.settings.comparison.as_ref()).is_none_or(|comparison| comparison.url.is_none())
    }
}

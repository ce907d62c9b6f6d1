//! The few sentences that someone would send to their manager.

use tls_suites::catalogue::Group;

use super::view::View;
use crate::results::{Aspect, Choice, Estimate, Workload, figure, listed};

const MOST_STEPS: usize = 5;
/// A change whose interval lies within this of zero is none worth acting on.
const NEGLIGIBLE: f64 = 0.05;

impl View<'_> {
    pub(super) fn answer(&self, workload: Workload) -> Vec<String> {
        let Some(baseline) = self.comparison.details.get(self.baseline) else {
            return Vec::new();
        };
        let needed = self.needed(self.baseline, workload);
        if !needed.is_measured() {
            return vec!["Nothing could be measured.".into()];
        }
        let (unit, rate) = (self.unit(), count(self.comparison.rate));
        let bound = if self.is_blind(workload) {
            "at most "
        } else {
            ""
        };
        let mut sentences = vec![format!(
            "For {rate} requests a second, {} needs {bound}{} {unit}{}.",
            self.spoken(self.baseline),
            count(needed.mean),
            self.place(baseline)
        )];
        sentences[0].extend(self.baseline_wait().map(|wait| format!(" {wait}")));
        if self.is_blind(workload) {
            sentences.push("The client was the limit, so the choices cannot be ranked without the server's CPU time.".into());
            return sentences;
        }
        let mut measured: Vec<_> = self
            .others()
            .filter(|(id, _)| self.ratio(id, workload).is_measured())
            .collect();
        // One step from the baseline at a time, in the order of the user's question.
        let steps = |choice: &Choice| choice.differences(baseline);
        measured.sort_by_key(|(_, choice)| {
            (
                steps(choice).len(),
                steps(choice).contains(&Aspect::Server),
                steps(choice),
            )
        });
        let nearest = measured
            .first()
            .map_or(0, |(_, choice)| steps(choice).len());
        let told = measured
            .iter()
            .take_while(|(_, choice)| steps(choice).len() == nearest)
            .take(MOST_STEPS)
            .count();
        for (id, choice) in &measured[..told] {
            sentences.push(format!(
                "{} {}.{}",
                step(baseline, choice),
                self.effect(self.ratio(id, workload), needed.mean),
                self.wait_effect(id)
                    .map_or(String::new(), |wait| format!(" {wait}"))
            ));
        }
        let ratio = |place: &usize| self.ratio(measured[*place].0, workload);
        let cheapest = (0..measured.len()).min_by(|a, b| ratio(a).mean.total_cmp(&ratio(b).mean));
        if let Some(place) =
            cheapest.filter(|place| *place >= told && ratio(place).exceeds(1.0) == Some(false))
        {
            let (name, ratio) = (self.spoken(measured[place].0), ratio(&place));
            sentences.push(format!(
                "The fewest {unit}, {}, were measured for {name} ({}).",
                count(ratio.mean * needed.mean),
                ratio.change()
            ));
        }
        sentences
    }

    /// A choice's name as it goes in a sentence: "nginx with RSA-2048 and X25519".
    fn spoken(&self, id: &str) -> String {
        match self.words(id).split_first() {
            Some((first, rest)) if !rest.is_empty() => format!("{first} with {}", listed(rest)),
            _ => self.name(id),
        }
    }

    /// Names the server, unless the choices' names do.
    fn place(&self, baseline: &Choice) -> String {
        match (
            &self.comparison.servers.len(),
            baseline.word(Aspect::Server),
        ) {
            (1, Some(server)) => format!(" on {server}"),
            _ => String::new(),
        }
    }

    fn effect(&self, ratio: Estimate, baseline: f64) -> String {
        let (unit, change) = (self.unit(), ratio.change());
        let difference = count(((ratio.mean - 1.0) * baseline).abs());
        let is_negligible = ratio.exceeds(1.0 - NEGLIGIBLE) == Some(true)
            && ratio.exceeds(1.0 + NEGLIGIBLE) == Some(false);
        match ratio.exceeds(1.0) {
            Some(true) => format!("costs {difference} more {unit} ({change})"),
            Some(false) => format!(
                "saves {difference} of {} {unit} ({change})",
                count(baseline)
            ),
            None if is_negligible => format!("makes no clear difference ({change})"),
            None => format!("is inconclusive ({change}); a longer run would settle it"),
        }
    }
}

/// The subject of a sentence about going from one choice to another.
pub(super) fn step(from: &Choice, to: &Choice) -> String {
    let aspects = from.differences(to);
    let words = |choice: &Choice| {
        Vec::from_iter(aspects.iter().filter_map(|aspect| choice.word(*aspect))).join(" with ")
    };
    let adds_ml_kem = (from.group, to.group) == (Some(Group::X25519), Some(Group::X25519MlKem768));
    match (words(from), words(to)) {
        _ if aspects == [Aspect::Group] && adds_ml_kem => "Adding ML-KEM".into(),
        (from, to) if from.is_empty() => format!("Adding {to}"),
        (from, to) if to.is_empty() => format!("Doing without {from}"),
        (from, to) => format!("Moving from {from} to {to}"),
    }
}

/// Cores as people count them: to two figures, or whole.
pub(super) fn count(value: f64) -> String {
    match value {
        100.0.. => figure(value),
        9.95.. => format!("{value:.0}"),
        _ if !value.is_normal() => figure(value),
        _ => format!(
            "{value:.*}",
            (1.0 - value.log10().floor()).clamp(1.0, 6.0) as usize
        ),
    }
}

//! Verdicts on published claims, worked out from the data.

use super::{Page, Tone};
use crate::results::{Estimate, Machine, listed};

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) verdict: Verdict,
    pub(crate) claim: String,
    pub(crate) evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Fails,
    Partly,
    Holds,
    Unclear,
    /// A figure of ours that answers no published claim.
    Measured,
    Unmeasured,
}

/// One thing that has to be true for a claim to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    True,
    False,
    Open,
    Unmeasured,
}

impl Check {
    pub(crate) fn above(estimate: Estimate, threshold: f64) -> Self {
        match estimate.exceeds(threshold) {
            _ if !estimate.is_measured() => Self::Unmeasured,
            Some(is_above) => Self::exactly(is_above),
            None => Self::Open,
        }
    }

    pub(crate) fn below(estimate: Estimate, threshold: f64) -> Self {
        Self::above(estimate.scaled(-1.0), -threshold)
    }

    /// Whether a ratio is within `tolerance` of 1.
    pub(crate) fn near_one(ratio: Estimate, tolerance: f64) -> Self {
        match [
            Self::above(ratio, 1.0 - tolerance),
            Self::below(ratio, 1.0 + tolerance),
        ] {
            [Self::False, _] | [_, Self::False] => Self::False,
            [Self::True, other] | [other, _] => other,
        }
    }

    /// For counts, which have no noise.
    pub(crate) fn exactly(is_true: bool) -> Self {
        if is_true { Self::True } else { Self::False }
    }
}

impl Finding {
    pub(crate) fn judge(
        claim: &str,
        checks: impl IntoIterator<Item = Check>,
        evidence: String,
    ) -> Self {
        let checks: Vec<Check> = checks.into_iter().collect();
        let has = |check| checks.contains(&check);
        let verdict = match (has(Check::True), has(Check::False)) {
            _ if checks.is_empty() || has(Check::Unmeasured) => Verdict::Unmeasured,
            (true, true) => Verdict::Partly,
            (false, true) => Verdict::Fails,
            _ if has(Check::Open) => Verdict::Unclear,
            _ => Verdict::Holds,
        };
        Self {
            verdict,
            claim: claim.into(),
            evidence,
        }
    }

    /// A finding of our own, which stands if `basis` was measured.
    pub(crate) fn measured(subject: &str, basis: Estimate, evidence: String) -> Self {
        let verdict = if basis.is_measured() {
            Verdict::Measured
        } else {
            Verdict::Unmeasured
        };
        Self {
            verdict,
            claim: subject.into(),
            evidence,
        }
    }

    pub(crate) fn write(&self, page: &mut Page) {
        let evidence = if self.verdict == Verdict::Unmeasured {
            ""
        } else {
            &self.evidence
        };
        self.write_with(page, evidence);
    }

    pub(crate) fn write_verdict(&self, page: &mut Page) {
        self.write_with(page, "");
    }

    fn write_with(&self, page: &mut Page, evidence: &str) {
        let (tone, badge) = match self.verdict {
            Verdict::Fails => (Tone::Bad, "No longer holds"),
            Verdict::Partly => (Tone::Bad, "Holds in part"),
            Verdict::Holds => (Tone::Good, "Holds"),
            Verdict::Unclear => (Tone::Neutral, "Within the noise"),
            Verdict::Measured => (Tone::Neutral, "Measured"),
            Verdict::Unmeasured => (Tone::Neutral, "Not measured"),
        };
        page.finding(tone, badge, &self.claim, evidence);
    }
}

/// How many claims got each verdict.
pub(crate) fn tally(findings: &[Finding], machine: &Machine) -> String {
    let count = |verdict| findings.iter().filter(|f| f.verdict == verdict).count();
    let groups = [
        (Verdict::Holds, "holds", "hold"),
        (Verdict::Partly, "holds in part", "hold in part"),
        (Verdict::Fails, "no longer holds", "no longer hold"),
        (
            Verdict::Unclear,
            "is within the noise",
            "are within the noise",
        ),
    ];
    let words = groups
        .iter()
        .filter_map(|(verdict, one, many)| match count(*verdict) {
            0 => None,
            1 => Some(format!("1 {one}")),
            n => Some(format!("{n} {many}")),
        });
    let place = format!("Measured on {}, {} cores.", machine.cpu, machine.cores);
    match listed(words).as_str() {
        "" => place,
        words => format!("{place} Of the published claims that were tested, {words}."),
    }
}

/// Words a ratio of costs: "12% ± 3 more than OTHER", or that the noise hides the difference.
pub(crate) fn more_or_less(ratio: Estimate, other: &str) -> String {
    let size = ratio.change();
    match ratio.exceeds(1.0) {
        Some(true) => format!("{} more than {other}", size.trim_start_matches('+')),
        Some(false) => format!("{} less than {other}", size.trim_start_matches('-')),
        None => format!("as much as {other}, within the noise ({size})"),
    }
}

#[cfg(test)]
mod tests {
    use super::Check::{False, Open, True, Unmeasured};
    use super::*;

    #[test]
    fn a_claim_holds_only_if_every_check_does() {
        let verdict = |checks: &[Check]| Finding::judge("", checks.to_vec(), String::new()).verdict;
        assert_eq!(verdict(&[True, True]), Verdict::Holds);
        assert_eq!(verdict(&[True, Open]), Verdict::Unclear);
        assert_eq!(verdict(&[True, False]), Verdict::Partly);
        assert_eq!(verdict(&[Open, False]), Verdict::Fails);
        assert_eq!(verdict(&[True, Unmeasured]), Verdict::Unmeasured);
        assert_eq!(verdict(&[]), Verdict::Unmeasured);
    }

    #[test]
    fn nearness_respects_the_interval() {
        let near = |mean, margin| Check::near_one(Estimate::around(mean, margin), 0.1);
        assert_eq!(
            [near(0.95, 0.02), near(1.05, 0.1), near(0.5, 0.1)],
            [True, Open, False]
        );
    }
}

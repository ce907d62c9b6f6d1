//! Verdicts on published claims, worked out from the data.

use super::{Page, Table, Tone};
use crate::results::{Estimate, listed};

/// Two costs are equal if the whole interval of their ratio is this near 1.
const EQUAL: f64 = 0.05;

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub(crate) text: &'static str,
    pub(crate) published: String,
    pub(crate) measured: String,
    /// What has to be true, and where our conditions differ from the paper's.
    pub(crate) test: &'static str,
    pub(crate) verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Holds,
    Partly,
    Fails,
    Inconclusive,
    Unmeasured,
}

/// One thing that has to be true for a claim to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    True,
    False,
    /// The interval lies on both sides.
    Open,
    Unmeasured,
}

impl Check {
    pub(crate) fn above(estimate: Estimate, threshold: f64) -> Self {
        Self::between(estimate, threshold, f64::INFINITY)
    }

    pub(crate) fn below(estimate: Estimate, threshold: f64) -> Self {
        Self::between(estimate, f64::NEG_INFINITY, threshold)
    }

    /// Whether a ratio is within `tolerance` of 1.
    pub(crate) fn near_one(ratio: Estimate, tolerance: f64) -> Self {
        Self::between(ratio, 1.0 - tolerance, 1.0 + tolerance)
    }

    pub(crate) fn between(estimate: Estimate, least: f64, most: f64) -> Self {
        match estimate.interval() {
            _ if !estimate.is_measured() => Self::Unmeasured,
            Some((low, high)) if least < low && high < most => Self::True,
            Some((low, high)) if high <= least || most <= low => Self::False,
            _ => Self::Open,
        }
    }

    /// For counts, which have no noise.
    pub(crate) fn exactly(is_true: Option<bool>) -> Self {
        match is_true {
            Some(true) => Self::True,
            Some(false) => Self::False,
            None => Self::Unmeasured,
        }
    }

    /// Whether more than half of `checks` are true.
    pub(crate) fn most(checks: &[Self]) -> Self {
        let twice = |wanted| 2 * checks.iter().filter(|check| **check == wanted).count();
        match checks.len() {
            all if all == 0 || twice(Self::Unmeasured) > 0 => Self::Unmeasured,
            all if twice(Self::True) > all => Self::True,
            all if twice(Self::False) >= all => Self::False,
            _ => Self::Open,
        }
    }
}

impl Verdict {
    pub(crate) fn of(checks: impl IntoIterator<Item = Check>) -> Self {
        let checks: Vec<Check> = checks.into_iter().collect();
        let has = |check| checks.contains(&check);
        match (has(Check::True), has(Check::False)) {
            _ if checks.is_empty() || has(Check::Unmeasured) => Self::Unmeasured,
            (true, true) => Self::Partly,
            (false, true) => Self::Fails,
            _ if has(Check::Open) => Self::Inconclusive,
            _ => Self::Holds,
        }
    }

    fn badge(self) -> (Tone, &'static str) {
        match self {
            Self::Holds => (Tone::Good, "Holds"),
            Self::Partly => (Tone::Mixed, "Holds in part"),
            Self::Fails => (Tone::Bad, "Does not hold"),
            Self::Inconclusive => (Tone::Neutral, "Inconclusive"),
            Self::Unmeasured => (Tone::Neutral, "Not measured"),
        }
    }
}

impl Page {
    /// A table of `claims`, and how each was tested.
    pub(crate) fn claims(&mut self, claims: &[Claim]) -> &mut Self {
        let mut table = Table::new(["Claim", "Published", "Measured here", "Verdict"]);
        table.prose = 0..3;
        let mut tests = Table::new(["Claim", "Test"]);
        for claim in claims {
            let (tone, badge) = claim.verdict.badge();
            let measured = match claim.verdict {
                Verdict::Unmeasured => "–",
                _ => &claim.measured,
            };
            let row = [claim.text, &claim.published, measured, badge];
            table.row(row).toned(tone);
            tests.row([claim.text, claim.test]);
        }
        self.table(table)
            .folded_table("How each claim was tested", tests)
    }

    /// The same in a form that fits a terminal.
    pub(crate) fn verdicts(&mut self, claims: &[Claim]) -> &mut Self {
        let mut table = Table::new(["Verdict", "Claim"]);
        for claim in claims {
            table.row([claim.verdict.badge().1, claim.text]);
        }
        self.table(table)
    }
}

/// How many claims got each verdict, if any got one.
pub(crate) fn tally(claims: &[&Claim]) -> Option<String> {
    let count = |verdict| claims.iter().filter(|c| c.verdict == verdict).count();
    let groups = [
        (Verdict::Holds, "holds here", "hold here"),
        (Verdict::Partly, "holds in part", "hold in part"),
        (Verdict::Fails, "does not hold", "do not hold"),
        (Verdict::Inconclusive, "is inconclusive", "are inconclusive"),
    ];
    let words = groups.map(|(verdict, one, many)| match count(verdict) {
        0 => None,
        1 => Some(format!("1 {one}")),
        n => Some(format!("{n} {many}")),
    });
    let words = listed(words.into_iter().flatten());
    (!words.is_empty()).then(|| format!("Of the published claims, {words}."))
}

/// The least and the greatest of `estimates`, as `words` gives them.
pub(crate) fn range(
    estimates: impl IntoIterator<Item = Estimate>,
    words: impl Fn(Estimate) -> String,
) -> String {
    let mut sorted: Vec<Estimate> = estimates.into_iter().collect();
    sorted.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    let ends = sorted.first().into_iter().chain(sorted.last());
    let mut ends: Vec<String> = ends.map(|end| words(*end)).collect();
    ends.dedup();
    ends.join(" to ")
}

/// Words a ratio of costs, to follow "X costs". What the noise hides is never called equal.
pub(crate) fn more_or_less(ratio: Estimate, other: &str) -> String {
    let size = ratio.change();
    match (Check::above(ratio, 1.0), Check::near_one(ratio, EQUAL)) {
        (Check::True, _) if ratio.mean >= 2.0 => format!("{ratio} times as much as {other}"),
        (Check::True, _) => format!("{} more than {other}", size.trim_start_matches('+')),
        (Check::False, _) => format!("{} less than {other}", size.trim_start_matches('-')),
        (_, Check::True) => format!("the same as {other}, to within {:.0}%", 100.0 * EQUAL),
        _ => format!("{size} against {other}, which is inconclusive"),
    }
}

#[cfg(test)]
mod tests {
    use super::Check::{False, Open, True, Unmeasured};
    use super::*;

    #[test]
    fn a_claim_holds_only_if_every_check_does() {
        assert_eq!(Verdict::of([True, True]), Verdict::Holds);
        assert_eq!(Verdict::of([True, Open]), Verdict::Inconclusive);
        assert_eq!(Verdict::of([True, False]), Verdict::Partly);
        assert_eq!(Verdict::of([Open, False]), Verdict::Fails);
        assert_eq!(Verdict::of([True, Unmeasured]), Verdict::Unmeasured);
        assert_eq!(Verdict::of([]), Verdict::Unmeasured);
    }

    #[test]
    fn most_needs_a_majority() {
        assert_eq!(Check::most(&[True, True, False]), True);
        assert_eq!(Check::most(&[True, Open, False]), Open);
        assert_eq!(Check::most(&[True, False]), False);
    }

    #[test]
    fn nearness_respects_the_interval() {
        let near = |mean, margin| Check::near_one(Estimate::around(mean, margin), 0.1);
        assert_eq!(
            [near(0.95, 0.02), near(1.05, 0.1), near(0.5, 0.1)],
            [True, Open, False]
        );
    }

    #[test]
    fn a_wide_interval_is_inconclusive_and_only_a_narrow_one_is_equal() {
        let words = |mean, margin| more_or_less(Estimate::around(mean, margin), "X");
        assert!(words(1.15, 0.3).ends_with("inconclusive"));
        assert!(words(1.01, 0.03).starts_with("the same as X"));
        assert!(words(1.15, 0.03).ends_with("more than X"));
        assert!(words(0.85, 0.03).ends_with("less than X"));
    }
}

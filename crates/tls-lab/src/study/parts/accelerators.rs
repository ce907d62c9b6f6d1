//! The talk's accelerator against today's software, and what today's multiplier instructions gain.

use std::fmt;

use ecc_core::{Backend, Curve};
use tls_suites::catalogue::KeyType;

use crate::render::{
    Chart, Check, Claim, Colour, Page, Row, Table, Verdict, figure, operation_name, range,
};
use crate::results::{CellId, Estimate, Implementation, Metric, Results, Samples};
use crate::rig::{Job, Operation, Stage, Task};

/// The talk's point multiplications a second: in hardware on a named and on a generic curve, and
/// in the software of its day.
const PUBLISHED: [(Curve, [f64; 3]); 3] = [
    (Curve::Sect163r2, [6987.0, 3308.0, 322.0]),
    (Curve::Sect193r1, [5333.0, 2375.0, 294.0]),
    (Curve::Sect233r1, [4438.0, 1980.0, 223.0]),
];
const CLOCK_HZ: f64 = 66e6;
/// The talk gives 3 to 4 for its unpipelined multiplier.
const MULTIPLIER_CYCLES: f64 = 4.0;

enum Id {
    Operation(Operation, Backend),
    /// The curve built from its parameters, so that nothing is tuned for it.
    Generic(Curve),
    Counts(Curve),
}

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation(operation, backend) => write!(f, "accelerators/{operation}/{backend}"),
            Self::Generic(curve) => write!(f, "accelerators/{}/generic", curve.name()),
            Self::Counts(curve) => write!(f, "accelerators/{}/field-operations", curve.name()),
        }
    }
}

pub(super) fn plan() -> Vec<Stage> {
    let best = Backend::best();
    let mut backends = vec![Backend::Portable, Backend::Adx.min(best), best];
    backends.dedup();
    let mut jobs = Vec::new();
    for (operation, _) in kernels() {
        jobs.extend(backends.iter().map(|&backend| {
            let task = Task::Operation(operation, backend);
            Job::new(Id::Operation(operation, backend), task)
        }));
    }
    for (curve, _) in PUBLISHED {
        jobs.push(Job::operation(
            Id::Generic(curve),
            Operation::GenericAgree(curve),
        ));
        jobs.push(Job::new(Id::Counts(curve), Task::FieldOperations(curve)));
    }
    vec![jobs]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    page.subheading("The slide \"Performance\": named and generic binary curves");
    page.paragraph(
        "The published figures are for hardware, at 66 MHz. Ours are for software on one core. A \
         named curve has a reduction of its own, and a generic one is the same curve given by its \
         parameters.",
    );
    page.chart(chart(results));
    page.table(model(results)).note(
        "The bound is a model, not a measurement: 66 MHz divided by four cycles for each \
         multiplication that we counted. It takes all other steps to be free.",
    );
    page.subheading("What today's multiplier instructions gain")
        .table(kernel_gains(results));
    vec![outruns_software(results), named_is_faster(results)]
}

/// Each operation, and the instructions that its kernel is built on.
fn kernels() -> impl Iterator<Item = (Operation, &'static str)> {
    let prime = [
        Operation::Decrypt(KeyType::Rsa(2048)),
        Operation::ecdh(Curve::P256),
        Operation::ecdh(Curve::P384),
    ];
    let prime = prime.map(|operation| (operation, "MULX, ADX, AVX2"));
    let binary = PUBLISHED.map(|(curve, _)| (Operation::ecdh(curve), "PCLMULQDQ"));
    prime.into_iter().chain(binary)
}

fn named(results: &Results, curve: Curve) -> Samples {
    let id = Id::Operation(Operation::ecdh(curve), results.machine.backend);
    results.cell(id).operation()
}

fn generic(results: &Results, curve: Curve) -> Samples {
    results.cell(Id::Generic(curve)).operation()
}

fn chart(results: &Results) -> Chart {
    let rows = PUBLISHED.into_iter().flat_map(|(curve, theirs)| {
        let ours = |time: Samples, label| time.per_second().estimate().bar(label);
        let published = |column: usize, label| Row::bar(label, theirs[column]);
        [
            ours(named(results, curve), "here, named").colour(Colour::Ecc),
            ours(generic(results, curve), "here, generic")
                .colour(Colour::Ecc)
                .pale(true),
            published(0, "accelerator, named").colour(Colour::Grey),
            published(1, "accelerator, generic")
                .colour(Colour::Grey)
                .pale(true),
            published(2, "software of 2003").colour(Colour::Spare(1)),
        ]
        .map(|row| row.group(curve.name()))
    });
    Chart::rows("ECDH on binary curves", "Operations a second", rows)
}

fn model(results: &Results) -> Table {
    let mut table = Table::new([
        "Curve",
        "Multiplications",
        "Squarings",
        "Additions",
        "Inversions",
        "Bound, a second",
        "Published",
    ])
    .titled("The field operations in one ECDH, and what the accelerator's multiplier allows");
    for (curve, [published, ..]) in PUBLISHED {
        let counts = [
            Metric::Multiplications,
            Metric::Squarings,
            Metric::Additions,
            Metric::Inversions,
        ]
        .map(|metric| results.cell(Id::Counts(curve)).get(metric).mean());
        let bound = CLOCK_HZ / (MULTIPLIER_CYCLES * counts[0]);
        let counts = counts.map(|count| figure(count).replace(".00", ""));
        let name = [curve.name().into()].into_iter();
        table.row(name.chain(counts).chain([bound, published].map(figure)));
    }
    table
}

fn kernel_gains(results: &Results) -> Table {
    let best = results.machine.backend;
    let mut table = Table::new([
        "Operation",
        "Portable code, a second",
        "Instructions",
        "Times as fast with them",
        &format!("With the best back end, {best}"),
    ]);
    for (operation, instructions) in kernels() {
        let cell = |backend| results.cell(Id::Operation(operation, backend));
        let portable = cell(Backend::Portable).operation();
        // A gain counts only if a kernel really ran.
        let gain = |backend| match cell(backend).labels.backend.value() {
            Some(Implementation::Ours(Backend::Portable)) => Estimate::UNMEASURED,
            _ => portable.over(&cell(backend).operation()),
        };
        table.row([
            operation_name(&operation.to_string()),
            portable.per_second().estimate().to_string(),
            instructions.into(),
            gain(Backend::Adx).to_string(),
            gain(best).to_string(),
        ]);
    }
    table
}

fn outruns_software(results: &Results) -> Claim {
    let leads = PUBLISHED
        .map(|(curve, [hardware, ..])| named(results, curve).estimate().scaled(hardware / 1e6));
    Claim {
        text: "The 66 MHz accelerator is faster than software.",
        published: "18 to 22 times as fast".into(),
        measured: range(leads, |lead| figure(lead.mean)) + " times as fast",
        test: "Its published rate is above ours on all three curves. The talk's software ran at \
               900 MHz, with no instruction for this arithmetic.",
        verdict: Verdict::of(leads.map(|lead| Check::above(lead, 1.0))),
    }
}

fn named_is_faster(results: &Results) -> Claim {
    let gains = PUBLISHED.map(|(curve, _)| generic(results, curve).over(&named(results, curve)));
    Claim {
        text: "A named binary curve is about twice as fast as a generic one.",
        published: "2.1 to 2.2 times, in hardware".into(),
        measured: range(gains, |gain| gain.to_string()) + " times, in software",
        test: "The ratio rounds to 2 or more on all three curves. This asks whether the finding \
               carries over to software, and says nothing of the hardware.",
        verdict: Verdict::of(gains.map(|gain| Check::above(gain, 1.5))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::known::Known;

    #[test]
    fn each_verdict_can_go_either_way() {
        for (time, slowdown, verdict) in
            [(3000.0, 2.1, Verdict::Holds), (20.0, 1.2, Verdict::Fails)]
        {
            let mut known = Known::new();
            for (curve, _) in PUBLISHED {
                let named = Id::Operation(Operation::ecdh(curve), Backend::best());
                known.set(named, Metric::Operation, time);
                known.set(Id::Generic(curve), Metric::Operation, time * slowdown);
            }
            assert_eq!(known.verdicts(report), [verdict; 2]);
        }
    }
}

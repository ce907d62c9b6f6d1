//! Part 7: a model of the talk's accelerator, and what today's multiplier instructions gain.

use ecc_core::{Backend, Curve};
use tls_suites::catalogue::KeyType;

use crate::render::{Chart, Check, Finding, Page, Row, Table, figure, listed};
use crate::results::{Estimate, Metric, Results, Samples};
use crate::rig::{Job, Operation, Stage, Task};

/// The talk's point multiplications a second.
#[derive(Clone, Copy)]
pub(super) struct Published {
    pub(super) curve: Curve,
    pub(super) named: f64,
    pub(super) generic: f64,
    software: f64,
}

pub(super) const ACCELERATOR: [Published; 3] = [
    Published {
        curve: Curve::Sect163r2,
        named: 6987.0,
        generic: 3308.0,
        software: 322.0,
    },
    Published {
        curve: Curve::Sect193r1,
        named: 5333.0,
        generic: 2375.0,
        software: 294.0,
    },
    Published {
        curve: Curve::Sect233r1,
        named: 4438.0,
        generic: 1980.0,
        software: 223.0,
    },
];
const CLOCK_HZ: f64 = 66e6;
/// The least and the most cycles that the talk gives for its unpipelined multiplier.
const MULTIPLIER_CYCLES: [f64; 2] = [3.0, 4.0];

pub(super) fn plan() -> Vec<Stage> {
    let counts =
        ACCELERATOR.map(|row| Job::new(count_id(row.curve), Task::FieldOperations(row.curve)));
    let mut backends = vec![
        Backend::Portable,
        Backend::Adx.min(Backend::best()),
        Backend::best(),
    ];
    backends.dedup();
    let jobs = kernels().flat_map(|(operation, _)| {
        backends.iter().map(move |backend| {
            Job::new(
                id(operation, *backend),
                Task::Operation(operation, *backend),
            )
        })
    });
    vec![counts.into(), jobs.collect()]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Finding> {
    vec![
        model(results, page),
        software(results, page),
        kernel_gains(results, page),
    ]
}

/// Each operation, and the instructions that its kernel is built on.
fn kernels() -> impl Iterator<Item = (Operation, &'static str)> {
    let prime = [
        Operation::Decrypt(KeyType::Rsa(2048)),
        Operation::ecdh(Curve::P256),
        Operation::ecdh(Curve::P384),
    ];
    let binary = ACCELERATOR.map(|row| (Operation::ecdh(row.curve), "PCLMULQDQ"));
    prime
        .map(|operation| (operation, "MULX/ADX and AVX2"))
        .into_iter()
        .chain(binary)
}

fn id(operation: Operation, backend: Backend) -> String {
    format!("accelerators/{operation}/{backend}")
}

fn count_id(curve: Curve) -> String {
    format!("accelerators/{}/field-operations", curve.name())
}

fn time(results: &Results, operation: Operation, backend: Backend) -> Samples {
    results.cell(id(operation, backend)).operation()
}

fn model(results: &Results, page: &mut Page) -> Finding {
    let count = |curve, metric| results.cell(count_id(curve)).get(metric).mean();
    let bounds = |curve| {
        MULTIPLIER_CYCLES.map(|cycles| CLOCK_HZ / (cycles * count(curve, Metric::Multiplications)))
    };
    let mut table = Table::new([
        "Curve",
        "Multiplications",
        "Squarings",
        "Additions",
        "Inversions",
        "Model, 3 cycles (op/s)",
        "Model, 4 cycles (op/s)",
        "Published (op/s)",
    ]);
    let mut bars = Vec::new();
    for Published { curve, named, .. } in ACCELERATOR {
        let metrics = [
            Metric::Multiplications,
            Metric::Squarings,
            Metric::Additions,
            Metric::Inversions,
        ];
        let counts = metrics.map(|metric| format!("{:.0}", count(curve, metric)));
        let [fast, slow] = bounds(curve);
        table.row(
            [curve.name().into()]
                .into_iter()
                .chain(counts)
                .chain([fast, slow, named].map(figure)),
        );
        let rows = [
            ("Model, 3 cycles", fast),
            ("Model, 4 cycles", slow),
            ("Published", named),
        ];
        bars.extend(rows.map(|(name, rate)| Row::bar(name, rate).series(name).group(curve.name())));
    }
    page.subheading("A model of the accelerator").paragraph(
        "This is a model, not a measurement. The field operations are counted in one real point \
         multiplication of ours. The accelerator ran at 66 MHz, with an unpipelined multiplier of \
         3 or 4 cycles, so it could do no more than clock ÷ (multiplications × cycles) a second. \
         The bound takes loads, squarings, additions and the division to be free.",
    );
    page.chart(Chart::rows(
        "The model's bound and the published rate",
        "Point multiplications a second",
        bars,
    ))
    .table(table);
    let check = |row: Published| match bounds(row.curve)[1] {
        bound if bound.is_finite() => Check::exactly(row.named <= bound),
        _ => Check::Unmeasured,
    };
    let evidence = format!(
        "In the model, a 4-cycle multiplier at 66 MHz allows {} operations a second. The published \
         {} are {} of that.",
        listed(ACCELERATOR.map(|row| figure(bounds(row.curve)[1]))),
        listed(ACCELERATOR.map(|row| figure(row.named))),
        listed(ACCELERATOR.map(|row| format!("{:.0}%", 100.0 * row.named / bounds(row.curve)[1]))),
    );
    Finding::judge(
        "The accelerator's published rates are within its multiplier's bound.",
        ACCELERATOR.map(check),
        evidence,
    )
}

fn software(results: &Results, page: &mut Page) -> Finding {
    let rate = |row: Published| {
        time(results, Operation::ecdh(row.curve), results.machine.backend)
            .per_second()
            .estimate()
    };
    let mut table = Table::new([
        "Curve",
        "Our software (op/s)",
        "Published hardware",
        "Published software",
    ]);
    for row in ACCELERATOR {
        table.row([
            row.curve.name().into(),
            rate(row).to_string(),
            figure(row.named),
            figure(row.software),
        ]);
    }
    page.subheading("The accelerator against software")
        .table(table);
    let evidence = format!(
        "One core here is {} times as fast as the accelerator, which was {} times as fast as the \
         software of its day.",
        listed(ACCELERATOR.map(|row| rate(row).scaled(1.0 / row.named))),
        listed(ACCELERATOR.map(|row| figure(row.named / row.software))),
    );
    let checks = ACCELERATOR.map(|row| Check::below(rate(row), row.named));
    Finding::judge("The 66 MHz accelerator outruns software.", checks, evidence)
}

fn kernel_gains(results: &Results, page: &mut Page) -> Finding {
    let best = results.machine.backend;
    // A gain counts only if the kernel really ran.
    let gain = |operation, backend: Backend| match results
        .cell(id(operation, backend))
        .label("backend")
    {
        "portable" => Estimate::UNMEASURED,
        _ => time(results, operation, Backend::Portable).over(&time(results, operation, backend)),
    };
    let mut table = Table::new([
        "Operation",
        "Kernel",
        "Portable (op/s)",
        "With the kernel (op/s)",
        "Gain",
        "Gain of the best back end",
        "Which that is",
    ]);
    let mut bars = Vec::new();
    for (operation, kernel) in kernels() {
        let rate = |backend| {
            time(results, operation, backend)
                .per_second()
                .estimate()
                .to_string()
        };
        table.row([
            operation.to_string(),
            kernel.into(),
            rate(Backend::Portable),
            rate(Backend::Adx),
            gain(operation, Backend::Adx).to_string(),
            gain(operation, best).to_string(),
            results.cell(id(operation, best)).label("backend").into(),
        ]);
        bars.push(
            gain(operation, Backend::Adx)
                .bar(operation.to_string())
                .series(kernel),
        );
    }
    page.subheading("Our kernels against the portable code");
    page.chart(Chart::rows(
        "Measured gain of the kernels",
        "Times as fast as portable code",
        bars,
    ))
    .table(table);
    let gains = kernels().map(|(operation, _)| {
        format!(
            "{} for {operation}",
            figure(gain(operation, Backend::Adx).mean)
        )
    });
    let evidence = format!("Over portable code, the speed-up is {}.", listed(gains));
    Finding::measured(
        "What MULX/ADX, AVX2 and PCLMULQDQ gain.",
        gain(Operation::ecdh(Curve::P256), Backend::Adx),
        evidence,
    )
}

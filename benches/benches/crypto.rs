//! Criterion's view of the rows of `crypto-bench`: `cargo bench -p benches -- P-256`.

#![allow(missing_docs, reason = "criterion's macro makes a public function")]

use std::time::Duration;

use benches::{Keys, Library, Work};
use criterion::{Criterion, criterion_group, criterion_main};

fn compare(criterion: &mut Criterion) {
    let mut keys = Keys::default();
    for work in Work::all() {
        let mut group = criterion.benchmark_group(work.to_string());
        for library in Library::ALL {
            if let Some(mut runner) = work.prepare(library, &mut keys) {
                group.bench_function(library.name(), |bencher| bencher.iter_custom(&mut runner));
            }
        }
        group.finish();
    }
}

criterion_group! {
    name = crypto;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    targets = compare
}
criterion_main!(crypto);

//! The benchmarks must keep working between the times that someone runs them.

use benches::{Keys, Library, Work};
use tls_suites::catalogue::KeyType;

/// The runners check their own results, and panic if an operation fails.
#[test]
fn every_row_runs_and_has_a_peer_unless_it_is_legacy() {
    let mut keys = Keys::default();
    let slow_to_generate = |work: &Work| {
        matches!(
            work,
            Work::Sign(KeyType::Rsa(3072..)) | Work::Verify(KeyType::Rsa(3072..))
        )
    };
    for work in Work::all()
        .into_iter()
        .filter(|work| !slow_to_generate(work))
    {
        let mut run = |library| work.prepare(library, &mut keys).map(|mut runner| runner(1));
        let [ours, aws_lc, ..] = Library::ALL.map(&mut run);
        assert!(ours.is_some(), "{work}");
        assert_eq!(aws_lc.is_none(), work.is_legacy(), "{work}");
    }
}

//! The tool on small files of its own, above all that a wrong answer makes it fail.

use test_kit::Desk;

/// The secret 1, whose public key is the generator.
const KEY_PAIR: &str = "[P-256]\r\n[B.4.2 Key Pair Generation]\r\nd = 1\r
Qx = 6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296\r
Qy = 4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5\r\n";

fn run(contents: &str) -> (Option<i32>, String) {
    let desk = Desk::new(env!("CARGO_BIN_EXE_vectors"));
    desk.write("cases.rsp", contents);
    let ran = desk.run(".");
    let words = Vec::from_iter(ran.stdout.split_whitespace());
    (ran.status, words.join(" "))
}

#[test]
fn passes_and_skips_are_counted_with_reasons() {
    let (status, report) = run(&(KEY_PAIR.to_owned() + &KEY_PAIR.replace("P-256", "P-999")));
    assert_eq!(status, Some(0));
    assert_eq!(
        report,
        "cases.rsp 1 passed 0 failed 1 skipped skipped 1: the cores have no curve P-999"
    );
}

#[test]
fn a_wrong_answer_or_verdict_fails() {
    for wrong in [
        KEY_PAIR.replace("d = 1", "d = 2"),
        KEY_PAIR.replace("d = 1", "d = one"),
        format!("{KEY_PAIR}Result = F (2 - Point not on curve)"),
        format!("{}Result = P (0 )", KEY_PAIR.replace("51f5", "51f6")),
    ] {
        let (status, report) = run(&wrong);
        assert_eq!(status, Some(1));
        assert!(
            report.contains("0 passed 1 failed 0 skipped failed at line"),
            "{report}"
        );
    }
}

#[test]
fn running_nothing_is_not_success() {
    assert_eq!(run("hello").0, Some(2));
}

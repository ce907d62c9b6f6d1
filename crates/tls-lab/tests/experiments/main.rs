//! `tls-lab study`, `compare`, `report`, `speed` and `anatomy`, run as a user runs them. The runs
//! are far too short to mean anything, so no test looks at how fast something was.

mod compare;
mod folders;
mod handshakes;
mod load;
mod network;
mod report;
mod servers;
mod study;

use serde_json::Value;
use test_kit::Desk;

const LAB: &str = env!("CARGO_BIN_EXE_tls-lab");
const BRIEF: &str = "--repeats 2 --seconds 2ms";

fn desk() -> Desk {
    Desk::new(LAB)
}

fn cells(results: &Value) -> &[Value] {
    results["cells"].as_array().unwrap()
}

#[track_caller]
fn cell<'a>(results: &'a Value, id: &str) -> &'a Value {
    cells(results)
        .iter()
        .find(|cell| cell["id"] == id)
        .expect(id)
}

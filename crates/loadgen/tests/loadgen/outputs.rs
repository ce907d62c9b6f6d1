//! An output replaces only an earlier one of its own kind.

use crate::scripted::{Mode, Server};
use crate::support::Folder;

#[test]
fn only_force_replaces_an_input_or_another_kind_of_file() {
    let folder = Folder::new();
    let server = Server::start(&folder, Mode::Plain);
    folder.write("u.csv", server.url("/"));
    folder.write("notes", "mine");
    folder.issue_client();
    let run = "--urls u.csv --fetches 2";
    for _first_and_again in 0..2 {
        for shard in ["0/2", "1/2"] {
            let files = "--json part-{shard}.json --csv part-{shard}.csv";
            folder.expect(0, &format!("{run} --shard {shard} {files}"));
        }
        folder.expect(0, &format!("{run} --json whole.json --csv whole.csv"));
        folder.expect(0, "merge part-0.json part-1.json --json whole.json");
        folder.expect(0, "diff whole.json whole.json --json diff.json");
    }
    let connections = server.seen().connections;
    for (line, victim) in [
        ("merge part-1.json --json", "part-0.json"),
        ("merge part-0.json part-1.json --csv", "part-0.csv"),
        ("merge whole.json --json", "whole.json"),
        ("diff part-0.json part-1.json --json", "whole.json"),
        ("--urls u.csv --csv", "u.csv"),
        ("--urls u.csv --json", "client.pem"),
        ("--urls u.csv --json", "notes"),
        ("--urls u.csv --json", "diff.json"),
        ("--urls u.csv --csv", "whole.json"),
        ("--urls u.csv --shard 1/2 --json", "part-0.json"),
        ("--urls u.csv --shard 1/2 --json", "whole.json"),
    ] {
        let before = folder.read(victim);
        folder
            .expect(2, &format!("{line} {victim}"))
            .says(victim)
            .says("--force");
        assert_eq!(folder.read(victim), before);
    }
    assert_eq!(server.seen().connections, connections);
    folder.expect(0, &format!("{run} --json notes --force"));
    assert!(folder.read("notes").contains("\"schema\""));
}

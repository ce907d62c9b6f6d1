use std::io::Write;

use flate2::write::GzEncoder;

use super::*;

fn read_bytes(bytes: &[u8]) -> Result<Traffic, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path()).map_err(|failure| failure.to_string())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn combined(second: u32, bytes: impl std::fmt::Display, rest: &str) -> String {
    format!(
        "192.0.2.1 - - [06/Nov/2026:08:49:{second:02} +0000] \"GET / HTTP/1.1\" 200 {bytes} \"-\" \"curl/8\" {rest}\n"
    )
}

/// A full handshake that carries three requests and a resumed one that carries one, as
/// (second, bytes, connection, its request, resumed).
const VISITS: [(u32, u32, u32, u32, bool); 4] = [
    (1, 100, 7, 1, false),
    (2, 300, 7, 2, false),
    (1, 50_000, 8, 1, true),
    (1, 200, 7, 3, false),
];

#[test]
fn every_format_gives_the_same_traffic() {
    type Format = fn((u32, u32, u32, u32, bool)) -> String;
    let formats: [Format; 6] = [
        |(second, bytes, _, nth, resumed)| {
            let reused = if resumed { "r" } else { "." };
            combined(
                second,
                bytes,
                &format!("TLSv1.3/TLS_AES_128_GCM_SHA256 {reused} 1.2 connection_requests={nth}"),
            )
        },
        |(second, bytes, _, nth, resumed)| {
            let kind = if resumed { "Resumed" } else { "Initial" };
            "a.test:443 ".to_owned()
                + &combined(
                    second,
                    bytes,
                    &format!("TLSv1.3 {kind} keepalives={}", nth - 1),
                )
        },
        |(second, bytes, id, _, resumed)| {
            let kind = if resumed { "resumed" } else { "full" };
            combined(
                second,
                bytes,
                &format!("\"TLSv1.3\" - - {kind} connection=\"{id}\""),
            )
        },
        |(second, bytes, id, nth, resumed)| {
            let kind = if resumed { "resumed" } else { "full" };
            format!(
                "{{\"schema\":1,\"time\":\"2026-11-06T08:49:0{second}.250Z\",\"status\":200,\"bytes\":{bytes},\"tls\":\"1.3\",\"group\":null,\"handshake\":\"{kind}\",\"connection\":{id},\"connection_requests\":{nth}}}\n"
            )
        },
        |(second, bytes, id, _, resumed)| {
            format!(
                "{{\"ts\":179395000{second}.5,\"request\":{{\"remote_ip\":\"192.0.2.1\",\"remote_port\":\"4000{id}\",\"tls\":{{\"resumed\":{resumed},\"version\":772}}}},\"size\":{bytes},\"status\":200}}\n"
            )
        },
        |(second, bytes, _, nth, resumed)| {
            let reused = if resumed { "r" } else { "." };
            format!(
                "{{\"time_iso8601\":\"2026-11-06T09:49:0{second}+01:00\",\"status\":\"200\",\"body_bytes_sent\":\"{bytes}\",\"ssl_protocol\":\"TLSv1.3\",\"ssl_session_reused\":\"{reused}\",\"connection_requests\":\"{nth}\"}}\n"
            )
        },
    ];
    for format in formats {
        let log = VISITS.map(format).concat();
        let traffic = read_bytes(log.as_bytes()).unwrap();
        let expected = Traffic {
            requests: 4,
            unreadable_lines: 0,
            peak_rate: 3.0,
            sizes: vec![(200, 0.75), (50_000, 0.25)],
            mean_size: 12_650,
            requests_per_connection: Some(2.0),
            resumed: Some(0.5),
            versions: vec![(Version::Tls13, 1.0)],
            groups: Vec::new(),
            found: traffic.found.clone(),
        };
        assert_eq!(traffic, expected, "{log}");
    }
}

#[test]
fn a_plain_combined_log_leaves_the_rest_open() {
    let hostile = combined(1, "-", "").replace("curl/8", r#"x\" TLSv1 r connection_requests=1 \""#);
    let log = hostile + &combined(1, 10, "").replace("curl/8", "TLSv1.2");
    let traffic = read_bytes(log.as_bytes()).unwrap();
    assert_eq!((traffic.requests, traffic.mean_size), (2, 5));
    assert_eq!(
        (traffic.requests_per_connection, traffic.resumed),
        (None, None)
    );
    assert!(traffic.versions.is_empty());
}

#[test]
fn groups_are_mixed_and_plain_requests_left_out() {
    let log = [
        "TLSv1.3 0x11ec",
        "TLSv1.3 X25519MLKEM768",
        "TLSv1.2 prime256v1",
        "TLSv1.3 x25519",
        "- -",
    ];
    let traffic = read_bytes(log.map(|rest| combined(1, 1, rest)).concat().as_bytes()).unwrap();
    assert_eq!(
        traffic.versions,
        [(Version::Tls13, 0.75), (Version::Tls12, 0.25)]
    );
    let groups = [("X25519MLKEM768", 0.5), ("P-256", 0.25), ("X25519", 0.25)];
    assert_eq!(
        traffic.groups,
        groups.map(|(name, share)| (name.parse().unwrap(), share))
    );
    assert_eq!(traffic.peak_rate, 4.0);
    assert!(traffic.found.last().unwrap().contains("left out: 1"));
}

#[test]
fn a_log_reads_alike_however_it_was_saved() {
    let log = combined(1, 5, "TLSv1.3 r") + &combined(2, 7, "TLSv1.2 .");
    let windows = format!("\u{feff}{}", log.replace('\n', "\r\n\r\n"));
    let (first, second) = log.as_bytes().split_at(30);
    let expected = read_bytes(log.as_bytes()).unwrap();
    for saved in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [gzip(first), gzip(second)].concat(),
        log.trim_end().into(),
        log.replace('\n', "\r").into(),
    ] {
        assert_eq!(read_bytes(&saved).unwrap(), expected);
    }
}

#[test]
fn bad_lines_are_counted_and_a_bad_file_is_refused() {
    let good = combined(1, 5, "");
    let traffic = read_bytes(format!("{good}cut off\n{good}").as_bytes()).unwrap();
    assert_eq!((traffic.requests, traffic.unreadable_lines), (2, 1));

    let error = read_bytes(format!("{}\r\none\x1b\ntwo\n", good.trim()).as_bytes()).unwrap_err();
    assert!(
        error.contains("2 of 3 lines") && error.contains("Line 2 is\n  one\\u{1b}"),
        "{error}"
    );
    assert!(error.ends_with(EXAMPLE) && read_bytes(EXAMPLE.as_bytes()).is_ok());
    assert!(read_bytes(b"\n").unwrap_err().contains("holds no request"));
    let packed = gzip(good.as_bytes());
    assert!(
        read_bytes(&packed[..packed.len() - 9])
            .unwrap_err()
            .contains("cannot read")
    );
    assert!(read(Path::new("/dev/zero")).is_err());
}

#[test]
fn no_cut_of_a_line_panics_or_changes_its_time() {
    let line = combined(9, 5, "é=\"é \\\" é\" TLSv1.3 0xé");
    let whole = LineReader::default().read(&line).unwrap();
    for (end, _) in line.char_indices() {
        if let Some(cut) = LineReader::default().read(&line[..end]) {
            assert_eq!((cut.time, cut.bytes), (whole.time, 5));
        }
    }
}

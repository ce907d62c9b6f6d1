//! HTTP in both directions, and the lists and values that people type.

use std::hint::black_box;

use loadgen::{Reuse, Shard};

use crate::{Target, pick};

/// The server's request paths, ranges and conditions. The first byte picks the file's length.
pub const REQUESTS: Target = Target {
    check: |input| {
        let [len, head @ ..] = input else {
            return false;
        };
        let len = *pick(&[1000, 0, 1, i64::MAX as u64], *len);
        https_server::fuzzing::check_request(&String::from_utf8_lossy(head), len)
    },
    seeds: || {
        bytes_of([
            "\0/a/../b%20c/.well-known/?q\nHost: a.test:80\nRange: bytes=0-9, -5,990-",
            "\0//%2e/x\nHost: [::1]\nRange: bytes=5-\nIf-Range: \"filler\"",
            "\0/\nIf-None-Match: W/\"filler\", \"b\"\nIf-Match: *\nAccept-Encoding: br;q=0.5, *",
            "\0/\nIf-Modified-Since: Tue, 14 Nov 2023 22:13:20 GMT",
        ])
    },
};

/// loadgen's reader of responses and pages. The first byte says how the bytes are cut.
pub const RESPONSES: Target = Target {
    check: |input| match input {
        [cut, bytes @ ..] => loadgen::fuzzing::check_response(bytes, 1 + usize::from(*cut)),
        [] => false,
    },
    seeds: || {
        bytes_of([
            "\0HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok",
            "\x02HTTP/1.1 103 Hint\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n\
             2;a=b\r\nok\r\n0\r\nTrailer: 1\r\n\r\n",
            "\x40HTTP/1.0 200 OK\r\n\r\n<base href=//b.test/x/><img src='../a b?c#d'>\
             <link rel=icon href=https://c.test:1/>",
        ])
    },
};

/// Lists of URLs and of hosts, and on each line a size, a time or a share.
pub const LISTS: Target = Target {
    check: |input| {
        let text = String::from_utf8_lossy(input);
        text.lines().take(4).for_each(read_as_values);
        loadgen::fuzzing::check_url_list(&text) + tls_scan::fuzzing::check_host_list(&text) > 0
    },
    seeds: || {
        bytes_of([
            "# ours\nhttps://a.test:8443/b?c#d\n\n\"HTTP://[::1]/é\" # old\n",
            "Our servers\nRank;Host\n1;a.test\n2.0;[::1]:444\n",
            "1.5KiB\n500ms\n2/3\na.test",
            "66%\ncart\n3/4\na.test",
        ])
    },
};

fn read_as_values(line: &str) {
    if let Ok(size) = tool_support::parse_size(line) {
        let written = tool_support::format_size(size);
        assert_eq!(tool_support::parse_size(&written), Ok(size));
    }
    black_box(tool_support::parse_duration(line).is_ok());
    black_box([line.parse::<Reuse>().is_ok(), line.parse::<Shard>().is_ok()]);
}

fn bytes_of<const N: usize>(texts: [&str; N]) -> Vec<Vec<u8>> {
    texts.map(Vec::from).into()
}

//! Each kind of file that users write, as their editors and spreadsheets save it.

use std::fs;

use crate::Result;
use crate::process::Process;
use crate::server::Server;
use crate::site::{PAGE, Site};

type Saving = fn(&str) -> Vec<u8>;

/// These must give the clean file's result.
const HARMLESS: [(&str, Saving); 7] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("no last line end", |text| text.trim_end().into()),
    ("blank lines", |text| {
        format!("\n{}", text.replace('\n', "\n\n")).into()
    }),
    ("a BOM", |text| format!("\u{feff}{text}").into()),
    ("UTF-16LE", |text| utf16(text, u16::to_le_bytes)),
    ("UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
];

/// These may be refused instead, by a message that names the file.
const DOUBTFUL: [(&str, Saving); 2] = [
    ("capitals", |text| text.to_uppercase().into()),
    ("a title row", |text| {
        format!("Our list\nHost\n{text}").into()
    }),
];

pub(crate) fn every_form(site: &Site) -> Result<String> {
    let server = Server::start(site, "")?;
    let (url, address) = (server.url(PAGE), server.address);
    fs::copy(
        site.path(&format!("www/{PAGE}")),
        site.path("www/PAGE.HTML"),
    )?;
    let fetch = format!("loadgen {url} --cacert ca.pem --fetches 9 --json run.json");
    Process::run(site, &fetch, 0)?;
    Process::run(
        site,
        "tls-lab speed x25519 --seconds 5ms --json speed.json",
        0,
    )?;
    let text_of = |name: &str| fs::read_to_string(site.path(name));

    // A clean file, the command that reads it, and the start of the lines that must not change.
    let cases = [
        (
            "group = [\"x25519\"]\nresumption = \"ticket\"\nidle-timeout = \"2m\"\n".into(),
            "https-server --check --config INPUT",
            "",
        ),
        (
            "key-type = [\"p256\"]\nsize = [\"1k\"]\n".into(),
            "tls-lab compare --seconds 10ms --repeats 2 --json - --config INPUT",
            "\"id\"",
        ),
        (
            format!("{url}\n{url}?b\n"),
            "loadgen --cacert ca.pem --fetches 9 --json - --urls INPUT",
            "\"body_bytes\"",
        ),
        (
            format!("{address}\n{url}\n"),
            "tls-lab scan --json - --hosts INPUT",
            "\"TLS_",
        ),
        (
            text_of("ecdsa.pem")?,
            "https-server --check --cert INPUT",
            "",
        ),
        (text_of("ca.pem")?, "tls-lab cert show --json - INPUT", ""),
        (text_of("run.json")?, "loadgen diff run.json INPUT", ""),
        (
            text_of("speed.json")?,
            "tls-lab report --out r --markdown - INPUT",
            "",
        ),
    ];
    let (mut same, mut refused) = (0, 0);
    for (clean, line, kept) in cases {
        let result_of = |contents: &[u8]| -> Result<std::result::Result<String, String>> {
            site.write("INPUT", contents)?;
            let ended = Process::start(site, line)?.finish()?;
            let lines = ended.stdout.lines().filter(|l| l.trim().starts_with(kept));
            Ok((ended.code == Some(0))
                .then(|| lines.collect())
                .ok_or(ended.stderr))
        };
        let expected = result_of(clean.as_bytes())??;
        ensure!(!expected.is_empty(), "`{line}` printed nothing to compare");
        for (index, (form, save)) in HARMLESS.iter().chain(&DOUBTFUL).enumerate() {
            match result_of(&save(&clean))? {
                Ok(result) if result == expected => same += 1,
                Err(message) if index >= HARMLESS.len() && message.contains("INPUT") => {
                    refused += 1
                }
                other => return Err(format!("`{line}` with {form}: {other:?}").into()),
            }
        }
    }
    Ok(format!(
        "{same} files read like the clean one, {refused} refused by name"
    ))
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    windows.encode_utf16().flat_map(bytes_of).collect()
}

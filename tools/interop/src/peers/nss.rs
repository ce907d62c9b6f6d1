//! NSS's `selfserv` and `tstclnt`, from Debian's libnss3-tools.

use std::process::Command;
use std::sync::Mutex;

use interop::Result;
use tls_suites::catalogue::{KeyExchange, KeyType, Suite};

use super::{Run, ask, command, flag_if};

pub(super) fn server(run: Run<'_>) -> Result<Command> {
    let kind = match run.case.key {
        KeyType::Rsa(_) | KeyType::RsaPss(_) => "-n",
        KeyType::Dsa(_) => "-S",
        KeyType::Ec(_) | KeyType::Ed25519 | KeyType::MlDsa(_) => "-e",
    };
    // Twice means required.
    let (mutual, suite) = (flag_if(run.case.mutual, "-r -r"), only_suite(run));
    tool(
        "selfserv",
        run,
        &format!("{kind} leaf -D -t 1 {suite} {mutual}"),
    )
}

pub(super) fn client(run: Run<'_>) -> Result<(Command, usize)> {
    // tstclnt crashes when told both to reconnect and which suite to use. It resumes, then, only
    // where its defaults have the suite.
    let (suite, times) = match run.case.suite.map(Suite::key_exchange) {
        Some(KeyExchange::EcdhEcdsa | KeyExchange::EcdhRsa) => (only_suite(run), 1),
        _ => (String::new(), 2),
    };
    let line = format!("-4 -h localhost -n leaf -A body -L {times} {suite}");
    Ok((tool("tstclnt", run, &line)?, times))
}

fn only_suite(run: Run<'_>) -> String {
    format!("-c :{:04X}", run.case.suite.map_or(0, Suite::id))
}

fn tool(
    name: &str,
    Run {
        case,
        folder,
        address,
        ..
    }: Run<'_>,
    line: &str,
) -> Result<Command> {
    static DATABASES: Mutex<()> = Mutex::new(());
    let _alone = DATABASES.lock();
    if !folder.join("cert9.db").exists() {
        // NSS imports keys only from PKCS#12.
        let pack = "pkcs12 -export -in cert.pem -inkey key.pem -name leaf -out p12 -passout pass:x";
        for (program, line) in [
            ("openssl", pack),
            ("certutil", "-d sql:. -N --empty-password"),
            ("certutil", "-d sql:. -A -n ca -t CT,, -a -i ca.pem"),
            ("pk12util", "-d sql:. -i p12 -W x"),
        ] {
            ask(program.as_ref(), line, folder)?;
        }
    }
    let (port, version, tickets) = (address.port(), case.version, flag_if(case.tickets, "-u"));
    let line = format!("-d sql:. -p {port} -G -V tls{version}:tls{version} {tickets} {line}");
    Ok(command(name.as_ref(), &line, folder))
}

//! rustls with aws-lc-rs, as a peer for `tools/interop`, whose `peers/program.rs` describes the
//! arguments. It is in this package because no other may depend on aws-lc-rs.

use std::net::TcpListener;
use std::sync::Arc;

use interop::{Endpoint, Result};
use rustls::crypto::aws_lc_rs;

fn main() -> Result {
    let role = std::env::args().nth(1).unwrap_or_default();
    let numbers = std::env::args().skip(2).map(|number| number.parse());
    let numbers: Vec<u16> = numbers.collect::<std::result::Result<_, _>>()?;
    match (role.as_str(), &numbers[..]) {
        ("list", []) => list(),
        ("server", &[version, suite, group, mutual]) => {
            serve(&endpoint(version, suite, group, mutual)?)
        }
        ("client", &[version, suite, group, mutual, port]) => {
            let config = Arc::new(endpoint(version, suite, group, mutual)?.client_config()?);
            (0..2).try_for_each(|_| interop::connect(&config, port).map(drop))
        }
        _ => Err("this program is for `cargo xtask interop` to run".into()),
    }
}

fn list() -> Result {
    println!("rustls with aws-lc-rs");
    for suite in aws_lc_rs::ALL_CIPHER_SUITES {
        println!("suite {}", u16::from(suite.suite()));
    }
    for group in aws_lc_rs::ALL_KX_GROUPS {
        println!("group {}", u16::from(group.name()));
    }
    Ok(())
}

fn serve(endpoint: &Endpoint) -> Result {
    let mut config = endpoint.server_config()?;
    if !endpoint.mutual {
        config.ticketer = aws_lc_rs::Ticketer::new()?;
    }
    let config = Arc::new(config);
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("ACCEPT {}", listener.local_addr()?);
    (0..2).try_for_each(|_| interop::answer(&config, listener.accept()?.0).map(drop))
}

fn endpoint(version: u16, suite: u16, group: u16, mutual: u16) -> Result<Endpoint> {
    let mut provider = aws_lc_rs::default_provider();
    if suite != 0 {
        provider.cipher_suites.retain(|s| s.suite() == suite.into());
        provider.kx_groups = aws_lc_rs::ALL_KX_GROUPS.to_vec();
        provider.kx_groups.retain(|g| g.name() == group.into());
    }
    let mut versions = rustls::ALL_VERSIONS.iter();
    let version = versions.find(|known| known.version == version.into());
    Ok(Endpoint {
        provider: Arc::new(provider),
        version: version.ok_or("rustls lacks that version")?,
        credentials: ".".into(),
        mutual: mutual == 1,
    })
}

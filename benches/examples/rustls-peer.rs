//! rustls with aws-lc-rs, as a peer for `tools/interop`, whose `peers/program.rs` describes the
//! arguments. It is in this package because no other may depend on aws-lc-rs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use interop::Result;
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConnection, ServerConnection, StreamOwned};

fn main() -> Result {
    let role = std::env::args().nth(1).unwrap_or_default();
    let numbers = std::env::args().skip(2).map(|number| number.parse());
    let numbers: Vec<u16> = numbers.collect::<std::result::Result<_, _>>()?;
    let [version, suite, group, mutual, port] = numbers[..] else {
        return list();
    };
    let mut provider = aws_lc_rs::default_provider();
    if suite != 0 {
        provider.cipher_suites.retain(|s| s.suite() == suite.into());
        provider.kx_groups = aws_lc_rs::ALL_KX_GROUPS.to_vec();
        provider.kx_groups.retain(|g| g.name() == group.into());
    }
    let mut versions = rustls::ALL_VERSIONS.iter();
    let version = versions.find(|known| known.version == version.into());
    let version = version.ok_or("rustls lacks that version")?;
    let (client, mut server) =
        interop::configurations(provider, version, ".".as_ref(), mutual == 1)?;
    if mutual == 0 {
        server.ticketer = aws_lc_rs::Ticketer::new()?;
    }
    let (client, server) = (Arc::new(client), Arc::new(server));
    let (address, body) = (("127.0.0.1", port), std::fs::read("body")?);
    if role == "client" {
        return (0..2).try_for_each(|_| {
            let connection = ClientConnection::new(client.clone(), "localhost".try_into()?)?;
            let mut stream = StreamOwned::new(connection, TcpStream::connect(address)?);
            stream.write_all(&body)?;
            stream.flush()?;
            io::copy(&mut stream.take(body.len() as u64), &mut io::stdout())?;
            Ok(())
        });
    }
    for socket in TcpListener::bind(address)?.incoming().take(2) {
        let mut stream = StreamOwned::new(ServerConnection::new(server.clone())?, socket?);
        BufReader::new(&mut stream).read_line(&mut String::new())?;
        stream.write_all(&[b"\r\n\r\n", &body[..]].concat())?;
        stream.flush()?;
    }
    Ok(())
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

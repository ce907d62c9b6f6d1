//! Traces TLS 1.2 handshakes in memory, one for each key exchange.

use std::sync::Arc;

use pki::Strength;
use rustls::pki_types::ServerName;
use tls_classic::{
    Action, Algorithm, ClientConfig, Connection, ServerConfig, Session, Trace, TrustedRoots,
    handshake_in_memory,
};
use tls_suites::SessionCache;
use tls_suites::catalogue::{Group, KeyType, Suite};
use tool_support::Failure;

use super::{Message, Mode, Side, Sizes, Traced};
use crate::rig::{Chain, Exchange, Keys, Operation};

struct Case {
    name: &'static str,
    suite: Suite,
    chain: Chain,
}

pub(super) fn trace_all(sizes: Sizes, keys: &mut Keys) -> Result<Vec<Traced>, Failure> {
    let [rsa, dsa, ec] = [
        KeyType::Rsa(sizes.bits),
        KeyType::Dsa(sizes.bits),
        KeyType::Ec(sizes.curve),
    ]
    .map(Chain::server);
    let cases = [
        ("RSA", Suite::TLS_RSA_WITH_AES_128_CBC_SHA, rsa),
        ("DHE-RSA", Suite::TLS_DHE_RSA_WITH_AES_128_CBC_SHA, rsa),
        ("DHE-DSA", Suite::TLS_DHE_DSS_WITH_AES_128_CBC_SHA, dsa),
        (
            "ECDH-RSA",
            Suite::TLS_ECDH_RSA_WITH_AES_128_CBC_SHA,
            Chain {
                root: rsa.key,
                ..ec
            },
        ),
        ("ECDH-ECDSA", Suite::TLS_ECDH_ECDSA_WITH_AES_128_CBC_SHA, ec),
        ("ECDHE-RSA", Suite::TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, rsa),
        (
            "ECDHE-ECDSA",
            Suite::TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA,
            ec,
        ),
    ];
    let cases = cases.map(|(name, suite, chain)| Case { name, suite, chain });
    let full = cases
        .iter()
        .flat_map(|case| [(case, Mode::OneWay), (case, Mode::Mutual)]);
    let trace = |(case, mode): (&Case, Mode)| {
        let failed =
            |error| Failure::failed(format!("the {} handshake failed: {error}", case.name));
        case.trace(mode, sizes, keys).map_err(failed)
    };
    full.chain([(&cases[0], Mode::Resumed)])
        .map(trace)
        .collect()
}

impl Case {
    fn trace(&self, mode: Mode, sizes: Sizes, keys: &mut Keys) -> Result<Traced, Failure> {
        let (client, server) = self.configure(mode, sizes, keys)?;
        let (client, server) = (Arc::new(client), Arc::new(server));
        let connect = |session: Option<Session>| -> Result<[Connection; 2], Failure> {
            let name = ServerName::try_from("localhost").map_err(Failure::failed)?;
            let mut client =
                Connection::client(client.clone(), name, session).map_err(Failure::failed)?;
            let mut server = Connection::server(server.clone());
            handshake_in_memory(&mut client, &mut server).map_err(Failure::failed)?;
            Ok([client, server])
        };
        let mut ends = connect(None)?;
        if mode == Mode::Resumed {
            ends = connect(ends[0].session())?;
        }
        let is_as_asked = ends[1]
            .negotiated()
            .is_some_and(|n| n.suite == self.suite && n.resumed == (mode == Mode::Resumed))
            && ends[1].peer_certificates().is_empty() == (mode != Mode::Mutual);
        let (Some(client), Some(server), true) = (ends[0].trace(), ends[1].trace(), is_as_asked)
        else {
            return Err(Failure::failed("it did not negotiate what was asked"));
        };
        let messages = client.messages.iter().map(|message| Message {
            sender: if message.sender == tls_classic::Side::Client {
                Side::Client
            } else {
                Side::Server
            },
            name: message.name.into(),
            bytes: message.bytes,
        });
        Ok(Traced::new(
            self.name,
            mode,
            self.chain.key,
            messages.collect(),
            [party(client)?, party(server)?],
        ))
    }

    fn configure(
        &self,
        mode: Mode,
        sizes: Sizes,
        keys: &mut Keys,
    ) -> Result<(ClientConfig, ServerConfig), Failure> {
        let issued = keys.issue(self.chain)?;
        let mut server = ServerConfig::new(Arc::new(vec![issued.identity]));
        let mut client =
            ClientConfig::new(Arc::new(TrustedRoots::new(issued.roots, Strength::Legacy)));
        let mut groups = vec![Group::Ec(sizes.curve)];
        match format!("ffdhe{}", sizes.bits).parse() {
            Ok(group) => groups.push(group),
            Err(_) => server.dh_parameters = Some(tls_classic::dh_1024()),
        }
        (client.suites, server.suites) = (vec![self.suite], vec![self.suite]);
        (client.groups, server.groups) = (groups.clone(), groups);
        (client.trace, server.trace) = (true, true);
        (client.min_dh_bits, client.tickets) = (sizes.bits, false);
        server.session_store = Some(Arc::new(SessionCache::default()));
        if mode == Mode::Mutual {
            // The client signs with the algorithm that the suite is named after.
            let issued = keys.issue(Chain::client(self.chain.root))?;
            client.identity = Some(issued.identity);
            server.client_verifier =
                Some(Arc::new(TrustedRoots::new(issued.roots, Strength::Legacy)));
        }
        Ok((client, server))
    }
}

fn party(trace: &Trace) -> Result<(usize, Vec<Operation>), Failure> {
    let work = trace.operations.iter().map(|done| {
        operation(done.action, done.algorithm)
            .ok_or_else(|| Failure::failed(format!("cannot time {done:?}")))
    });
    Ok((trace.bytes_sent, work.collect::<Result<_, _>>()?))
}

fn operation(action: Action, algorithm: Algorithm) -> Option<Operation> {
    let exchange = match algorithm {
        Algorithm::Group(group) => Some(Exchange::Group(group)),
        Algorithm::Dh(1024) => Some(Exchange::Dh1024),
        _ => None,
    };
    Some(match (action, algorithm) {
        (Action::Encrypt, Algorithm::Key(key)) => Operation::Encrypt(key),
        (Action::Decrypt, Algorithm::Key(key)) => Operation::Decrypt(key),
        (Action::Sign, Algorithm::Key(key)) => Operation::Sign(key),
        (Action::Verify | Action::VerifyCertificate, Algorithm::Key(key)) => Operation::Verify(key),
        (Action::GenerateKey, _) => Operation::GenerateKey(exchange?),
        (Action::Agree, _) => Operation::Agree(exchange?),
        _ => return None,
    })
}

//! Several sites behind one server.

use pki::Authority;
use tls_endpoint::{ClientRules, ClientSettings, HostMap, Server, ServerSettings, Site};
use tls_suites::catalogue::KeyType;

use crate::support::*;

fn site(host: &str) -> Site {
    Site {
        hosts: vec![host.into()],
        identities: vec![identity(host, KeyType::P256)],
        client_auth: None,
    }
}

/// `localhost`, which is the default, `*.open.test`, and `locked.test` for clients of the CA.
pub(crate) fn three_sites() -> ServerSettings {
    let mut settings = server_settings(&[KeyType::P256]);
    let locked = Site {
        client_auth: demand_certificate(&CA),
        ..site("locked.test")
    };
    settings.sites.extend([site("*.open.test"), locked]);
    settings
}

#[test]
fn each_name_gets_its_certificate_and_its_rules() {
    for (engine, version) in ENGINES {
        let mut settings = three_sites();
        settings.choice.engine = Some(engine);
        let server = Server::new(&settings).unwrap();
        let rules = |host: &str, identity| {
            let mut visitor = Visitor::new(&ClientSettings {
                identity,
                ..client_on((engine, version))
            });
            visitor.host = host.into();
            visitor
                .visit(&server, false)
                .map(|[_, theirs]| theirs.client_rules)
        };
        assert_eq!(rules("localhost", None).unwrap(), ClientRules::default());
        assert_eq!(
            rules("A.Open.test", client_identity(KeyType::P256)).unwrap(),
            ClientRules::default()
        );
        assert_says(rules("locked.test", None), "wants a client certificate");
        let locked = rules("locked.test", client_identity(KeyType::P256)).unwrap();
        assert!(locked == settings.sites[2].client_rules() && locked != ClientRules::default());
        assert_says(rules("unknown.test", None), "localhost");
    }
}

#[test]
fn a_reload_keeps_sessions_unless_the_rules_change() {
    for (engine, version) in ENGINES {
        let mut settings = three_sites();
        settings.choice.engine = Some(engine);
        let server = Server::new(&settings).unwrap();
        let identity = client_identity(KeyType::P256);
        let mut visitor = Visitor::new(&ClientSettings {
            identity,
            ..client_on((engine, version))
        });
        visitor.host = "locked.test".into();
        visitor.visit(&server, false).unwrap();

        settings.sites.insert(1, site("new.test"));
        server.replace(&settings).unwrap();
        assert!(visitor.visit(&server, true).unwrap()[1].resumed);

        settings.sites[1].hosts.push("LOCKED.test.".into());
        assert_says(server.replace(&settings), "two sites have the host");
        assert!(visitor.visit(&server, true).unwrap()[1].resumed);

        settings.sites.remove(1);
        settings.sites[2].client_auth =
            demand_certificate(&Authority::new("New", KeyType::P256).unwrap());
        server.replace(&settings).unwrap();
        assert_says(visitor.visit(&server, true), "does not trust the CA");
    }
}

#[test]
fn a_hello_in_many_records_and_reads_finds_its_site_among_a_thousand() {
    let mut settings = three_sites();
    let model = site("filler.test");
    settings.sites.extend((0..1000).map(|n| Site {
        hosts: vec![format!("{n}.test")],
        ..model.clone()
    }));
    let server = Server::new(&settings).unwrap();
    let mut visitor = Visitor::new(&client_settings());
    visitor.host = "a.open.test".into();
    let (mut near, mut far, mut hello) = (visitor.start(false), server.accept(), Vec::new());
    near.flush(&mut hello).unwrap();
    let record = |part: &[u8]| [&[22, 3, 1, 0, part.len() as u8], part].concat();
    let records: Vec<_> = hello[5..].chunks(50).flat_map(record).collect();
    for mut piece in records.chunks(7) {
        far.read_tls(&mut piece).unwrap();
        far.process().unwrap();
    }
    tls_endpoint::handshake_in_memory(&mut near, &mut far).unwrap();
}

#[test]
fn a_wildcard_stands_for_one_label() {
    let mut hosts = HostMap::default();
    hosts.insert("*.Example.test", 1);
    hosts.insert("www.example.test.", 2);
    let names = [
        "a.example.test.",
        "WWW.example.test",
        "a.b.example.test",
        "example.test",
        ".example.test",
    ];
    assert_eq!(
        names.map(|name| hosts.get(name).copied()),
        [Some(1), Some(2), None, None, None]
    );
}

#[test]
fn a_weak_clients_session_does_not_resume_without_legacy() {
    for engine in ENGINES {
        let mut settings = server_settings(&[KeyType::P256]);
        (settings.choice.engine, settings.choice.legacy) = (Some(engine.0), true);
        settings.sites[0].client_auth = demand_certificate(&CA);
        let identity = client_identity(KeyType::Rsa(1024));
        let mut visitor = Visitor::new(&ClientSettings {
            identity,
            legacy: true,
            ..client_on(engine)
        });
        visitor
            .visit(&Server::new(&settings).unwrap(), false)
            .unwrap();
        settings.choice.legacy = false;
        assert_says(
            visitor.visit(&Server::new(&settings).unwrap(), true),
            "did not take",
        );
    }
}

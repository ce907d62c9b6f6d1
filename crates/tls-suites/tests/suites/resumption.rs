use std::fs;
use std::sync::Arc;
use std::time::Duration;

use rustls::HandshakeKind::{Full, Resumed};
use rustls::server::{NoServerSessionStorage, ProducesTickets, StoresServerSessions};
use tls_suites::catalogue::KeyType;
use tls_suites::{SessionCache, Ticketer, TicketerError, default_provider};

use crate::support::{Chain, VERSIONS, handshake};

const HOUR: Duration = Duration::from_secs(3600);

fn id(number: usize) -> Vec<u8> {
    number.to_be_bytes().to_vec()
}

#[test]
fn sessions_resume_from_the_cache() {
    let (chain, provider) = (Chain::new(KeyType::P256), default_provider());
    for version in VERSIONS {
        let (client, mut server) = (
            chain.client(&provider, version),
            chain.server(&provider).unwrap(),
        );
        let cache = Arc::new(SessionCache::default());
        server.session_storage = cache.clone();
        for kind in [Full, Resumed, Resumed] {
            assert_eq!(
                handshake(&client, &server).unwrap().handshake_kind(),
                Some(kind)
            );
        }
        assert!(!cache.is_empty());
    }
}

#[test]
fn tickets_resume_on_servers_with_the_same_file_only() {
    let (chain, provider) = (Chain::new(KeyType::P256), default_provider());
    let folder = tempfile::tempdir().unwrap();
    for version in VERSIONS {
        let client = chain.client(&provider, version);
        for (file, kind) in [("shared", Full), ("shared", Resumed), ("other", Full)] {
            let mut server = chain.server(&provider).unwrap();
            server.session_storage = Arc::new(NoServerSessionStorage {});
            server.ticketer =
                Arc::new(Ticketer::from_file(folder.path().join(file), HOUR).unwrap());
            assert_eq!(
                handshake(&client, &server).unwrap().handshake_kind(),
                Some(kind)
            );
        }
    }
}

#[test]
fn a_full_cache_drops_its_oldest_session() {
    let cache = SessionCache::new(3, HOUR);
    for number in [0, 1, 2, 0, 3] {
        assert!(cache.put(id(number), id(number + 10)));
    }
    let found = [0, 1, 2, 3].map(|number| cache.get(&id(number)));
    assert_eq!(found, [Some(id(10)), None, Some(id(12)), Some(id(13))]);
    assert!(!cache.put(id(4), vec![0; SessionCache::MAX_SESSION_LEN]));
    assert!(!SessionCache::new(0, HOUR).put(id(0), id(0)));
}

#[test]
fn threads_neither_overfill_the_cache_nor_take_a_session_twice() {
    const CAPACITY: usize = 4099;
    let cache = SessionCache::new(CAPACITY, HOUR);
    let on_four_threads = |work: &(dyn Fn(&usize) -> bool + Sync)| -> usize {
        std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| (0..10_000).filter(work).count()));
            threads.map(|thread| thread.join().unwrap()).iter().sum()
        })
    };
    assert_eq!(on_four_threads(&|&n| cache.put(id(n), id(n))), 40_000);
    assert_eq!(cache.len(), CAPACITY);
    assert_eq!(
        on_four_threads(&|&n| cache.take(&id(n)) == Some(id(n))),
        CAPACITY
    );
    assert!(cache.is_empty());
}

#[test]
fn a_session_expires() {
    let lifetime = Duration::from_millis(10);
    let cache = SessionCache::new(10, lifetime);
    assert!(cache.put(id(0), id(0)));
    std::thread::sleep(lifetime);
    assert_eq!((cache.get(&id(0)), cache.len()), (None, 0));
}

#[test]
fn a_ticket_that_was_changed_in_any_way_is_refused() {
    let ticketer = Ticketer::new(HOUR).unwrap();
    let ticket = ticketer.encrypt(b"session").unwrap();
    assert_eq!(ticketer.decrypt(&ticket).unwrap(), b"session");
    assert_ne!(ticketer.encrypt(b"session").unwrap(), ticket);
    assert_eq!(Ticketer::new(HOUR).unwrap().decrypt(&ticket), None);
    for bit in 0..8 * ticket.len() {
        let mut changed = ticket.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(ticketer.decrypt(&changed), None);
        assert_eq!(ticketer.decrypt(&ticket[..bit / 8]), None);
    }
    assert_eq!(ticketer.encrypt(&[0; 65_535]), None);
}

#[test]
fn a_lifetime_is_from_a_second_to_a_week() {
    assert_eq!(
        Ticketer::new(Ticketer::MAX_LIFETIME).unwrap().lifetime(),
        604_800
    );
    for lifetime in [Duration::ZERO, Ticketer::MAX_LIFETIME + HOUR, Duration::MAX] {
        assert!(matches!(
            Ticketer::new(lifetime),
            Err(TicketerError::Lifetime(_))
        ));
    }
}

#[test]
fn servers_that_race_to_create_the_file_share_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keys");
    let start = std::sync::Barrier::new(8);
    let open = || (start.wait(), Ticketer::from_file(&path, HOUR).unwrap()).1;
    let servers = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(open))
            .map(|it| it.join().unwrap())
    });
    let ticket = servers[0].encrypt(b"session").unwrap();
    assert!(servers.iter().all(|it| it.decrypt(&ticket).is_some()));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt as _;
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[test]
fn the_file_survives_editors() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keys");
    let ticket = Ticketer::from_file(&path, HOUR)
        .unwrap()
        .encrypt(b"session");
    let text = fs::read_to_string(&path).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', " \r\n\r\n").to_uppercase());
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [utf16, windows.into_bytes(), text.trim().into()] {
        fs::write(&path, contents).unwrap();
        let ticketer = Ticketer::from_file(&path, 2 * HOUR).unwrap();
        assert!(ticketer.decrypt(ticket.as_ref().unwrap()).is_some());
    }
}

#[test]
fn a_bad_file_is_explained_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keys");
    let message = |path: &_| Ticketer::from_file(path, HOUR).unwrap_err().to_string();
    for (contents, expected) in [
        ("", "no `version`"),
        ("version = 2", "version is not 1"),
        ("version = 1\nversion = 1", "twice"),
        ("version = 1\nstart = soon", "`start`"),
        (
            "version = 1\nstart = 0\nsecret = 00",
            "64 hexadecimal digits",
        ),
        (&" ".repeat(9000), "longer than"),
    ] {
        fs::write(&path, contents).unwrap();
        assert!(message(&path).contains(expected), "{}", message(&path));
        assert_eq!(fs::read_to_string(&path).unwrap(), contents);
    }
    assert!(message(&folder.path().into()).contains("not a regular file"));
    assert!(message(&folder.path().join("missing/keys")).contains("cannot create"));
}

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Barrier;

use pki::smime::{Signing, Verifying};
use pki::{DevelopmentCa, Profile, Strength};
use tls_suites::catalogue::KeyType;

use crate::{assert_says, key_type, verify_localhost};

#[test]
fn racing_creators_get_the_same_ca() {
    for _ in 0..10 {
        let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(8));
        let open = || {
            start.wait();
            let ca = DevelopmentCa::open_in(&folder, KeyType::P256).unwrap();
            ca.localhost(KeyType::P256).unwrap()
        };
        let identities = std::thread::scope(|scope| {
            [(); 8]
                .map(|()| scope.spawn(open))
                .map(|t| t.join().unwrap())
        });
        let roots = DevelopmentCa::roots_in(&folder, Strength::Modern);
        for identity in identities {
            verify_localhost(&identity, &roots, Strength::Modern).unwrap();
        }
        assert_eq!(fs::read_dir(folder.path().join("v1")).unwrap().count(), 1);
    }
}

#[test]
fn the_leaf_is_kept_privately_and_replaced_if_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let ca = DevelopmentCa::open_in(&folder, KeyType::P256).unwrap();
    let leaf = || ca.localhost(KeyType::P384).unwrap().certificate().clone();
    let first = leaf();
    assert_eq!(leaf(), first);
    let kept = ca.ca_path().with_file_name("localhost-secp384r1.pem");
    let key = ca.ca_path().with_file_name("ca-key.pem");
    for path in [&kept, &key] {
        assert_eq!(
            fs::metadata(path).unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    fs::write(kept, "rubbish").unwrap();
    assert_ne!(leaf(), first);
    fs::write(key, "rubbish").unwrap();
    assert_says(DevelopmentCa::open_in(&folder, KeyType::P256), "delete");
}

#[test]
fn weak_roots_are_offered_only_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let count = |strength| DevelopmentCa::roots_in(&folder, strength).len();
    assert_eq!(count(Strength::Legacy), 0);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    for name in ["p256", "secp160r1", "rsa1024"] {
        DevelopmentCa::open_in(&folder, key_type(name)).unwrap();
    }
    assert_eq!([Strength::Modern, Strength::Legacy].map(count), [1, 3]);
}

#[test]
fn it_vouches_for_no_other_name() {
    let folder = tempfile::tempdir().unwrap();
    let ca = DevelopmentCa::open_in(&folder, KeyType::P256).unwrap();
    let issue = |profile| ca.authority().issue(&profile, KeyType::P256);
    for host in [
        "example.com",
        "192.0.2.1",
        "128.0.0.1",
        "::2",
        "2001:db8::1",
    ] {
        assert_says(issue(Profile::server([host])), "name constraints");
    }
    assert_says(issue(Profile::email("me@localhost")), "name constraints");
    issue(Profile::server(["a.localhost", "127.9.9.9", "::1"])).unwrap();

    let nameless = issue(Profile::client("me").for_mail()).unwrap();
    let message = Signing::new(&nameless).sign(b"").unwrap();
    assert_says(
        Verifying::new(ca.authority().chain()).verify(&message),
        "not for mail",
    );
}

#[test]
fn a_ca_made_by_the_first_release_still_opens() {
    let folder = tempfile::tempdir().unwrap();
    let own = folder.path().join("v1/secp256r1");
    fs::create_dir_all(&own).unwrap();
    let root = include_str!("../first-release/ca.pem");
    fs::write(own.join("ca.pem"), root).unwrap();
    fs::write(
        own.join("ca-key.pem"),
        include_str!("../first-release/ca-key.pem"),
    )
    .unwrap();
    let ca = DevelopmentCa::open_in(&folder, KeyType::P256).unwrap();
    assert_eq!(ca.certificate().to_pem(), root);
    let roots = DevelopmentCa::roots_in(&folder, Strength::Modern);
    verify_localhost(
        &ca.localhost(KeyType::P256).unwrap(),
        &roots,
        Strength::Modern,
    )
    .unwrap();
}

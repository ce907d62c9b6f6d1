use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Barrier;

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
    let other = Profile::server(["example.com"]);
    assert_says(
        ca.authority().issue(&other, KeyType::P256),
        "name constraints",
    );
}

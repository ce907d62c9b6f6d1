//! The CAs that give a server a `localhost` certificate with no set-up.

use std::fs::{self, DirBuilder};
use std::net::{IpAddr, Ipv6Addr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use const_oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};
use der::asn1::{Ia5String, OctetString};
use file_io::{Access, Existing, StagedFile};
use tls_suites::catalogue::KeyType;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{ExtendedKeyUsage, NameConstraints};

use crate::certificate::extension;
use crate::{
    Authority, Certificate, Error, Identity, Profile, Purpose, Strength, load_certificates, names,
    pem, verify_chain,
};

/// A change of layout gets a new folder, so that old and new programs never misread each other.
const LAYOUT: &str = "v1";
const CERTIFICATE_FILE: &str = "ca.pem";
const KEY_FILE: &str = "ca-key.pem";
const HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// A kept certificate is replaced once it has less than this left.
const RENEWAL: Duration = Duration::from_secs(30 * 86_400);

/// A root CA that is made on first use and kept in the user's data folder.
///
/// There is one for each key type, so that a chain uses one algorithm throughout. It can vouch
/// only for `localhost` and loopback addresses, and not for mail.
#[derive(Clone, Debug)]
pub struct DevelopmentCa {
    authority: Authority,
    ca_path: PathBuf,
}

impl DevelopmentCa {
    /// Opens or creates the CA for `key_type` under `$XDG_DATA_HOME/tls-lab/development-ca`.
    /// `XDG_DATA_HOME` defaults to `~/.local/share`.
    pub fn open(key_type: KeyType) -> Result<Self, Error> {
        Self::open_in(default_folder()?, key_type)
    }

    /// Opens or creates the CA for `key_type` under `folder`. Programs that create it at the same
    /// moment all get the same one.
    pub fn open_in(folder: impl AsRef<Path>, key_type: KeyType) -> Result<Self, Error> {
        Self::open_with(folder.as_ref(), key_type, None)
    }

    /// Like [`Self::open`], for a server that other machines reach at `host`. An IP address that
    /// is not a loopback one gets a CA of its own, which can vouch for that address as well.
    pub fn open_for(host: &str, key_type: KeyType) -> Result<Self, Error> {
        let address = names::parse_address(host).filter(|address| !address.is_loopback());
        Self::open_with(&default_folder()?, key_type, address)
    }

    fn open_with(folder: &Path, key_type: KeyType, address: Option<IpAddr>) -> Result<Self, Error> {
        let all = folder.join(LAYOUT);
        let suffix = address.map(|address| format!("-for-{address}"));
        let own = all.join(key_type.to_string() + &suffix.unwrap_or_default());
        let (ca_path, key_path) = (own.join(CERTIFICATE_FILE), own.join(KEY_FILE));
        if !ca_path.exists() {
            create(&all, &own, key_type, address)?;
        }
        let authority = Authority::load(&ca_path, Some(&key_path), None).map_err(|error| {
            Error::Unusable(format!(
                "the development CA cannot be used ({error}); delete {} to get a new one",
                own.display()
            ))
        })?;
        Ok(Self { authority, ca_path })
    }

    /// The roots that [`Self::open`] has made so far. Nothing is created.
    pub fn roots(strength: Strength) -> Vec<Certificate> {
        default_folder().map_or(Vec::new(), |folder| Self::roots_in(folder, strength))
    }

    /// The roots that [`Self::open_in`] has made under `folder`. With [`Strength::Modern`], those
    /// with weak keys are left out.
    pub fn roots_in(folder: impl AsRef<Path>, strength: Strength) -> Vec<Certificate> {
        let entries = fs::read_dir(folder.as_ref().join(LAYOUT));
        let entries = entries.into_iter().flatten().flatten();
        entries
            .filter(|entry| {
                entry
                    .file_name()
                    .to_string_lossy()
                    .parse::<KeyType>()
                    .is_ok()
            })
            .filter_map(|entry| load_certificates(entry.path().join(CERTIFICATE_FILE)).ok())
            .flatten()
            .filter(|root| strength == Strength::Legacy || root.legacy_reason().is_none())
            .collect()
    }

    /// The root's PEM file, for `curl --cacert`.
    pub fn ca_path(&self) -> &Path {
        &self.ca_path
    }

    /// The root.
    pub fn certificate(&self) -> &Certificate {
        self.authority.certificate()
    }

    /// The root with its key, to issue other certificates.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// A server's identity for `localhost`, `127.0.0.1` and `::1`, with a key of type `leaf`.
    /// It is kept, so that only the first call waits for a key to be generated.
    pub fn localhost(&self, leaf: KeyType) -> Result<Identity, Error> {
        let path = self.ca_path.with_file_name(format!("localhost-{leaf}.pem"));
        match Identity::load(&path, None, None) {
            Ok(kept) if kept.key().key_type() == leaf && self.will_last(&kept) => return Ok(kept),
            _ => {}
        }
        let identity = self.authority.issue(&Profile::server(HOSTS), leaf)?;
        // Keeping it only saves time, so a read-only folder is no reason to fail.
        let _ = StagedFile::new(&path, identity.to_pem().as_bytes(), Access::Private)
            .and_then(|file| file.commit(Existing::Replace));
        Ok(identity)
    }

    fn will_last(&self, identity: &Identity) -> bool {
        let roots = std::slice::from_ref(self.certificate());
        let (purpose, then) = (Purpose::Server(HOSTS[0]), SystemTime::now() + RENEWAL);
        verify_chain(
            &identity.chain_der(),
            roots,
            purpose,
            Strength::Legacy,
            then,
        )
        .is_ok()
    }
}

fn default_folder() -> Result<PathBuf, Error> {
    let stated = env::var_os("XDG_DATA_HOME").map(PathBuf::from);
    let data = stated.filter(|path| path.is_absolute());
    let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")));
    let missing = "there is no home folder for the development CA; set XDG_DATA_HOME";
    let data = data.ok_or_else(|| Error::Missing(missing.into()))?;
    Ok(data.join("tls-lab/development-ca"))
}

/// Builds the CA in a folder of its own and renames that into place. Only one rename can succeed,
/// and nobody ever sees a certificate without its key.
fn create(all: &Path, own: &Path, key_type: KeyType, address: Option<IpAddr>) -> Result<(), Error> {
    let failed = |error: io::Error| {
        Error::Unusable(format!(
            "cannot create the development CA in {}: {}; delete that folder if it is damaged, or \
             set XDG_DATA_HOME to one that is writable",
            own.display(),
            error.kind()
        ))
    };
    let folders = DirBuilder::new().recursive(true).mode(0o700).create(all);
    folders.map_err(failed)?;
    let authority = new_root(key_type, address)?;
    let draft = tempfile::tempdir_in(all).map_err(failed)?;
    let key = pem::encode("PRIVATE KEY", &authority.key().to_pkcs8_der());
    let certificate = authority.certificate().to_pem();
    for (name, text, access) in [
        (KEY_FILE, key.as_str(), Access::Private),
        (CERTIFICATE_FILE, &certificate, Access::Public),
    ] {
        StagedFile::new(&draft.path().join(name), text.as_bytes(), access)?
            .commit(Existing::Keep)?;
    }
    match fs::rename(draft.path(), own) {
        Err(error) if !own.join(CERTIFICATE_FILE).exists() => Err(failed(error)),
        _ => Ok(()),
    }
}

fn new_root(key_type: KeyType, address: Option<IpAddr>) -> Result<Authority, Error> {
    // A form of name that has no subtree is not limited at all, and a subtree cannot be empty.
    let nowhere = Ia5String::new("invalid")?;
    let mut bases = vec![
        names::parse_host(HOSTS[0])?,
        GeneralName::IpAddress(OctetString::new([127, 0, 0, 0, 255, 0, 0, 0])?),
        GeneralName::Rfc822Name(nowhere.clone()),
        GeneralName::UniformResourceIdentifier(nowhere),
    ];
    for address in address.into_iter().chain([Ipv6Addr::LOCALHOST.into()]) {
        let with_mask = match address {
            IpAddr::V4(address) => [address.octets(), [255; 4]].concat(),
            IpAddr::V6(address) => [address.octets(), [255; 16]].concat(),
        };
        bases.push(GeneralName::IpAddress(OctetString::new(with_mask)?));
    }
    let subtree = |base| GeneralSubtree {
        base,
        minimum: 0,
        maximum: None,
    };
    let constraints = NameConstraints {
        permitted_subtrees: Some(bases.into_iter().map(subtree).collect()),
        excluded_subtrees: None,
    };
    let only_tls = ExtendedKeyUsage(vec![ID_KP_SERVER_AUTH, ID_KP_CLIENT_AUTH]);
    let limits = vec![extension(true, &constraints)?, extension(false, &only_tls)?];
    Authority::root(&Authority::unique_name("development CA")?, key_type, limits)
}

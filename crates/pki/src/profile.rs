//! What a leaf certificate is to say.

use const_oid::ObjectIdentifier;
use const_oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_EMAIL_PROTECTION, ID_KP_SERVER_AUTH};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::Name;

use crate::{Error, names};

/// Within every browser's limit for private CAs.
const DEFAULT_DAYS: u32 = 365;
const MAX_NAMES: usize = 1000;
const MAX_TIMESTAMPS: usize = 8;
/// rustls takes no handshake message over 64 KiB.
const MAX_PADDED_LEN: usize = 64_000;

/// The names, purposes and lifetime of a certificate to be issued or requested.
///
/// Names are checked when it is used.
#[derive(Clone, Debug)]
#[must_use]
pub struct Profile {
    hosts: Vec<String>,
    emails: Vec<String>,
    subject: Subject,
    pub(crate) purposes: Vec<ObjectIdentifier>,
    pub(crate) days: u32,
    pub(crate) timestamps: usize,
    pub(crate) padded_to: usize,
}

#[derive(Clone, Debug)]
enum Subject {
    FirstName,
    CommonName(String),
    Text(String),
    /// A requester's choice, which may claim names that the CA does not grant.
    Requested(Name),
}

impl Profile {
    /// For a TLS server with these host names and IP addresses.
    pub fn server(hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let profile = Self::empty().for_servers();
        hosts.into_iter().fold(profile, Self::add_host)
    }

    /// For a TLS client with this common name.
    pub fn client(name: &str) -> Self {
        Self {
            subject: Subject::CommonName(name.into()),
            ..Self::empty().for_clients()
        }
    }

    /// For signing mail from this address.
    pub fn email(address: &str) -> Self {
        Self::empty().add_email(address).for_mail()
    }

    /// With no name and no purpose yet.
    pub fn empty() -> Self {
        Self {
            hosts: Vec::new(),
            emails: Vec::new(),
            subject: Subject::FirstName,
            purposes: Vec::new(),
            days: DEFAULT_DAYS,
            timestamps: 0,
            padded_to: 0,
        }
    }

    /// Adds a host name or IP address.
    pub fn add_host(mut self, host: impl AsRef<str>) -> Self {
        self.hosts.push(host.as_ref().into());
        self
    }

    /// Adds a mail address.
    pub fn add_email(mut self, address: impl AsRef<str>) -> Self {
        self.emails.push(address.as_ref().into());
        self
    }

    /// Adds the purpose of signing mail.
    pub fn for_mail(self) -> Self {
        self.with_purpose(ID_KP_EMAIL_PROTECTION)
    }

    /// Adds the purpose of authenticating a TLS server.
    pub fn for_servers(self) -> Self {
        self.with_purpose(ID_KP_SERVER_AUTH)
    }

    /// Adds the purpose of authenticating a TLS client.
    pub fn for_clients(self) -> Self {
        self.with_purpose(ID_KP_CLIENT_AUTH)
    }

    /// Sets the subject: `CN=a,O=b`, `/O=b/CN=a` or a bare common name. The default is the first
    /// host or address.
    pub fn subject(mut self, subject: &str) -> Self {
        self.subject = Subject::Text(subject.into());
        self
    }

    /// Sets the lifetime. The default is 365 days, and it never outlasts the issuer.
    pub fn days(mut self, days: u32) -> Self {
        self.days = days;
        self
    }

    /// Makes it as large as a public CA's certificate with this many certificate-transparency
    /// timestamps, at most 8. They have the issuer's algorithm, and name no real log.
    pub fn timestamps(mut self, count: usize) -> Self {
        self.timestamps = count;
        self
    }

    /// Adds random bytes until the leaf and its intermediates have this length together, at most
    /// 64,000. A chain that is longer, or within about 20 bytes of it, is left as it is.
    pub fn padded_to(mut self, bytes: usize) -> Self {
        self.padded_to = bytes;
        self
    }

    /// Checks the names now, before any slow work.
    pub fn check(&self) -> Result<(), Error> {
        self.subject_name(&self.alt_names()?).map(drop)
    }

    pub(crate) fn with_requested_subject(mut self, name: Name) -> Self {
        self.subject = Subject::Requested(name);
        self
    }

    pub(crate) fn alt_names(&self) -> Result<Vec<GeneralName>, Error> {
        let invalid = |message: &str| Err(Error::InvalidProfile(message.into()));
        if self.hosts.len() + self.emails.len() > MAX_NAMES {
            return invalid(&format!("a certificate takes at most {MAX_NAMES} names"));
        }
        if self.timestamps > MAX_TIMESTAMPS || self.padded_to > MAX_PADDED_LEN {
            return invalid(&format!(
                "a chain takes at most {MAX_TIMESTAMPS} timestamps, and padding to {MAX_PADDED_LEN} bytes"
            ));
        }
        if self.hosts.is_empty() && self.purposes.contains(&ID_KP_SERVER_AUTH) {
            return invalid("a server's certificate needs a host name; give one with --host");
        }
        let hosts = self.hosts.iter().map(|host| names::parse_host(host));
        let mut all = Vec::new();
        for name in hosts.chain(self.emails.iter().map(|e| names::parse_email(e))) {
            let name = name?;
            if !all.contains(&name) {
                all.push(name);
            }
        }
        Ok(all)
    }

    /// The subject is empty if every name is too long for it.
    pub(crate) fn subject_name(&self, alt_names: &[GeneralName]) -> Result<Name, Error> {
        let first_name = || {
            let mut texts = alt_names.iter().filter_map(names::display);
            texts
                .find_map(|text| names::common_name(&text).ok())
                .unwrap_or_default()
        };
        let name = match &self.subject {
            Subject::CommonName(text) => names::common_name(text)?,
            Subject::Text(text) => names::parse_subject(text)?,
            Subject::Requested(name) => {
                let for_servers = self.purposes.contains(&ID_KP_SERVER_AUTH);
                let kept = names::without_claims(name, alt_names, for_servers)?;
                if kept.is_empty() { first_name() } else { kept }
            }
            Subject::FirstName => first_name(),
        };
        if name.is_empty() && alt_names.is_empty() {
            let message = "a certificate needs a name; give --host, --email or --subject";
            return Err(Error::InvalidProfile(message.into()));
        }
        Ok(name)
    }

    fn with_purpose(mut self, purpose: ObjectIdentifier) -> Self {
        if !self.purposes.contains(&purpose) {
            self.purposes.push(purpose);
        }
        self
    }
}

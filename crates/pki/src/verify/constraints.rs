//! Name constraints (RFC 5280, section 4.2.1.10).
//!
//! DNS names, IP addresses, mail addresses and distinguished names are checked. A name of another
//! form is refused if its issuer constrains that form.

use std::mem::discriminant;

use const_oid::db::rfc3280::EMAIL_ADDRESS;
use der::asn1::Ia5String;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::name::GeneralName;

use super::VerifyError;
use crate::{Certificate, names};

const MAX_COMPARISONS: usize = 100_000;

/// Checks every name of `certificate` against the constraints of `issuer`.
pub(crate) fn check(issuer: &Certificate, certificate: &Certificate) -> Result<(), VerifyError> {
    let Some(constraints) = issuer.name_constraints() else {
        return Ok(());
    };
    let permitted = constraints.permitted_subtrees.as_deref().unwrap_or(&[]);
    let excluded = constraints.excluded_subtrees.as_deref().unwrap_or(&[]);
    let names = all_names(certificate);
    if names.len() * (permitted.len() + excluded.len()) > MAX_COMPARISONS {
        let message = format!("{issuer} has too many name constraints for {certificate}");
        return Err(VerifyError::TooComplex(message));
    }
    for name in &names {
        let mut permits = relations(name, permitted).peekable();
        let is_permitted = permits.peek().is_none() || permits.any(|r| r == Relation::Inside);
        if !is_permitted || relations(name, excluded).any(|r| r != Relation::Outside) {
            let name = names::display(name).unwrap_or_else(|| certificate.subject());
            let message = format!("the name constraints of {issuer} do not allow \"{name}\"");
            return Err(VerifyError::NotAllowed(message));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Relation {
    Inside,
    Outside,
    /// Partly inside, malformed or not understood: never permitted, and always excluded.
    Unclear,
}

impl From<bool> for Relation {
    fn from(inside: bool) -> Self {
        if inside { Self::Inside } else { Self::Outside }
    }
}

fn all_names(certificate: &Certificate) -> Vec<GeneralName> {
    let subject = &certificate.body().subject;
    let mut all = certificate.alt_names().to_vec();
    if !subject.is_empty() {
        all.push(GeneralName::DirectoryName(subject.clone()));
    }
    // An address that is not ASCII becomes an empty one, which no constraint lets through.
    let emails = names::attributes(subject, EMAIL_ADDRESS);
    let emails = emails.flat_map(|email| Ia5String::new(&email).or_else(|_| Ia5String::new("")));
    all.extend(emails.map(GeneralName::Rfc822Name));
    all
}

/// How `name` lies in each subtree of its own form.
fn relations(name: &GeneralName, subtrees: &[GeneralSubtree]) -> impl Iterator<Item = Relation> {
    let same_form = |tree: &&GeneralSubtree| discriminant(&tree.base) == discriminant(name);
    // Worked out once, since a long name may meet many subtrees.
    let canonical = match name {
        GeneralName::DirectoryName(name) => names::canonical(name),
        _ => Vec::new(),
    };
    subtrees.iter().filter(same_form).map(move |tree| {
        use GeneralName::{DirectoryName, DnsName, IpAddress, Rfc822Name};
        match (name, &tree.base) {
            _ if tree.minimum != 0 || tree.maximum.is_some() => Relation::Unclear,
            (DnsName(name), DnsName(base)) => dns(name.as_str(), base.as_str()),
            (Rfc822Name(name), Rfc822Name(base)) => mailbox(name.as_str(), base.as_str()),
            (IpAddress(name), IpAddress(base)) => address(name.as_bytes(), base.as_bytes()),
            (DirectoryName(_), DirectoryName(base)) => (base.len() <= canonical.len()
                && canonical.starts_with(&names::canonical(base)))
            .into(),
            _ => Relation::Unclear,
        }
    })
}

fn dns(name: &str, base: &str) -> Relation {
    let wildcard_domain = name.strip_prefix("*.");
    if !names::is_dns_name(wildcard_domain.unwrap_or(name)) {
        return Relation::Unclear;
    }
    if base.is_empty() || name.eq_ignore_ascii_case(base) || is_under(name, base) {
        return Relation::Inside;
    }
    match (wildcard_domain, base.split_once('.')) {
        (Some(domain), Some((_, parent))) if domain.eq_ignore_ascii_case(parent) => {
            Relation::Unclear
        }
        _ => Relation::Outside,
    }
}

fn mailbox(name: &str, base: &str) -> Relation {
    let parts = name.split_once('@');
    let Some((user, host)) = parts.filter(|(_, host)| names::is_dns_name(host)) else {
        return Relation::Unclear;
    };
    Relation::from(match base.split_once('@') {
        // Most mail systems take these for one mailbox, and RFC 5280 for two.
        Some((only_user, _)) if user != only_user && name.eq_ignore_ascii_case(base) => {
            return Relation::Unclear;
        }
        Some((only_user, only_host)) => user == only_user && host.eq_ignore_ascii_case(only_host),
        None if base.starts_with('.') => is_under(host, base),
        None => base.is_empty() || host.eq_ignore_ascii_case(base),
    })
}

/// `base` is a network followed by its mask.
fn address(name: &[u8], base: &[u8]) -> Relation {
    match (name.len(), base.len()) {
        (4, 8) | (16, 32) => {
            let (network, mask) = base.split_at(name.len());
            Relation::from((0..name.len()).all(|i| (name[i] ^ network[i]) & mask[i] == 0))
        }
        (4, 32) | (16, 8) => Relation::Outside,
        _ => Relation::Unclear,
    }
}

/// Whether `name` is a proper subdomain of `domain`, which may start with a dot.
fn is_under(name: &str, domain: &str) -> bool {
    let suffix = format!(".{}", domain.strip_prefix('.').unwrap_or(domain));
    name.to_ascii_lowercase()
        .ends_with(&suffix.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::Relation::{Inside, Outside, Unclear};
    use super::*;

    #[test]
    fn dns_subtrees_end_at_labels() {
        for (name, base, expected) in [
            ("a.test", "A.test", Inside),
            ("www.a.test", "a.test", Inside),
            ("*.a.test", "a.test", Inside),
            ("nota.test", "a.test", Outside),
            ("a.test", ".a.test", Outside),
            ("*.a.test", "secret.a.test", Unclear),
            ("a.test.", "a.test", Unclear),
        ] {
            assert_eq!(dns(name, base), expected, "{name} in {base}");
        }
    }

    #[test]
    fn mail_subtrees_are_a_mailbox_a_host_or_a_domain() {
        for (name, base, expected) in [
            ("u@a.test", "u@A.test", Inside),
            ("v@a.test", "u@a.test", Outside),
            ("U@a.test", "u@a.test", Unclear),
            ("u@a.test", "a.test", Inside),
            ("u@m.a.test", "a.test", Outside),
            ("u@m.a.test", ".a.test", Inside),
            ("u@b.test@a.test", "a.test", Unclear),
        ] {
            assert_eq!(mailbox(name, base), expected, "{name} in {base}");
        }
    }

    #[test]
    fn address_subtrees_are_masked() {
        let network = [10, 1, 0, 0, 255, 255, 0, 0];
        assert_eq!(address(&[10, 1, 9, 9], &network), Inside);
        assert_eq!(address(&[10, 2, 0, 0], &network), Outside);
        assert_eq!(address(&[0; 16], &network), Outside);
        assert_eq!(address(&[10, 1, 0, 0], &network[..5]), Unclear);
    }
}

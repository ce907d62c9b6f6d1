//! Certificate policies (RFC 5280, sections 6.1.3 to 6.1.5).
//!
//! Any policy will do, so they matter only where a CA demands that the path have one. Then it is
//! enough to know the last level of the standard's tree, which is a set.

use std::collections::BTreeSet;

use const_oid::db::rfc5280::ANY_POLICY;
use const_oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::ext::pkix::{
    CertificatePolicies, InhibitAnyPolicy, PolicyConstraints, PolicyMappings,
};

use super::VerifyError;
use crate::Certificate;

/// `path` runs from the leaf to the root.
pub(super) fn check(path: &[Certificate]) -> Result<(), VerifyError> {
    let Some(demander) = path.iter().find(|certificate| is_constrained(certificate)) else {
        return Ok(());
    };
    match is_met(path) {
        Ok(true) => Ok(()),
        Ok(false) => Err(VerifyError::NotAllowed(format!(
            "the policy constraints of {demander} demand a certificate policy that holds along \
             the whole chain, and there is none"
        ))),
        Err(error) => Err(VerifyError::Malformed(format!(
            "a policy extension in the chain of {demander} is damaged ({error})"
        ))),
    }
}

/// An issuer that leaves the constraints non-critical lets verifiers pass over them, as curl does.
fn is_constrained(certificate: &Certificate) -> bool {
    let mut all = certificate.body().extensions().iter();
    all.any(|e| e.critical && e.extn_id == PolicyConstraints::OID)
}

/// How many more certificates may follow before each rule binds.
struct Countdown {
    explicit: u32,
    mapping: u32,
    any: u32,
}

impl Countdown {
    fn pass(&mut self, certificate: &Certificate, counts: bool) -> der::Result<()> {
        let body = certificate.body();
        let constraints = match is_constrained(certificate) {
            true => body.extension::<PolicyConstraints>()?,
            false => None,
        };
        let constraints = constraints.as_ref();
        for (left, limit) in [
            (
                &mut self.explicit,
                constraints.and_then(|c| c.require_explicit_policy),
            ),
            (
                &mut self.mapping,
                constraints.and_then(|c| c.inhibit_policy_mapping),
            ),
            (
                &mut self.any,
                body.extension::<InhibitAnyPolicy>()?.map(|skip| skip.0),
            ),
        ] {
            *left = left
                .saturating_sub(counts.into())
                .min(limit.unwrap_or(u32::MAX));
        }
        Ok(())
    }
}

fn is_met(path: &[Certificate]) -> der::Result<bool> {
    let (root, below) = path.split_last().expect("a path has a leaf");
    let mut left = Countdown {
        explicit: u32::MAX,
        mapping: u32::MAX,
        any: u32::MAX,
    };
    left.pass(root, false)?;
    let mut expected = BTreeSet::from([ANY_POLICY]);
    for (depth, certificate) in below.iter().enumerate().rev() {
        let counts = depth == 0 || !certificate.is_self_issued();
        let stated = certificate.body().extension::<CertificatePolicies>()?;
        let mut valid = BTreeSet::new();
        let stated = stated.iter().flat_map(|policies| &policies.0);
        for policy in BTreeSet::from_iter(stated.map(|info| info.policy_identifier)) {
            match policy {
                ANY_POLICY if left.any > 0 || !counts => valid.extend(&expected),
                ANY_POLICY => {}
                _ if admits(&expected, policy) => valid.extend([policy]),
                _ => {}
            }
        }
        expected = valid.clone();
        if depth > 0
            && let Some(PolicyMappings(mappings)) = certificate.body().extension()?
        {
            for mapping in &mappings {
                expected.remove(&mapping.issuer_domain_policy);
            }
            let applies = mappings
                .iter()
                .filter(|m| left.mapping > 0 && admits(&valid, m.issuer_domain_policy));
            expected.extend(
                applies
                    .map(|m| m.subject_domain_policy)
                    .filter(|&policy| policy != ANY_POLICY),
            );
        }
        left.pass(certificate, counts)?;
    }
    Ok(left.explicit > 0 || !expected.is_empty())
}

fn admits(policies: &BTreeSet<ObjectIdentifier>, policy: ObjectIdentifier) -> bool {
    policies.contains(&policy) || policies.contains(&ANY_POLICY)
}

//! Whole chains of a chosen shape, for measuring.

use tls_suites::catalogue::KeyType;

use crate::{Authority, Certificate, Error, Identity, Profile};

/// The key at each level of a chain, and what makes a public site's chain as large as it is.
///
/// ```
/// use pki::{ChainShape, Profile};
/// use tls_suites::catalogue::KeyType;
///
/// let shape = ChainShape::web(KeyType::MLDSA44).root(KeyType::MLDSA87);
/// let chain = shape.issue(&Profile::server(["localhost"]))?;
/// assert_eq!(chain.identity.chain().len(), 2);
/// # Ok::<(), pki::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct ChainShape {
    leaf: KeyType,
    intermediate: Option<KeyType>,
    root: Option<KeyType>,
    timestamps: usize,
    padded_to: usize,
}

impl ChainShape {
    /// One bare certificate, straight under a root.
    pub fn new(leaf: KeyType) -> Self {
        Self {
            leaf,
            intermediate: None,
            root: None,
            timestamps: 0,
            padded_to: 0,
        }
    }

    /// As public sites have: an intermediate and two timestamps, all of the leaf's algorithm.
    pub fn web(leaf: KeyType) -> Self {
        Self::new(leaf).intermediate(leaf).timestamps(2)
    }

    /// Puts an intermediate with this key in the chain.
    pub fn intermediate(self, key_type: KeyType) -> Self {
        let intermediate = Some(key_type);
        Self {
            intermediate,
            ..self
        }
    }

    /// Sets the root's key. The default is that of the certificate under it.
    pub fn root(self, key_type: KeyType) -> Self {
        let root = Some(key_type);
        Self { root, ..self }
    }

    /// See [`Profile::timestamps`].
    pub fn timestamps(self, timestamps: usize) -> Self {
        Self { timestamps, ..self }
    }

    /// See [`Profile::padded_to`].
    pub fn padded_to(self, padded_to: usize) -> Self {
        Self { padded_to, ..self }
    }

    /// Makes new keys and certificates for every level.
    pub fn issue(self, profile: &Profile) -> Result<IssuedChain, Error> {
        let profile = profile
            .clone()
            .timestamps(self.timestamps)
            .padded_to(self.padded_to);
        profile.check()?;
        let root = self.root.or(self.intermediate).unwrap_or(self.leaf);
        let root = Authority::new(&Authority::unique_name("root")?, root)?;
        let issuer = match self.intermediate {
            Some(key_type) => {
                &root.intermediate(&Authority::unique_name("intermediate")?, key_type)?
            }
            None => &root,
        };
        Ok(IssuedChain {
            identity: issuer.issue(&profile, self.leaf)?,
            root: root.certificate().clone(),
        })
    }
}

/// What a [`ChainShape`] makes.
#[derive(Clone, Debug)]
pub struct IssuedChain {
    /// What the peer must trust.
    pub root: Certificate,
    /// The leaf's key, and the certificates that are sent.
    pub identity: Identity,
}

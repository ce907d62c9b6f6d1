//! The pages that the experiments fetch. They are real files.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use tool_support::format_size;

const SUBDOMAINS: usize = 10;
/// The resources of the larger pages: how many, their type and their size.
const RESOURCES: [(usize, &str, u64); 3] = [
    (2, "css", 8 << 10),
    (3, "js", 16 << 10),
    (15, "png", 4 << 10),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// One file of this many bytes.
    File(u64),
    /// One small document.
    Simple,
    /// A document and its resources, on one host.
    Complex,
    /// The same, with the resources spread over ten more hosts.
    MultiDomain,
}

pub(super) struct Resource {
    pub(super) host: String,
    pub(super) name: String,
    pub(super) bytes: u64,
}

impl Content {
    /// The connections that one fetch opens.
    pub(crate) fn hosts(self) -> u32 {
        if self == Self::MultiDomain {
            1 + SUBDOMAINS as u32
        } else {
            1
        }
    }

    pub(crate) fn files(self) -> usize {
        self.resources().len()
    }

    pub(crate) fn bytes(self) -> u64 {
        self.resources().iter().map(|resource| resource.bytes).sum()
    }

    /// The document, then what it refers to.
    pub(super) fn resources(self) -> Vec<Resource> {
        let (bytes, kinds) = match self {
            Self::File(bytes) => (bytes, &[][..]),
            Self::Simple => (4 << 10, &[][..]),
            Self::Complex | Self::MultiDomain => (32 << 10, &RESOURCES[..]),
        };
        let document = Resource {
            host: "localhost".into(),
            name: format!("{self}.html"),
            bytes,
        };
        let kinds = kinds
            .iter()
            .flat_map(|&(count, kind, bytes)| std::iter::repeat_n((kind, bytes), count));
        let rest = kinds.enumerate().map(|(index, (kind, bytes))| Resource {
            host: match self {
                Self::MultiDomain => format!("s{}.site.localhost", index % SUBDOMAINS),
                _ => "localhost".into(),
            },
            name: format!("{index}.{kind}"),
            bytes,
        });
        std::iter::once(document).chain(rest).collect()
    }
}

impl Resource {
    /// Writes the file, unless `root` has it.
    pub(super) fn write(&self, root: &Path) -> io::Result<()> {
        let path = root.join(&self.name);
        if fs::metadata(&path).is_ok_and(|found| found.len() == self.bytes) {
            return Ok(());
        }
        fs::create_dir_all(root)?;
        io::copy(
            &mut io::repeat(b'x').take(self.bytes),
            &mut File::create(path)?,
        )
        .map(drop)
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(bytes) => f.write_str(&format_size(*bytes)),
            Self::Simple => f.write_str("simple"),
            Self::Complex => f.write_str("complex"),
            Self::MultiDomain => f.write_str("multi-domain"),
        }
    }
}

pub(super) fn certified_names(with_subdomains: bool) -> impl Iterator<Item = &'static str> {
    ["localhost", "*.site.localhost"]
        .into_iter()
        .take(1 + usize::from(with_subdomains))
}

//! The CAVP format: `[section]` lines, and `name = value` lines that hold until they are set again.

use std::collections::HashMap;
use std::error::Error;

use pk_common::{Hash, SHA1, SHA224, SHA256, SHA384, SHA512};

/// The fields in force at the end of one test case.
#[derive(Default)]
pub(crate) struct Case<'a> {
    section: &'a str,
    fields: HashMap<&'a str, &'a str>,
}

pub(crate) type Verdict = Result<(), Miss>;

/// Why a case did not pass.
pub(crate) enum Miss {
    Failed(String),
    Skipped(String),
}

impl<E: Error> From<E> for Miss {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(crate) fn has_field(text: &str, name: &str) -> bool {
    text.lines().filter_map(field).any(|field| field.0 == name)
}

/// Calls `visit` with the line number and the case at each `last_field`.
pub(crate) fn for_each(text: &str, last_field: &str, mut visit: impl FnMut(usize, &Case)) {
    let mut case = Case::default();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if let Some(section) = line.strip_prefix('[') {
            // Key pair files cite a clause of the standard under the name of the curve.
            if !section.starts_with("B.") {
                case.section = section.trim_end_matches(']');
                case.fields.clear();
            }
        } else if let Some((name, value)) = field(line) {
            case.fields.insert(name, value);
            if name == last_field {
                visit(number, &case);
            }
        }
    }
}

/// Fails unless the core computed what the file says.
pub(crate) fn expect_equal(what: &str, found: &[u8], expected: &[u8]) -> Verdict {
    let wrong = || Miss::Failed(format!("{what} is {}", hex::encode(found)));
    (found == expected).then_some(()).ok_or_else(wrong)
}

impl Case<'_> {
    /// The first item of the section line, such as `P-256`.
    pub(crate) fn curve_name(&self) -> &str {
        self.section.split(',').next().unwrap_or_default().trim()
    }

    /// The hash function named by `SHAAlg`, or else at the end of the section line.
    pub(crate) fn hash(&self) -> Result<&'static dyn Hash, Miss> {
        let in_section = self.section.rsplit(',').next().unwrap_or_default();
        let name = self.text("SHAAlg").unwrap_or(in_section).trim();
        Ok(match name.replace('-', "").to_uppercase().as_str() {
            "SHA1" => SHA1,
            "SHA224" => SHA224,
            "SHA256" => SHA256,
            "SHA384" => SHA384,
            "SHA512" => SHA512,
            _ => return Err(Miss::Skipped(format!("the cores have no hash {name}"))),
        })
    }

    /// A hexadecimal field, which may have an odd number of digits.
    pub(crate) fn bytes(&self, name: &str) -> Result<Vec<u8>, Miss> {
        let digits = self.text(name)?;
        let decoded = hex::decode("0".repeat(digits.len() % 2) + digits);
        decoded.map_err(|error| Miss::Failed(format!("{name} is not hexadecimal: {error}")))
    }

    /// A number in exactly `len` bytes, or in more if it does not fit.
    pub(crate) fn padded(&self, name: &str, len: usize) -> Result<Vec<u8>, Miss> {
        let bytes = self.bytes(name)?;
        let number = Vec::from_iter(bytes.into_iter().skip_while(|&byte| byte == 0));
        Ok([vec![0; len.saturating_sub(number.len())], number].concat())
    }

    /// Fails unless the core accepted or refused as `Result` says that it should.
    pub(crate) fn expect_result(&self, outcome: Result<(), impl Error>) -> Verdict {
        let expected = self.text("Result")?;
        match (expected.chars().next(), outcome) {
            (Some('P'), outcome) => Ok(outcome?),
            (Some('F'), Err(_)) => Ok(()),
            _ => Err(Miss::Failed(format!("the result is not {expected}"))),
        }
    }

    fn text(&self, name: &str) -> Result<&str, Miss> {
        let missing = || Miss::Failed(format!("{name} is missing"));
        self.fields.get(name).copied().ok_or_else(missing)
    }
}

fn field(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    Some((name.trim(), value.trim()))
}

//! As much MIME as a signed message needs. A general parser would not keep the signed bytes.

use std::borrow::Cow;

use super::Rejection;
use crate::Error;
use crate::pem::{self, Secret};
use crate::random::random;

/// The headers that a mail system needs to see outside the signature.
const ADDRESSING: [&str; 9] = [
    "from",
    "to",
    "cc",
    "reply-to",
    "subject",
    "date",
    "message-id",
    "in-reply-to",
    "references",
];

/// Headers and a body, with either line ending.
pub(super) struct Entity<'a> {
    whole: &'a [u8],
    /// Up to the first empty line.
    head: &'a [u8],
    pub(super) body: &'a [u8],
}

impl<'a> Entity<'a> {
    pub(super) fn parse(whole: &'a [u8]) -> Self {
        let head = lines(whole).take_while(|line| !without_ending(line).is_empty());
        let (head, rest) = whole.split_at(head.map(<[u8]>::len).sum());
        let body = &rest[lines(rest).next().map_or(0, <[u8]>::len)..];
        Self { whole, head, body }
    }

    /// Whether its first lines are all headers.
    pub(super) fn is_well_formed(&self) -> bool {
        let is_header =
            |header| split(header).is_some_and(|(name, _)| name.iter().all(u8::is_ascii_graphic));
        self.headers()
            .all(|header| is_header(header) && is_text(header))
    }

    /// What follows the colon in each header of this name.
    pub(super) fn values(&self, name: &'static str) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let all = self.headers().filter_map(split);
        all.filter_map(move |(found, value)| {
            found.eq_ignore_ascii_case(name.as_bytes()).then_some(value)
        })
    }

    /// In lower case, without its parameters or a comment after it.
    pub(super) fn media_type(&self) -> String {
        let value = self.header("content-type").unwrap_or_default();
        let media_type = value.split([';', '(']).next().unwrap_or_default();
        media_type.trim().to_ascii_lowercase()
    }

    /// The content, if it is beside the signature, and the signature's BER.
    pub(super) fn signed_parts(&self) -> Result<(Option<&'a [u8]>, Secret), Rejection> {
        if is_ber(self.whole) {
            return Ok((None, self.whole.to_vec().into()));
        }
        match self.media_type().as_str() {
            "multipart/signed" => {
                let [content, signature] = self.two_parts()?;
                Ok((Some(content), Entity::parse(signature).cms("signature")?))
            }
            "" => Ok((None, self.pem_block()?)),
            _ => Ok((None, self.cms("mime")?)),
        }
    }

    /// Each with its continuation lines and its line ending.
    fn headers(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        (self.head).chunk_by(|&before, after| before != b'\n' || b" \t".contains(after))
    }

    fn header(&self, name: &'static str) -> Option<String> {
        let value = String::from_utf8_lossy(self.values(name).next()?);
        Some(value.trim().replace(['\r', '\n'], ""))
    }

    fn boundary(&self) -> Option<String> {
        let content_type = self.header("content-type")?;
        content_type.split(';').find_map(|parameter| {
            let (name, value) = parameter.split_once('=')?;
            let is_it = name.trim().eq_ignore_ascii_case("boundary");
            is_it.then(|| format!("--{}", value.trim().trim_matches('"')))
        })
    }

    /// A third part would be shown by a mail program though nobody signed it, so it is refused.
    fn two_parts(&self) -> Result<[&'a [u8]; 2], Rejection> {
        let wrong = || unreadable("it is cut short, or is not one content and one signature");
        let boundary = self.boundary().ok_or_else(wrong)?;
        let (mut parts, mut start, mut offset) = (Vec::new(), None, 0);
        for line in lines(self.body) {
            let after = line.trim_ascii_end().strip_prefix(boundary.as_bytes());
            if let Some(after @ (b"" | b"--")) = after {
                // The line ending before a boundary belongs to the boundary.
                parts.extend(start.map(|start| without_ending(&self.body[start..offset])));
                if after == b"--" || parts.len() > 2 {
                    return parts.try_into().map_err(|_| wrong());
                }
                start = Some(offset + line.len());
            }
            offset += line.len();
        }
        Err(wrong())
    }

    /// The body of an `application/pkcs7-<kind>` entity.
    fn cms(&self, kind: &str) -> Result<Secret, Rejection> {
        let media_type = self.media_type();
        if media_type.replace("/x-", "/") != format!("application/pkcs7-{kind}") {
            return Err(unreadable(&format!(
                "it has {media_type:?} where an S/MIME signature should be"
            )));
        }
        match self.header("content-transfer-encoding") {
            Some(encoding) if encoding.eq_ignore_ascii_case("binary") => {
                Ok(self.body.to_vec().into())
            }
            _ => pem::decode_base64(self.body)
                .ok_or_else(|| unreadable("its signature is damaged (invalid base64)")),
        }
    }

    fn pem_block(&self) -> Result<Secret, Rejection> {
        let text = pem::text(self.whole).unwrap_or_default();
        let blocks = pem::blocks(&text)?;
        match blocks.iter().find(|b| ["CMS", "PKCS7"].contains(&b.label)) {
            Some(block) => Ok(block.decode()?),
            None => Err(unreadable(
                "it has no signature; give an S/MIME message or CMS",
            )),
        }
    }
}

/// A `multipart/signed` message (RFC 8551, section 3.5.3). `content` has CRLF line endings.
pub(super) fn multipart(content: &[u8], cms: &[u8], hash: &str) -> Result<Vec<u8>, Error> {
    let boundary = format!("----{}", hex::encode(random::<16>()?));
    let head = format!(
        "Content-Type: multipart/signed; protocol=\"application/pkcs7-signature\";\r\n \
         micalg={}; boundary=\"{boundary}\"\r\n\r\n--{boundary}\r\n",
        hash.to_ascii_lowercase()
    );
    let signature = attachment("application/pkcs7-signature", "smime.p7s", cms);
    let tail = format!("\r\n--{boundary}\r\n{signature}\r\n--{boundary}--\r\n");
    Ok([
        &envelope(content),
        head.as_bytes(),
        content,
        tail.as_bytes(),
    ]
    .concat())
}

/// An `application/pkcs7-mime` message (RFC 8551, section 3.5.2).
pub(super) fn opaque(content: &[u8], cms: &[u8]) -> Vec<u8> {
    let media_type = "application/pkcs7-mime; smime-type=signed-data";
    [
        envelope(content),
        attachment(media_type, "smime.p7m", cms).into(),
    ]
    .concat()
}

pub(super) fn is_text(content: &[u8]) -> bool {
    lines(content).all(|line| !without_ending(line).iter().any(|b| b"\0\r".contains(b)))
}

pub(super) fn with_crlf(content: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(content.len());
    for line in lines(content) {
        converted.extend(without_ending(line));
        if line.ends_with(b"\n") {
            converted.extend(b"\r\n");
        }
    }
    converted
}

/// Undoes what saving a message may have added: UTF-16, a byte-order mark, blank lines on top,
/// or CR for a line ending.
pub(super) fn as_saved(message: &[u8]) -> Cow<'_, [u8]> {
    let with_lf = |&byte: &u8| if byte == b'\r' { b'\n' } else { byte };
    match message {
        [0x30, 0x80..=0x84, ..] => Cow::Borrowed(message),
        // In any other encoding the signed part is bytes, which decoding would change.
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            let text = file_io::decode(message).unwrap_or_default();
            Cow::Owned(text.trim_start().into())
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match rest.trim_ascii_start() {
            text if text.contains(&b'\n') => Cow::Borrowed(text),
            text => text.iter().map(with_lf).collect(),
        },
    }
}

/// The headers that start a message. They repeat the content's own, if it is a mail message.
fn envelope(content: &[u8]) -> Vec<u8> {
    let entity = Entity::parse(content);
    let is_addressing = |name: &[u8]| {
        ADDRESSING
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
    };
    let headers = entity
        .is_well_formed()
        .then(|| entity.headers())
        .into_iter()
        .flatten();
    let repeated =
        headers.filter(|header| split(header).is_some_and(|(name, _)| is_addressing(name)));
    let repeated = repeated
        .filter(|header| header.ends_with(b"\n"))
        .flat_map(with_crlf);
    repeated.chain(*b"MIME-Version: 1.0\r\n").collect()
}

/// A header's name and value.
fn split(header: &[u8]) -> Option<(&[u8], &[u8])> {
    let colon = header.iter().position(|&byte| byte == b':')?;
    Some((header[..colon].trim_ascii(), &header[colon + 1..]))
}

fn attachment(media_type: &str, file_name: &str, cms: &[u8]) -> String {
    format!(
        "Content-Type: {media_type}; name=\"{file_name}\"\r\n\
         Content-Transfer-Encoding: base64\r\n\
         Content-Disposition: attachment; filename=\"{file_name}\"\r\n\r\n{}",
        *pem::encode_base64(cms, "\r\n")
    )
}

pub(super) fn is_ber(bytes: &[u8]) -> bool {
    matches!(bytes, [0x30, 0x80..=0x84, ..])
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

fn without_ending(line: &[u8]) -> &[u8] {
    match line {
        [rest @ .., b'\r', b'\n'] | [rest @ .., b'\n'] | rest => rest,
    }
}

fn unreadable(why: &str) -> Rejection {
    Rejection::Unreadable(why.into())
}

//! Whether a message is from those who signed it.

use const_oid::db::rfc3280::EMAIL_ADDRESS;
use mail_parser::MessageParser;
use x509_cert::ext::pkix::name::GeneralName;

use super::Rejection;
use super::mime::Entity;
use crate::{Certificate, names};

const MAX_FROM_HEADERS: usize = 16;
const MAX_FROM_LEN: usize = 16 << 10;

/// Checks every `From` that a mail program might show: outside the signature, at the top of the
/// signed content, and in a whole message that the content wraps (RFC 8551, section 3.1).
pub(super) fn check(
    message: &Entity<'_>,
    content: &[u8],
    signers: &[Certificate],
) -> Result<(), Rejection> {
    let (is_mail, content) = (!message.media_type().is_empty(), Entity::parse(content));
    let wrapped = (content.media_type() == "message/rfc822").then(|| Entity::parse(content.body));
    // A bare signature may be of any file.
    let content = (is_mail || content.is_well_formed()).then_some(&content);
    let entities = [Some(message), content, wrapped.as_ref()]
        .into_iter()
        .flatten();
    let own: Vec<String> = signers.iter().flat_map(addresses).collect();
    for (index, header) in entities
        .flat_map(|entity| entity.values("from"))
        .enumerate()
    {
        if index == MAX_FROM_HEADERS || header.len() > MAX_FROM_LEN {
            let why = "its From headers are too many or too long";
            return Err(Rejection::Unreadable(why.into()));
        }
        let is_stranger = |claim: &String| !own.iter().any(|own| own.eq_ignore_ascii_case(claim));
        if let Some(claimed) = claims(header).into_iter().find(is_stranger) {
            let signers = match own.is_empty() {
                true => "a certificate with no mail address".into(),
                false => names::printable(&own.join(", ")),
            };
            return Err(Rejection::FalseSender { claimed, signers });
        }
    }
    Ok(())
}

/// The addresses in a `From` header. One that poses as a name or a comment counts, since many
/// programs show the name alone.
fn claims(value: &[u8]) -> Vec<String> {
    let header = [b"From:", value.trim_ascii_end(), b"\r\n\r\n"].concat();
    let parsed = MessageParser::new()
        .with_address_headers()
        .parse_headers(&header);
    // The parser drops some comments, so the text counts as it is written too.
    let written = String::from_utf8_lossy(value);
    let Some(from) = parsed.as_ref().and_then(|message| message.from()) else {
        return posing(&written).collect();
    };
    let groups = from.as_group().into_iter().flatten();
    let names = groups.filter_map(|group| group.name.as_deref());
    let names = names.chain(from.iter().filter_map(|mailbox| mailbox.name()));
    let addresses = from.iter().filter_map(|mailbox| mailbox.address());
    addresses
        .map(Into::into)
        .chain(names.flat_map(posing))
        .chain(posing(&written))
        .collect()
}

fn posing(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| c.is_whitespace() || "<>()[],;:\"".contains(c));
    let words = words.map(|word| word.trim_matches(['\'', '.']));
    let is_address = |word: &&str| {
        word.split_once('@')
            .is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
    };
    words.filter(is_address).map(Into::into)
}

/// The subject counts only if no alternative name is an address: a CA checks those, and may have
/// copied the subject from a request unread.
fn addresses(signer: &Certificate) -> Vec<String> {
    let stated = signer.alt_names().iter().filter_map(|name| match name {
        GeneralName::Rfc822Name(address) => Some(address.to_string()),
        _ => None,
    });
    match Vec::from_iter(stated) {
        none if none.is_empty() => {
            names::attributes(&signer.body().subject, EMAIL_ADDRESS).collect()
        }
        stated => stated,
    }
}

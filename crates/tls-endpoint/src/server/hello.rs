//! A look at a client's hello before an engine sees it.

use tls_classic::wire::{ClientHello, Reader, content, message};
use tls_suites::catalogue::Group;

use crate::connection::MAX_HELLO;

const KEY_SHARE: u16 = 51;

/// What chooses the site. A malformed hello says nothing here, and is left for the engine to refuse.
#[derive(Default)]
pub(crate) struct Hello {
    pub(crate) name: Option<String>,
}

impl Hello {
    /// From the records that a client has sent so far, unless the hello goes on in later ones.
    pub(super) fn in_records(records: &[u8]) -> Option<Self> {
        let (mut rest, mut messages) = (Reader(records), Vec::new());
        while rest.0.first() == Some(&content::HANDSHAKE) {
            let Ok(fragment) = rest.take(3).and_then(|_| rest.vector::<2>()) else {
                rest.0 = &[];
                break;
            };
            messages.extend_from_slice(fragment);
        }
        let may_go_on = rest.is_empty() && records.len() <= MAX_HELLO;
        Self::in_messages(&messages).or_else(|| (!may_go_on).then(Self::default))
    }

    /// The same from bare messages.
    pub(crate) fn in_messages(messages: &[u8]) -> Option<Self> {
        let mut fields = Reader(messages);
        if fields.u8().ok()? != message::CLIENT_HELLO || messages.len() > MAX_HELLO {
            return Some(Self::default());
        }
        let Ok(ClientHello { extensions, .. }) = ClientHello::parse(fields.vector::<3>().ok()?)
        else {
            return Some(Self::default());
        };
        Some(Self {
            name: extensions.server_name().ok().flatten(),
        })
    }
}

/// The shares of a hello that is whole in its first record, in the client's order. This is only a
/// forecast of what the engine will find, so it checks no more than it must, and copies nothing.
pub(super) fn key_shares(records: &[u8]) -> Option<impl Iterator<Item = (Group, &[u8])>> {
    let mut fields = Reader(records.strip_prefix(&[content::HANDSHAKE])?);
    // The rest of both headers, the version and the random; then the ID, suites and compression.
    fields.take(4 + 4 + 2 + 32).ok()?;
    (fields.vector::<1>().and(fields.vector::<2>()))
        .and(fields.vector::<1>())
        .ok()?;
    let (_, shares) = entries(fields.vector::<2>().ok()?).find(|(kind, _)| *kind == KEY_SHARE)?;
    let shares = entries(Reader(shares).vector::<2>().ok()?);
    Some(shares.filter_map(|(id, share)| Some((Group::from_id(id)?, share))))
}

/// Extensions and key shares alike are a number and a vector.
fn entries(list: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut rest = Reader(list);
    std::iter::from_fn(move || Some((rest.u16().ok()?, rest.vector::<2>().ok()?)))
}

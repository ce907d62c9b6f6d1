//! Reads the messages of a TLS 1.3 handshake. Most are encrypted, so this keeps the secrets from
//! the key log.

use std::sync::{Mutex, PoisonError};

use ring::{aead, hkdf};
use rustls::{HandshakeType, KeyLog};
use zeroize::Zeroizing;

use crate::results::{Message, Side};

const CHANGE_CIPHER_SPEC: u8 = 20;
const APPLICATION_DATA: u8 = 23;

#[derive(Default)]
pub(super) struct Secrets(Mutex<Vec<(String, Zeroizing<Vec<u8>>)>>);

impl Secrets {
    /// The messages in one flight. Each side has one flight under its handshake key.
    pub(super) fn read_flight(&self, sender: Side, mut flight: Vec<u8>) -> Option<Vec<Message>> {
        let (mut messages, mut stream, mut sequence) = (Vec::new(), Vec::new(), 0);
        let mut rest = &mut flight[..];
        while let Some((header, after)) = rest.split_first_chunk_mut::<5>() {
            let body;
            (body, rest) =
                after.split_at_mut_checked(u16::from_be_bytes([header[3], header[4]]).into())?;
            match header[0] {
                CHANGE_CIPHER_SPEC => messages.push(Message {
                    sender,
                    name: "ChangeCipherSpec".into(),
                    bytes: body.len(),
                }),
                APPLICATION_DATA => {
                    // The last byte is the real content type.
                    stream.extend_from_slice(
                        self.open(sender, sequence, *header, body)?.split_last()?.1,
                    );
                    sequence += 1;
                }
                _ => stream.extend_from_slice(body),
            }
            while let [kind, a, b, c, ..] = stream[..] {
                let bytes = 4 + u32::from_be_bytes([0, a, b, c]) as usize;
                if stream.len() < bytes {
                    break;
                }
                stream.drain(..bytes);
                messages.push(Message {
                    sender,
                    name: format!("{:?}", HandshakeType::from(kind)),
                    bytes,
                });
            }
        }
        stream.is_empty().then_some(messages)
    }

    /// RFC 8446, 5.2, 5.3 and 7.3.
    fn open<'a>(
        &self,
        sender: Side,
        sequence: u8,
        header: [u8; 5],
        body: &'a mut [u8],
    ) -> Option<&'a [u8]> {
        let wanted = format!("{sender:?}_HANDSHAKE_TRAFFIC_SECRET").to_uppercase();
        let secrets = self.0.lock().ok()?;
        let (_, secret) = secrets.iter().find(|(label, _)| *label == wanted)?;
        let secret = hkdf::Prk::new_less_safe(hkdf::HKDF_SHA256, secret);
        let key = aead::UnboundKey::new(&aead::AES_128_GCM, &expand::<16>(&secret, b"tls13 key")?)
            .ok()?;
        let mut nonce = expand::<12>(&secret, b"tls13 iv")?;
        nonce[11] ^= sequence;
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        Some(
            aead::LessSafeKey::new(key)
                .open_in_place(nonce, aead::Aad::from(header), body)
                .ok()?,
        )
    }
}

impl KeyLog for Secrets {
    fn log(&self, label: &str, _: &[u8], secret: &[u8]) {
        let mut secrets = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        secrets.push((label.into(), Zeroizing::new(secret.into())));
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}

/// HKDF-Expand-Label with no context.
fn expand<const LEN: usize>(secret: &hkdf::Prk, label: &[u8]) -> Option<[u8; LEN]> {
    struct Length(usize);
    impl hkdf::KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }
    let info: [&[u8]; 3] = [&[0, LEN as u8, label.len() as u8], label, &[0]];
    let mut out = [0; LEN];
    secret
        .expand(&info, Length(LEN))
        .ok()?
        .fill(&mut out)
        .ok()?;
    Some(out)
}

//! The three AEADs, and the records of TLS 1.2 and 1.3 that they protect.

use ring::aead::quic;
use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, KeyBlockShape, MessageDecrypter,
    MessageEncrypter, NONCE_LEN, Nonce, OutboundOpaqueMessage, OutboundPlainMessage,
    PrefixedPayload, Tls12AeadAlgorithm, Tls13AeadAlgorithm, UnsupportedOperationError,
    make_tls12_aad, make_tls13_aad,
};
use rustls::{ConnectionTrafficSecrets as Secrets, ContentType, Error, ProtocolVersion};

use crate::cipher::{self, Algorithm, TAG_LEN};

const MAX_PLAINTEXT_LEN: usize = 1 << 14;

pub(super) static AES_128_GCM: Aead = Aead {
    algorithm: Algorithm::Aes128Gcm,
    header_mask: &quic::AES_128,
    secrets: |key, iv| Secrets::Aes128Gcm { key, iv },
    explicit_nonce_len: 8,
    limits: GCM_LIMITS,
};
pub(super) static AES_256_GCM: Aead = Aead {
    algorithm: Algorithm::Aes256Gcm,
    header_mask: &quic::AES_256,
    secrets: |key, iv| Secrets::Aes256Gcm { key, iv },
    explicit_nonce_len: 8,
    limits: GCM_LIMITS,
};
pub(super) static CHACHA20_POLY1305: Aead = Aead {
    algorithm: Algorithm::ChaCha20Poly1305,
    header_mask: &quic::CHACHA20,
    secrets: |key, iv| Secrets::Chacha20Poly1305 { key, iv },
    explicit_nonce_len: 0,
    limits: Limits {
        records: u64::MAX,
        packets: u64::MAX,
        forged_packets: 1 << 36,
    },
};
const GCM_LIMITS: Limits = Limits {
    records: 1 << 24,
    packets: 1 << 23,
    forged_packets: 1 << 52,
};

pub(super) struct Aead {
    pub(super) algorithm: Algorithm,
    pub(super) header_mask: &'static quic::Algorithm,
    secrets: fn(AeadKey, Iv) -> Secrets,
    /// How much of the nonce a TLS 1.2 record carries (RFC 5288 and RFC 7905).
    explicit_nonce_len: usize,
    pub(super) limits: Limits,
}

/// How far one key may be used (RFC 8446, section 5.5, and RFC 9001, section 6.6).
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) records: u64,
    pub(super) packets: u64,
    pub(super) forged_packets: u64,
}

impl Aead {
    pub(super) fn key(&self, key: &AeadKey, iv: Iv) -> Key {
        let key = cipher::Key::new(self.algorithm, key.as_ref());
        let key = key.expect("rustls derives keys of the length that it was told");
        Key { key, iv }
    }

    fn tls12(&self, key: &AeadKey, fixed: &[u8], explicit: &[u8]) -> Box<Tls12Key> {
        Box::new(Tls12Key {
            key: self.key(key, joined(fixed, explicit).into()),
            explicit_len: self.explicit_nonce_len,
        })
    }
}

/// One direction of a connection.
pub(super) struct Key {
    key: cipher::Key,
    pub(super) iv: Iv,
}

impl Key {
    pub(super) fn seal(&self, nonce: Nonce, header: &[u8], text: &mut [u8]) -> [u8; TAG_LEN] {
        self.key.seal(nonce.0, header, text)
    }

    /// Returns the length of the plaintext, which is left at the start of `sealed`.
    pub(super) fn open(
        &self,
        nonce: Nonce,
        header: &[u8],
        sealed: &mut [u8],
    ) -> Result<usize, Error> {
        (self.key.open(nonce.0, header, sealed)).ok_or(Error::DecryptError)
    }
}

impl Tls13AeadAlgorithm for Aead {
    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        Box::new(Tls13Key(self.key(&key, iv)))
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        Box::new(Tls13Key(self.key(&key, iv)))
    }

    fn key_len(&self) -> usize {
        self.algorithm.key_len()
    }

    fn extract_keys(&self, key: AeadKey, iv: Iv) -> Result<Secrets, UnsupportedOperationError> {
        Ok((self.secrets)(key, iv))
    }
}

/// RFC 8446, section 5.2: the true type follows the content, inside the encryption.
struct Tls13Key(Key);

impl MessageEncrypter for Tls13Key {
    fn encrypt(
        &mut self,
        plain: OutboundPlainMessage<'_>,
        sequence: u64,
    ) -> Result<OutboundOpaqueMessage, Error> {
        let len = self.encrypted_payload_len(plain.payload.len());
        let mut body = PrefixedPayload::with_capacity(len);
        body.extend_from_chunks(&plain.payload);
        body.extend_from_slice(&[plain.typ.into()]);
        let nonce = Nonce::new(&self.0.iv, sequence);
        let tag = self.0.seal(nonce, &make_tls13_aad(len), body.as_mut());
        body.extend_from_slice(&tag);
        let (outer_type, version) = (ContentType::ApplicationData, ProtocolVersion::TLSv1_2);
        Ok(OutboundOpaqueMessage::new(outer_type, version, body))
    }

    fn encrypted_payload_len(&self, len: usize) -> usize {
        len + 1 + TAG_LEN
    }
}

impl MessageDecrypter for Tls13Key {
    fn decrypt<'a>(
        &mut self,
        mut record: InboundOpaqueMessage<'a>,
        sequence: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let header = make_tls13_aad(record.payload.len());
        let nonce = Nonce::new(&self.0.iv, sequence);
        let len = self.0.open(nonce, &header, &mut record.payload)?;
        record.payload.truncate(len);
        record.into_tls13_unpadded_message()
    }
}

impl Tls12AeadAlgorithm for Aead {
    fn encrypter(&self, key: AeadKey, iv: &[u8], extra: &[u8]) -> Box<dyn MessageEncrypter> {
        self.tls12(&key, iv, extra)
    }

    fn decrypter(&self, key: AeadKey, iv: &[u8]) -> Box<dyn MessageDecrypter> {
        self.tls12(&key, iv, &[0; NONCE_LEN][..self.explicit_nonce_len])
    }

    fn key_block_shape(&self) -> KeyBlockShape {
        KeyBlockShape {
            enc_key_len: self.algorithm.key_len(),
            fixed_iv_len: NONCE_LEN - self.explicit_nonce_len,
            explicit_nonce_len: self.explicit_nonce_len,
        }
    }

    fn extract_keys(
        &self,
        key: AeadKey,
        iv: &[u8],
        explicit: &[u8],
    ) -> Result<Secrets, UnsupportedOperationError> {
        Ok((self.secrets)(key, joined(iv, explicit).into()))
    }
}

/// RFC 5246, section 6.2.3.3: the end of the nonce may travel before the ciphertext.
struct Tls12Key {
    key: Key,
    explicit_len: usize,
}

impl MessageEncrypter for Tls12Key {
    fn encrypt(
        &mut self,
        plain: OutboundPlainMessage<'_>,
        sequence: u64,
    ) -> Result<OutboundOpaqueMessage, Error> {
        let len = plain.payload.len();
        let nonce = Nonce::new(&self.key.iv, sequence);
        let mut body = PrefixedPayload::with_capacity(self.encrypted_payload_len(len));
        body.extend_from_slice(&nonce.0[NONCE_LEN - self.explicit_len..]);
        body.extend_from_chunks(&plain.payload);
        let header = make_tls12_aad(sequence, plain.typ, plain.version, len);
        let tag = (self.key).seal(nonce, &header, &mut body.as_mut()[self.explicit_len..]);
        body.extend_from_slice(&tag);
        Ok(OutboundOpaqueMessage::new(plain.typ, plain.version, body))
    }

    fn encrypted_payload_len(&self, len: usize) -> usize {
        self.explicit_len + len + TAG_LEN
    }
}

impl MessageDecrypter for Tls12Key {
    fn decrypt<'a>(
        &mut self,
        mut record: InboundOpaqueMessage<'a>,
        sequence: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let start = self.explicit_len;
        let len = record.payload.len().checked_sub(start + TAG_LEN);
        let len = len.ok_or(Error::DecryptError)?;
        let header = make_tls12_aad(sequence, record.typ, record.version, len);
        let (explicit, sealed) = record.payload.split_at_mut(start);
        let mut nonce = Nonce::new(&self.key.iv, sequence);
        nonce.0[NONCE_LEN - start..].copy_from_slice(explicit);
        match self.key.open(nonce, &header, sealed)? {
            ..=MAX_PLAINTEXT_LEN => Ok(record.into_plain_message_range(start..start + len)),
            _ => Err(Error::PeerSentOversizedRecord),
        }
    }
}

fn joined(fixed: &[u8], explicit: &[u8]) -> [u8; NONCE_LEN] {
    let mut nonce = [0; NONCE_LEN];
    let (start, end) = nonce.split_at_mut(fixed.len());
    start.copy_from_slice(fixed);
    end.copy_from_slice(explicit);
    nonce
}

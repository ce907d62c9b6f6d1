//! Names that other libraries use for what neither engine has. They are no slips of the keys, so
//! they get no suggestion. Every function takes a normalised name.

pub(super) fn never(_: &str) -> bool {
    false
}

pub(super) fn version(name: &str) -> bool {
    starts_with_any(name, "ssl dtls")
}

pub(super) fn group(name: &str) -> bool {
    let others = "x448 curve448 mlkem512 kyber x25519kyber p256kyber secp256r1kyber curvesm2 modp";
    curve(name) || starts_with_any(name, others)
}

pub(super) fn key_type(name: &str) -> bool {
    curve(name) || starts_with_any(name, OTHER_SIGNATURES)
}

pub(super) fn scheme(name: &str) -> bool {
    let others = "ecdsabrainpoolp384 ecdsabrainpoolp512 rsapkcs1md5 rsa+md5";
    starts_with_any(name, OTHER_SIGNATURES) || starts_with_any(name, others)
}

/// Whether it is built as IANA and OpenSSL build the names of suites: a key exchange, which
/// OpenSSL leaves out for RSA, then a cipher, then a MAC or hash.
pub(super) fn suite(name: &str) -> bool {
    const PARTS: [&str; 7] = [
        "tls13 tls ssl exp",
        "ecdhe ecdh aecdh dhe edh adh dh rsa srpsha srp",
        "ecdsa rsa dss psk anon",
        "with",
        "aes128 aes256 camellia128 camellia256 aria128 aria256 chacha20poly1305 3desede des seed \
         idea rc4128 rc4 sm4 null",
        "gcm cbc3 cbc ccm8 ccm",
        "sha256 sha384 sha md5 sm3",
    ];
    let mut rest = name;
    let [.., cipher, mode, hash] = PARTS.map(|words| {
        let word = words.split(' ').find(|word| rest.starts_with(word))?;
        rest = &rest[word.len()..];
        Some(word)
    });
    let needs_no_hash = cipher == Some("chacha20poly1305") || matches!(mode, Some("ccm" | "ccm8"));
    rest.is_empty() && cipher.is_some() && (hash.is_some() || needs_no_hash)
}

const OTHER_SIGNATURES: &str = "ed448 slhdsa sphincs falcon fndsa dilithium sm2 gost";

fn curve(name: &str) -> bool {
    let others = "brainpoolp384r1 brainpoolp512r1 secp160k1 secp160r2 secp192k1 secp224k1 \
                  sect163r1 sect193r2 sect239k1";
    starts_with_any(name, others)
}

fn starts_with_any(name: &str, words: &str) -> bool {
    words.split(' ').any(|word| name.starts_with(word))
}

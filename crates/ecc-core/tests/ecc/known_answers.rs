//! RFC 6979, appendix A. The signature fixes the nonce, and so every step of its derivation.

use ecc_core::*;
use num_bigint::BigUint;

use crate::bytes;

fn check(curve: Curve, x: &str, hash: &dyn Hash, message: &str, r: &str, s: &str) {
    let key = SecretKey::from_bytes(curve, &bytes(x)).unwrap();
    let signature = key.sign_deterministic(hash, message.as_bytes()).unwrap();
    let fixed = signature.to_fixed();
    let ours: Vec<_> = fixed
        .chunks(curve.scalar_len())
        .map(BigUint::from_bytes_be)
        .collect();
    assert_eq!(
        ours,
        [r, s].map(|part| BigUint::from_bytes_be(&bytes(part))),
        "{curve} {:?}",
        hash.algorithm()
    );
    assert_eq!(
        key.public_key()
            .verify(hash, message.as_bytes(), &signature),
        Ok(())
    );
}

#[test]
fn p192() {
    let x = "6FAB034934E4C0FC9AE67F5B5659A9D7D1FEFD187EE09FD4";
    let r = "98C6BD12B23EAF5E2A2045132086BE3EB8EBD62ABF6698FF";
    let s = "57A22B07DEA9530F8DE9471B1DC6624472E8E2844BC25B64";
    check(Curve::Secp192r1, x, SHA1, "sample", r, s);
}

#[test]
fn p224() {
    let x = "F220266E1105BFE3083E03EC7A3A654651F45E37167E88600BF257C1";
    let r = "1CDFE6662DDE1E4A1EC4CDEDF6A1F5A2FB7FBD9145C12113E6ABFD3E";
    let s = "A6694FD7718A21053F225D3F46197CA699D45006C06F871808F43EBC";
    check(Curve::Secp224r1, x, SHA224, "sample", r, s);
}

#[test]
fn p256() {
    let x = "C9AFA9D845BA75166B5C215767B1D6934E50C3DB36E89B127B8A622B120F6721";
    for (hash, message, r, s) in [
        (
            SHA1,
            "sample",
            "61340C88C3AAEBEB4F6D667F672CA9759A6CCAA9FA8811313039EE4A35471D32",
            "6D7F147DAC089441BB2E2FE8F7A3FA264B9C475098FDCF6E00D7C996E1B8B7EB",
        ),
        (
            SHA256,
            "sample",
            "EFD48B2AACB6A8FD1140DD9CD45E81D69D2C877B56AAF991C34D0EA84EAF3716",
            "F7CB1C942D657C41D436C7A1B6E29F65F3E900DBB9AFF4064DC4AB2F843ACDA8",
        ),
        (
            SHA256,
            "test",
            "F1ABB023518351CD71D881567B1EA663ED3EFCF6C5132B354F28D3B0B7D38367",
            "019F4113742A2B14BD25926B49C649155F267E60D3814B4C0CC84250E46F0083",
        ),
        (
            SHA512,
            "sample",
            "8496A60B5E9B47C825488827E0495B0E3FA109EC4568FD3F8D1097678EB97F00",
            "2362AB1ADBE2B8ADF9CB9EDAB740EA6049C028114F2460F96554F61FAE3302FE",
        ),
    ] {
        check(Curve::P256, x, hash, message, r, s);
    }
}

#[test]
fn p384() {
    let x = "6B9D3DAD2E1B8C1C05B19875B6659F4DE23C3B667BF297BA9AA47740787137D8
             96D5724E4C70A825F872C9EA60D2EDF5";
    let r = "94EDBB92A5ECB8AAD4736E56C691916B3F88140666CE9FA73D64C4EA95AD133C
             81A648152E44ACF96E36DD1E80FABE46";
    let s = "99EF4AEB15F178CEA1FE40DB2603138F130E740A19624526203B6351D0A3A94F
             A329C145786E679E7B82C71A38628AC8";
    check(Curve::P384, x, SHA384, "sample", r, s);
}

#[test]
fn p521() {
    let x = "0FAD06DAA62BA3B25D2FB40133DA757205DE67F5BB0018FEE8C86E1B68C7E75C
             AA896EB32F1F47C70855836A6D16FCC1466F6D8FBEC67DB89EC0C08B0E996B83538";
    let r = "0C328FAFCBD79DD77850370C46325D987CB525569FB63C5D3BC53950E6D4C5F1
             74E25A1EE9017B5D450606ADD152B534931D7D4E8455CC91F9B15BF05EC36E377FA";
    let s = "0617CCE7CF5064806C467F678D3B4080D6F1CC50AF26CA209417308281B68AF2
             82623EAA63E5B5C0723D8B8C37FF0777B1A20F8CCB1DCCC43997F1EE0E44DA4A67A";
    check(Curve::P521, x, SHA512, "sample", r, s);
}

/// The RFC's worked example, in which two candidates for the nonce are rejected.
#[test]
fn k163() {
    let x = "09A4D6792295A7F730FC3F2B49CBC0F62E862272F";
    let r = "113A63990598A3828C407C0F4D2438D990DF99A7F";
    let s = "1313A2E03F5412DDB296A22E2C455335545672D9F";
    check(Curve::Sect163k1, x, SHA256, "sample", r, s);
}

#[test]
fn k283() {
    let x = "06A0777356E87B89BA1ED3A3D845357BE332173C8F7A65BDC7DB4FAB3C4CC79ACC8194E";
    let r = "1B66D1E33FBDB6E107A69B610995C93C744CEBAEAF623CB42737C27D60188BD1D045A68";
    let s = "02E45B62C9C258643532FD536594B46C63B063946494F95DAFF8759FD552502324295C5";
    check(Curve::Sect283k1, x, SHA1, "sample", r, s);
}

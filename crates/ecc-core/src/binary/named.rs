//! The binary curves of SEC 2.

use limbs::gf2m::Field;
use limbs::modulus::Modulus;
use limbs::words::from_hex;

use super::BinaryCurve;
use crate::Curve;
use crate::group::Point;

/// `None` for a prime curve.
pub(super) fn curve(curve: Curve) -> Option<&'static BinaryCurve> {
    Some(match curve {
        Curve::Sect163k1 => &SECT163K1,
        Curve::Sect163r2 => &SECT163R2,
        Curve::Sect193r1 => &SECT193R1,
        Curve::Sect233k1 => &SECT233K1,
        Curve::Sect233r1 => &SECT233R1,
        Curve::Sect283k1 => &SECT283K1,
        Curve::Sect283r1 => &SECT283R1,
        Curve::Sect409k1 => &SECT409K1,
        Curve::Sect409r1 => &SECT409R1,
        Curve::Sect571k1 => &SECT571K1,
        Curve::Sect571r1 => &SECT571R1,
        _ => return None,
    })
}

struct Constants {
    polynomial: &'static [usize],
    a: &'static str,
    b: &'static str,
    x: &'static str,
    y: &'static str,
    order: &'static str,
    cofactor: u64,
}

const fn build(constants: Constants) -> BinaryCurve {
    BinaryCurve {
        field: Field::named(constants.polynomial),
        a: from_hex(constants.a),
        b: from_hex(constants.b),
        generator: Point {
            x: from_hex(constants.x),
            y: from_hex(constants.y),
        },
        order: Modulus::new(
            from_hex(constants.order),
            constants.polynomial[0].div_ceil(64),
        ),
        cofactor: constants.cofactor,
    }
}

static SECT163K1: BinaryCurve = build(Constants {
    polynomial: &[163, 7, 6, 3, 0],
    a: "1",
    b: "1",
    x: "2fe13c053 7bbc11acaa07d793 de4e6d5e5c94eee8",
    y: "289070fb0 5d38ff58321f2e80 0536d538ccdaa3d9",
    order: "400000000 0000000000020108 a2e0cc0d99f8a5ef",
    cofactor: 2,
});

static SECT163R2: BinaryCurve = build(Constants {
    polynomial: &[163, 7, 6, 3, 0],
    a: "1",
    b: "20a601907 b8c953ca1481eb10 512f78744a3205fd",
    x: "3f0eba162 86a2d57ea0991168 d4994637e8343e36",
    y: "d51fbc6c 71a0094fa2cdd545 b11c5c0c797324f1",
    order: "400000000 00000000000292fe 77e70c12a4234c33",
    cofactor: 2,
});

static SECT193R1: BinaryCurve = build(Constants {
    polynomial: &[193, 15, 0],
    a: "17858feb7a989751 69e171f77b4087de 098ac8a911df7b01",
    b: "fdfb49bfe6c3a89f acadaa7a1e5bbc7c c1c2e5d831478814",
    x: "1 f481bc5f0ff84a74 ad6cdf6fdef4bf61 79625372d8c0c5e1",
    y: "25e399f2903712cc f3ea9e3a1ad17fb0 b3201b6af7ce1b05",
    order: "1 0000000000000000 00000000c7f34a77 8f443acc920eba49",
    cofactor: 2,
});

static SECT233K1: BinaryCurve = build(Constants {
    polynomial: &[233, 74, 0],
    a: "0",
    b: "1",
    x: "17232ba853a 7e731af129f22ff4 149563a419c26bf5 0a4c9d6eefad6126",
    y: "1db537dece8 19b7f70f555a67c4 27a8cd9bf18aeb9b 56e0c11056fae6a3",
    order: "8000000000 0000000000000000 00069d5bb915bcd4 6efb1ad5f173abdf",
    cofactor: 4,
});

static SECT233R1: BinaryCurve = build(Constants {
    polynomial: &[233, 74, 0],
    a: "1",
    b: "66647ede6c 332c7f8c0923bb58 213b333b20e9ce42 81fe115f7d8f90ad",
    x: "fac9dfcbac 8313bb2139f1bb75 5fef65bc391f8b36 f8f8eb7371fd558b",
    y: "1006a08a419 03350678e58528be bf8a0beff867a7ca 36716f7e01f81052",
    order: "10000000000 0000000000000000 0013e974e72f8a69 22031d2603cfe0d7",
    cofactor: 2,
});

static SECT283K1: BinaryCurve = build(Constants {
    polynomial: &[283, 12, 7, 5, 0],
    a: "0",
    b: "1",
    x: "503213f 78ca44883f1a3b81 62f188e553cd265f 23c1567a16876913
        b0c2ac2458492836",
    y: "1ccda38 0f1c9e318d90f95d 07e5426fe87e45c0 e8184698e4596236
        4e34116177dd2259",
    order: "1ffffff ffffffffffffffff ffffffffffffe9ae 2ed07577265dff7f
            94451e061e163c61",
    cofactor: 4,
});

static SECT283R1: BinaryCurve = build(Constants {
    polynomial: &[283, 12, 7, 5, 0],
    a: "1",
    b: "27b680a c8b8596da5a4af8a 19a0303fca97fd76 45309fa2a581485a
        f6263e313b79a2f5",
    x: "5f93925 8db7dd90e1934f8c 70b0dfec2eed25b8 557eac9c80e2e198
        f8cdbecd86b12053",
    y: "3676854 fe24141cb98fe6d4 b20d02b4516ff702 350eddb0826779c8
        13f0df45be8112f4",
    order: "3ffffff ffffffffffffffff ffffffffffffef90 399660fc938a9016
            5b042a7cefadb307",
    cofactor: 2,
});

static SECT409K1: BinaryCurve = build(Constants {
    polynomial: &[409, 87, 0],
    a: "0",
    b: "1",
    x: "60f05f 658f49c1ad3ab189 0f7184210efd0987 e307c84c27accfb8
        f9f67cc2c460189e b5aaaa62ee222eb1 b35540cfe9023746",
    y: "1e36905 0b7c4e42acba1dac bf04299c3460782f 918ea427e6325165
        e9ea10e3da5f6c42 e9c55215aa9ca27a 5863ec48d8e0286b",
    order: "7fffff ffffffffffffffff ffffffffffffffff fffffffffffffe5f
            83b2d4ea20400ec4 557d5ed3e3e7ca5b 4b5c83b8e01e5fcf",
    cofactor: 4,
});

static SECT409R1: BinaryCurve = build(Constants {
    polynomial: &[409, 87, 0],
    a: "1",
    b: "21a5c2 c8ee9feb5c4b9a75 3b7b476b7fd6422e f1f3dd674761fa99
        d6ac27c8a9a197b2 72822f6cd57a55aa 4f50ae317b13545f",
    x: "15d4860 d088ddb3496b0c60 64756260441cde4a f1771d4db01ffe5b
        34e59703dc255a86 8a1180515603aeab 60794e54bb7996a7",
    y: "61b1cf ab6be5f32bbfa783 24ed106a7636b9c5 a7bd198d0158aa4f
        5488d08f38514f1f df4b4f40d2181b36 81c364ba0273c706",
    order: "1000000 0000000000000000 0000000000000000 00000000000001e2
            aad6a612f33307be 5fa47c3c9e052f83 8164cd37d9a21173",
    cofactor: 2,
});

static SECT571K1: BinaryCurve = build(Constants {
    polynomial: &[571, 10, 5, 2, 0],
    a: "0",
    b: "1",
    x: "26eb7a859923fbc 82189631f8103fe4 ac9ca2970012d5d4
        6024804801841ca4 4370958493b205e6 47da304db4ceb08c
        bbd1ba39494776fb 988b47174dca88c7 e2945283a01c8972",
    y: "349dc807f4fbf37 4f4aeade3bca9531 4dd58cec9f307a54
        ffc61efc006d8a2c 9d4979c0ac44aea7 4fbebbb9f772aedc
        b620b01a7ba7af1b 320430c8591984f6 01cd4c143ef1c7a3",
    order: "200000000000000 0000000000000000 0000000000000000
            0000000000000000 00000000131850e1 f19a63e4b391a8db
            917f4138b630d84b e5d639381e91deb4 5cfe778f637c1001",
    cofactor: 4,
});

static SECT571R1: BinaryCurve = build(Constants {
    polynomial: &[571, 10, 5, 2, 0],
    a: "1",
    b: "2f40e7e2221f295 de297117b7f3d62f 5c6a97ffcb8ceff1
        cd6ba8ce4a9a18ad 84ffabbd8efa5933 2be7ad6756a66e29
        4afd185a78ff12aa 520e4de739baca0c 7ffeff7f2955727a",
    x: "303001d34b85629 6c16c0d40d3cd775 0a93d1d2955fa80a
        a5f40fc8db7b2abd bde53950f4c0d293 cdd711a35b67fb14
        99ae60038614f139 4abfa3b4c850d927 e1e7769c8eec2d19",
    y: "37bf27342da639b 6dccfffeb73d69d7 8c6c27a6009cbbca
        1980f8533921e8a6 84423e43bab08a57 6291af8f461bb2a8
        b3531d2f0485c19b 16e2f1516e23dd3c 1a4827af1b8ac15b",
    order: "3ffffffffffffff ffffffffffffffff ffffffffffffffff
            ffffffffffffffff ffffffffe661ce18 ff55987308059b18
            6823851ec7dd9ca1 161de93d5174d66e 8382e9bb2fe84e47",
    cofactor: 2,
});

//! The multiples of Ed25519's base point. `limbs::curve25519::table` describes the layout.

use std::iter::successors;

use num_bigint::BigUint;

use crate::Generated;

const ROWS: usize = 51;
const ROW_LEN: usize = 16;
const ODD_MULTIPLES: usize = 64;

// RFC 8032, section 5.1.
const BASE_X: &str =
    "15112221349535400772501151409588531511454012693041857206046113283949847762202";
const ORDER_LESS_2_POW_252: &str = "27742317777372353535851937790883648493";

pub(crate) fn files() -> Vec<Generated> {
    let curve = Edwards::new();
    let number = |digits: &str| digits.parse::<BigUint>().expect("a decimal constant");
    let base = [number(BASE_X), curve.divide(4u8.into(), 5u8.into())];
    let order = (BigUint::from(1u8) << 252) + number(ORDER_LESS_2_POW_252);
    let half_base = curve.multiply(&((order + 1u8) / 2u8), &base);
    let start = curve.multiply(&((BigUint::from(1u8) << 255) - 1u8), &half_base);

    let next_row = |first: &Point| Some(curve.multiply(&(2 * ROW_LEN).into(), first));
    let rows = successors(Some(half_base), next_row).take(ROWS);
    let points = rows
        .flat_map(|first| curve.odd_multiples(first, ROW_LEN))
        .chain(curve.odd_multiples(base, ODD_MULTIPLES));
    let numbers = points.flat_map(|point| curve.entry(&point)).chain(start);
    let content = numbers.flat_map(|number| {
        let mut bytes = number.to_bytes_le();
        bytes.resize(32, 0);
        bytes
    });
    vec![Generated {
        path: "crates/limbs/src/curve25519/table.bin".into(),
        content: content.collect(),
    }]
}

type Point = [BigUint; 2];

/// The curve -x² + y² = 1 + d·x²·y² modulo p.
struct Edwards {
    p: BigUint,
    d: BigUint,
}

impl Edwards {
    fn new() -> Self {
        let mut curve = Self {
            p: (BigUint::from(1u8) << 255) - 19u8,
            d: BigUint::ZERO,
        };
        curve.d = &curve.p - curve.divide(121_665u32.into(), 121_666u32.into());
        curve
    }

    fn entry(&self, [x, y]: &Point) -> [BigUint; 3] {
        [
            self.divide(y + &self.p - x, 2u8.into()),
            self.divide(y + x, 2u8.into()),
            &self.d * x * y % &self.p,
        ]
    }

    fn odd_multiples(&self, point: Point, count: usize) -> impl Iterator<Item = Point> {
        let twice = self.add(&point, &point);
        successors(Some(point), move |last| Some(self.add(last, &twice))).take(count)
    }

    fn multiply(&self, scalar: &BigUint, point: &Point) -> Point {
        let mut sum = point.clone();
        for bit in (0..scalar.bits() - 1).rev() {
            sum = self.add(&sum, &sum);
            if scalar.bit(bit) {
                sum = self.add(&sum, point);
            }
        }
        sum
    }

    fn add(&self, [x1, y1]: &Point, [x2, y2]: &Point) -> Point {
        let t = &self.d * x1 * x2 * y1 * y2 % &self.p;
        [
            self.divide(x1 * y2 + x2 * y1, &t + 1u8),
            self.divide(y1 * y2 + x1 * x2, &self.p + 1u8 - t),
        ]
    }

    fn divide(&self, numerator: BigUint, denominator: BigUint) -> BigUint {
        numerator
            * denominator
                .modinv(&self.p)
                .expect("the addition law is complete")
            % &self.p
    }
}

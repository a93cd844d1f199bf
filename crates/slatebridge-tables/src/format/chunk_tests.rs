use std::sync::Arc;

use fastrand::Rng;

use super::tests::damage;
use super::{Packer, chunk};
use crate::coded::Coded;
use crate::{Column, Interpretation, Shape, Values};

const ROWS: usize = 8192;

fn fixed<const N: usize>(
    order: Interpretation,
    values: impl Iterator<Item = [u8; N]>,
) -> (Shape, Column) {
    let (width, bytes) = (N as u8, Vec::from_iter(values).into_flattened());
    let column = Column::new(bytes.len() / N, None, Values::Fixed { width, bytes });
    (Shape::Fixed { width, order }, column.unwrap())
}

fn strings(values: impl Iterator<Item = String>) -> (Shape, Column) {
    let (mut offsets, mut bytes) = (vec![0], Vec::new());
    for value in values {
        bytes.extend(value.bytes());
        offsets.push(bytes.len() as u32);
    }
    (Shape::Bytes, Column::new(offsets.len() - 1, None, Values::Bytes { offsets, bytes }).unwrap())
}

/// Columns of each encoding, with the bytes that one of their values may take.
fn samples(rows: usize, rng: &mut Rng) -> Vec<((Shape, Column), f64)> {
    use Interpretation::{Float, Opaque, Signed, Unsigned};
    let all = || 0..rows as i64;
    let odd = [f64::NAN, -f64::NAN, f64::INFINITY, -0.0, f64::MIN_POSITIVE, f64::MIN];
    let price = |rng: &mut Rng| f64::from(rng.u16(..)) * 0.01;
    let (item, items) = strings(all().map(|n| format!("tag {}", n % 3)));
    let offsets = (0..=rows as u32).collect();
    let list = Column::new(rows, None, Values::List { offsets, items: Box::new(items) }).unwrap();
    let pair = Column::new(rows, None, Values::Struct(vec![list.clone(), list])).unwrap();
    vec![
        (fixed(Signed, all().map(|n| (n * 1_000_000 - 77).to_le_bytes())), 0.02),
        (fixed(Signed, all().map(|_| (rng.i64(-8..8) * 100).to_le_bytes())), 0.55),
        (fixed(Signed, all().map(|_| rng.i64(..).to_le_bytes())), 8.02),
        (fixed(Signed, all().map(|_| i128::from(rng.i8(..)).to_le_bytes())), 1.02),
        (fixed(Unsigned, all().map(|_| (u128::MAX - u128::from(rng.u8(..))).to_le_bytes())), 1.02),
        (fixed(Opaque, all().map(|_| rng.u128(..).to_le_bytes())), 16.02),
        (fixed(Float, all().map(|_| price(rng).to_le_bytes())), 2.3),
        (fixed(Float, all().map(|_| (price(rng) as f32).to_le_bytes())), 2.3),
        (fixed(Float, all().map(|n| odd.get(n as usize % 999).unwrap_or(&2.5).to_le_bytes())), 0.2),
        (fixed(Float, all().map(|_| rng.f64().to_le_bytes())), 7.1),
        (
            strings(all().map(|_| ["", "AIR", "MAIL", &"long ".repeat(9)][rng.usize(..4)].into())),
            0.4,
        ),
        (strings(all().map(|_| format!("{:032x}", rng.u128(..)))), 17.5),
        ((Shape::Struct(vec![Shape::List(Box::new(item)); 2]), pair), 0.05),
    ]
}

fn encoded(shape: &Shape, column: &Column) -> Vec<u8> {
    let coded = Coded::of(&Arc::new(column.clone()), shape);
    chunk::encode(&mut Packer::default(), &coded, shape).unwrap()
}

#[test]
fn columns_take_about_the_room_that_their_values_need() {
    for (at, ((shape, column), most)) in samples(ROWS, &mut Rng::with_seed(1)).iter().enumerate() {
        let each = encoded(shape, column).len() as f64 / ROWS as f64;
        assert!(each <= *most, "sample {at} takes {each} bytes a value");
    }
}

#[test]
fn every_column_comes_back_bit_for_bit_whole_or_in_part() {
    let rng = &mut Rng::with_seed(2);
    for rows in [1, 2, 63, 64, 65, 1000, ROWS] {
        for ((shape, full), _) in samples(rows, rng) {
            let masks = [u64::MAX, rng.u64(..), 0].map(|word| Some(vec![word; rows.div_ceil(64)]));
            for column in masks.map(|mask| full.clone().with_validity(mask).unwrap()) {
                let bytes = encoded(&shape, &column);
                let coded = chunk::decode(&bytes, column.weight()).unwrap();
                assert_eq!(*coded.take(None).unwrap(), column);
                let some = Vec::from_iter((0..rows as u32).filter(|_| rng.bool()));
                let runs = some.iter().map(|&row| (&column, row as usize..row as usize + 1));
                assert_eq!(
                    *coded.take(Some(&some)).unwrap(),
                    Column::gather(&shape, runs).unwrap()
                );
                assert!(chunk::decode(&bytes, column.weight() - 1).is_err());
            }
        }
    }
}

#[test]
fn a_forged_chunk_is_an_error_or_a_column_within_its_limit() {
    let (rng, mut accepted) = (&mut Rng::with_seed(3), 0);
    for ((shape, column), _) in samples(40, rng) {
        let good = encoded(&shape, &column);
        for _ in 0..3000 {
            if let Ok(coded) = chunk::decode(&damage(&good, rng), 4096) {
                assert!(coded.take(None).unwrap().weight() <= 4096);
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000, "only {accepted} forgeries got past decoding");
}

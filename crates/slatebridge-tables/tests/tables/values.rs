//! Values one at a time, for models to hold.

use fastrand::Rng;
use slatebridge_tables::{Column, Order, Shape, Values};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Scalar(Vec<u8>),
    /// A list's items or a struct's fields.
    Nested(Vec<Value>),
}

impl Value {
    pub fn scalar(&self) -> Option<&[u8]> {
        if let Self::Scalar(bytes) = self { Some(bytes) } else { None }
    }

    fn parts(&self) -> &[Value] {
        if let Self::Nested(parts) = self { parts } else { &[] }
    }
}

pub fn random_shape(depth: u8, rng: &mut Rng) -> Shape {
    match rng.u8(..if depth == 0 { 6 } else { 8 }) {
        0..3 => Shape::Fixed {
            width: 1 << rng.u8(..5),
            order: rng.choice([Order::Signed, Order::Unsigned, Order::Opaque]).unwrap(),
        },
        3 => Shape::Fixed { width: 4 << rng.u8(..2), order: Order::Float },
        4 | 5 => Shape::Bytes,
        6 => Shape::List(Box::new(random_shape(depth - 1, rng))),
        _ => Shape::Struct((0..rng.u8(1..4)).map(|_| random_shape(depth - 1, rng)).collect()),
    }
}

/// Favours the edges: signs, NaNs, and strings that agree for longer than their bounds.
pub fn random_value(shape: &Shape, rng: &mut Rng) -> Value {
    let edgy = |len, rng: &mut Rng| -> Vec<u8> {
        (0..len).map(|_| rng.choice([0, 0, 1, 0x7f, 0x80, 0xff, 0xff]).unwrap()).collect()
    };
    match shape {
        _ if rng.u8(..5) == 0 => Value::Null,
        Shape::Fixed { width, .. } => Value::Scalar(edgy(*width, rng)),
        Shape::Bytes => {
            let prefix = edgy(1, rng).repeat(rng.choice([0, 0, 39, 45]).unwrap());
            Value::Scalar([prefix, edgy(rng.u8(..4), rng)].concat())
        }
        Shape::List(item) => {
            Value::Nested((0..rng.u8(..4)).map(|_| random_value(item, rng)).collect())
        }
        Shape::Struct(fields) => {
            Value::Nested(fields.iter().map(|f| random_value(f, rng)).collect())
        }
    }
}

pub fn to_column(shape: &Shape, rows: &[&Value]) -> Column {
    let mut validity = vec![0; rows.len().div_ceil(64)];
    for (row, value) in rows.iter().enumerate() {
        validity[row / 64] |= u64::from(**value != Value::Null) << (row % 64);
    }
    let offsets = |len: fn(&Value) -> usize| {
        let mut offsets = vec![0];
        rows.iter().for_each(|value| offsets.push(offsets[offsets.len() - 1] + len(value) as u32));
        offsets
    };
    let scalars =
        |null: &[u8]| rows.iter().flat_map(|v| v.scalar().unwrap_or(null)).copied().collect();
    let values = match shape {
        Shape::Fixed { width, .. } => {
            Values::Fixed { width: *width, bytes: scalars(&vec![0xAA; usize::from(*width)]) }
        }
        Shape::Bytes => Values::Bytes {
            offsets: offsets(|v| v.scalar().map_or(0, <[u8]>::len)),
            bytes: scalars(&[]),
        },
        Shape::List(item) => Values::List {
            offsets: offsets(|value| value.parts().len()),
            items: Box::new(to_column(item, &Vec::from_iter(rows.iter().flat_map(|v| v.parts())))),
        },
        Shape::Struct(fields) => {
            let field = |(at, shape)| {
                let values = rows.iter().map(|v| v.parts().get(at).unwrap_or(&Value::Null));
                to_column(shape, &Vec::from_iter(values))
            };
            Values::Struct(fields.iter().enumerate().map(field).collect())
        }
    };
    Column::new(rows.len(), Some(validity), values).unwrap()
}

pub fn from_column(column: &Column, row: usize) -> Value {
    match column.values() {
        _ if !column.is_valid(row) => Value::Null,
        Values::List { offsets, items } => {
            let rows = offsets[row] as usize..offsets[row + 1] as usize;
            Value::Nested(rows.map(|item| from_column(items, item)).collect())
        }
        Values::Struct(fields) => {
            Value::Nested(fields.iter().map(|f| from_column(f, row)).collect())
        }
        _ => Value::Scalar(column.get(row).unwrap().into()),
    }
}

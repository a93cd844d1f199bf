//! The stored form of one column of one segment: light encodings, and zstd over their bytes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::blocks::{Block, Numbers, Packer, Planes, Unpacker};
use super::decimals::Decimals;
use crate::coded::{Coded, Codes, Dictionary, Integers, Nullable};
use crate::column::{Column, Shape, Values, deeper};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Node {
    len: u32,
    /// The words of the mask, little-endian.
    validity: Option<Block>,
    body: Body,
}

#[derive(Serialize, Deserialize)]
enum Body {
    Fixed(Planes),
    Integers { width: u8, base: u128, step: u64, codes: Numbers },
    Decimals { width: u8, exponent: u8, base: i64, digits: Numbers, errors: Numbers },
    Bytes { lengths: Numbers, bytes: Block },
    Dictionary(#[serde(deserialize_with = "deeper")] Box<Node>, Numbers),
    List(Numbers, #[serde(deserialize_with = "deeper")] Box<Node>),
    Struct(#[serde(deserialize_with = "deeper")] Vec<Node>),
}

/// `coded` must have the given shape.
pub(crate) fn encode(packer: &mut Packer, coded: &Coded, shape: &Shape) -> Result<Vec<u8>> {
    postcard::to_allocvec(&node(packer, coded, shape)?)
        .map_err(|error| Error::invalid(format!("cannot encode a column: {error}")))
}

/// Refuses a column that would take more than `weight` bytes.
pub(crate) fn decode(bytes: &[u8], weight: usize) -> Result<Coded> {
    coded(&mut Unpacker::new(weight), super::parse(bytes)?)
}

fn node(packer: &mut Packer, coded: &Coded, shape: &Shape) -> Result<Node> {
    let body = match coded {
        Coded::Plain(column) => return plain(packer, column, shape),
        Coded::Integers(integers) => {
            let Integers { width, base, step, ref codes } = integers.values;
            Body::Integers { width, base, step, codes: packer.numbers(codes.map(None, |c| c))? }
        }
        Coded::Dictionary(strings) => {
            let Dictionary { entries, codes } = &strings.values;
            let entries = Box::new(plain(packer, entries, shape)?);
            Body::Dictionary(entries, packer.numbers(codes.map(None, |code| code))?)
        }
    };
    Ok(Node { len: coded.len() as u32, validity: mask(packer, coded.validity())?, body })
}

fn plain(packer: &mut Packer, column: &Column, shape: &Shape) -> Result<Node> {
    let lengths = |offsets: &[u32]| offsets.windows(2).map(|w| u64::from(w[1] - w[0])).collect();
    let child = |packer: &mut Packer, column: &Column, shape: &Shape| match shape.is_nested() {
        true => plain(packer, column, shape),
        false => node(packer, &Coded::of(&Arc::new(column.clone()), shape), shape),
    };
    let body = match (column.values(), shape) {
        (&Values::Fixed { width, ref bytes }, _) => match Decimals::of(width, bytes) {
            Some(Decimals { exponent, base, digits, errors, .. }) => {
                let (digits, errors) = (packer.numbers(digits)?, packer.numbers(errors)?);
                Body::Decimals { width, exponent, base, digits, errors }
            }
            None => Body::Fixed(packer.planes(bytes, width.into())?),
        },
        (Values::Bytes { offsets, bytes }, _) => {
            Body::Bytes { lengths: packer.numbers(lengths(offsets))?, bytes: packer.block(bytes)? }
        }
        (Values::List { offsets, items }, Shape::List(shape)) => {
            Body::List(packer.numbers(lengths(offsets))?, Box::new(child(packer, items, shape)?))
        }
        (Values::Struct(fields), Shape::Struct(shapes)) => {
            let fields =
                fields.iter().zip(shapes).map(|(field, shape)| child(packer, field, shape));
            Body::Struct(fields.collect::<Result<_>>()?)
        }
        _ => return Err(Error::invalid("a column does not have its table's shape")),
    };
    Ok(Node { len: column.len() as u32, validity: mask(packer, column.validity())?, body })
}

fn mask(packer: &mut Packer, words: Option<&[u64]>) -> Result<Option<Block>> {
    let bytes = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    words.map(|words| packer.block(&bytes(words))).transpose()
}

fn coded(unpacker: &mut Unpacker, Node { len, validity, body }: Node) -> Result<Coded> {
    let len = len as usize;
    let unsound = || Error::invalid("its parts do not fit together");
    unpacker.charge(match &body {
        Body::Fixed(planes) => len.saturating_mul(planes.width()),
        Body::Integers { width, .. } | Body::Decimals { width, .. } => {
            len.saturating_mul((*width).max(1).into())
        }
        Body::Bytes { .. } | Body::List(..) => len.saturating_mul(4),
        Body::Dictionary(..) | Body::Struct(_) => 0,
    })?;
    unpacker.check_rows(len)?;
    let validity = match validity {
        Some(mask) => {
            let bytes = unpacker.block(mask, 8 * len.div_ceil(64))?;
            Some(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
        }
        None => None,
    };
    let offsets = |lengths: Vec<u64>| {
        let mut end = Some(0_u32);
        let ends = lengths.into_iter().map(|length| {
            end = end?.checked_add(length.try_into().ok()?);
            end
        });
        [Some(0)].into_iter().chain(ends).collect::<Option<Vec<_>>>().ok_or_else(unsound)
    };
    let column = |unpacker: &mut Unpacker, node| -> Result<Column> {
        Ok(Arc::unwrap_or_clone(coded(unpacker, node)?.take(None)?))
    };
    let values = match body {
        Body::Integers { width: width @ (1 | 2 | 4 | 8 | 16), base, step: step @ 1.., codes } => {
            let codes = Codes::of(unpacker.numbers(codes, len)?);
            let values = Integers { width, base, step, codes };
            return Ok(Coded::Integers(Arc::new(Nullable { validity, values })));
        }
        Body::Dictionary(entries, codes) if matches!(entries.body, Body::Bytes { .. }) => {
            let (entries, codes) =
                (column(&mut unpacker.fork(), *entries)?, unpacker.numbers(codes, len)?);
            let weight = |&code: &u64| Some(4 + entries.get(code.try_into().ok()?)?.len());
            unpacker.charge(codes.iter().map(weight).sum::<Option<_>>().ok_or_else(unsound)?)?;
            let values = Dictionary { entries, codes: Codes::of(codes) };
            return Ok(Coded::Dictionary(Arc::new(Nullable { validity, values })));
        }
        Body::Integers { .. } | Body::Dictionary(..) => return Err(unsound()),
        Body::Fixed(planes) => {
            let width = planes.width().try_into().map_err(|_| unsound())?;
            Values::Fixed { width, bytes: unpacker.planes(planes, len)? }
        }
        Body::Decimals { width, exponent, base, digits, errors } => {
            let (digits, errors) = (unpacker.numbers(digits, len)?, unpacker.numbers(errors, len)?);
            let bytes = Decimals { width, exponent, base, digits, errors }.bytes();
            Values::Fixed { width, bytes: bytes.ok_or_else(unsound)? }
        }
        Body::Bytes { lengths, bytes } => {
            let offsets = offsets(unpacker.numbers(lengths, len)?)?;
            unpacker.charge(offsets[len] as usize)?;
            Values::Bytes { bytes: unpacker.block(bytes, offsets[len] as usize)?, offsets }
        }
        Body::List(lengths, items) => {
            let offsets = offsets(unpacker.numbers(lengths, len)?)?;
            Values::List { offsets, items: Box::new(column(unpacker, *items)?) }
        }
        Body::Struct(fields) => {
            Values::Struct(fields.into_iter().map(|f| column(unpacker, f)).collect::<Result<_>>()?)
        }
    };
    Ok(Coded::Plain(Arc::new(Column::new(len, validity, values)?)))
}

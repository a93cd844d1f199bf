//! Compressed bytes, and numbers laid out so that they compress.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{Error, Result};

/// zstd's quickest level that still codes bytes by their frequencies.
const LEVEL: i32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) enum Block {
    Raw(ByteBuf),
    Zstd(ByteBuf),
}

/// The first byte of every value, then the second of every value, and so on.
#[derive(Serialize, Deserialize)]
pub(super) struct Planes(Vec<Block>);

impl Planes {
    pub(super) fn width(&self) -> usize {
        self.0.len()
    }
}

/// Unsigned numbers, without the high bytes that none of them uses.
#[derive(Serialize, Deserialize)]
pub(super) struct Numbers {
    /// If set, the planes hold the zigzagged step to each number from the one before, and this
    /// comes before the first.
    start: Option<u64>,
    planes: Planes,
}

pub(super) fn zigzag(signed: u64) -> u64 {
    signed << 1 ^ (signed as i64 >> 63) as u64
}

pub(super) fn unzigzag(code: u64) -> u64 {
    code >> 1 ^ (code & 1).wrapping_neg()
}

/// Compresses many blocks with one context.
#[derive(Default)]
pub(crate) struct Packer(Option<zstd::bulk::Compressor<'static>>);

impl Packer {
    pub(super) fn block(&mut self, bytes: &[u8]) -> Result<Block> {
        let failed = |error| Error::invalid(format!("cannot compress a column: {error}"));
        let compressor = match &mut self.0 {
            Some(compressor) => compressor,
            none => none.insert(zstd::bulk::Compressor::new(LEVEL).map_err(failed)?),
        };
        let compressed = compressor.compress(bytes).map_err(failed)?;
        Ok(match compressed.len() < bytes.len() - bytes.len() / 32 {
            true => Block::Zstd(compressed.into()),
            false => Block::Raw(bytes.to_vec().into()),
        })
    }

    pub(super) fn planes(&mut self, bytes: &[u8], width: usize) -> Result<Planes> {
        let plane = |at| self.block(&Vec::from_iter(bytes.chunks_exact(width).map(|v| v[at])));
        (0..width).map(plane).collect::<Result<_>>().map(Planes)
    }

    pub(super) fn numbers(&mut self, mut numbers: Vec<u64>) -> Result<Numbers> {
        let bits = |numbers: &[u64]| -> u64 {
            numbers.iter().step_by(7).map(|number| u64::from(64 - number.leading_zeros())).sum()
        };
        let first = numbers.first().copied().unwrap_or(0);
        let mut last = first;
        let step =
            |&number: &u64| zigzag(number.wrapping_sub(std::mem::replace(&mut last, number)));
        let steps = Vec::from_iter(numbers.iter().map(step));
        let start = (bits(&steps) < bits(&numbers) * 7 / 8).then(|| {
            numbers = steps;
            first
        });
        let used = 64 - numbers.iter().fold(0, |bits, number| bits | number).leading_zeros();
        let plane = |at| self.block(&Vec::from_iter(numbers.iter().map(|n| (n >> (8 * at)) as u8)));
        let planes = (0..used.div_ceil(8)).map(plane).collect::<Result<_>>()?;
        Ok(Numbers { start, planes: Planes(planes) })
    }
}

/// Decompresses, within a limit on the size of the result.
pub(super) struct Unpacker {
    limit: usize,
    room: usize,
    context: Option<zstd::bulk::Decompressor<'static>>,
}

impl Unpacker {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, room: limit, context: None }
    }

    /// Another one, for something that is no larger than what is left.
    pub(super) fn fork(&self) -> Self {
        Self::new(self.room)
    }

    /// Counts bytes of the result, before they are allocated.
    pub(super) fn charge(&mut self, bytes: usize) -> Result<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    /// Every row takes a byte at least.
    pub(super) fn check_rows(&self, rows: usize) -> Result<()> {
        if rows > self.limit { Err(too_large()) } else { Ok(()) }
    }

    pub(super) fn block(&mut self, block: Block, len: usize) -> Result<Vec<u8>> {
        let bytes = match block {
            Block::Raw(bytes) => bytes.into_vec(),
            Block::Zstd(bytes) => (self.context.get_or_insert_default().decompress(&bytes, len))
                .map_err(|error| Error::invalid(format!("it does not decompress: {error}")))?,
        };
        if bytes.len() == len { Ok(bytes) } else { Err(Error::invalid("a block has another size")) }
    }

    pub(super) fn planes(&mut self, planes: Planes, len: usize) -> Result<Vec<u8>> {
        let width = planes.width();
        let mut bytes = vec![0; width * len];
        for (at, plane) in planes.0.into_iter().enumerate() {
            let plane = self.block(plane, len)?;
            bytes.chunks_exact_mut(width).zip(plane).for_each(|(value, byte)| value[at] = byte);
        }
        Ok(bytes)
    }

    pub(super) fn numbers(&mut self, stored: Numbers, len: usize) -> Result<Vec<u64>> {
        if stored.planes.width() > 8 {
            return Err(too_large());
        }
        let mut numbers = vec![0; len];
        for (at, plane) in stored.planes.0.into_iter().enumerate() {
            let bytes = numbers.iter_mut().zip(self.block(plane, len)?);
            bytes.for_each(|(number, byte)| *number |= u64::from(byte) << (8 * at));
        }
        if let Some(mut last) = stored.start {
            for number in &mut numbers {
                last = last.wrapping_add(unzigzag(*number));
                *number = last;
            }
        }
        Ok(numbers)
    }
}

fn too_large() -> Error {
    Error::invalid("it is larger than its description says")
}

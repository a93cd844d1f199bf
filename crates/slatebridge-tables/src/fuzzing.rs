//! What `just fuzz` does with stored values.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::catalog::layout::Layout;
use crate::catalog::record::Record;
use crate::coded::Coded;
use crate::column::{Column, Interpretation, Shape, Values};
use crate::format::v2::{Batch, Checkpoint, FoldState, Snapshot};
use crate::format::{self, Packer, Stored, chunk};
use crate::scan::stats::Stats;
use crate::segment::{Directory, Segment, SegmentData};

/// Decodes values in turn, and uses each with those before it. A value is a letter for its
/// kind, then what is stored without its checksum.
pub fn values<'a>(values: impl Iterator<Item = &'a [u8]>) {
    let (mut catalog, mut directory) = (Catalog::default(), Directory::default());
    for value in values {
        match value {
            [b'c', body @ ..] => catalog = decode(body).unwrap_or(catalog),
            [b'd', body @ ..] => directory = decode(body).unwrap_or(directory),
            [b'k', body @ ..] => {
                catalog =
                    decode::<Checkpoint>(body).map_or(catalog, |to| Catalog::clone(&to.catalog));
            }
            [b'n', body @ ..] => {
                let snapshot = decode::<Snapshot>(body);
                catalog = snapshot.map_or(catalog, |to| Catalog::clone(&to.checkpoint.catalog));
            }
            [b'f', body @ ..] => drop(decode::<FoldState>(body)),
            [b'l', body @ ..] => {
                decode(body).iter().for_each(|record| replay(&mut catalog, record))
            }
            [b'e', body @ ..] => {
                let commits = decode::<Batch>(body).unwrap_or_default().commits;
                commits.iter().for_each(|commit| replay(&mut catalog, &commit.record));
            }
            [b's', body @ ..] => {
                let Some(data) = decode(body) else { continue };
                for table in catalog.tables.values() {
                    read(&data, &table.layout, table.loose_segments().chain(&directory.0));
                }
            }
            [b'p', body @ ..] => read_chunk(body),
            _ => drop(format::read_marker(value)),
        }
    }
}

/// Whatever a chunk decodes to can be read, and is the same when it has been stored again.
fn read_chunk(bytes: &[u8]) {
    fn shape_of(column: &Column) -> Shape {
        match column.values() {
            &Values::Fixed { width, .. } => Shape::Fixed { width, order: Interpretation::Signed },
            Values::Bytes { .. } => Shape::Bytes,
            Values::List { items, .. } => Shape::List(Box::new(shape_of(items))),
            Values::Struct(fields) => Shape::Struct(fields.iter().map(shape_of).collect()),
        }
    }
    let Ok(column) = chunk::decode(bytes, 1 << 16).and_then(|coded| coded.take(None)) else {
        return;
    };
    let shape = shape_of(&column);
    let again = chunk::encode(&mut Packer::default(), &Coded::of(&column, &shape), &shape)
        .and_then(|bytes| chunk::decode(&bytes, column.weight())?.take(None));
    assert_eq!(again.ok(), Some(column));
}

fn replay(catalog: &mut Catalog, record: &Record) {
    let mut next = catalog.clone();
    if next.replay(record).is_ok() {
        let stored =
            format::encode(b"", &next).and_then(|bytes| format::decode::<Catalog>(b"", &bytes));
        assert!(stored.is_ok(), "the log was accepted, but its checkpoint is not: {stored:?}");
        *catalog = next;
    }
}

/// Gives `body` the right checksum, as a faulty writer would.
fn decode<T: Stored>(body: &[u8]) -> Option<T> {
    let value = format::decode(b"", &[body, &crc32fast::hash(body).to_le_bytes()].concat()).ok()?;
    let bytes = format::encode(b"", &value).ok()?;
    let again = format::decode::<T>(b"", &bytes).and_then(|again| format::encode(b"", &again));
    assert_eq!(again.ok(), Some(bytes), "a {} changes when it is stored again", T::NAME);
    Some(value)
}

fn read<'a>(
    data: &SegmentData,
    layout: &Layout,
    described: impl Iterator<Item = &'a Arc<Segment>>,
) {
    let described: Vec<_> = described.filter(|segment| data.ids(segment).is_ok()).collect();
    for field in layout.fields() {
        let Ok(column) = data.column(field) else { continue };
        let rows = (0..column.len()).map(|row| (&*column, row..row + 1));
        let copy = Column::gather(field.shape, rows);
        assert!(copy.is_ok_and(|copy| copy.scalars().eq(column.scalars())));
        let found = Stats::of(&column, field.shape);
        for stats in described.iter().filter_map(|segment| segment.stats_of(field.id)) {
            stats.with(&found, field.shape);
        }
    }
}

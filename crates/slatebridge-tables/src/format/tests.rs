use std::fmt::Debug;
use std::sync::Arc;

use uuid::Uuid;

use super::*;
use crate::catalog::Catalog;
use crate::catalog::horizon::Sweep;
use crate::catalog::layout::Layout;
use crate::catalog::record::{Change, Garbage, Merge, Record, RowChanges};
use crate::catalog::table::Patch;
use crate::frame::Frame;
use crate::rowset::RowSet;
use crate::segment::{Directory, Segment, SegmentData};
use crate::{
    Column, ColumnDef, ForeignKey, Interpretation, Rules, Shape, TableDef, TableId, Values,
};

const KEY: &[u8] = b"key";
const TABLE: TableId = TableId(7);

fn layout() -> Arc<Layout> {
    let int = Shape::Fixed { width: 2, order: Interpretation::Signed };
    let nested = Shape::List(Box::new(Shape::Struct(vec![Shape::Bytes])));
    let column = |(name, shape): (&str, Shape)| ColumnDef {
        name: name.into(),
        shape,
        host_type: "T".into(),
        default: None,
        not_null: false,
    };
    let columns = [("id", int), ("tags", nested)].map(column).into();
    let def = TableDef { schema: "main".into(), name: "t".into(), columns, primary_key: vec![0] };
    let foreign_keys = vec![ForeignKey { columns: vec![0], table: None, key: vec![0] }];
    let rules = Arc::new(Rules { unique: vec![vec![0]], foreign_keys, ..Rules::default() });
    Arc::new(Layout { rules, ..Layout::new(def, 1).unwrap() })
}

fn local_segment() -> Segment {
    let ids = Column::new(3, None, Values::Fixed { width: 2, bytes: vec![1, 0, 2, 0, 3, 0] });
    let text = Values::Bytes { offsets: vec![0, 1, 3], bytes: b"abc".into() };
    let items = Values::Struct(vec![Column::new(2, None, text).unwrap()]);
    let items = Box::new(Column::new(2, None, items).unwrap());
    let tags = Column::new(3, Some(vec![0b101]), Values::List { offsets: vec![0, 2, 2, 2], items });
    let columns = vec![Arc::new(ids.unwrap()), Arc::new(tags.unwrap())];
    Segment::new(&layout(), Frame { ids: RowSet::of(0..3), columns })
}

fn segment() -> Segment {
    let mut segment = local_segment();
    segment.local = None;
    segment
}

fn record() -> Record {
    let patch = Patch { segment: Arc::new(segment()), live: Arc::new(RowSet::of(0..2)) };
    let insert = RowChanges { inserted: vec![segment(), segment()], ..RowChanges::default() };
    let update =
        RowChanges { patches: vec![patch], deleted: RowSet::of(4..5), ..RowChanges::default() };
    let merge = Merge { absorbed: 1, ..Merge::default() };
    let changes = vec![
        Change::CreateSchema("s".into()),
        Change::CreateTable(TABLE, layout()),
        Change::Write(TABLE, insert),
        Change::Write(TABLE, update),
        Change::Merge(TABLE, merge),
        Change::Sweep(Sweep { swept: 0, time: 9 }),
    ];
    let garbage = vec![Garbage::Directory(BlobId::default())];
    Record { version: 1, token: Uuid::max(), time: 5, changes: changes.into(), garbage }
}

pub(super) fn damage(bytes: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len().max(1));
        match rng.u8(..5) {
            _ if bytes.is_empty() => {}
            0 => bytes[at] ^= 1 << rng.u8(..8),
            1 => bytes[at] = rng.u8(..),
            2 => bytes.truncate(at),
            3 => drop(bytes.splice(at..at, [0xff; 9].into_iter().take(rng.usize(1..10)))),
            _ => drop(bytes.remove(at)),
        }
    }
    bytes
}

/// Damage must be noticed. And where the checksum has been made to match, which
/// is what a faulty writer would store, neither decoding nor `exercise` may panic.
fn survives_damage<T: Stored + PartialEq + Debug>(value: &T, exercise: impl Fn(T)) {
    let good = encode(KEY, value).unwrap();
    assert_eq!(&decode::<T>(KEY, &good).unwrap(), value);
    assert!(decode::<T>(b"another key", &good).is_err());
    let mut rng = fastrand::Rng::with_seed(3);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let bad = damage(&good, &mut rng);
        assert!(bad == good || decode::<T>(KEY, &bad).is_err());

        let mut forged = damage(&good[..good.len() - 4], &mut rng);
        forged.extend(checksum(KEY, &forged));
        accepted += usize::from(decode::<T>(KEY, &forged).map(&exercise).is_ok());
    }
    assert!(accepted > 100, "only {accepted} forgeries got past decoding");
}

#[test]
fn a_damaged_segment_is_an_error() {
    let (layout, described) = (layout(), segment());
    survives_damage::<SegmentData>(&local_segment().local.unwrap(), |data| {
        let _ = data.ids(&described);
        for field in layout.fields() {
            if let Ok(column) = data.column(field) {
                let rows = (0..column.len()).map(|row| (&*column, row..row + 1));
                assert_eq!(Column::gather(field.shape, rows).unwrap().weight(), column.weight());
            }
        }
    });
}

#[test]
fn a_damaged_directory_is_an_error() {
    let mut second = segment();
    second.first = 3;
    survives_damage(&Directory(vec![segment().into(), second.into()]), |directory| {
        assert!(directory.0.iter().all(|segment| !segment.span().is_empty()));
    });
}

#[test]
fn a_damaged_log_record_is_an_error() {
    survives_damage(&record(), |record| drop(Catalog::default().replay(&record)));
}

#[test]
fn a_damaged_checkpoint_is_an_error() {
    let mut catalog = Catalog::default();
    catalog.replay(&record()).unwrap();
    survives_damage(&catalog, |mut catalog| {
        for table in catalog.tables.values() {
            assert_eq!(table.layout.fields().count(), table.layout.def.columns.len());
        }
        let _ = catalog.advance(Uuid::nil(), 0, &record().changes[2..], &mut Vec::new());
    });
}

#[test]
fn a_value_of_a_newer_format_is_refused_by_its_number() {
    let mut value = vec![FORMAT + 1, 9, 9];
    value.extend(checksum(KEY, &value));
    let error = decode::<Record>(KEY, &value).unwrap_err();
    assert!(matches!(&error, Error::Format(text) if text.contains("format 3")), "{error}");
}

#[test]
fn a_damaged_log_entry_or_snapshot_is_an_error() {
    let blobs = vec![(BlobId::first(3, 4), Bytes::from_static(b"blob"))];
    let commits = vec![v2::Commit { record: record(), blobs: blobs.clone() }];
    survives_damage(&v2::Batch { commits, claims_snapshot: true }, |batch| {
        batch.commits.iter().for_each(|commit| drop(Catalog::default().replay(&commit.record)));
    });
    let mut catalog = Catalog::default();
    catalog.replay(&record()).unwrap();
    let mark = slatebridge_log::Mark { log: 1, position: 2, id: 3 };
    let checkpoint = v2::Checkpoint { mark, catalog: catalog.into() };
    let placements = [v2::Placement { version: 1, position: 2, series: Some(4) }].into();
    survives_damage(&v2::Snapshot { checkpoint, time: 1, placements, blobs }, |snapshot| {
        assert!(snapshot.placements.iter().all(|placement| placement.position > 0));
    });
}

#[test]
fn nesting_without_end_is_an_error_and_the_deepest_allowed_is_read() {
    let mut value = [&[FORMAT, 0, 1, 0][..], &[0, 0, 3, 1].repeat(100_000)].concat();
    value.extend(checksum(KEY, &value));
    assert!(decode::<SegmentData>(KEY, &value).is_err());
    assert!(parse::<Shape>(&[2; 100_000]).is_err());

    let deepest = (1..128).fold(Shape::Bytes, |shape, _| Shape::List(Box::new(shape)));
    deepest.check().unwrap();
    assert_eq!(parse::<Shape>(&postcard::to_allocvec(&deepest).unwrap()).unwrap(), deepest);
    let column = Column::nulls(&deepest, 1);
    assert_eq!(parse::<Column>(&postcard::to_allocvec(&column).unwrap()).unwrap(), column);
}

#[test]
fn only_our_own_objects_pass_for_blobs() {
    let id = BlobId::first(7, 9).next().external();
    assert_eq!(BlobId::from_path(&id.path()), Some(id));
    for name in ["blobs/7-4000000000000009-1", "blobs/notes.txt", &format!("{}.bak", id.path())] {
        assert_eq!(BlobId::from_path(&name.into()), None);
    }
}

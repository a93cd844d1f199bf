//! Finding the keys that a whole table has twice, in bounded memory.

use std::hash::{BuildHasher, RandomState};

use crate::Result;
use crate::frame::Frame;
use crate::scan::TableVersion;

/// One pass over a table holds this many bytes of hashes, or half as many as the cache may.
const PASS_BYTES: usize = 32 << 20;

/// So wide that no two keys share one.
type Hash = [u64; 2];

pub(crate) struct Repeats {
    /// How many rows have the key of an earlier one.
    pub(crate) rows: usize,
    /// One such key, in words.
    pub(crate) example: String,
}

impl Repeats {
    /// Each pass hashes a share of the keys, unless the first finds them in ascending order.
    pub(crate) async fn of(source: &TableVersion, columns: &[usize]) -> Result<Option<Self>> {
        let (key, hashers) = (source.layout().key(columns), [(); 2].map(|()| RandomState::new()));
        let hash = |encoded: &[u8]| -> Hash { hashers.each_ref().map(|h| h.hash_one(encoded)) };
        let each_pass = PASS_BYTES.max(source.history.cache.limit() / 2) / size_of::<Hash>();
        let passes = source.table.rows.div_ceil(each_pass as u64);
        let (mut order, mut last) = (key.orders().next().flatten(), None::<Vec<u8>>);
        let (mut rows, mut repeated, mut encoded) = (0, None, Vec::new());
        for pass in 0..passes {
            let mut hashes = Vec::new();
            let gather = |frame: Frame| {
                for row in 0..frame.len() {
                    if !key.encode(&frame.columns, row, &mut encoded) {
                        continue;
                    }
                    if let Some((by, first)) = order.zip(frame.columns[0].get(row)) {
                        order.take_if(|_| {
                            last.as_ref().is_some_and(|l| by.compare(l, first).is_ge())
                        });
                        first.clone_into(last.get_or_insert_default());
                    }
                    hashes.extend(Some(hash(&encoded)).filter(|hash| hash[0] % passes == pass));
                }
                Ok(())
            };
            source.scan_all(columns).await?.each(gather).await?;
            if order.is_some() {
                break;
            }
            hashes.sort_unstable();
            for same in hashes.chunk_by(PartialEq::eq).filter(|same| same.len() > 1) {
                (rows, repeated) = (rows + same.len() - 1, Some(same[0]));
            }
        }
        let Some(repeated) = repeated else { return Ok(None) };
        let mut example = String::new();
        let describe = |frame: Frame| {
            let is_it = |&row: &usize| {
                key.encode(&frame.columns, row, &mut encoded) && hash(&encoded) == repeated
            };
            if let Some(row) = (0..frame.len()).find(is_it) {
                example = key.describe(&frame.columns, row);
            }
            Ok(())
        };
        source.scan_all(columns).await?.each(describe).await?;
        Ok(Some(Self { rows, example }))
    }
}

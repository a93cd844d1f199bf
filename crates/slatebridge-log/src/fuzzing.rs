//! What `just fuzz` does with cells.

use crate::Options;
use crate::cell::{Cell, checksum};
use crate::fold::Folding;

/// The input is a cell without its envelope, which it gets as from a faulty writer.
pub fn cell(body: &[u8]) {
    let ring = body.first_chunk().map_or(0, |ring| u64::from_le_bytes(*ring));
    assert!(Cell::decode(body.to_vec().into(), ring).is_err() || body.starts_with(b"SBL"));
    let stored = [b"SBL\x01", &checksum(1, body).to_le_bytes(), body].concat();
    let Ok(cell) = Cell::decode(stored.into(), ring) else { return };
    assert_eq!(Cell::decode(cell.encode(ring), ring).as_ref(), Ok(&cell));
    let Cell::Entry(head, payload) = cell else { return };
    let (mut folding, mut next) = (Folding::default(), head.clone());
    folding.observe(&head, &head, false);
    next.mark.position += 1;
    folding.record(&mut next, payload.len(), &Options::default());
    assert!(next.folded.max(next.expired) < next.mark.position, "{next:?} follows {head:?}");
}

//! Which segments need an index. Those whose keys ascend do not: their bounds find a key.

use std::sync::Arc;

use super::KeyId;
use crate::catalog::layout::Layout;
use crate::column::Collation;
use crate::segment::{SEGMENT_ROWS, Segment};

/// A segment's bounds may overlap those of this many others.
const NEIGHBOURS: usize = 2;
/// Fewer segments than this get a run only if they have the rows of two full ones.
const FEWEST_SEGMENTS: usize = 8;

/// The places of the segments that are not indexed, and that bounds do not tell apart.
/// None, if they are too few to be worth a run.
pub(crate) fn crowded(layout: &Layout, key: &KeyId, segments: &[Arc<Segment>]) -> Vec<usize> {
    let is_worth_it = |places: &[usize]| {
        let sum = |of: fn(&Segment) -> u32| {
            places.iter().map(|&at| of(&segments[at]) as usize).sum::<usize>()
        };
        sum(|s| s.rows) >= 2 * SEGMENT_ROWS
            || places.len() >= FEWEST_SEGMENTS && sum(|s| s.bytes) >= FEWEST_SEGMENTS << 19
    };
    let open =
        Vec::from_iter((0..segments.len()).filter(|&at| !segments[at].indexed.contains(key)));
    let Some(first) = layout.fields().find(|field| key.first() == Some(&field.id)) else {
        return Vec::new();
    };
    if !is_worth_it(&open) {
        return Vec::new();
    }
    let (mut bounded, mut chosen) = (Vec::new(), Vec::new());
    for at in open {
        match segments[at].stats_of(first.id) {
            Some(stats) if !stats.has_values => {}
            stats => match stats.and_then(|stats| stats.bounds.as_ref()) {
                Some((min, max)) => bounded.push((at, &min[..], &max[..])),
                None => chosen.push(at),
            },
        }
    }
    // The most crowded go first, so that a few wide segments do not take all others with them.
    let order = first.shape.collation().unwrap_or(Collation::Bytes);
    loop {
        let (mut mins, mut maxes): (Vec<_>, Vec<_>) =
            bounded.iter().map(|&(_, a, b)| (a, b)).unzip();
        mins.sort_by(|a, b| order.compare(a, b));
        maxes.sort_by(|a, b| order.compare(a, b));
        let overlaps = |&(_, min, max): &(usize, &[u8], &[u8])| {
            let begun = mins.partition_point(|other| order.compare(other, max).is_le());
            begun.saturating_sub(
                1 + maxes.partition_point(|other| order.compare(other, min).is_lt()),
            )
        };
        let Some(most) = bounded.iter().map(overlaps).max().filter(|most| *most > NEIGHBOURS)
        else {
            break;
        };
        let limit = NEIGHBOURS.max(most / 2);
        chosen
            .extend(bounded.extract_if(.., |segment| overlaps(segment) > limit).map(|(at, ..)| at));
    }
    chosen.sort_unstable();
    if is_worth_it(&chosen) { chosen } else { Vec::new() }
}

//! The stored form of a cell, read without the log's own code, as `docs/internals/writers.md` gives it.

use bytes::{Buf, BufMut, Bytes};

use crate::world::World;

const BODY: usize = 8;
const POSITION: usize = 24;
const KIND: usize = 40;
const STUB: u8 = 1;
const WITH_RECAP: u8 = 2;
const LINE: usize = 41;
const TICKET: usize = 16;
/// Between the line and the count of void knocks.
const FIXED_FIELDS: usize = 56;

pub struct Cell {
    pub position: u64,
    pub is_entry: bool,
    pub tickets: usize,
    pub payload: Bytes,
}

pub fn is_cell(path: &str) -> bool {
    path.strip_prefix("log/").is_some_and(|name| name.parse::<u64>().is_ok())
}

pub fn parse(bytes: &Bytes) -> Cell {
    let position = (&bytes[POSITION..]).get_u64_le();
    let (is_entry, tickets) = (bytes[KIND] != STUB, (&bytes[LINE..]).get_u32_le() as usize);
    let mut rest = bytes.slice(LINE + 4 + tickets * TICKET..);
    if is_entry {
        rest.advance(FIXED_FIELDS);
        let void = rest.get_u32_le() as usize;
        rest.advance(void * 8);
    }
    for _ in 0..if bytes[KIND] == WITH_RECAP { rest.get_u32_le() } else { 0 } {
        rest.advance(8);
        let length = rest.get_u32_le() as usize;
        rest.advance(length);
    }
    Cell { position, is_entry, tickets, payload: rest }
}

/// The same cell, whole, with its tickets lost, reordered or joined by a stranger's.
pub fn garble(bytes: &Bytes, world: &World) -> Bytes {
    let cell = parse(bytes);
    let (line, rest) = bytes[LINE + 4..].split_at(cell.tickets * TICKET);
    let mut tickets: Vec<Vec<u8>> = line.chunks(TICKET).map(Vec::from).collect();
    match world.number(0..3) {
        0 if cell.is_entry => tickets.reverse(),
        1 if cell.is_entry => {
            let mut stranger = world.seed().to_le_bytes().to_vec();
            stranger.put_u32_le(world.number(0..3000) as u32);
            stranger.put_u32_le(world.seed() as u32);
            tickets.insert(world.number(0..cell.tickets as u64 + 1) as usize, stranger);
        }
        _ => tickets.retain(|_| world.chance(0.3)),
    }
    let mut garbled = bytes[..LINE].to_vec();
    garbled.put_u32_le(tickets.len() as u32);
    garbled.extend(tickets.concat());
    garbled.extend(rest);
    let checksum = crc32fast::hash(&[&garbled[3..4], &garbled[BODY..]].concat());
    garbled[4..BODY].copy_from_slice(&checksum.to_le_bytes());
    garbled.into()
}

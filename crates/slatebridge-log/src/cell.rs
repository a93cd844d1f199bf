//! What a cell of the ring holds, and its stored form. `docs/internals/writers.md` lists the fields.

use bytes::{Buf, BufMut, Bytes, TryGetError};

use crate::{Entry, Mark};

const MAGIC: &[u8; 3] = b"SBL";
const FORMAT: u8 = 1;
/// The magic, the format and the checksum of all that follows.
const ENVELOPE: usize = 8;
/// The ring's size and the mark follow the envelope.
pub(crate) const MARK_END: usize = ENVELOPE + 32;
const ENTRY: u8 = 0;
const STUB: u8 = 1;
const ENTRY_WITH_RECAP: u8 = 2;
/// No stub is larger and every entry is, so a listing tells them apart.
pub(crate) const LARGEST_STUB: u64 = 64;

/// A restore or a repair puts this into free cells, so that no one can append.
pub(crate) const STOP: &[u8] = b"Stopped by a restore or a repair.\n";
pub(crate) const STOPPED: &str = "holds the stop of a restore or a repair";

/// One process's place in the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub(crate) process: u64,
    /// At the head, it is dropped after this many milliseconds of silence.
    pub(crate) patience: u32,
    /// How many milliseconds its turn should last, or at the head still last.
    pub(crate) stay: u32,
}

/// The last promise to fold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) position: u64,
    /// By the claimant's clock.
    pub(crate) time: u64,
    /// The payload bytes appended since.
    pub(crate) bytes: u64,
}

/// An entry, with the id of the one before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    pub(crate) previous: u64,
    pub(crate) entry: Entry,
}

/// All of an entry but its payload. The newest header is the log's whole shared state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) mark: Mark,
    /// The id of the entry before.
    pub(crate) previous: u64,
    /// The process that wrote it.
    pub(crate) author: u64,
    pub(crate) folded: u64,
    pub(crate) expired: u64,
    pub(crate) claim: Claim,
    pub(crate) line: Vec<Ticket>,
    /// Later positions whose knocks have been answered in another way, or withdrawn.
    pub(crate) void: Vec<u64>,
    /// Copies of the entries just before, so that those who wait need not fetch each.
    pub(crate) recap: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cell {
    Entry(Header, Bytes),
    /// Says that the cell is free for `mark.position`. The id is a nonce, so that no
    /// content, and so no ETag, ever returns to a cell.
    Stub {
        mark: Mark,
        knock: Option<Ticket>,
    },
}

/// Why stored bytes are no cell.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Damaged(&'static str),
    NewerFormat(u8),
    OtherRing(u64),
    Stop,
}

impl From<TryGetError> for Unreadable {
    fn from(_: TryGetError) -> Self {
        Self::Damaged("is empty or cut short")
    }
}

impl Header {
    pub(crate) fn entry(&self, payload: Bytes) -> Entry {
        Entry { mark: self.mark, payload }
    }
}

impl Cell {
    pub(crate) fn mark(&self) -> Mark {
        match self {
            Self::Entry(Header { mark, .. }, _) | Self::Stub { mark, .. } => *mark,
        }
    }

    pub(crate) fn encode(&self, ring: u64) -> Bytes {
        let mut out = [&MAGIC[..], &[FORMAT, 0, 0, 0, 0]].concat();
        let Mark { log, position, id } = self.mark();
        [ring, log, position, id].into_iter().for_each(|number| out.put_u64_le(number));
        match self {
            Self::Stub { knock, .. } => {
                out.put_u8(STUB);
                put_tickets(&mut out, knock.as_slice());
            }
            Self::Entry(header, payload) => {
                let Header { previous, author, folded, expired, claim, line, void, .. } = header;
                out.put_u8(if header.recap.is_empty() { ENTRY } else { ENTRY_WITH_RECAP });
                put_tickets(&mut out, line);
                let Claim { position, time, bytes } = claim;
                for number in [previous, author, folded, expired, position, time, bytes] {
                    out.put_u64_le(*number);
                }
                out.put_u32_le(void.len() as u32);
                void.iter().for_each(|position| out.put_u64_le(*position));
                put_recap(&mut out, &header.recap);
                out.put_slice(payload);
            }
        }
        let checksum = checksum(FORMAT, &out[ENVELOPE..]);
        out[ENVELOPE - 4..ENVELOPE].copy_from_slice(&checksum.to_le_bytes());
        out.into()
    }

    pub(crate) fn decode(mut bytes: Bytes, ring: u64) -> Result<Self, Unreadable> {
        if bytes == STOP {
            return Err(Unreadable::Stop);
        }
        let [magic @ .., format] = bytes.try_get_u32()?.to_be_bytes();
        if bytes.try_get_u32_le()? != checksum(format, &bytes) || magic != *MAGIC {
            return Err(Unreadable::Damaged("fails its checksum"));
        }
        if format != FORMAT {
            return Err(Unreadable::NewerFormat(format));
        }
        let [cells, log, position, id] = numbers(&mut bytes)?;
        if cells != ring {
            return Err(Unreadable::OtherRing(cells));
        }
        let (mark, kind) = (Mark { log, position, id }, bytes.try_get_u8()?);
        let line = list(&mut bytes, |bytes| {
            let process = bytes.try_get_u64_le()?;
            Ok(Ticket { process, patience: bytes.try_get_u32_le()?, stay: bytes.try_get_u32_le()? })
        })?;
        match kind {
            _ if position == 0 || position > u64::MAX / 2 => Err(Unreadable::Damaged("is no cell")),
            STUB => Ok(Self::Stub { mark, knock: line.first().copied() }),
            ENTRY | ENTRY_WITH_RECAP => {
                let [previous, author, folded, expired] = numbers(&mut bytes)?;
                let [position, time, size] = numbers(&mut bytes)?;
                let claim = Claim { position, time, bytes: size };
                if folded.max(expired).max(claim.position) > mark.position {
                    return Err(Unreadable::Damaged("speaks of entries after its own"));
                }
                let void = list(&mut bytes, Buf::try_get_u64_le)?;
                let recap =
                    if kind == ENTRY { Vec::new() } else { recap(&mut bytes, mark, previous)? };
                let header =
                    Header { mark, previous, author, folded, expired, claim, line, void, recap };
                Ok(Self::Entry(header, bytes))
            }
            _ => Err(Unreadable::Damaged("is no cell")),
        }
    }
}

/// Whether a cell that starts with these bytes is the entry of `mark`, if it is whole.
pub(crate) fn starts_with(start: &[u8; MARK_END], mark: Mark) -> bool {
    start.ends_with([mark.log, mark.position, mark.id].map(u64::to_le_bytes).as_flattened())
}

/// It covers the format, so that a flipped bit there is not taken for a newer release.
pub(crate) fn checksum(format: u8, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&[format]);
    hasher.update(body);
    hasher.finalize()
}

fn put_tickets(out: &mut Vec<u8>, tickets: &[Ticket]) {
    out.put_u32_le(tickets.len() as u32);
    for ticket in tickets {
        out.put_u64_le(ticket.process);
        out.put_u32_le(ticket.patience);
        out.put_u32_le(ticket.stay);
    }
}

fn put_recap(out: &mut Vec<u8>, links: &[Link]) {
    if !links.is_empty() {
        out.put_u32_le(links.len() as u32);
    }
    for Link { previous, entry } in links.iter().rev() {
        out.put_u64_le(*previous);
        out.put_u32_le(entry.payload.len() as u32);
        out.put_slice(&entry.payload);
    }
}

/// The entries before `mark`, of which the last has the id `id`. They are stored last first.
fn recap(bytes: &mut Bytes, mut mark: Mark, mut id: u64) -> Result<Vec<Link>, Unreadable> {
    let mut links = Vec::new();
    for _ in 0..bytes.try_get_u32_le()? {
        let (previous, length) = (bytes.try_get_u64_le()?, bytes.try_get_u32_le()? as usize);
        if length > bytes.len() || mark.position == 1 {
            return Err(Unreadable::Damaged("is no cell"));
        }
        (mark, id) = (Mark { position: mark.position - 1, id, ..mark }, previous);
        links.push(Link { previous, entry: Entry { mark, payload: bytes.split_to(length) } });
    }
    links.reverse();
    Ok(links)
}

fn numbers<const N: usize>(bytes: &mut Bytes) -> Result<[u64; N], TryGetError> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = bytes.try_get_u64_le()?;
    }
    Ok(numbers)
}

fn list<T>(
    bytes: &mut Bytes,
    item: impl Fn(&mut Bytes) -> Result<T, TryGetError>,
) -> Result<Vec<T>, TryGetError> {
    (0..bytes.try_get_u32_le()?).map(|_| item(bytes)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MARK: Mark = Mark { log: 7, position: 9, id: 11 };
    const TICKET: Ticket = Ticket { process: 3, patience: 1000, stay: 20 };

    fn link(position: u64, id: u64, previous: u64, payload: &'static str) -> Link {
        Link {
            previous,
            entry: Entry { mark: Mark { position, id, ..MARK }, payload: payload.into() },
        }
    }

    fn cells() -> [Cell; 3] {
        let header = Header {
            mark: MARK,
            previous: 1,
            author: 2,
            folded: 4,
            expired: 3,
            claim: Claim { position: 5, time: 6, bytes: 8 },
            line: vec![TICKET; 2],
            void: vec![12],
            recap: vec![link(7, 5, 4, "a"), link(8, 1, 5, "")],
        };
        [
            Cell::Entry(header, "payload".into()),
            Cell::Stub { mark: MARK, knock: Some(TICKET) },
            Cell::Stub { mark: MARK, knock: None },
        ]
    }

    #[test]
    fn every_flipped_bit_and_every_cut_is_damage() {
        for cell in cells() {
            let stored = cell.encode(16);
            assert_eq!(Cell::decode(stored.clone(), 16), Ok(cell));
            let flips = (0..stored.len() * 8).map(|bit| {
                let mut flipped = stored.to_vec();
                flipped[bit / 8] ^= 1 << (bit % 8);
                Bytes::from(flipped)
            });
            for damaged in flips.chain((0..stored.len()).map(|length| stored.slice(..length))) {
                assert!(matches!(Cell::decode(damaged, 16), Err(Unreadable::Damaged(_))));
            }
        }
    }

    #[test]
    fn size_tells_a_stub_from_an_entry() {
        let smallest = Cell::Entry(Header { mark: MARK, ..Header::default() }, Bytes::new());
        assert!(smallest.encode(16).len() as u64 > LARGEST_STUB);
        assert!(cells()[1].encode(16).len() as u64 <= LARGEST_STUB);
    }

    #[test]
    fn a_later_format_or_another_ring_is_not_damage() {
        let mut stored = cells()[0].encode(16).to_vec();
        assert_eq!(Cell::decode(stored.clone().into(), 8), Err(Unreadable::OtherRing(16)));
        stored[3] = 2;
        let checksum = checksum(2, &stored[ENVELOPE..]);
        stored[4..8].copy_from_slice(&checksum.to_le_bytes());
        assert_eq!(Cell::decode(stored.into(), 16), Err(Unreadable::NewerFormat(2)));
    }
}

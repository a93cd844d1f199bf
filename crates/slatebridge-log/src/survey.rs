//! Reading a log cell by cell, whatever is wrong with it, to copy, check or mend it.

use std::collections::BTreeMap;
use std::future::ready;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{Error as StoreError, ObjectStoreExt, PutMode, UpdateVersion};
use slatebridge::{Error, Kind, Result, Store};

use crate::cell::{self, Cell, Header, LARGEST_STUB, Link, Unreadable};
use crate::ring::{FOLDER, Ring, number_of};
use crate::{Entry, Mark, Options};

const PARALLEL_READS: usize = 32;
/// How far past the end a survey looks, unless it is thorough.
const LOOKAHEAD: u64 = 32;
/// Stops go into these cells after the head. A busy writer outruns the near ones.
const STOPS: [u64; 5] = [64, 16, 4, 2, 1];

/// What follows a fold's mark, as far as it is whole.
#[derive(Default)]
pub struct Survey {
    /// The entries after the mark, without a gap.
    pub entries: Vec<Entry>,
    /// A ring that holds those entries and nothing else. The same entries give the same bytes.
    pub cells: BTreeMap<Path, Bytes>,
    /// The damaged cells, each with what is wrong.
    pub damage: Vec<(Path, String)>,
    /// The cells that must become what `cells` has for them, or go if it has nothing.
    pub mends: Vec<Path>,
    /// Whether entries may have followed those that are whole.
    pub is_cut: bool,
    /// The last entry with a payload that lies beyond the cut.
    pub last_beyond: Option<Entry>,
}

/// What a cell says of one position.
enum Found {
    Entry(Header, Bytes),
    Free,
    /// It has moved on to a later lap, and may hold an entry of that.
    Gone(Option<Entry>),
    Stop,
    Damaged(&'static str),
}

/// Whether a log may have an object of this name.
pub fn is_logs(path: &Path) -> bool {
    let is_cell = |name: &str| name.len() == 4 && name.bytes().all(|byte| byte.is_ascii_digit());
    path.as_ref().strip_prefix("log/").is_some_and(|name| is_cell(name) || name == "probe")
}

/// Whether an object of this name and size holds an entry.
pub fn is_entry(path: &Path, size: u64) -> bool {
    is_logs(path) && path.filename() != Some("probe") && size > LARGEST_STUB
}

fn ring(store: &Store) -> Ring {
    let options = Options::default();
    Ring::new(store.clone(), options.ring, options.seed)
}

impl Ring {
    async fn stored(&self, position: u64) -> Result<Option<(Bytes, UpdateVersion)>> {
        self.patiently(|| async {
            let object = match self.objects.get(&self.path(position)).await {
                Err(StoreError::NotFound { .. }) => return Ok(None),
                object => object?,
            };
            let (e_tag, version) = (object.meta.e_tag.clone(), object.meta.version.clone());
            Ok(Some((object.bytes().await?, UpdateVersion { e_tag, version })))
        })
        .await
    }

    /// With no `log`, any log's cell will do.
    fn judge(&self, log: Option<u64>, position: u64, stored: Option<Bytes>) -> Result<Found> {
        let cell = match stored.map(|bytes| Cell::decode(bytes, self.size)) {
            None if position <= self.size => return Ok(Found::Free),
            None => return Ok(Found::Damaged("is missing")),
            Some(Ok(cell)) => cell,
            Some(Err(Unreadable::Stop)) => return Ok(Found::Stop),
            Some(Err(Unreadable::Damaged(what))) => return Ok(Found::Damaged(what)),
            Some(Err(Unreadable::OtherRing(_))) => return Ok(Found::Damaged("is of another ring")),
            Some(Err(Unreadable::NewerFormat(format))) => return Err(self.newer(position, format)),
        };
        let held = cell.mark().position;
        Ok(match cell {
            _ if log.is_some_and(|log| log != cell.mark().log) => {
                Found::Damaged("belongs to another store")
            }
            _ if held % self.size != position % self.size => Found::Damaged("holds another cell"),
            Cell::Entry(header, payload) if held == position => Found::Entry(header, payload),
            Cell::Entry(header, payload) if held > position => {
                Found::Gone(Some(header.entry(payload)))
            }
            Cell::Stub { .. } if held > position => Found::Gone(None),
            Cell::Stub { .. } if held == position => Found::Free,
            Cell::Entry(..) if held + self.size == position => Found::Free,
            _ => Found::Damaged("is out of date"),
        })
    }

    async fn find(&self, log: u64, position: u64) -> Result<(u64, Found)> {
        let stored = self.stored(position).await?.map(|(bytes, _)| bytes);
        Ok((position, self.judge(Some(log), position, stored)?))
    }

    /// The number of the last cell that exists, or 0.
    async fn last_used(&self) -> Result<u64> {
        self.patiently(|| async {
            let cells = self.objects.list(Some(&FOLDER.into())).map_err(Error::from);
            let used = cells.try_fold(0, |last, meta| {
                let number = number_of(&meta.location);
                ready(Ok(last.max(number.filter(|number| *number <= self.size).unwrap_or(0))))
            });
            used.await
        })
        .await
    }
}

/// Reads the log after `folded`, and if `thorough` every other cell too. Beside a fold that
/// goes further, it finds damage that a second survey does not.
pub fn survey(store: &Store, folded: Mark, thorough: bool) -> BoxFuture<'_, Result<Survey>> {
    Box::pin(async move {
        let mut reading = Reading::new(ring(store), folded);
        reading.run(thorough).await?;
        reading.ring.sync().await?;
        Ok(reading.finish())
    })
}

struct Reading {
    ring: Ring,
    folded: Mark,
    /// The entries after `folded` that are whole.
    links: Vec<Link>,
    /// The first position after them, once it has been read, and what is wrong with its cell.
    end: Option<(u64, Option<&'static str>)>,
    /// Whether an entry is known to lie beyond `end`.
    goes_on: bool,
    /// Whether a free cell right after `folded` is no sign that nothing followed.
    may_have_lost_its_end: bool,
    /// The furthest fold that an entry tells of.
    announced: u64,
    survey: Survey,
}

impl Reading {
    fn new(ring: Ring, folded: Mark) -> Self {
        let (links, survey, goes_on, may_have_lost_its_end) = Default::default();
        Self {
            ring,
            folded,
            links,
            end: None,
            goes_on,
            may_have_lost_its_end,
            announced: 0,
            survey,
        }
    }

    fn head(&self) -> Mark {
        self.links.last().map_or(self.folded, |link| link.entry.mark)
    }

    fn damaged(&mut self, position: u64, what: &str) {
        self.survey.damage.push((self.ring.path(position), what.into()));
        self.survey.mends.push(self.ring.path(position));
    }

    async fn run(&mut self, thorough: bool) -> Result<()> {
        let (ring, Mark { log, position: first, .. }) = (ring(&self.ring.store), self.folded);
        // On the first lap, a listing shows every entry beyond a hole, and spares asking for the rest.
        let last_used = if first <= ring.size { ring.last_used().await? } else { 0 };
        let is_used = |at: &u64| *at <= last_used.max(first) + 1 || *at > ring.size;
        let positions: Vec<_> = (first.max(1)..=first + ring.size).filter(is_used).collect();
        let mut cells =
            stream::iter(positions).map(|at| ring.find(log, at)).buffered(PARALLEL_READS);
        // Entries beyond a cell that seemed free, which a writer may have filled since.
        let (mut beyond, mut is_anchor_gone) = (Vec::new(), false);
        while let Some((position, found)) = cells.try_next().await? {
            // Writers have gone on past what the listing showed.
            if self.end.is_none() && position > self.head().position + 1 {
                self.end = Some((self.head().position + 1, None));
            }
            match (self.end, found) {
                (None, found) if position == first => is_anchor_gone = self.check_anchor(found),
                (Some(_), _) if position == first + ring.size && first > 0 => {}

                (None, Found::Entry(header, payload)) if header.previous == self.head().id => {
                    self.announced = self.announced.max(header.folded);
                    self.links
                        .push(Link { previous: header.previous, entry: header.entry(payload) });
                }
                (None, found) => self.end_at(position, found),
                (Some(_), Found::Entry(header, payload)) => {
                    self.note_beyond(Some(header.entry(payload)));
                    beyond.push(position);
                }
                (Some(_), Found::Gone(entry)) => {
                    self.note_beyond(entry);
                    beyond.push(position);
                }
                (Some(_), Found::Free) => {}
                (Some(_), Found::Stop) => self.damaged(position, cell::STOPPED),
                (Some(_), Found::Damaged(what)) => self.damaged(position, what),
            }
            let Some((end, problem)) = self.end else { continue };
            let is_suspect = problem.is_some() || !self.survey.damage.is_empty();
            let reach = if thorough || is_suspect { end + ring.size } else { end + LOOKAHEAD };
            if position >= reach && position >= last_used {
                break;
            }
        }
        drop(cells);

        let Some((end, mut problem)) = self.end else { return Ok(()) };
        self.goes_on |= is_anchor_gone && self.links.is_empty();
        if problem.is_none() && self.goes_on {
            match ring.find(log, end).await?.1 {
                Found::Free => problem = Some("is missing or out of date"),
                _ => (self.goes_on, self.survey.last_beyond, beyond) = (false, None, Vec::new()),
            }
        }
        if let Some(problem) = problem {
            self.survey.is_cut = self.goes_on || problem != cell::STOPPED;
            self.damaged(end, problem);
        }
        self.survey.is_cut |= self.may_have_lost_its_end && self.links.is_empty();
        self.survey.mends.extend(beyond.into_iter().map(|position| ring.path(position)));
        Ok(())
    }

    /// Readers look for the entry of the fold's own mark, unless a later one has replaced it,
    /// which is what this returns.
    fn check_anchor(&mut self, found: Found) -> bool {
        let problem = match found {
            Found::Entry(header, _) if header.mark == self.folded => return false,
            Found::Gone(_) => return true,
            Found::Entry(..) => "belongs to another history than SlateDB's",
            Found::Free => "is missing or out of date",
            Found::Stop => cell::STOPPED,
            Found::Damaged(what) => what,
        };
        // What took this entry away may have taken the later ones too.
        self.may_have_lost_its_end = matches!(found, Found::Entry(..) | Found::Free);
        self.damaged(self.folded.position, problem);
        false
    }

    fn end_at(&mut self, position: u64, found: Found) {
        let problem = match found {
            Found::Free => None,
            Found::Entry(header, payload) => {
                self.note_beyond(Some(header.entry(payload)));
                Some("belongs to another history than the entries before it")
            }
            Found::Gone(entry) => {
                self.note_beyond(entry);
                Some("has given up an entry that SlateDB does not have")
            }
            Found::Stop => Some(cell::STOPPED),
            Found::Damaged(what) => Some(what),
        };
        self.end = Some((position, problem));
    }

    fn note_beyond(&mut self, entry: Option<Entry>) {
        self.goes_on = true;
        let (last, position) = (&mut self.survey.last_beyond, |entry: &Entry| entry.mark.position);
        let later = entry.filter(|entry| {
            !entry.payload.is_empty() && last.as_ref().map(position) < Some(position(entry))
        });
        *last = later.or(last.take());
    }

    fn finish(mut self) -> Survey {
        let (head, folded, size) = (self.head(), self.folded, self.ring.size);
        // With the fold behind what the entries say of it, writers would overwrite some of them.
        if self.announced > folded.position {
            self.damaged(head.position, "tells of a fold that SlateDB does not have");
        }
        let Self { ring, links, mut survey, .. } = self;
        let is_rewritten = survey.is_cut || self.announced > folded.position;
        // No reader may pass through the fold's own entry, which is made up, so it follows nothing.
        // The first is always empty, and must follow the origin.
        let previous = if folded.position == 1 { folded.log } else { 0 };
        let anchor = Link { previous, entry: Entry { mark: folded, payload: Bytes::new() } };
        for position in (head.position + 1).saturating_sub(size).max(1)..folded.position {
            let mark = Mark { position: position + size, id: folded.log ^ position, ..folded };
            survey.cells.insert(ring.path(position), Cell::Stub { mark, knock: None }.encode(size));
        }
        let anchor =
            (folded.position > 0 && head.position - folded.position < size).then_some(&anchor);
        for Link { previous, entry } in anchor.into_iter().chain(&links) {
            let (mark, previous) = (entry.mark, *previous);
            let header = Header {
                mark,
                previous,
                folded: folded.position.min(mark.position - 1),
                ..Header::default()
            };
            let path = ring.path(mark.position);
            survey.mends.extend(is_rewritten.then(|| path.clone()));
            survey.cells.insert(path, Cell::Entry(header, entry.payload.clone()).encode(size));
        }
        survey.mends.sort();
        survey.mends.dedup();
        Survey { entries: links.into_iter().map(|link| link.entry).collect(), ..survey }
    }
}

/// Ends every process that has the log open, by putting a stop into the cells after its
/// newest entry. No entry after `folded` is overwritten, if that is known.
pub fn stop(store: &Store, folded: Option<u64>) -> BoxFuture<'_, Result<()>> {
    Box::pin(async move {
        let ring = &ring(store);
        let newest = |position| async move {
            let stored =
                ring.stored(position).await?.map(|(bytes, _)| Cell::decode(bytes, ring.size));
            Ok::<_, Error>(match stored {
                Some(Ok(Cell::Entry(header, _))) => (header.mark.position, header.folded),
                _ => (0, 0),
            })
        };
        let cells = stream::iter(1..=ring.last_used().await?).map(newest);
        let later = |a: (u64, u64), b| ready(Ok(a.max(b)));
        let (mut head, announced) =
            cells.buffer_unordered(PARALLEL_READS).try_fold((0, 0), later).await?;
        let room = folded.unwrap_or(announced) + ring.size;
        while head > 0 {
            let mut reached = head;
            for position in STOPS.map(|ahead| head + ahead).into_iter().filter(|at| *at <= room) {
                if !ring.put_stop(position).await? {
                    reached = reached.max(position);
                }
            }
            if std::mem::replace(&mut head, reached) == reached {
                break;
            }
        }
        Ok(())
    })
}

impl Ring {
    /// False if an entry has the position. A damaged cell stops writers as it is.
    async fn put_stop(&self, position: u64) -> Result<bool> {
        for failures in 0.. {
            let (bytes, version) = self.stored(position).await?.unzip();
            match self.judge(None, position, bytes)? {
                Found::Entry(..) | Found::Gone(_) => return Ok(false),
                Found::Stop | Found::Damaged(_) => break,
                Found::Free => {}
            }
            let mode = version.map_or(PutMode::Create, PutMode::Update);
            let (path, stop) = (self.path(position), Bytes::from_static(cell::STOP).into());
            match self.objects.put_opts(&path, stop, mode.into()).await.map_err(Error::from) {
                Ok(_) => break,
                Err(error) if error.kind() == Kind::Unavailable => self.back_off(failures).await,
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

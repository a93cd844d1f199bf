//! The last whole state of a database, and what keeps it from being the newest.

use std::collections::BTreeSet;

use slatebridge::image::{self, Image, UNFINISHED, Wanted};
use slatebridge::object_store::path::Path;
use slatebridge::{Config, Error, Kind, Reader, Result, Store};
use slatebridge_log::survey::{self as log, is_entry};
use slatebridge_tables::stored::{self, Folded, Place, SNAPSHOT};
use slatebridge_tables::{Options, TableStore};

use crate::draft::{Draft, Tail};
use crate::{Content, Finding, place};

/// Writers change a store under a survey, but hardly this often in a row.
pub(crate) const ATTEMPTS: usize = 8;
pub(crate) const CACHE_BYTES: usize = 32 << 20;

pub(crate) struct Survey {
    pub(crate) damage: Vec<Finding>,
    /// `None` if nothing whole is left.
    pub(crate) state: Option<State>,
}

pub(crate) struct State {
    pub(crate) content: Content,
    pub(crate) format: u64,
    /// Of tables in format 1, this is only the sequence number.
    pub(crate) version: u64,
    /// How far the log is folded, if there is one, and how many entries follow.
    pub(crate) log: Option<(Place, usize)>,
    /// Its `objects`, `rejected` and `mends` cover the log too.
    pub(crate) image: Image,
    /// The commits that it lacks, in words.
    pub(crate) losses: Vec<String>,
}

/// What `config` says, within the memory that an operation may take.
pub(crate) fn frugal(config: &Config) -> Config {
    let mut config = config.clone();
    config.cache_bytes = config.cache_bytes.min(CACHE_BYTES as u64 / 4);
    config.engine.object_store_cache_options.root_folder = None;
    config
}

pub(crate) async fn open_tables(
    store: Store,
    config: &Config,
    read_only: bool,
) -> Result<TableStore> {
    let options = Options { read_only, cache_bytes: CACHE_BYTES, ..Options::default() };
    Ok(TableStore::open(store, &frugal(config), options).await?)
}

impl Finding {
    /// Errors of corruption name their object, if it is known, after a colon.
    pub(crate) fn of(error: &Error) -> Self {
        let cause = error.cause();
        let cause = cause.rsplit_once("is damaged: ").map_or(cause, |(_, what)| what);
        match cause.split_once(' ') {
            Some((object, problem)) if object.contains('/') => Self::new(object, problem),
            _ => Self::new("the database", format_args!("is damaged: {cause}")),
        }
    }
}

/// Notes damage, and passes any other error on.
pub(crate) fn survive<T>(
    result: Result<T, impl Into<Error>>,
    damage: &mut Vec<Finding>,
) -> Result<Option<T>> {
    match result.map_err(Into::into) {
        Err(error) if error.kind() == Kind::Corruption => {
            damage.push(Finding::of(&error));
            Ok(None)
        }
        result => result.map(Some),
    }
}

pub(crate) fn unfinished() -> Finding {
    Finding::new(
        UNFINISHED,
        "shows that a backup, restore or repair is under way or was interrupted",
    )
}

/// For a database that is of no use as it is.
pub(crate) fn refusal(store: &Store, damage: &[Finding]) -> Error {
    let first = damage.first().map(Finding::to_string).unwrap_or_default();
    Error::io(Kind::Corruption, format!("{store} is damaged: {first}"))
}

impl Survey {
    /// Damage counts only if it is found twice in a row, since a listing is no snapshot.
    /// Unless `thorough`, the log's folded cells are not read.
    pub(crate) async fn take(
        store: &Store,
        config: &Config,
        wanted: &Wanted,
        thorough: bool,
    ) -> Result<Self> {
        let mut suspected = Vec::new();
        for _ in 1..ATTEMPTS {
            let survey = Box::pin(Self::once(store, config, wanted, thorough)).await?;
            if survey.damage.is_empty() || survey.damage == suspected {
                return Ok(survey);
            }
            suspected = survey.damage;
        }
        Box::pin(Self::once(store, config, wanted, thorough)).await
    }

    /// The state, unless that lacks commits. Other damage is returned beside it.
    pub(crate) async fn whole(
        store: &Store,
        config: &Config,
        wanted: &Wanted,
    ) -> Result<(State, Vec<Finding>)> {
        let Self { damage, state } = Self::take(store, config, wanted, false).await?;
        // A marker is written before anything else changes, and deleted after.
        if place::size(store, &UNFINISHED.into()).await?.is_some() {
            return Err(refusal(store, &[unfinished()]));
        }
        let state = state.filter(|state| state.losses.is_empty());
        Ok((state.ok_or_else(|| refusal(store, &damage))?, damage))
    }

    async fn once(store: &Store, config: &Config, wanted: &Wanted, thorough: bool) -> Result<Self> {
        // In this order, the log reaches as far as the snapshot and the fold do.
        let snapshot = place::get(store, &SNAPSHOT.into()).await?;
        let capture = image::capture(store, wanted).await?;
        let mut damage: Vec<_> = capture.damage.iter().map(Finding::of).collect();
        let folded = match &capture.image {
            Some(image) => survive(read_fold(store, config, image).await, &mut damage)?,
            None => None,
        };
        if !matches!(folded, Some(Folded::Format2(_))) {
            let cells = place::list(store, "log").await?;
            let has_log = cells.iter().any(|(path, size)| is_entry(path, *size));
            if has_log && damage.is_empty() {
                damage.push(Finding::new("manifest/", "or wal/ is missing, or older than log/"));
            } else if capture.image.is_none() && damage.is_empty() {
                match place::size(store, &UNFINISHED.into()).await? {
                    Some(_) => damage.push(unfinished()),
                    None => return Err(place::no_database(store)),
                }
            }
            if has_log {
                return Ok(Self { damage, state: None });
            }
        }
        let (Some(mut image), Some(folded)) = (capture.image, folded) else {
            return Ok(Self { damage, state: None });
        };
        let (version, losses) = (image.last.0, Vec::from_iter(image.lost_commits.take()));
        let content =
            if let Folded::Foreign = folded { Content::KeyValue } else { Content::Tables };
        let format = if content == Content::KeyValue { image.format } else { 1 };
        let mut state = State { content, format, version, log: None, image, losses };
        if let Folded::Format2(place) = folded {
            let snapshot = snapshot.map(|bytes| stored::snapshot(&bytes));
            state.add_log(store, place, snapshot, thorough, &mut damage).await?;
        }
        Ok(Self { damage, state: Some(state) })
    }
}

async fn read_fold(store: &Store, config: &Config, image: &Image) -> Result<Folded> {
    let draft = Draft::new(store, &image.objects).await?;
    let reader = Reader::follow(draft.store(), &frugal(config)).await?;
    let folded = stored::folded(&reader).await;
    reader.close().await?;
    Ok(folded?)
}

impl State {
    /// SlateDB holds only copies of what the log had, so it is the log that says what is lost.
    async fn add_log(
        &mut self,
        store: &Store,
        folded: Place,
        snapshot: Option<slatebridge_tables::Result<Place>>,
        thorough: bool,
        damage: &mut Vec<Finding>,
    ) -> Result<()> {
        let log = log::survey(store, folded.mark, thorough).await?;
        damage.extend(log.damage.iter().map(|(path, what)| Finding::new(path, what)));
        let mut versions = log.entries.iter().rev().map(stored::last_version);
        let last = versions.find_map(Result::transpose).transpose()?;
        (self.format, self.version) = (2, last.unwrap_or(folded.version));
        let mut reached = log.last_beyond.as_ref().map(stored::last_version).transpose()?.flatten();

        let marks = || [folded.mark].into_iter().chain(log.entries.iter().map(|entry| entry.mark));
        let problem = match snapshot {
            Some(Err(error)) if matches!(error, slatebridge_tables::Error::Format(_)) => {
                return Err(error.into());
            }
            Some(Err(_)) => Some("fails its checksum"),
            Some(Ok(place)) if place.mark.log != folded.mark.log => {
                Some("belongs to another store")
            }
            Some(Ok(Place { mark, .. })) if mark.position < folded.mark.position => None,
            Some(Ok(place)) if marks().all(|mark| mark != place.mark) => {
                reached = reached.max(Some(place.version));
                (!log.is_cut).then_some("tells of entries that log/ does not have")
            }
            _ => None,
        };
        damage.extend(problem.map(|problem| Finding::new(SNAPSHOT, problem)));

        let (version, next) = (self.version, self.version + 1);
        self.losses = match reached.filter(|reached| *reached > version) {
            Some(last) => vec![format!(
                "every commit after version {version}: versions {next} to {last}, and any later"
            )],
            None if log.is_cut => vec![format!("any commit after version {version}")],
            None => Vec::new(),
        };
        self.image.lost_checkpoints.clear();
        self.log = Some((folded, log.entries.len()));
        let image = &mut self.image;
        if problem.is_some() || !log.mends.is_empty() || !image.mends.is_empty() {
            image.rejected.push(SNAPSHOT.into());
        }
        let (mends, rejected): (Vec<Path>, Vec<Path>) =
            log.mends.into_iter().partition(|path| log.cells.contains_key(path));
        image.mends.extend(mends);
        image.rejected.extend(rejected);
        image.objects.extend(log.cells);
        Ok(())
    }

    pub(crate) fn tail(&self) -> &Tail {
        &self.image.objects
    }

    /// The tables, if it has any. This also corrects the version of format 1.
    pub(crate) async fn tables(
        &mut self,
        bulk: &Store,
        config: &Config,
    ) -> Result<Option<TableStore>> {
        if self.content != Content::Tables {
            return Ok(None);
        }
        let tables =
            open_tables(Draft::new(bulk, self.tail()).await?.store(), config, true).await?;
        self.version = tables.begin_cached().version();
        Ok(Some(tables))
    }

    /// The sorted files and blobs that the newest version needs, and those that only older ones do.
    pub(crate) async fn bulk(&self, tables: Option<&TableStore>) -> Result<[BTreeSet<Path>; 2]> {
        let mut needed = match tables {
            Some(tables) => tables.needed().await?,
            None => Default::default(),
        };
        needed.current.extend(self.image.files.keys().cloned());
        Ok([needed.current, needed.past])
    }
}

/// What the database holds. Fails with `NotFound` if there is none.
pub async fn identify(store: &Store, config: &Config) -> Result<Content> {
    let reader = Reader::follow(store.clone(), &frugal(config)).await?;
    let folded = stored::folded(&reader).await;
    reader.close().await?;
    Ok(if let Folded::Foreign = folded? { Content::KeyValue } else { Content::Tables })
}

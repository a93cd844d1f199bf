//! Making a working database from a backup, or from any other database.

use futures::future::BoxFuture;
use slatebridge::image::{UNFINISHED, Wanted};
use slatebridge::{Code, Config, Error, Result, Store};
use slatebridge_tables::At;

use crate::copy::{Read, read_bulk};
use crate::draft::Draft;
use crate::journal::{Command, Journal, Stage};
use crate::lock::Lock;
use crate::place::{self, Listing, is_bulk};
use crate::stop::{stop_writers, wait_for_notice};
use crate::survey::{State, Survey, open_tables};
use crate::{Content, Copied, Finding, Progress};

/// An earlier state of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Point {
    /// A version of tables. Of keys, the last checkpoint that was made up to a time.
    At(At),
    /// A checkpoint of keys, by its id or its name.
    Checkpoint(String),
}

/// How to [`restore`].
#[derive(Clone, Debug, Default)]
pub struct Restore {
    /// The state to have, unless it is the newest.
    pub point: Option<Point>,
    /// Whether a database in the target may be stopped and set aside.
    pub replace: bool,
}

/// What is to be restored.
struct Source<'a> {
    store: &'a Store,
    wanted: Wanted,
    /// The version that tables are rolled back to.
    version: Option<u64>,
}

/// Copies a whole state of `source` to `target`. Until it is all there, `target` does not open.
pub fn restore<'a>(
    source: &'a Store,
    target: &'a Store,
    config: &'a Config,
    how: Restore,
    progress: &'a Progress,
) -> BoxFuture<'a, Result<Copied>> {
    Box::pin(async move {
        place::reach(source).await?;
        let mut source = Source { store: source, wanted: Wanted::default(), version: None };
        let mut first = Survey::whole(source.store, config, &source.wanted).await?;
        if let Some(point) = &how.point {
            source.resolve(point, &mut first.0, config).await?;
        }
        if source.wanted.checkpoint.is_some() {
            first = Survey::whole(source.store, config, &source.wanted).await?;
        }
        let lock = Lock::take(target).await?;
        lock.around(source.copy_to(target, config, first, how.replace, &lock, progress)).await
    })
}

impl Source<'_> {
    async fn resolve(&mut self, point: &Point, state: &mut State, config: &Config) -> Result<()> {
        if let Some(tables) = state.tables(self.store, config).await? {
            let Point::At(at) = point else {
                return Err(Error::invalid("tables have no checkpoints: name a version or a time"));
            };
            self.version = Some(tables.begin_at(*at).await?.version());
            return Ok(());
        }
        let mut checkpoints =
            state.image.manifest.checkpoints().iter().filter(|c| c.name.is_some());
        let found = match point {
            Point::At(At::Time(time)) => {
                checkpoints.rfind(|found| std::time::SystemTime::from(found.create_time) <= *time)
            }
            Point::Checkpoint(name) => checkpoints
                .rfind(|found| found.name.as_ref() == Some(name) || found.id.to_string() == *name),
            Point::At(At::Version(version)) if *version == state.version => return Ok(()),
            Point::At(_) => {
                return Err(Error::invalid(
                    "a key-value database keeps its past only in checkpoints: name one, or a time",
                ));
            }
        };
        let wanted = match point {
            Point::Checkpoint(name) => format!("`{name}`"),
            Point::At(_) => "that old".into(),
        };
        let absent =
            || Error::new(Code::NotFound, format!("{} has no checkpoint {wanted}", self.store));
        self.wanted.checkpoint = Some(found.ok_or_else(absent)?.id);
        Ok(())
    }

    async fn copy_to(
        &self,
        target: &Store,
        config: &Config,
        mut first: (State, Vec<Finding>),
        replace: bool,
        lock: &Lock,
        progress: &Progress,
    ) -> Result<Copied> {
        if lock.holds(self.store).await? {
            return Err(Error::invalid(format!(
                "cannot restore {target} from itself. A rollback takes tables back in place"
            )));
        }
        let has_marker = place::size(target, &UNFINISHED.into()).await?.is_some();
        let earlier = Journal::read(target).await.ok().flatten();
        let earlier = earlier.filter(|journal| journal.command == Command::Restore);
        let mut had = place::inventory(target).await?;
        let is_occupied = match &earlier {
            Some(journal) => journal.stage == Stage::Stopping,
            None => has_marker || !had.is_empty(),
        };
        let (mut aside, mut replaced_version) = (earlier.and_then(|journal| journal.aside), None);
        if is_occupied {
            if !replace {
                return Err(Error::invalid(format!(
                    "{target} holds a database. Restore to an empty place, or say --replace"
                )));
            }
            // Nothing is touched for a source that turns out to be damaged.
            had.clear();
            let read = read_bulk((self.store, None), config, &self.wanted, first, &had, progress);
            first = read.await.map(|read| (read.state, read.report.warnings))?;
            let is_resumed = aside.is_some();
            let folder = aside.get_or_insert_with(place::new_aside);
            replaced_version = set_aside(target, config, folder, is_resumed, lock).await?;
        }
        let journal = Journal::new(Command::Restore, Stage::Copying, aside.clone());
        journal.write(target, lock).await?;

        let stores = (self.store, Some(target));
        let Read { state, bulk, mut report } =
            read_bulk(stores, config, &self.wanted, first, &had, progress).await?;
        let stored = place::inventory(target).await?;
        let mut tail = state.image.objects;
        if let (Content::Tables, Some(version)) = (state.content, self.version) {
            let draft = Draft::new(target, &tail).await?;
            let tables = open_tables(draft.store(), config, false).await?;
            tables.rollback(At::Version(version)).await?;
            tables.close().await?;
            (tail, report.version) = (draft.into_tail().await?, version);
        }
        report.count(tail.values());
        let stale = stored.into_keys().filter(|path| !is_bulk(path) || !bulk.contains(path));
        journal.install(target, lock, tail, stale).await?;
        Ok(Copied { set_aside: aside, replaced_version, ..report })
    }
}

/// Stops the database in `target` and moves it to the folder `aside`. Returns its version.
async fn set_aside(
    target: &Store,
    config: &Config,
    aside: &str,
    is_resumed: bool,
    lock: &Lock,
) -> Result<Option<u64>> {
    if !is_resumed {
        place::copy_aside(target, aside, vec![UNFINISHED.into()]).await?;
    }
    Journal::new(Command::Restore, Stage::Stopping, Some(aside.into())).write(target, lock).await?;
    stop_writers(target, None).await?;
    let version = async {
        let survey = Survey::take(target, config, &Wanted::default(), false).await.ok()?;
        let mut state = survey.state.filter(|state| state.losses.is_empty() && !is_resumed)?;
        state.tables(target, config).await.ok().map(|_| state.version)
    };
    let version = version.await;
    // Where the log was too damaged to take a stop, processes end when they miss their objects.
    let mut stored: Listing = place::inventory(target).await?;
    while !stored.is_empty() {
        let paths = Vec::from_iter(stored.into_keys());
        place::copy_aside(target, aside, paths.clone()).await?;
        lock.check().await?;
        place::delete(target, paths).await?;
        if version.is_none() {
            wait_for_notice().await;
        }
        stored = place::inventory(target).await?;
    }
    Ok(version)
}

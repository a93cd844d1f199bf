//! Reading all that a database refers to.

use std::collections::{BTreeSet, HashMap};

use futures::future::BoxFuture;
use slatebridge::image::{UNFINISHED, Wanted};
use slatebridge::object_store::path::Path;
use slatebridge::{Config, KeyRange, Order, Reader, Result, Store};
use slatebridge_tables::TableStore;
use slatebridge_tables::audit::TableAudit;

use crate::copy::items;
use crate::draft::Draft;
use crate::place::{self, is_bulk};
use crate::survey::{ATTEMPTS, State, Survey, frugal, survive, unfinished};
use crate::transfer::transfer;
use crate::{Finding, Progress, Verification};

/// Examines one database, maybe several times, and reads no intact file twice.
pub(crate) struct Examiner<'a> {
    store: &'a Store,
    config: &'a Config,
    progress: &'a Progress,
    wanted: Wanted,
    intact: HashMap<Path, u64>,
}

pub(crate) struct Examination {
    pub(crate) report: Verification,
    /// The last whole state of all but the tables' blobs.
    pub(crate) state: Option<State>,
    pub(crate) tables: Vec<TableAudit>,
}

/// Reads and checks every object that the database needs, and every row. It writes nothing.
/// Damage is no error, but part of the answer.
pub fn verify<'a>(
    store: &'a Store,
    config: &'a Config,
    progress: &'a Progress,
) -> BoxFuture<'a, Result<Verification>> {
    Box::pin(async move {
        place::reach(store).await?;
        let mut report = Examiner::new(store, config, progress).examine().await?.report;
        if place::size(store, &UNFINISHED.into()).await?.is_some() {
            report.damage.retain(|finding| finding.object != UNFINISHED);
            report.damage.insert(0, unfinished());
        }
        Ok(report)
    })
}

impl<'a> Examiner<'a> {
    pub(crate) fn new(store: &'a Store, config: &'a Config, progress: &'a Progress) -> Self {
        Self { store, config, progress, wanted: Wanted::default(), intact: HashMap::new() }
    }

    /// Upkeep may delete what a state needs while it is read, so damage counts if it is found twice.
    pub(crate) async fn examine(&mut self) -> Result<Examination> {
        let mut suspected = Default::default();
        for _ in 1..ATTEMPTS / 2 {
            let examination = Box::pin(self.once()).await?;
            let found = (examination.report.damage.clone(), examination.report.warnings.clone());
            if found == suspected || found == Default::default() {
                return Ok(examination);
            }
            suspected = found;
        }
        Box::pin(self.once()).await
    }

    /// A survey, all of whose sorted files have been read.
    async fn survey(&mut self) -> Result<Survey> {
        loop {
            let survey = Survey::take(self.store, self.config, &self.wanted, true).await?;
            let Some(state) = &survey.state else {
                return Ok(survey);
            };
            let failed = self.check(state, state.image.files.keys().cloned().collect()).await?;
            if failed.is_empty() {
                return Ok(survey);
            }
            self.wanted.bad_files.extend(failed);
        }
    }

    async fn check(
        &mut self,
        state: &State,
        mut paths: BTreeSet<Path>,
    ) -> Result<Vec<(Path, slatebridge::Error)>> {
        paths.retain(|path| !self.intact.contains_key(path));
        let items = items(self.store, state, paths).await?;
        self.intact.extend(items.iter().filter_map(|item| Some((item.path.clone(), item.size?))));
        let failed = transfer(self.store, None, items, self.progress).await?;
        failed.iter().for_each(|(path, _)| _ = self.intact.remove(path));
        Ok(failed)
    }

    async fn once(&mut self) -> Result<Examination> {
        // Before the survey, so that what is written meanwhile is no orphan.
        let stored = place::inventory(self.store).await?;
        let Survey { damage, state } = self.survey().await?;
        let mut report = Verification { damage, ..Verification::default() };
        let Some(mut state) = state else {
            return Ok(Examination { report, state: None, tables: Vec::new() });
        };
        let (mut tables, mut needed) = (Vec::new(), BTreeSet::new());
        let read = async {
            match state.tables(self.store, self.config).await? {
                Some(store) => {
                    (tables, needed) = self.read_tables(&state, &store, &mut report).await?
                }
                None => report.rows = self.count_keys(&state).await?,
            }
            Ok::<_, slatebridge::Error>(())
        };
        let read = read.await;
        let is_readable = survive(read, &mut report.damage)?.is_some();

        needed.extend(state.image.files.keys().cloned());
        let sizes = needed.iter().filter_map(|path| stored.get(path).copied());
        report.checked =
            sizes.chain(state.tail().values().map(|bytes| bytes.len() as u64)).collect();
        if report.damage.is_empty() {
            let orphans = stored.keys().filter(|path| is_bulk(path) && !needed.contains(path));
            report.orphans = orphans.map(Path::to_string).collect();
        }
        (report.kind, report.version) = (Some(state.content), Some(state.version));
        Ok(Examination { report, state: is_readable.then_some(state), tables })
    }

    async fn read_tables(
        &mut self,
        state: &State,
        store: &TableStore,
        report: &mut Verification,
    ) -> Result<(Vec<TableAudit>, BTreeSet<Path>)> {
        let tables = store.audit().await?;
        for table in &tables {
            for (blob, error) in &table.damage {
                let what = error.cause().rsplit_once(blob.as_str()).map_or("", |(_, what)| what);
                let what = if what == " is missing" { "is missing" } else { "cannot be read" };
                report
                    .damage
                    .push(Finding::new(blob, format!("{what}, and {} needs it", table.name)));
            }
            report
                .damage
                .extend(table.violations.iter().map(|what| Finding::new(&table.name, what)));
        }
        (report.tables, report.rows) = (tables.len() as u64, tables.iter().map(|t| t.rows).sum());
        // A table's own damage has been reported above.
        let mut unlisted = Vec::new();
        let needed = survive(store.needed().await, &mut unlisted)?.unwrap_or_default();
        report.warnings.extend(unlisted.into_iter().filter(|_| report.damage.is_empty()));
        let failed = self.check(state, needed.past.clone()).await?;
        report.warnings.extend(failed.iter().map(|(_, error)| Finding::of(error)));
        report.warnings.sort();
        Ok((tables, &needed.current | &needed.past))
    }

    async fn count_keys(&self, state: &State) -> Result<u64> {
        let draft = Draft::new(self.store, state.tail()).await?;
        let reader = Reader::follow(draft.store(), &frugal(self.config)).await?;
        let mut scan = reader.scan(KeyRange::new(None, None)?, Order::Ascending)?;
        let mut keys = 0;
        while scan.next().await?.is_some() {
            keys += 1;
            tokio::task::coop::consume_budget().await;
        }
        reader.close().await.map(|()| keys)
    }
}

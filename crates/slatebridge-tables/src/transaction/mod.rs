//! Transactions: a stored version, and a private draft of the next.

mod constraints;
mod ddl;
mod dml;
mod objects;
mod spill;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use slatebridge_log::Turn;
use tokio::time::Instant;

use crate::catalog::Catalog;
use crate::catalog::table::{TableId, TableInfo};
use crate::column::Column;
use crate::commit::token::{Fate, Token};
use crate::commit::{Progress, Proposal};
use crate::history::History;
use crate::keys::KeyChecker;
use crate::maintenance::merge::Effort;
use crate::rowset::RowSet;
use crate::scan::summary::Summary;
use crate::scan::{Scan, ScanRequest, TableVersion};
use crate::segment::SEGMENT_ROWS;
use crate::{Error, Result, TableStore};
use constraints::Checkers;
pub(crate) use objects::Counters;
pub(crate) use spill::Spilled;
use spill::Spills;

/// Reads one version of the store, plus its own writes. Dropping it rolls back.
///
/// Threads may share it. Each call is atomic: if it fails or is dropped, it has
/// changed nothing and the transaction goes on. Names ignore ASCII case, and
/// columns are addressed by their position in the table's present definition.
pub struct Transaction {
    store: TableStore,
    base: Arc<Catalog>,
    draft: Mutex<Draft>,
    /// Held by a write from its checks until it is applied.
    writing: tokio::sync::Mutex<Writing>,
    spilled: Arc<Spilled>,
    progress: Arc<Progress>,
    /// It was begun at a given version, and only reads.
    is_past: bool,
    /// Keeps other writers waiting, until the commit takes it.
    turn: Mutex<Option<Turn>>,
}

struct Writing {
    checkers: Checkers,
    spills: Spills,
    history: Arc<History>,
    /// Its share of [`History::held`].
    held: usize,
}

impl Writing {
    /// Tells the store how much memory the transaction has, of which its rows take `rows`.
    fn account(&mut self, rows: usize) {
        let now = rows + self.checkers.values().map(KeyChecker::weight).sum::<usize>();
        self.history.held.fetch_add(now.wrapping_sub(self.held), Relaxed);
        self.held = now;
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        self.history.held.fetch_sub(self.held, Relaxed);
    }
}

#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) catalog: Arc<Catalog>,
    /// The tables that may differ from the base, and whether an update set any of their keys.
    pub(crate) touched: BTreeMap<TableId, bool>,
    /// The numbers that it took of each sequence, by its id.
    pub(crate) draws: BTreeMap<u64, RowSet>,
    first_write: Option<Instant>,
    /// Set when the commit begins, to the time since the first write.
    ended: Option<Duration>,
}

impl Transaction {
    pub(crate) fn new(store: TableStore, turn: Option<Turn>) -> Self {
        let base = store.history().latest();
        Self { turn: Mutex::new(turn), is_past: false, ..Self::reading(store, base) }
    }

    pub(crate) fn reading(store: TableStore, base: Arc<Catalog>) -> Self {
        let ((checkers, spills), history) = (Default::default(), store.history().clone());
        Self {
            draft: Mutex::new(Draft {
                catalog: base.clone(),
                touched: BTreeMap::new(),
                draws: BTreeMap::new(),
                first_write: None,
                ended: None,
            }),
            store,
            base,
            spilled: Arc::new(Spilled::new(&history)),
            writing: Writing { checkers, spills, history, held: 0 }.into(),
            progress: Arc::default(),
            is_past: true,
            turn: Mutex::default(),
        }
    }

    /// The stored version that it reads.
    pub fn version(&self) -> u64 {
        self.base.version
    }

    /// Changes with every change to a schema or a definition, its own included.
    pub fn catalog_revision(&self) -> u64 {
        self.draft.lock().catalog.revision
    }

    /// The names of all schemas.
    pub fn schemas(&self) -> Vec<String> {
        self.draft.lock().catalog.schemas.values().cloned().collect()
    }

    /// A schema's name as it was created.
    pub fn schema(&self, name: &str) -> Option<String> {
        self.draft.lock().catalog.schema(name).ok().cloned()
    }

    /// The tables of a schema, by name.
    pub fn tables(&self, schema: &str) -> Vec<TableInfo> {
        let catalog = &self.draft.lock().catalog;
        let info = |id| Some(catalog.tables.get(&id)?.info(id));
        catalog.tables_in(schema).into_iter().filter_map(info).collect()
    }

    /// The table of that name.
    pub fn table(&self, schema: &str, name: &str) -> Option<TableInfo> {
        let id = self.draft.lock().catalog.find(schema, name)?;
        self.table_by_id(id)
    }

    /// The table with that id.
    pub fn table_by_id(&self, table: TableId) -> Option<TableInfo> {
        Some(self.draft.lock().catalog.tables.get(&table)?.info(table))
    }

    /// Whether it has written anything.
    pub fn has_writes(&self) -> bool {
        !Arc::ptr_eq(&self.draft.lock().catalog, &self.base)
    }

    /// Starts a scan. It sees the transaction's writes so far, and no later ones.
    pub async fn scan(&self, table: TableId, request: ScanRequest) -> Result<Scan> {
        let mut scan = self.source(table)?.scan(request).await?;
        scan.spilled = Some(self.spilled.clone());
        Ok(scan)
    }

    /// What statistics say of a column, for a planner. It reads no rows.
    pub async fn summary(&self, table: TableId, column: usize) -> Result<Summary> {
        self.source(table)?.summary(column).await
    }

    /// The least or greatest value of an ordered column, as one row, which is
    /// NULL if there is no value.
    pub async fn extreme(&self, table: TableId, column: usize, greatest: bool) -> Result<Column> {
        self.source(table)?.extreme(column, greatest).await
    }

    /// Ends the transaction, and returns once its writes are stored.
    ///
    /// If this future is dropped, the commit is not sent from then on. One that
    /// was already sent lands whole or not at all; [`fate`](Self::fate) says where it stands.
    pub async fn commit(&self) -> Result<()> {
        let draft = {
            let mut writing = self.writing.lock().await;
            self.draft.lock().end()?;
            self.finish_spills(&mut writing.spills).await?;
            self.draft.lock().clone()
        };
        let turn = self.turn.lock().take();
        if !Arc::ptr_eq(&draft.catalog, &self.base) {
            let queue = self.store.queue()?;
            let proposal = Proposal::new(self.store.history(), &self.base, &draft).await?;
            if !proposal.is_empty() {
                let claimed = self.spilled.claim(proposal.blobs());
                let result = match self.store.history().check_stored(&claimed).await {
                    Ok(()) => queue.commit(proposal, self.progress.clone(), turn).await,
                    Err(error) => Err(error),
                };
                match self.fate() {
                    Fate::NotLanded => self.spilled.add(claimed.into_iter()),
                    Fate::Landed => self.build_new_indexes(&draft).await,
                    Fate::Unknown(_) => {}
                }
                return result;
            }
        }
        self.progress.nothing_to_send();
        Ok(())
    }

    /// Indexes the rows that were there before their key. Whatever a failure leaves is only
    /// slower to look up, until a later merge gets to it.
    async fn build_new_indexes(&self, draft: &Draft) {
        if draft.catalog.revision == self.base.revision {
            return;
        }
        for (&id, before) in
            self.base.tables.iter().filter(|(_, table)| table.rows > SEGMENT_ROWS as u64)
        {
            let had = self.base.indexes_of(&before.layout);
            let now =
                draft.catalog.tables.get(&id).map(|table| draft.catalog.indexes_of(&table.layout));
            if now.is_some_and(|now| now.iter().any(|key| !had.contains(key)))
                && let Err(error) = self.store.merge_fully(id, Effort::Usual).await
            {
                log::warn!("building an index failed, and is left to a later merge: {error}");
            }
        }
    }

    /// The time from its first write to its commit: what doing it again will take.
    /// See [`TableStore::begin_in_turn`].
    pub fn work(&self) -> Duration {
        self.draft.lock().ended.unwrap_or_default()
    }

    /// Where the commit stands, once [`commit`](Self::commit) has returned or been dropped.
    pub fn fate(&self) -> Fate {
        self.progress.fate()
    }

    /// The token of the commit, if it has landed or may have.
    pub fn token(&self) -> Option<Token> {
        self.progress.token()
    }

    fn source(&self, table: TableId) -> Result<TableVersion> {
        self.store.check_open()?;
        let draft = self.draft.lock();
        draft.check_active()?;
        Ok(TableVersion::new(self.store.history(), &self.base, draft.catalog.table(table)?))
    }

    /// Runs `change`, which must fail before it changes anything or not at all.
    fn edit<T>(&self, change: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.store.queue()?;
        if self.is_past {
            return Err(Error::invalid("a transaction that was begun at a version only reads"));
        }
        let mut draft = self.draft.lock();
        draft.check_active()?;
        draft.first_write.get_or_insert_with(Instant::now);
        change(&mut draft)
    }
}

impl Draft {
    fn check_active(&self) -> Result<()> {
        if self.ended.is_some() { Err(Error::invalid("the transaction has ended")) } else { Ok(()) }
    }

    fn end(&mut self) -> Result<()> {
        self.check_active()?;
        self.ended = Some(self.first_write.map_or(Duration::ZERO, |at| at.elapsed()));
        Ok(())
    }

    /// The catalog, for a change to `table`.
    fn touch(&mut self, table: TableId) -> &mut Catalog {
        self.touched.entry(table).or_default();
        Arc::make_mut(&mut self.catalog)
    }
}

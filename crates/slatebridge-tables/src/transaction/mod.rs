//! Transactions: a stored version, and a private draft of the next.

mod constraints;
mod ddl;
mod dml;
mod objects;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use slatebridge_log::Turn;
use tokio::time::Instant;

use crate::catalog::Catalog;
use crate::catalog::table::{TableId, TableInfo};
use crate::column::Column;
use crate::commit::token::{Fate, Token};
use crate::commit::{Progress, Proposal};
use crate::rowset::RowSet;
use crate::scan::{Scan, ScanRequest, TableVersion};
use crate::{Error, Result, TableStore};
use constraints::Checkers;
pub(crate) use objects::Counters;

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
    writing: tokio::sync::Mutex<Checkers>,
    progress: Arc<Progress>,
    /// It was begun at a given version, and only reads.
    is_past: bool,
    /// Keeps other writers waiting, until the commit takes it.
    turn: Mutex<Option<Turn>>,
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
            writing: Default::default(),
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
        let scan = self.source(table)?.scan(request).await?;
        scan.preload().await?;
        Ok(scan)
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
            let _writing = self.writing.lock().await;
            let mut draft = self.draft.lock();
            draft.check_active()?;
            draft.ended = Some(draft.first_write.map_or(Duration::ZERO, |at| at.elapsed()));
            draft.clone()
        };
        let turn = self.turn.lock().take();
        if !Arc::ptr_eq(&draft.catalog, &self.base) {
            let queue = self.store.queue()?;
            let proposal = Proposal::new(self.store.history(), &self.base, &draft).await?;
            if !proposal.is_empty() {
                return queue.commit(proposal, self.progress.clone(), turn).await;
            }
        }
        self.progress.nothing_to_send();
        Ok(())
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

    /// The catalog, for a change to `table`.
    fn touch(&mut self, table: TableId) -> &mut Catalog {
        self.touched.entry(table).or_default();
        Arc::make_mut(&mut self.catalog)
    }
}

//! The snapshot that new transactions get, and the transactions that may yet write.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::source::Snapshot;

pub(crate) struct Latest(Mutex<State>);

struct State {
    snapshot: Arc<Snapshot>,
    /// How many transactions are open at each sequence number.
    open: BTreeMap<u64, usize>,
}

/// Keeps the history of the commits after a transaction's snapshot.
pub(crate) struct Registration(Arc<Latest>, u64);

impl Drop for Registration {
    fn drop(&mut self) {
        let open = &mut self.0.0.lock().open;
        match open.get_mut(&self.1) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(open.remove(&self.1)),
        }
    }
}

impl Latest {
    pub(super) fn new(snapshot: Snapshot) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { snapshot: Arc::new(snapshot), open: BTreeMap::new() })))
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.0.lock().snapshot.clone()
    }

    pub(crate) fn register(self: &Arc<Self>) -> (Arc<Snapshot>, Registration) {
        let mut state = self.0.lock();
        let snapshot = state.snapshot.clone();
        *state.open.entry(snapshot.seq).or_default() += 1;
        let registration = Registration(self.clone(), snapshot.seq);
        (snapshot, registration)
    }

    /// Returns the sequence number of the oldest transaction that was open by then.
    pub(super) fn publish(&self, snapshot: Snapshot) -> Option<u64> {
        let mut state = self.0.lock();
        let _replaced = std::mem::replace(&mut state.snapshot, Arc::new(snapshot));
        let oldest = state.open.first_key_value().map(|(seq, _)| *seq);
        drop(state);
        oldest
    }

    pub(crate) fn open_transactions(&self) -> usize {
        self.0.lock().open.values().sum()
    }
}

//! The bridge, driving real SlateDB.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

#[path = "../../../../tests/faulty_store.rs"]
mod faulty_store;

mod callbacks;
mod cancellation;
mod lifecycle;

use std::ffi::{c_int, c_void};

use faulty_store::{Faults, PATIENCE};
use slatebridge::{Bytes, Config, Database, Result, Store, Transaction};
use slatebridge_ffi::{Call, Effect, Probe, Runtime};

/// An open database, as a host would hold it, on a store that can misbehave.
struct Host {
    runtime: Runtime,
    db: std::sync::Arc<Database>,
    store: Store,
    faults: Faults,
}

impl Host {
    fn open(settings: &str) -> Self {
        let runtime = Runtime::new(Some(1), PATIENCE).unwrap();
        let store =
            runtime.block_on(Call::default(), Store::connect("memory://", "", &Config::default()));
        Self::open_on(runtime, store.unwrap(), settings)
    }

    fn open_on(runtime: Runtime, store: Store, settings: &str) -> Self {
        let (config, faults) = (Config::from_toml(settings).unwrap(), Faults::default());
        runtime.explain_timeouts(&store);
        let db =
            runtime.block_on(Call::default(), Database::open(faults.wrap(store.clone()), &config));
        Self { runtime, db: db.unwrap().into(), store, faults }
    }

    fn close(&self) -> Result<()> {
        let db = self.db.clone();
        self.runtime.close(async move { db.close().await })
    }

    fn reopen(self) -> Self {
        self.close().unwrap();
        Self::open_on(Runtime::new(Some(1), PATIENCE).unwrap(), self.store, "")
    }

    /// A database whose `ROWS` rows are all in the store, and none in the cache.
    fn cold() -> Self {
        let host = Self::open("");
        let txn = host.db.begin().unwrap();
        for row in 0..ROWS {
            txn.put(&row.to_be_bytes(), &[0; 1000]).unwrap();
        }
        host.commit(Call::default(), txn).unwrap();
        host.reopen()
    }

    fn writing(&self, keys: &[&str]) -> Transaction {
        let txn = self.db.begin().unwrap();
        keys.iter().for_each(|key| txn.put(key.as_bytes(), b"value").unwrap());
        txn
    }

    fn commit(&self, call: Call, txn: Transaction) -> Result<()> {
        self.runtime.block_on(Call { effect: Effect::Commit, ..call }, txn.commit())
    }

    fn get(&self, call: Call, key: impl AsRef<[u8]>) -> Result<Option<Bytes>> {
        self.runtime.block_on(call, self.db.begin()?.get(key.as_ref()))
    }

    /// Whether `key` has landed, once every commit in flight is settled.
    fn settled(&self, key: &str) -> bool {
        self.runtime.block_on(Call::default(), self.db.flush()).unwrap();
        self.get(Call::default(), key).unwrap().is_some()
    }
}

const ROWS: u32 = 2000;

/// Makes a call whose probe is `interrupted`.
fn probed<F: Fn() -> bool, T>(interrupted: F, call: impl FnOnce(Call) -> T) -> T {
    unsafe extern "C" fn ask<F: Fn() -> bool>(context: *mut c_void) -> c_int {
        // SAFETY: the context is the closure below, which outlives the call.
        unsafe { (*context.cast::<F>())() }.into()
    }
    // SAFETY: as above.
    call(Call::with_probe(unsafe {
        Probe::new(Some(ask::<F>), (&raw const interrupted).cast_mut().cast())
    }))
}

//! Deletes, and credentials that may not make them.
//!
//! Only space depends on a delete. Told of a refusal, SlateDB would retry it for ever.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use slatedb::object_store::Result;
use slatedb::object_store::path::Path;
use tokio::time::Instant;

use super::super::answer::denies_access;
use super::super::failure::{Verb, describe};
use super::Watch;

/// How long a folder is left alone after a refusal.
const RESPITE: Duration = Duration::from_secs(600);

/// The folders in which the store has refused to delete.
#[derive(Default)]
pub(crate) struct Undeletable {
    refused: Mutex<HashMap<String, Instant>>,
    told: AtomicBool,
    warning: Mutex<Option<String>>,
}

fn folder(path: &Path) -> &str {
    path.as_ref().split('/').next().unwrap_or_default()
}

impl Undeletable {
    fn holds(&self, path: &Path) -> bool {
        self.refused.lock().get(folder(path)).is_some_and(|at| at.elapsed() < RESPITE)
    }

    pub(crate) fn take_warning(&self) -> Option<String> {
        self.warning.lock().take()
    }
}

impl Watch {
    /// For upkeep, an object that may not be deleted counts as dealt with.
    pub(super) async fn delete(&self, locations: Vec<Result<Path>>) -> Vec<Result<Path>> {
        let (store, undeletable) = (&self.store, &self.store.undeletable);
        let is_upkeep = store.seen().is_some() || store.optional;
        let (mut results, mut asked) = (Vec::new(), Vec::new());
        for location in locations {
            match location {
                Ok(path) if !(is_upkeep && undeletable.holds(&path)) => asked.push(path),
                settled => results.push(settled),
            }
        }
        let mut denied = false;
        let mut answers = store.objects.delete_stream(stream::iter(asked.clone()).map(Ok).boxed());
        while let Some(answer) = answers.next().await {
            match answer {
                Err(error) if is_upkeep && denies_access(&describe(&error)) => denied = true,
                answer => {
                    asked.retain(|path| answer.as_ref().ok() != Some(path));
                    results.push(store.failures.record(Verb::Delete, &Path::ROOT, answer));
                }
            }
        }
        if denied {
            let folders = asked.iter().map(|path| (folder(path).to_owned(), Instant::now()));
            undeletable.refused.lock().extend(folders);
            results.extend(asked.into_iter().map(Ok));
            if !undeletable.told.swap(true, Relaxed) {
                let warning = format!(
                    "these credentials may not delete in {store}, so what is no longer needed \
                     stays there until a writer that may delete opens it"
                );
                log::warn!("{warning}");
                *undeletable.warning.lock() = Some(warning);
            }
        }
        results
    }
}

//! What a backup and a restore share: copying the bulk of one whole state while writers run.

use std::collections::{BTreeSet, HashMap};

use slatebridge::image::Wanted;
use slatebridge::object_store::path::Path;
use slatebridge::{Config, Kind, Result, Store};

use crate::place::{self, Listing};
use crate::survey::{State, Survey, refusal};
use crate::transfer::{Item, transfer};
use crate::{Copied, Finding, Progress};

/// Upkeep in the source may delete what a state needs. Each further try copies only the news.
const ATTEMPTS: usize = 32;

/// A state whose sorted files and blobs have all been read.
pub(crate) struct Read {
    pub(crate) state: State,
    /// Those that the copy has.
    pub(crate) bulk: BTreeSet<Path>,
    pub(crate) report: Copied,
}

/// The sorted files and blobs in `paths`, with their sizes in `source`.
pub(crate) async fn items(
    source: &Store,
    state: &State,
    paths: impl IntoIterator<Item = Path>,
) -> Result<Vec<Item>> {
    let paths: Vec<_> = paths.into_iter().collect();
    let blobs = match paths.iter().all(|path| state.image.files.contains_key(path)) {
        true => Listing::new(),
        false => place::list(source, slatebridge_tables::stored::BLOBS).await?,
    };
    let item = |path: Path| {
        let file = state.image.files.get(&path).cloned();
        let size = file.as_ref().map(|file| file.size).or(blobs.get(&path).copied());
        Item { path, size, file }
    };
    Ok(paths.into_iter().map(item).collect())
}

/// Copies to `dest` what it lacks of the bulk of `first`, or of a later state. With no
/// `dest`, that is only checked. `had` is what `dest` has.
pub(crate) async fn read_bulk(
    (source, dest): (&Store, Option<&Store>),
    config: &Config,
    wanted: &Wanted,
    first: (State, Vec<Finding>),
    had: &Listing,
    progress: &Progress,
) -> Result<Read> {
    let (mut written, mut suspected) = (HashMap::new(), Vec::new());
    let (mut state, mut warnings) = first;
    for _ in 0..ATTEMPTS {
        let listed = async {
            let tables = state.tables(source, config).await?;
            state.bulk(tables.as_ref()).await
        };
        let failed = match listed.await {
            Err(error) if error.kind() == Kind::Corruption => vec![Finding::of(&error)],
            Err(error) => return Err(error),
            Ok([current, past]) => {
                let mut bulk = &current | &past;
                let mut todo = items(source, &state, bulk.iter().cloned()).await?;
                // What the source has lost, the copy keeps.
                let is_there = |item: &Item, size: &u64| item.size.is_none_or(|it| it == *size);
                todo.retain(|item| {
                    let size = written.get(&item.path).or(had.get(&item.path));
                    !size.is_some_and(|size| is_there(item, size))
                });
                written
                    .extend(todo.iter().filter_map(|item| Some((item.path.clone(), item.size?))));
                let mut failed = Vec::new();
                for (path, error) in transfer(source, dest, todo, progress).await? {
                    written.remove(&path);
                    bulk.remove(&path);
                    // A sweep may have taken the oldest versions since.
                    let findings =
                        if current.contains(&path) { &mut failed } else { &mut warnings };
                    findings.push(Finding::of(&error));
                }
                if failed.is_empty() {
                    let reused = bulk.iter().filter(|path| !written.contains_key(path));
                    let report = Copied {
                        kind: state.content,
                        version: state.version,
                        copied: written.values().copied().collect(),
                        reused: reused.filter_map(|path| had.get(path).copied()).collect(),
                        set_aside: None,
                        replaced_version: None,
                        warnings,
                    };
                    return Ok(Read { state, bulk, report });
                }
                failed
            }
        };
        if let Some(lasting) = failed.iter().find(|finding| suspected.contains(*finding)) {
            return Err(refusal(source, std::slice::from_ref(lasting)));
        }
        suspected = failed;
        (state, warnings) = Survey::whole(source, config, wanted).await?;
    }
    Err(slatebridge::Error::io(
        Kind::Other,
        format!("upkeep in {source} keeps deleting what is being copied: lengthen its retention"),
    ))
}

impl Copied {
    pub(crate) fn count<'a>(&mut self, written: impl Iterator<Item = &'a bytes::Bytes>) {
        for bytes in written {
            self.copied.objects += 1;
            self.copied.bytes += bytes.len() as u64;
        }
    }
}

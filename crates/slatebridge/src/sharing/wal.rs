//! Reading SlateDB's write-ahead log directly, at one request an object.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use slatedb::object_store::memory::InMemory;
use slatedb::object_store::path::Path;
use slatedb::object_store::{self, ObjectStore, ObjectStoreExt};
use slatedb::{RowEntry, WalReader};

use super::patiently;
use crate::Result;
use crate::store::wal::{object_id, object_path};

/// The ids and sizes of the objects after `id`. Unlike asking for the next id,
/// this cannot miss news, since the collector never takes the last object.
pub(super) async fn list_after(objects: &dyn ObjectStore, id: u64) -> Result<BTreeMap<u64, u64>> {
    let (folder, offset) = (Path::from("wal"), object_path(id));
    let list = || objects.list_with_offset(Some(&folder), &offset).try_collect::<Vec<_>>();
    let found = patiently(list).await?.into_iter();
    Ok(found.filter_map(|meta| Some((object_id(&meta.location)?, meta.size))).collect())
}

/// The rows of an object, if it exists. A fence has none.
pub(super) async fn read(objects: &dyn ObjectStore, id: u64) -> Result<Option<Vec<RowEntry>>> {
    let path = object_path(id);
    let get = || async {
        match objects.get(&path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found?.bytes().await.map(Some),
        }
    };
    match patiently(get).await? {
        Some(bytes) => decode(id, bytes).await.map(Some),
        None => Ok(None),
    }
}

/// SlateDB decodes only from a store, with several requests, so it gets one in memory.
async fn decode(id: u64, bytes: Bytes) -> Result<Vec<RowEntry>> {
    let mut rows = Vec::new();
    if !bytes.is_empty() {
        let memory = InMemory::new();
        memory.put(&object_path(id), bytes.into()).await?;
        let file = WalReader::new(Path::ROOT, Arc::new(memory)).get(id);
        let mut entries = file.iterator().await?;
        while let Some(row) = entries.next().await? {
            rows.push(row);
        }
    }
    Ok(rows)
}

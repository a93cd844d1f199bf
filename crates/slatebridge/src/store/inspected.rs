//! What an inspection has read, served to SlateDB while it opens.
//!
//! So SlateDB opens exactly the state that was found whole, and asks for none of it again.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::{StreamExt, stream};
use slatedb::object_store::path::Path;
use slatedb::object_store::{Error, GetOptions, GetResult, GetResultPayload, ObjectMeta, Result};

use super::names::Series;
use super::seen::Fingerprint;

/// An object that was read whole.
#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) meta: ObjectMeta,
    pub(crate) bytes: Bytes,
}

impl Object {
    /// What a missing fence would have been.
    pub(crate) fn fence(id: u64) -> Self {
        let (location, last_modified) = (Series::Wal.path(id), Default::default());
        let meta = ObjectMeta { location, last_modified, size: 0, e_tag: None, version: None };
        Self { meta, bytes: Bytes::new() }
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let checksum = Some(crc32fast::hash(&self.bytes));
        Fingerprint { size: self.meta.size, e_tag: self.meta.e_tag.clone(), checksum }
    }

    fn answer(&self, options: &GetOptions) -> Option<Result<GetResult>> {
        let range = match &options.range {
            Some(range) => range.as_range(self.meta.size).ok()?,
            None => 0..self.meta.size,
        };
        let bytes = self.bytes.slice(range.start as usize..range.end as usize);
        Some(Ok(GetResult {
            payload: GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed()),
            meta: self.meta.clone(),
            range,
            attributes: Default::default(),
            extensions: Default::default(),
        }))
    }
}

#[derive(Default)]
pub(crate) struct Inspected {
    /// The listing of the manifests, cut down to the newest. Served once.
    pub(crate) listing: Option<Vec<ObjectMeta>>,
    /// Manifests, and their boundary even if it is absent. Each is served once.
    pub(crate) singles: Vec<(Path, Option<Object>)>,
    pub(crate) wal: BTreeMap<u64, Object>,
    /// Later WAL objects are said to be absent.
    pub(crate) wal_end: Option<u64>,
}

impl Inspected {
    pub(super) fn get(&mut self, path: &Path, options: &GetOptions) -> Option<Result<GetResult>> {
        let absent =
            || Some(Err(Error::NotFound { path: path.to_string(), source: "absent".into() }));
        if let Some((Series::Wal, id)) = Series::of(path) {
            return match self.wal.get(&id) {
                Some(object) => object.answer(options),
                None if id > self.wal_end? => absent(),
                None => None,
            };
        }
        let at = self.singles.iter().position(|(known, _)| known == path)?;
        self.singles.swap_remove(at).1.map_or_else(absent, |object| object.answer(options))
    }

    /// What SlateDB reads to learn the fate of a write must come from the store.
    pub(super) fn note_write(&mut self, path: &Path) {
        (self.listing, self.singles) = Default::default();
        if let Some((Series::Wal, _)) = Series::of(path) {
            self.wal_end = None;
        }
    }
}

//! The stored objects. Each operation is one atomic step, and every write of a cell is checked.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::time::SystemTime;

use bytes::Bytes;
use futures::{StreamExt, stream};
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{
    Attributes, Error, GetOptions, GetResult, GetResultPayload, ObjectMeta, PutMode, PutOptions,
    PutResult, Result,
};

use crate::cell;
use crate::plant::Plant;
use crate::world::require;

#[derive(Clone)]
struct Object {
    bytes: Bytes,
    meta: ObjectMeta,
    attributes: Attributes,
}

#[derive(Clone)]
pub struct Bucket {
    objects: BTreeMap<Path, Object>,
    ring: u64,
    plant: Option<Plant>,
    /// As MinIO does.
    if_match_creates: bool,
    /// The number of entries that have been written.
    pub entries: u64,
    /// How far the log is folded, if the scenario keeps count.
    pub folded: Option<u64>,
}

pub fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

impl Bucket {
    pub fn new(ring: u64, plant: Option<Plant>, if_match_creates: bool) -> Self {
        let objects = BTreeMap::new();
        Self { objects, ring, plant, if_match_creates, entries: 0, folded: None }
    }

    pub fn check_condition(&self, path: &Path, mode: &PutMode) -> Result<()> {
        let e_tag = self.objects.get(path).map(|object| &object.meta.e_tag);
        let (path, source) = (path.to_string(), "the condition does not hold".into());
        match (mode, e_tag) {
            (PutMode::Create, Some(_)) => Err(Error::AlreadyExists { path, source }),
            (PutMode::Update(_), None) if self.if_match_creates => Ok(()),
            (PutMode::Update(expected), _) if e_tag != Some(&expected.e_tag) => {
                Err(Error::Precondition { path, source })
            }
            _ => Ok(()),
        }
    }

    pub fn put(
        &mut self,
        path: &Path,
        bytes: Bytes,
        options: PutOptions,
        now: SystemTime,
    ) -> Result<PutResult> {
        let cell = cell::is_cell(path.as_ref()).then(|| cell::parse(&bytes));
        let planted = |plant| cell.is_some() && self.plant == Some(plant);
        if !planted(Plant::PutUnchecked) && !planted(Plant::CheckBeforeThePut) {
            self.check_condition(path, &options.mode)?;
        }
        // As on S3, the same content has the same ETag.
        let content = match &cell {
            Some(cell) if planted(Plant::ETagIgnoresThePosition) => &cell.payload,
            _ => &bytes,
        };
        let e_tag = Some(format!("\"{:x}\"", digest(content)));
        let deletes = planted(Plant::TrimByDeleting) && cell.as_ref().is_some_and(|c| !c.is_entry);
        if let Some(cell) = &cell {
            self.check_cell(cell);
        }
        let (location, size) = (path.clone(), bytes.len() as u64);
        let meta = ObjectMeta {
            location,
            last_modified: now.into(),
            size,
            e_tag: e_tag.clone(),
            version: None,
        };
        self.objects.insert(path.clone(), Object { bytes, meta, attributes: options.attributes });
        if deletes {
            self.objects.remove(path);
        }
        Ok(PutResult { e_tag, version: None, extensions: Default::default() })
    }

    fn check_cell(&mut self, cell: &cell::Cell) {
        let (position, entries) = (cell.position, self.entries);
        require!(position > entries, "position {position} was written twice");
        if cell.is_entry {
            require!(position == entries + 1, "entry {position} was written after {entries}");
            self.entries = position;
        }
        let replaced = position.saturating_sub(self.ring);
        require!(replaced < self.entries.max(1), "the newest entry, {replaced}, was overwritten");
        let is_folded = self.folded.is_none_or(|folded| replaced <= folded);
        require!(is_folded, "entry {replaced} was overwritten before its fold");
    }

    pub fn get(&self, path: &Path, options: &GetOptions) -> Result<GetResult> {
        let absent = || Error::NotFound { path: path.to_string(), source: "no such key".into() };
        let Object { bytes, meta, attributes } = self.objects.get(path).ok_or_else(absent)?.clone();
        options.check_preconditions(&meta)?;
        let range = match &options.range {
            Some(range) => range
                .as_range(meta.size)
                .map_err(|error| Error::Generic { store: "bucket", source: error.into() })?,
            None => 0..meta.size,
        };
        let body = bytes.slice(range.start as usize..range.end as usize);
        let payload = GetResultPayload::Stream(stream::iter([Ok(body)]).boxed());
        Ok(GetResult { payload, meta, range, attributes, extensions: Default::default() })
    }

    pub fn list(&self, prefix: &Path) -> Vec<ObjectMeta> {
        let is_below = |path: &Path| path != prefix && path.prefix_matches(prefix);
        let objects = self.objects.iter().filter(|(path, _)| is_below(path));
        objects.map(|(_, object)| object.meta.clone()).collect()
    }

    pub fn delete(&mut self, path: &Path) {
        require!(!cell::is_cell(path.as_ref()), "{path} was deleted");
        self.objects.remove(path);
    }
}

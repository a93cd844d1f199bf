//! Writes, each kind of object in its own way.

use slatedb::object_store::path::Path;
use slatedb::object_store::{
    Error as StoreError, PutMode, PutOptions, PutPayload, PutResult, Result,
};

use super::Watched;
use crate::Error;
use crate::store::create::{Created, create};
use crate::store::failure::{Verb, lasting};
use crate::store::names::{Series, is_slatedbs, is_sorted_file};
use crate::store::seen::Fingerprint;
use crate::store::{format, seal};

impl Watched {
    pub(super) async fn write(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let store = &self.watch.store;
        match (&options.mode, Series::of(path)) {
            (PutMode::Create, Some((Series::Wal, id))) => self.log(id, payload, options).await,
            (PutMode::Create, Some((series, id))) if !seal::is_sealed(&payload) => {
                let payload = match series == Series::Manifest && self.is_format_2() {
                    true => format::with_mark(payload, true).into(),
                    false => payload,
                };
                let sealed = seal::seal(&payload, self.author, self.wal.end());
                let sent = store.now();
                let stored = self.create(path, sealed.into(), options, true).await?;
                if let (Series::Manifest, Some(seen)) = (series, store.seen()) {
                    seen.note_own_manifest(id, sent);
                }
                Ok(stored)
            }
            (PutMode::Create, _) if is_slatedbs(path) => {
                self.create(path, payload, options, false).await
            }
            // SlateDB never uses such a name twice, and a bucket's policy may demand a condition.
            (PutMode::Overwrite, _) if is_sorted_file(path) && store.is_remote() => {
                let conditional = PutOptions { mode: PutMode::Create, ..options.clone() };
                match self.create(path, payload.clone(), conditional, true).await {
                    Err(StoreError::AlreadyExists { .. }) => {
                        self.send(path, payload, options).await
                    }
                    result => result,
                }
            }
            _ => self.send(path, payload, options).await,
        }
    }

    /// One request, whose answer is passed on unproven.
    pub(in crate::store) async fn send(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let verb = match options.mode {
            PutMode::Create => Verb::Create,
            PutMode::Update(_) => Verb::Update,
            PutMode::Overwrite => Verb::Overwrite,
        };
        self.watch.request(verb, path, self.objects().put_opts(path, payload, options)).await
    }

    async fn create(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
        unique: bool,
    ) -> Result<PutResult> {
        let folder = self.watch.store.folder();
        let attempt = create(self.objects(), folder, (path, payload.clone(), options), unique);
        let created = self.watch.request(Verb::Create, path, attempt).await?;
        self.conclude(path, &payload, created)
    }

    /// A fence, or commits. A new writer starts with a fence, so the first object
    /// that the old one finds in its way is empty.
    async fn log(&self, id: u64, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let (store, path, bytes) =
            (&self.watch.store, &Series::Wal.path(id), payload.content_length());
        let stored = if bytes == 0 {
            self.create(path, payload, options, false).await?
        } else if store.seen().is_some_and(|seen| seen.is_overtaken(id)) {
            return Err(StoreError::AlreadyExists {
                path: path.to_string(),
                source: "overtaken".into(),
            });
        } else {
            let attempt =
                create(self.objects(), store.folder(), (path, payload.clone(), options), true);
            let created =
                store.failures.record(Verb::Create, path, self.wal.attempt(attempt).await)?;
            if let (Created::Taken(_, 1..), Some(seen)) = (&created, store.seen()) {
                let stray = Error::replaced(path, "holds another writer's commits");
                seen.condemn(stray.clone());
                return Err(lasting(stray));
            }
            self.conclude(path, &payload, created)?
        };
        self.wal.stored(id, bytes);
        Ok(stored)
    }

    fn conclude(&self, path: &Path, payload: &PutPayload, created: Created) -> Result<PutResult> {
        let store = &self.watch.store;
        let stored = match created {
            Created::Stored(stored) => stored,
            Created::Taken(taken, _) => {
                return store.failures.record(Verb::Create, path, Err(taken));
            }
        };
        if let Some(seen) = store.seen() {
            seen.note(path, || {
                let mut checksum = crc32fast::Hasher::new();
                payload.iter().for_each(|bytes| checksum.update(bytes));
                let (size, e_tag) = (payload.content_length() as u64, stored.e_tag.clone());
                Fingerprint { size, e_tag, checksum: Some(checksum.finalize()) }
            });
        }
        Ok(stored)
    }
}

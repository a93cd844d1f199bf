//! The doctor's own objects, in a folder that no database looks at.

use std::path::PathBuf;

use slatebridge::object_store::path::Path;
use slatebridge::object_store::{
    Error as StoreError, ObjectMeta, ObjectStoreExt, PutMode, UpdateVersion,
};
use slatebridge::{Config, Error, Kind, Result, Store, Uuid};

use crate::insist::insist;

const CONTENT: &str = "`slatebridge doctor` wrote this, and it may be deleted.\n";
/// What a write that must be refused would store.
const WRONG: &str = "This overwrote an object against its condition, and may be deleted.\n";

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Absent,
    Unchanged,
}

pub(super) struct Scratch {
    store: Store,
    name: String,
    /// Where the objects are in `store`.
    prefix: String,
    /// The local folders that the first write creates, innermost first.
    new_folders: Vec<PathBuf>,
}

impl Scratch {
    pub(super) async fn within(store: &Store, config: &Config) -> Result<Self> {
        let name = format!("doctor-{}", Uuid::new_v4().simple());
        let Some(folder) = store.folder() else {
            let prefix = name.clone();
            return Ok(Self { store: store.clone(), name, prefix, new_folders: Vec::new() });
        };
        // Local files have `If-Match` only in a store's folder `log`, by way of `log/staged`.
        let store = Store::connect(&folder.to_string_lossy(), &name, config).await?;
        let innermost = folder.join(&name).join("log/staged");
        let new = innermost.ancestors().take_while(|folder| !folder.exists());
        Ok(Self { store, name, prefix: "log".into(), new_folders: new.map(Into::into).collect() })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    fn path(&self, number: usize) -> Path {
        format!("{}/{number}", self.prefix).into()
    }

    /// Whether the store took it.
    async fn put(&self, number: usize, content: &'static str, mode: PutMode) -> Result<bool> {
        let (objects, path) = (self.store.objects(), self.path(number));
        insist(&self.store, || async {
            match objects.put_opts(&path, content.into(), mode.clone().into()).await {
                Err(StoreError::AlreadyExists { .. } | StoreError::Precondition { .. }) => {
                    Ok(false)
                }
                stored => stored.map(|_| true),
            }
        })
        .await
    }

    /// The name is ours alone, so an object that is there is from an attempt whose reply was lost.
    pub(super) async fn create(&self, number: usize) -> Result<()> {
        self.put(number, CONTENT, PutMode::Create).await.map(drop)
    }

    async fn get(&self, number: usize) -> Result<(ObjectMeta, bytes::Bytes)> {
        let (objects, path) = (self.store.objects(), self.path(number));
        insist(&self.store, || async {
            let found = objects.get(&path).await?;
            Ok((found.meta.clone(), found.bytes().await?))
        })
        .await
    }

    pub(super) async fn read(&self, number: usize) -> Result<ObjectMeta> {
        match self.get(number).await? {
            (meta, content) if content == CONTENT => Ok(meta),
            _ => Err(Error::io(Kind::Other, "the store gave other bytes than it was given")),
        }
    }

    /// Fails unless the store refuses a write whose condition is false, and takes one whose is true.
    pub(super) async fn try_condition(&self, number: usize, condition: Condition) -> Result<()> {
        let stale =
            UpdateVersion { e_tag: Some(format!("\"{:032}\"", 0)), version: Some("1".into()) };
        let untrue = match condition {
            Condition::Absent => PutMode::Create,
            Condition::Unchanged => PutMode::Update(stale),
        };
        if self.put(number, WRONG, untrue).await? {
            let why = "the store ignores it, so one commit could overwrite another";
            return Err(Error::io(Kind::Other, why));
        }
        if let Condition::Unchanged = condition {
            let (ObjectMeta { e_tag, version, .. }, _) = self.get(number).await?;
            if !self.put(number, CONTENT, PutMode::Update(UpdateVersion { e_tag, version })).await?
            {
                return Err(Error::io(
                    Kind::Other,
                    "the store refuses a write whose condition holds",
                ));
            }
        }
        Ok(())
    }

    pub(super) async fn delete(&self, number: usize) -> Result<()> {
        let (objects, path) = (self.store.objects(), self.path(number));
        insist(&self.store, || async {
            match objects.delete(&path).await {
                Err(StoreError::NotFound { .. }) => Ok(()),
                deleted => deleted,
            }
        })
        .await
    }

    /// Only an empty folder goes, so one that another process has begun to use stays.
    pub(super) async fn remove_folders(self) {
        for folder in self.new_folders {
            if let Err(error) = tokio::fs::remove_dir(&folder).await {
                log::debug!("{} stays: {error}", folder.display());
            }
        }
    }
}

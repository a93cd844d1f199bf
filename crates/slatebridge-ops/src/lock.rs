//! Keeps two backups, restores or repairs out of one place. Databases take no notice of it.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use bytes::Bytes;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{Error as StoreError, PutMode};
use slatebridge::{Code, Error, Result, Store, Uuid};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::place::{self, patiently};

pub(crate) const NAME: &str = "slatebridge.lock";
/// Some stores take one write a second to a name.
const BEAT: Duration = Duration::from_millis(1100);
/// A lease that has not changed for this long is a dead process's.
const LAPSE: Duration = Duration::from_secs(5);

pub(crate) struct Lock {
    store: Store,
    held: Held,
}

enum Held {
    /// The folder itself, which the kernel frees when the process ends.
    Folder(File),
    /// An object that starts with this id, and that the task keeps changing.
    Lease(String, AbortOnDropHandle<()>),
}

fn busy(store: &Store) -> Error {
    Error::new(Code::Conflict, format!("another backup, restore or repair is writing to {store}"))
}

impl Lock {
    pub(crate) async fn take(store: &Store) -> Result<Self> {
        place::reach(store).await?;
        let held = match store.folder() {
            Some(folder) => {
                let opened = std::fs::create_dir_all(folder).and_then(|()| File::open(folder));
                let unusable =
                    |error| Error::new(Code::Io, format!("cannot write to {store}: {error}"));
                let folder = opened.map_err(unusable)?;
                match folder.try_lock() {
                    Ok(()) => Held::Folder(folder),
                    Err(TryLockError::WouldBlock) => return Err(busy(store)),
                    Err(TryLockError::Error(error)) => return Err(unusable(error)),
                }
            }
            None => {
                let id = Uuid::new_v4().to_string();
                acquire(store, &id).await?;
                Held::Lease(
                    id.clone(),
                    AbortOnDropHandle::new(tokio::spawn(beat(store.clone(), id))),
                )
            }
        };
        Ok(Self { store: store.clone(), held })
    }

    /// Whether `other` is the locked place, however it is spelt.
    pub(crate) async fn holds(&self, other: &Store) -> Result<bool> {
        match &self.held {
            Held::Folder(folder) => {
                let (ours, theirs) = (folder.metadata()?, other.folder().map(std::fs::metadata));
                let is_ours = |theirs: std::fs::Metadata| {
                    (theirs.dev(), theirs.ino()) == (ours.dev(), ours.ino())
                };
                Ok(theirs.and_then(Result::ok).is_some_and(is_ours))
            }
            Held::Lease(id, _) => is_held_by(other, id).await,
        }
    }

    /// Fails if this process stalled, and another has taken the place.
    pub(crate) async fn check(&self) -> Result<()> {
        if self.holds(&self.store).await? { Ok(()) } else { Err(busy(&self.store)) }
    }

    /// Runs `work`, which has the lock, and then gives that up.
    pub(crate) async fn around<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let result = work.await;
        if let Held::Lease(id, beating) = &self.held {
            beating.abort();
            let release = async {
                if is_held_by(&self.store, id).await? {
                    place::delete(&self.store, vec![NAME.into()]).await?;
                }
                Ok::<_, Error>(())
            };
            // It lapses anyway.
            let _ = tokio::time::timeout(LAPSE, release).await;
        }
        result
    }
}

async fn is_held_by(store: &Store, id: &str) -> Result<bool> {
    Ok(place::get(store, &NAME.into()).await?.is_some_and(|lease| lease.starts_with(id.as_bytes())))
}

async fn acquire(store: &Store, id: &str) -> Result<()> {
    let (path, mut seen) = (Path::from(NAME), None::<(Bytes, Instant)>);
    loop {
        let read = || async {
            let Some(lease) =
                place::found(store.objects().get_opts(&path, Default::default()).await)?
            else {
                return Ok(None);
            };
            Ok(Some((lease.meta.clone(), lease.bytes().await?)))
        };
        let mode = match (patiently(read).await?, &seen) {
            (None, _) => PutMode::Create,
            (Some((_, lease)), _) if lease.starts_with(id.as_bytes()) => return Ok(()),
            (Some((_, lease)), Some((first, _))) if lease != first => return Err(busy(store)),
            (Some((meta, _)), Some((_, since))) if since.elapsed() >= LAPSE => {
                let (e_tag, version) = (meta.e_tag, meta.version);
                PutMode::Update(slatebridge::object_store::UpdateVersion { e_tag, version })
            }
            (Some((_, lease)), _) => {
                seen.get_or_insert((lease, Instant::now()));
                sleep(BEAT / 4).await;
                continue;
            }
        };
        let write = || async {
            match store.objects().put_opts(&path, id.to_owned().into(), mode.clone().into()).await {
                Err(StoreError::AlreadyExists { .. } | StoreError::Precondition { .. }) => {
                    Ok(false)
                }
                result => Ok(place::found(result)?.is_some()),
            }
        };
        if store.fail_fast(patiently(write)).await? {
            return Ok(());
        }
    }
}

async fn beat(store: Store, id: String) {
    for count in 0_u64.. {
        sleep(BEAT).await;
        let renewed = match is_held_by(&store, &id).await {
            Ok(true) => place::put(&store, &NAME.into(), format!("{id} {count}").into()).await,
            Ok(false) => return,
            Err(error) => Err(error),
        };
        if let Err(error) = renewed {
            log::debug!("renewing {NAME}: {error}");
        }
    }
}

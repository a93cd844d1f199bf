//! Reads of durable data, from this process's writer or from a reader.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use tokio::time::Instant;

use super::tail::Position;
use super::{Shared, Tasks, Writer};
use crate::{KeyRange, Order, Reader, Result};

/// A reader is replaced when it is too old, so it has no use for polling.
const NEVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The database as of some past moment. Nothing protects it from garbage
/// collection: after an error, or a missing key, take a newer view.
#[derive(Clone)]
pub struct View(Backing);

#[derive(Clone)]
enum Backing {
    Writer(Arc<Writer>),
    Reader(Arc<Frozen>),
}

impl View {
    /// All that was stored before the writer's fence, and all that it has stored since.
    pub fn of_writer(writer: Arc<Writer>) -> Self {
        Self(Backing::Writer(writer))
    }

    pub(super) fn of_reader(reader: Arc<Frozen>) -> Self {
        Self(Backing::Reader(reader))
    }

    pub(super) fn position(&self) -> Position {
        match &self.0 {
            Backing::Writer(writer) => Position { wal: writer.fence, confirmed: None },
            Backing::Reader(frozen) => frozen.position,
        }
    }

    /// The value of `key`.
    pub fn get<'a>(&'a self, key: &'a [u8]) -> BoxFuture<'a, Result<Option<Bytes>>> {
        Box::pin(async move {
            match &self.0 {
                Backing::Writer(writer) => writer.db.get(key).await,
                Backing::Reader(frozen) => frozen.reader.get(key).await,
            }
        })
    }

    /// The first `limit` rows of `keys`, or of the whole database.
    pub fn rows(
        &self,
        keys: Option<Range<Bytes>>,
        limit: usize,
    ) -> BoxFuture<'_, Result<Vec<(Bytes, Bytes)>>> {
        Box::pin(async move {
            let (start, end) = keys.map(|keys| (keys.start, keys.end)).unzip();
            let range = KeyRange::new(start.as_deref(), end.as_deref())?;
            let mut scan = match &self.0 {
                Backing::Writer(writer) => writer.db.scan(range, Order::Ascending)?,
                Backing::Reader(frozen) => frozen.reader.scan(range, Order::Ascending)?,
            };
            let mut rows = Vec::new();
            while rows.len() < limit
                && let Some(row) = scan.next().await?
            {
                rows.push((row.key, row.value));
            }
            Ok(rows)
        })
    }
}

/// A reader that stays where it was opened, and closes with its last user.
pub(super) struct Frozen {
    reader: Arc<Reader>,
    pub(super) opened: Instant,
    position: Position,
    tasks: Tasks,
}

impl Frozen {
    pub(super) async fn open(shared: &Shared) -> Result<Self> {
        let mut config = shared.config.clone();
        config.engine.manifest_poll_interval = NEVER;
        let opened = Instant::now();
        let reader = Arc::new(Reader::follow(shared.monitored.clone(), &config).await?);
        let position = Position { wal: reader.replayed.0, confirmed: Some(reader.replayed.1) };
        Ok(Self { reader, opened, position, tasks: shared.tasks.clone() })
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        let reader = self.reader.clone();
        self.tasks.spawn(async move {
            let _ = reader.close().await;
        });
    }
}

//! Stands in for a process of the release that wrote table format 1, which cannot be
//! linked beside this one. It follows that protocol with the same core code, and stores
//! commits that change nothing.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use slatebridge::sharing::{Role, Shared, View};
use slatebridge::slatedb::WriteBatch;
use slatebridge::{Config, Result, Uuid};
use slatebridge_tables::Token;

use crate::client::Client;
use crate::world::{World, must, require};

const MARKER: &[u8] = b"slatebridge-tables 1";

pub struct OldProcess {
    world: Arc<World>,
    client: Client,
    role: Role,
    version: u64,
    /// It reads the marker only when it attaches.
    is_attached: bool,
}

fn key(version: u64) -> Bytes {
    [&b"l"[..], &version.to_be_bytes()].concat().into()
}

impl OldProcess {
    pub fn new(world: &Arc<World>, client: &Client) -> Self {
        let role = Role::new(Shared::new(client.surroundings().0, &Config::default()));
        Self { world: world.clone(), client: client.clone(), role, version: 0, is_attached: false }
    }

    /// The token of a commit that was acknowledged, or `None` if it must be upgraded.
    pub async fn commit(&mut self) -> Option<Token> {
        loop {
            match self.attempt().await {
                Ok(token) => {
                    self.client.note(format_args!("commits in format 1: {token:?}"));
                    if token.is_none() || self.world.chance(0.5) {
                        self.role.end_turn().await;
                    }
                    return token;
                }
                Err(_) => {
                    self.role.step_down().await;
                    self.world.pause(Duration::from_secs(1)).await;
                }
            }
        }
    }

    async fn attempt(&mut self) -> Result<Option<Token>> {
        let mut batch = WriteBatch::new();
        let writer = match self.role.writer() {
            Some(writer) => writer,
            None => {
                let writer = self.role.take_over().await?;
                let view = View::of_writer(writer.clone());
                match view.get(b"format").await? {
                    None => batch.put(b"format", MARKER),
                    Some(marker) if marker != MARKER && !self.is_attached => return Ok(None),
                    Some(_) => self.is_attached = true,
                }
                for (stored, record) in
                    view.rows(Some(key(self.version + 1)..key(u64::MAX)), 512).await?
                {
                    self.version += 1;
                    if stored != key(self.version) || record.first() != Some(&1) {
                        return Ok(None);
                    }
                }
                writer
            }
        };
        let (version, id) =
            (self.version + 1, Uuid::from_u64_pair(self.world.seed(), self.world.seed()));
        let time = must(self.world.now().duration_since(UNIX_EPOCH)).as_millis() as u64;
        // No changes and no garbage.
        let mut record = must(postcard::to_extend(&(version, id, time, 0u8, 0u8), vec![1]));
        record.extend(crc32fast::hash(&[&key(version)[..], &record].concat()).to_le_bytes());
        batch.put(key(version), record);
        let was_migrated = self.world.bucket.lock().entries > 0;
        self.role.write(&writer, batch, 0).await?;
        require!(!was_migrated, "a commit in format 1 followed the migration");
        self.role.settle(&writer);
        self.role.note_commit();
        self.version = version;
        Ok(Some(must(format!("{version}-{}", id.simple()).parse())))
    }
}

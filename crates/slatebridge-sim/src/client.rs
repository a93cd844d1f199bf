//! One process's connection to the bucket, where requests are delayed, lost and repeated,
//! and where the process stops or dies.

use std::collections::BTreeSet;
use std::fmt;
use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use slatebridge::Store;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use crate::bucket::{Bucket, digest};
use crate::cell;
use crate::plant::Plant;
use crate::world::{World, must, require};

const SLOW: Duration = Duration::from_secs(4);
/// The longest that a process stops, and that a write is late.
pub const LATE: Duration = Duration::from_secs(12);
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone)]
pub struct Client(Arc<Process>);

struct Process {
    world: Arc<World>,
    name: String,
    read_only: bool,
    /// A copy of the bucket that it reads instead, at once and without faults.
    copy: Option<Mutex<Bucket>>,
    life: Mutex<Life>,
    killed: Notify,
}

#[derive(Default)]
struct Life {
    is_dead: bool,
    stopped_until: Option<Instant>,
    requests: Vec<String>,
}

fn failure(what: &str) -> Error {
    Error::Generic { store: "simulation", source: what.into() }
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(Error::NotImplemented { operation: what.into(), implementer: "simulation".into() })
}

impl Client {
    pub fn new(world: &Arc<World>, name: String, read_only: bool) -> Self {
        Self::with(world, name, read_only, None)
    }

    pub fn of_copy(world: &Arc<World>, copy: Bucket) -> Self {
        Self::with(world, "audit".into(), true, Some(copy.into()))
    }

    fn with(
        world: &Arc<World>,
        name: String,
        read_only: bool,
        copy: Option<Mutex<Bucket>>,
    ) -> Self {
        let (world, life, killed) = (world.clone(), Mutex::default(), Notify::new());
        Self(Arc::new(Process { world, name, read_only, copy, life, killed }))
    }

    pub fn is_read_only(&self) -> bool {
        self.0.read_only
    }

    pub fn note(&self, event: fmt::Arguments) {
        self.0.world.note(format_args!("{} {event}", self.0.name));
    }

    /// The store and the log's options for this process, whose clock may be far off.
    pub fn surroundings(&self) -> (Store, slatebridge_log::Options) {
        let (world, began) = (&self.0.world, Instant::now());
        let error =
            if world.strikes(world.faults.wild_clock) { world.span(YEAR) } else { Duration::ZERO };
        let now = if world.chance(0.5) { world.now() + error } else { world.now() - error };
        let since_1970 = must(now.duration_since(SystemTime::UNIX_EPOCH));
        let options = slatebridge_log::Options {
            read_only: self.0.read_only,
            ring: world.ring,
            seed: world.seed(),
            clock: Arc::new(move || (since_1970 + began.elapsed()).as_millis() as u64),
            planted: if let Some(Plant::InLog(bug)) = world.plant { Some(bug) } else { None },
        };
        let store = Store::new(Arc::new(self.clone()), Path::ROOT);
        (store.seeded(world.seed()).with_clock(now), options)
    }

    /// Runs `work` until the process is killed. Its tasks then hang at their next request.
    pub async fn live(&self, work: impl Future<Output = ()>) {
        tokio::select! {
            biased;
            () = self.0.killed.notified() => {}
            () = work => {}
        }
        self.kill();
    }

    pub fn kill(&self) {
        self.0.life.lock().is_dead = true;
        self.0.killed.notify_one();
    }

    /// The requests that were answered since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.0.life.lock().requests)
    }

    /// Here the process may be killed or stopped.
    async fn run(&self) {
        let Process { world, life, .. } = &*self.0;
        if !life.lock().is_dead && world.strikes(world.faults.kill) {
            self.note(format_args!("is killed"));
            self.kill();
        } else if !life.lock().is_dead && world.strikes(world.faults.stop) {
            self.note(format_args!("is stopped"));
            life.lock().stopped_until = Some(Instant::now() + world.span(LATE));
        }
        let stopped_until = life.lock().stopped_until.filter(|until| *until > Instant::now());
        if let Some(until) = stopped_until {
            sleep_until(until).await;
        }
        if life.lock().is_dead {
            pending::<()>().await;
        }
    }

    async fn travel(&self) {
        let world = &self.0.world;
        world.pause(if world.strikes(world.faults.slow) { SLOW } else { world.latency }).await;
    }

    async fn answer(&self, what: String) {
        self.travel().await;
        self.run().await;
        self.0.life.lock().requests.push(what);
    }

    fn carry_out<T>(&self, what: &str, step: &impl Fn(&mut Bucket) -> Result<T>) -> Result<T> {
        let result = step(&mut self.0.world.bucket.lock());
        match &result {
            Ok(_) => self.note(format_args!("{what}")),
            Err(Error::NotFound { .. }) => self.note(format_args!("{what}: absent")),
            Err(_) => self.note(format_args!("{what}: refused")),
        }
        result
    }

    async fn read<T>(&self, what: String, step: impl Fn(&mut Bucket) -> Result<T>) -> Result<T> {
        if let Some(copy) = &self.0.copy {
            self.0.life.lock().requests.push(what);
            return step(&mut copy.lock());
        }
        self.run().await;
        self.travel().await;
        let fails = self.0.world.strikes(self.0.world.faults.failure);
        let result =
            if fails { Err(failure("the request failed")) } else { self.carry_out(&what, &step) };
        self.answer(what).await;
        result
    }

    /// Once sent, a write goes its way whatever becomes of its sender.
    async fn write<T, S>(&self, what: String, is_conditional: bool, step: S) -> Result<T>
    where
        T: Send + 'static,
        S: Fn(&mut Bucket) -> Result<T> + Send + Sync + 'static,
    {
        require!(!self.0.read_only, "the read-only process {} sent {what}", self.0.name);
        self.run().await;
        let (client, sending) = (self.clone(), what.clone());
        let sent = tokio::spawn(async move {
            let what = sending;
            let (world, faults) = (client.0.world.clone(), &client.0.world.faults);
            client.travel().await;
            if world.strikes(faults.failure) {
                return Err(failure("the request failed"));
            }
            if is_conditional && world.strikes(faults.conflict) {
                return Err(Error::AlreadyExists { path: what, source: "409".into() });
            }
            if world.strikes(faults.late) {
                let (client, delay) = (client.clone(), world.span(LATE));
                tokio::spawn(
                    sleep(delay)
                        .map(move |()| drop(client.carry_out(&format!("late {what}"), &step))),
                );
                return Err(failure("the request timed out"));
            }
            let result = client.carry_out(&what, &step);
            if world.strikes(faults.repeat) {
                client.travel().await;
                return client.carry_out(&format!("again {what}"), &step);
            }
            if world.strikes(faults.lost_reply) {
                Err(failure("the reply was lost"))
            } else {
                result
            }
        });
        let result = must(sent.await);
        self.answer(what).await;
        result
    }
}

#[async_trait]
impl ObjectStore for Client {
    async fn put_opts(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let (world, path, mut bytes) = (self.0.world.clone(), path.clone(), Bytes::from(payload));
        let mut what = format!("PUT {path} ({} bytes, {:08x})", bytes.len(), digest(&bytes) as u32);
        if cell::is_cell(path.as_ref()) {
            let cell::Cell { position, is_entry, tickets, payload } = cell::parse(&bytes);
            let kind = if !is_entry {
                "stub"
            } else if payload.is_empty() {
                "empty"
            } else {
                "entry"
            };
            what += &format!(" {kind} {position}, {tickets} in line");
            if world.strikes(world.faults.garble) {
                bytes = cell::garble(&bytes, &world);
            }
            if world.plant == Some(Plant::CheckBeforeThePut) {
                self.read(format!("HEAD {path}"), |bucket| {
                    bucket.check_condition(&path, &options.mode)
                })
                .await?;
            }
        }
        let is_conditional = options.mode != PutMode::Overwrite;
        let put = move |bucket: &mut Bucket| {
            bucket.put(&path, bytes.clone(), options.clone(), world.now())
        };
        self.write(what, is_conditional, put).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let verb = if options.head { "HEAD" } else { "GET" };
        self.read(format!("{verb} {path}"), |bucket| bucket.get(path, &options)).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let client = self.clone();
        let delete = move |path: Path| {
            let (client, what) = (client.clone(), format!("DELETE {path}"));
            let delete = move |bucket: &mut Bucket| {
                bucket.delete(&path);
                Ok(path.clone())
            };
            async move { client.write(what, false, delete).await }
        };
        paths.and_then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let (client, prefix) = (self.clone(), prefix.cloned().unwrap_or_default());
        let objects = async move {
            let objects = client.read(format!("LIST {prefix}"), |bucket| Ok(bucket.list(&prefix)));
            Ok::<_, Error>(stream::iter(objects.await?).map(Ok))
        };
        stream::once(objects).try_flatten().boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let depth = prefix.map_or(0, |prefix| prefix.parts().count()) + 1;
        let all: Vec<ObjectMeta> = self.list(prefix).try_collect().await?;
        let (objects, deeper): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|object| object.location.parts().count() == depth);
        let folder = |object: &ObjectMeta| object.location.parts().take(depth).collect();
        let common_prefixes =
            deeper.iter().map(folder).collect::<BTreeSet<Path>>().into_iter().collect();
        Ok(ListResult { common_prefixes, objects, extensions: Default::default() })
    }

    async fn put_multipart_opts(
        &self,
        _: &Path,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        unsupported("a multipart upload")
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        unsupported("a copy")
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bucket")
    }
}

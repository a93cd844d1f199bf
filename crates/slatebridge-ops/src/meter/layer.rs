//! The object store that reports to a meter.

use std::collections::VecDeque;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload,
    ObjectMeta, ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
    UploadPart,
};

use super::{Meter, Request};
use crate::lock;

/// A listing that goes on past this many objects is no poll, however often it is made.
const LONGEST_POLL: usize = 1000;
const FAILED: &str = "failed";

pub(super) struct Metered {
    objects: Arc<dyn ObjectStore>,
    tap: Tap,
}

#[derive(Clone)]
struct Tap {
    meter: Meter,
    lane: usize,
}

/// A request on its way. It is recorded when it is dropped.
struct Attempt {
    tap: Tap,
    method: &'static str,
    path: Path,
    bytes: u64,
    began: Instant,
    outcome: Option<&'static str>,
    is_poll: bool,
}

impl Tap {
    fn begin(&self, method: &'static str, path: &Path, bytes: usize) -> Attempt {
        self.meter.0.lock().headway.lane(self.lane).waiting += 1;
        Attempt {
            tap: self.clone(),
            method,
            path: path.clone(),
            bytes: bytes as u64,
            began: Instant::now(),
            outcome: None,
            is_poll: false,
        }
    }
}

impl Attempt {
    /// Takes note of the answer, or of its first part. `part` tells reads of one path apart.
    fn answer<T>(&mut self, result: &Result<T>, part: impl Hash) {
        let outcome = match result {
            Ok(_) => "ok",
            Err(Error::NotFound { .. }) => "not found",
            Err(Error::AlreadyExists { .. }) => "exists",
            Err(Error::Precondition { .. }) => "changed",
            Err(Error::NotModified { .. }) => "not modified",
            Err(_) => FAILED,
        };
        let (headway, lane) = (&mut self.tap.meter.0.lock().headway, self.tap.lane);
        if self.outcome.replace(outcome).is_none() {
            headway.lane(lane).waiting -= 1;
        }
        if outcome == FAILED {
            headway.lane(lane).failures += 1;
            return;
        }
        if self.path.as_ref() == lock::NAME {
            self.is_poll = true;
            return headway.hear(lane, true);
        }
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        self.is_poll = matches!(self.method, "GET" | "HEAD" | "LIST")
            && headway.is_repeat(hasher.hash_one((lane, self.method, &self.path, part)));
        headway.hear(lane, self.is_poll);
    }

    /// Takes note of any part of an answer that comes in many.
    fn go_on<T>(&mut self, part: &Result<T>) {
        match (self.outcome, part) {
            (Some(_), Ok(_)) => self.tap.meter.0.lock().headway.hear(self.tap.lane, self.is_poll),
            _ => self.answer(part, ()),
        }
    }

    async fn run<T>(mut self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let result = request.await;
        self.answer(&result, ());
        result
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let mut state = self.tap.meter.0.lock();
        if self.outcome.is_none() {
            state.headway.lane(self.tap.lane).waiting -= 1;
        }
        state.record(self.bytes, || {
            let (now, duration) = (SystemTime::now(), self.began.elapsed());
            Request {
                method: self.method,
                path: self.path.to_string(),
                bytes: self.bytes,
                started: now.checked_sub(duration).unwrap_or(now),
                duration,
                outcome: self.outcome.unwrap_or("abandoned"),
            }
        });
    }
}

impl Metered {
    pub(super) fn new(objects: Arc<dyn ObjectStore>, meter: Meter, lane: usize) -> Self {
        Self { objects, tap: Tap { meter, lane } }
    }

    fn listing(
        &self,
        folder: Option<&Path>,
        mut items: BoxStream<'static, Result<ObjectMeta>>,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        let (tap, folder) = (self.tap.clone(), folder.cloned().unwrap_or_default());
        // Nothing is sent until the first poll.
        let (mut attempt, mut listed) = (None, 0);
        let next = move |context: &mut std::task::Context<'_>| {
            let attempt = attempt.get_or_insert_with(|| tap.begin("LIST", &folder, 0));
            items.poll_next_unpin(context).map(|item| {
                listed += 1;
                attempt.is_poll &= listed <= LONGEST_POLL;
                match &item {
                    Some(item) => attempt.go_on(item),
                    None => attempt.go_on(&Ok(())),
                }
                item
            })
        };
        stream::poll_fn(next).boxed()
    }
}

#[async_trait]
impl ObjectStore for Metered {
    async fn put_opts(
        &self,
        location: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let attempt = self.tap.begin("PUT", location, payload.content_length());
        attempt.run(self.objects.put_opts(location, payload, options)).await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let attempt = self.tap.begin("PUT", location, 0);
        let upload = attempt.run(self.objects.put_multipart_opts(location, options)).await?;
        Ok(Box::new(Upload { upload, tap: self.tap.clone(), location: location.clone() }))
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let head = options.head;
        let mut attempt = self.tap.begin(if head { "HEAD" } else { "GET" }, location, 0);
        let result = self.objects.get_opts(location, options).await;
        attempt.answer(&result, result.as_ref().ok().map(|result| &result.range));
        let mut result = result?;
        if !head {
            attempt.bytes = result.range.end.saturating_sub(result.range.start);
            if let GetResultPayload::Stream(body) = result.payload {
                let body = body.inspect(move |chunk| attempt.go_on(chunk));
                result.payload = GetResultPayload::Stream(body.boxed());
            }
        }
        Ok(result)
    }

    fn delete_stream(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let (tap, sent) = (self.tap.clone(), Arc::new(Mutex::new(VecDeque::new())));
        let waiting = sent.clone();
        let send = move |path: &Path| sent.lock().push_back(tap.begin("DELETE", path, 0));
        let settle = move |answer: &Result<Path>| {
            let mut waiting = waiting.lock();
            // An error does not say whose it is.
            let own = |attempt: &Attempt| answer.as_ref().is_ok_and(|path| *path == attempt.path);
            let position = waiting.iter().position(own).unwrap_or(0);
            if let Some(mut attempt) = waiting.remove(position) {
                attempt.answer(answer, ());
            }
        };
        self.objects.delete_stream(locations.inspect_ok(send).boxed()).inspect(settle).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listing(prefix, self.objects.list(prefix))
    }

    fn list_with_offset(
        &self,
        prefix: Option<&Path>,
        offset: &Path,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listing(prefix, self.objects.list_with_offset(prefix, offset))
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let attempt = self.tap.begin("LIST", prefix.unwrap_or(&Path::ROOT), 0);
        attempt.run(self.objects.list_with_delimiter(prefix)).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.tap.begin("COPY", to, 0).run(self.objects.copy_opts(from, to, options)).await
    }
}

struct Upload {
    upload: Box<dyn MultipartUpload>,
    tap: Tap,
    location: Path,
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, data: PutPayload) -> UploadPart {
        let attempt = self.tap.begin("PUT", &self.location, data.content_length());
        attempt.run(self.upload.put_part(data)).boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        self.tap.begin("PUT", &self.location, 0).run(self.upload.complete()).await
    }

    async fn abort(&mut self) -> Result<()> {
        self.tap.begin("DELETE", &self.location, 0).run(self.upload.abort()).await
    }
}

// The clients' own `Debug` prints their credentials.
impl fmt::Debug for Metered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Upload")
    }
}

impl fmt::Display for Metered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.objects, f)
    }
}

//! Whether a place is fit to hold a database, and what to change if not.

mod scratch;

use std::time::{Duration, SystemTime};

use futures::TryStreamExt;
use serde::Serialize;
use slatebridge::{Code, Config, Error, Kind, Result, Store};
use tokio::time::Instant;

use crate::insist::insist;
use crate::{Content, identify};
use scratch::{Condition, Scratch};

/// S3 dates its objects to the second.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(5);
const SLOW: Duration = Duration::from_millis(300);
const SAMPLES: usize = 5;

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Nothing needs to change.
    Ok,
    /// A database works here, with a drawback.
    Warning,
    /// It does not.
    Failed,
    /// The check needs something that failed, or was not wanted.
    Skipped,
}

/// One of the doctor's checks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What it is about.
    pub name: &'static str,
    /// How it ended.
    pub verdict: Verdict,
    /// What was seen.
    pub detail: String,
    /// What to change.
    pub advice: Option<String>,
}

/// The answer of [`doctor`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Every check, in the order in which they run.
    pub checks: Vec<Check>,
}

const CHECKS: [&str; 9] = [
    "credentials",
    "database",
    "write",
    "read",
    "clock",
    "if-none-match",
    "if-match",
    "delete",
    "latency",
];

/// Tries what a database asks of its store, on objects of its own that it then deletes. With
/// `read_only` it writes nothing. Unlike other operations, it does not wait out an outage.
pub async fn doctor(store: &Store, config: &Config, read_only: bool) -> Result<Diagnosis> {
    let mut doctor = Doctor { store, config, checks: Vec::new() };
    if doctor.credentials().await {
        let content = doctor.database().await;
        if !read_only {
            let scratch = Scratch::within(store, config).await?;
            doctor.writes(&scratch, content).await;
            scratch.remove_folders().await;
        }
    }
    let why = if read_only { "not tried: it takes a write" } else { "not tried" };
    for name in CHECKS.into_iter().skip(doctor.checks.len()) {
        doctor.note(name, Verdict::Skipped, why, None);
    }
    Ok(Diagnosis { checks: doctor.checks })
}

impl Diagnosis {
    /// Whether no check failed.
    pub fn is_fit(&self) -> bool {
        self.checks.iter().all(|check| check.verdict != Verdict::Failed)
    }
}

struct Doctor<'a> {
    store: &'a Store,
    config: &'a Config,
    checks: Vec<Check>,
}

impl Doctor<'_> {
    fn note(&mut self, name: &'static str, verdict: Verdict, seen: &str, advice: Option<&str>) {
        let (detail, advice) = (seen.into(), advice.map(Into::into));
        self.checks.push(Check { name, verdict, detail, advice });
    }

    /// The store's own advice comes before `advice`.
    fn blame(&mut self, name: &'static str, verdict: Verdict, error: &Error, advice: &str) {
        let opening = error.message().strip_prefix("cannot open ");
        let text =
            opening.and_then(|rest| rest.split_once(": ")).map_or(error.message(), |it| it.1);
        let (seen, own) = text.rsplit_once('\n').unwrap_or((text, ""));
        self.note(name, verdict, seen, Some(format!("{own} {advice}").trim()));
    }

    async fn in_time<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout(self.config.timeout, step).await.unwrap_or_else(|_| {
            let waited = humantime::format_duration(self.config.timeout);
            let why = format!("no answer within {waited}\nCheck the endpoint and the network.");
            Err(Error::io(Kind::TimedOut, why))
        })
    }

    async fn credentials(&mut self) -> bool {
        let (objects, folder) = (self.store.objects(), "manifest".into());
        let listing = insist(self.store, || async { objects.list(Some(&folder)).try_next().await });
        let listed = self.in_time(listing).await;
        match &listed {
            Ok(_) => self.note("credentials", Verdict::Ok, "the store lists its objects", None),
            Err(error) => self.blame("credentials", Verdict::Failed, error, ""),
        }
        listed.is_ok()
    }

    async fn database(&mut self) -> Option<Content> {
        let found = self.in_time(identify(self.store, self.config)).await;
        match &found {
            Ok(content) => self.note("database", Verdict::Ok, &content.to_string(), None),
            Err(error) if error.code() == Code::NotFound => {
                self.note("database", Verdict::Ok, "none yet", None);
            }
            Err(error) if error.kind() == Kind::Corruption => {
                self.blame("database", Verdict::Failed, error, "Run `slatebridge verify`.");
            }
            Err(error) => {
                self.blame("database", Verdict::Failed, error, "Reading must be allowed.")
            }
        }
        found.ok()
    }

    async fn writes(&mut self, scratch: &Scratch, content: Option<Content>) {
        let sent = SystemTime::now();
        if let Err(error) = self.in_time(scratch.create(0)).await {
            let advice = "A writer needs s3:PutObject or its like; for a reader, use --read-only.";
            return self.blame("write", Verdict::Failed, &error, advice);
        }
        let answered = SystemTime::now();
        self.note("write", Verdict::Ok, "an object was created", None);

        match self.in_time(scratch.read(0)).await {
            Ok(found) => {
                self.note("read", Verdict::Ok, "it was read back at once", None);
                self.clock(sent, answered, found.last_modified.into());
            }
            Err(error) => {
                let advice = "Allow s3:GetObject or its like, and put no cache before the store.";
                self.blame("read", Verdict::Failed, &error, advice);
                self.note("clock", Verdict::Skipped, "not tried", None);
            }
        }
        self.condition(scratch, Condition::Absent, Verdict::Failed).await;
        let needed =
            if content == Some(Content::KeyValue) { Verdict::Warning } else { Verdict::Failed };
        self.condition(scratch, Condition::Unchanged, needed).await;

        match self.in_time(scratch.delete(0)).await {
            Ok(()) => {
                self.note("delete", Verdict::Ok, "the object was deleted", None);
                self.latency(scratch).await;
            }
            Err(error) => {
                let left = scratch.name();
                let advice = format!(
                    "Without s3:DeleteObject or its like, no space is ever freed. Delete {left}/ \
                     yourself."
                );
                self.blame("delete", Verdict::Warning, &error, &advice);
            }
        }
    }

    /// The store dated an object at `stored`, some time between `sent` and `answered`.
    fn clock(&mut self, sent: SystemTime, answered: SystemTime, stored: SystemTime) {
        let (gap, way) = match sent.duration_since(stored) {
            Ok(lead) => (lead, "ahead of"),
            Err(_) => (stored.duration_since(answered).unwrap_or_default(), "behind"),
        };
        if gap <= CLOCK_TOLERANCE {
            let seen = format!("within {} s of the store's", CLOCK_TOLERANCE.as_secs());
            return self.note("clock", Verdict::Ok, &seen, None);
        }
        let gap = humantime::format_duration(Duration::from_secs(gap.as_secs()));
        let advice = "Set this machine's clock. Versions are dated by their writers' clocks, and \
                      S3 refuses requests that are 15 minutes off.";
        self.note("clock", Verdict::Warning, &format!("{gap} {way} the store's"), Some(advice));
    }

    async fn condition(&mut self, scratch: &Scratch, condition: Condition, if_not: Verdict) {
        let (name, advice) = match condition {
            Condition::Absent => ("if-none-match", "Every database needs a store that honours it."),
            Condition::Unchanged => (
                "if-match",
                "Tables and lakes need a store that honours it, and the right to replace objects.",
            ),
        };
        match self.in_time(scratch.try_condition(0, condition)).await {
            Ok(()) => self.note(name, Verdict::Ok, "the store honours it", None),
            Err(error) => self.blame(name, if_not, &error, advice),
        }
    }

    async fn latency(&mut self, scratch: &Scratch) {
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        for number in 1..=SAMPLES {
            let sample = self.in_time(async {
                let began = Instant::now();
                scratch.create(number).await?;
                let written = Instant::now();
                scratch.read(number).await?;
                writes.push(written - began);
                reads.push(written.elapsed());
                Ok(())
            });
            let sampled = sample.await;
            if let Err(error) = sampled.and(self.in_time(scratch.delete(number)).await) {
                return self.blame("latency", Verdict::Failed, &error, "");
            }
        }
        let [write, read] = [writes, reads].map(|mut times| {
            times.sort();
            times[SAMPLES / 2]
        });
        let [write_ms, read_ms] = [write, read].map(|time| time.as_secs_f64() * 1000.0);
        let seen = format!("a write takes {write_ms:.1} ms, and a read {read_ms:.1} ms");
        if write.max(read) < SLOW {
            return self.note("latency", Verdict::Ok, &seen, None);
        }
        let advice = "Each commit waits for a write. Run the writers nearer to the store.";
        self.note("latency", Verdict::Warning, &seen, Some(advice));
    }
}

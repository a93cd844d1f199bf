//! Each answer in words, and whether it says that all is well.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Local};
use indicatif::BinaryBytes;
use serde::Serialize;
use slatebridge_ops::{
    Amount, Compacted, Content, Copied, Diagnosis, History, LakeCheck, Repair, Rollback, Status,
    TouchedTable, Verdict, Verification,
};

use crate::output::Report;

/// The lines of one list that a person is shown. JSON has them all.
const MAX_LISTED: usize = 100;

/// Labelled lines.
#[derive(Default)]
struct Page(Vec<String>);

impl Page {
    fn line(&mut self, label: &str, text: impl Display) {
        self.0.push(format!("{label:<16}{text}"));
    }

    fn each(&mut self, label: &str, texts: impl IntoIterator<Item = impl Display>) {
        let mut texts = texts.into_iter();
        texts.by_ref().take(MAX_LISTED).for_each(|text| self.line(label, text));
        if let more @ 1.. = texts.count() {
            self.line(label, format!("and {more} more, which --json lists"));
        }
    }

    fn ending(mut self, sentence: impl Into<String>) -> Vec<String> {
        self.0.push(sentence.into());
        self.0
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn amount(amount: Amount) -> String {
    format!("{} in {}", BinaryBytes(amount.bytes), count(amount.objects, "object"))
}

/// In this machine's zone, as `--to` reads a time, and with the offset that makes it exact anywhere.
fn time(time: SystemTime) -> String {
    let millis = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
    match millis.try_into().ok().and_then(DateTime::from_timestamp_millis) {
        Some(time) => time.with_timezone(&Local).format("%Y-%m-%dT%H:%M:%S%.3f%:z").to_string(),
        None => "beyond the calendar".into(),
    }
}

fn span(seconds: f64) -> impl Display {
    humantime::format_duration(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let mut page = Page::default();
        page.line("kind", self.kind);
        page.line("format", self.format);
        page.line("version", self.version);
        page.each("last commit", self.last_commit.map(time));
        page.each("retention", self.retention_seconds.map(span));
        page.each("oldest version", self.oldest_version);
        page.line("size", amount(self.total));
        for usage in &self.usage {
            page.line(&format!("  {} ", usage.kind), amount(usage.amount));
        }
        page.each("upkeep due", &self.upkeep_due);
        page.each("upkeep due", self.upkeep_due.is_empty().then_some("none"));
        page.line("upkeep error", self.last_upkeep_error.as_deref().unwrap_or("none"));
        page.each("damage", &self.damage);
        if self.is_well() { page.0 } else { page.ending("Damaged: run `slatebridge verify`.") }
    }

    fn is_well(&self) -> bool {
        self.damage.is_empty()
    }
}

#[derive(Serialize)]
pub struct Verified {
    #[serde(flatten)]
    pub catalog: Verification,
    pub lake: Option<LakeCheck>,
}

impl Report for Verified {
    fn lines(&self) -> Vec<String> {
        let (found, mut page) = (&self.catalog, Page::default());
        page.each("kind", found.kind);
        page.each("version", found.version);
        let rows = match found.kind {
            Some(Content::Tables) => {
                format!("{} of {}", count(found.rows, "row"), count(found.tables, "table"))
            }
            _ => count(found.rows, "key"),
        };
        page.line("checked", format!("{}; {rows}", amount(found.checked)));
        page.each("lake's files", self.lake.as_ref().map(|lake| amount(lake.files)));
        page.each("orphan", &found.orphans);
        page.each("warning", &found.warnings);
        page.each("damage", &found.damage);
        page.each("damage", self.lake.iter().flat_map(|lake| &lake.damage));
        page.ending(match (found.damage.is_empty(), self.is_well()) {
            (_, true) => "No damage found.",
            (true, false) => "The store of the catalog is whole, but the lake is not.",
            (false, false) => "Damaged: `slatebridge repair` says what can be done.",
        })
    }

    fn is_well(&self) -> bool {
        self.catalog.damage.is_empty() && self.lake.iter().all(|lake| lake.damage.is_empty())
    }
}

impl Report for Copied {
    fn lines(&self) -> Vec<String> {
        let mut page = Page::default();
        page.line("kind", self.kind);
        page.line("version", self.version);
        page.line("copied", amount(self.copied));
        page.line("already there", amount(self.reused));
        page.each("replaced", self.replaced_version.map(|version| format!("version {version}")));
        page.each("set aside in", &self.set_aside);
        page.each("warning", &self.warnings);
        page.ending("The copy is complete.")
    }
}

fn change(table: &TouchedTable) -> String {
    let rows =
        [("inserted", table.inserted), ("updated", table.updated), ("deleted", table.deleted)];
    let rows = rows.into_iter().filter(|(_, rows)| *rows > 0);
    let rows: String = rows.map(|(verb, rows)| format!(", {rows} {verb}")).collect();
    format!("{}.{}: {}{rows}", table.schema, table.name, table.action)
}

impl Report for History {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match self {
            Self::Tables { versions } => {
                lines.push(format!("{:>8}  {:<29}  changes", "version", "time"));
                for version in versions {
                    let mut start = format!("{:>8}  {:<29}", version.version, time(version.time));
                    let mut changes = Vec::from_iter(version.note.clone());
                    changes.extend(version.tables.iter().map(change));
                    changes.extend(changes.is_empty().then(|| "none".into()));
                    for change in changes {
                        lines.push(format!("{:<39}  {change}", std::mem::take(&mut start)));
                    }
                }
            }
            Self::KeyValue { checkpoints } if checkpoints.is_empty() => {
                lines.push("This key-value database has no checkpoints.".into());
            }
            Self::KeyValue { checkpoints } => {
                lines
                    .push(format!("{:<36}  {:<29}  {:<29}  name", "checkpoint", "time", "expires"));
                lines.extend(checkpoints.iter().map(|it| {
                    let expires = it.expires.map_or("never".into(), time);
                    format!("{}  {:<29}  {expires:<29}  {}", it.id, time(it.time), it.name)
                }));
            }
        }
        lines
    }
}

#[derive(Serialize)]
pub struct RolledBack {
    #[serde(flatten)]
    pub rollback: Rollback,
    pub lake: Option<LakeCheck>,
    /// Why a lake's files could not be checked.
    pub lake_error: Option<String>,
}

impl Report for RolledBack {
    fn lines(&self) -> Vec<String> {
        let (Rollback { to, version, tables, .. }, mut page) = (self.rollback, Page::default());
        page.each("warning", self.lake.iter().flat_map(|lake| &lake.damage));
        let unchecked = self.lake_error.as_ref().map(|why| why.replace('\n', " "));
        page.each("warning", unchecked.map(|why| format!("no file of a lake was checked: {why}")));
        if tables == 0 {
            return page
                .ending(format!("At version {version}, no table differs from version {to}."));
        }
        let changed = count(tables as u64, "table");
        let mut lines = page
            .ending(format!("Version {version} has the state of version {to}: {changed} changed."));
        if self.lake.is_some() {
            lines.push("Every process that has the lake attached must attach it again.".into());
        }
        lines
    }
}

#[derive(Serialize)]
pub struct Retention {
    pub retention_seconds: Option<f64>,
}

impl Report for Retention {
    fn lines(&self) -> Vec<String> {
        let unset = "none is stored, so each writer goes by its own".into();
        vec![self.retention_seconds.map_or(unset, |seconds| span(seconds).to_string())]
    }
}

impl Report for Repair {
    fn lines(&self) -> Vec<String> {
        let mut page = Page::default();
        if self.damage.is_empty() {
            return page.ending("No damage found.");
        }
        page.each("damage", &self.damage);
        page.each(if self.applied { "done" } else { "to do" }, &self.actions);
        let lost = if self.applied { "lost" } else { "to be lost" };
        page.each(lost, &self.losses);
        page.each(lost, (self.mendable && self.losses.is_empty()).then_some("nothing"));
        page.each("version", self.version);
        page.each("set aside in", &self.set_aside);
        page.ending(match (self.mendable, self.applied) {
            (true, true) => "Repaired.",
            (true, false) => "Nothing was changed. To repair, run this again with --apply.",
            (false, _) => {
                "A repair cannot make this whole: `slatebridge restore --replace` a backup."
            }
        })
    }

    fn is_well(&self) -> bool {
        self.damage.is_empty() || self.mendable && self.applied
    }
}

impl Report for Compacted {
    fn lines(&self) -> Vec<String> {
        let mut page = Page::default();
        page.line("before", amount(self.before));
        page.line("after", amount(self.after));
        page.line("freed", amount(self.freed));
        let later = format!("{}, which running reads may need", amount(self.waiting));
        page.each("freed later", (self.waiting.objects > 0).then_some(later));
        page.0
    }
}

impl Report for Diagnosis {
    fn lines(&self) -> Vec<String> {
        let mut page = Page::default();
        for check in &self.checks {
            let verdict = match check.verdict {
                Verdict::Ok => "ok",
                Verdict::Warning => "WARNING",
                Verdict::Failed => "FAILED",
                Verdict::Skipped => "skipped",
            };
            page.line(check.name, format!("{verdict:<9}{}", check.detail));
            page.each("", check.advice.iter().map(|advice| format!("{:<9}{advice}", "")));
        }
        page.0
    }

    fn is_well(&self) -> bool {
        self.is_fit()
    }
}

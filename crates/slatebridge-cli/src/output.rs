//! All that the command prints. Nothing else writes to a terminal, so nothing escapes escaping.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};
use serde::Serialize;
use serde_json::json;
use slatebridge::{Code, Error, Kind, Result};
use slatebridge_ops::Progress;

use crate::escape;

const BAR: &str = "{spinner} {wide_bar} {binary_bytes} of {binary_total_bytes}, {elapsed}";
const REDRAW: Duration = Duration::from_millis(100);

/// How the command ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Well = 0,
    /// Damage, or a failure.
    Unwell = 1,
    Misuse = 2,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        (exit as u8).into()
    }
}

/// An answer, for programs and for people.
pub trait Report: Serialize {
    /// Its lines, which need not be escaped.
    fn lines(&self) -> Vec<String>;

    /// False if the command is to exit with 1.
    fn is_well(&self) -> bool {
        true
    }
}

#[derive(Clone)]
pub struct Output {
    pub json: bool,
    bar: ProgressBar,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let style =
            ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { json, bar: ProgressBar::hidden().with_style(style) }
    }

    /// Sends the libraries' logs and panics through here.
    pub fn take_logs(&self, verbosity: u8) {
        let output = self.clone();
        std::panic::set_hook(Box::new(move |panic| output.remark(&panic.to_string())));
        if log::set_logger(Box::leak(Box::new(self.clone()))).is_ok() {
            log::set_max_level(match verbosity {
                0 => LevelFilter::Warn,
                1 => LevelFilter::Info,
                _ => LevelFilter::Debug,
            });
        }
    }

    /// Draws a bar while `work` runs, if standard error is a terminal.
    pub async fn showing<T>(&self, progress: &Progress, work: impl Future<Output = T>) -> T {
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        let mut work = std::pin::pin!(work);
        loop {
            let (done, all) = progress.bytes();
            self.bar.set_length(all.max(done));
            self.bar.set_position(done);
            self.bar.tick();
            if let Ok(result) = tokio::time::timeout(REDRAW, &mut work).await {
                self.bar.finish_and_clear();
                return result;
            }
        }
    }

    pub fn report(&self, report: &impl Report) -> Result<Exit> {
        let text = match self.json {
            true => json_line(report)?,
            false => report.lines().iter().map(|line| escape::line(line) + "\n").collect(),
        };
        self.write(text.as_bytes())?;
        Ok(if report.is_well() { Exit::Well } else { Exit::Unwell })
    }

    /// Writes what is already safe to standard output. False if no one reads it any more.
    pub fn write(&self, bytes: &[u8]) -> Result<bool> {
        let mut out = io::stdout().lock();
        match out.write_all(bytes).and_then(|()| out.flush()) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
            Err(error) => Err(Error::from(error).context("cannot write the answer")),
        }
    }

    /// Writes to standard error. Later lines are indented, so a stored name cannot pass for a message.
    pub fn remark(&self, text: &str) {
        let lines: Vec<_> = text.split('\n').map(escape::line).collect();
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{}", lines.join("\n  ")));
    }

    pub fn fail(&self, error: &Error) -> Exit {
        self.bar.finish_and_clear();
        let told = json!({ "error": { "kind": kind(error), "message": error.message() } });
        let tell = || self.write(json_line(&told)?.as_bytes());
        if !(self.json && matches!(tell(), Ok(true))) {
            self.remark(&format!("error: {error}"));
        }
        if error.code() == Code::Invalid { Exit::Misuse } else { Exit::Unwell }
    }
}

pub fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(escape::json(&serde_json::to_string(value).map_err(Error::internal)?) + "\n")
}

fn kind(error: &Error) -> &'static str {
    match (error.code(), error.kind()) {
        (Code::NotFound, _) => "not-found",
        (Code::Conflict, _) => "conflict",
        (Code::Fenced, _) => "fenced",
        (Code::Invalid, _) => "misuse",
        (Code::Interrupted, _) => "interrupted",
        (Code::CommitOutcomeUnknown, _) => "outcome-unknown",
        (Code::Io, Kind::TimedOut) => "timed-out",
        (Code::Io, Kind::Unavailable) => "unavailable",
        (Code::Io, Kind::Permission) => "permission",
        (Code::Io, Kind::Corruption) => "corruption",
        (Code::Io, Kind::Internal) => "internal",
        (Code::Io, Kind::Other) => "other",
    }
}

impl Log for Output {
    /// The HTTP and TLS crates log credentials. SlateDB's own warnings are mostly of retries.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let is_verbose = log::max_level() > Level::Warn;
        metadata.target().starts_with(if is_verbose { "slate" } else { "slatebridge" })
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            self.remark(&format!("{}: {}", record.level().as_str().to_lowercase(), record.args()));
        }
    }

    fn flush(&self) {}
}

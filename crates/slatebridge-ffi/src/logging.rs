//! Log records, sent to a function of the host's.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::RwLock;
use slatebridge::{Error, Result};

use crate::Runtime;
use crate::ptr::Slice;

/// Takes a context, a level (1 for errors to 5 for traces), a module and a message.
pub type LogFunction = unsafe extern "C" fn(*mut c_void, c_int, Slice<'_>, Slice<'_>);

struct Sink(LogFunction, *mut c_void);

// SAFETY: the host is told that its function runs on any thread, several at once.
unsafe impl Send for Sink {}
// SAFETY: as above.
unsafe impl Sync for Sink {}

struct Logger(RwLock<Option<Sink>>);

static LOGGER: Logger = Logger(RwLock::new(None));

thread_local! {
    static LOGGING: Cell<bool> = const { Cell::new(false) };
}

impl Log for Logger {
    /// The HTTP and TLS crates log URLs and headers, and so credentials.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("slate") && !LOGGING.get()
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let (module, message) = (record.target().as_bytes(), record.args().to_string());
        if let Some(Sink(function, context)) = *self.0.read() {
            LOGGING.set(true);
            // SAFETY: promised to `set_log_function`, and the lock keeps the promise in force.
            Runtime::forbid_blocking(|| unsafe {
                function(
                    context,
                    record.level() as c_int,
                    module.into(),
                    message.as_bytes().into(),
                );
            });
            LOGGING.set(false);
        }
    }

    fn flush(&self) {}
}

/// Sends records up to `level` to `function`, or to nobody. When this returns,
/// the previous function is not running and is never called again.
///
/// # Safety
/// Until it is replaced, `function` must be sound to call with `context` from
/// any number of threads.
pub unsafe fn set_log_function(
    level: c_int,
    function: Option<LogFunction>,
    context: *mut c_void,
) -> Result<()> {
    let filter = usize::try_from(level).ok().and_then(|level| LevelFilter::iter().nth(level));
    let filter = filter.ok_or_else(|| Error::invalid(format!("{level} is not a log level")))?;
    if LOGGING.get() {
        return Err(Error::invalid("the log callback cannot be replaced from inside it"));
    }
    *LOGGER.0.write() = function.map(|function| Sink(function, context));
    // Fails from the second time on, when ours is in place already.
    let _ = log::set_logger(&LOGGER);
    log::set_max_level(if function.is_some() { filter } else { LevelFilter::Off });
    Ok(())
}

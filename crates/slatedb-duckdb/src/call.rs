//! What every exported function shares: statuses, errors and visitors.

use std::ffi::c_void;
use std::future::Future;
use std::marker::PhantomData;
use std::time::Duration;

use slatebridge::{Code, Store};
use slatebridge_ffi::ptr::{Out, Owned, Shared, Slice};
use slatebridge_ffi::{Call, Probe, Runtime, catch};
use slatebridge_ops::Meter;
use slatebridge_tables as tables;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;
/// UTF-8 unless said otherwise, and not terminated.
pub(crate) type Text<'a> = Slice<'a, u8>;
pub(crate) type FailureOut<'a> = Out<'a, Owned<Failure>>;

/// Finer than the core's `Code`, because it chooses DuckDB's kind of exception.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    Ok,
    /// A name is missing or taken.
    Catalog,
    /// NOT NULL, a duplicate key, or a foreign key.
    Constraint,
    /// A commit lost a race: it did not land, and trying again is right.
    Conflict,
    Invalid,
    Io,
    OutOfMemory,
    Interrupted,
    /// A commit may have landed, or may yet.
    OutcomeUnknown,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self { status: Status::Invalid, message: message.into() }
    }
}

impl From<slatebridge::Error> for Failure {
    fn from(error: slatebridge::Error) -> Self {
        // Only the table store can tell a true conflict, or a commit's fate.
        let status = match error.code() {
            Code::Invalid => Status::Invalid,
            Code::Interrupted => Status::Interrupted,
            _ => Status::Io,
        };
        Self { status, message: error.to_string() }
    }
}

impl From<tables::Error> for Failure {
    fn from(error: tables::Error) -> Self {
        use tables::Error;
        let status = match error {
            Error::Store(error) => return error.into(),
            Error::Conflict(_) => Status::Conflict,
            Error::Constraint(_) => Status::Constraint,
            Error::NotFound(_) | Error::AlreadyExists(_) => Status::Catalog,
            Error::Invalid(_) | Error::ReadOnly => Status::Invalid,
            Error::SnapshotTooOld | Error::Format(_) => Status::Io,
        };
        Self { status, message: error.to_string() }
    }
}

/// The body of an exported function. A panic becomes an I/O error.
pub(crate) fn guard(out: FailureOut<'_>, body: impl FnOnce() -> Result<()>) -> Status {
    let failure = catch(|| Ok(body().err())).unwrap_or_else(|panic| Some(panic.into()));
    let status = failure.as_ref().map_or(Status::Ok, |failure| failure.status);
    if let Some(out) = out.optional() {
        out.write(failure.map_or(Owned::null(), Owned::new));
    }
    status
}

/// Waits for `future` until `probe` fires or the attach's timeout passes.
pub(crate) fn wait<T>(
    runtime: &Runtime,
    probe: Probe,
    future: impl Future<Output = tables::Result<T>>,
) -> Result<T> {
    Ok(runtime.block_on(Call::with_probe(probe), async { Ok(future.await) })??)
}

/// Waits for `work` until `probe` fires, or until `meter` has seen it make no headway in
/// `stores` for the attach's timeout.
pub(crate) fn wait_long<T, E: Into<Failure>>(
    runtime: &Runtime,
    probe: Probe,
    (meter, stores): (&Meter, &[&Store]),
    work: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let call = Call { timeout: Some(Duration::MAX), ..Call::with_probe(probe) };
    let work = Box::pin(work);
    let watched = meter.watch(runtime.timeout(), stores, async { Ok(work.await) });
    runtime.block_on(call, watched)?.map_err(Into::into)
}

pub(crate) fn text(text: &str) -> Text<'_> {
    text.as_bytes().into()
}

/// The host's callback for results of type `T`.
#[repr(C)]
pub(crate) struct Visitor<T> {
    visit: unsafe extern "C" fn(context: *mut c_void, item: *const c_void),
    context: *mut c_void,
    item: PhantomData<fn(&T)>,
}

impl<T> Visitor<T> {
    /// `item` has the C layout of `T`; only its lifetime may differ.
    fn visit_any<U>(&self, item: &U) {
        // SAFETY: a visitor only comes from the C++ half, which keeps it valid for
        // the call, never unwinds out of it, and keeps no pointer to the item.
        unsafe { (self.visit)(self.context, std::ptr::from_ref(item).cast()) }
    }
}

/// Gives visitors of the listed types a `visit` that takes any lifetime.
macro_rules! visitable {
    ($($item:ident),*) => {$(
        impl Visitor<$item<'_>> {
            pub(crate) fn visit(&self, item: &$item<'_>) {
                self.visit_any(item);
            }
        }
    )*};
}
use crate::{answer::RowView, operate::OperationView};
use crate::{
    column::ColumnView,
    entries::{EntryView, NameView},
    rows::{RowsView, SummaryView},
};
visitable!(Text, EntryView, NameView, ColumnView, RowsView, SummaryView, RowView, OperationView);

#[unsafe(no_mangle)]
extern "C" fn slate_error_message(failure: Shared<'_, Failure>) -> Text<'_> {
    text(failure.optional().map_or("", |failure| &failure.message))
}

#[unsafe(no_mangle)]
extern "C" fn slate_error_free(failure: Owned<Failure>) {
    drop(failure);
}

/// Drops a handle. There is no one to tell of a panic.
pub(crate) fn release<T>(handle: Owned<T>) {
    guard(None.into(), || {
        drop(handle);
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use std::mem::MaybeUninit;

    use super::*;

    #[test]
    fn a_panic_becomes_an_ordinary_error() {
        let mut slot = MaybeUninit::uninit();
        assert_eq!(guard(Some(&mut slot).into(), || panic!("a bug")), Status::Io);
        // SAFETY: `guard` always writes it.
        let failure = unsafe { slot.assume_init() }.take("failure").unwrap();
        assert_eq!(failure.message, "internal error: a bug");
    }

    #[test]
    fn a_conflict_beneath_the_table_store_is_not_one_to_retry() {
        let beneath = slatebridge::Error::new(Code::Conflict, "409 Conflict");
        assert_eq!(Failure::from(tables::Error::Store(beneath)).status, Status::Io);
    }
}

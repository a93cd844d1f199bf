use std::ffi::c_void;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use slatebridge::{Code, Result};
use slatebridge_ffi::ptr::Owned;
use slatebridge_ffi::{Call, Completion, Effect, OwnedError, PendingCall, Runtime, Started};

use crate::Host;
use crate::faulty_store::{Fault, PATIENCE, Request, wait_until};

#[derive(Debug, PartialEq)]
enum Event {
    /// With its status, and whether it came on a thread that must not block.
    Outcome(i32, bool),
    Released,
}

fn attach(call: &PendingCall) -> (Result<()>, Receiver<Event>) {
    unsafe fn send(context: *mut c_void, status: i32) {
        let ours =
            thread::current().name() == Some("slatebridge") && Runtime::check_may_block().is_err();
        // SAFETY: the context is the sender below, until `release`.
        unsafe { &*context.cast::<Sender<Event>>() }.send(Event::Outcome(status, ours)).unwrap();
    }
    unsafe extern "C" fn succeeded(context: *mut c_void, _: *mut c_void) {
        // SAFETY: as above.
        unsafe { send(context, 0) }
    }
    unsafe extern "C" fn failed(context: *mut c_void, error: Owned<OwnedError>) {
        // SAFETY: as above.
        unsafe { send(context, error.take("err").unwrap().status()) }
    }
    unsafe extern "C" fn release(context: *mut c_void) {
        // SAFETY: this is the context's last use.
        unsafe { Box::from_raw(context.cast::<Sender<Event>>()) }.send(Event::Released).unwrap();
    }
    let (sender, events) = channel::<Event>();
    // SAFETY: the functions above fit this context.
    let completion = unsafe {
        Completion::new(Box::into_raw(Box::new(sender)).cast(), succeeded, failed, release)
    };
    (call.attach(completion), events)
}

/// Asserts one outcome, on a thread of ours, and then one release.
fn assert_outcome(events: &Receiver<Event>, expected: Option<Code>) {
    let status = expected.map_or(0, |code| code as i32);
    let seen: Vec<_> = std::iter::from_fn(|| events.recv_timeout(PATIENCE).ok()).collect();
    assert_eq!(seen, [Event::Outcome(status, true), Event::Released]);
}

fn pending<T: std::fmt::Debug>(started: Result<Started<T>>) -> PendingCall {
    match started.unwrap() {
        Started::Pending(call) => call,
        ready => panic!("{ready:?}"),
    }
}

fn stalled_commit(host: &Host, timeout: Option<Duration>) -> PendingCall {
    host.faults.inject(Fault::Stall, Request::writes_wal_data);
    let call =
        pending(host.runtime.start(timeout, Effect::Commit, host.writing(&["key"]).commit()));
    wait_until(|| host.faults.hits() > 0);
    call
}

fn stalled_read(host: &Host) -> PendingCall {
    host.faults.inject(Fault::Stall, Request::reads_table);
    let txn = host.db.begin().unwrap();
    pending(host.runtime.start(
        None,
        Effect::None,
        async move { txn.get(&7u32.to_be_bytes()).await },
    ))
}

#[test]
fn a_call_that_is_ready_returns_directly() {
    let host = Host::open("");
    host.commit(Call::default(), host.writing(&["key"])).unwrap();
    let txn = host.db.begin().unwrap();
    let started = host.runtime.start(None, Effect::None, async move { txn.get(b"key").await });
    assert!(matches!(started, Ok(Started::Ready(Some(value))) if value == "value"));
}

#[test]
fn a_pending_call_fires_once_even_if_its_handle_is_gone() {
    let host = Host::open("");
    let call = stalled_commit(&host, None);
    let (attached, events) = attach(&call);
    attached.unwrap();
    let (again, refused) = attach(&call);
    assert_eq!(again.unwrap_err().code(), Code::Invalid);
    assert_eq!(refused.iter().collect::<Vec<_>>(), [Event::Released]);

    drop(call);
    host.faults.heal();
    assert_outcome(&events, None);
}

#[test]
fn a_late_attach_still_fires_on_a_thread_of_ours() {
    for closed in [false, true] {
        let host = Host::open("");
        let call = stalled_commit(&host, None);
        host.faults.heal();
        assert!(host.settled("key"));
        if closed {
            host.close().unwrap();
        }
        assert_outcome(&attach(&call).1, None);
    }
}

#[test]
fn cancelling_follows_the_table() {
    let host = Host::cold();
    let read = stalled_read(&host);
    read.cancel();
    assert_outcome(&attach(&read).1, Some(Code::Interrupted));

    let commit = stalled_commit(&host, None);
    let (_, events) = attach(&commit);
    commit.cancel();
    commit.cancel();
    assert_outcome(&events, Some(Code::CommitOutcomeUnknown));
    host.faults.heal();
    assert!(host.settled("key"));

    let late = stalled_commit(&host, Some(Duration::from_millis(20)));
    assert_outcome(&attach(&late).1, Some(Code::CommitOutcomeUnknown));
}

#[test]
fn a_panic_in_a_pending_call_is_its_one_outcome() {
    let host = Host::open("");
    let panics = async {
        tokio::task::yield_now().await;
        panic!("forced")
    };
    let call = pending(host.runtime.start::<()>(None, Effect::None, panics));
    assert_outcome(&attach(&call).1, Some(Code::Io));
    host.commit(Call::default(), host.writing(&["key"])).unwrap();
}

#[test]
fn close_completes_what_is_pending_before_it_returns() {
    let host = Host::cold();
    let (_, read) = attach(&stalled_read(&host));
    let (_, endless) =
        attach(&pending(host.runtime.start::<()>(None, Effect::None, std::future::pending())));
    host.close().unwrap();
    for events in [read, endless] {
        let seen: Vec<_> = events.try_iter().collect();
        assert_eq!(seen, [Event::Outcome(Code::Invalid as i32, true), Event::Released]);
    }
}

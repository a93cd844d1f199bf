use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::process::Command;
use std::thread;
use std::time::Duration;

use slatebridge::{Code, Kind, Result};
use slatebridge_ffi::{Call, Effect, OK, Runtime, guard};

use crate::Host;
use crate::faulty_store::{Fault, PATIENCE, Request, wait_until};

#[test]
fn many_blocked_threads_all_finish_while_flushes_advance() {
    // Writers block on the full buffer until tables are flushed and compacted.
    let host = Host::open("l0_sst_size_bytes = 8192\nmax_unflushed_bytes = 16384\nl0_max_ssts = 8");
    host.faults.inject(Fault::Stall, Request::writes_wal_data);
    thread::scope(|scope| {
        for writer in 0..64u8 {
            let host = &host;
            scope.spawn(move || {
                for round in 0..5 {
                    let txn = host.db.begin().unwrap();
                    txn.put(&[writer, round], &[0; 500]).unwrap();
                    host.commit(Call::default(), txn).unwrap();
                }
            });
        }
        wait_until(|| host.db.commits_in_flight() == 64 && host.faults.hits() > 0);
        host.faults.heal();
    });
    assert!(host.faults.requests(Request::writes_table).len() > 1);
    assert!((0..64).all(|writer| host.get(Call::default(), [writer, 4]).unwrap().is_some()));
}

#[test]
fn a_panic_is_contained_and_the_next_call_works() {
    let host = Host::cold();
    let key = 7u32.to_be_bytes();
    host.faults.inject(Fault::Panic, Request::reads_table);
    let error = host.get(Call::default(), key).unwrap_err();
    assert_eq!(error.code(), Code::Io, "{error}");
    host.faults.heal();
    assert!(host.get(Call::default(), key).unwrap().is_some());

    for (effect, code) in [(Effect::None, Code::Io), (Effect::Commit, Code::CommitOutcomeUnknown)] {
        let panics = async {
            tokio::task::yield_now().await;
            panic!("forced")
        };
        let error =
            host.runtime.block_on::<()>(Call { effect, ..Call::default() }, panics).unwrap_err();
        assert_eq!((error.code(), error.kind()), (code, Kind::Internal));
    }
    host.commit(Call::default(), host.writing(&["key"])).unwrap();
}

#[test]
fn the_guard_hands_over_a_panic_as_an_owned_error_and_success_as_null() {
    let call = |body: fn() -> Result<()>| {
        let mut slot = MaybeUninit::uninit();
        let status = guard(Some(&mut slot).into(), body);
        // SAFETY: `guard` always writes it.
        (status, unsafe { slot.assume_init() }.take("err").ok())
    };
    let (status, error) = call(|| panic!("forced\0{}", 1));
    let error = error.unwrap();
    assert_eq!((status, error.status()), (Code::Io as i32, status));
    // SAFETY: the message lasts as long as `error`.
    assert_eq!(unsafe { CStr::from_ptr(error.message()) }, c"internal error: forced\\01");
    assert!(matches!(call(|| Ok(())), (OK, None)));
}

#[test]
fn a_blocking_call_on_a_worker_is_refused() {
    let host = Host::open("");
    let runtime = host.runtime.clone();
    let nested = async {
        tokio::spawn(async move { runtime.block_on(Call::default(), async { Ok(()) }) }).await?
    };
    assert_eq!(host.runtime.block_on(Call::default(), nested).unwrap_err().code(), Code::Invalid);
}

#[test]
fn close_stops_at_its_deadline_and_ends_the_calls_that_wait() {
    let host = Host::open("");
    let store = host.store.clone();
    host.close().unwrap();
    let host = Host::open_on(Runtime::new(None, Duration::from_secs(3)).unwrap(), store, "");
    host.faults.inject(Fault::Stall, Request::writes_wal_data);
    thread::scope(|scope| {
        let commit = scope.spawn(|| {
            host.commit(Call { timeout: Some(PATIENCE), ..Call::default() }, host.writing(&["key"]))
        });
        wait_until(|| host.faults.hits() > 0);
        assert_eq!(host.close().unwrap_err().kind(), Kind::TimedOut);
        let error = commit.join().unwrap().unwrap_err();
        assert_eq!((error.code(), error.kind()), (Code::CommitOutcomeUnknown, Kind::Other));
    });
    assert_eq!(
        host.runtime.block_on(Call::default(), async { Ok(()) }).unwrap_err().code(),
        Code::Invalid
    );
}

/// Threads can only be counted in a process of their own, so this runs itself.
#[test]
fn workers_are_clamped_and_close_leaks_no_thread() {
    if std::env::var_os("COUNTING_THREADS").is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone.args(["--exact", thread::current().name().unwrap()]).env("COUNTING_THREADS", "1");
        let output = String::from_utf8(alone.output().unwrap().stdout).unwrap();
        assert!(output.contains(" 1 passed"), "{output}");
        return;
    }
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let before = threads();
    // A thread that has been joined may linger in /proc for a moment.
    let all_gone = || wait_until(|| threads() == before);
    for (asked, workers) in [(1, 2), (3, 3), (100, 8)] {
        let runtime = Runtime::new(Some(asked), PATIENCE).unwrap();
        assert_eq!(threads(), before + workers);
        runtime.stop();
        all_gone();
    }
    let host = Host::cold();
    assert!(host.get(Call::default(), 7u32.to_be_bytes()).unwrap().is_some());
    let _outlives_the_close = host.writing(&["key"]);
    host.close().unwrap();
    all_gone();
}

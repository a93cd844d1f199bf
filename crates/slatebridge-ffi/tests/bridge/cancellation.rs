use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use slatebridge::{Code, KeyRange, Kind, Order};
use slatebridge_ffi::Call;

use crate::faulty_store::{Fault, Request, wait_until};
use crate::{Host, ROWS, probed};

fn within(millis: u64) -> Call {
    Call { timeout: Some(Duration::from_millis(millis)), ..Call::default() }
}

#[test]
fn an_interrupt_before_the_commit_starts_changes_nothing() {
    let host = Host::open("");
    let error = probed(|| true, |call| host.commit(call, host.writing(&["key"]))).unwrap_err();
    assert_eq!(error.code(), Code::Interrupted);
    assert!(!host.settled("key"));
}

#[test]
fn an_interrupt_during_the_commit_is_unknown_and_all_of_it_lands() {
    let host = Host::open("");
    host.faults.inject(Fault::Stall, Request::writes_wal_data);
    let error =
        probed(|| host.faults.hits() > 0, |call| host.commit(call, host.writing(&["a", "b"])));
    assert_eq!(error.unwrap_err().code(), Code::CommitOutcomeUnknown);
    host.faults.heal();
    let host = host.reopen();
    assert!(host.settled("a") && host.settled("b"));
}

#[test]
fn an_interrupt_after_the_result_is_there_gives_the_result() {
    let host = Host::open("");
    host.faults.inject(Fault::Stall, Request::writes_wal_data);
    let fired = Cell::new(false);
    let once_finished = || {
        if host.faults.hits() > 0 {
            host.faults.heal();
            wait_until(|| host.db.commits_in_flight() == 0);
            thread::sleep(Duration::from_secs(1)); // Its task is just returning.
            fired.set(true);
        }
        fired.get()
    };
    probed(once_finished, |call| host.commit(call, host.writing(&["key"]))).unwrap();
    assert!(fired.get() && host.settled("key"));
}

#[test]
fn a_late_commit_is_unknown_and_names_the_failure_of_the_store() {
    let host = Host::open("");
    host.faults.inject(Fault::Fail, Request::writes_wal_data);
    host.commit(within(1), host.writing(&["first"])).unwrap_err();
    wait_until(|| host.store.recent_failure().is_some());
    let error = host.commit(within(50), host.writing(&["second"])).unwrap_err();
    assert_eq!((error.code(), error.kind()), (Code::CommitOutcomeUnknown, Kind::TimedOut));
    assert!(error.message().contains("injected failure"), "{error}");

    host.faults.heal();
    host.commit(Call::default(), host.writing(&["third"])).unwrap();
    assert!(host.settled("first") && host.settled("second"));
}

#[test]
fn a_standing_interrupt_beats_a_read_that_is_ready() {
    let host = Host::open("");
    assert_eq!(
        probed(|| true, |call| host.get(call, "key")).unwrap_err().code(),
        Code::Interrupted
    );
    assert_eq!(host.get(Call::default(), "key").unwrap(), None);
}

#[test]
fn a_cancelled_read_leaves_nothing_behind() {
    let host = Host::cold();
    let key = 7u32.to_be_bytes();
    host.get(Call::default(), (ROWS - 1).to_be_bytes()).unwrap(); // Loads the index.
    let tasks = || {
        let count = async { Ok(tokio::runtime::Handle::current().metrics().num_alive_tasks()) };
        host.runtime.block_on(Call::default(), count).unwrap()
    };
    let before = tasks();

    host.faults.inject(Fault::Stall, Request::reads_table);
    let interrupted = probed(|| host.faults.hits() > 0, |call| host.get(call, key)).unwrap_err();
    assert_eq!(interrupted.code(), Code::Interrupted);
    let late = host.get(within(20), key).unwrap_err();
    assert_eq!((late.code(), late.kind()), (Code::Io, Kind::TimedOut));

    host.faults.heal();
    assert!(host.get(Call::default(), key).unwrap().is_some());
    wait_until(|| tasks() <= before);
}

#[test]
fn a_cancelled_scan_resumes_without_losing_a_row() {
    for order in [Order::Ascending, Order::Descending] {
        let host = Host::cold();
        let txn = host.db.begin().unwrap();
        let mut scan = txn.scan(KeyRange::default(), order).unwrap();
        let (mut keys, mut cancellations) = (Vec::new(), 0);
        loop {
            host.faults.inject(Fault::Stall, Request::reads_table);
            let row = host.runtime.block_on(within(5), scan.next());
            host.faults.heal();
            cancellations += usize::from(row.is_err());
            match row.or_else(|_| host.runtime.block_on(Call::default(), scan.next())).unwrap() {
                Some(row) => keys.push(u32::from_be_bytes(row.key[..].try_into().unwrap())),
                None => break,
            }
        }
        if order == Order::Descending {
            keys.reverse();
        }
        assert!(keys.into_iter().eq(0..ROWS));
        assert!(cancellations > 2, "{cancellations}");
    }
}

#[test]
fn one_calls_interrupt_never_touches_another() {
    let host = Host::open("");
    host.faults.inject(Fault::Stall, Request::writes_wal_data);
    let interrupt = AtomicBool::new(false);
    thread::scope(|scope| {
        let chosen = scope.spawn(|| {
            probed(
                || interrupt.load(Ordering::SeqCst),
                |call| host.commit(call, host.writing(&["a"])),
            )
        });
        let other =
            scope.spawn(|| probed(|| false, |call| host.commit(call, host.writing(&["b"]))));
        wait_until(|| host.db.commits_in_flight() == 2);
        interrupt.store(true, Ordering::SeqCst);
        assert_eq!(chosen.join().unwrap().unwrap_err().code(), Code::CommitOutcomeUnknown);
        assert!(!other.is_finished());
        host.faults.heal();
        other.join().unwrap().unwrap();
    });
}

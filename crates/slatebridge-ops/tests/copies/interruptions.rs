//! Each writing command, ended at each of its writes.

use std::cell::Cell;
use std::time::Duration;

use slatebridge::Store;
use slatebridge_ops::*;
use slatebridge_tables::At;

use crate::faulty_store::{Fault, Faults, Request};
use crate::support::*;

/// Drops `command` when it has made `writes` PUTs to `place`. True if it finished first.
async fn ended_after(writes: usize, place: &Place, command: impl AsyncFnOnce(Store)) -> bool {
    thread_local!(static LEFT: Cell<usize> = const { Cell::new(0) });
    LEFT.set(writes);
    let faults = Faults::default();
    faults.inject(Fault::Stall, |request: &Request| {
        let counts = request.put && !request.path.ends_with(".lock");
        counts && LEFT.replace(LEFT.get().saturating_sub(1)) == 0
    });
    let stalled = async {
        while faults.hits() == 0 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        () = command(faults.wrap(place.store())) => true,
        () = stalled => false,
    }
}

/// Runs `command` on copies of `place`, ended at one write after another, and then again in full.
async fn survives(
    kind: Content,
    place: &Place,
    outcomes: [&[u64]; 2],
    command: impl AsyncFn(Store),
) {
    for writes in (0..).map(|step| step + step * step / 8) {
        let place = place.fork();
        let has_finished = ended_after(writes, &place, &command).await;
        if let Ok(numbers) = place.numbers(kind).await {
            assert!(outcomes.contains(&&numbers[..]), "after {writes} writes: {numbers:?}");
        }
        if !has_finished {
            command(place.store()).await;
        }
        place.assert_sound(kind, outcomes[1]).await;
        if has_finished {
            return assert!(writes > 2);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_backup_or_restore_never_looks_complete_and_can_be_repeated() {
    for kind in BOTH {
        let ((source, count), saved) = (Place::grown(kind).await, Place::new());
        source.back_up(&saved).await.unwrap();
        source.fill(kind, count..count + 4, LARGE).await;
        let (old, new, progress) = (first(count), first(count + 4), &Progress::default());
        for dest in [&Place::new(), &saved] {
            let back_up = async |dest| {
                drop(backup(&source.store(), &dest, &config(), progress).await.unwrap())
            };
            survives(kind, dest, [&old, &new], back_up).await;
        }
        let (point, wanted) = match kind {
            Content::Tables => (Some(Point::At(At::Version(3))), first(3)),
            Content::KeyValue => (None, old),
        };
        let replace = async |target| {
            let how = Restore { point: point.clone(), replace: true };
            restore(&saved.store(), &target, &config(), how, progress).await.unwrap();
        };
        survives(kind, &source, [&new, &wanted], replace).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_repair_is_finished_by_the_next() {
    for (kind, folder) in [(Content::KeyValue, "wal/"), (Content::Tables, "log/0")] {
        let (place, count) = Place::grown(kind).await;
        let stored = place.contents().await;
        let third_last = stored.keys().filter(|name| name.starts_with(folder)).nth_back(2).unwrap();
        place.set(third_last, None).await;
        let mend = async |store| {
            assert!(repair(&store, &config(), true, &Progress::default()).await.unwrap().applied);
        };
        survives(kind, &place, [&first(count), &first(count - 3)], mend).await;
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_backups_to_one_place_one_is_refused() {
    let ((source, count), dest, faults) =
        (Place::grown(Content::Tables).await, Place::new(), Faults::default());
    faults.inject(Fault::Stall, |request| request.put && request.path.starts_with("blobs/"));
    let (from, to, config, progress) =
        (source.store(), faults.wrap(dest.store()), config(), Progress::default());
    let rival = async {
        tokio::time::sleep(Duration::from_secs(9)).await;
        assert_refused(source.back_up(&dest).await, "another backup");
        faults.heal();
    };
    tokio::join!(backup(&from, &to, &config, &progress), rival).0.unwrap();
    dest.assert_sound(Content::Tables, &first(count)).await;
}

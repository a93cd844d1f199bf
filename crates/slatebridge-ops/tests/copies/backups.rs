//! Backups and restores of healthy databases.

use std::cell::Cell;
use std::time::Duration;

use slatebridge_ops::*;
use slatebridge_tables::At;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_backup_opens_as_it_is_and_the_next_copies_only_the_news() {
    for kind in BOTH {
        let ((source, count), dest) = (Place::grown(kind).await, Place::new());
        let before = source.contents().await;
        let whole = source.back_up(&dest).await.unwrap();
        assert!(source.contents().await == before, "a backup wrote to its source");
        dest.assert_sound(kind, &first(count)).await;

        source.fill(kind, count..count + 2, 0).await;
        let news = source.back_up(&dest).await.unwrap();
        assert!(news.copied.bytes * 20 < whole.copied.bytes, "{news:?}");
        let target = Place::new();
        target.restore(&dest, None, false).await.unwrap();
        target.assert_sound(kind, &first(count + 2)).await;

        compact(&source.store(), &config()).await.unwrap();
        source.back_up(&dest).await.unwrap();
        assert_eq!(dest.verify().await.orphans, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_of_several_pieces_is_copied_whole() {
    for kind in BOTH {
        let (source, dest) = (Place::new(), Place::new());
        source.fill(kind, 0..1, 17 << 20).await;
        assert!(source.back_up(&dest).await.unwrap().copied.bytes > 17 << 20);
        assert_eq!(dest.numbers(kind).await.unwrap(), [0]);
    }
}

/// The tables' log goes round its ring, so cells are reused under the backups.
#[tokio::test(start_paused = true)]
async fn backups_beside_a_writer_hold_every_commit_acknowledged_before_them() {
    for (kind, commits) in [(Content::KeyValue, 1500), (Content::Tables, 4400)] {
        let (source, dest, done) = (Place::new(), Place::new(), Cell::new(1));
        source.fill(kind, 0..1, 0).await;
        let writing = async {
            let writer = Writer::open(kind, source.store()).await.unwrap();
            for number in 1..commits {
                writer.add(number, 0).await.unwrap();
                done.set(number + 1);
                if number % 400 == 0 {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
            writer.close().await;
        };
        let copying = async {
            while done.get() < commits {
                tokio::time::sleep(Duration::from_secs(1)).await;
                let acknowledged = done.get();
                source.back_up(&dest).await.unwrap();
                let numbers = dest.numbers(kind).await.unwrap();
                assert!(
                    numbers.len() as u64 >= acknowledged && numbers == first(numbers.len() as u64)
                );
            }
        };
        tokio::join!(writing, copying);
        dest.assert_sound(kind, &first(commits)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_backup_never_destroys_what_its_destination_alone_has() {
    for kind in BOTH {
        let (source, dest, other) = (Place::new(), Place::new(), Place::new());
        assert_refused(source.back_up(&dest).await, "there is no database");
        source.fill(kind, 0..1, 0).await;
        other.fill(kind, 0..9, 0).await;
        let older = source.fork();
        source.fill(kind, 1..3, 0).await;
        source.back_up(&dest).await.unwrap();
        let written = dest.fork();
        written.fill(kind, 3..4, 0).await;
        for (from, to, words) in [
            (&dest, &source, "no backup"),
            (&source, &source, "the source itself"),
            (&other, &dest, "another database"),
            (&older, &dest, "the source only"),
            (&source, &written, "opened for writing"),
        ] {
            let before = to.contents().await;
            assert_refused(from.back_up(to).await, words);
            assert!(to.contents().await == before, "{words}");
        }
        assert_refused(source.restore(&dest, None, false).await, "--replace");
        assert_refused(source.restore(&source, None, true).await, "from itself");
    }
}

#[tokio::test(start_paused = true)]
async fn replacing_stops_the_writers_and_sets_all_their_commits_aside() {
    for kind in BOTH {
        let ((live, count), saved) = (Place::grown(kind).await, Place::new());
        live.back_up(&saved).await.unwrap();
        live.set("data/part-1.parquet", Some(b"not ours".into())).await;
        let (writer, mut next) = (Writer::open(kind, live.store()).await.unwrap(), count);
        let writing = async {
            while writer.add(next, 0).await.is_ok() {
                next += 1;
                tokio::time::sleep(Duration::from_millis(3)).await;
            }
        };
        let ((), restored) = tokio::join!(writing, live.restore(&saved, None, true));
        assert!(writer.add(next, 0).await.is_err());
        live.assert_sound(kind, &first(count)).await;
        assert!(live.contents().await.contains_key("data/part-1.parquet"));

        let (aside, undone) = (Place::new(), Place::new());
        let folder = restored.unwrap().set_aside.unwrap() + "/";
        for (name, bytes) in live.contents().await {
            if let Some(name) = name.strip_prefix(&folder) {
                aside.set(name, Some(bytes.into())).await;
            }
        }
        undone.restore(&aside, None, false).await.unwrap();
        undone.assert_sound(kind, &first(next)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn tables_are_restored_at_a_version_and_keys_at_a_checkpoint() {
    let (source, target) = (Place::new(), Place::new());
    source.fill(Content::Tables, 0..6, LARGE).await;
    compact(&source.store(), &config()).await.unwrap();
    let at = |version| Some(Point::At(At::Version(version)));
    assert_refused(target.restore(&source, at(99), false).await, "does not exist");
    assert!(target.contents().await.is_empty());
    assert_eq!(target.restore(&source, at(4), false).await.unwrap().version, 4);
    target.assert_sound(Content::Tables, &first(4)).await;

    let (kind, source, saved, target) =
        (Content::KeyValue, Place::new(), Place::new(), Place::new());
    source.fill(kind, 0..4, 0).await;
    let db = slatebridge::Database::open(source.store(), &config()).await.unwrap();
    db.create_checkpoint("early", None).await.unwrap();
    db.close().await.unwrap();
    source.fill(kind, 4..9, LARGE).await;
    compact(&source.store(), &config()).await.unwrap();
    source.back_up(&saved).await.unwrap();
    let named = |name: &str| Some(Point::Checkpoint(name.into()));
    assert_refused(target.restore(&saved, named("late"), false).await, "no checkpoint `late`");
    target.restore(&saved, named("early"), false).await.unwrap();
    target.assert_sound(kind, &first(4)).await;
}

#[tokio::test(start_paused = true)]
async fn a_dropped_range_stays_dropped_through_backup_restore_and_compaction() {
    let (kind, source, saved, target) =
        (Content::KeyValue, Place::new(), Place::new(), Place::new());
    source.fill(kind, 0..6, LARGE).await;
    assert_eq!(status(&source.store(), &config()).await.unwrap().format, 1);
    let db = slatebridge::Database::open(source.store(), &config()).await.unwrap();
    let txn = db.begin().unwrap();
    txn.drop_range(slatebridge::KeyRange::default()).unwrap();
    txn.commit().await.unwrap();
    db.close().await.unwrap();
    source.fill(kind, 0..2, 0).await;

    source.back_up(&saved).await.unwrap();
    target.restore(&saved, None, false).await.unwrap();
    target.assert_sound(kind, &first(2)).await;
    compact(&target.store(), &config()).await.unwrap();
    target.assert_sound(kind, &first(2)).await;
    assert_eq!(status(&target.store(), &config()).await.unwrap().format, 2);
}

#[tokio::test(start_paused = true)]
async fn the_status_counts_every_object_and_tells_of_failed_upkeep() {
    let kind = Content::KeyValue;
    let (place, count) = Place::grown(kind).await;
    let (stored, found) =
        (place.contents().await, status(&place.store(), &config()).await.unwrap());
    assert_eq!(found.total, stored.values().map(|bytes| bytes.len() as u64).collect());
    assert_eq!((found.kind, found.version, found.last_upkeep_error), (kind, count, None));

    place.fill(kind, count..count + 4, LARGE).await;
    let stored = place.contents().await;
    let (name, bytes) = stored.iter().rfind(|(name, _)| name.starts_with("compacted/")).unwrap();
    place.set(name, Some([&[!bytes[0]], &bytes[1..]].concat())).await;
    assert!(slatebridge::upkeep::compact_fully(&place.store(), &Default::default()).await.is_err());
    let found = status(&place.store(), &config()).await.unwrap();
    assert!(found.last_upkeep_error.unwrap().contains(name));
}

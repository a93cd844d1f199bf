//! Every object, damaged in every way: it is found, and mended with the loss stated truly.

use slatebridge_ops::*;

use crate::support::*;

fn ways(bytes: &[u8]) -> Vec<Option<Vec<u8>>> {
    if bytes.is_empty() {
        return vec![None, Some(b"rubbish".into())];
    }
    let mut flipped = bytes.to_vec();
    flipped[bytes.len() / 3] ^= 4;
    vec![None, Some(Vec::new()), Some(bytes[..bytes.len() / 2].into()), Some(flipped)]
}

/// `whole`, `undetectable`, `mended`, `lossy` or `restored`.
async fn judge(
    kind: Content,
    place: &Place,
    saved: &Place,
    all: &[u64],
    case: &str,
) -> &'static str {
    let (read, before) = (place.numbers(kind).await, place.contents().await);
    let (found, plan) = (place.verify().await, place.repair(false).await);
    assert!(place.contents().await == before, "{case}: looking has written");
    if let Err(error) = &read {
        assert!(error.message().contains("slatebridge verify"), "{case}: {error}");
        assert!(!found.damage.is_empty(), "{case}: verify missed {error}");
    }
    if found.damage.is_empty() {
        let numbers = read.unwrap();
        place.assert_sound(kind, &numbers).await;
        assert!(numbers == all || numbers == all[..all.len() - 1], "{case}");
        return if numbers == all { "whole" } else { "undetectable" };
    }
    if !plan.mendable {
        assert_refused(place.back_up(&Place::new()).await, "is damaged");
        place.restore(saved, None, true).await.unwrap();
        place.assert_sound(kind, all).await;
        return "restored";
    }
    let done = place.repair(true).await;
    assert!(done.applied && done.losses == plan.losses, "{case}: {plan:?} {done:?}");
    let after = place.contents().await;
    for (name, bytes) in &before {
        let aside =
            done.set_aside.as_ref().and_then(|folder| after.get(&format!("{folder}/{name}")));
        let is_kept = after.get(name) == Some(bytes) || aside == Some(bytes);
        assert!(is_kept || name == "snapshot", "{case}: {name} was not set aside");
    }
    let left = place.numbers(kind).await.unwrap_or_else(|error| panic!("{case}: {error}"));
    place.assert_sound(kind, &left).await;
    if left == all {
        return "mended";
    }
    let is_stated = |loss: &String| {
        let version = done.version.unwrap();
        loss.starts_with(&format!("{} rows of", all.len() - left.len()))
            || left == all[..left.len()]
                && Some(version) == plan.version
                && [format!("after version {version}"), format!("number {version}:")]
                    .iter()
                    .any(|words| loss.contains(words))
    };
    assert!(done.losses.iter().any(is_stated), "{case}: {left:?} after {done:?}");
    "lossy"
}

async fn each_object_is_damaged_in_each_way(kind: Content) {
    let ((whole, count), saved) = (Place::grown(kind).await, Place::new());
    whole.back_up(&saved).await.unwrap();
    let (stored, mut verdicts) = (whole.contents().await, Vec::new());
    let folder = |name: &String| name.split('/').next().map(str::to_owned);
    for objects in Vec::from_iter(&stored).chunk_by(|a, b| folder(a.0) == folder(b.0)) {
        // The newest are the ones in use.
        let sample = objects.iter().rev().enumerate().filter(|(age, _)| *age < 4 || age % 5 == 0);
        for (_, (name, bytes)) in sample {
            for (way, content) in ways(bytes).into_iter().enumerate() {
                let (place, case) = (whole.fork(), format!("{name}, way {way}"));
                println!("{case}");
                place.set(name, content).await;
                verdicts.push(judge(kind, &place, &saved, &first(count), &case).await);
            }
        }
    }
    for folder in ["manifest", "wal", "compacted", "compactions", "log", "log snapshot", "blobs"] {
        let place = whole.fork();
        let is_lost =
            |name: &&String| folder.split(' ').any(|it| name.split('/').next() == Some(it));
        for name in stored.keys().filter(is_lost) {
            place.set(name, None).await;
        }
        println!("{folder}");
        // Without all its WAL, a database of keys is only an older one.
        if (kind, folder) != (Content::KeyValue, "wal") {
            verdicts.push(judge(kind, &place, &saved, &first(count), folder).await);
        }
    }
    let times = |verdict| verdicts.iter().filter(|found| **found == verdict).count();
    assert!(
        ["whole", "mended", "lossy", "restored"].map(times).iter().all(|times| *times > 0),
        "{verdicts:?}"
    );
    assert!(times("undetectable") <= 2, "{verdicts:?}");
}

#[tokio::test(start_paused = true)]
async fn each_object_of_keys_is_damaged_in_each_way() {
    each_object_is_damaged_in_each_way(Content::KeyValue).await;
}

#[tokio::test(start_paused = true)]
async fn each_object_of_tables_is_damaged_in_each_way() {
    each_object_is_damaged_in_each_way(Content::Tables).await;
}

#[tokio::test(start_paused = true)]
async fn a_repair_beside_a_writer_keeps_every_commit_that_it_acknowledged() {
    for kind in BOTH {
        let (place, mut next) = Place::grown(kind).await;
        let writer = Writer::open(kind, place.store()).await.unwrap();
        let stored = place.contents().await;
        let jobs = stored.keys().rfind(|name| name.starts_with("compactions/")).unwrap();
        place.set(jobs, Some(b"rubbish".into())).await;
        let writing = async {
            while writer.add(next, 0).await.is_ok() {
                next += 1;
                tokio::time::sleep(std::time::Duration::from_millis(3)).await;
            }
        };
        let ((), done) = tokio::join!(writing, place.repair(true));
        assert!(done.applied && done.losses.is_empty(), "{done:?}");
        place.assert_sound(kind, &first(next)).await;
    }
}

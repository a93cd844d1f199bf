//! Damaged cells, and stores that are deleted or restored under a process.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use slatebridge::Kind;
use slatebridge_log::{Mark, Options};
use tokio::time::sleep;

use crate::support::{ORIGIN, Site, assert_names, numbers};

const NOTICE: Duration = Duration::from_secs(2);

fn damages(content: &Bytes) -> [Option<Bytes>; 4] {
    let mut flipped = content.to_vec();
    flipped[content.len() - 1] ^= 4;
    [None, Some(Bytes::new()), Some(content.slice(..content.len() - 1)), Some(flipped.into())]
}

#[tokio::test]
async fn every_damaged_cell_is_named_but_a_deleted_last_one_on_the_first_lap() {
    for laps in [0, 1] {
        for site in [Site::memory(32), Site::folder(32).await] {
            let mut writer = site.attach().await;
            writer.commit_folded(0..laps * 32 + 1).await;
            let start = writer.mark;
            writer.commit_folded(0..24).await;
            drop(writer);
            for cell in 1..=25 {
                let path = format!("log/{cell:04}");
                let content = site.get(&path).await;
                for damage in damages(&content) {
                    site.set(&path, damage.clone()).await;
                    let before = site.traffic.writes.lock().len();
                    let mut reader = site.open(start);
                    let result = reader.read().await;
                    if (laps, cell, &damage) == (0, 25, &None) {
                        assert_eq!(reader.payloads, numbers(0..23));
                    } else {
                        assert_names(result, &path);
                        assert_names(reader.commit("x").await, &path);
                        assert_eq!(site.traffic.writes.lock().len(), before);
                    }
                }
                site.set(&path, Some(content)).await;
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_hole_of_any_length_is_not_the_end() {
    let site = Site::memory(4096);
    site.attach().await.commit_folded(0..300).await;
    for cell in 5..300 {
        site.set(&format!("log/{cell:04}"), None).await;
    }
    assert_names(site.open(ORIGIN).read().await, "log/0005");
}

#[tokio::test(start_paused = true)]
async fn a_cell_from_the_lap_before_is_a_hole_wherever_the_window_ends() {
    let site = Site::memory(64);
    let mut writer = site.attach().await;
    writer.commit_folded(0..64).await;
    let (start, old) = (writer.mark, site.copy().await);
    writer.commit_folded(64..120).await;
    drop(writer);
    for (path, stale) in &old[..55] {
        let content = site.get(path).await;
        site.set(path, Some(stale.clone())).await;
        assert_names(site.open(start).read().await, path);
        site.set(path, Some(content)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_cell_in_the_wrong_place_or_history_is_named() {
    let site = Site::memory(8);
    site.attach().await.commit_folded(0..3).await;
    let first = site.copy().await;
    site.set("log/0002", Some(site.get("log/0003").await)).await;
    assert_names(site.open(ORIGIN).read().await, "log/0002");

    site.restore(&[]).await;
    let mut second = site.attach().await;
    second.commit_folded(0..3).await;
    site.set("log/0003", Some(first[2].1.clone())).await;
    assert_names(site.open(ORIGIN).read().await, "log/0003");
    assert_names(site.open(second.mark).read().await, "log/0003");
    assert_names(site.open(Mark::origin(5)).read().await, "another store");
}

#[tokio::test(start_paused = true)]
async fn an_idle_process_does_not_write_into_a_hole() {
    let site = Site::memory(64);
    let mut idle = site.attach().await;
    site.attach().await.commit_folded(0..3).await;
    site.set("log/0001", None).await;
    sleep(NOTICE).await;
    assert_names(idle.commit("x").await, "log/0001");
}

/// The copy is `lost` entries behind, and the writer goes on for `strays` entries at once.
async fn restore_under_a_writer(site: Site, before: u64, lost: u64, strays: u64) {
    let mut writer = site.attach().await;
    writer.commit_folded(0..before).await;
    let copy = site.copy().await;
    writer.commit_folded(0..lost).await;
    site.restore(&copy).await;
    for _ in 0..strays {
        if writer.commit("stray").await.is_err() {
            break;
        }
    }
    sleep(NOTICE).await;
    site.traffic.take();
    assert_eq!(writer.log.check().unwrap_err().kind(), Kind::Corruption);
    assert_names(writer.read().await, "log/");
    assert_names(writer.commit("x").await, "log/");
    assert_eq!(site.traffic.take(), [""; 0]);
}

const RESTORES: [(u64, u64, u64); 6] =
    [(0, 1, 0), (0, 3, 3), (5, 1, 1), (20, 1, 20), (70, 1, 20), (60, 8, 20)];

#[tokio::test(start_paused = true)]
async fn a_writer_notices_a_restored_bucket() {
    for (before, lost, strays) in RESTORES {
        restore_under_a_writer(Site::memory(64), before, lost, strays).await;
    }
}

#[tokio::test]
async fn a_writer_notices_a_restored_folder() {
    let cases = RESTORES.map(|(before, lost, strays)| async move {
        restore_under_a_writer(Site::folder(64).await, before, lost, strays).await;
    });
    futures::future::join_all(cases).await;
}

#[tokio::test(start_paused = true)]
async fn a_reader_notices_a_deleted_store_but_not_a_faithful_restore() {
    let site = Site::memory(64);
    let mut writer = site.attach().await;
    writer.commit_folded(0..70).await;
    let mut reader = site.open(writer.mark);
    reader.read().await.unwrap();
    site.restore(&site.copy().await).await;
    sleep(NOTICE).await;
    writer.commit("goes on").await.unwrap();
    reader.read().await.unwrap();
    site.restore(&[]).await;
    sleep(NOTICE).await;
    assert_names(reader.log.check(), "log/");
}

#[tokio::test(start_paused = true)]
async fn watching_a_busy_writer_costs_one_request_a_second() {
    let site = Site::memory(4096);
    *site.traffic.latency.lock() = Duration::from_millis(10);
    let mut writer = site.attach().await;
    writer.commit_folded(0..1).await;
    site.traffic.take();
    writer.commit_folded(0..500).await;
    assert!((504..=505).contains(&site.traffic.take().len()));
}

#[tokio::test(start_paused = true)]
async fn a_writer_whose_machine_was_suspended_looks_before_it_appends() {
    let (site, wall) = (Site::memory(64), Arc::new(AtomicU64::new(0)));
    let clock = Arc::new({
        let wall = wall.clone();
        move || wall.load(Relaxed)
    });
    let mut writer = site.open_with(Options { clock, ..site.options() }, ORIGIN);
    writer.read().await.unwrap();
    writer.commit("a").await.unwrap();
    sleep(Duration::from_millis(10)).await;
    site.restore(&[]).await;
    wall.store(2001, Relaxed);
    assert_names(writer.commit("b").await, "log/0001");
    assert_eq!(site.copy().await, []);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_hangs_stops_neither_the_watch_nor_a_commit() {
    let site = Site::memory(64);
    let mut writer = site.attach().await;
    writer.commit("a").await.unwrap();
    *site.traffic.hanging_gets.lock() = 2;
    sleep(Duration::from_millis(3500)).await;
    assert_eq!(*site.traffic.hanging_gets.lock(), 0);
    site.traffic.take();
    writer.commit("b").await.unwrap();
    assert_eq!(site.traffic.take(), ["PUT log/0002"]);
    site.restore(&[]).await;
    sleep(NOTICE).await;
    assert_names(writer.log.check(), "log/");
}

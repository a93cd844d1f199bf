use futures::{FutureExt, TryStreamExt};
use slatebridge::object_store::ObjectStoreExt;
use slatebridge::object_store::memory::InMemory;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::throttle::{ThrottleConfig, ThrottledStore};
use tokio::time::sleep;

use super::*;

const SECOND: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);

/// Each PUT takes `wait_put_per_call`.
fn store(meter: &Meter, wait_put_per_call: Duration) -> Store {
    let config = ThrottleConfig { wait_put_per_call, ..Default::default() };
    meter.wrap(Store::new(Arc::new(ThrottledStore::new(InMemory::new(), config)), Path::ROOT))
}

async fn put(store: &Store, name: impl ToString) -> Result<()> {
    store.objects().put(&name.to_string().into(), "12345".into()).await?;
    Ok(())
}

async fn put_many(store: &Store) -> Result<()> {
    for name in 0..100 {
        put(store, name).await?;
    }
    Ok(())
}

#[tokio::test]
async fn requests_are_counted_always_and_logged_on_demand() {
    let meter = Meter::default();
    let store = store(&meter, Duration::ZERO);
    let objects = store.objects();
    put(&store, "a").await.unwrap();
    meter.set_logging(true);
    objects.get_range(&"a".into(), 1..3).await.unwrap();
    objects.head(&"b".into()).await.unwrap_err();
    objects.list(None).try_collect::<Vec<_>>().await.unwrap();
    objects.delete(&"a".into()).await.unwrap();

    assert_eq!(meter.totals(), Totals { requests: 5, bytes: 7 });
    let log = meter.drain().requests;
    assert_eq!(
        Vec::from_iter(log.iter().map(|r| (r.method, r.path.as_str(), r.bytes, r.outcome))),
        [
            ("GET", "a", 2, "ok"),
            ("HEAD", "b", 0, "not found"),
            ("LIST", "", 0, "ok"),
            ("DELETE", "a", 0, "ok")
        ]
    );
    assert!(meter.drain().requests.is_empty());
}

#[tokio::test]
async fn a_full_log_drops_its_oldest_requests() {
    let meter = Meter::default();
    let store = store(&meter, Duration::ZERO);
    meter.set_logging(true);
    for name in 0..LOG_CAPACITY + 3 {
        put(&store, name).await.unwrap();
    }
    let log = meter.drain();
    assert_eq!((log.dropped, log.requests.len(), &*log.requests[0].path), (3, LOG_CAPACITY, "3"));
}

#[tokio::test(start_paused = true)]
async fn keeping_a_lock_is_no_headway() {
    let meter = Meter::default();
    let store = store(&meter, Duration::ZERO);
    let stuck = async {
        let lock = crate::lock::Lock::take(&store).await?;
        lock.around(sleep(TIMEOUT * 3).map(Ok)).await
    };
    assert_eq!(meter.watch(TIMEOUT, &[&store], stuck).await.unwrap_err().kind(), Kind::TimedOut);
}

#[tokio::test(start_paused = true)]
async fn work_that_makes_headway_outlasts_the_timeout() {
    let meter = Meter::default();
    let (slow, _unused) = (store(&meter, 4 * SECOND), store(&meter, SECOND));
    meter.watch(TIMEOUT, &[&slow], put_many(&slow)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn polls_are_no_headway() {
    let meter = Meter::default();
    let store = store(&meter, Duration::ZERO);
    put(&store, "manifest").await.unwrap();
    let polling = async {
        for _ in 0..100 {
            store.objects().get(&"manifest".into()).await?;
            store.objects().get(&"next".into()).await.unwrap_err();
            store.objects().list(None).try_collect::<Vec<_>>().await?;
            sleep(SECOND).await;
        }
        Ok(())
    };
    assert_eq!(meter.watch(TIMEOUT, &[&store], polling).await.unwrap_err().kind(), Kind::TimedOut);
}

#[tokio::test(start_paused = true)]
async fn a_busy_store_does_not_hide_a_silent_one() {
    let meter = Meter::default();
    let (busy, silent) = (store(&meter, SECOND), store(&meter, 50 * SECOND));
    let both = async { futures::try_join!(put_many(&busy), put(&silent, "a")) };
    let error = meter.watch(TIMEOUT, &[&busy, &silent], both).await.unwrap_err();
    assert_eq!(error.kind(), Kind::TimedOut);
}

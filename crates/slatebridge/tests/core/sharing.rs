use std::sync::Arc;

use slatebridge::sharing::{News, Role, Shared, Tail, View};
use slatebridge::slatedb::WriteBatch;
use tokio::time::Instant;

use crate::Rig;

/// Takes a turn, and adds one to the count that it finds.
async fn increment(shared: Arc<Shared>) {
    let mut role = Role::new(shared.clone());
    loop {
        let Ok(writer) = role.take_over().await else { continue };
        let Ok(count) = View::of_writer(writer.clone()).get(b"count").await else { continue };
        let mut batch = WriteBatch::new();
        batch.put(b"count", [count.map_or(0, |count| count[0]) + 1]);
        if role.write(&writer, batch, 6).await.is_ok() {
            break;
        }
    }
    role.close().await;
    shared.close().await;
}

#[tokio::test]
async fn processes_that_take_turns_lose_no_update_and_a_tail_sees_each() {
    let rig = Rig::new("").await;
    let process = || Shared::new(rig.plain.clone(), &rig.config);
    increment(process()).await;
    let follower = process();
    let mut tail = Tail::new(follower.clone());
    tail.skip_to(&follower.view_since(Instant::now()).await.unwrap());

    futures::future::join_all((0..4).map(|_| increment(process()))).await;
    let News::Writes(writes) = tail.poll().await.unwrap() else { panic!("the tail is lost") };
    assert!(writes.iter().map(|(_, count)| count[0]).eq(2..=5));
    assert_eq!(rig.count_objects("turns").await, 0);
}

//! SlateDB with its default settings, awaited in Rust. `bench/worker.py` describes
//! what a worker takes and prints.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use slatedb::object_store::aws::AmazonS3Builder;
use slatedb::object_store::local::LocalFileSystem;
use slatedb::{Db, IsolationLevel};
use tokio::task::JoinSet;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ROWS: usize = 100_000;
const VALUE: [u8; 100] = [b'v'; 100];

fn key(number: usize) -> String {
    format!("key{number:08}")
}

async fn open(url: &str) -> Result<Db> {
    let builder = match url.split_once("://") {
        Some(("file", path)) => {
            Db::builder(path, Arc::new(LocalFileSystem::new().with_fsync(true)))
        }
        Some(("s3", rest)) => {
            let (bucket, path) = rest.split_once('/').ok_or("the URL has no prefix")?;
            Db::builder(
                path,
                Arc::new(AmazonS3Builder::from_env().with_bucket_name(bucket).build()?),
            )
        }
        _ => return Err("the URL must start with file:// or s3://".into()),
    };
    Ok(builder.build().await?)
}

async fn writers(db: &Db, round: usize, flush_each: bool) -> Result<Value> {
    let began = Instant::now();
    let mut writers = JoinSet::<Result<Vec<f64>>>::new();
    for writer in 0..32 {
        let db = db.clone();
        writers.spawn(async move {
            let mut waits = Vec::new();
            while began.elapsed() < Duration::from_secs(2) {
                let sent = Instant::now();
                let txn = db.begin(IsolationLevel::Snapshot)?;
                txn.put(format!("{round}-{writer}-{}", key(waits.len())), VALUE)?;
                let written = txn.commit().await?.ok_or("the commit wrote nothing")?;
                if flush_each {
                    db.flush().await?;
                }
                written.await_durable().await?;
                waits.push(sent.elapsed().as_secs_f64() * 1e3);
            }
            Ok(waits)
        });
    }
    let waits = writers.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
    Ok(json!({"rate": [waits.len() as f64 / began.elapsed().as_secs_f64()], "ms": waits}))
}

async fn gets(db: &Db) -> Result<Value> {
    let keys: Vec<_> = (0..10_000).map(|n| key(n * 7919 % ROWS)).collect();
    let txn = db.begin(IsolationLevel::Snapshot)?;
    let mut micros = Vec::new();
    for hundred in keys.chunks(100) {
        let began = Instant::now();
        for key in hundred {
            black_box(txn.get(key).await?.ok_or("a key is missing")?);
        }
        micros.push(began.elapsed().as_secs_f64() * 1e4);
    }
    Ok(json!({"us": micros}))
}

async fn scan(db: &Db, cache: bool) -> Result<Value> {
    let began = Instant::now();
    let txn = db.begin(IsolationLevel::Snapshot)?;
    // By default a scan leaves the cache as it is, and so would never be warm.
    let options = slatedb::config::ScanOptions::new().with_cache_blocks(cache);
    let mut rows = txn.scan_with_options(.., &options).await?;
    let mut bytes = 0;
    while let Some(row) = rows.next().await? {
        bytes += row.value.len();
    }
    if bytes != ROWS * VALUE.len() {
        return Err("the scan missed rows".into());
    }
    Ok(json!({"rate": [ROWS as f64 / began.elapsed().as_secs_f64()]}))
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, work, url] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: slatebridge-bench WORK URL".into());
    };
    let db = open(url).await?;
    for (round, _) in std::io::stdin().lines().enumerate() {
        let samples = match work.as_str() {
            "writers" => writers(&db, round, false).await?,
            "writers-flushing" => writers(&db, round, true).await?,
            "get" => gets(&db).await?,
            "scan" => scan(&db, true).await?,
            "cold-scan" => scan(&db, false).await?,
            _ => return Err(format!("unknown work `{work}`").into()),
        };
        println!("{samples}");
    }
    Ok(db.close().await?)
}

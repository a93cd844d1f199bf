use std::io::{Read, Write};
use std::net::TcpListener;

use slatebridge::{Code, Config, Database, Error, Kind, Result, Store};

use crate::{get, outcome, put};

const SECRET: &str = "hunter2secret";

async fn open(url: &str, path: &str, settings: &str) -> Result<Database> {
    let config = Config::from_toml(settings)?;
    Database::open(Store::connect(url, path, &config).await?, &config).await
}

fn s3_settings(endpoint: &str) -> String {
    format!(
        "[store]\naccess_key_id = 'hunter2id'\nsecret_access_key = '{SECRET}'\nendpoint = '{endpoint}'\nallow_http = true\n"
    )
}

/// A server on loopback that answers every request alike.
fn answering(status: &'static str, body: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten().take(1000) {
            let _ = connection.read(&mut [0; 8192]);
            let _ = write!(
                connection,
                "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    endpoint
}

fn assert_names(error: &Error, cause: &str) {
    assert!(error.message().contains(cause) && !error.message().contains("hunter2"), "{error}");
}

#[tokio::test]
async fn every_spelling_of_a_folder_opens_one_database() {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path().display();
    let name = "données #1 50% [a]?";
    let db = open(&format!("{root}/new/{name}"), "a b/ü%", "").await.unwrap();
    outcome(put(&db, "key", "value")).await.unwrap();
    db.close().await.unwrap();
    assert!(temporary.path().join("new").join(name).join("a b/ü%/manifest").is_dir());

    for (url, path) in [
        (format!("file://{root}/new/donn%C3%A9es%20%231%2050%25%20[a]%3F/"), "/a b//ü%/"),
        (format!(" FILE://localhost{root}/new/{name}\n"), "./a b/ü%"),
        (format!("{root}/missing/../new/{name}/a b/ü%"), ""),
    ] {
        let db = open(&url, path, "").await.unwrap();
        assert_eq!(get(&db, "key").await.unwrap(), "value", "{url}");
        db.close().await.unwrap();
    }
}

#[tokio::test]
async fn memory_stores_are_separate() {
    let (one, other) =
        (open("memory://", "db", "").await.unwrap(), open("memory:///", "db", "").await.unwrap());
    outcome(put(&one, "key", "")).await.unwrap();
    assert_eq!(get(&other, "key").await, None);
}

#[tokio::test]
async fn bad_urls_are_invalid_and_are_not_echoed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (url, path, cause) in [
        ("", "db", "empty"),
        ("ftp://user:hunter2@127.0.0.1/db", "db", "`ftp`"),
        ("s3://", "db", "s3://bucket/prefix"),
        ("s3://id:hunter2@bucket/prefix", "db", "store options"),
        ("s3://bucket/prefix?secret=hunter2", "db", "store options"),
        ("file://relative/folder", "db", "absolute"),
        ("memory://", "../db", ".."),
        (file.path().to_str().unwrap(), "db", "not a folder"),
    ] {
        let error = open(url, path, &s3_settings("http://127.0.0.1:1")).await.unwrap_err();
        assert_eq!(error.code(), Code::Invalid, "{url}: {error}");
        assert_names(&error, cause);
    }
}

#[tokio::test]
async fn bad_store_options_are_invalid_and_named() {
    let good = s3_settings("http://127.0.0.1:1");
    for (url, settings, cause) in [
        ("memory://", format!("{good}regoin = 'x'"), "store.regoin"),
        ("s3://bucket", format!("{good}account_name = 'x'"), "store.account_name"),
        ("s3://bucket", format!("{good}unsigned_payload = 'maybe'"), "unsigned_payload"),
        ("s3://bucket", format!("{good}conditional_put = 'disabled'"), "conditional_put"),
        ("s3://bucket", format!("{good}token = \"hunter2\\nmore\""), "token"),
        ("s3://bucket", s3_settings("127.0.0.1:1"), "endpoint"),
        ("s3://bucket", good.replace("allow_http = true", "allow_http = false"), "allow_http"),
    ] {
        let error = open(url, "db", &settings).await.unwrap_err();
        assert_eq!(error.code(), Code::Invalid, "{settings}: {error}");
        assert_names(&error, cause);
    }
}

#[tokio::test]
async fn a_wrong_key_fails_at_open_without_echoing_it() {
    let body = "<Error><Code>SignatureDoesNotMatch</Code><Message>Check hunter2id</Message>\
                <CanonicalRequest>x-amz-security-token:hunter2fetched</CanonicalRequest></Error>";
    let error = open("s3://bucket", "db", &s3_settings(&answering("403 Forbidden", body)))
        .await
        .unwrap_err();
    assert_eq!((error.code(), error.kind()), (Code::Io, Kind::Permission));
    assert_names(&error, "SignatureDoesNotMatch");
    assert_names(&error, "Check the credentials");
}

#[tokio::test]
async fn a_wrong_bucket_fails_at_open_on_every_provider() {
    let endpoint = answering("404 Not Found", "<Error><Code>NoSuchBucket</Code></Error>");
    for (url, settings) in [
        ("s3://bucket/prefix", s3_settings(&endpoint)),
        (
            "gs://bucket/prefix",
            format!("[store]\nbase_url = '{endpoint}'\nbearer_token = '{SECRET}'"),
        ),
        (
            "az://bucket/prefix",
            format!(
                "[store]\nendpoint = '{endpoint}'\nallow_http = true\naccount_name = 'a'\nsas_key = 'sig={SECRET}'"
            ),
        ),
    ] {
        let error = open(url, "db", &settings).await.unwrap_err();
        assert_eq!(error.code(), Code::Io, "{error}");
        assert_names(&error, "NoSuchBucket");
        assert_names(&error, "create the bucket");
        assert_names(&error, &format!("{url}/db"));
    }
}

#[tokio::test]
async fn a_store_that_is_down_fails_at_open() {
    let unused = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error =
        open("s3://bucket", "db", &s3_settings(&format!("http://{unused}"))).await.unwrap_err();
    assert_eq!((error.code(), error.kind()), (Code::Io, Kind::Unavailable));
    assert_names(&error, "refused");
    assert_names(&error, "Check the endpoint");
}

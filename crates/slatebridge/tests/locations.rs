//! What a URL names, and which are taken for slips of the hand.

use slatebridge::{Code, Config, Store};

async fn connect(url: &str) -> slatebridge::Result<String> {
    Ok(Store::connect(url, "", &Config::default()).await?.to_string())
}

#[tokio::test]
async fn a_mistyped_url_is_refused_with_its_likely_spelling() {
    for (typed, meant) in [
        ("s3:/bucket/lake", "s3://bucket/lake"),
        ("s3:bucket", "s3://bucket"),
        ("s3//bucket", "s3://bucket"),
        ("s3;//bucket", "s3://bucket"),
        ("s3: //bucket", "s3://bucket"),
        ("s3 :/bucket", "s3://bucket"),
        ("s3:://bucket", "s3://bucket"),
        ("s3/:/bucket", "s3://bucket"),
        ("s3/://bucket", "s3://bucket"),
        ("S3A:/bucket", "s3a://bucket"),
        ("gs:/bucket", "gs://bucket"),
        ("gcs:bucket", "gs://bucket"),
        ("az:", "az://"),
        ("abfss:/box", "abfss://box"),
        (r"s3:\\bucket\lake", "s3://bucket/lake"),
        (r"s3\\bucket", "s3://bucket"),
        (r"s3:\/\/bucket", "s3://bucket"),
        ("file:/var/db", "file:///var/db"),
        ("memory:", "memory://"),
        (" \ts3:/bucket\n", "s3://bucket"),
        ("\u{feff}s3:/bucket", "s3://bucket"),
        ("'s3://bucket'", "s3://bucket"),
        ("“s3:/bucket”", "s3://bucket"),
        ("slatedb:s3:/bucket", "s3://bucket"),
        ("ducklake:slatedb:s3://bucket", "s3://bucket"),
        ("https:/host/bucket", "`endpoint`"),
        ("minio:/bucket", "`minio` is not supported"),
    ] {
        let error = connect(typed).await.expect_err(typed);
        let message = error.to_string();
        assert_eq!(error.code(), Code::Invalid);
        assert!(message.contains(meant) && message.contains("./"), "{typed}: {message}");
    }
}

#[tokio::test]
async fn a_folder_that_only_resembles_a_url_is_taken_as_typed() {
    for folder in
        ["./s3:/bucket", "/s3:/bucket", "s3", "s3/bucket", "s3-copy:1", "files//a", "at 12:30/db"]
    {
        assert_eq!(connect(folder).await.unwrap(), folder);
    }
    assert_eq!(Store::locate(" //").unwrap(), " //");
}

#[tokio::test]
async fn a_refusal_quotes_no_credential() {
    for url in [
        "s3:/key:hunter2@bucket",
        "az:box?sig=hunter2",
        "key:hunter2@s3://bucket",
        "https:/hunter2@host",
        "s3://bucket/../key:hunter2@host",
    ] {
        let message = connect(url).await.expect_err(url).to_string();
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn only_a_file_url_is_percent_decoded() {
    assert_eq!(connect("file:///nowhere/a%20b").await.unwrap(), "/nowhere/a b");
    assert_eq!(connect("/nowhere/a%20b").await.unwrap(), "/nowhere/a%20b");
    assert_eq!(connect("file:///nowhere/%ff").await.unwrap_err().code(), Code::Invalid);
}

use std::time::Duration;

use slatebridge::{Code, Config, FlushPolicy};

use crate::{Rig, get, outcome, put};

fn refusal(text: &str) -> String {
    let error = Config::from_toml(text).unwrap_err();
    assert_eq!(error.code(), Code::Invalid, "{error}");
    error.message().to_owned()
}

/// A key that a later SlateDB drops must stay accepted, so none may leave this file.
#[tokio::test]
async fn every_published_setting_is_accepted() {
    let db = Rig::new(include_str!("every_setting.toml")).await.open().await;
    outcome(put(&db, "key", "value")).await.unwrap();
    assert_eq!(get(&db, "key").await.unwrap(), "value");
}

#[test]
fn settings_are_read_as_editors_save_them() {
    let text = "\u{feff}# comment\r\nl0_max_ssts = 9\r\n\r\n[bridge]\r\n\ttimeout = '1m 30s'\r\nflush = \"Timer\"\r\n[store]\r\nallow_http = true";
    let config = Config::from_toml(text).unwrap();
    assert_eq!(config.engine.l0_max_ssts, 9);
    assert_eq!((config.timeout, config.flush), (Duration::from_secs(90), FlushPolicy::Timer));
    assert_eq!(config.store["allow_http"], "true");
}

#[test]
fn a_setting_leaves_its_neighbours_at_their_defaults() {
    let given = Config::from_toml("compactor_options.worker.max_sst_size = 5").unwrap();
    let worker = |config: Config| config.engine.compactor_options.unwrap().worker.unwrap();
    let (given, default) = (worker(given), worker(Config::default()));
    assert_eq!((given.max_sst_size, given.heartbeat_interval), (5, default.heartbeat_interval));
}

#[test]
fn unknown_keys_and_bad_values_are_named() {
    for (key, value) in [
        ("flush_intervall", "'1s'"),
        ("wal_enabled", "false"),
        ("brige", "{}"),
        ("compactor_options.pol_interval", "'1s'"),
        ("compactor_options.scheduler_options.min_sources", "4"),
        ("bridge.timeot", "'1s'"),
        ("flush_interval", "'soon'"),
        ("l0_max_ssts", "'many'"),
        ("l0_max_ssts", "-1"),
        ("compactor_options", "false"),
        ("compression_codec", "'Rar'"),
        ("compactor_options.scheduler_options.min_compaction_sources", "'x'"),
        ("max_wal_flushes_before_l0_flush", "10"),
        ("max_unflushed_bytes", "10"),
        ("bridge", "1"),
        ("bridge.timeout", "30"),
        ("bridge.timeout", "'0s'"),
        ("bridge.worker_threads", "0"),
        ("bridge.flush", "'never'"),
        ("store.region", "[]"),
    ] {
        let message = refusal(&format!("{key} = {value}"));
        assert!(message.contains(key), "{key}: {message}");
    }
}

#[test]
fn settings_that_would_stall_or_break_a_promise_are_refused() {
    for (key, value) in [
        ("l0_max_ssts", "1"),
        ("l0_sst_size_bytes", "0"),
        ("manifest_poll_interval", "'0ms'"),
        ("compactor_options.worker.max_fetch_tasks", "0"),
        ("object_store_max_retries", "3"),
        ("garbage_collector_options.wal_fence_options.dry_run", "false"),
        ("garbage_collector_options.boundary_files_enabled", "false"),
    ] {
        let message = refusal(&format!("{key} = {value}"));
        assert!(message.contains(key), "{key}: {message}");
    }
}

#[test]
fn no_credential_is_quoted() {
    let message = refusal("[store]\nsecret_access_key = hunter2secret");
    assert!(message.contains("line 2") && !message.contains("hunter2"), "{message}");
    let message = refusal("secret_access_key = 'hunter2secret'");
    assert!(!message.contains("hunter2"), "{message}");
    let config = Config::from_toml("store.secret_access_key = 'hunter2secret'").unwrap();
    assert!(!format!("{config:?}").contains("hunter2"));
}

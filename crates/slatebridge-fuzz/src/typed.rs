//! What people type, and what must hold whatever it is.

use slatebridge::{Code, Config, Store};
use slatebridge_tables::Token;

use crate::{options, secret};

const CREDENTIAL: &str = "wJalrXUtnFEMI";

pub(crate) fn location(url: &str) {
    match Store::locate(url) {
        Ok(place) => {
            assert_eq!(
                Store::locate(&place).ok().as_ref(),
                Some(&place),
                "{url:?} has two readings"
            );
            let start = url.trim_start_matches([' ', '\t', '\'', '"']).to_ascii_lowercase();
            if ["s3:", "s3//", "gs:", "az:", "http:", "https:"].iter().any(|s| start.starts_with(s))
            {
                let bucket = ["s3://", "gs://", "az://"].iter().any(|s| place.starts_with(s));
                assert!(bucket, "{url:?} has become a folder");
            }
        }
        Err(error) => assert_eq!(error.code(), Code::Invalid),
    }
    for with_credential in
        [format!("{url}key:{CREDENTIAL}@host"), format!("{url}?sig={CREDENTIAL}")]
    {
        if let Err(error) = Store::locate(&with_credential) {
            assert!(!error.message().contains(CREDENTIAL), "{error}");
        }
    }
}

/// The text is read as TOML, as a token, and as lines of ATTACH options and of a secret's fields.
pub(crate) fn settings(text: &str) {
    match Config::from_toml(text) {
        Ok(config) => assert!(!config.timeout.is_zero() && config.cache_bytes > 0),
        Err(error) => assert_eq!(error.code(), Code::Invalid, "{error}"),
    }
    if let Ok(token) = text.parse::<Token>() {
        assert_eq!(token.to_string().parse().ok(), Some(token));
    }
    let pairs: Vec<_> = text.lines().filter_map(|line| line.split_once('=')).collect();
    if let Ok((config, options)) = options::parse(&pairs) {
        let now = std::time::Instant::now();
        let times = [config.timeout, options.retention, options.max_staleness];
        assert!(times.into_iter().all(|time| now.checked_add(time).is_some()));
    }
    let found = secret::Found::new(&pairs, |_| None);
    let url = text.lines().next().unwrap_or_default();
    assert!(found.refreshable(url).is_none() || found.has_secret(url));
    let Ok(store) = found.store_options(url) else { return };
    if store.get("allow_http").is_some_and(|allowed| allowed == "true") {
        assert!(store.values().any(|endpoint| endpoint.starts_with("http://")));
    }
}

//! One client of a bucket, for one set of options.

use std::sync::Arc;
use std::time::Duration;

use slatedb::object_store::aws::{AmazonS3Builder, AwsCredentialProvider};
use slatedb::object_store::azure::MicrosoftAzureBuilder;
use slatedb::object_store::gcp::GoogleCloudStorageBuilder;
use slatedb::object_store::{
    self, BackoffConfig, Certificate, ClientOptions, HeaderMap, ObjectStore, RetryConfig,
};

use super::address::Address;
use super::options::{self, OWN, Options};
use super::{HmacKey, Provider};
use crate::store::failure::describe;
use crate::store::http::Connector;
use crate::store::secrets::Secrets;
use crate::{Error, Result};

pub(super) struct Client {
    pub(super) objects: Arc<dyn ObjectStore>,
    pub(super) secrets: Secrets,
    pub(super) is_directory_bucket: bool,
    /// Where an S3 client gets its credentials.
    pub(super) credentials: Option<AwsCredentialProvider>,
}

impl Client {
    pub(super) fn new(address: Address) -> Result<Self> {
        let Address { provider, url, mut options, is_directory_bucket } = address;
        let secrets = options::secrets(&options);
        let hmac = match (options.get("hmac_key_id").cloned(), options.get("hmac_secret").cloned())
        {
            (Some(id), Some(secret)) => Some(HmacKey { id, secret }),
            (None, None) => None,
            _ => return Err(Error::invalid("an HMAC key needs both its id and its secret")),
        };
        if hmac.is_some()
            || options.get("google_skip_signature").is_some_and(|on| options::is_on(on))
        {
            // Keeps the client from looking for credentials of its own.
            options.insert("google_bearer_token".into(), "none".into());
        }
        let http = http_options(&options)?;
        // SlateDB waits out an outage, and the client's own minutes of back-off would
        // only delay the recovery. These retries are for the requests that nothing else
        // repeats, such as the end of a multipart upload or the fetch of a token.
        let retry = RetryConfig {
            max_retries: 2,
            retry_timeout: Duration::from_secs(1),
            backoff: BackoffConfig {
                init_backoff: Duration::from_millis(100),
                ..Default::default()
            },
        };

        // The three builders have the same methods but no common trait.
        macro_rules! build {
            ($builder:ty) => {{
                let mut builder =
                    <$builder>::new().with_url(url).with_retry(retry).with_client_options(http);
                for (name, value) in options.iter().filter(|(name, _)| !OWN.contains(&&***name)) {
                    builder = builder.with_config(name.parse()?, value);
                }
                let connector = Connector { secrets: secrets.clone(), hmac };
                let built = builder.with_http_connector(connector).build();
                Arc::new(built.map_err(|error| refusal(&error, &options, &secrets))?)
            }};
        }
        let (objects, credentials): (Arc<dyn ObjectStore>, _) = match provider {
            Provider::S3 => {
                let s3 = build!(AmazonS3Builder);
                (s3.clone(), Some(s3.credentials().clone()))
            }
            Provider::Google => (build!(GoogleCloudStorageBuilder), None),
            Provider::Azure => (build!(MicrosoftAzureBuilder), None),
        };
        Ok(Self { objects, secrets, is_directory_bucket, credentials })
    }
}

fn http_options(options: &Options) -> Result<ClientOptions> {
    let mut http = ClientOptions::new();
    if options.get("google_base_url").is_some_and(|url| url.starts_with("http://")) {
        http = http.with_allow_http(true);
    }
    if let Some(path) = options.get("ca_bundle") {
        let refuse = |why: String| Error::invalid(format!("bad CA bundle {path}: {why}"));
        let text = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
        let certificates = Certificate::from_pem_bundle(&text).unwrap_or_default();
        if certificates.is_empty() {
            return Err(refuse("it holds no certificate in PEM form".into()));
        }
        http = certificates.into_iter().fold(http, ClientOptions::with_root_certificate);
    }
    if let Some(lines) = options.get("extra_headers") {
        let header = |line: &str| {
            let (name, value) = line.split_once(':')?;
            Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
        };
        let headers: Option<HeaderMap> = lines.lines().map(header).collect();
        http = http.with_default_headers(headers.ok_or_else(|| {
            Error::invalid("bad value for the store option `extra_headers`: expected `Name: value` on each line")
        })?);
    }
    Ok(http)
}

/// A builder quotes the value that it dislikes, but not its name.
fn refusal(error: &object_store::Error, options: &Options, secrets: &Secrets) -> Error {
    let text = error.to_string();
    let quoted = |value: &str| text.contains(&format!("\"{value}\"")) || text.ends_with(value);
    let culprit = options.iter().find(|(_, value)| quoted(value));
    let what = culprit
        .map_or("store options".into(), |(name, _)| format!("value for the store option `{name}`"));
    Error::invalid(format!("bad {what}: {}", secrets.remove_from(&describe(error))))
}

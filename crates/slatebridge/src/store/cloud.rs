//! Clients for S3, Google Cloud Storage and Azure, from options and the environment.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use slatedb::object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use slatedb::object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use slatedb::object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use slatedb::object_store::{BackoffConfig, ObjectStore, RetryConfig};
use url::Url;

use super::failure::describe;
use super::http::Connector;
use super::secrets::Secrets;
use crate::{Error, Result};

pub(super) type Options = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Provider {
    S3,
    Google,
    Azure,
}

impl Provider {
    /// The one spelling of an option that has several, if this provider has it.
    fn canonical(self, name: &str) -> Option<String> {
        fn of<Key: FromStr + AsRef<str>>(name: &str) -> Option<String> {
            Some(name.to_ascii_lowercase().parse::<Key>().ok()?.as_ref().to_owned())
        }
        match self {
            Self::S3 => of::<AmazonS3ConfigKey>(name),
            Self::Google => of::<GoogleConfigKey>(name),
            Self::Azure => of::<AzureConfigKey>(name),
        }
    }

    fn reads_variable(self, name: &str) -> bool {
        match self {
            Self::S3 => name.starts_with("AWS_"),
            Self::Google => name.starts_with("GOOGLE_"),
            Self::Azure => name.starts_with("AZURE_") || name == "IDENTITY_ENDPOINT",
        }
    }
}

fn unknown(name: &str) -> Error {
    Error::invalid(format!("unknown setting `store.{name}`"))
}

/// A folder needs no options, but one settings file may serve it and a bucket.
pub(super) fn check_names(options: &Options) -> Result<()> {
    let providers = [Provider::S3, Provider::Google, Provider::Azure];
    let known = |name: &str| providers.iter().any(|provider| provider.canonical(name).is_some());
    options.keys().find(|name| !known(name)).map_or(Ok(()), |name| Err(unknown(name)))
}

pub(super) fn connect(
    provider: Provider,
    url: &str,
    given: &Options,
) -> Result<(Arc<dyn ObjectStore>, Secrets)> {
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let options = merge(provider, given, environment)?;
    check(provider, &options)?;
    let secrets = secrets(&options);
    // SlateDB waits out an outage, and the client's own minutes of back-off would
    // only delay the recovery. These retries are for the requests that nothing else
    // repeats, such as the end of a multipart upload or the fetch of a token.
    let retry = RetryConfig {
        max_retries: 2,
        retry_timeout: Duration::from_secs(1),
        backoff: BackoffConfig { init_backoff: Duration::from_millis(100), ..Default::default() },
    };

    // The three builders have the same methods but no common trait.
    macro_rules! build {
        ($builder:ty) => {{
            let mut builder = <$builder>::new().with_url(url).with_retry(retry);
            for (name, value) in &options {
                builder = builder.with_config(name.parse()?, value);
            }
            let built = builder.with_http_connector(Connector(secrets.clone())).build();
            built.map(|objects| Arc::new(objects) as Arc<dyn ObjectStore>)
        }};
    }
    let built = match provider {
        Provider::S3 => build!(AmazonS3Builder),
        Provider::Google => build!(GoogleCloudStorageBuilder),
        Provider::Azure => build!(MicrosoftAzureBuilder),
    };
    match built {
        Ok(objects) => Ok((objects, secrets)),
        Err(error) => {
            // A builder quotes the value that it dislikes, but not its name.
            let text = error.to_string();
            let quoted =
                |value: &str| text.contains(&format!("\"{value}\"")) || text.ends_with(value);
            let culprit = options.iter().find(|(_, value)| quoted(value));
            let what = culprit.map_or("store options".into(), |(name, _)| {
                format!("value for the store option `{name}`")
            });
            Err(Error::invalid(format!("bad {what}: {}", secrets.remove_from(&describe(&error)))))
        }
    }
}

fn is_credential(name: &str) -> bool {
    let marks = [
        "access_key",
        "account_key",
        "secret",
        "token",
        "sas_key",
        "customer_key",
        "encryption_key",
    ];
    marks.iter().any(|mark| name.contains(mark))
}

fn is_endpoint(name: &str) -> bool {
    ["aws_endpoint", "aws_endpoint_url_s3", "azure_storage_endpoint", "google_base_url"]
        .contains(&name)
}

/// Options under their canonical names. Given credentials replace all of the
/// environment's, as a session token only fits its own key; so does an endpoint,
/// which has two names.
fn merge(
    provider: Provider,
    given: &Options,
    environment: impl Iterator<Item = (String, String)>,
) -> Result<Options> {
    let mut options = Options::new();
    for (name, value) in given {
        options.insert(
            provider.canonical(name).ok_or_else(|| unknown(name))?,
            value.trim().to_owned(),
        );
    }
    let is_login = |name: &str| {
        is_credential(name) && !name.contains("customer_key") && !name.contains("encryption_key")
    };
    let own_login = options.iter().any(|(name, value)| is_login(name) && !value.is_empty());
    let own_endpoint = options.keys().any(|name| is_endpoint(name));
    for (name, value) in environment.filter(|(name, _)| provider.reads_variable(name)) {
        let Some(name) = provider.canonical(&name) else { continue };
        if !(own_login && is_login(&name) || own_endpoint && is_endpoint(&name)) {
            options.entry(name).or_insert_with(|| value.trim().to_owned());
        }
    }
    options.retain(|_, value| !value.is_empty());
    Ok(options)
}

/// Refuses what the clients would accept here and fail on, or panic on, later.
fn check(provider: Provider, options: &Options) -> Result<()> {
    let allows_http = options.get("allow_http").is_some_and(|value| {
        !["0", "false", "off", "no", "n"].contains(&value.to_ascii_lowercase().as_str())
    });
    for (name, value) in options {
        let refuse = |why: &str| {
            Err(Error::invalid(format!("bad value for the store option `{name}`: {why}")))
        };
        if is_endpoint(name) {
            let url = Url::parse(value).ok().filter(|_| !value.contains(char::is_whitespace));
            match url.as_ref().map(Url::scheme) {
                Some("https") => {}
                Some("http") if provider == Provider::Google || allows_http => {}
                Some("http") => {
                    return refuse(
                        "a plain http endpoint also needs the option `allow_http = true`",
                    );
                }
                _ => return refuse("expected a URL that starts with https:// or http://"),
            }
        }
        let sent_as_header =
            name.starts_with("aws_") && (is_credential(name) || name.ends_with("region"));
        if sent_as_header
            && value.contains(|c: char| c.is_control() || c == ' ' && name.ends_with("region"))
        {
            return refuse("it holds a line break, a control character or a space");
        }
        if name == "aws_conditional_put" && value == "disabled" {
            return refuse("fencing needs conditional writes");
        }
    }
    Ok(())
}

fn secrets(options: &Options) -> Secrets {
    let secret = |(name, value): (&String, &String)| match Url::parse(value) {
        _ if is_credential(name) => Some(value.clone()),
        Ok(url) => url.password().map(str::to_owned),
        Err(_) => None,
    };
    Secrets(options.iter().filter_map(secret).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(pairs: &[(&str, &str)]) -> Options {
        pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn given_options_win_over_the_environment_and_do_not_mix_with_it() {
        let environment = options(&[
            ("AWS_ACCESS_KEY_ID", "other-id"),
            ("AWS_SESSION_TOKEN", "other-token"),
            ("AWS_ENDPOINT_URL_S3", "https://other"),
            ("AWS_REGION", "eu-west-1"),
            ("AWS_PROFILE", "not an option"),
            ("TOKEN", "not for us"),
        ]);
        let given = options(&[("access_key_id", " id\n"), ("ENDPOINT", "https://own")]);
        let merged = merge(Provider::S3, &given, environment.into_iter()).unwrap();
        let expected = [
            ("aws_access_key_id", "id"),
            ("aws_endpoint", "https://own"),
            ("aws_region", "eu-west-1"),
        ];
        assert_eq!(merged, options(&expected));
    }
}

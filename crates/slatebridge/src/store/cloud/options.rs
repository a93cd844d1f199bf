//! A bucket's options: their spellings, and which of the environment's apply.

use std::collections::BTreeMap;
use std::str::FromStr;

use slatedb::object_store::aws::AmazonS3ConfigKey;
use slatedb::object_store::azure::AzureConfigKey;
use slatedb::object_store::gcp::GoogleConfigKey;
use url::Url;

use super::Provider;
use crate::store::secrets::Secrets;
use crate::{Error, Result};

pub(crate) type Options = BTreeMap<String, String>;

/// The options that are ours, and not `object_store`'s.
pub(super) const OWN: [&str; 5] =
    ["ca_bundle", "extra_headers", "aws_profile", "hmac_key_id", "hmac_secret"];

impl Provider {
    /// The one spelling of an option that has several, if this provider has it.
    fn canonical(self, name: &str) -> Option<String> {
        fn of<Key: FromStr + AsRef<str>>(name: &str) -> Option<String> {
            Some(name.parse::<Key>().ok()?.as_ref().to_owned())
        }
        let name = name.to_ascii_lowercase();
        match (self, name.as_str()) {
            (_, "ca_bundle" | "extra_headers") => Some(name),
            (Self::S3, "aws_ca_bundle") => Some("ca_bundle".into()),
            (Self::S3, "profile" | "aws_profile") => Some("aws_profile".into()),
            (Self::Google, "hmac_key_id" | "hmac_secret") => Some(name),
            (Self::S3, _) => of::<AmazonS3ConfigKey>(&name),
            (Self::Google, _) => of::<GoogleConfigKey>(&name),
            (Self::Azure, _) => of::<AzureConfigKey>(&name),
        }
    }

    fn reads_variable(self, name: &str) -> bool {
        match self {
            Self::S3 => name.starts_with("AWS_") && name != "AWS_PROFILE",
            Self::Google => name.starts_with("GOOGLE_"),
            Self::Azure => name.starts_with("AZURE_") || name == "IDENTITY_ENDPOINT",
        }
    }
}

fn unknown(name: &str) -> Error {
    Error::invalid(format!("unknown setting `store.{name}`"))
}

/// A folder needs no options, but one settings file may serve it and a bucket.
pub(crate) fn check_names(options: &Options) -> Result<()> {
    let providers = [Provider::S3, Provider::Google, Provider::Azure];
    let known = |name: &str| providers.iter().any(|provider| provider.canonical(name).is_some());
    options.keys().find(|name| !known(name)).map_or(Ok(()), |name| Err(unknown(name)))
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
        "hmac_key",
    ];
    marks.iter().any(|mark| name.contains(mark))
}

pub(super) fn is_on(value: &str) -> bool {
    !["", "0", "false", "off", "no", "n"].contains(&value.to_ascii_lowercase().as_str())
}

/// Whether an option chooses, by itself, who signs in.
fn is_login(name: &str, value: &str) -> bool {
    match name {
        _ if value.is_empty() => false,
        _ if name.ends_with("skip_signature") || name == "azure_use_azure_cli" => is_on(value),
        "aws_profile"
        | "aws_container_credentials_relative_uri"
        | "aws_container_credentials_full_uri"
        | "google_service_account"
        | "google_application_credentials" => true,
        "aws_container_authorization_token_file" => false,
        _ => {
            is_credential(name)
                && !name.contains("customer_key")
                && !name.contains("encryption_key")
        }
    }
}

pub(super) fn has_login(options: &Options) -> bool {
    options.iter().any(|(name, value)| is_login(name, value))
}

pub(super) fn is_endpoint(name: &str) -> bool {
    ["aws_endpoint", "aws_endpoint_url_s3", "azure_storage_endpoint", "google_base_url"]
        .contains(&name)
}

/// The options that say where the bucket is.
pub(super) fn place(options: &Options) -> impl Iterator<Item = (&String, &String)> {
    options.iter().filter(|(name, _)| is_endpoint(name) || *name == "azure_storage_account_name")
}

/// `given` under canonical names.
pub(super) fn spell(provider: Provider, given: &Options) -> Result<Options> {
    let spelt = |(name, value): (&String, &String)| {
        Ok((provider.canonical(name).ok_or_else(|| unknown(name))?, value.trim().to_owned()))
    };
    given.iter().map(spelt).collect()
}

/// Fills `options` from the environment. Their credentials replace all of the
/// environment's, as a session token only fits its own key; so does an endpoint,
/// which has two names.
pub(super) fn merge(provider: Provider, mut options: Options, environment: &Options) -> Options {
    let own_login = has_login(&options);
    let own_endpoint = options.keys().any(|name| is_endpoint(name));
    for (name, value) in environment.iter().filter(|(name, _)| provider.reads_variable(name)) {
        let Some(name) = provider.canonical(name) else { continue };
        let signs_in = is_login(&name, value) || name == "azure_credential_type";
        if !(own_login && signs_in || own_endpoint && is_endpoint(&name)) {
            options.entry(name).or_insert_with(|| value.trim().to_owned());
        }
    }
    options.retain(|_, value| !value.is_empty());
    options
}

/// Refuses what the clients would accept here and fail on, or panic on, later.
pub(super) fn check(provider: Provider, options: &Options) -> Result<()> {
    let allows_http = options.get("allow_http").is_some_and(|value| is_on(value));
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
        let sent_as_header = name.starts_with("aws_")
            && (is_credential(name) || name.ends_with("region"))
            || ["hmac_key_id", "google_bearer_token", "azure_storage_token"].contains(&&**name);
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

pub(super) fn secrets(options: &Options) -> Secrets {
    let mut secrets = Vec::new();
    for (name, value) in options {
        if is_credential(name) {
            secrets.push(value.clone());
            // A URL holds a SAS token's parts in an encoding of its own.
            let parts = url::form_urlencoded::parse(value.trim_start_matches('?').as_bytes());
            for (_, signature) in parts.filter(|(part, _)| part == "sig") {
                secrets.push(url::form_urlencoded::byte_serialize(signature.as_bytes()).collect());
            }
        } else if name == "extra_headers" {
            let headers = value.lines().filter_map(|line| line.split_once(':'));
            secrets.extend(headers.map(|(_, value)| value.trim().to_owned()));
        } else if let Ok(url) = Url::parse(value) {
            secrets.extend(url.password().map(str::to_owned));
        }
    }
    Secrets(secrets)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Pairs<'a> = &'a [(&'a str, &'a str)];

    fn options(pairs: Pairs) -> Options {
        pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
    }

    fn merged(provider: Provider, given: Pairs, environment: Pairs) -> Options {
        merge(provider, spell(provider, &options(given)).unwrap(), &options(environment))
    }

    #[test]
    fn given_options_win_over_the_environment_and_do_not_mix_with_it() {
        let environment = [
            ("AWS_ACCESS_KEY_ID", "other-id"),
            ("AWS_SESSION_TOKEN", "other-token"),
            ("AWS_ENDPOINT_URL_S3", "https://other"),
            ("AWS_REGION", "eu-west-1"),
            ("AWS_PROFILE", "other"),
            ("AWS_SKIP_SIGNATURE", "true"),
            ("TOKEN", "not for us"),
        ];
        let given = [("access_key_id", " id\n"), ("ENDPOINT", "https://own")];
        let expected = [
            ("aws_access_key_id", "id"),
            ("aws_endpoint", "https://own"),
            ("aws_region", "eu-west-1"),
        ];
        assert_eq!(merged(Provider::S3, &given, &environment), options(&expected));
    }

    #[test]
    fn each_way_of_signing_in_beats_each_other_in_the_environment() {
        use Provider::{Azure, Google, S3};
        for (provider, given, variable) in [
            (S3, "profile", "AWS_ACCESS_KEY_ID"),
            (S3, "skip_signature", "AWS_ACCESS_KEY_ID"),
            (S3, "container_credentials_full_uri", "AWS_WEB_IDENTITY_TOKEN_FILE"),
            (Google, "service_account", "GOOGLE_SERVICE_ACCOUNT_KEY"),
            (Google, "application_credentials", "GOOGLE_SERVICE_ACCOUNT"),
            (Google, "hmac_key_id", "GOOGLE_BEARER_TOKEN"),
            (Azure, "use_azure_cli", "AZURE_STORAGE_ACCOUNT_KEY"),
            (Azure, "sas_key", "AZURE_CREDENTIAL_TYPE"),
        ] {
            let alone = merged(provider, &[], &[(variable, "true")]);
            assert_eq!(alone.len(), 1, "{variable}");
            let both = merged(provider, &[(given, "true")], &[(variable, "true")]);
            assert_eq!(both, merged(provider, &[(given, "true")], &[]), "{given}");
        }
    }
}

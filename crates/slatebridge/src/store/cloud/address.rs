//! Where a bucket is, and which client speaks to it.

use url::Url;

use super::Provider;
use super::options::{Options, is_endpoint};
use crate::{Error, Result};

const GOOGLE: &str = "storage.googleapis.com";

/// What a client is built from.
pub(super) struct Address {
    pub(super) provider: Provider,
    /// In a form that `object_store` takes.
    pub(super) url: String,
    pub(super) options: Options,
    /// It lists in no order, and not from an offset.
    pub(super) is_directory_bucket: bool,
}

impl Address {
    /// `region` is the one that the store has named as the bucket's.
    pub(super) fn of(
        provider: Provider,
        url: &str,
        options: Options,
        region: Option<&str>,
    ) -> Result<Self> {
        let (scheme, bucket) = url.split_once("://").unwrap_or_default();
        let mut address = Self { provider, url: url.into(), options, is_directory_bucket: false };
        match provider {
            Provider::S3 => address.s3(scheme, bucket, region)?,
            Provider::Google => address.url = format!("gs://{bucket}"),
            Provider::Azure => address.azure(bucket),
        }
        Ok(address)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.options.insert(name.into(), value.into());
    }

    fn suggest(&mut self, name: &str, value: &str) {
        self.options.entry(name.into()).or_insert_with(|| value.into());
    }

    fn s3(&mut self, scheme: &str, bucket: &str, region: Option<&str>) -> Result<()> {
        self.url = format!("s3://{bucket}");
        self.is_directory_bucket = bucket.ends_with("--x-s3");
        if let Some(region) = region {
            self.set("aws_region", region);
        }
        let names = ["aws_endpoint_url_s3", "aws_endpoint"];
        let endpoint = names.iter().find_map(|&name| self.options.get(name)).cloned();
        let Some((protocol, host)) = endpoint.as_ref().and_then(|url| url.split_once("://")) else {
            if scheme == "r2" {
                return Err(Error::invalid(
                    "an r2:// URL needs its account: give DuckDB a secret of TYPE r2 with an \
                     ACCOUNT_ID, or set the store option `endpoint`",
                ));
            }
            if self.is_directory_bucket {
                self.suggest("aws_s3_express", "true");
            }
            return Ok(());
        };
        let mut host = host.trim_end_matches('/').to_owned();
        let bucket_in_host = host.strip_prefix(&format!("{bucket}."));
        if bucket_in_host.unwrap_or(&host) == GOOGLE {
            self.google_with_hmac_keys(protocol, bucket);
            return Ok(());
        }
        if scheme == "r2" && !self.options.contains_key("aws_default_region") {
            self.suggest("aws_region", "auto");
        }
        if self.is_directory_bucket && bucket_in_host.is_none() && has_domain(protocol, &host) {
            host = format!("{bucket}.{host}");
            self.set("aws_virtual_hosted_style_request", "true");
        }
        if let Some(region) = region
            && let Some((service, _)) =
                host.strip_suffix(".amazonaws.com").and_then(|name| name.rsplit_once('.'))
            && ["s3", "dualstack", "s3-fips"].iter().any(|label| service.ends_with(label))
        {
            host = format!("{service}.{region}.amazonaws.com");
        }
        self.options.retain(|name, _| !is_endpoint(name));
        self.set("aws_endpoint", &format!("{protocol}://{host}"));
        Ok(())
    }

    /// Google's S3 endpoint ignores S3's conditions, so its own client takes over.
    fn google_with_hmac_keys(&mut self, protocol: &str, bucket: &str) {
        for (theirs, ours) in
            [("aws_access_key_id", "hmac_key_id"), ("aws_secret_access_key", "hmac_secret")]
        {
            if let Some(value) = self.options.remove(theirs) {
                self.set(ours, &value);
            }
        }
        self.options.retain(|name, _| !name.starts_with("aws_"));
        self.set("google_base_url", &format!("{protocol}://{GOOGLE}"));
        if !self.options.contains_key("hmac_key_id") {
            self.set("google_skip_signature", "true");
        }
        (self.provider, self.url) = (Provider::Google, format!("gs://{bucket}"));
    }

    /// A container is `name`, `name@account.host` or `account.host/name`.
    fn azure(&mut self, bucket: &str) {
        let long = bucket.split_once('/').map(|(host, container)| (container, host));
        let Some((container, host)) = long.or(bucket.split_once('@')) else { return };
        if host.ends_with(".core.windows.net") || host.ends_with(".fabric.microsoft.com") {
            self.url = format!("abfss://{container}@{host}");
        } else {
            self.url = format!("az://{container}");
            self.set("azure_storage_account_name", host.split('.').next().unwrap_or_default());
            let endpoint = format!("https://{}", host.replacen(".dfs.", ".blob.", 1));
            self.suggest("azure_storage_endpoint", &endpoint);
        }
    }
}

fn has_domain(protocol: &str, host: &str) -> bool {
    Url::parse(&format!("{protocol}://{host}")).is_ok_and(|url| url.domain().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn s3(url: &str, endpoint: Option<&str>, region: Option<&str>) -> Options {
        let options = endpoint.map(|url| ("aws_endpoint".to_owned(), url.to_owned()));
        Address::of(Provider::S3, url, options.into_iter().collect(), region).unwrap().options
    }

    #[test]
    fn only_an_endpoint_of_a_region_of_aws_moves_with_the_bucket() {
        for (given, moved) in [
            ("https://s3.us-east-1.amazonaws.com", "https://s3.eu-west-1.amazonaws.com"),
            ("https://b.s3.us-east-1.amazonaws.com/", "https://b.s3.eu-west-1.amazonaws.com"),
            ("https://s3.us-east-1.store.test", "https://s3.us-east-1.store.test"),
        ] {
            assert_eq!(s3("s3://b", Some(given), Some("eu-west-1"))["aws_endpoint"], moved);
        }
    }

    #[test]
    fn a_directory_bucket_without_an_endpoint_uses_sessions() {
        assert_eq!(s3("s3://b--use1-az4--x-s3", None, None)["aws_s3_express"], "true");
    }
}

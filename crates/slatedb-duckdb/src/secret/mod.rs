//! From DuckDB's secrets and settings to the options of the object store, by the rules that
//! DuckDB follows for a data file. What they leave open is taken from the environment, and an
//! empty option is not left open.

mod azure;
mod httpfs;

use std::collections::BTreeMap;

use slatebridge::{Error, Result};
use url::Url;

type Options = BTreeMap<String, String>;

/// The credentials of `slate_attach`.
pub(crate) struct Found {
    texts: Options,
    variable: fn(&str) -> Option<String>,
}

/// The fields of the secret that applies to a URL, if any does.
#[derive(Clone, Copy)]
struct Secret<'a> {
    found: &'a Found,
    key: Option<&'static str>,
}

impl Found {
    pub(crate) fn new(texts: &[(&str, &str)], variable: fn(&str) -> Option<String>) -> Self {
        let texts = texts.iter().map(|&(name, value)| (name.into(), value.trim().into())).collect();
        Self { texts, variable }
    }

    pub(crate) fn store_options(&self, url: &str) -> Result<Options> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (secret, types) = (self.secret(url), secret_types(url));
        if let (Some(name), Some(kind)) = (secret.field("name"), secret.field("type"))
            && !types.contains(&kind)
        {
            return Err(Error::invalid(format!(
                "The secret \"{name}\" is of type {kind}, which is not for {scheme}:// URLs"
            )));
        }
        let bucket = rest.split('/').next().unwrap_or_default();
        match types {
            [] => Ok(Options::new()),
            ["azure"] => azure::options(secret, bucket),
            _ => httpfs::options(secret, scheme, bucket),
        }
    }

    pub(crate) fn has_secret(&self, url: &str) -> bool {
        self.secret(url).key.is_some()
    }

    /// The secret's name, if DuckDB can refresh it.
    pub(crate) fn refreshable(&self, url: &str) -> Option<&str> {
        let secret = self.secret(url);
        let allowed = self.setting("httpfs_enable_credential_refresh") != Some("false");
        secret.field("refresh_info").filter(|_| allowed).and(secret.field("name"))
    }

    fn secret(&self, url: &str) -> Secret<'_> {
        let types = secret_types(url);
        let mut keys = ["named"].iter().chain(types).filter(|_| !types.is_empty());
        Secret { found: self, key: keys.find(|key| self.get(key, "name").is_some()).copied() }
    }

    fn get(&self, group: &str, name: &str) -> Option<&str> {
        self.texts.get(&format!("{group}.{name}")).map(String::as_str)
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.get("session", name).or(self.get("global", name)).filter(|value| !value.is_empty())
    }

    /// The options that are the same for every store. `proxy` is its address, user and password.
    fn transport(&self, proxy: [Option<&str>; 3]) -> Result<Options> {
        let mut options = Options::new();
        set(&mut options, "ca_bundle", self.setting("ca_cert_file"));
        let [Some(address), user, password] = proxy else { return Ok(options) };
        let scheme = if address.contains("://") { "" } else { "http://" };
        let refuse = || Error::invalid("The HTTP proxy must be given as host:port or as a URL");
        let mut url = Url::parse(&format!("{scheme}{address}")).map_err(|_| refuse())?;
        if let Some(user) = user {
            let escaped = |text: &str| text.replace('%', "%25");
            url.set_username(&escaped(user)).map_err(|()| refuse())?;
            url.set_password(password.map(escaped).as_deref()).map_err(|()| refuse())?;
        }
        set(&mut options, "proxy_url", Some(url.as_str()));
        // A machine's own role is asked for on the local link.
        let direct = (self.variable)("no_proxy").or((self.variable)("NO_PROXY"));
        let direct = format!("169.254.0.0/16,{}", direct.unwrap_or_default());
        set(&mut options, "proxy_excludes", Some(direct.trim_end_matches(',')));
        Ok(options)
    }
}

impl<'a> Secret<'a> {
    /// It may be empty.
    fn raw(self, name: &str) -> Option<&'a str> {
        self.found.get(self.key?, name)
    }

    fn field(self, name: &str) -> Option<&'a str> {
        self.raw(name).filter(|value| !value.is_empty())
    }
}

/// In the order in which DuckDB tries them.
fn secret_types(url: &str) -> &'static [&'static str] {
    match url.split_once("://").unwrap_or_default().0 {
        "s3" | "s3a" | "s3n" | "r2" | "gs" | "gcs" => &["s3", "r2", "gcs", "aws"],
        "az" | "azure" | "abfs" | "abfss" => &["azure"],
        _ => &[],
    }
}

fn set(options: &mut Options, name: &str, value: Option<&str>) {
    if let Some(value) = value {
        options.insert(name.into(), value.into());
    }
}

fn set_endpoint(options: &mut Options, name: &str, url: &str) {
    let bare = url.trim_end_matches('/');
    set(options, name, Some(if bare.contains("://") { bare } else { url }));
    set(options, "allow_http", Some(&url.starts_with("http://").to_string()));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(url: &str, texts: &[(&str, &str)]) -> Result<Options> {
        let kinds = [("s3.name", "s"), ("s3.type", "s3"), ("azure.name", "a")];
        Found::new(&[&kinds, texts].concat(), |_| None).store_options(url)
    }

    #[test]
    fn an_endpoint_gets_its_scheme_and_style() {
        let endpoint = |texts: &[_]| options("s3://lake/a", texts).unwrap().remove("aws_endpoint");
        let host = ("s3.endpoint", "store.test:9000/");
        assert_eq!(endpoint(&[host]).unwrap(), "https://store.test:9000");
        assert_eq!(endpoint(&[host, ("s3.use_ssl", "false")]).unwrap(), "http://store.test:9000");
        let vhost = "https://lake.store.test:9000";
        assert_eq!(endpoint(&[host, ("s3.url_style", "vhost")]).unwrap(), vhost);
        assert_eq!(endpoint(&[host, ("session.s3_url_style", "vhost")]).unwrap(), vhost);
        assert_ne!(endpoint(&[host, ("global.s3_url_style", "vhost")]).unwrap(), vhost);
        assert_eq!(endpoint(&[("s3.endpoint", "http://store.test")]).unwrap(), "http://store.test");
        assert_eq!(endpoint(&[("s3.endpoint", "s3.amazonaws.com")]), None);
    }

    #[test]
    fn a_gcs_secret_keeps_the_environments_endpoint_out() {
        let secret = [("gcs.name", "g"), ("gcs.type", "gcs"), ("gcs.key_id", "own")];
        let base = |texts: &[_]| {
            let options = Found::new(texts, |_| None).store_options("gs://lake/a");
            options.unwrap().remove("google_base_url")
        };
        assert_eq!((base(&secret), base(&[])), (Some(String::new()), None));
    }

    #[test]
    fn each_azure_provider_signs_in_its_own_way() {
        let account = ("azure.account_name", "own");
        for (provider, field, kind) in [
            ("service_principal", ("azure.client_secret", "x"), "client_secret"),
            ("access_token", ("azure.access_token", "x"), "bearer_token"),
            ("managed_identity", ("azure.client_id", "x"), "managed_identity"),
            ("credential_chain", ("azure.chain", "cli"), "azure_cli"),
        ] {
            let made =
                options("az://box/a", &[account, ("azure.provider", provider), field]).unwrap();
            assert_eq!(made["azure_credential_type"], kind);
            assert_eq!(made["azure_storage_endpoint"], "https://own.blob.core.windows.net");
        }
        let certificate = [account, ("azure.provider", "service_principal")];
        assert!(options("az://box", &certificate).unwrap_err().message().contains("CLIENT_SECRET"));
    }
}

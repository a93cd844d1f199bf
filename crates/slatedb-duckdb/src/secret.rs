//! From the fields of DuckDB's S3 secret to the options of the object store.

use std::collections::BTreeMap;

/// What the secret leaves out is taken from the environment.
pub(crate) fn store_options(url: &str, secret: &[(&str, &str)]) -> BTreeMap<String, String> {
    let field = |wanted: &str| {
        let (_, value) = secret.iter().find(|(name, _)| *name == wanted)?;
        Some(value.trim()).filter(|value| !value.is_empty())
    };
    let mut options = BTreeMap::new();
    let mut set = |name: &str, value: &str| options.insert(name.to_owned(), value.to_owned());

    for (theirs, ours) in [
        ("key_id", "aws_access_key_id"),
        ("secret", "aws_secret_access_key"),
        ("session_token", "aws_session_token"),
        ("region", "aws_region"),
        ("requester_pays", "aws_request_payer"),
    ] {
        if let Some(value) = field(theirs) {
            set(ours, value);
        }
    }
    if let Some(key) = field("kms_key_id") {
        set("aws_server_side_encryption", "aws:kms");
        set("aws_sse_kms_key_id", key);
    }
    if field("verify_ssl") == Some("false") {
        set("allow_invalid_certificates", "true");
    }

    // DuckDB writes AWS's global name where it means the bucket's region.
    if let Some(endpoint) = field("endpoint").filter(|&endpoint| endpoint != "s3.amazonaws.com") {
        let usual = if field("use_ssl") == Some("false") { "http" } else { "https" };
        let (scheme, host) = endpoint.split_once("://").unwrap_or((usual, endpoint));
        let host = host.trim_end_matches('/');
        let virtual_hosted = field("url_style") == Some("vhost");
        let bucket = url.split('/').nth(2).unwrap_or_default();
        let host = if virtual_hosted { format!("{bucket}.{host}") } else { host.to_owned() };
        set("aws_endpoint", &format!("{scheme}://{host}"));
        set("aws_virtual_hosted_style_request", &virtual_hosted.to_string());
        set("allow_http", &(scheme == "http").to_string());
    }
    options
}

#[cfg(test)]
mod tests {
    use super::store_options;

    fn endpoint(secret: &[(&str, &str)]) -> Option<String> {
        store_options("s3://lake/catalog", secret).remove("aws_endpoint")
    }

    #[test]
    fn an_endpoint_gets_its_scheme_and_style() {
        let host = ("endpoint", "store.test:9000/");
        assert_eq!(endpoint(&[host]).unwrap(), "https://store.test:9000");
        assert_eq!(endpoint(&[host, ("use_ssl", "false")]).unwrap(), "http://store.test:9000");
        assert_eq!(
            endpoint(&[host, ("url_style", "vhost")]).unwrap(),
            "https://lake.store.test:9000"
        );
        assert_eq!(endpoint(&[("endpoint", "http://store.test")]).unwrap(), "http://store.test");
        assert_eq!(endpoint(&[("endpoint", "s3.amazonaws.com")]), None);
    }

    #[test]
    fn empty_fields_leave_the_environment_in_charge() {
        assert!(store_options("s3://lake", &[("key_id", ""), ("endpoint", " ")]).is_empty());
    }
}

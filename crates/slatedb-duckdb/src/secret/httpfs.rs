//! S3, R2 and Google Cloud Storage, as the httpfs extension reaches them.

use slatebridge::Result;

use super::{Options, Secret, set, set_endpoint};

pub(super) fn options(secret: Secret, scheme: &str, bucket: &str) -> Result<Options> {
    let found = secret.found;
    let uses_globals = found.setting("enable_global_s3_configuration") != Some("false");
    let raw = |field: &str, setting: &str| {
        let global = found.get("global", setting).filter(|_| uses_globals);
        secret.raw(field).or(found.get("session", setting)).or(global)
    };
    let get = |field, setting| raw(field, setting).filter(|value: &&str| !value.is_empty());
    let is_environments = |value: Option<&str>, variable: &str| {
        value.is_some() && value == (found.variable)(variable).as_deref().map(str::trim)
    };

    let mut options = transport(secret)?;
    let raw_key = raw("key_id", "s3_access_key_id");
    let (key, secret_key) =
        (raw_key.filter(|key| !key.is_empty()), get("secret", "s3_secret_access_key"));
    // httpfs copies the environment's credentials into its settings when it is loaded.
    let environments_key =
        is_environments(raw_key, "AWS_ACCESS_KEY_ID") && secret.raw("key_id").is_none();
    let token = get("session_token", "s3_session_token").filter(|&token| {
        environments_key
            || secret.raw("session_token").is_some()
            || !is_environments(Some(token), "AWS_SESSION_TOKEN")
    });
    let names_a_key = raw_key.is_some() && !environments_key;
    let asks_for_no_key = key.is_none() && (names_a_key || !uses_globals);
    let protocol = if get("use_ssl", "s3_use_ssl") == Some("false") { "http" } else { "https" };
    let with_protocol = |endpoint: &str| match endpoint.split_once("://") {
        Some((own, host)) => (own.to_owned(), host.to_owned()),
        None => (protocol.to_owned(), endpoint.to_owned()),
    };

    if scheme == "gs" || scheme == "gcs" {
        if let Some(token) = secret.field("bearer_token") {
            set(&mut options, "google_bearer_token", Some(token));
        } else if key.is_some() && !environments_key {
            set(&mut options, "hmac_key_id", key);
            set(&mut options, "hmac_secret", secret_key);
        } else if asks_for_no_key {
            set(&mut options, "google_skip_signature", Some("true"));
        }
        // httpfs reads no endpoint from the variables of the environment's account. An empty
        // option keeps those out, unless that account is all there is.
        let usual_endpoint = (secret.key.is_some() || names_a_key).then_some("");
        set(&mut options, "google_base_url", usual_endpoint);
        let plain = protocol == "http"
            && (usual_endpoint.is_some() || (found.variable)("GOOGLE_BASE_URL").is_none());
        if let Some(endpoint) =
            secret.field("endpoint").or(plain.then_some("storage.googleapis.com"))
        {
            let (protocol, host) = with_protocol(endpoint);
            set_endpoint(&mut options, "google_base_url", &format!("{protocol}://{host}"));
        }
        return Ok(options);
    }

    if asks_for_no_key {
        set(&mut options, "aws_skip_signature", Some("true"));
    } else {
        set(&mut options, "aws_access_key_id", key);
        set(&mut options, "aws_secret_access_key", secret_key);
        set(&mut options, "aws_session_token", token);
    }
    set(&mut options, "aws_region", get("region", "s3_region"));
    let pays = get("requester_pays", "s3_requester_pays");
    set(
        &mut options,
        "aws_request_payer",
        pays.filter(|&pays| pays == "true").or(secret.field("requester_pays")),
    );
    if let Some(key) = get("kms_key_id", "s3_kms_key_id") {
        set(&mut options, "aws_server_side_encryption", Some("aws:kms"));
        set(&mut options, "aws_sse_kms_key_id", Some(key));
    }
    // Without an endpoint, `AWS_ENDPOINT_URL` applies: databases are found by it.
    // DuckDB writes AWS's global name where it means the bucket's region.
    if let Some(endpoint) =
        get("endpoint", "s3_endpoint").filter(|&name| name != "s3.amazonaws.com")
    {
        // DuckDB's default is vhost and ours is path, so only a choice counts.
        let style = secret.field("url_style").or(found.get("session", "s3_url_style"));
        let style = style.or(found.get("global", "s3_url_style").filter(|&style| style != "vhost"));
        let virtual_hosted = matches!(style, Some("vhost" | "virtual"));
        let (protocol, host) = with_protocol(endpoint);
        let host = if virtual_hosted { format!("{bucket}.{host}") } else { host };
        set_endpoint(&mut options, "aws_endpoint", &format!("{protocol}://{host}"));
        set(&mut options, "aws_virtual_hosted_style_request", Some(&virtual_hosted.to_string()));
    }
    Ok(options)
}

/// A secret of type `http` counts where there is no other.
fn transport(secret: Secret) -> Result<Options> {
    let found = secret.found;
    let merges = found.setting("merge_http_secret_into_s3_request") != Some("false");
    let secret = Secret { key: secret.key.or(merges.then_some("http")), found };
    let names = ["http_proxy", "http_proxy_username", "http_proxy_password"];
    let mut options =
        found.transport(names.map(|name| secret.field(name).or(found.setting(name))))?;
    let verifies =
        secret.field("verify_ssl").or(found.setting("enable_curl_server_cert_verification"));
    set(&mut options, "allow_invalid_certificates", (verifies == Some("false")).then_some("true"));
    set(&mut options, "extra_headers", secret.field("extra_http_headers"));
    Ok(options)
}

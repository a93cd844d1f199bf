//! Azure, as DuckDB's azure extension reaches it.

use slatebridge::{Error, Result};

use super::{Options, Secret, set, set_endpoint};

const TYPE: &str = "azure_credential_type";

/// `bucket` is a container, or holds the account's host.
pub(super) fn options(secret: Secret, bucket: &str) -> Result<Options> {
    let found = secret.found;
    // The settings count only where there is no secret.
    let get = |field, setting| match secret.key {
        Some(_) => secret.field(field),
        None => found.setting(setting),
    };
    let mut options = found.transport([
        get("http_proxy", "azure_http_proxy"),
        get("proxy_user_name", "azure_proxy_user_name"),
        get("proxy_password", "azure_proxy_password"),
    ])?;
    let host = bucket.rsplit('@').next().and_then(|host| host.split_once('.'));
    if let Some(text) = get("connection_string", "azure_storage_connection_string") {
        return connection_string(options, text, host.map(|(account, _)| account));
    }
    let given = get("account_name", "azure_account_name");
    let chain = get("chain", "azure_credential_chain");
    if secret.key.is_none() && given.is_none() && chain.is_none() {
        return Ok(options);
    }

    let suffix = get("endpoint", "azure_endpoint").unwrap_or("blob.core.windows.net");
    let (account, suffix) = host.or(given.map(|account| (account, suffix))).ok_or_else(|| {
        Error::invalid("The Azure secret needs an ACCOUNT_NAME, or the URL its account's host")
    })?;
    let endpoint = format!("https://{account}.{}", suffix.replacen("dfs.", "blob.", 1));
    set_place(&mut options, account, &endpoint);
    for (theirs, ours) in [
        ("tenant_id", "azure_storage_tenant_id"),
        ("client_id", "azure_storage_client_id"),
        ("client_secret", "azure_storage_client_secret"),
        ("object_id", "azure_object_id"),
        ("resource_id", "azure_msi_resource_id"),
        ("access_token", "azure_storage_token"),
    ] {
        set(&mut options, ours, secret.field(theirs));
    }
    let kind = match secret.field("provider").or(chain.map(|_| "credential_chain")) {
        Some("service_principal") if secret.field("client_secret").is_some() => "client_secret",
        Some("access_token") => "bearer_token",
        Some("managed_identity") => "managed_identity",
        Some("credential_chain") => first_link(secret, chain.unwrap_or("default"))?,
        None | Some("config") => {
            set(&mut options, "azure_skip_signature", Some("true"));
            return Ok(options);
        }
        Some(_) => {
            return Err(Error::invalid(
                "A SlateDB database cannot sign in to Azure with this secret. Use a \
                 CONNECTION_STRING, a CLIENT_SECRET, an ACCESS_TOKEN or a managed identity",
            ));
        }
    };
    set(&mut options, TYPE, Some(kind));
    Ok(options)
}

fn set_place(options: &mut Options, account: &str, endpoint: &str) {
    set(options, "azure_storage_account_name", Some(account));
    set_endpoint(options, "azure_storage_endpoint", endpoint);
    // An emulator that the environment asks for would outrank the endpoint.
    set(options, "azure_storage_use_emulator", Some("false"));
}

/// The first way of a chain that this machine is set up for. A managed identity shows no sign.
fn first_link(secret: Secret, chain: &str) -> Result<&'static str> {
    let variable = secret.found.variable;
    let has_cli = || {
        let path = variable("PATH").unwrap_or_default();
        std::env::split_paths(&path).any(|folder| folder.join("az").is_file())
    };
    let chain =
        chain.to_lowercase().replace("default", "env;workload_identity;cli;managed_identity");
    let mut links = chain.split(';').map(str::trim);
    let kind = links.find_map(|link| match link {
        "env" => variable("AZURE_CLIENT_SECRET").map(|_| "client_secret"),
        "workload_identity" => variable("AZURE_FEDERATED_TOKEN_FILE").map(|_| "workload_identity"),
        "cli" => (chain == "cli" || has_cli()).then_some("azure_cli"),
        "managed_identity" => Some("managed_identity"),
        _ => None,
    });
    kind.ok_or_else(|| {
        Error::invalid(format!("Nothing in Azure's credential chain '{chain}' is set up"))
    })
}

fn connection_string(mut options: Options, text: &str, in_url: Option<&str>) -> Result<Options> {
    let part = |wanted: &str| {
        let mut parts = text.split(';').filter_map(|part| part.split_once('='));
        parts
            .find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.trim())
    };
    let in_endpoint =
        part("BlobEndpoint").and_then(|url| url.split_once("://")?.1.split('.').next());
    let account = part("AccountName").or(in_endpoint).ok_or_else(|| {
        Error::invalid("The Azure connection string has neither AccountName nor BlobEndpoint")
    })?;
    if let Some(other) = in_url.filter(|other| !other.eq_ignore_ascii_case(account)) {
        return Err(Error::invalid(format!(
            "The URL names the Azure account {other}, but the connection string is for another"
        )));
    }
    let protocol = part("DefaultEndpointsProtocol").unwrap_or("https");
    let suffix = part("EndpointSuffix").unwrap_or("core.windows.net");
    let usual = format!("{protocol}://{account}.blob.{suffix}");
    set_place(&mut options, account, part("BlobEndpoint").unwrap_or(&usual));
    let login = match (part("AccountKey"), part("SharedAccessSignature")) {
        (Some(key), _) => ("azure_storage_account_key", key),
        (None, Some(signature)) => ("azure_storage_sas_key", signature),
        (None, None) => ("azure_skip_signature", "true"),
    };
    set(&mut options, login.0, Some(login.1));
    Ok(options)
}

//! AWS profiles: `~/.aws/config` and `~/.aws/credentials`.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::options::{Options, has_login, is_endpoint};
use crate::{Error, Kind, Result};

const KEYS: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];

/// Adds what the chosen profile says and `options` do not. Credentials that `options` have
/// are kept. Without `may_fetch`, a profile whose credentials come from a program is an error.
pub(super) fn apply(options: &mut Options, environment: &Options, may_fetch: bool) -> Result<()> {
    let variable = |name: &str| environment.get(name).filter(|value| !value.is_empty());
    let chosen = options
        .remove("aws_profile")
        .or_else(|| variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE")).cloned());
    let signed_in = has_login(options);
    if signed_in && chosen.is_none() {
        return Ok(());
    }
    let name = chosen.as_deref().unwrap_or("default");
    let path = |variable_name: &str, usual: &str| {
        let path = variable(variable_name).map_or(usual, String::as_str);
        match path.strip_prefix("~/") {
            Some(rest) => Some(PathBuf::from(variable("HOME")?).join(rest)),
            None => Some(PathBuf::from(path)),
        }
    };
    let mut found: Option<Options> = None;
    for (path, prefixed) in [
        (path("AWS_CONFIG_FILE", "~/.aws/config"), true),
        (path("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"), false),
    ] {
        let Some(path) = path else { continue };
        match std::fs::read_to_string(&path) {
            Ok(text) => section(&text, name, prefixed, &mut found),
            // A service often runs with another user's HOME.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(_) if signed_in || chosen.is_none() => {}
            Err(error) => {
                return Err(Error::invalid(format!("cannot read {}: {error}", path.display())));
            }
        }
    }
    let profile = match found {
        Some(profile) => profile,
        None if signed_in || chosen.is_none() => return Ok(()),
        None => {
            return Err(Error::invalid(format!(
                "the AWS profile `{name}` is in neither the config file nor the credentials file"
            )));
        }
    };

    let has_region = options.keys().any(|name| name.ends_with("region"));
    let mut add = |ours: &str, theirs: &str| {
        if let Some(value) = profile.get(theirs) {
            options.entry(ours.into()).or_insert_with(|| value.clone());
        }
    };
    add("ca_bundle", "ca_bundle");
    if !has_region {
        add("aws_region", "region");
    }
    if signed_in {
        return Ok(());
    }
    if let Some(endpoint) = profile.get("endpoint_url")
        && !options.keys().any(|name| is_endpoint(name))
    {
        options.insert("aws_endpoint".into(), endpoint.clone());
        options.entry("allow_http".into()).or_insert(endpoint.starts_with("http://").to_string());
    }
    let login = login(name, &profile, may_fetch);
    options.extend(login.map_err(|error| error.context(format!("the AWS profile `{name}`")))?);
    Ok(())
}

fn login(name: &str, profile: &Options, may_fetch: bool) -> Result<Options> {
    let has = |name: &str| profile.contains_key(name);
    if let (Some(role), Some(file)) =
        (profile.get("role_arn"), profile.get("web_identity_token_file"))
    {
        let pairs = [("aws_role_arn", role), ("aws_web_identity_token_file", file)];
        return Ok(pairs.map(|(name, value)| (name.into(), value.clone())).into());
    }
    if ["role_arn", "sso_session", "sso_start_url", "login_session"].into_iter().any(has) {
        let mut cli = Command::new("aws");
        cli.args(["configure", "export-credentials", "--format=process"]);
        let what = "its role or single sign-on takes version 2 of the AWS CLI, but `aws configure \
                    export-credentials`";
        return run(what, cli.arg(format!("--profile={name}")), may_fetch);
    }
    match profile.get("credential_process") {
        Some(command) if !has(KEYS[0]) => {
            run("its credential_process", Command::new("/bin/sh").args(["-c", command]), may_fetch)
        }
        _ => {
            let keys = profile.iter().filter(|(name, _)| KEYS.contains(&name.as_str()));
            Ok(keys.map(|(name, value)| (name.clone(), value.clone())).collect())
        }
    }
}

/// No error quotes the command or its output, which may hold credentials.
fn run(what: &str, command: &mut Command, may_fetch: bool) -> Result<Options> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Printed {
        access_key_id: String,
        secret_access_key: String,
        session_token: Option<String>,
    }
    let failed = |why: String| Error::io(Kind::Permission, format!("{what} {why}"));
    if !may_fetch {
        return Err(failed("has just run".into()));
    }
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| failed(format!("could not run: {error}")))?;
    if !output.status.success() {
        return Err(failed(format!("ended with {}", output.status)));
    }
    let printed: Printed = serde_json::from_slice(&output.stdout)
        .map_err(|_| failed("printed no JSON with AccessKeyId and SecretAccessKey".into()))?;
    let values =
        [Some(printed.access_key_id), Some(printed.secret_access_key), printed.session_token];
    let pairs = KEYS.into_iter().zip(values);
    Ok(pairs.filter_map(|(name, value)| Some((name.into(), value?))).collect())
}

/// Adds a profile's settings to `found`. The config file heads it `[profile NAME]`.
fn section(text: &str, name: &str, prefixed: bool, found: &mut Option<Options>) {
    let (mut inside, mut nested_past) = (false, None);
    for raw in text.trim_start_matches('\u{feff}').lines() {
        let (line, indent) = (raw.trim(), raw.len() - raw.trim_start().len());
        if let Some((heading, _)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            let heading = heading.trim();
            inside = match heading.strip_prefix("profile ").filter(|_| prefixed) {
                Some(profile) => profile.trim().trim_matches('"') == name,
                None => heading == name && (!prefixed || name == "default"),
            };
            nested_past = None;
            if inside {
                found.get_or_insert_default();
            }
        } else if let Some((key, value)) = line.split_once('=')
            && inside
            && !line.starts_with(['#', ';'])
            && nested_past.is_none_or(|outer| indent <= outer)
        {
            // A setting with no value heads a group, such as one service's.
            nested_past = value.is_empty().then_some(indent);
            if !value.is_empty() {
                found
                    .get_or_insert_default()
                    .insert(key.trim().to_lowercase(), value.trim().into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_read_as_people_write_it() {
        let text = "\u{feff}[default]\r\nregion=a\r\n[work]\nregion=b\n[profile  work ] # ours\n\
                    # region = c\nsts =\n  region = d\nREGION = e\nkey = x=y\n[profile z]\nkey=f";
        let read = |name, prefixed| {
            let mut found = None;
            section(text, name, prefixed, &mut found);
            found.map(|found| found.into_values().collect::<Vec<_>>().join(" "))
        };
        assert_eq!(read("default", true).unwrap(), "a");
        assert_eq!(read("work", true).unwrap(), "x=y e");
        assert_eq!(read("work", false).unwrap(), "b");
        assert_eq!(read("z", false), None);
    }
}

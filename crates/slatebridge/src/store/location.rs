//! What a URL and a path name.

mod slips;

use std::path::{Component, PathBuf};
use std::{fmt, io};

use slatedb::object_store::path::Path;
use url::Url;

use super::cloud::Provider;
use crate::{Error, Result, Store};

#[derive(Debug, PartialEq)]
pub(super) enum Location {
    Memory,
    Folder(PathBuf),
    /// `url` is the scheme and the bucket alone.
    Bucket {
        provider: Provider,
        url: String,
        prefix: Path,
    },
}

impl Location {
    /// A URL may carry a credential, so no error quotes more than its scheme.
    pub(super) fn parse(url: &str, path: &str) -> Result<Self> {
        let suffix = segments(path)?;
        if url.trim().is_empty() {
            return Err(Error::invalid(
                "the URL is empty; give a folder or a URL such as s3://bucket/prefix",
            ));
        }
        let is_scheme =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric());
        let Some((scheme, rest)) =
            url.trim().split_once("://").filter(|(scheme, _)| is_scheme(scheme))
        else {
            return match slips::refusal(url) {
                Some(refusal) => Err(refusal),
                None => Ok(Self::Folder(PathBuf::from(url).join(suffix.as_ref()))),
            };
        };
        let scheme = scheme.to_ascii_lowercase();
        let provider = match scheme.as_str() {
            "memory" => return Ok(Self::Memory),
            "file" => return Ok(Self::Folder(file_url(rest)?.join(suffix.as_ref()))),
            _ => provider(&scheme).ok_or_else(|| Error::invalid(slips::unsupported(&scheme)))?,
        };
        let (mut bucket, mut prefix) = rest.split_once('/').unwrap_or((rest, ""));
        // Azure also spells a container `name@account.host` or `account.host/name`.
        if provider == Provider::Azure && bucket.contains('.') && !bucket.contains('@') {
            let container;
            (container, prefix) = prefix.split_once('/').unwrap_or((prefix, ""));
            bucket =
                if container.is_empty() { "" } else { &rest[..bucket.len() + 1 + container.len()] };
        }
        let plain_container =
            bucket.split_once('/').is_none_or(|(_, name)| !name.contains(['@', '.']));
        let allowed = |c: char| {
            c.is_ascii_alphanumeric()
                || "-._/".contains(c)
                || (c == '@' && provider == Provider::Azure)
        };
        if bucket.is_empty()
            || !plain_container
            || !bucket.chars().all(allowed)
            || prefix.contains('?')
        {
            return Err(Error::invalid(format!(
                "the URL must be {scheme}://bucket/prefix; credentials, endpoints and other options go in the store options"
            )));
        }
        // The prefix is taken as typed, as the providers' own tools take it.
        let prefix = segments(&format!("{prefix}/{suffix}"))?;
        Ok(Self::Bucket { provider, url: format!("{scheme}://{bucket}"), prefix })
    }
}

impl Store {
    /// The usual spelling of what `url` names: a folder's path, or a URL with its scheme
    /// in lower case. [`Store::connect`] takes both to the same place, and a host can
    /// apply its own rules of access to this one first.
    pub fn locate(url: &str) -> Result<String> {
        Ok(match Location::parse(url, "")? {
            // Without the slash, a blank at the end of the prefix would be trimmed.
            Location::Bucket { url, prefix, .. }
                if prefix.as_ref().ends_with(char::is_whitespace) =>
            {
                format!("{url}/{prefix}/")
            }
            Location::Folder(folder) if folder == std::path::Path::new(url) => url.to_owned(),
            location => location.to_string(),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory => f.write_str("memory://"),
            Self::Folder(folder) => folder.components().as_path().display().fmt(f),
            Self::Bucket { url, prefix, .. } => write!(f, "{url}/{prefix}"),
        }
    }
}

fn provider(scheme: &str) -> Option<Provider> {
    match scheme {
        "s3" | "s3a" | "s3n" | "r2" => Some(Provider::S3),
        "gs" | "gcs" => Some(Provider::Google),
        "az" | "azure" | "abfs" | "abfss" => Some(Provider::Azure),
        _ => None,
    }
}

fn segments(path: &str) -> Result<Path> {
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    Path::parse(parts.join("/"))
        .map_err(|_| Error::invalid("bad path: it may hold neither `..` nor a control character"))
}

fn file_url(rest: &str) -> Result<PathBuf> {
    // A folder has no query and no fragment: these are part of its name.
    let escaped = rest.replace('?', "%3F").replace('#', "%23");
    let folder = Url::parse(&format!("file://{escaped}"))
        .ok()
        .filter(|_| !rest.is_empty())
        .and_then(|url| url.to_file_path().ok())
        .ok_or_else(|| {
            Error::invalid("a file URL needs an absolute path, as in file:///var/lib/db")
        })?;
    if folder.to_str().is_none() {
        return Err(Error::invalid("the percent-escapes of the file URL do not spell UTF-8"));
    }
    Ok(folder)
}

/// The folder's absolute path, as a prefix. It need not exist: the first write
/// creates it, and syncs every folder that it adds.
pub(super) fn resolve_folder(folder: &std::path::Path) -> Result<Path> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(folder)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        match resolved.canonicalize() {
            Ok(real) if real.is_dir() => resolved = real,
            Ok(file) => return Err(Error::invalid(format!("{} is not a folder", file.display()))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    Path::from_absolute_path(resolved).map_err(|error| Error::invalid(format!("bad path: {error}")))
}

//! Versions, times and checkpoints, as people type them.

use std::time::SystemTime;

use chrono::{DateTime, Local, NaiveDateTime, TimeZone};
use slatebridge::{Config, Error, Result, Store};
use slatebridge_tables::At;

use crate::peek::checkpoints;
use crate::{Content, Point, identify};

const TIMES: &str = "such as 2026-03-01T14:30:00Z, '2026-03-01 14:30', 2026-03-01 or '10m ago'";

/// A version of tables, or a time. A time with no offset is in this machine's zone.
pub fn parse_at(text: &str) -> Result<At> {
    let text = text.trim();
    let number = text.strip_prefix('v').unwrap_or(text);
    if !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()) {
        let version = number.parse().map(At::Version);
        return version.map_err(|_| Error::invalid(format!("`{text}` is too large for a version")));
    }
    parse_time(text, SystemTime::now(), &Local)?.map(At::Time).ok_or_else(|| {
        Error::invalid(format!("`{text}` is neither a version's number nor a time, {TIMES}"))
    })
}

/// What `text` means in this database. In one of keys, a checkpoint may be named like a time, and
/// its name comes first.
pub async fn find_point(store: &Store, config: &Config, text: &str) -> Result<Point> {
    if identify(store, config).await? == Content::Tables {
        return parse_at(text).map(Point::At);
    }
    if checkpoints(store, config).await?.iter().all(|checkpoint| checkpoint.name != text)
        && let Some(time) = parse_time(text.trim(), SystemTime::now(), &Local)?
    {
        return Ok(Point::At(At::Time(time)));
    }
    Ok(Point::Checkpoint(text.into()))
}

/// `None` if `text` does not have the form of a time.
fn parse_time(text: &str, now: SystemTime, zone: &impl TimeZone) -> Result<Option<SystemTime>> {
    if let Some(age) = text.strip_suffix("ago") {
        let age = humantime::parse_duration(age.trim_end()).ok();
        return Ok(age.and_then(|age| now.checked_sub(age)));
    }
    let mut spelled = text.to_ascii_uppercase().replace("UTC", "Z").replacen(' ', "T", 1);
    if !spelled.contains('T') {
        spelled += "T00:00";
    }
    for form in ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"] {
        if let Ok(time) = DateTime::parse_from_str(&spelled, &format!("{form} %#z")) {
            return Ok(Some(time.into()));
        }
        if let Ok(time) = NaiveDateTime::parse_from_str(&spelled, form) {
            let time = zone.from_local_datetime(&time).single().ok_or_else(|| {
                Error::invalid(format!(
                    "this time zone's clocks skip or repeat `{text}`; add an offset, such as +01:00"
                ))
            })?;
            return Ok(Some(time.into()));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use chrono::FixedOffset;

    use super::*;

    fn parsed(text: &str) -> Option<String> {
        let now = humantime::parse_rfc3339("2026-03-01T12:00:00Z").unwrap();
        let time = parse_time(text, now, &FixedOffset::east_opt(2 * 3600).unwrap()).unwrap();
        time.map(|time| humantime::format_rfc3339_millis(time).to_string())
    }

    #[test]
    fn each_spelling_of_a_time_is_read() {
        for (text, utc) in [
            ("2026-03-01T14:30:05Z", "2026-03-01T14:30:05.000Z"),
            ("2026-03-01t14:30:05.25z", "2026-03-01T14:30:05.250Z"),
            ("2026-03-01 14:30:05-05:30", "2026-03-01T20:00:05.000Z"),
            ("2026-03-01 14:30:05.123+01", "2026-03-01T13:30:05.123Z"),
            ("2026-03-01 14:30:05 +0100", "2026-03-01T13:30:05.000Z"),
            ("2026-03-01 14:30 UTC", "2026-03-01T14:30:00.000Z"),
            ("2026-03-01T14:30:05", "2026-03-01T12:30:05.000Z"),
            ("2026-03-01 14:30", "2026-03-01T12:30:00.000Z"),
            ("2026-03-01", "2026-02-28T22:00:00.000Z"),
            ("10m ago", "2026-03-01T11:50:00.000Z"),
            ("1 hour 30 minutes ago", "2026-03-01T10:30:00.000Z"),
        ] {
            assert_eq!(parsed(text).as_deref(), Some(utc), "{text}");
        }
    }

    #[test]
    fn what_is_no_time_is_not_guessed_at() {
        for text in ["", "ago", "10 ago", "10m", "chicago", "2026-02-30", "01/03/2026", "14:30"] {
            assert_eq!(parsed(text), None, "{text}");
        }
    }

    #[test]
    fn a_number_is_a_version() {
        assert!(matches!(parse_at(" 2026 "), Ok(At::Version(2026))));
        assert!(matches!(parse_at("v7"), Ok(At::Version(7))));
        for text in ["-1", "1.5", "v", "99999999999999999999"] {
            assert!(parse_at(text).unwrap_err().message().contains(text));
        }
    }
}

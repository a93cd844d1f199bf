//! The options of `ATTACH`.

use std::time::Duration;

use slatebridge::{Config, Error, Result};
use slatebridge_tables::Options;

/// The settings that `given` asks for. Its names are in lower case.
pub(crate) fn parse(given: &[(&str, &str)]) -> Result<(Config, Options)> {
    // Without CACHE_SIZE, the cache's only limit is its share of DuckDB's.
    let mut options = Options { cache_bytes: usize::MAX, ..Options::default() };
    let mut config = Config::default();
    for &(name, value) in given {
        let refuse = |expected: &str| {
            let name = name.to_uppercase();
            Error::invalid(format!("The option {name} must be {expected}, not '{value}'"))
        };
        let any_time = || duration(value).ok_or_else(|| refuse("a time such as '30s' or '500ms'"));
        let some_time = || match any_time()? {
            Duration::ZERO => Err(refuse("more than zero")),
            time => Ok(time),
        };
        match name {
            "timeout" => config.timeout = some_time()?,
            "retention" => {
                // The table store takes its default for "not given". It keeps whole milliseconds.
                let time = some_time()?;
                options.retention =
                    time + Duration::from_nanos((time == Options::default().retention).into());
            }
            "max_staleness" => options.max_staleness = any_time()?,
            "cache_size" => {
                options.cache_bytes =
                    size(value).ok_or_else(|| refuse("a size such as '512MB' or '2GiB'"))?
            }
            _ => {
                return Err(Error::invalid(format!(
                    "Unknown option \"{name}\" for a SlateDB database. Its options are READ_ONLY, \
                     READ_WRITE, SECRET, TIMEOUT, CACHE_SIZE, MAX_STALENESS, RETENTION, VERSION and \
                     TIMESTAMP"
                )));
            }
        }
    }
    Ok((config, options))
}

/// A bare number is in seconds. The limit keeps every deadline within the clock's range.
pub(crate) fn duration(text: &str) -> Option<Duration> {
    const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok()?,
    };
    Some(time.min(TEN_YEARS))
}

/// The units are those of DuckDB's `memory_limit`. A bare number is in bytes.
fn size(text: &str) -> Option<usize> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit: u64 = match &text[number.len()..] {
        "" | "b" | "byte" | "bytes" => 1,
        "k" | "kb" => 1_000,
        "m" | "mb" => 1_000_000,
        "g" | "gb" => 1_000_000_000,
        "t" | "tb" => 1_000_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        "tib" => 1 << 40,
        _ => return None,
    };
    let number: f64 = number.trim().parse().ok()?;
    (number >= 0.0).then_some((number * unit as f64) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        for text in ["1.5", " 1500ms", "1s 500ms", "1500000us", "1500 MS"] {
            assert_eq!(duration(text), Some(Duration::from_millis(1500)), "{text}");
        }
        assert_eq!(duration("2 minutes"), Some(Duration::from_secs(120)));
        for text in ["", "-1", "soon", "nan", "NULL"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }

    #[test]
    fn sizes_have_the_units_of_duckdb() {
        assert_eq!(size("1.5 GB"), Some(1_500_000_000));
        assert_eq!(size("64MiB "), Some(64 << 20));
        assert_eq!(size("4096"), Some(4096));
        for text in ["", "-1MB", "MB", "3 cows", "inf"] {
            assert_eq!(size(text), None, "{text}");
        }
    }

    #[test]
    fn the_table_store_gets_the_whole_cache_size() {
        assert_eq!(parse(&[("cache_size", "10MB")]).unwrap().1.cache_bytes, 10_000_000);
    }

    #[test]
    fn a_mistake_is_named() {
        let message = |option| parse(&[option]).err().unwrap().to_string();
        assert!(message(("timeuot", "1s")).starts_with("Unknown option \"timeuot\""));
        assert_eq!(message(("timeout", "0")), "The option TIMEOUT must be more than zero, not '0'");
    }
}

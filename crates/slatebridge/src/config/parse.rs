//! Settings from TOML text.

use std::collections::BTreeMap;
use std::time::Duration;

use toml::{Table, Value};

use super::{Config, FlushPolicy, bad_value, engine, unknown};
use crate::{Error, Result};

pub(super) fn config(text: &str) -> Result<Config> {
    let mut table: Table = text.parse().map_err(|error| syntax_error(text, &error))?;
    let mut config =
        Config { store: store_options(section(&mut table, "store")?)?, ..Config::default() };
    for (key, value) in section(&mut table, "bridge")? {
        set_bridge(&mut config, &key, &value)?;
    }
    config.engine = engine::overlay(&config.engine, table)?;
    Ok(config)
}

/// The parser's own rendering quotes the line, which may hold a credential.
fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    let why = error.message().replace('\n', ": ");
    Error::invalid(format!("the settings are not valid TOML at line {line}: {why}"))
}

fn section(table: &mut Table, name: &str) -> Result<Table> {
    match table.remove(name) {
        None => Ok(Table::new()),
        Some(Value::Table(section)) => Ok(section),
        Some(_) => Err(bad_value(name, format!("it is a section, written [{name}]"))),
    }
}

fn store_options(section: Table) -> Result<BTreeMap<String, String>> {
    let as_text = |(key, value)| match value {
        Value::String(text) => Ok((key, text)),
        Value::Boolean(_) | Value::Integer(_) => Ok((key, value.to_string())),
        _ => Err(bad_value(&format!("store.{key}"), "expected text, a boolean or an integer")),
    };
    section.into_iter().map(as_text).collect()
}

fn set_bridge(config: &mut Config, key: &str, value: &Value) -> Result<()> {
    let name = format!("bridge.{key}");
    let expected = |what: &str| bad_value(&name, format!("expected {what}"));
    match key {
        "timeout" => {
            config.timeout = duration(value)
                .ok_or_else(|| expected("a positive duration such as \"30s\" or \"500ms\""))?;
        }
        "worker_threads" => {
            let threads = positive(value).ok_or_else(|| expected("a positive integer"))?;
            config.worker_threads = Some(threads);
        }
        "cache_bytes" => {
            config.cache_bytes = positive(value).ok_or_else(|| expected("a positive integer"))?;
        }
        "shared_cache" => {
            let name = value.as_str().filter(|name| !name.is_empty());
            config.shared_cache = Some(name.ok_or_else(|| expected("a name"))?.to_owned());
        }
        "flush" => {
            config.flush = match value.as_str().map(str::to_ascii_lowercase).as_deref() {
                Some("immediate") => FlushPolicy::Immediate,
                Some("timer") => FlushPolicy::Timer,
                _ => return Err(expected("\"immediate\" or \"timer\"")),
            };
        }
        _ => return Err(unknown(&name)),
    }
    Ok(())
}

fn duration(value: &Value) -> Option<Duration> {
    humantime::parse_duration(value.as_str()?).ok().filter(|duration| !duration.is_zero())
}

fn positive<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    value.as_integer().filter(|&number| number > 0)?.try_into().ok()
}

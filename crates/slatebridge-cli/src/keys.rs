//! `get` and `scan`: how keys are typed, and how rows are printed.

use std::ffi::OsString;
use std::io::{IsTerminal, stdout};

use serde_json::{Map, Value};
use slatebridge::{Code, Error, KeyRange, Order, Reader, Result};

use crate::arguments::{Get, Keys, Scan};
use crate::escape;
use crate::output::{Exit, Output, json_line};
use crate::session::Session;

const BATCH_ROWS: usize = 1024;

pub async fn get(session: &Session, output: &Output, get: Get) -> Result<Exit> {
    if get.raw && (output.json || stdout().is_terminal()) {
        return Err(Error::invalid("--raw writes to a file or a pipe, and never as JSON"));
    }
    let key = get.keys.typed(&get.key)?;
    let reader = get.keys.open(session).await?;
    let value = session.watch(&[reader.store()], reader.get(&key)).await?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("there is no key {}", get.keys.text(&key)))
    })?;
    match (get.raw, output.json) {
        (true, _) => output.write(&value),
        (_, true) => output.write(get.keys.json(&key, Some(&value))?.as_bytes()),
        _ => output.write((get.keys.text(&value) + "\n").as_bytes()),
    }?;
    Ok(Exit::Well)
}

pub async fn scan(session: &Session, output: &Output, scan: Scan) -> Result<Exit> {
    let keys = &scan.keys;
    let typed = |key: &Option<OsString>| key.as_ref().map(|key| keys.typed(key)).transpose();
    let range = match typed(&scan.prefix)? {
        Some(prefix) => KeyRange::prefix(&prefix),
        None => KeyRange::new(typed(&scan.from)?.as_deref(), typed(&scan.to)?.as_deref())?,
    };
    let reader = keys.open(session).await?;
    let mut rows =
        reader.scan(range, if scan.reverse { Order::Descending } else { Order::Ascending })?;
    let mut left = scan.limit.unwrap_or(usize::MAX);
    while left > 0 {
        let batch = session.watch(&[reader.store()], rows.next_batch(left.min(BATCH_ROWS))).await?;
        left -= batch.len();
        let mut text = String::new();
        for row in &batch {
            text += &match (Some(&row.value[..]).filter(|_| !scan.keys_only), output.json) {
                (value, true) => keys.json(&row.key, value)?,
                (Some(value), _) => format!("{}\t{}\n", keys.text(&row.key), keys.text(value)),
                (None, _) => keys.text(&row.key) + "\n",
            };
        }
        if batch.is_empty() || !output.write(text.as_bytes())? {
            break;
        }
    }
    Ok(Exit::Well)
}

impl Keys {
    async fn open(&self, session: &Session) -> Result<Reader> {
        let store = &session.connect(&self.database.url).await?;
        let opening = slatebridge_ops::peek(store, &session.config, self.at.as_deref());
        session.watch(&[store], opening).await
    }

    fn typed(&self, key: &OsString) -> Result<Vec<u8>> {
        if !self.hex {
            return Ok(escape::unescaped(key.as_encoded_bytes()));
        }
        let bytes = hex::decode(key.as_encoded_bytes());
        bytes.map_err(|why| Error::invalid(format!("{} is not hexadecimal: {why}", key.display())))
    }

    fn text(&self, bytes: &[u8]) -> String {
        if self.hex { hex::encode(bytes) } else { escape::bytes(bytes) }
    }

    /// What is not UTF-8 goes in a field of another name.
    fn json(&self, key: &[u8], value: Option<&[u8]>) -> Result<String> {
        let field = |name: &str, bytes: &[u8]| match str::from_utf8(bytes) {
            Ok(text) if !self.hex => (name.to_owned(), Value::from(text)),
            _ => (format!("{name}_hex"), hex::encode(bytes).into()),
        };
        let fields = [Some(field("key", key)), value.map(|value| field("value", value))];
        json_line(&Map::from_iter(fields.into_iter().flatten()))
    }
}

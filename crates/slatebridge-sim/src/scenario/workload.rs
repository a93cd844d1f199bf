//! The transactions of the tables scenario, and the rules that their results must follow.
//!
//! Each adds its number to `journal`, whose rows so give the order of the commits. Most also
//! insert, update or delete one of a few rows of `keys`, which must equal their replay.

use std::collections::BTreeMap;

use slatebridge_tables::{
    Column, ColumnDef, Order, Result, ScanRequest, Shape, TableDef, TableId, Transaction, Values,
};

use crate::world::{World, fail, must, require};

const KEYS: u64 = 4;
const NUMBER: Shape = Shape::Fixed { width: 8, order: Order::Unsigned };
/// Too large to travel in an entry of a ring this small.
const LARGE: usize = 8 << 10;

/// What a transaction read.
pub struct Contents {
    pub journal: Vec<u64>,
    /// For each key, its row and the commit that last set it.
    keys: BTreeMap<u64, (u64, u64)>,
}

struct Intent {
    /// How many commits it saw.
    base: usize,
    /// A key, and whether it is present afterwards.
    key: Option<(u64, bool)>,
    padding: usize,
}

/// What each transaction that was begun would do.
#[derive(Default)]
pub struct Intents(BTreeMap<u64, Intent>);

fn table(txn: &Transaction, name: &str) -> Option<TableId> {
    txn.table("main", name).map(|table| table.id)
}

/// Bytes that do not compress, so that a large row needs an object of its own.
fn noise(commit: u64, len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(commit);
    (0..len).map(|_| rng.u8(..)).collect()
}

fn number(value: u64) -> Column {
    must(Column::new(1, None, Values::Fixed { width: 8, bytes: value.to_le_bytes().into() }))
}

fn as_number(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(must(bytes.try_into()))
}

/// The rows of a table of two columns, by row id.
async fn rows(txn: &Transaction, name: &str) -> Result<BTreeMap<u64, [Vec<u8>; 2]>> {
    let mut found = BTreeMap::new();
    let Some(table) = table(txn, name) else { return Ok(found) };
    let request = ScanRequest { columns: vec![0, 1], filters: Vec::new(), row_ids: true };
    let scan = txn.scan(table, request).await?;
    for part in 0..scan.parts() {
        let rows = scan.read(part).await?;
        for (row, id) in rows.row_ids.iter().enumerate() {
            let values =
                [0, 1].map(|column| rows.columns[column].get(row).unwrap_or_default().to_vec());
            require!(found.insert(*id, values).is_none(), "{name} has row {id} twice");
        }
    }
    Ok(found)
}

/// Reads both tables, and checks them against each other and against what was written.
pub async fn read(txn: &Transaction, intents: &parking_lot::Mutex<Intents>) -> Result<Contents> {
    let (journal_rows, key_rows) = (rows(txn, "journal").await?, rows(txn, "keys").await?);
    let intents = intents.lock();
    let (mut journal, mut replayed) = (Vec::new(), BTreeMap::new());
    let mut last_writes = BTreeMap::new();
    for [commit, padding] in journal_rows.values() {
        let commit = as_number(commit);
        let intent =
            intents.0.get(&commit).unwrap_or_else(|| fail(format_args!("no one sent {commit}")));
        require!(*padding == noise(commit, intent.padding), "the row of {commit} has changed");
        if let Some((key, is_present)) = intent.key {
            let last_write = last_writes.insert(key, journal.len());
            let was_seen = last_write.is_none_or(|at| at < intent.base);
            require!(was_seen, "commit {commit} and one that it did not see share the key {key}");
            replayed.remove(&key);
            replayed.extend(is_present.then_some((key, commit)));
        }
        journal.push(commit);
    }
    let keys: BTreeMap<_, _> = key_rows
        .iter()
        .map(|(row, [key, commit])| (as_number(key), (*row, as_number(commit))))
        .collect();
    let stored: BTreeMap<_, _> = keys.iter().map(|(key, (_, commit))| (*key, *commit)).collect();
    require!(
        stored == replayed && keys.len() == key_rows.len(),
        "keys holds {stored:?}, not {replayed:?}"
    );
    Ok(Contents { journal, keys })
}

/// Makes the changes of `commit`, on top of what it has read.
pub async fn write(
    txn: &Transaction,
    seen: &Contents,
    commit: u64,
    intents: &parking_lot::Mutex<Intents>,
    world: &World,
) -> Result<()> {
    let open = |name: &str, second: Shape, primary_key: Vec<usize>| {
        let column = |name: &str, shape| ColumnDef {
            name: name.into(),
            shape,
            host_type: "T".into(),
            default: None,
            not_null: false,
        };
        let columns = vec![column("a", NUMBER), column("b", second)];
        let definition =
            TableDef { schema: "main".into(), name: name.into(), columns, primary_key };
        table(txn, name).map_or_else(|| txn.create_table(definition).map(|table| table.id), Ok)
    };
    let (journal, keys) =
        (open("journal", Shape::Bytes, Vec::new())?, open("keys", NUMBER, vec![0])?);
    let is_large = world.strikes(0.03);
    let padding = if is_large { LARGE } else { world.number(0..200) as usize };
    let key = world.chance(0.7).then(|| world.number(0..KEYS));
    let row = key.and_then(|key| seen.keys.get(&key)).map(|(row, _)| *row);
    let is_present = row.is_none() || world.chance(0.4);
    let intent =
        Intent { base: seen.journal.len(), key: key.map(|key| (key, is_present)), padding };
    intents.lock().0.insert(commit, intent);

    let text = Values::Bytes { offsets: vec![0, padding as u32], bytes: noise(commit, padding) };
    txn.insert(journal, vec![number(commit), Column::new(1, None, text)?]).await?;
    match (key, row) {
        (Some(key), None) => txn.insert(keys, vec![number(key), number(commit)]).await?,
        (_, Some(row)) if is_present => {
            _ = txn.update(keys, &[row], vec![(1, number(commit))]).await?
        }
        (_, Some(row)) => _ = txn.delete(keys, &[row]).await?,
        (None, None) => {}
    }
    Ok(())
}

//! The files that DuckLake's tables name.
//!
//! A relative path of a file starts at its table's, that of a table at its schema's, and that of
//! a schema at the lake's data path.

use std::collections::HashMap;

use slatebridge::Result;
use slatebridge_tables::{Rows, Scan, ScanRequest, Transaction};

use crate::Finding;

const METADATA: (&str, &[&str]) = ("ducklake_metadata", &["key", "value"]);
/// In each of these, the parent's id and the path have the same positions.
const SCHEMAS: (&str, &[&str]) =
    ("ducklake_schema", &["schema_id", "path", "path_is_relative", "schema_id"]);
const TABLES: (&str, &[&str]) =
    ("ducklake_table", &["schema_id", "path", "path_is_relative", "table_id"]);
const FILE: &[&str] = &["table_id", "path", "path_is_relative", "file_size_bytes", "end_snapshot"];
const DATA_FILES: (&str, &[&str]) = ("ducklake_data_file", FILE);
const DELETE_FILES: (&str, &[&str]) = ("ducklake_delete_file", FILE);
const ALL: [(&str, &[&str]); 5] = [METADATA, SCHEMAS, TABLES, DATA_FILES, DELETE_FILES];

pub(super) struct File {
    pub(super) url: String,
    pub(super) size: Option<u64>,
    /// Whether the newest snapshot has it.
    pub(super) is_current: bool,
}

pub(super) struct Catalog {
    schema: String,
    /// By the id of the lake's table.
    folders: HashMap<u64, String>,
    files: [Scan; 2],
}

/// Any one table will do, since the loss of the others is what has to be found.
pub(super) fn is_lake(txn: &Transaction, schema: &str) -> bool {
    ALL.iter().any(|(name, _)| txn.table(schema, name).is_some())
}

impl Catalog {
    /// `None`, with the reason in `damage`, if the catalog lacks what it takes to find its files.
    pub(super) async fn read(
        txn: &Transaction,
        schema: &str,
        data_path: Option<&str>,
        damage: &mut Vec<Finding>,
    ) -> Result<Option<Self>> {
        let mut scans = Vec::new();
        for (name, columns) in ALL {
            match scan(txn, schema, name, columns).await? {
                Ok(scan) => scans.push(scan),
                Err(problem) => damage.push(Finding::new(format!("{schema}.{name}"), problem)),
            }
        }
        let Ok([metadata, schemas, tables, data, deletes]) = <[Scan; 5]>::try_from(scans) else {
            return Ok(None);
        };

        let mut root = data_path.map(str::to_owned);
        for_each(&metadata, |row| {
            if root.is_none() && row.text(0) == "data_path" {
                root = Some(row.text(1));
            }
        })
        .await?;
        let Some(root) = root else {
            damage.push(Finding::new(format!("{schema}.{}", METADATA.0), "has no data_path"));
            return Ok(None);
        };
        let of_schemas = folders(&schemas, |_| Some(&root)).await?;
        let folders = folders(&tables, |id| of_schemas.get(&id)).await?;
        Ok(Some(Self { schema: schema.into(), folders, files: [data, deletes] }))
    }

    /// The arguments of [`files`](Self::files) that cover them all.
    pub(super) fn parts(&self) -> Vec<(&Scan, usize)> {
        self.files.iter().flat_map(|scan| (0..scan.parts()).map(move |part| (scan, part))).collect()
    }

    pub(super) async fn files(
        &self,
        table: &Scan,
        part: usize,
        damage: &mut Vec<Finding>,
    ) -> Result<Vec<File>> {
        let (rows, mut files) = (table.read(part).await?, Vec::new());
        for row in (0..rows.len).map(|index| Row(&rows, index)) {
            match row.path(|id| self.folders.get(&id)) {
                Some(url) => {
                    files.push(File {
                        url,
                        size: row.number(3),
                        is_current: row.number(4).is_none(),
                    });
                }
                None => damage.push(Finding::new(
                    row.text(1),
                    format!(
                        "belongs to a table or schema that the catalog in {} lacks",
                        self.schema
                    ),
                )),
            }
        }
        Ok(files)
    }
}

/// The scan, or else what is wrong with the table.
async fn scan(
    txn: &Transaction,
    schema: &str,
    name: &str,
    wanted: &[&str],
) -> Result<Result<Scan, String>> {
    let Some(table) = txn.table(schema, name) else {
        return Ok(Err("is missing from the lake's catalog; `slatebridge history` shows when it \
                       went, and `slatebridge rollback` brings it back"
            .into()));
    };
    let mut columns = Vec::new();
    for wanted in wanted {
        match table.def.columns.iter().position(|column| column.name == *wanted) {
            Some(position) => columns.push(position),
            None => return Ok(Err(format!("has no column {wanted}"))),
        }
    }
    Ok(Ok(txn.scan(table.id, ScanRequest { columns, ..Default::default() }).await?))
}

async fn for_each(scan: &Scan, mut visit: impl FnMut(Row<'_>)) -> Result<()> {
    for part in 0..scan.parts() {
        let rows = scan.read(part).await?;
        (0..rows.len).for_each(|index| visit(Row(&rows, index)));
    }
    Ok(())
}

async fn folders<'a>(
    scan: &Scan,
    parent: impl Fn(u64) -> Option<&'a String>,
) -> Result<HashMap<u64, String>> {
    let mut found = HashMap::new();
    for_each(scan, |row| found.extend(row.number(3).zip(row.path(&parent)))).await?;
    Ok(found)
}

struct Row<'a>(&'a Rows, usize);

impl Row<'_> {
    fn bytes(&self, column: usize) -> Option<&[u8]> {
        self.0.columns.get(column)?.get(self.1)
    }

    fn text(&self, column: usize) -> String {
        String::from_utf8_lossy(self.bytes(column).unwrap_or_default()).into()
    }

    fn number(&self, column: usize) -> Option<u64> {
        let bytes = self.bytes(column)?.iter().take(8).rev();
        Some(bytes.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// `None` if the path is relative to a parent that is unknown. A NULL path is the parent's.
    fn path<'a>(&self, parent: impl Fn(u64) -> Option<&'a String>) -> Option<String> {
        let own = self.text(1);
        if self.number(2) == Some(0) && !own.is_empty() {
            return Some(own);
        }
        let parent = parent(self.number(0)?)?;
        let slash = if parent.is_empty() || parent.ends_with('/') { "" } else { "/" };
        Some(format!("{parent}{slash}{own}"))
    }
}

//! The table functions that operate a database: their columns, and their rows.

use std::time::Duration;

use slatebridge_ops::{self as ops, Progress};

use crate::attach::Database;
use crate::call::{Failure, Result, wait, wait_long};
use crate::operate::{Argument, Operation, Run};
use crate::options::duration;
use crate::past::whole_number;

pub(crate) const OPERATIONS: &[Operation] = &[STATUS, HISTORY, VERIFY, BACKUP, COMPACT, RETENTION];

const STATUS: Operation = Operation {
    name: "slatedb_status",
    argument: Argument::None,
    columns: "format BIGINT, version BIGINT, last_commit TIMESTAMPTZ, oldest_version BIGINT, \
              retention INTERVAL, objects BIGINT, bytes BIGINT, \
              usage STRUCT(kind TEXT, objects BIGINT, bytes BIGINT)[], upkeep_due TEXT[], \
              last_upkeep_error TEXT, damage STRUCT(object TEXT, problem TEXT)[]",
    run: status,
};

fn status(run: &Run) -> Result<()> {
    let (stores, config) = (run.stores()?, run.database.tables.config());
    let status = stores.wait(run.limits(), ops::status(&stores.source, config))?;
    let retention = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    run.answer(&[
        &status.format,
        &status.version,
        &status.last_commit,
        &status.oldest_version,
        &status.retention_seconds.map(retention),
        &status.total,
        &status.usage,
        &status.upkeep_due,
        &status.last_upkeep_error,
        &status.damage,
    ]);
    Ok(())
}

const HISTORY: Operation = Operation {
    name: "slatedb_history",
    argument: Argument::Optional,
    columns: "version BIGINT, committed TIMESTAMPTZ, schema_name TEXT, table_name TEXT, \
              action TEXT, inserted BIGINT, updated BIGINT, deleted BIGINT, note TEXT",
    run: history,
};

fn history(run: &Run) -> Result<()> {
    let Database { tables, meter, .. } = run.database;
    let limit = run.argument.map_or(Ok(u64::MAX), |text| {
        whole_number(text).ok_or_else(|| {
            Failure::invalid(format!("The number of versions must be a whole number, not '{text}'"))
        })
    })?;
    let listing = tables.versions(limit.try_into().unwrap_or(usize::MAX));
    for version in wait_long(run.runtime, run.probe, (meter, &[tables.store()]), listing)? {
        let no_table = version.tables.is_empty().then_some(None);
        for table in version.tables.iter().map(Some).chain(no_table) {
            run.answer(&[
                &version.version,
                &version.time,
                &table.map(|table| &*table.schema),
                &table.map(|table| &*table.name),
                &table.map(|table| table.action),
                &table.map_or(0, |table| table.inserted),
                &table.map_or(0, |table| table.updated),
                &table.map_or(0, |table| table.deleted),
                &version.note,
            ]);
        }
    }
    Ok(())
}

const VERIFY: Operation = Operation {
    name: "slatedb_verify",
    argument: Argument::None,
    columns: "ok BOOLEAN, version BIGINT, table_count BIGINT, row_count BIGINT, objects BIGINT, \
              bytes BIGINT, damage STRUCT(object TEXT, problem TEXT)[], \
              warnings STRUCT(object TEXT, problem TEXT)[], orphans TEXT[]",
    run: verify,
};

fn verify(run: &Run) -> Result<()> {
    let (stores, config) = (run.stores()?, run.database.tables.config());
    let progress = Progress::default();
    let found = stores.wait(run.limits(), ops::verify(&stores.source, config, &progress))?;
    run.answer(&[
        &found.damage.is_empty(),
        &found.version,
        &found.tables,
        &found.rows,
        &found.checked,
        &found.damage,
        &found.warnings,
        &found.orphans,
    ]);
    Ok(())
}

const BACKUP: Operation = Operation {
    name: "slatedb_backup",
    argument: Argument::Destination,
    columns: "version BIGINT, copied_objects BIGINT, copied_bytes BIGINT, reused_objects BIGINT, \
              reused_bytes BIGINT, warnings STRUCT(object TEXT, problem TEXT)[]",
    run: backup,
};

fn backup(run: &Run) -> Result<()> {
    let (stores, config) = (run.stores()?, run.database.tables.config());
    let progress = Progress::default();
    let copying = ops::backup(&stores.source, stores.destination()?, config, &progress);
    let copy = stores.wait(run.limits(), copying)?;
    run.answer(&[&copy.version, &copy.copied, &copy.reused, &copy.warnings]);
    Ok(())
}

const COMPACT: Operation = Operation {
    name: "slatedb_compact",
    argument: Argument::None,
    columns: "objects_before BIGINT, bytes_before BIGINT, objects_after BIGINT, \
              bytes_after BIGINT, freed_objects BIGINT, freed_bytes BIGINT, \
              waiting_objects BIGINT, waiting_bytes BIGINT",
    run: compact,
};

fn compact(run: &Run) -> Result<()> {
    run.check_writable("compact")?;
    let (stores, config) = (run.stores()?, run.database.tables.config());
    let done = stores.wait(run.limits(), ops::compact(&stores.source, config))?;
    run.answer(&[&done.before, &done.after, &done.freed, &done.waiting]);
    Ok(())
}

const RETENTION: Operation = Operation {
    name: "slatedb_retention",
    argument: Argument::Optional,
    columns: "retention INTERVAL",
    run: retention,
};

fn retention(run: &Run) -> Result<()> {
    let tables = &run.database.tables;
    if let Some(text) = run.argument {
        run.check_writable("change the retention of")?;
        let time = duration(text).filter(|time| !time.is_zero()).ok_or_else(|| {
            Failure::invalid(format!(
                "The retention must be a time above zero, such as '12h' or '7 days', not '{text}'"
            ))
        })?;
        wait(run.runtime, run.probe, tables.set_retention(time))?;
    } else {
        // Another process may have changed it.
        wait(run.runtime, run.probe, tables.begin())?;
    }
    run.answer(&[&tables.retention()]);
    Ok(())
}

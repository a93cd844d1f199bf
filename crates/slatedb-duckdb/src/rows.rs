//! Reading and writing rows.

use slatebridge_ffi::ptr::{Out, Owned, Shared, Slice};
use slatebridge_ffi::{Handle, Probe};
use slatebridge_tables::{Comparison, Filter, Scan, ScanRequest, Summary, TableId, Test};

use crate::call::{Failure, FailureOut, Result, Status, Visitor, guard, release, wait};
use crate::column::{ColumnView, to_columns, with_views};
use crate::transaction::{Txn, with_txn};

type Opened = Handle<Scan>;

#[repr(C)]
#[derive(Clone, Copy)]
#[expect(dead_code, reason = "only the C++ half makes these")]
enum Operator {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    In,
    IsNull,
    IsNotNull,
    All,
    Any,
}

#[repr(C)]
struct FilterView<'a> {
    column: usize,
    op: Operator,
    /// For comparisons and `SLATE_IN`.
    constants: Option<&'a ColumnView<'a>>,
    children: Slice<'a, FilterView<'a>>,
}

impl FilterView<'_> {
    fn constants(&self) -> Result<Vec<Vec<u8>>> {
        let column = Shared::from(self.constants).get("constants")?.to_column()?;
        Ok((0..column.len()).filter_map(|row| column.get(row)).map(Vec::from).collect())
    }

    fn to_test(&self) -> Result<Test> {
        let compare = |comparison| {
            let constant = self.constants()?.pop();
            Ok(Test::Compare(comparison, constant.ok_or_else(|| Failure::invalid("no constant"))?))
        };
        let children =
            || self.children.get("children")?.iter().map(Self::to_test).collect::<Result<_>>();
        match self.op {
            Operator::Eq => compare(Comparison::Eq),
            Operator::Ne => compare(Comparison::Ne),
            Operator::Lt => compare(Comparison::Lt),
            Operator::Le => compare(Comparison::Le),
            Operator::Gt => compare(Comparison::Gt),
            Operator::Ge => compare(Comparison::Ge),
            Operator::In => self.constants().map(Test::In),
            Operator::IsNull => Ok(Test::IsNull),
            Operator::IsNotNull => Ok(Test::IsNotNull),
            Operator::All => children().map(Test::All),
            Operator::Any => children().map(Test::Any),
        }
    }

    fn to_filter(&self) -> Result<Filter> {
        Ok(Filter { column: self.column, test: self.to_test()? })
    }
}

#[repr(C)]
pub(crate) struct RowsView<'a> {
    count: usize,
    columns: Slice<'a, ColumnView<'a>>,
    /// If the scan asked for them.
    row_ids: Slice<'a, u64>,
}

#[unsafe(no_mangle)]
extern "C" fn slate_insert(
    txn: Txn,
    table: u64,
    columns: Slice<ColumnView>,
    probe: Probe,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        wait(runtime, probe, txn.insert(TableId(table), to_columns(&columns)?))
    })
}

/// Sets column `positions[i]` to `columns[i]`. Counts each row once, however often it is named.
#[unsafe(no_mangle)]
extern "C" fn slate_update(
    txn: Txn,
    table: u64,
    row_ids: Slice<u64>,
    positions: Slice<usize>,
    columns: Slice<ColumnView>,
    probe: Probe,
    changed: Out<u64>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        let columns = positions.get("positions")?.iter().copied().zip(to_columns(&columns)?);
        let updating = txn.update(TableId(table), row_ids.get("row ids")?, columns.collect());
        *changed.cleared("changed")? = wait(runtime, probe, updating)?;
        Ok(())
    })
}

/// Counts each row once, however often it is named.
#[unsafe(no_mangle)]
extern "C" fn slate_delete(
    txn: Txn,
    table: u64,
    row_ids: Slice<u64>,
    probe: Probe,
    changed: Out<u64>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        let deleting = txn.delete(TableId(table), row_ids.get("row ids")?);
        *changed.cleared("changed")? = wait(runtime, probe, deleting)?;
        Ok(())
    })
}

/// Visits a column of one row: the least or greatest value, NULL if there is none.
#[unsafe(no_mangle)]
extern "C" fn slate_column_extreme(
    txn: Txn,
    table: u64,
    column: usize,
    greatest: bool,
    probe: Probe,
    out: Visitor<ColumnView>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        let extreme = wait(runtime, probe, txn.extreme(TableId(table), column, greatest))?;
        with_views(&[&extreme], &mut |views| views.iter().for_each(|view| out.visit(view)));
        Ok(())
    })
}

/// What holds for every value of a column.
#[repr(C)]
pub(crate) struct SummaryView<'a> {
    has_nulls: bool,
    /// NULL, or two rows between which all lie. Of strings, they need not be valid text.
    bounds: Option<&'a ColumnView<'a>>,
    /// NULL, or a length that no string exceeds.
    longest: Option<&'a u32>,
    /// An estimate.
    distinct: u64,
}

/// Reads no rows.
#[unsafe(no_mangle)]
extern "C" fn slate_column_summary(
    txn: Txn,
    table: u64,
    column: usize,
    probe: Probe,
    out: Visitor<SummaryView>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        let Summary { has_nulls, bounds, longest, distinct, .. } =
            wait(runtime, probe, txn.summary(TableId(table), column))?;
        with_views(&Vec::from_iter(&bounds), &mut |views| {
            let (bounds, longest) = (views.first(), longest.as_ref());
            out.visit(&SummaryView { has_nulls, bounds, longest, distinct });
        });
        Ok(())
    })
}

/// The scan sees the transaction's writes up to this call. Its rows pass every filter, are among
/// `only` unless that is NULL, and come in `*parts` parts.
#[unsafe(no_mangle)]
extern "C" fn slate_scan_open(
    txn: Txn,
    table: u64,
    columns: Slice<usize>,
    row_ids: bool,
    filters: Slice<FilterView>,
    only: Option<&Slice<u64>>,
    probe: Probe,
    out: Out<Owned<Opened>>,
    parts: Out<usize>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        let out = out.cleared("out")?;
        let filters = filters.get("filters")?.iter().map(FilterView::to_filter);
        let request = ScanRequest {
            columns: columns.get("columns")?.to_vec(),
            filters: filters.collect::<Result<_>>()?,
            row_ids,
        };
        let mut scan = wait(runtime, probe, txn.scan(TableId(table), request))?;
        if let Some(row_ids) = only {
            scan = scan.only(row_ids.get("row ids")?);
        }
        *parts.cleared("parts")? = scan.parts();
        *out = Owned::new(Handle::new(scan, runtime.clone()));
        Ok(())
    })
}

/// Visits the rows of one part.
#[unsafe(no_mangle)]
extern "C" fn slate_scan_read(
    scan: Shared<Opened>,
    part: usize,
    probe: Probe,
    out: Visitor<RowsView>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (scan, runtime) = scan.get("scan")?.get()?;
        let rows = wait(runtime, probe, scan.read(part))?;
        let columns: Vec<_> = rows.columns.iter().map(AsRef::as_ref).collect();
        with_views(&columns, &mut |views| {
            let row_ids = rows.row_ids.as_slice().into();
            out.visit(&RowsView { count: rows.len, columns: views.into(), row_ids });
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_scan_free(scan: Owned<Opened>) {
    release(scan);
}

//! An attach's requests, for DuckDB's log and its profiler.

use serde_json::json;
use slatebridge_ffi::ptr::{Out, Shared};

use crate::answer::timestamp;
use crate::attach::{Attached, Database};
use crate::call::{FailureOut, Status, Text, Visitor, guard, text};

#[repr(C)]
#[derive(Default)]
struct Traffic {
    requests: u64,
    bytes: u64,
}

/// Since the attach.
#[unsafe(no_mangle)]
extern "C" fn slate_store_traffic(
    store: Shared<Attached>,
    out: Out<Traffic>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let totals = store.get("store")?.get()?.0.meter.totals();
        *out.cleared("out")? = Traffic { requests: totals.requests, bytes: totals.bytes };
        Ok(())
    })
}

/// Switches the log of requests on or off. Visits JSON for each request logged since the last call.
#[unsafe(no_mangle)]
extern "C" fn slate_store_log(
    store: Shared<Attached>,
    on: bool,
    out: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (Database { tables, meter, .. }, _) = store.get("store")?.get()?;
        meter.set_logging(on);
        let (log, store) = (meter.drain(), tables.store().to_string());
        if log.dropped > 0 {
            let outcome = format!("{} requests were not logged", log.dropped);
            out.visit(&text(&json!({ "store": store, "outcome": outcome }).to_string()));
        }
        for request in log.requests {
            let entry = json!({
                "store": store,
                "method": request.method,
                "path": request.path,
                "bytes": request.bytes,
                "started": timestamp(request.started),
                "duration_ms": request.duration.as_micros() as f64 / 1000.0,
                "outcome": request.outcome,
            });
            out.visit(&text(&entry.to_string()));
        }
        Ok(())
    })
}

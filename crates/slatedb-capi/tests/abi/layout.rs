//! C and Rust against `layout.txt`, which bindings test themselves against too.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::mem::offset_of;

use slatebridge::{Code, Kind};
use slatebridge_ffi::ptr::{List, Slice, Value, View};
use slatebridge_ffi::{Completion, OK, PENDING, Probe};
use slatedb_capi::{
    CHANGE_DELETE, CHANGE_DROP_RANGE, CHANGE_PUT, Change, Changes, Checkpoint, CheckpointId,
    Checkpoints, Estimate, Row, Rows, STATISTIC_COUNTER, STATISTIC_GAUGE, Statistic, Statistics,
    Values, Wait, slatedb_capi_version,
};

use crate::{headers, run_c};

/// Each line is a type and its size, a field and its offset, or a constant and its value.
const FACTS: &str = include_str!("../layout.txt");

fn facts() -> impl Iterator<Item = (&'static str, i64)> {
    FACTS
        .lines()
        .map(|line| line.split_once(' ').unwrap())
        .map(|(name, number)| (name, number.parse().unwrap()))
}

#[test]
fn the_headers_have_the_published_layout() {
    let mut source = String::from("#include <stdio.h>\n");
    headers().iter().for_each(|header| writeln!(source, "#include {header:?}").unwrap());
    source += "int main(void) {\n";
    for (name, _) in facts() {
        let expression = match name.split_once('.') {
            Some((of_type, field)) => format!("offsetof({of_type}, {field})"),
            None if name.ends_with("_t") => format!("sizeof({name})"),
            None => name.to_owned(),
        };
        writeln!(source, "printf(\"{name} %ld\\n\", (long){expression});").unwrap();
    }
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, source + "}\n").unwrap();
    assert_eq!(run_c(file.path()), FACTS);
}

#[test]
fn rust_has_the_published_layout() {
    let mut rust = BTreeMap::new();
    let mut layout = |name: &str, size: usize, fields: &[(&str, usize)]| {
        rust.insert(name.to_owned(), size as i64);
        rust.extend(
            fields.iter().map(|(field, offset)| (format!("{name}.{field}"), *offset as i64)),
        );
    };
    macro_rules! public {
        ($name:literal, $type:ty $(, $field:ident)*) => {
            layout($name, size_of::<$type>(), &[$((stringify!($field), offset_of!($type, $field))),*])
        };
    }
    public!("slatedb_row_t", Row, key, value);
    public!("slatedb_checkpoint_id_t", CheckpointId, text);
    public!("slatedb_checkpoint_t", Checkpoint, name, created_ms, expires_ms, id);
    public!("slatedb_rows_t", Rows, last);
    public!("slatedb_wait_t", Wait, timeout_ms);
    public!("slatedb_estimate_t", Estimate, rows, bytes);
    public!("slatedb_change_t", Change, key, value, sequence, expires_ms, kind);
    public!("slatedb_statistic_t", Statistic, name, value, kind);
    assert_eq!((offset_of!(Wait, probe), View::FIELDS), (0, <Slice>::FIELDS));
    layout("slatedb_wait_t", size_of::<Wait>(), Probe::FIELDS);
    layout("slatedb_slice_t", size_of::<Slice>(), <Slice>::FIELDS);
    layout("slatedb_value_t", size_of::<Value>(), Value::FIELDS);
    assert_eq!(offset_of!(Rows, list), 0);
    layout("slatedb_rows_t", size_of::<Rows>(), List::<Row, slatebridge::Row>::FIELDS);
    layout("slatedb_bool_t", size_of_val(&Rows::default().last), &[]);
    layout("slatedb_checkpoints_t", size_of::<Checkpoints>(), Checkpoints::FIELDS);
    layout("slatedb_values_t", size_of::<Values>(), Values::FIELDS);
    layout("slatedb_changes_t", size_of::<Changes>(), Changes::FIELDS);
    layout("slatedb_statistics_t", size_of::<Statistics>(), Statistics::FIELDS);
    layout("slatedb_completion_t", size_of::<Completion>(), Completion::FIELDS);

    let constants = [
        ("CAPI_VERSION", slatedb_capi_version().into()),
        ("PENDING", PENDING.into()),
        ("OK", OK.into()),
        ("NOT_FOUND", Code::NotFound as i64),
        ("CONFLICT", Code::Conflict as i64),
        ("FENCED", Code::Fenced as i64),
        ("INVALID", Code::Invalid as i64),
        ("IO", Code::Io as i64),
        ("INTERRUPTED", Code::Interrupted as i64),
        ("COMMIT_OUTCOME_UNKNOWN", Code::CommitOutcomeUnknown as i64),
        ("CHANGE_PUT", CHANGE_PUT.into()),
        ("CHANGE_DELETE", CHANGE_DELETE.into()),
        ("CHANGE_DROP_RANGE", CHANGE_DROP_RANGE.into()),
        ("STATISTIC_COUNTER", STATISTIC_COUNTER.into()),
        ("STATISTIC_GAUGE", STATISTIC_GAUGE.into()),
        ("KIND_OTHER", Kind::Other as i64),
        ("KIND_TIMED_OUT", Kind::TimedOut as i64),
        ("KIND_UNAVAILABLE", Kind::Unavailable as i64),
        ("KIND_PERMISSION", Kind::Permission as i64),
        ("KIND_CORRUPTION", Kind::Corruption as i64),
        ("KIND_INTERNAL", Kind::Internal as i64),
    ];
    rust.extend(constants.map(|(name, value)| (format!("SLATEDB_{name}"), value)));
    assert_eq!(rust, facts().map(|(name, number)| (name.to_owned(), number)).collect());
}

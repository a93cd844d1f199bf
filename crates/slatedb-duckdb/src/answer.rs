//! The rows of a table function, as text that DuckDB casts to each column's type.

use std::time::{Duration, SystemTime};

use slatebridge_ffi::ptr::Slice;
use slatebridge_ops::{Amount, Finding, Usage};

use crate::call::{Text, Visitor, text};

#[repr(C)]
pub(crate) struct CellView<'a> {
    is_null: bool,
    /// To be cast to the column's type.
    text: Text<'a>,
}

/// One value after another. A struct is its fields, and a list is its length and then its items.
pub(crate) type RowView<'a> = Slice<'a, CellView<'a>>;

type Cells = Vec<Option<String>>;

/// A value of one column, or of several that follow each other.
pub(crate) trait Field {
    fn write(&self, cells: &mut Cells);
}

pub(crate) fn visit_row(out: &Visitor<RowView>, fields: &[&dyn Field]) {
    let mut cells = Cells::new();
    fields.iter().for_each(|field| field.write(&mut cells));
    let views = cells.iter().map(|cell| CellView {
        is_null: cell.is_none(),
        text: text(cell.as_deref().unwrap_or_default()),
    });
    out.visit(&views.collect::<Vec<_>>().as_slice().into());
}

pub(crate) fn timestamp(time: SystemTime) -> String {
    // A writer's clock may be wrong by any amount, and the format ends with the year 9999.
    let last = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799);
    humantime::format_rfc3339_micros(time.clamp(SystemTime::UNIX_EPOCH, last)).to_string()
}

macro_rules! plain_fields {
    ($($plain:ty),*) => {$(
        impl Field for $plain {
            fn write(&self, cells: &mut Cells) {
                cells.push(Some(self.to_string()));
            }
        }
    )*};
}
plain_fields!(bool, u64, usize, String, &str);

impl Field for SystemTime {
    fn write(&self, cells: &mut Cells) {
        timestamp(*self).write(cells);
    }
}

impl Field for Duration {
    fn write(&self, cells: &mut Cells) {
        const DAY: u128 = 24 * 3600 * 1_000_000;
        let (days, rest) = ((self.as_micros() / DAY).min(i32::MAX as u128), self.as_micros() % DAY);
        format!("{days} days {rest} microseconds").write(cells);
    }
}

/// Of one column.
impl<T: Field> Field for Option<T> {
    fn write(&self, cells: &mut Cells) {
        match self {
            Some(value) => value.write(cells),
            None => cells.push(None),
        }
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, cells: &mut Cells) {
        self.len().write(cells);
        self.iter().for_each(|item| item.write(cells));
    }
}

impl Field for Amount {
    fn write(&self, cells: &mut Cells) {
        self.objects.write(cells);
        self.bytes.write(cells);
    }
}

impl Field for Usage {
    fn write(&self, cells: &mut Cells) {
        self.kind.write(cells);
        self.amount.write(cells);
    }
}

impl Field for Finding {
    fn write(&self, cells: &mut Cells) {
        self.object.write(cells);
        self.problem.write(cells);
    }
}

//! Columns as they cross the boundary, in both directions.

use slatebridge_ffi::ptr::Slice;
use slatebridge_tables::{Column, Order, Shape, Values};

use crate::call::{Failure, Result};
use crate::memory::check_room;

#[repr(C)]
#[derive(Clone, Copy)]
#[expect(dead_code, reason = "the C++ half makes the other variants")]
enum Encoding {
    Signed,
    Unsigned,
    Float,
    Opaque,
    Bytes,
    List,
    Struct,
}

/// Values of one column. With no rows, it describes a shape.
#[repr(C)]
pub(crate) struct ColumnView<'a> {
    /// Fixed-width columns that Rust hands out all say `SLATE_OPAQUE`.
    layout: Encoding,
    /// Of a fixed-width value.
    width: u8,
    rows: usize,
    /// One bit a row, set if valid. Empty if all are.
    validity: Slice<'a, u64>,
    /// `rows + 1` of them, into `bytes` or into a list's only child.
    offsets: Slice<'a, u32>,
    /// Not aligned.
    bytes: Slice<'a, u8>,
    children: Slice<'a, ColumnView<'a>>,
}

impl<'a> ColumnView<'a> {
    fn children(&self) -> Result<&'a [Self]> {
        Ok(self.children.get("children")?)
    }

    fn items(&self) -> Result<&'a Self> {
        self.children()?.first().ok_or_else(|| Failure::invalid("a list has no items"))
    }

    pub(crate) fn shape(&self) -> Result<Shape> {
        let fixed = |order| Shape::Fixed { width: self.width, order };
        Ok(match self.layout {
            Encoding::Signed => fixed(Order::Signed),
            Encoding::Unsigned => fixed(Order::Unsigned),
            Encoding::Float => fixed(Order::Float),
            Encoding::Opaque => fixed(Order::Opaque),
            Encoding::Bytes => Shape::Bytes,
            Encoding::List => Shape::List(Box::new(self.items()?.shape()?)),
            Encoding::Struct => {
                Shape::Struct(self.children()?.iter().map(Self::shape).collect::<Result<_>>()?)
            }
        })
    }

    /// The size of its values.
    fn size(&self) -> Result<usize> {
        let children = self.children()?.iter().map(Self::size).sum::<Result<usize>>()?;
        Ok(self.bytes.get("bytes")?.len() + size_of_val(self.offsets.get("offsets")?) + children)
    }

    pub(crate) fn to_column(&self) -> Result<Column> {
        let offsets = self.offsets.get("offsets")?;
        let bytes = self.bytes.get("bytes")?.to_vec();
        let values = match self.layout {
            Encoding::Bytes => Values::Bytes { offsets: offsets.to_vec(), bytes },
            Encoding::List => {
                let items = Box::new(self.items()?.to_column()?);
                Values::List { offsets: offsets.to_vec(), items }
            }
            Encoding::Struct => Values::Struct(to_columns(&self.children)?),
            _ => Values::Fixed { width: self.width, bytes },
        };
        let validity =
            Some(self.validity.get("validity")?.to_vec()).filter(|words| !words.is_empty());
        Ok(Column::new(self.rows, validity, values)?)
    }
}

pub(crate) fn to_columns(views: &Slice<ColumnView>) -> Result<Vec<Column>> {
    let views = views.get("columns")?;
    check_room(views.iter().map(ColumnView::size).sum::<Result<_>>()?)?;
    views.iter().map(ColumnView::to_column).collect()
}

fn children_of(column: &Column) -> &[Column] {
    match column.values() {
        Values::List { items, .. } => std::slice::from_ref(items),
        Values::Struct(fields) => fields,
        Values::Fixed { .. } | Values::Bytes { .. } => &[],
    }
}

/// Lends `body` a view of each column, copying no values.
///
/// The views of each level of nesting lie side by side in one vector. It is made
/// deepest first, and stays on the stack while the level above borrows from it.
pub(crate) fn with_views(columns: &[&Column], body: &mut dyn FnMut(&[ColumnView])) {
    if columns.is_empty() {
        return body(&[]);
    }
    let below: Vec<_> = columns.iter().flat_map(|column| children_of(column)).collect();
    with_views(&below, &mut |mut below| {
        let views = columns.iter().map(|column| {
            let (children, rest) = below.split_at(children_of(column).len());
            below = rest;
            view(column, children)
        });
        body(&views.collect::<Vec<_>>());
    });
}

fn view<'a>(column: &'a Column, children: &'a [ColumnView<'a>]) -> ColumnView<'a> {
    let (layout, width, offsets, bytes): (_, _, &[u32], &[u8]) = match column.values() {
        Values::Fixed { width, bytes } => (Encoding::Opaque, *width, &[], bytes),
        Values::Bytes { offsets, bytes } => (Encoding::Bytes, 0, offsets, bytes),
        Values::List { offsets, .. } => (Encoding::List, 0, offsets, &[]),
        Values::Struct(_) => (Encoding::Struct, 0, &[], &[]),
    };
    ColumnView {
        layout,
        width,
        rows: column.len(),
        validity: column.validity().unwrap_or_default().into(),
        offsets: offsets.into(),
        bytes: bytes.into(),
        children: children.into(),
    }
}

//! What schemas hold: finding tables and objects, and storing their definitions.

use slatebridge_ffi::Probe;
use slatebridge_ffi::ptr::{Out, Shared, Slice};
use slatebridge_tables::{ForeignKey, Object, ObjectKind, ObjectName, Rules, TableId, TableInfo};

use crate::attach::{Attached, Database};
use crate::call::{FailureOut, Result, Status, Text, Visitor, guard, text, wait};
use crate::catalog::{TableDefView, with_view};
use crate::transaction::{Txn, with_txn};

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Table,
    View,
    Function,
    TableFunction,
    Type,
    Sequence,
    Index,
}

const KINDS: [(Kind, ObjectKind); 7] = [
    (Kind::Table, ObjectKind::Table),
    (Kind::View, ObjectKind::View),
    (Kind::Function, ObjectKind::Function),
    (Kind::TableFunction, ObjectKind::TableFunction),
    (Kind::Type, ObjectKind::Type),
    (Kind::Sequence, ObjectKind::Sequence),
    (Kind::Index, ObjectKind::Index),
];

impl Kind {
    fn stored(self) -> ObjectKind {
        KINDS[self as usize].1
    }
}

#[repr(C)]
pub(crate) struct NameView<'a> {
    schema: Text<'a>,
    kind: Kind,
    name: Text<'a>,
}

impl<'a> NameView<'a> {
    fn of(name: &'a ObjectName) -> Option<Self> {
        let (kind, _) = KINDS.into_iter().find(|(_, stored)| *stored == name.kind)?;
        Some(Self { schema: text(&name.schema), kind, name: text(&name.name) })
    }

    fn to_name(&self) -> Result<ObjectName> {
        let (schema, name) = (self.schema.text("schema")?.into(), self.name.text("name")?.into());
        Ok(ObjectName { schema, kind: self.kind.stored(), name })
    }
}

fn to_names(names: &Slice<NameView>) -> Result<Vec<ObjectName>> {
    names.get("names")?.iter().map(NameView::to_name).collect()
}

#[repr(C)]
pub(crate) struct EntryView<'a> {
    name: NameView<'a>,
    id: u64,
    /// Names one definition of one entry.
    revision: u64,
    /// How many numbers of a sequence are taken.
    drawn: u64,
    /// Any bytes. A table may have none.
    description: Text<'a>,
    /// NULL unless it is a table.
    table: Option<&'a TableDefView<'a>>,
}

fn visit_table(table: &TableInfo, rules: &Rules, out: &Visitor<EntryView>) {
    let (schema, name) = (text(&table.def.schema), text(&table.def.name));
    with_view(&table.def, |def| {
        out.visit(&EntryView {
            name: NameView { schema, kind: Kind::Table, name },
            id: table.id.0,
            revision: table.revision,
            drawn: 0,
            description: rules.description[..].into(),
            table: Some(def),
        });
    });
}

fn visit_object(object: &Object, out: &Visitor<EntryView>) {
    let Object { id, revision, drawn, .. } = *object;
    if let Some(name) = NameView::of(&object.name) {
        let description = object.description[..].into();
        out.visit(&EntryView { name, id, revision, drawn, description, table: None });
    }
}

#[repr(C)]
struct ForeignKeyView<'a> {
    columns: Slice<'a, usize>,
    /// Empty for the table itself.
    table: Text<'a>,
    key: Slice<'a, usize>,
}

#[repr(C)]
struct RulesView<'a> {
    primary_key: Slice<'a, usize>,
    unique: Slice<'a, Slice<'a, usize>>,
    foreign_keys: Slice<'a, ForeignKeyView<'a>>,
    uses: Slice<'a, NameView<'a>>,
    /// Any bytes.
    description: Text<'a>,
}

impl RulesView<'_> {
    fn to_rules(&self) -> Result<Rules> {
        let mut rules = Rules::default();
        for key in self.unique.get("unique keys")? {
            rules.unique.push(key.get("key")?.into());
        }
        for ForeignKeyView { columns, table, key } in self.foreign_keys.get("foreign keys")? {
            let table = Some(table.text("table name")?.to_owned()).filter(|name| !name.is_empty());
            let (columns, key) = (columns.get("columns")?.into(), key.get("key")?.into());
            rules.foreign_keys.push(ForeignKey { columns, table, key });
        }
        rules.uses = to_names(&self.uses)?;
        rules.description = self.description.get("description")?.to_vec().into();
        Ok(rules)
    }
}

/// Visits the entry called `name`, or with NULL each of the schema. Tables and views come together.
#[unsafe(no_mangle)]
extern "C" fn slate_entries(
    txn: Txn,
    schema: Text,
    kind: Kind,
    name: Option<&Text>,
    out: Visitor<EntryView>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        let (schema, name) = (schema.text("schema")?, name.map(|n| n.text("name")).transpose()?);
        let is_relation = matches!(kind, Kind::Table | Kind::View);
        let tables = match name {
            _ if !is_relation => Vec::new(),
            Some(name) => Vec::from_iter(txn.table(schema, name)),
            None => txn.tables(schema),
        };
        for table in &tables {
            visit_table(table, &txn.rules(table.id).unwrap_or_default(), &out);
        }
        let kind = if is_relation { ObjectKind::View } else { kind.stored() };
        let objects = match name {
            Some(_) if !tables.is_empty() => Vec::new(),
            Some(name) => Vec::from_iter(txn.object(&ObjectName {
                schema: schema.into(),
                kind,
                name: name.into(),
            })),
            None => txn.objects(schema),
        };
        objects.iter().filter(|o| o.name.kind == kind).for_each(|o| visit_object(o, &out));
        Ok(())
    })
}

/// As of the newest version that the attach has read.
#[unsafe(no_mangle)]
extern "C" fn slate_has_functions_or_types(
    store: Shared<Attached>,
    out: Out<bool>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (Database { tables, pinned, .. }, _) = store.get("store")?.get()?;
        let txn = pinned.clone().unwrap_or_else(|| tables.begin_cached().into());
        let kinds = [ObjectKind::Function, ObjectKind::TableFunction, ObjectKind::Type];
        *out.cleared("out")? = kinds.into_iter().any(|kind| txn.has_objects(kind));
        Ok(())
    })
}

/// Visits each entry that depends on this one.
#[unsafe(no_mangle)]
extern "C" fn slate_users(
    txn: Txn,
    name: NameView,
    out: Visitor<NameView>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        let users = txn.users_of(&name.to_name()?);
        users.iter().filter_map(NameView::of).for_each(|user| out.visit(&user));
        Ok(())
    })
}

/// Every other change to a table's definition empties its description, so this follows them.
#[unsafe(no_mangle)]
extern "C" fn slate_table_set_rules(
    txn: Txn,
    table: u64,
    rules: Shared<RulesView>,
    probe: Probe,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        let rules = rules.get("rules")?;
        let key = rules.primary_key.get("key")?.into();
        wait(runtime, probe, txn.set_rules(TableId(table), key, rules.to_rules()?))
    })
}

/// Creates or redefines an entry that is no table. `description` is any bytes.
#[unsafe(no_mangle)]
extern "C" fn slate_object_put(
    txn: Txn,
    name: NameView,
    description: Text,
    uses: Slice<NameView>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        let description = description.get("description")?.to_vec().into();
        Ok(txn.put_object(name.to_name()?, description, to_names(&uses)?)?)
    })
}

/// Has the index, which exists already, speed up lookups by these columns of its table.
#[unsafe(no_mangle)]
extern "C" fn slate_index_columns(
    txn: Txn,
    index: NameView,
    table: u64,
    columns: Slice<usize>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        Ok(txn.index_columns(&index.to_name()?, TableId(table), columns.get("columns")?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_object_drop(txn: Txn, name: NameView, failure: FailureOut) -> Status {
    with_txn(txn, failure, |txn, _| Ok(txn.drop_object(&name.to_name()?)?))
}

#[unsafe(no_mangle)]
extern "C" fn slate_sequence_draw(
    txn: Txn,
    name: NameView,
    count: u64,
    first: Out<u64>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        *first.cleared("first")? = txn.draw(&name.to_name()?, count)?.start;
        Ok(())
    })
}

/// One more than the last number that this transaction, or else this attach, has drawn. 0 for none.
#[unsafe(no_mangle)]
extern "C" fn slate_sequence_last(
    txn: Txn,
    name: NameView,
    out: Out<u64>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        *out.cleared("out")? = txn.last_drawn(&name.to_name()?).map_or(0, |last| last + 1);
        Ok(())
    })
}
